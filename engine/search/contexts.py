"""The second half of compilation: each unit becomes the tied states that its neighbours call for, across words too.

A *junction* is a node that takes no time. It stands for a node of the unit graph, the class of the unit just said,
and the class that the next unit was promised to have. The HMMs that leave a junction share their first states in a
tree, and states with the same future are made once.
"""

import numpy as np

from engine.acoustics.tying import PLACES, SILENCE
from engine.arrays import Floats, Ints, kernel, widen
from engine.search.columns import arc_columns
from engine.search.phones import END, NO_WORD, UnitGraph

JUNCTION = -1
"""The state of a node that takes no time."""
START, STOP = 0, 1
"""The junctions at which every path begins and ends."""
_ANY = -1  # no promise was made: silence sounds the same whatever follows


@kernel
def expand_contexts(
    units: UnitGraph, table: Ints, lengths: Ints, left: Ints, right: Ints, max_arcs: int
) -> tuple[Ints, Ints, Ints, Floats, Ints]:
    """Each node's tied state; and the arcs' sources, targets, weights and words. It stops early past `max_arcs`."""
    promise_starts, promises, outlooks = _promises(units, right, table.shape[3])
    states = [JUNCTION, JUNCTION]
    arcs = [(0, 0, 0.0, 0) for _ in range(0)]
    junctions = {(END, 0, 0): STOP}
    made = {np.uint64(0): 0}
    waiting = [(START, units.start, widen(left[SILENCE]), _ANY, 0.0)]
    while waiting and len(arcs) <= max_arcs:
        junction, node, before, promised, paid = waiting.pop()
        # The tree, as rows of (state, node led to, word, first child, next sibling). A leaf has no state.
        tree, weights = [(JUNCTION, junction, NO_WORD, -1, -1)], [0.0]
        for member in range(units.reach_starts[node], units.reach_starts[node + 1]):
            source = units.reach[member]
            for arc in range(units.arc_starts[source], units.arc_starts[source + 1]):
                unit, place = divmod(units.sound[arc], PLACES)
                if promised != _ANY and promised != right[unit]:
                    continue
                for near in range(units.reach_starts[units.target[arc]], units.reach_starts[units.target[arc] + 1]):
                    target = units.reach[near]
                    weight = units.reach_weight[member] + units.weight[arc] + units.reach_weight[near] - paid
                    for choice in range(promise_starts[target], promise_starts[target + 1]):
                        after, outlook = promises[choice], outlooks[choice]
                        row = 0
                        for step in range(lengths[unit]):
                            row = _child(tree, weights, row, widen(table[unit, place, before, after, step]))
                        if unit == SILENCE:
                            after, outlook = _ANY, 0.0
                        key = (END, 0, 0) if target == END else (target, widen(left[unit]), after)
                        if key not in junctions:
                            junctions[key] = len(states)
                            waiting.append((len(states), key[0], key[1], key[2], outlook))
                            states.append(JUNCTION)
                        _attach(tree, weights, row, JUNCTION, junctions[key], units.word[arc], weight + outlook)
                        if unit == SILENCE:
                            break
        _plant(tree, weights, states, arcs, made)

    sources, targets, arc_weights, words = arc_columns(arcs)
    return np.array(states, np.int32), sources, targets, arc_weights, words


type _Tree = list[tuple[int, int, int, int, int]]


@kernel
def _promises(units: UnitGraph, right: Ints, classes: int) -> tuple[list[int], list[int], list[float]]:
    """For each node, the classes of the units that leave it, and the best weight in each class."""
    starts, promises, outlooks = [0, 1], [widen(right[SILENCE])], [0.0]  # END comes first
    best = np.empty(classes)
    for node in range(END + 1, len(units.arc_starts) - 1):
        best[:] = -np.inf
        for arc in range(units.arc_starts[node], units.arc_starts[node + 1]):
            group = right[units.sound[arc] // PLACES]
            best[group] = max(best[group], units.weight[arc])
        for group in range(classes):
            if best[group] > -np.inf:
                promises.append(group)
                outlooks.append(best[group])
        starts.append(len(promises))
    return starts, promises, outlooks


@kernel
def _attach(tree: _Tree, weights: list[float], parent: int, state: int, node: int, word: int, weight: float) -> int:
    own_state, own_node, own_word, child, sibling = tree[parent]
    tree[parent] = own_state, own_node, own_word, len(tree), sibling
    tree.append((state, node, word, -1, child))
    weights.append(weight)
    return len(tree) - 1


@kernel
def _child(tree: _Tree, weights: list[float], parent: int, state: int) -> int:
    row = tree[parent][3]
    while row >= 0 and tree[row][0] != state:
        row = tree[row][4]
    return row if row >= 0 else _attach(tree, weights, parent, state, -1, NO_WORD, 0.0)


@kernel
def _plant(
    tree: _Tree,
    weights: list[float],
    states: list[int],
    arcs: list[tuple[int, int, float, int]],
    made: dict[np.uint64, int],
) -> None:
    """Add a tree to the graph from its leaves up, pushing weights towards the root and reusing equal nodes."""
    for row in range(len(tree) - 1, -1, -1):
        state, node, word, first, sibling = tree[row]
        if first < 0:
            continue
        if row:
            weights[row], child = -np.inf, first
            while child >= 0:
                weights[row] = max(weights[row], weights[child])
                child = tree[child][4]
            future, child = _hash(np.uint64(1), state), first
            while child >= 0:
                weight = round(256 * (weights[child] - weights[row]))
                future += _hash(_hash(_hash(np.uint64(2), tree[child][1]), tree[child][2]), weight)
                child = tree[child][4]
            node = made.setdefault(future, len(states))
            tree[row] = state, node, word, first, sibling
            if node < len(states):
                continue
            states.append(state)
        child = first
        while child >= 0:
            arcs.append((node, tree[child][1], weights[child] - weights[row], tree[child][2]))
            child = tree[child][4]


@kernel
def _hash(seed: np.uint64, value: int) -> np.uint64:
    mixed = seed * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
