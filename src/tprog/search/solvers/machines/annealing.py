"""Learning a small machine by simulated annealing, where labels are too sparse for state merging.

Only the moves are searched for, and each state takes the labels that end in it (Lucas and Reynolds 2005).
"""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from tprog.budget import spend
from tprog.jit import cached_jit
from tprog.search.solvers.machines.prefix_tree import NONE, Numbers, PrefixTree

_kernel = partial(cached_jit, nogil=True, error_model="numpy")

_STEPS = 20_000  # at each temperature
_TEMPERATURES = np.geomspace(1.7, 0.65, 10)  # in nats
_NEARLY_RIGHT = 0.3  # nats a label


def annealed_moves(
    short: PrefixTree, whole: PrefixTree, states: int, random: np.random.Generator, must_stop: Callable[[], bool]
) -> Numbers | None:
    """[state, symbol] for a Moore machine that gives nearly every label, or None if this one try does not find one.

    The `short` examples show the way, and a machine that is nearly right on those is finished on the `whole` set.
    """
    moves = random.integers(states, size=(states, len(short.cells)), dtype=np.int32)

    def loss_after(tree: PrefixTree, temperatures: Iterable[float], steps: int) -> float:
        loss = np.inf
        for temperature in temperatures:
            if loss == 0 or must_stop():
                break
            spend(1.5e-9 * steps * len(tree.parents))
            changes = random.integers([moves.size, states], size=(steps, 2))
            allowances = temperature * random.exponential(size=steps)
            loss = anneal(moves, tree.parents, tree.symbols, tree.labels, changes, allowances)
        return loss

    if loss_after(short, _TEMPERATURES, _STEPS) > _NEARLY_RIGHT * (short.labels != NONE).sum():
        return None
    loss = loss_after(whole, _TEMPERATURES[-2:], _STEPS // 10)
    return _without_spare_states(moves, whole, loss) if loss < _NEARLY_RIGHT * (whole.labels != NONE).sum() else None


def _without_spare_states(moves: Numbers, tree: PrefixTree, loss: float) -> Numbers:
    """The machine with one state in place of two, wherever that adds less to an imperfect loss than a state costs."""
    price = moves.shape[1] * np.log(moves.size) * (loss > 0)
    nothing = np.empty((0, 2), dtype=np.int64), np.empty(0)
    for kept, dropped in itertools.permutations(range(len(moves)), 2):
        fewer = np.where(moves == dropped, np.int32(kept), moves)
        is_used = (moves == kept).any() or not kept
        if is_used and (new := anneal(fewer, tree.parents, tree.symbols, tree.labels, *nothing)) <= loss + price:
            moves, loss = fewer, new
    return moves


@_kernel
def anneal(moves: Any, parents: Any, symbols: Any, labels: Any, changes: Any, allowances: Any) -> float:
    """Tries each change (move, new state), and keeps it unless the loss rises by more than its allowance.

    The loss, which it returns, is the entropy of the labels given their states.
    """
    flat, width = moves.ravel(), moves.shape[1]
    labelled = np.flatnonzero(labels != NONE)
    states, counts = np.zeros(len(parents), np.int32), np.zeros((len(moves), labels.max() + 1), np.int64)
    spread = np.arange(len(labelled) + 1) * np.log(np.arange(len(labelled) + 1) + 1e-300)
    loss, move, old = np.inf, 0, flat[0]
    for step in range(-1, len(changes)):
        if step >= 0:
            move = changes[step, 0]
            old, flat[move] = flat[move], changes[step, 1]
        for node in range(1, len(parents)):
            states[np.uint32(node)] = flat[np.uint32(states[np.uint32(parents[node])] * width + symbols[node])]
        counts[:] = 0
        for end in labelled:
            counts[states[end], labels[end]] += 1
        new = 0.0
        for state in range(len(counts)):
            total = 0
            for count in counts[state]:
                new, total = new - spread[count], total + count
            new += spread[total]
        if new < 1e-6:
            return 0.0
        if step < 0 or new <= loss + allowances[step]:
            loss = new
        else:
            flat[move] = old
    return loss
