"""Inverses of heads, for goals over the input's own positions. Their goals are solved by counting, so they bear noise.

Each takes any target, and gives simpler targets with the way to combine their solutions. So they apply to each other's.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tprog.search.codes import BLANK, LARGEST_NUMBER, START, UNSCORED, Codes, Indices, commonest, is_number
from tprog.search.cost import surprise
from tprog.search.examples.corpus import Corpus
from tprog.search.examples.grid import Grid
from tprog.search.goals import Assembly, Goal, Plan, Step, Target, only
from tprog.search.kernels import columns as k
from tprog.search.kernels.scores import align
from tprog.search.language.arithmetic import BELOW, EQUAL, MODULO, PARITY
from tprog.search.language.columns import POSITION_COLUMN, constant, fetch, make, total, where
from tprog.search.language.heads import BEST, NEAREST
from tprog.search.language.terms import Term
from tprog.search.solvers.columns.completions import SHAPE_SHARE, completion_steps

_SIMPLER_SHARE = 0.8  # of the bits that an inner inverse may leave to explain


def plans(corpus: Corpus, depth: int) -> list[Plan]:
    """Those that nest so many inverses. At depth 1, the first has the labels themselves as its goal."""
    plain: list[Step] = [([_labels], list)] if depth == 1 else []
    inverted = _generating(corpus, depth) if corpus.prompt else _nested_steps(corpus, _labels, depth, is_outermost=True)
    steps = [*plain, *inverted]
    return [Plan([Goal(target) for target in targets], assemble) for targets, assemble in steps]


def _labels(grid: Grid) -> Codes:
    return grid.target


def _generating(corpus: Corpus, depth: int) -> Iterator[Step]:
    """A generator's own steps come first, and do not count towards the depth."""
    assert corpus.prompt is not None
    for targets, assemble in completion_steps(corpus.prompt, corpus.pool):
        if depth == 1:
            yield targets, assemble
        for inner, inside in _nested_steps(corpus, targets[0], depth, is_outermost=True):
            yield [*inner, *targets[1:]], partial(_compose, assemble, inside, 0, len(inner))


def _nested_steps(corpus: Corpus, target: Target, depth: int, *, is_outermost: bool = False) -> Iterator[Step]:
    """An inner step is taken only if its targets are much more regular than the one that they replace."""
    for inverse in (_filtering, _latching, _accumulating, _picking, _pointing):
        for targets, assemble in inverse(corpus, target):
            if not is_outermost and _bits(corpus, targets) >= _SIMPLER_SHARE * _bits(corpus, [target]):
                continue
            if depth == 1:
                yield targets, assemble
            for index, part in enumerate(targets if depth > 1 else ()):
                for inner, inside in _nested_steps(corpus, part, depth - 1):
                    combined = partial(_compose, assemble, inside, index, index + len(inner))
                    yield [*targets[:index], *inner, *targets[index + 1 :]], combined


def _compose(outer: Assembly, inner: Assembly, start: int, end: int, solutions: Sequence[Term]) -> Iterator[Term]:
    for term in inner(solutions[start:end]):
        yield from outer([*solutions[:start], term, *solutions[end:]])


def _bits(corpus: Corpus, targets: Sequence[Target]) -> float:
    """For each scored cell. A target with none is no use."""
    scored = [values[values > UNSCORED] for values in (target(corpus.pool) for target in targets)]
    return sum(float(surprise(values).mean()) if len(values) else np.inf for values in scored)


def _filtering(corpus: Corpus, target: Target) -> Iterator[Step]:
    """For some of the tokens in their order. The goal: which are kept. `run` drops blanks, so nothing has to move."""
    wanted = target(corpus.pool)
    is_shorter = (wanted[corpus.pool.is_input] == BLANK).any()
    if is_shorter and (_kept(target, corpus.pool) == 1).sum() > SHAPE_SHARE * (wanted > BLANK).sum():
        yield [partial(_kept, target)], lambda flags: [where(flags[0], corpus.tokens, constant(BLANK))]


def _kept(target: Target, grid: Grid) -> Codes:
    kept = np.zeros_like(grid.tokens)
    align(grid.tokens, target(grid), kept)
    return only(grid.is_input, kept)


def _latching(corpus: Corpus, target: Target) -> Iterator[Step]:
    """For a value that stays once it appears. The goals: where it first appears, and the values until then."""
    wanted = target(corpus.pool)
    now, then = wanted[:-1], wanted[1:]
    both = (now > BLANK) & (then > BLANK)
    for label in commonest(now[both], 4):
        after = then[both & (now == label)]
        starts = (both & (now != label) & (then == label)).sum()
        if starts and (after != label).sum() < min(0.06 * len(after), 0.4 * starts):
            yield [partial(_trigger, target, label), partial(_before_latch, target, label)], partial(_latch, label)


def _onsets(wanted: Codes, label: int) -> tuple[Indices, Indices]:
    """Each cell's position, and the position from which its example's values agree best with staying latched."""
    votes = np.where(wanted == label, 1, -1) * (wanted > UNSCORED)
    onward = np.vstack([np.cumsum(votes[::-1], axis=0)[::-1], np.zeros((1, wanted.shape[1]), dtype=np.intp)])
    return np.arange(len(wanted))[:, None], len(wanted) - onward[::-1].argmax(axis=0)


