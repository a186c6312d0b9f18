"""Screens score every variable that a round makes, and remember the best few."""

from collections.abc import Callable, Sequence

import numpy as np

from tprog.budget import spend
from tprog.search.codes import PAD, Floats
from tprog.search.cost import surprise
from tprog.search.estimates import TableScorer, matches
from tprog.search.examples.grid import Grid
from tprog.search.goals import Goal
from tprog.search.language.terms import Term
from tprog.search.solvers.enumeration.column_bank import Batch
from tprog.search.term_types import GROWS
from tprog.search.turns import by_turns
from tprog.search.workers import Workers

_BITS_PER_COST = 2.0  # what a screen charges for a unit of grammar cost, so that it prefers simple variables
_SCREEN_CELLS = 640  # on which a column is scored against a goal
_SCREENED_VARIABLES = 14  # kept under each score of a goal; solving takes time in proportion
_SECONDS_A_CELL = 1e-9
_WEIGHT_UNIT = 4  # weights are integers, in quarters of a bit


class Screen:
    """Keeps the `keep` best variables for each question. `score` gives bits as [variable, question]; fewer is better.

    With `varied`, only the cheapest of variables with the very same score is kept: they likely say the same thing.
    """

    def __init__(self, score: Callable[[Batch], Floats], keep: int, *, varied: bool = True) -> None:
        self._score, self._keep, self._varied = score, keep, varied
        self._lists: dict[int, list[tuple[float, float, Term]]] = {}

    def see(self, batch: Batch) -> None:
        price = _BITS_PER_COST * batch.cost
        for question, scores in enumerate(self._score(batch).T):
            kept = self._lists.setdefault(question, [])
            hopeful = np.flatnonzero(scores + price < (kept[-1][0] if len(kept) == self._keep else np.inf))
            if self._varied:
                values, first = np.unique(scores[hopeful], return_index=True)
                hopeful = hopeful[first[~np.isin(values, [score for _, score, _ in kept])]]
            for index in hopeful[np.argsort(scores[hopeful], kind="stable")[: self._keep]].tolist():
                kept.append((scores[index] + price, scores[index], batch.term(index)))
            kept.sort(key=lambda entry: entry[0])
            del kept[self._keep :]

    def ranked(self, question: int) -> list[Term]:
        return [term for _, _, term in self._lists.get(question, [])]

    def found(self, each: int | None = None) -> list[Term]:
        """The best variables of all questions, or the first `each` of each, best first."""
        return by_turns(self.ranked(question)[:each] for question in self._lists)


def goal_screen(
    goal: Goal, grid: Grid, contexts: Sequence[Term], random: np.random.Generator, workers: Workers
) -> Screen | None:
    """Looks for variables that predict the goal, that equal it, and that do so where its best solution fails."""
    cells, wanted = goal.sample(grid, _SCREEN_CELLS, random)
    if not len(cells):
        return None
    nothing = np.zeros_like(wanted)
    questions = [(nothing, wanted), *((grid.values(context).ravel()[cells], wanted) for context in contexts)]
    weights = [np.ceil(_WEIGHT_UNIT * surprise(wanted))]
    if goal.best is not None:
        predicted = grid.outputs(goal.best).ravel()[cells]
        wrong = predicted != wanted
        if wrong.any():
            few_labels = len(np.unique(wanted)) <= 4
            questions.append((predicted, wanted) if few_labels else (nothing, wrong.astype(np.int16)))
            weights.append(wrong * (weights[0] + 2 * _WEIGHT_UNIT))
    scorer = TableScorer(cells, questions)
    target, spread = np.full(grid.tokens.size, PAD, np.int16), np.zeros((len(weights), grid.tokens.size), np.int16)
    target[cells], spread[:, cells] = wanted, weights

    def score(batch: Batch) -> Floats:
        spend(_SECONDS_A_CELL * len(batch.columns) * len(cells) * len(questions))
        predicting = scorer(batch.columns, workers) + 8 * (batch.types[:, None] & GROWS > 0)
        return np.hstack([-matches(batch.columns, target, spread) / _WEIGHT_UNIT, predicting])

    return Screen(score, _SCREENED_VARIABLES)


def lookalike_screen(originals: Sequence[Term], grid: Grid) -> Screen:
    """Question i finds variables that nearly equal `originals[i]`."""
    targets = [grid.outputs(term).ravel() for term in originals]
    weights = grid.has_token.reshape(1, -1).astype(np.int16)
    return Screen(lambda batch: -np.hstack([matches(batch.columns, target, weights) for target in targets]), 5)
