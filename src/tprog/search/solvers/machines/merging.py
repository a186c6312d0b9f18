"""Learning a machine by evidence-driven state merging (Lang, Pearlmutter and Price 1998).

*Red* nodes of the prefix tree are the states so far, and their other children are *blue*. A blue node is merged with
the red one whose labels agree with its own most often, or turns red if it contradicts them all.
"""

from functools import partial
from typing import Any

import numpy as np

from tprog.budget import spend
from tprog.jit import cached_jit
from tprog.search.solvers.machines.prefix_tree import NONE, Numbers, PrefixTree

_kernel = partial(cached_jit, nogil=True)
_GRACE = 3  # wrong labels that may come before those that make up for them


def merged_moves(
    tree: PrefixTree, most_states: int, considered: int, penalty: int, *, on_moves: bool
) -> Numbers | None:
    """[state, symbol]: the next state, or `NONE` where no example shows it. None if it takes too many states.

    Labels belong to states, as in a Moore machine, or are `on_moves`, as in a Mealy machine. Each merge is chosen among
    the blue nodes that most examples pass through, so many being `considered`. A label that disagrees forbids a merge,
    or with a `penalty` outweighs so many that agree.
    """
    symbols, nodes = len(tree.cells), np.arange(1, len(tree.parents), dtype=np.int32)
    table = np.full((len(tree.parents), symbols + (symbols if on_moves else 1)), NONE, dtype=np.int32)
    table[tree.parents[1:], tree.symbols[1:]] = nodes
    table[(tree.parents[1:], symbols + tree.symbols[1:]) if on_moves else (nodes, symbols)] = tree.labels[1:]
    weights, reds = tree.weights.copy(), [0]
    scratch = np.empty((2, 2 * len(table), 2), dtype=np.int32)
    while True:
        children = table[reds, :symbols]
        rows, columns = np.nonzero((children != NONE) & ~np.isin(children, reds))
        if not len(rows):
            states = np.full(len(table) + 1, NONE, dtype=np.int32)
            states[reds] = np.arange(len(reds))
            return states[children]
        heaviest = np.argsort(-weights[children[rows, columns]], kind="stable")[:considered]
        spend(5e-5 + 3e-6 * len(heaviest) * len(reds))
        merges = []
        for parent, symbol in ((reds[rows[index]], columns[index]) for index in heaviest):
            evidence = [fold(table, symbols, weights, parent, symbol, red, scratch, penalty, False) for red in reds]
            if max(evidence) < 0:
                reds.append(int(table[parent, symbol]))
                break
            merges.append((max(evidence), parent, symbol, reds[int(np.argmax(evidence))]))
        else:
            fold(table, symbols, weights, *max(merges, key=lambda merge: merge[0])[1:], scratch, penalty, True)
        if len(reds) > most_states:
            return None


@_kernel
def fold(
    table: Any, symbols: int, weights: Any, parent: int, symbol: int, red: int, scratch: Any, penalty: int, keep: bool
) -> int:
    """Merges a blue node into a red one, and undoes that unless told to `keep` it. Gives the evidence, or less than 0.

    A row of `table` has a node's child for each symbol, and then its labels.
    """
    waiting, filled = scratch[0], scratch[1]
    blue = table[parent, symbol]
    table[parent, symbol], waiting[0, 0], waiting[0, 1] = red, red, blue
    pending, changes, evidence = 1, 0, 0
    while pending and (keep or evidence >= -_GRACE * penalty):
        pending -= 1
        into, node = waiting[pending, 0], waiting[pending, 1]
        weights[into] += keep * weights[node]
        for column in range(table.shape[1]):
            ours, theirs = table[into, column], table[node, column]
            if theirs == NONE:
                continue
            if ours == NONE:
                table[into, column], filled[changes, 0], filled[changes, 1] = theirs, into, column
                changes += 1
            elif column < symbols:
                waiting[pending, 0], waiting[pending, 1] = ours, theirs
                pending += 1
            elif ours == theirs:
                evidence += 1
            elif penalty:
                evidence -= penalty
            else:
                evidence = -1
                break
    if not keep:
        table[parent, symbol] = blue
        for change in range(changes):
            table[filled[change, 0], filled[change, 1]] = NONE
    return evidence
