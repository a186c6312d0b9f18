"""Formulas for the tables of a machine, whose results wrap around, carry over or stop at a bound."""

import itertools
from collections.abc import Iterator

import numpy as np

from tprog.program import Constant, Expression, call
from tprog.program.expressions import Function
from tprog.simplify.formulas import FormulaSearch, integers_of, linear_formula

_FACTORS = (0, 1, -1, *range(2, 11))
_MOST_KEYS = 3
_MOST_SUMS = 1_500_000  # over all cells
_LARGEST_DIVISOR = 16
_MOST_TERMS = 40


class WrappingFormulaSearch(FormulaSearch):
    """Also tries remainders, quotients and bounds of weighted sums, such as `(2 * state + token) % 7`."""

    def _arithmetic(self) -> Iterator[Expression]:
        yield from super()._arithmetic()
        results = integers_of(self.results)
        if not 0 < len(self.numbers) <= _MOST_KEYS or np.isnan(results).all() or np.nanmin(results) < 0:
            return
        choices = sorted(itertools.product(_FACTORS, repeat=len(self.numbers)), key=lambda row: sum(map(abs, row)))
        choices = choices[1 : 1 + _MOST_SUMS // len(results)]
        columns = np.array([integers_of(self._columns[key]) for key in self.numbers])
        known = ~np.isnan(columns).any(axis=0) & ~np.isnan(results)
        sums, wanted = (np.array(choices) @ columns[:, known]).astype(np.int32), results[known].astype(np.int32)
        found = []
        for offset, wraps, wrapped in _wrappings(sums, int(np.nanmax(results))):
            right = (wrapped == wanted).sum(axis=1)
            found += [(-right[row], row, abs(offset), offset, wraps) for row in np.argsort(-right, kind="stable")[:3]]
        for _, row, _, offset, wraps in sorted(found, key=lambda entry: entry[:3])[:_MOST_TERMS]:
            term = linear_formula([pair for pair in zip(choices[row], self.numbers) if pair[0]], offset)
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
