"""A cache with a budget of bytes, shared by threads."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from threading import Condition

MAX_ENTRIES = 512


class Cache[K, V]:
    """Keeps the values used last. Where several threads want one that is missing, one of them makes it."""

    def __init__(self, budget: float, weigh: Callable[[V], int]) -> None:
        self._budget, self._weigh = budget, weigh
        self._values: OrderedDict[K, V] = OrderedDict()
        self._being_made: set[K] = set()
        self._changed = Condition()

    def get(self, key: K, make: Callable[[], V]) -> V:
        with self._changed:
            self._changed.wait_for(lambda: key not in self._being_made)
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
            self._being_made.add(key)
        try:
            value = make()
            with self._changed:
                self._values[key] = value
                self._trim()
            return value
        finally:
            with self._changed:
                self._being_made.remove(key)
                self._changed.notify_all()

    def held(self) -> list[K]:
        with self._changed:
            return list(self._values)

    def discard(self, keys: Iterable[K]) -> None:
        with self._changed:
            for key in keys:
                self._values.pop(key, None)

    def _trim(self) -> None:
        """Weighs everything afresh, as a grammar grows when a model first uses it. The newest value always stays."""
        weights = [self._weigh(value) for value in self._values.values()]
        excess = sum(weights) - self._budget
        for weight in weights[:-1]:
            if excess <= 0 and len(self._values) <= MAX_ENTRIES:
                break
            self._values.popitem(last=False)
            excess -= weight
