"""Whether a program can hold at any length, or only up to the lengths that its tables list.

A variable *grows* if longer inputs give it ever more distinct values, as positions and counts do. A table over such a
variable has rows only for the values that its examples reached, so the program must keep its length limit.
"""

from collections.abc import Container

from tprog.program.domains import LARGEST_CAP, expression_grows
from tprog.program.expressions import Call, Constant, Expression, subexpressions, tables_in
from tprog.program.operations import POSITIONS, Operation
from tprog.program.program import Program
from tprog.program.readout import Readout
from tprog.program.selectors import Pairs, Predicate, Relation


def growing_variables(program: Program) -> set[str]:
    growing = {POSITIONS}
    for operation in program.operations:
        if operation.grows(growing):
            growing.add(operation.name)
    return growing


def is_length_bound(program: Program) -> bool:
    """Whether a table or a readout lists values of a growing variable."""
    growing = growing_variables(program)
    in_readout = isinstance(program.output, Readout) and not growing.isdisjoint(program.output_variables)
    return in_readout or any(length_bound_parts(operation, growing) for operation in program.operations)


def length_bound_parts(operation: Operation, growing: Container[str]) -> list[Expression | Predicate]:
    """The operation's expressions and predicates that list values of a growing variable."""
    return [part for part in operation.parts if _lists_growing_values(part, growing)]


def _lists_growing_values(part: Expression | Predicate, growing: Container[str]) -> bool:
    if isinstance(part, Pairs):  # one fixed key, as in `key == 1`, holds at any length
        return part.queries in growing or (part.keys in growing and len(dict(part.pairs)) > 1)
    tables = [] if isinstance(part, Relation) else tables_in(part)
    return any(expression_grows(key, growing) for table in tables for key in table.keys)


def mentions_limit(program: Program) -> bool:
    """Whether a growing variable is combined or compared with the length limit itself, as in `16 - position`."""
    if program.max_length is None or program.max_length <= LARGEST_CAP:
        return False
    growing, limits = growing_variables(program), range(program.max_length, program.layout.size(program.max_length) + 1)
    return any(_mentions(part, limits, growing) for operation in program.operations for part in operation.parts)


def _mentions(part: Expression | Predicate, limits: range, growing: Container[str]) -> bool:
    if isinstance(part, Pairs):
        return part.keys in growing and any(key in limits for key, _ in part.pairs)
    return not isinstance(part, Relation) and any(
        any(isinstance(argument, Constant) and argument.value in limits for argument in inner.arguments)
        and any(expression_grows(argument, growing) for argument in inner.arguments)
        for inner in subexpressions(part)
        if isinstance(inner, Call) and inner.function != "if"
    )
