"""Inverses that bear wrong labels, for goals that lie along the input. Their smaller goals are solved by counting."""

from collections.abc import Iterator

import numpy as np

from tprog.search.codes import BLANK, END, LARGEST_NUMBER, UNSCORED, commonest, is_number
from tprog.search.examples.lists import Items, Lists
from tprog.search.language.arithmetic import MODULO, ODD, UNEQUAL, where
from tprog.search.language.counts import ANY_SO_FAR, SUM_SO_FAR
from tprog.search.language.heads import AT, RECALL
from tprog.search.language.leaves import X, literal
from tprog.search.language.prompts import READ, READ_BACKWARD
from tprog.search.language.slices import FILTER
from tprog.search.language.summaries import ANY, FIRST, LAST
from tprog.search.language.terms import Term, applied, build, elementwise
from tprog.search.solvers.inverses.problem import Inverse, Problem
from tprog.search.solvers.inverses.selection import only_index
from tprog.search.term_types import FLAG, NUMBER, SINGLE, SYMBOL

SHAPE_SHARE = 0.9  # of the examples must have a shape for it to be assumed, allowing for wrong labels
_READING_BITS = 4


def _part(problem: Problem, goal: Lists, *without: Inverse) -> Term | None:
    return problem.part(goal, 0, 2, without)


def _flags(problem: Problem, goal: Lists, *without: Inverse) -> Term | None:
    term = _part(problem, goal, *without)
    return elementwise(UNEQUAL, FLAG, term, literal(0)) if term and term.item_type != FLAG else term


def _is_usual(goal: Lists, has_shape: np.ndarray) -> bool:
    return bool(has_shape[goal.active].mean() > SHAPE_SHARE)


def _is_along_input(problem: Problem) -> bool:
    return not problem.goal.is_single and _is_usual(problem.goal, problem.goal.lengths == problem.inputs.lengths)


def _kept(goal: Lists, source: Lists) -> Lists | None:
    """Flags at the earliest items that spell the goal, if it is usually some of the source's items in their order."""

    def marked(wanted: Items, items: Items) -> Items:
        waiting = wanted[::-1]
        return [int(waiting[-1:] == [item] and bool(waiting.pop() or 1)) for item in items]

    if UNSCORED in goal.items or len(goal.items) >= len(source.items):
        return None
    flags = goal.beside(source, marked)
    is_whole = flags.filtered(flags.items == 1).lengths == goal.lengths
    return flags.only(is_whole) if _is_usual(goal, is_whole) else None


def filtering(problem: Problem) -> Iterator[Term]:
    kept = None if problem.goal.is_single else _kept(problem.goal, problem.inputs)
    if kept and (flags := _flags(problem, kept)):
        yield applied(FILTER, SYMBOL, X, flags)


def latching(problem: Problem) -> Iterator[Term]:
    """A value that stays once it appears. The goals: where it first appears, and the values until then."""
    goal = problem.goal
    before = goal.at(goal.example, goal.place - 1)
    both = (before > BLANK) & (goal.items > BLANK)
    for label in commonest(before[both], 4):
        is_label, after = goal.items == label, both & (before == label)
        if (after & ~is_label).sum() >= min(0.06 * after.sum(), 0.4 * (both & ~after & is_label).sum()):
            continue
        # It starts where the rest of the list agrees best with that.
        votes = goal.having(np.where(is_label, 1, -1) * (goal.items != UNSCORED)).padded()[:0:-1]
        onset = (len(votes) - 1 - np.cumsum(votes * (votes >= -1), axis=0).argmax(axis=0))[goal.example]
        trigger = goal.having(goal.place == onset, (goal.place <= onset) & (goal.items != UNSCORED))
        otherwise = goal.having(goal.items, goal.place < onset)
        if (flags := _flags(problem, trigger, latching)) and (usual := _part(problem, otherwise, latching)):
            yield where(applied(ANY_SO_FAR, FLAG, flags), literal(label), usual)