def _trigger(target: Target, label: int, grid: Grid) -> Codes:
    position, onset = _onsets(wanted := target(grid), label)
    return only((position <= onset) & (wanted > UNSCORED), position == onset)


def _before_latch(target: Target, label: int, grid: Grid) -> Codes:
    position, onset = _onsets(wanted := target(grid), label)
    return only(position < onset, wanted)


def _latch(label: int, solutions: Sequence[Term]) -> Iterator[Term]:
    trigger, otherwise = solutions
    yield where(make(BELOW, constant(0), total(trigger, k.UP_TO)), constant(label), otherwise)


def _accumulating(corpus: Corpus, target: Target) -> Iterator[Step]:
    """For numbers, perhaps modulo some m, or for two values. The goal: the step from each to the next."""
    wanted = target(corpus.pool)
    scored = wanted[wanted > UNSCORED]
    seen = commonest(scored, 3)
    if BLANK in seen or corpus.labelled or corpus.pool.size < 3 or len(seen) < 2:
        return
    if len(seen) == 2:
        yield [partial(_changes, target)], partial(_toggles, seen)
    elif is_number(scored).all():
        yield [partial(_steps, target, None)], partial(_totals, None)
        if scored.min() == 0 and ((wanted[:-1] == scored.max()) & (wanted[1:] == 0)).any():
            modulus = int(scored.max()) + 1
            yield [partial(_steps, target, modulus)], partial(_totals, modulus)


def _changes(target: Target, grid: Grid) -> Codes:
    previous = np.roll(wanted := target(grid), 1, axis=0)
    return only((wanted > BLANK) & (previous > BLANK), wanted != previous)


def _toggles(pair: Sequence[int], solutions: Sequence[Term]) -> Iterator[Term]:
    odd = make(PARITY, total(solutions[0], k.UP_TO))
    for first, second in (pair, pair[::-1]):
        yield odd if (first, second) == (1, 0) else where(odd, constant(first), constant(second))


def _steps(target: Target, modulus: int | None, grid: Grid) -> Codes:
    previous = np.roll(wanted := target(grid), 1, axis=0)
    previous[1] = 0
    steps = (wanted - previous) % modulus if modulus else wanted - previous
    return only(is_number(wanted) & is_number(previous) & (abs(steps) <= LARGEST_NUMBER), steps)


def _totals(modulus: int | None, solutions: Sequence[Term]) -> Iterator[Term]:
    so_far = total(solutions[0], k.UP_TO)
    yield make(MODULO, so_far, constant(modulus)) if modulus else so_far


def _picking(corpus: Corpus, target: Target) -> Iterator[Step]:
    """For one value that is a token of the input. The goal: which tokens equal it."""
    pool, wanted = corpus.pool, target(corpus.pool)
    label = wanted.max(axis=0)
    uniform = ((wanted == label) | (wanted <= UNSCORED)).all(axis=0)
    copied, by_chance = (((pool.tokens == value) & pool.is_input).any(axis=0) for value in (label, np.roll(label, 1)))
    if uniform.mean() > 0.7 and (~copied).mean() < 0.5 * (~by_chance).mean():
        fallbacks = commonest(label[~copied & (label > UNSCORED)], 1)
        yield [partial(_is_picked, target)], partial(_pick, corpus, fallbacks)


def _is_picked(target: Target, grid: Grid) -> Codes:
    return only(grid.is_input, grid.tokens == target(grid).max(axis=0))


def _pick(corpus: Corpus, fallbacks: Sequence[int], solutions: Sequence[Term]) -> Iterator[Term]:
    tokens, scope = corpus.tokens, corpus.widest_scope
    for picked in (
        fetch(tokens, solutions[0], constant(1), scope),
        make(BEST, tokens, solutions[0], mode=scope | k.MORE),
        make(NEAREST, tokens, solutions[0], mode=k.UP_TO),
    ):
        yield picked
        yield from (where(make(EQUAL, picked, constant(START)), constant(label), picked) for label in fallbacks)


def _pointing(corpus: Corpus, target: Target) -> Iterator[Step]:
    """For values that are tokens of the input. The goal: the position of each that occurs there just once."""
    wanted = target(corpus.pool)
    copies = (_occurrences(wanted, corpus.pool)[0] > 0)[wanted > BLANK]
    if copies.size and copies.mean() > 0.9:
        yield [partial(_source_positions, target)], partial(_point, corpus)


def _occurrences(wanted: Codes, grid: Grid) -> tuple[Codes, Codes]:
    """How often each value occurs among its example's tokens, and the sum of those positions."""
    counts, positions = np.zeros_like(wanted), np.zeros_like(wanted)
    for position in np.flatnonzero(grid.is_input.any(axis=1)).tolist():
        here = (wanted == grid.tokens[position]) & grid.is_input[position]
        counts += here
        positions += here * np.int16(position)
    return counts, positions


def _source_positions(target: Target, grid: Grid) -> Codes:
    counts, positions = _occurrences(wanted := target(grid), grid)
    return only((wanted > BLANK) & (counts == 1), positions)


def _point(corpus: Corpus, solutions: Sequence[Term]) -> Iterator[Term]:
    yield fetch(corpus.tokens, POSITION_COLUMN, solutions[0], corpus.widest_scope)
