"""Inverses of the operations that lose little or nothing, whose arguments can therefore be read off the goal."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise

from tprog.search.core.codes import LARGEST_NUMBER, UNSCORED, is_number
from tprog.search.inverses.problem import Inverse, Problem
from tprog.search.lists.grammar import least_cost
from tprog.search.lists.rows import Items, Lists
from tprog.search.lists.terms import NUMBER, SINGLE, SYMBOL, Op, Term, build, constant, given, shared_kind

_WIDEST_INTERLEAVING = 4
_JOIN_COST = 5


def reversal(problem: Problem) -> Iterator[Term]:
    if problem.depth > 1 and problem.goal.lengths.max() > 1:
        backward = problem.goal.map(lambda items: items[::-1])
        if term := problem.part(backward, least_cost(Op.REVERSE), 4, without=[reversal, accumulation]):
            yield build(Op.REVERSE, term.item_kind, least_cost(Op.REVERSE), term)


def accumulation(problem: Problem) -> Iterator[Term]:
    """The goal as a running sum of its steps, or as the steps of its running sum."""
    goal, cost = problem.goal, least_cost(Op.SUM_SO_FAR)
    if problem.depth < 2 or goal.lengths.max() < 3 or not is_number(goal.items).all():
        return
    if abs(goal.items.astype(int)).sum() > LARGEST_NUMBER:
        return
    steps = goal.map(lambda items: [b - a for a, b in pairwise([0, *items])])
    if term := problem.part(steps, cost, 8, without=[reversal, accumulation]):
        yield build(Op.SUM_SO_FAR, NUMBER, cost, term)
    if term := problem.part(
        goal.map(lambda items: [*accumulate(items)]), 3 * cost, 8, without=[reversal, accumulation]
    ):
        earlier = build(Op.SHIFT, NUMBER, cost, given(term), constant(1))
        yield build(Op.SUBTRACT, NUMBER, cost, term, earlier)


def interleaving(problem: Problem) -> Iterator[Term]:
    """Lists that take turns. The last turn may lack its last item, as when a separator stands between items."""
    goal = problem.goal
    lengths = goal.lengths[goal.lengths > 0]
    padded = goal.map(lambda items: [*items, UNSCORED] if items else items)
    for width in range(2, _WIDEST_INTERLEAVING + 1):
        for short, whole in enumerate((goal, padded)) if problem.depth > 1 and goal.lengths.max() > width else ():
            if ((lengths + short) % width == 0).all():
                turns = [whole.every(width, first) for first in range(width)]
                if all(turn.key == turns[0].key for turn in turns):
                    yield from _repeated(problem, turns[0], width)
                elif terms := _all_parts(problem, turns, 2 + 4 * short, interleaving):
                    term = build(Op.INTERLEAVE, shared_kind(*terms), 2, *terms)
                    yield build(Op.DROP_LAST, term.kind, 2, term, constant(1)) if short else term


def _repeated(problem: Problem, once: Lists, times: int) -> Iterator[Term]:
    if term := problem.part(once, least_cost(Op.REPEAT) + constant(times).cost, 1, depth=problem.depth):
        yield build(Op.REPEAT, term.item_kind, least_cost(Op.REPEAT), term, constant(times))


def trimming(problem: Problem) -> Iterator[Term]:
    """The goal as what is left of a list that has any one or two more items at one end."""
    for count in (1, 2) if problem.depth > 2 else ():
        unknown = [UNSCORED] * count
        for op, whole in ((Op.DROP, unknown.__add__), (Op.DROP_LAST, partial(_followed_by, unknown))):
            longer = Lists([whole(items) if items else None for items in problem.goal.lists])
            spent = least_cost(op) + constant(count).cost
            if (longer.active == problem.goal.active).all() and (term := problem.part(longer, spent, 2, [trimming], 1)):
                yield build(op, term.item_kind, least_cost(op), term, constant(count))


def _followed_by(end: Items, items: Items) -> Items:
    return items + end


def joining(problem: Problem) -> Iterator[Term]:
    """Labels such as `a3`, from their halves."""
    goal, halves = problem.goal, problem.workshop.halves
    if len(goal.items) and all(code in halves for code in goal.items.tolist()):
        sides = goal.each(lambda code: halves[code][0]), goal.each(lambda code: halves[code][1])
        if terms := _all_parts(problem, sides, _JOIN_COST, joining):
            kind, cost = SYMBOL + SINGLE * all(term.is_single for term in terms), sum(term.cost for term in terms)
            yield Term(Op.JOIN, tuple(terms), kind, _JOIN_COST + cost, problem.workshop.between)


def _all_parts(problem: Problem, goals: Sequence[Lists], spent: float, without: Inverse) -> list[Term] | None:
    terms: list[Term] = []
    for goal in goals:
        if (term := problem.part(goal, spent + sum(term.cost for term in terms), 2, without=[without])) is None:
            return None
        terms.append(term)
    return terms
