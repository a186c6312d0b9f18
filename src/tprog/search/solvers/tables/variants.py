"""Formulas of one or two promising variables, with constants that the grammar leaves out."""

from collections.abc import Iterator

import numpy as np

from tprog.search.codes import LARGEST_NUMBER, Codes, distinct, is_number
from tprog.search.language.arithmetic import (
    ADD,
    BELOW,
    DIVIDE,
    EQUAL,
    GREATER,
    LESSER,
    MODULO,
    MULTIPLY,
    PARITY,
    SUBTRACT,
)
from tprog.search.language.columns import constant, make
from tprog.search.language.terms import Term
from tprog.search.solvers.tables.weighted_sums import weighted_sum
from tprog.search.term_types import FLAG, NUMBER, TOKEN

_PERIODS = range(2, 13)  # divisors tried for `%` and `//`, where the grammar has only the smallest


def variants(variable: Term, column: Codes, wanted: Codes) -> Iterator[Term]:
    """Formulas that could stand in for a table of the variable. `column` holds its values beside `wanted`."""
    if not variable.type & (NUMBER | FLAG) or not (known := is_number(column)).any():
        return
    column, wanted = column[known], wanted[known]
    if variable.type & NUMBER:
        _, label, counts = distinct(wanted)

        def right(n: int) -> int:
            return np.bincount(column % n + n * label, minlength=n * len(counts)).reshape(-1, n).max(axis=0).sum()

        period = max(_PERIODS, key=lambda n: right(n) - n)
        if np.ptp(column) >= 2 * period:  # a cycle seen only once would pass a table off as right at any length
            yield make(PARITY, variable) if period == 2 else make(MODULO, variable, constant(period))
    if (numeric := is_number(wanted)).mean() > 0.5:
        yield from _formulas(variable, column[numeric].astype(np.intp), wanted[numeric].astype(np.intp))


def relations(first: Term, second: Term) -> Iterator[Term]:
    """Ways to combine two variables that could stand in for a table of both."""
    shared = first.type & second.type if first != second else 0
    if shared & (TOKEN | NUMBER):
        yield make(EQUAL, first, second)
    if shared & NUMBER:
        for op in (BELOW, SUBTRACT, DIVIDE, MODULO):
            yield from (make(op, first, second), make(op, second, first))
        yield from (make(op, first, second) for op in (ADD, MULTIPLY))


def _formulas(variable: Term, x: Codes, y: Codes) -> Iterator[Term]:
    """The two lines, remainders, quotients or clamps of x that most often equal y."""
    low, high = int(y.min()), int(y.max())
    fits: list[tuple[int, Term]] = []
    for factor in (1, -1, 2, 3, 4, 5, 10, -2):
        for modulus in (0, high + 1) if low == 0 < high else (0,):
            offsets = (y - factor * x) % modulus if modulus else y - factor * x
            offset = int(np.bincount(offsets - offsets.min()).argmax() + offsets.min())
            if abs(offset) <= LARGEST_NUMBER and (right := int((offsets == offset).sum())) > len(y) // 4:
                line = weighted_sum([variable], [factor], offset)
                fits.append((right, make(MODULO, line, constant(modulus)) if modulus else line))
    fits += [(int((x // n == y).sum()), make(DIVIDE, variable, constant(n))) for n in _PERIODS]
    fits.append((int((np.minimum(x, high) == y).sum()), make(LESSER, variable, constant(high))))
    fits.append((int((np.maximum(x, low) == y).sum()), make(GREATER, variable, constant(low))))
    yield from (term for _, term in sorted(fits, key=lambda fit: -fit[0])[:2])
