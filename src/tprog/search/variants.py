"""Small changes to a promising variable, with constants that the grammar leaves out."""

from collections.abc import Iterator

import numpy as np

from tprog.search import kernels as k
from tprog.search import nodes
from tprog.search.codes import Codes, commonest, is_number
from tprog.search.nodes import Node, constant, make
from tprog.search.tables import tabulate

_PERIODS = range(2, 13)


def variants(variable: Node, column: Codes, wanted: Codes) -> Iterator[Node]:
    """Formulas of the variable that could stand in for a table of it. `column` holds its values beside `wanted`."""
    if not variable.traits & (nodes.NUMBER | nodes.FLAG) or not (known := is_number(column)).any():
        return
    column, wanted = column[known], wanted[known]
    if variable.traits & nodes.NUMBER:
        errors = [tabulate([column % period], wanted)[1] for period in _PERIODS]
        period = _PERIODS[int(np.argmin(np.add(errors, _PERIODS)))]
        yield make(k.ODD, variable) if period == 2 else make(k.MOD, variable, constant(period))
    if (numeric := is_number(wanted)).mean() > 0.5:
        yield from _formulas(variable, column[numeric].astype(np.intp), wanted[numeric].astype(np.intp))


def _formulas(variable: Node, x: Codes, y: Codes) -> Iterator[Node]:
    low, high = int(y.min()), int(y.max())
    fits: list[tuple[int, Node]] = []
    for factor in (1, -1, 2, 3, 4, 5, 10, -2):
        for modulus in (0, high + 1) if low == 0 < high else (0,):
            offsets = (y - factor * x) % modulus if modulus else y - factor * x
            offset = commonest(offsets.astype(np.int16), 1)[0]
            line = _line(variable, factor, offset)
            fits.append((int((offsets == offset).sum()), make(k.MOD, line, constant(modulus)) if modulus else line))
    fits += [(int((x // n == y).sum()), make(k.DIV, variable, constant(n))) for n in _PERIODS]
    fits.append((int((np.minimum(x, high) == y).sum()), make(k.MIN, variable, constant(high))))
    fits.append((int((np.maximum(x, low) == y).sum()), make(k.MAX, variable, constant(low))))
    yield from (node for _, node in sorted(fits, key=lambda fit: -fit[0])[:2])


def _line(variable: Node, factor: int, offset: int) -> Node:
    scaled = variable if abs(factor) == 1 else make(k.MUL, constant(abs(factor)), variable)
    if factor < 0:
        return make(k.SUB, constant(offset), scaled)
    return make(k.ADD if offset > 0 else k.SUB, scaled, constant(abs(offset))) if offset else scaled
