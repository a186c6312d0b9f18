"""Sparse logistic regression, for readouts of any kind: of votes and slopes, by position or pooled over a text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tprog.budget import spend
from tprog.regression import Array, add_rows, fit_rows

_RIDGE = 0.003  # in nats over all answers
FINEST_SCALE = 1024  # steps for each nat


class Features(NamedTuple):
    """Where a term's scores count. Row `r` is added `amounts[i]` times to `answers[i]`, for `i` from `bounds[r]` on."""

    bounds: Array
    answers: Array
    amounts: Array

    @classmethod
    def of(cls, rows: Array, answers: Array, amounts: Array, height: int) -> Self:
        """From each slot's row, answer and amount. A row or an answer of -1 is none."""
        counted, width = (rows >= 0) & (answers >= 0) & (amounts != 0), len(answers)
        cells, cell_of = np.unique((rows * width + answers)[counted], return_inverse=True)
        totals = np.bincount(cell_of, amounts[counted]).astype(float)
        return cls(np.searchsorted(cells, np.arange(height + 1) * width), cells % width, totals)


@dataclass(frozen=True, eq=False)
class Regression:
    terms: Sequence[Features]
    scores: Sequence[Array]  # for each term: [row, class], in nats
    targets: Array  # [answer, class]: probabilities
    lasso: float = 0.0  # times the root of the number of answers, which is how chance gradients grow

    def logits(self) -> Array:
        logits = np.zeros(self.targets.shape)
        for features, scores in zip(self.terms, self.scores):
            spend(2e-5 + 4e-9 * len(features.answers) * scores.shape[1])
            add_rows(*features, scores, logits)
        return logits

    def loss(self) -> float:
        return -np.vdot(self.targets, np.log(softmax(self.logits()) + 1e-12))

    def errors(self) -> int:
        return np.sum(self.logits().argmax(axis=1) != self.targets.argmax(axis=1))

    def fitted(self, passes: int, scale: int = FINEST_SCALE) -> Self:
        """With momentum, since many variables are near copies of each other."""
        fit, last = self, self.scores
        for number in range(passes):
            ahead = [now + (now - before) * number / (number + 3) for now, before in zip(fit.scores, last)]
            fit, last = replace(fit, scores=ahead), fit.scores
            odds = softmax(fit.logits())
            for features, scores in zip(self.terms, ahead):
                fit_rows(*features, scores, self.targets, odds, _RIDGE, self.lasso * len(odds) ** 0.5, scale)
        return fit


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / (odds @ np.ones((odds.shape[1], 1)))
