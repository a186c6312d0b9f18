"""Formulas of one or two promising variables, with constants that the grammar leaves out."""

from collections.abc import Iterator

import numpy as np

from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import LARGEST_NUMBER, Codes, distinct, is_number
from tprog.search.core.nodes import Node, constant, make
from tprog.search.holes.weighted_sums import weighted_sum
from tprog.search.settings import SETTINGS


def variants(variable: Node, column: Codes, wanted: Codes) -> Iterator[Node]:
    """Formulas that could stand in for a table of the variable. `column` holds its values beside `wanted`."""
    if not variable.traits & (nodes.NUMBER | nodes.FLAG) or not (known := is_number(column)).any():
        return
    column, wanted = column[known], wanted[known]
    if variable.traits & nodes.NUMBER:
        _, label, counts = distinct(wanted)

        def right(n: int) -> int:
            return np.bincount(column % n + n * label, minlength=n * len(counts)).reshape(-1, n).max(axis=0).sum()

        period = max(SETTINGS.periods, key=lambda n: right(n) - n)
        if np.ptp(column) >= 2 * period:  # a cycle seen only once would pass a table off as right at any length
            yield make(k.ODD, variable) if period == 2 else make(k.MOD, variable, constant(period))
    if (numeric := is_number(wanted)).mean() > 0.5:
        yield from _formulas(variable, column[numeric].astype(np.intp), wanted[numeric].astype(np.intp))


def relations(first: Node, second: Node) -> Iterator[Node]:
    """Ways to combine two variables that could stand in for a table of both."""
    shared = first.traits & second.traits if first != second else 0
    if shared & (nodes.TOKEN | nodes.NUMBER):
        yield make(k.EQ, first, second)
    if shared & nodes.NUMBER:
        for op in (k.LT, k.SUB, k.DIV, k.MOD):
            yield from (make(op, first, second), make(op, second, first))
        yield from (make(op, first, second) for op in (k.ADD, k.MUL))


def _formulas(variable: Node, x: Codes, y: Codes) -> Iterator[Node]:
    """The two lines, remainders, quotients or clamps of x that most often equal y."""
    low, high = int(y.min()), int(y.max())
    fits: list[tuple[int, Node]] = []
    for factor in (1, -1, 2, 3, 4, 5, 10, -2):
        for modulus in (0, high + 1) if low == 0 < high else (0,):
            offsets = (y - factor * x) % modulus if modulus else y - factor * x
            offset = int(np.bincount(offsets - offsets.min()).argmax() + offsets.min())
            if abs(offset) <= LARGEST_NUMBER and (right := int((offsets == offset).sum())) > len(y) // 4:
                line = weighted_sum([variable], [factor], offset)
                fits.append((right, make(k.MOD, line, constant(modulus)) if modulus else line))
    fits += [(int((x // n == y).sum()), make(k.DIV, variable, constant(n))) for n in SETTINGS.periods]
    fits.append((int((np.minimum(x, high) == y).sum()), make(k.MIN, variable, constant(high))))
    fits.append((int((np.maximum(x, low) == y).sum()), make(k.MAX, variable, constant(low))))
    yield from (node for _, node in sorted(fits, key=lambda fit: -fit[0])[:2])
