"""Ways to break the labels into simpler goals, each offered only when the examples have its shape."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import BLANK, PAD, START, UNSCORED, Codes, Indices, Mask, commonest, is_number
from tprog.search.core.corpus import Corpus
from tprog.search.core.goals import Goal, Plan
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node, choose, constant, make
from tprog.search.inverses.halves import halves, join


def labels(grid: Grid) -> Codes:
    return grid.target


def fixed_plans(corpus: Corpus) -> list[Plan]:
    """The plans that the examples alone suggest. The first has the labels themselves as its goal."""
    plans = [Plan([Goal(labels)], list)]
    if corpus.compound_labels:
        plans.append(Plan([Goal(half) for half in halves(corpus, labels)], lambda pair: [join(corpus, *pair)]))
    if not corpus.labelled:
        plans += [*_latches(corpus.pool), *_running_totals(corpus)]
    return [*plans, *_picks(corpus), *_pointers(corpus)]


def _latches(pool: Grid) -> Iterator[Plan]:
    """For a label that stays once it appears. The goals: where it first appears, and the labels until then."""
    now, then = pool.target[:-1], pool.target[1:]
    both = (now > BLANK) & (then > BLANK)
    for label in commonest(now[both], 4):
        after = then[both & (now == label)]
        starts = (both & (now != label) & (then == label)).sum()
        if starts and (after != label).sum() < min(0.06 * len(after), 0.4 * starts):
            goals = [Goal(partial(_trigger, label)), Goal(partial(_before_latch, label))]
            yield Plan(goals, partial(_latch, label))


def _onsets(label: int, grid: Grid) -> tuple[Indices, Indices]:
    """Each cell's position, and the position from which its example's labels agree best with staying latched."""
    votes = np.where(grid.target == label, 1, -1) * (grid.target > UNSCORED)
    onward = np.vstack([np.cumsum(votes[::-1], axis=0)[::-1], np.zeros((1, grid.width), dtype=np.intp)])
    return np.arange(grid.size)[:, None], grid.size - onward[::-1].argmax(axis=0)


def _trigger(label: int, grid: Grid) -> Codes:
    position, onset = _onsets(label, grid)
    return _only((position <= onset) & (grid.target > UNSCORED), position == onset)


def _before_latch(label: int, grid: Grid) -> Codes:
    position, onset = _onsets(label, grid)
    return _only(position < onset, grid.target)


def _latch(label: int, solutions: Sequence[Node]) -> Iterator[Node]:
    trigger, otherwise = solutions
    yield choose(make(k.LT, constant(0), make(k.TOTAL, trigger, mode=k.UP_TO)), constant(label), otherwise)


def _running_totals(corpus: Corpus) -> Iterator[Plan]:
    """For numbers, perhaps modulo some m, or for two labels. The goal: the step from each label to the next."""
    target = corpus.pool.target
    seen = commonest(target[target > UNSCORED], 3)
    if BLANK in seen or corpus.pool.size < 3:
        return
    if len(seen) == 2:
        yield Plan([Goal(_changes)], partial(_toggles, seen))
    elif is_number(target[target > UNSCORED]).all():
        yield Plan([Goal(partial(_steps, None))], partial(_totals, None))
        if (modulus := corpus.modulus()) and ((target[:-1] == modulus - 1) & (target[1:] == 0)).any():
            yield Plan([Goal(partial(_steps, modulus))], partial(_totals, modulus))


def _previous(grid: Grid) -> Codes:
    return np.roll(grid.target, 1, axis=0)


def _changes(grid: Grid) -> Codes:
    return _only((grid.target > BLANK) & (_previous(grid) > BLANK), grid.target != _previous(grid))


def _toggles(pair: Sequence[int], solutions: Sequence[Node]) -> Iterator[Node]:
    odd = make(k.ODD, make(k.TOTAL, solutions[0], mode=k.UP_TO))
    for first, second in (pair, pair[::-1]):
        yield odd if (first, second) == (1, 0) else choose(odd, constant(first), constant(second))


def _steps(modulus: int | None, grid: Grid) -> Codes:
    previous = _previous(grid)
    previous[1] = 0
    steps = grid.target - previous
    return _only((grid.target > BLANK) & (previous > BLANK), steps % modulus if modulus else steps)


def _totals(modulus: int | None, solutions: Sequence[Node]) -> Iterator[Node]:
    total = make(k.TOTAL, solutions[0], mode=k.UP_TO)
    yield make(k.MOD, total, constant(modulus)) if modulus else total


def _picks(corpus: Corpus) -> Iterator[Plan]:
    """For one label that is a token of the input. The goal: which tokens equal it."""
    pool = corpus.pool
    label = pool.target.max(axis=0)
    uniform = ((pool.target == label) | (pool.target <= UNSCORED)).all(axis=0)
    copied = (pool.tokens == label).any(axis=0)
    by_chance = (pool.tokens == np.roll(label, 1)).any(axis=0)
    if uniform.mean() > 0.7 and (~copied).mean() < 0.5 * (~by_chance).mean():
        yield Plan([Goal(_is_label)], partial(_pick, corpus, commonest(label[~copied], 1)))


def _is_label(grid: Grid) -> Codes:
    return _only(grid.has_token, grid.tokens == grid.target.max(axis=0))


def _pick(corpus: Corpus, fallbacks: Sequence[int], solutions: Sequence[Node]) -> Iterator[Node]:
    tokens, scope = corpus.tokens, corpus.widest_scope
    for picked in (
        make(k.FIND, tokens, solutions[0], constant(1), mode=scope | k.EQUAL),
        make(k.BEST, tokens, solutions[0], mode=scope | k.GREATER),
        make(k.NEAREST, tokens, solutions[0], mode=k.UP_TO),
    ):
        yield picked
        yield from (choose(make(k.EQ, picked, constant(START)), constant(label), picked) for label in fallbacks)


def _pointers(corpus: Corpus) -> Iterator[Plan]:
    """For labels that are tokens of the input. The goal: the position of each that occurs there just once."""
    pool = corpus.pool
    copies = (_occurrences(pool)[0] > 0)[pool.target > BLANK]
    if copies.size and copies.mean() > 0.9:
        yield Plan([Goal(_source_positions)], partial(_point, corpus))


def _occurrences(grid: Grid) -> tuple[Codes, Codes]:
    """How often each label occurs among its example's tokens, and the sum of those positions."""
    counts, positions = np.zeros_like(grid.target), np.zeros_like(grid.target)
    for position in np.flatnonzero(grid.has_token.any(axis=1)).tolist():
        here = grid.target == grid.tokens[position]
        counts += here
        positions += here * np.int16(position)
    return counts, positions


def _source_positions(grid: Grid) -> Codes:
    counts, positions = _occurrences(grid)
    return _only((grid.target > BLANK) & (counts == 1), positions)


def _point(corpus: Corpus, solutions: Sequence[Node]) -> Iterator[Node]:
    yield make(k.FIND, corpus.tokens, nodes.POSITION, solutions[0], mode=corpus.widest_scope | k.EQUAL)


def _only(scored: Mask, values: Codes | Mask) -> Codes:
    """A target that wants the values in the scored cells, and anything elsewhere."""
    return np.where(scored, values, np.int16(PAD)).astype(np.int16)
