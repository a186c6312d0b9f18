"""Fitting a linear readout: multinomial logistic regression by Newton steps, a few scores at a time.

`odds` [answer, class] are the readout's class probabilities, up to a factor for each answer. A step multiplies them by
a small table, so no answer needs an exponential.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from tprog.budget import spend
from tprog.jit import cached_jit

Array = Any

FINEST_SCALE = 1024  # steps for each nat
_RIDGE = 0.003  # in nats over all answers
_DAMPING = 0.6  # all classes of a row move at once, so a full Newton step would overshoot
_LONGEST_STEP = 2.0

_compiled = partial(cached_jit, nogil=True, error_model="numpy", fastmath=True)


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
            _add_rows(*features, scores, logits)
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
                _fit_rows(*features, scores, self.targets, odds, self.lasso * len(odds) ** 0.5, scale)
        return fit


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / (odds @ np.ones((odds.shape[1], 1)))


@_compiled
def _add_rows(bounds: Array, answers: Array, amounts: Array, scores: Array, logits: Array) -> None:
    for row in range(len(scores)):
        for entry in range(bounds[row], bounds[row + 1]):
            answer, amount = answers[entry], amounts[entry]
            for label in range(scores.shape[1]):
                logits[answer, label] += amount * scores[row, label]


@_compiled
def _fit_rows(
    bounds: Array, answers: Array, amounts: Array, scores: Array, targets: Array, odds: Array, lasso: float,
    scale: float,
) -> None:  # fmt: skip
    """One step for each row of a term. It updates `scores` and `odds`.

    The lasso pulls least on large scores. Each row is rounded to steps of 1 / `scale`, and later rows make up for that.
    """
    classes = scores.shape[1]
    gradient, curvature, step, factor = np.empty(classes), np.empty(classes), np.empty(classes), np.empty(classes)
    for row in range(len(scores)):
        gradient[:], curvature[:], unit = 0.0, 0.0, 1.0
        for entry in range(bounds[row], bounds[row + 1]):
            answer, amount, total = answers[entry], amounts[entry], 0.0
            for label in range(classes):
                total += odds[answer, label]
            for label in range(classes):
                odds[answer, label] = chance = odds[answer, label] / total
                gradient[label] += amount * (chance - targets[answer, label])
                curvature[label] += amount * amount * chance * (1.0 - chance)
            unit = max(unit, abs(amount))
        for label in range(classes):
            old = scores[row, label]
            start, stiffness = old * unit, curvature[label] / unit**2 / _DAMPING + 2 * _RIDGE
            new, pull = start - (gradient[label] / unit + _RIDGE * start) / stiffness, lasso / (1 + abs(old)) / unit
            new = max(new - pull / stiffness, 0.0) + min(new + pull / stiffness, 0.0)
            new = np.rint(min(max(new, start - _LONGEST_STEP), start + _LONGEST_STEP) / unit * scale) / scale
            scores[row, label], step[label] = new, new - old
        amount = 0.0
        for entry in range(bounds[row], bounds[row + 1]):
            if amounts[entry] != amount:
                amount = amounts[entry]
                for label in range(classes):
                    factor[label] = np.exp(amount * step[label])
            answer = answers[entry]
            for label in range(classes):
                odds[answer, label] *= factor[label]