def accumulating(problem: Problem) -> Iterator[Term]:
    """Numbers, perhaps modulo some m, or two values. The goal: the step from each to the next."""
    goal = problem.goal
    before, scored = goal.at(goal.example, goal.place - 1), goal.items[goal.items != UNSCORED]
    seen, both = commonest(scored, 3), (before > BLANK) & (goal.items > BLANK)
    if len(seen) == 2 and both.any() and (changes := _flags(problem, goal.having(goal.items != before, both))):
        odd = applied(ODD, FLAG, applied(SUM_SO_FAR, NUMBER, changes))
        first = commonest(goal.items[goal.place == 0], 2)
        for pair in (seen, seen[::-1]) if first[0] == seen[1] else (seen[::-1], seen):
            yield odd if pair == [1, 0] else where(odd, *map(literal, pair))
    if len(seen) > 2 and both.any() and is_number(scored).all():
        top, steps = int(scored.max()), goal.items - np.where(goal.place, before, 0)
        known = (both | (goal.place == 0) & (goal.items > BLANK)) & (abs(steps) <= LARGEST_NUMBER)
        wraps = scored.min() == 0 and ((before == top) & (goal.items == 0)).any()
        for modulus in (0, top + 1)[: 1 + wraps]:
            if term := _part(problem, goal.having(steps % modulus if modulus else steps, known)):
                total = applied(SUM_SO_FAR, NUMBER, term)
                yield applied(MODULO, NUMBER, total, literal(modulus)) if modulus else total


def picking(problem: Problem) -> Iterator[Term]:
    """One value that is a token of the input. The goal: which tokens equal it."""
    goal, inputs = problem.goal, problem.inputs.only(problem.goal.active)
    if not goal.is_single:
        return
    labels = goal.at(np.arange(len(goal)), 0)
    picked, by_chance = (inputs.items == each[inputs.example] for each in (labels, np.roll(labels, 1)))
    missing, missing_by_chance = (goal.active & (inputs.filtered(each).lengths == 0) for each in (picked, by_chance))
    if missing.sum() < missing_by_chance.sum() / 2 and (flags := _flags(problem, inputs.having(picked))):
        for op in (FIRST, LAST):
            yield (term := applied(op, SINGLE + SYMBOL, applied(FILTER, SYMBOL, X, flags)))
            for fallback in commonest(labels[missing], 1):
                yield where(applied(ANY, SINGLE + FLAG, flags), term, literal(fallback))


def pointing(problem: Problem) -> Iterator[Term]:
    """Values that are tokens of the input. The goal: the place of each that occurs there just once."""
    goal, prompts = problem.goal, _prompts(problem.inputs)
    if not _is_along_input(problem) or len(commonest(goal.items, 4)) < 4:
        return
    copies = goal.beside(prompts, lambda wanted, items: [item in items for item in wanted])
    if copies.items.sum() > SHAPE_SHARE * (goal.items > BLANK).sum():
        places = goal.beside(prompts, lambda wanted, items: [only_index(item, items) for item in wanted])
        if term := _part(problem, places, pointing, latching):
            yield applied(RECALL if problem.search.sample.is_causal else AT, SYMBOL, X, term)


def last_item(problem: Problem) -> Iterator[Term]:
    """One value as the end of a list, which is the only way to it if no item may see a later one."""
    if problem.goal.is_single and (term := _part(problem, problem.goal.at_ends_of(problem.inputs))):
        yield applied(LAST, SINGLE + term.item_type, term)


def stopping(problem: Problem) -> Iterator[Term]:
    """What a generator writes, and where it stops."""
    goal, rest = problem.goal, ([stopping, reading], problem.depth)
    if token := problem.part(goal.having(goal.items, goal.items != END), 0, 1, *rest):
        yield token
        if stops := problem.part(goal.having(goal.items == END, goal.items != UNSCORED), 0, 1, rest[0], 0):
            yield where(stops, literal(END), token)


def reading(problem: Problem) -> Iterator[Term]:
    """A completion that is read out from the prompt: a value for each of its tokens, or some of those tokens."""
    inputs, written = problem.inputs, problem.goal.filtered(problem.goal.items > BLANK)
    prompts, rest = _prompts(inputs), ([stopping, reading], problem.depth)
    for op, wanted in ((READ, written), (READ_BACKWARD, written.map(lambda items: items[::-1]))):
        kept = _kept(wanted, prompts)
        over = kept or wanted.only(wanted.lengths == prompts.lengths)
        if over.active.mean() > SHAPE_SHARE and written.lengths.max() > 1:
            values = over.at((stream := inputs.only(over.active)).example, stream.place)
            if term := problem.part(stream.having(values, values != BLANK), 0, 1, *rest):
                yield build(op, SYMBOL, _READING_BITS, *[X] * bool(kept), term)


def _prompts(inputs: Lists) -> Lists:
    """Any other input as it is."""
    ends = np.append(0, np.cumsum(inputs.items == END))
    return inputs.filtered(ends[1:] == ends[inputs.bounds[inputs.example]])


ALONG_INPUT = filtering, latching, accumulating, picking, pointing
GENERATING = reading, stopping
