"""The inverse of a condition on the whole list: the examples in two groups, each with a solution of its own."""

from collections.abc import Iterator

import numpy as np

from tprog.search.core.codes import Mask
from tprog.search.inverses.problem import Problem
from tprog.search.inverses.selection import gathering, parameters, repetition, sorting
from tprog.search.lists.terms import FLAG, Op, Term, build, shared_kind
from tprog.search.settings import SETTINGS

_BRANCH_COST = 5
_TOO_SLOW = (repetition, sorting, gathering, parameters)  # to try on both sides of every condition


def branching(problem: Problem) -> Iterator[Term]:
    goal = problem.goal
    if problem.depth < 2 or goal.active.sum() < 4 or (goal.lengths[goal.active] == 1).all():
        return
    columns = problem.items(goal.map(lambda _: [0])).columns
    flags = np.flatnonzero(columns.kinds == FLAG)[: 50 * SETTINGS.most_partitions]
    held = columns.values[flags] == 1
    _, first = np.unique((held != held[:, :1]) @ (1 << np.arange(held.shape[1])), return_index=True)
    most = min(SETTINGS.most_partitions, problem.rows // SETTINGS.rows_for_a_partition)
    for index in [index for index in sorted(first.tolist()) if held[index].any() and not held[index].all()][:most]:
        flag, holds = columns.column(flags[index]).term, np.zeros(len(goal.lists), dtype=bool)
        holds[goal.active] = held[index]
        larger = holds if 2 * holds.sum() >= goal.active.sum() else ~holds
        spent = flag.cost + _BRANCH_COST
        if problem.workshop.expired() or spent + 3 >= problem.bound:
            return
        if (usual := _side(problem, larger, spent + 1)) and (other := _side(problem, ~larger, spent + usual.cost)):
            then, otherwise = (usual, other) if larger is holds else (other, usual)
            yield build(Op.BRANCH, shared_kind(then, otherwise), _BRANCH_COST, flag, then, otherwise)


def _side(problem: Problem, examples: Mask, spent: float) -> Term | None:
    return problem.part(problem.goal.only(examples), spent, 64, without=[branching, *_TOO_SLOW], depth=1)
