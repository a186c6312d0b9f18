"""Inverses of the operators that lose little or nothing, whose arguments can therefore be read off the goal."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from tprog.search.codes import LARGEST_NUMBER, UNSCORED, is_number
from tprog.search.examples.lists import Lists
from tprog.search.language.arithmetic import SUBTRACT
from tprog.search.language.counts import SUM_SO_FAR
from tprog.search.language.joins import INTERLEAVE, REPEAT
from tprog.search.language.leaves import JOIN, given, literal
from tprog.search.language.moves import SHIFT
from tprog.search.language.slices import DROP, DROP_LAST, REVERSE
from tprog.search.language.terms import Term, applied, build, shared_type
from tprog.search.solvers.inverses.problem import Inverse, Problem
from tprog.search.term_types import NUMBER, SINGLE, SYMBOL

_WIDEST_INTERLEAVING = 4
_TRIMMED_ENDS = ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
_JOIN_COST = 5


def reversal(problem: Problem) -> Iterator[Term]:
    if problem.depth > 1 and problem.goal.lengths.max() > 1:
        backward = problem.goal.map(lambda items: items[::-1])
        if term := problem.part(backward, REVERSE.price, 4, without=[reversal, accumulation]):
            yield applied(REVERSE, term.item_type, term)


def accumulation(problem: Problem) -> Iterator[Term]:
    """The goal as a running sum of its steps, or as the steps of its running sum."""
    goal, cost = problem.goal, SUM_SO_FAR.price
    if problem.depth < 2 or goal.lengths.max() < 3 or not is_number(goal.items).all():
        return
    if max(sum(map(abs, items or ())) for items in goal.lists) > LARGEST_NUMBER // 2:
        return
    steps = goal.map(lambda items: [b - a for a, b in pairwise([0, *items])])
    if term := problem.part(steps, cost, 8, without=[reversal, accumulation]):
        yield build(SUM_SO_FAR, NUMBER, cost, term)
    if term := problem.part(
        goal.map(lambda items: [*accumulate(items)]), 3 * cost, 8, without=[reversal, accumulation]
    ):
        earlier = build(SHIFT, NUMBER, cost, given(term), literal(1))
        yield build(SUBTRACT, NUMBER, cost, term, earlier)


def interleaving(problem: Problem) -> Iterator[Term]:
    """Lists that take turns. The last turn may lack its last item, as when a separator stands between items."""
    goal = problem.goal
    lengths = goal.lengths[goal.lengths > 0]
    padded = goal.map(lambda items: [*items, UNSCORED] if items else items)
    for width in range(2, _WIDEST_INTERLEAVING + 1):
        for short, whole in enumerate((goal, padded)) if problem.depth > 1 and goal.lengths.max() > width else ():
            if ((lengths + short) % width == 0).all():
                turns = [whole.filtered(whole.place % width == first) for first in range(width)]
                if len(set(turns)) == 1:
                    yield from _repeated(problem, turns[0], width)
                elif terms := _all_parts(problem, turns, 2 + 4 * short, interleaving):
                    term = build(INTERLEAVE, shared_type(*terms), 2, *terms)
                    yield build(DROP_LAST, term.type, 2, term, literal(1)) if short else term


def _repeated(problem: Problem, once: Lists, times: int) -> Iterator[Term]:
    if term := problem.part(once, REPEAT.price + literal(times).cost, 1, depth=problem.depth):
        yield applied(REPEAT, term.item_type, term, literal(times))


def trimming(problem: Problem) -> Iterator[Term]:
    """The goal as what is left of a list that has any one or two more items at its ends."""
    goal = problem.goal
    for front, back in _TRIMMED_ENDS if problem.depth > 2 and goal.lengths[goal.active].all() else ():
        longer = Lists.of([items and [*[UNSCORED] * front, *items, *[UNSCORED] * back] for items in goal.lists])
        cuts = [(op, literal(count)) for op, count in ((DROP, front), (DROP_LAST, back)) if count]
        if term := problem.part(longer, sum(op.price + count.cost for op, count in cuts), 2, [trimming], 1):
            for op, count in cuts:
                term = applied(op, term.item_type, term, count)
            yield term


def joining(problem: Problem) -> Iterator[Term]:
    """Labels such as `a3`, from their halves."""
    goal, halves = problem.goal, problem.search.sample.halves
    if len(goal.items) and all(code in halves for code in goal.items.tolist()):
        sides = list(map(goal.having, np.array([halves[code] for code in goal.items.tolist()]).T))
        if terms := _all_parts(problem, sides, _JOIN_COST, joining):
            type = SYMBOL + SINGLE * all(term.is_single for term in terms)
            yield Term(JOIN, tuple(terms), type, _JOIN_COST, problem.search.sample.between)


def _all_parts(problem: Problem, goals: Sequence[Lists], spent: float, without: Inverse) -> list[Term] | None:
    terms: list[Term] = []
    for goal in goals:
        if (term := problem.part(goal, spent + sum(term.cost for term in terms), 2, without=[without])) is None:
            return None
        terms.append(term)
    return terms
