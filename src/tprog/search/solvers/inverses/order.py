"""The inverses in the order in which they are tried. Each poses smaller problems, to which all of them apply again."""

from collections.abc import Iterator

from tprog.search.language.terms import Term
from tprog.search.solvers.inverses.branches import branching
from tprog.search.solvers.inverses.concatenation import concatenation
from tprog.search.solvers.inverses.problem import Inverse, Problem
from tprog.search.solvers.inverses.reversible import accumulation, interleaving, joining, reversal, trimming
from tprog.search.solvers.inverses.selection import gathering, parameters, repetition, sorting


def item_by_item(problem: Problem) -> Iterator[Term]:
    goal = problem.goal
    if found := problem.items(goal).solve(goal.items, problem.bound, problem.rows, min(2, problem.depth)):
        yield found.term


INVERSES: tuple[Inverse, ...] = (
    joining, item_by_item, concatenation, repetition, sorting, interleaving, parameters, gathering, reversal,
    accumulation, trimming, branching,
)  # fmt: skip
