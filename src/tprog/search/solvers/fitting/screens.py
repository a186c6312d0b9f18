"""`screened`: of all the terms in a bank, the few that say most about a goal."""

import numpy as np

from tprog.budget import spend
from tprog.search.codes import UNSCORED, Codes, Floats
from tprog.search.cost import surprise
from tprog.search.estimates import TableScorer, matches
from tprog.search.examples.lists import Lists
from tprog.search.kernels.rows import ALIGNED
from tprog.search.language.leaves import without_given
from tprog.search.language.terms import Term
from tprog.search.solvers.inverses.problem import Problem
from tprog.search.turns import by_turns
from tprog.search.workers import Workers

_COST_WEIGHT = 1.5  # so that simple terms are preferred
_SCREEN_CELLS = 640  # on which a term is scored
_KEPT = 14  # under each score; solving takes time in proportion
_ROWS_AT_A_TIME = 4096
_SECONDS_A_CELL = 1e-9
_WEIGHT_UNIT = 4  # weights are integers, in quarters of a bit


def screened(problem: Problem, goal: Lists, contexts: list[Codes], wrong: Codes | None, workers: Workers) -> list[Term]:
    """Terms that equal the goal, that do so where it is `wrong` so far, and that predict it beside each context.

    The goal, and the values beside it, are those on the bank's own examples.
    """
    bank, cells = problem.bank, np.flatnonzero(goal.items != UNSCORED)[:_SCREEN_CELLS]
    rows, wanted = bank.related(ALIGNED, goal, problem.rows, problem.rows), goal.items[cells]
    if not len(cells) or not len(rows):
        return []
    questions = [(context[cells], wanted) for context in contexts]
    weights = np.zeros((1 + (wrong is not None), len(goal.items)), dtype=np.int16)
    weights[:, cells] = np.ceil(_WEIGHT_UNIT * surprise(wanted))
    if wrong is not None:
        questions.append((0 * wanted, wrong[cells]))
        weights[1] = wrong * (weights[1] + 2 * _WEIGHT_UNIT)
    scorer, scores = TableScorer(cells, questions), list[Floats]()
    for start in range(0, len(rows), _ROWS_AT_A_TIME):
        if not start or not problem.search.expired():
            columns = bank.aligned(rows[start : start + _ROWS_AT_A_TIME], goal)
            scores.append(np.hstack([-matches(columns, goal.items, weights) / _WEIGHT_UNIT, scorer(columns, workers)]))
            spend(_SECONDS_A_CELL * len(columns) * len(cells) * (1 + len(questions)))

    def best(score: Floats) -> list[int]:
        """Of terms with the very same score only the cheapest is kept, as they likely say the same thing."""
        priced = score + _COST_WEIGHT * bank.costs[rows[: len(score)]]
        hopeful = np.sort(priced.argpartition(min(len(score) - 1, 1000))[:1000])
        varied = hopeful[np.unique(score[hopeful], return_index=True)[1]]
        return list(rows[varied[priced[varied].argsort(kind="stable")[:_KEPT]]].tolist())

    return [without_given(bank.term(row)) for row in by_turns(map(best, np.vstack(scores).T))]
