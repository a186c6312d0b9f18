"""Formulas that are weighted sums of integer variables, perhaps wrapped in a remainder, a quotient or a bound."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np

from tprog.program import Constant, Expression, call
from tprog.program.expressions import Function

_FACTORS = (0, 1, -1, *range(2, 11))
_MOST_KEYS = 3
_MOST_SUMS = 1_500_000  # over all cells
_LARGEST_DIVISOR = 16
_MOST_TERMS = 40


def linear_formula(parts: Sequence[tuple[int, Expression]], constant: int) -> Expression:
    """A sum of multiples and a constant, with the positive terms first: `length + 1 - position`."""
    scaled = [(factor, key if abs(factor) == 1 else call("*", Constant(abs(factor)), key)) for factor, key in parts]
    signed = [*scaled, (constant, Constant(abs(constant)))]
    total = reduce(partial(call, "+"), [part for sign, part in signed if sign > 0] or [Constant(0)])
    return reduce(partial(call, "-"), [part for sign, part in signed if sign < 0], total)


def wrapped_sums(keys: Sequence[Expression], columns: np.ndarray, results: np.ndarray) -> Iterator[Expression]:
    """Those that give the most results. `columns` has a row for each key, and NaN stands for what is no integer."""
    if not 0 < len(keys) <= _MOST_KEYS or np.nanmin(results) < 0:
        return
    choices = sorted(itertools.product(_FACTORS, repeat=len(keys)), key=lambda row: sum(map(abs, row)))
    choices = choices[1 : 1 + _MOST_SUMS // len(results)]
    known = ~np.isnan(columns.sum(axis=0) + results)
    sums, wanted = (np.array(choices) @ columns[:, known]).astype(np.int32), results[known].astype(np.int32)
    found = []
    for offset, wraps, wrapped in _wrappings(sums, int(np.nanmax(results))):
        right = (wrapped == wanted).sum(axis=1)
        found += [(-right[row], row, abs(offset), offset, wraps) for row in np.argsort(-right, kind="stable")[:3]]
    for _, row, _, offset, wraps in sorted(found, key=lambda entry: entry[:3])[:_MOST_TERMS]:
        term = linear_formula(list(zip(choices[row], keys)), offset)
        for function, constant in wraps:
            term = call(function, term, Constant(constant))
        yield term


def _wrappings(sums: np.ndarray, top: int) -> Iterator[tuple[int, list[tuple[Function, int]], np.ndarray]]:
    """A constant to add, the calls to make on the total with their second arguments, and the results, up to `top`."""
    if top < 2 * _LARGEST_DIVISOR:
        remainders = sums % (top + 1)
        for offset in range(top + 1):
            yield offset, [("%", top + 1)], np.roll(np.arange(top + 1, dtype=np.int32), -offset)[remainders]
    for divisor in range(2, _LARGEST_DIVISOR + 1):
        for offset in (0, divisor - 1):
            yield offset, [("//", divisor)], (sums + offset) // divisor
    for offset in (0, 1, -1):
        yield offset, [("min", top)], np.minimum(sums + offset, top)
        yield offset, [("max", 0)], np.maximum(sums + offset, 0)
        yield offset, [("max", 0), ("min", top)], np.clip(sums + offset, 0, top)
