"""Inverses of arithmetic: wanted numbers as a line in one column, a sum or product of two, or part of a division."""

from collections.abc import Iterator

import numpy as np

from tprog.search.codes import LARGEST_NUMBER, is_number
from tprog.search.kernels.items import DIVIDES, DIVISOR, REMAINDER, find_sums
from tprog.search.language.arithmetic import ADD, DIVIDE, MODULO, MULTIPLY, SUBTRACT
from tprog.search.language.leaves import literal_bits
from tprog.search.solvers.inverses.aligned import Column, Columns, Comparison, combined, first_true
from tprog.search.term_types import NUMBER, SYMBOL

_FACTORS = np.array([1, -1, 2, -2, 3, 10])
_SCALED = np.array([4000, 4000, 500, 500, 500, 500])  # the cheapest columns that each factor is tried on
_LARGEST_SLOPE = 1000
_DIVISORS = 6  # the cheapest columns, by which any other may be divided


def arithmetic(compared: Comparison) -> Iterator[Column]:
    """Formulas that give the wanted values."""
    if is_number(compared.wanted).all():
        numeric = compared.columns.types[: len(compared.gains)] != SYMBOL
        for formula in (*_sums(compared, numeric), *_divisions(compared, numeric)):
            if (formula.values[compared.cells] == compared.wanted).all():
                yield formula


def _sums(compared: Comparison, numeric: np.ndarray) -> Iterator[Column]:
    columns, digests, cell = compared.columns, compared.digests * numeric, compared.cells[0]
    cheap = digests[: _SCALED[0]]
    lines = first_true((cheap != 0) & (compared.digest % (cheap + (cheap == 0)) == 0), 2)
    options = [[(index, compared.digest // int(cheap[index]))] for index in lines]
    slots, out = np.zeros(2 << len(digests).bit_length(), np.int32), np.empty((40, 4), np.intp)
    found = out[: find_sums(digests, compared.digest, _FACTORS, _SCALED, slots, out)].tolist()
    options += [[(other, sign), (scaled, factor)] for scaled, factor, other, sign in found]

    def offset(terms: list[tuple[int, int]]) -> int:
        return int(compared.wanted[0]) - sum(factor * int(columns.values[index, cell]) for index, factor in terms)

    def price(terms: list[tuple[int, int]]) -> float:
        constants = [*(abs(factor) for _, factor in terms if abs(factor) > 1), *filter(None, [abs(offset(terms))])]
        return sum(columns.costs[index] + 3 for index, _ in terms) + sum(4 + literal_bits(n) for n in constants)

    for terms in sorted(options, key=price)[:2]:
        if abs(added := offset(terms)) <= LARGEST_NUMBER and abs(terms[0][1]) <= _LARGEST_SLOPE:
            parts = [(_times(columns, abs(factor), columns.column(index)), factor) for index, factor in terms]
            yield _signed_sum(columns, [*parts, (columns.constant(abs(added)), added)])


def _times(columns: Columns, factor: int, column: Column) -> Column:
    if factor == 1:
        return column
    return combined(MULTIPLY, NUMBER, factor * column.values, columns.constant(factor), column)


def _signed_sum(columns: Columns, parts: list[tuple[Column, int]]) -> Column:
    """Added parts come first, so that it starts with a minus only if it must."""
    parts = sorted((part for part in parts if part[1]), key=lambda part: part[1] < 0)
    total = parts.pop(0)[0] if parts and parts[0][1] > 0 else columns.constant(0)
    for part, sign in parts:
        op, values = (ADD, total.values + part.values) if sign > 0 else (SUBTRACT, total.values - part.values)
        total = combined(op, NUMBER, values, total, part)
    return total


def _divisions(compared: Comparison, numeric: np.ndarray) -> Iterator[Column]:
    """Products, and remainders and quotients by a number that the bank may lack."""
    columns, related = compared.columns, compared.relations * numeric[: len(compared.relations), None]
    for index in first_true((related[:, DIVIDES] > 0) & (compared.digests[: len(related)] != 0), 2):
        factor = columns.column(index)
        cells = compared.cells[factor.values[compared.cells] != 0]
        rows = numeric.nonzero()[0]
        for cell in cells[:8].tolist():
            rows = rows[columns.values[rows, cell] == compared.goal.wanted[cell] // factor.values[cell]]
        for other in map(columns.column, rows[:4].tolist()):
            yield combined(MULTIPLY, NUMBER, factor.values * other.values, factor, other)
    for divisor in map(
        columns.column, first_true(numeric & (compared.digests != 0), _DIVISORS * (compared.goal.depth > 1))
    ):
        rows = (numeric & (divisor.values != 0).all()).nonzero()[0]
        for cell in compared.cells[:: 1 + len(compared.cells) // 8].tolist():
            rows = rows[columns.values[rows, cell] // (divisor.values[cell] or 1) == compared.goal.wanted[cell]]
        for other in map(columns.column, rows[:4]):
            yield combined(DIVIDE, NUMBER, other.values // divisor.values, other, divisor)
    for column in map(columns.column, first_true(related[:, REMAINDER] > 0)):
        modulus = int(compared.wanted.max()) + 1
        yield combined(MODULO, NUMBER, column.values % modulus, column, columns.constant(modulus))
    for index in first_true(related[:, DIVISOR] > 0):
        column, fixed = columns.column(index), int(related[index, DIVISOR])
        yield combined(DIVIDE, NUMBER, column.values // fixed, column, columns.constant(fixed))
