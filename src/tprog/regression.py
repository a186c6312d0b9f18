"""Fitting a linear readout: multinomial logistic regression by Newton steps, one variable at a time.

`values` [variable, position] are small integer codes. `odds` [position, class] are the readout's class probabilities,
up to a factor for each position. A step multiplies them by a small table, so no position needs an exponential.
"""

from functools import partial
from typing import Any

import numba
import numpy as np

from tprog.jit import cached_jit

Array = Any

_DAMPING = 0.6  # all classes of a row move at once, so a full Newton step would overshoot
_LONGEST_STEP = 2.0

_compiled = partial(cached_jit, nogil=True, error_model="numpy", fastmath=True)


@_compiled
def class_odds(values: Array, factors: Array, odds: Array) -> None:
    """Fills in `odds`. `factors` [variable, value, class] are the exponentials of the readout's scores."""
    odds[:] = 1.0
    for variable in range(len(values)):
        for position in range(values.shape[1]):
            value = values[variable, position]
            for label in range(odds.shape[1]):
                odds[position, label] *= factors[variable, value, label]


@_compiled
def fit_scores(
    values: Array, scores: Array, order: Array, targets: Array, weights: Array, odds: Array, ridge: float, lasso: float
) -> None:
    """One step for each categorical variable in `order`. It updates `scores` [variable, value, class] and `odds`."""
    _, width, classes = scores.shape
    gradient, curvature, factor = np.empty((width, classes)), np.empty((width, classes)), np.ones((width, classes))
    previous = order[0]
    for variable in order:
        _differentiate(values[variable], targets, weights, odds, values[previous], factor, gradient, curvature)
        for value in range(width):
            for label in range(classes):
                old = scores[variable, value, label]
                new = _newton_step(old, gradient[value, label], curvature[value, label], ridge, lasso)
                scores[variable, value, label] = new
                factor[value, label] = np.exp(new - old) if new != old else 1.0
        previous = variable
    _rescale(odds, values[previous], factor)


@_compiled
def fit_slopes(
    values: Array, numbers: Array, slopes: Array, targets: Array, weights: Array, odds: Array, ridge: float
) -> None:
    """One step for each numerical variable. It updates `slopes` [variable, class] and `odds`.

    `numbers` [variable, value] are what the codes stand for, and should lie between -1 and 1.
    """
    width, classes = numbers.shape[1], slopes.shape[1]
    gradient, curvature, factor = np.empty((width, classes)), np.empty((width, classes)), np.ones((width, classes))
    for variable in range(len(values)):
        previous = max(variable - 1, 0)
        _differentiate(values[variable], targets, weights, odds, values[previous], factor, gradient, curvature)
        for label in range(classes):
            first = second = 0.0
            for value in range(width):
                first += gradient[value, label] * numbers[variable, value]
                second += curvature[value, label] * numbers[variable, value] ** 2
            old = slopes[variable, label]
            slopes[variable, label] = new = _newton_step(old, first, second, ridge, 0.0)
            for value in range(width):
                factor[value, label] = np.exp((new - old) * numbers[variable, value])
    _rescale(odds, values[-1], factor)


@_compiled
def add_rows(bounds: Array, answers: Array, amounts: Array, scores: Array, logits: Array) -> None:
    for row in range(len(scores)):
        for entry in range(bounds[row], bounds[row + 1]):
            answer, amount = answers[entry], amounts[entry]
            for label in range(scores.shape[1]):
                logits[answer, label] += amount * scores[row, label]


@_compiled
def fit_rows(
    bounds: Array, answers: Array, amounts: Array, scores: Array, targets: Array, odds: Array, ridge: float,
    lasso: float, scale: float,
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
            pull = lasso / (1 + abs(old)) / unit
            new = _newton_step(old * unit, gradient[label] / unit, curvature[label] / unit**2, ridge, pull) / unit
            new = np.rint(new * scale) / scale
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


@numba.njit(inline="always")
def _differentiate(
    codes: Array, targets: Array, weights: Array, odds: Array, moved: Array, factor: Array, gradient: Array,
    curvature: Array,
) -> None:  # fmt: skip
    """Fills in the loss's first and second derivatives [value, class] by the scores of the variable `codes`.

    To save a pass over `odds`, it first does the `_rescale` that the step on the variable `moved` has left to do.
    """
    gradient[:], curvature[:] = 0.0, 0.0
    for position in range(len(targets)):
        total, value, row = 0.0, codes[position], moved[position]
        for label in range(odds.shape[1]):
            odds[position, label] *= factor[row, label]
            total += odds[position, label]
        scale, weight = 1.0 / total, weights[position]
        for label in range(odds.shape[1]):
            chance = odds[position, label] * scale
            gradient[value, label] += weight * chance
            curvature[value, label] += weight * chance * (1.0 - chance)
        gradient[value, targets[position]] -= weight


@numba.njit(inline="always")
def _newton_step(old: float, gradient: float, curvature: float, ridge: float, lasso: float) -> float:
    stiffness = curvature / _DAMPING + 2 * ridge
    new = old - (gradient + ridge * old) / stiffness
    new = max(new - lasso / stiffness, 0.0) + min(new + lasso / stiffness, 0.0)
    return min(max(new, old - _LONGEST_STEP), old + _LONGEST_STEP)


@numba.njit(inline="always")
def _rescale(odds: Array, codes: Array, factor: Array) -> None:
    for position in range(len(codes)):
        for label in range(odds.shape[1]):
            odds[position, label] *= factor[codes[position], label]
