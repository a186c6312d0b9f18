"""Numeric labels as a sum of a few variables with integer weights."""

from collections.abc import Iterator, Sequence

import numpy as np

from tprog.search.codes import Codes, Floats, Indices
from tprog.search.language.arithmetic import ADD, MULTIPLY, SUBTRACT
from tprog.search.language.columns import constant, make
from tprog.search.language.terms import Term

_SUM_CELLS = 400  # to choose the terms of a weighted sum
_SUM_VARIABLES = (12, 60, None)  # one fit from each so many of the cheapest, to favour those
_LARGEST_WEIGHT = 1000  # a larger one comes from an ill-conditioned fit
_MOST_TERMS = 4  # in a weighted sum


def weighted_sums(variables: Sequence[Term], columns: Codes, wanted: Codes) -> Iterator[tuple[Term, int]]:
    """Formulas with their numbers of wrong cells. The variables are numbers, the cheapest first."""
    some = slice(-_SUM_CELLS, None)
    for count in _SUM_VARIABLES:
        terms = _pursue(columns[:count, some].astype(float), wanted[some].astype(float))
        design = np.vstack([columns[terms], np.ones(len(wanted))]).T
        weights = np.linalg.lstsq(design, wanted)[0]
        close = np.argsort(np.abs(design @ weights - wanted))[: 1 + 9 * len(wanted) // 10]  # leaves out wrong labels
        weights = np.rint(np.linalg.lstsq(design[close], wanted[close])[0]).astype(np.intp)
        errors = int((design @ weights != wanted).sum())
        if weights[:-1].any() and np.abs(weights).max() <= _LARGEST_WEIGHT and errors < len(wanted) / 2:
            yield weighted_sum([variables[term] for term in terms], weights[:-1].tolist(), int(weights[-1])), errors


def _pursue(columns: Floats, wanted: Floats) -> Indices:
    """Orthogonal matching pursuit: each step takes the column that explains most of what is left."""
    columns, left = columns - columns.mean(axis=1, keepdims=True), wanted - wanted.mean()
    terms: list[int] = []
    for _ in range(_MOST_TERMS):
        norms = (columns**2).sum(axis=1) + 1e-6
        gains = (columns @ left) ** 2 / norms
        best = int(np.argmax(gains >= 0.999 * gains.max()))
        if gains[best] < 0.05 * (left @ left) + 1e-3:
            break
        terms.append(best)
        direction = columns[best] / np.sqrt(norms[best])
        columns, left = columns - np.outer(columns @ direction, direction), left - (left @ direction) * direction
    return np.array(terms, dtype=np.intp)


def weighted_sum(variables: Sequence[Term], weights: Sequence[int], offset: int) -> Term:
    """The sum as a term. Added terms come first, so that it starts with a minus only if it must."""
    terms = [
        (weight, variable if abs(weight) == 1 else make(MULTIPLY, constant(abs(weight)), variable))
        for variable, weight in zip(variables, weights)
    ]
    terms = sorted((term for term in [*terms, (offset, constant(abs(offset)))] if term[0]), key=lambda t: t[0] < 0)
    total = terms.pop(0)[1] if terms and terms[0][0] > 0 else constant(0)
    for weight, term in terms:
        total = make(ADD if weight > 0 else SUBTRACT, total, term)
    return total
