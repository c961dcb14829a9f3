from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from service.cache import MAX_ENTRIES, Cache


def test_the_value_unused_for_longest_goes_first():
    cache = Cache(10, len)
    for key in "abac":
        cache.get(key, lambda: "four")
    assert cache.held() == ["a", "c"]


def test_a_value_that_has_grown_is_weighed_again():
    cache = Cache(10, len)
    cache.get("grows", list).extend(range(10))
    cache.get("new", lambda: [0])
    assert cache.held() == ["new"]


def test_a_value_over_the_budget_is_kept_alone():
    cache = Cache(1, len)
    cache.get("small", lambda: "x")
    cache.get("huge", lambda: "x" * 100)
    assert cache.held() == ["huge"]


def test_weightless_values_are_bounded_too():
    cache = Cache(1, len)
    for key in range(MAX_ENTRIES + 5):
        cache.get(key, str)
    assert len(cache.held()) == MAX_ENTRIES


def test_threads_share_one_making_and_a_failure_is_not_kept():
    cache, together = Cache(10, len), Barrier(8)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)

    def get(_):
        together.wait()
        return cache.get("key", lambda: [sum(range(500_000))])

    with ThreadPoolExecutor(8) as pool:
        values = list(pool.map(get, range(8)))
    assert all(value is values[0] for value in values)
