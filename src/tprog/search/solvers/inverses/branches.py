"""The inverse of a condition on the whole list: the examples in two groups, each with a solution of its own."""

from collections.abc import Iterator

import numpy as np

from tprog.search.codes import Mask
from tprog.search.language.joins import BRANCH
from tprog.search.language.terms import Term, bits, build, shared_type
from tprog.search.solvers.inverses.problem import Problem
from tprog.search.solvers.inverses.selection import gathering, parameters, repetition, sorting
from tprog.search.term_types import FLAG

_MOST_PARTITIONS = 128  # of the examples by a condition on the whole list,
_ROWS_FOR_A_PARTITION = 1500  # but only one for so many rows of the bank, so that early rounds stay quick
_BRANCH_COST = 4
_MOST_ALIKE = 100
_TOO_SLOW = (repetition, sorting, gathering, parameters)  # to try on both sides of every condition


def branching(problem: Problem) -> Iterator[Term]:
    goal = problem.goal
    if problem.depth < 2 or goal.active.sum() < 4 or goal.is_single:
        return
    columns = problem.items(goal.constant(0)).columns
    flags = np.flatnonzero(columns.types == FLAG)[: 50 * _MOST_PARTITIONS]
    held = columns.values[flags] == 1
    partitions = (held != held[:, :1]) @ (1 << np.arange(held.shape[1]))
    first = sorted(index for index in np.unique(partitions, return_index=True)[1].tolist() if partitions[index])
    for index in first[: min(_MOST_PARTITIONS, problem.rows // _ROWS_FOR_A_PARTITION)]:
        holds, spent = np.zeros(len(goal), dtype=bool), columns.costs[flags[index]] + _BRANCH_COST
        holds[goal.active] = held[index]
        larger = holds if 2 * holds.sum() >= goal.active.sum() else ~holds
        if problem.search.expired() or spent + 3 >= problem.bound:
            return
        if (usual := _side(problem, larger, spent + 1)) and (other := _side(problem, ~larger, spent + usual.cost)):
            sides = (usual, other) if larger is holds else (other, usual)
            alike = np.flatnonzero(partitions == partitions[index])[:_MOST_ALIKE].tolist()
            ways = {held[index, 0]: sides, not held[index, 0]: sides[::-1]}
            options = [(columns.column(flags[i]).term, *ways[held[i, 0]]) for i in alike]
            # Many tests part a few examples alike. One that reads what the two sides read is the likeliest.
            terms = (build(BRANCH, shared_type(*sides), _BRANCH_COST, *option) for option in options)
            yield min(terms, key=bits)


def _side(problem: Problem, examples: Mask, spent: float) -> Term | None:
    return problem.part(problem.goal.only(examples), spent, 64, without=[branching, *_TOO_SLOW], depth=1)
