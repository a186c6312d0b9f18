"""From the branches of a function back to a table, by trying them on every combination of values."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tprog.program import Call, Constant, Expression, Lookup, Variable
from tprog.program.domains import Domain
from tprog.program.expressions import evaluate, subexpressions, table_of, tables_in, tabulate_expression, variables_in
from tprog.program.operations import values_in
from tprog.program.values import sort_key

_MOST_CELLS = 2_000_000
_ONLY_COMPARE = ("==", "!=", "and", "or", "not", "if")
# Stand for all values that the branches do not name. There are two, so that two keys can be equal or differ.
_UNNAMED = (object(), object())


def is_table(expression: Expression) -> bool:
    """Whether every branch ends in a constant or in a table."""
    while isinstance(expression, Call) and expression.function == "if":
        _, then, expression = expression.arguments
        if not is_table(then):
            return False
    return isinstance(expression, Constant | Lookup)


def tabulated(expression: Expression, domains: Mapping[str, Domain]) -> Lookup | None:
    """The same function of these variables, in their order, or None if no table can hold it.

    A variable without a domain may only be compared for equality, and all its other values must give one result.
    """
    axes: dict[str, Sequence[Any]] = {}
    computing = (
        part for part in subexpressions(expression) if isinstance(part, Call) and part.function not in _ONLY_COMPARE
    )
    computed = {name for part in computing for name in variables_in(part)}
    named = values_in(expression).union(*(table.outcomes for table in tables_in(expression))) - {None}
    for name, domain in domains.items():
        if name in computed and (domain is None or str in map(type, domain)):
            return None
        axes[name] = [*sorted(named, key=sort_key), *_UNNAMED] if domain is None else domain
    if math.prod(map(len, axes.values())) > _MOST_CELLS:
        return None
    cells: dict[tuple[Any, ...], Any] = dict.fromkeys(itertools.product(*axes.values()))
    cells.update(_cells(expression, axes))
    keys = tuple(map(Variable, domains))
    others = {result for cell, result in cells.items() if _UNNAMED[0] in cell or _UNNAMED[1] in cell}
    if len(others) != 1:
        return None if others else table_of(keys, cells)
    return Lookup(keys, tuple(row for row in cells.items() if row[1] not in others), others.pop())


def _cells(expression: Expression, axes: dict[str, Sequence[Any]]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each cell with its result. A test of one variable splits that variable's values, and so is run once for each."""
    while isinstance(expression, Call) and expression.function == "if":
        test, then, otherwise = expression.arguments
        if len(names := variables_in(test)) != 1:
            break
        holds = {value: evaluate(test, {names[0]: value}) for value in axes[names[0]]}
        yield from _cells(then, axes | {names[0]: [value for value in holds if holds[value]]})
        expression, axes = otherwise, axes | {names[0]: [value for value in holds if not holds[value]]}
    yield from tabulate_expression(expression, list(axes), itertools.product(*axes.values())).items()
