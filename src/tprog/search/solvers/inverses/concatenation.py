"""The inverse of concatenation: the cheapest way through the goal, a piece at a time, with at most one gap to solve."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tprog.search.codes import UNSCORED, Indices
from tprog.search.examples.lists import Lists
from tprog.search.kernels import rows as bank_rows
from tprog.search.language.joins import CONCAT
from tprog.search.language.leaves import literal
from tprog.search.language.terms import Term, build, shared_type
from tprog.search.solvers.inverses.problem import Problem

_MOST_PIECES = 20_000  # of a concatenation that are considered
_WHOLE_GOAL_COST = 40.0  # what covering all of the goal is expected to cost, which orders the places in it
_MOST_PLACES = 40  # from which it looks for the next piece, for each level of depth left
_ITEM_COST = 2.0  # what explaining one item is worth, when choosing the pieces around a gap
_JOINT_COST = 1
_MOST_STEPS = 48  # from one place in the goal


@dataclass(frozen=True)
class _Path:
    """Pieces that cover so many items of each example, from one end of the goal."""

    covered: tuple[int, ...]
    pieces: tuple[Term, ...] = ()
    cost: float = 0


def concatenation(problem: Problem) -> Iterator[Term]:
    goal = problem.goal
    if goal.lengths[goal.active].min() == goal.lengths.max() < 2:
        return
    pieces, whole = problem.bank.related(bank_rows.PIECE, goal, problem.rows, _MOST_PIECES), tuple(goal.lengths)
    starts = _paths(problem, pieces, backward=False)
    if whole in starts:
        yield _joined(*starts[whole].pieces)
    if problem.depth < 2:
        return
    nothing = _Path((0,) * len(whole))
    heads, tails = _most_telling(starts, goal), _most_telling(_paths(problem, pieces, backward=True), goal)
    ends = [*((head, tail) for head in heads[:2] for tail in tails[:2])]
    for head, tail in [*ends, *((head, nothing) for head in heads), *((nothing, tail) for tail in tails)]:
        if (np.add(head.covered, tail.covered) <= whole).all():
            spans = zip(goal.lists, head.covered, tail.covered)
            gap = Lists.of([None if items is None else items[start : len(items) - end] for items, start, end in spans])
            if len(gap.items) and (middle := problem.part(gap, head.cost + tail.cost, 2, without=[concatenation])):
                yield _joined(*head.pieces, middle, *reversed(tail.pieces))


def _joined(*pieces: Term) -> Term:
    return (
        pieces[0] if len(pieces) == 1 else build(CONCAT, shared_type(*pieces), _JOINT_COST * (len(pieces) - 1), *pieces)
    )


def _paths(problem: Problem, pieces: Indices, *, backward: bool) -> dict[tuple[int, ...], _Path]:
    """The cheapest path found to each place. Those that cover much for their cost are followed first."""
    goal, bank = problem.goal, problem.bank
    whole, nothing = tuple(goal.lengths.tolist()), _Path((0,) * len(goal))
    worth = _WHOLE_GOAL_COST / max(1, len(goal.items))
    paths, waiting, bound = {nothing.covered: nothing}, [(0.0, 0.0, nothing.covered)], problem.bound + _JOINT_COST
    ends, rows = np.empty((_MOST_STEPS, len(whole)), dtype=np.int16), np.empty(_MOST_STEPS, dtype=np.intp)
    for _ in range(_MOST_PLACES * problem.depth // (1 + backward)):
        while waiting and waiting[0][1] > paths[waiting[0][2]].cost:
            heapq.heappop(waiting)
        if not waiting:
            break
        path = paths[heapq.heappop(waiting)[2]]
        affordable = pieces[: np.searchsorted(pieces, bank.rows_below(bound - path.cost - _JOINT_COST))]
        done = np.array(path.covered, dtype=np.int16)
        count = bank_rows.next_pieces(
            affordable, goal.row, goal.active, done, backward, bank.pool, bank.starts, ends, rows
        )
        steps = zip(map(tuple, ends[:count].tolist()), bank.costs[rows[:count]].tolist(), rows[:count].tolist())
        for end, price, piece in (*steps, *_constant_step(goal, path.covered, backward)):
            cost = path.cost + price + _JOINT_COST
            if cost < bound and (end not in paths or cost < paths[end].cost):
                paths[end] = _Path(end, (*path.pieces, piece if isinstance(piece, Term) else bank.term(piece)), cost)
                if end == whole:
                    bound = cost
                else:
                    heapq.heappush(waiting, (cost - worth * sum(end), cost, end))
    return paths


def _constant_step(goal: Lists, done: tuple[int, ...], backward: bool) -> Iterator[tuple[tuple[int, ...], float, Term]]:
    """The item that comes next in every example, if there is one."""
    rests = [(items, covered) for items, covered in zip(goal.lists, done) if items is not None]
    if all(covered < len(items) for items, covered in rests):
        following = {items[-1 - covered if backward else covered] for items, covered in rests} - {UNSCORED}
        if len(following) == 1:
            term = literal(following.pop())
            yield tuple(covered + (items is not None) for items, covered in zip(goal.lists, done)), term.cost, term


def _most_telling(paths: dict[tuple[int, ...], _Path], goal: Lists) -> list[_Path]:
    """The unfinished paths that cover the most beyond what their cost could buy by chance.

    The best single piece is among them, as a longer path may have borrowed items from the gap.
    """
    partial = [path for path in paths.values() if 0 < sum(path.covered) < len(goal.items)]
    gains = {path: _ITEM_COST * sum(path.covered) - path.cost for path in partial}
    ranked = sorted((path for path in partial if gains[path] > 0), key=lambda path: -gains[path])
    return list(dict.fromkeys([*ranked[:3], *[path for path in ranked if len(path.pieces) == 1][:1]]))
