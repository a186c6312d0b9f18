"""Whether a program can hold at any length, or only up to the lengths that its tables list.

A variable *grows* if longer inputs give it ever more distinct values, as positions and counts do. A table over such a
variable has rows only for the values that its examples reached, so the program must keep its length limit.
"""

from typing import assert_never

from tprog.program.domains import LARGEST_CAP
from tprog.program.expressions import TESTS, Call, Constant, Expression, Variable, subexpressions, tables_in
from tprog.program.operations import POSITIONS, Copy, Extreme, Map, Mean, Operation, Part, Scan, Sum, WordClass
from tprog.program.program import Program
from tprog.program.readout import Readout
from tprog.program.selectors import Pairs


def growing_variables(program: Program) -> set[str]:
    growing = {POSITIONS}
    for operation in program.operations:
        if _operation_grows(operation, growing):
            growing.add(operation.name)
    return growing


def _operation_grows(operation: Operation, growing: set[str]) -> bool:
    match operation:
        case Map(_, expression):
            return _grows(expression, growing)
        case Copy() | Extreme():
            return operation.values in growing
        case Sum() | Mean():
            return True
        case WordClass() | Scan(_, (Call("%" | "min", (_, Constant())), *_)):
            return False
        case Scan():
            return _grows(operation.transition[0], growing.union(operation.part_names))
    assert_never(operation)


def _grows(expression: Expression, growing: set[str]) -> bool:
    match expression:
        case Variable(name):
            return name in growing
        case Call("%" | "min", (_, Constant(int(cap)))) if cap <= LARGEST_CAP:
            return False
        case Call(function, arguments) if function not in (*TESTS, "char_class"):
            return any(_grows(result, growing) for result in (arguments[1:] if function == "if" else arguments))
    return False


def is_length_bound(program: Program) -> bool:
    """Whether a table or a readout lists values of a growing variable."""
    growing = growing_variables(program)
    in_readout = isinstance(program.output, Readout) and not growing.isdisjoint(program.output_variables)
    return in_readout or any(length_bound_parts(operation, growing) for operation in program.operations)


def length_bound_parts(operation: Operation, growing: set[str]) -> list[Part]:
    """The operation's expressions and predicates that list values of a growing variable."""

    def is_bound(part: Part) -> bool:
        if isinstance(part, Pairs):  # one fixed key, as in `key == 1`, holds at any length
            return part.queries in growing or (part.keys in growing and len(dict(part.pairs)) > 1)
        return any(_grows(key, growing) for table in tables_in(part) for key in table.keys)

    return list(filter(is_bound, operation.parts))


def mentions_limit(program: Program) -> bool:
    """Whether a growing variable is combined or compared with the length limit itself, as in `16 - position`."""
    if (limit := program.max_length or 0) <= LARGEST_CAP:
        return False
    growing, limits = growing_variables(program), range(limit, program.layout.size(limit) + 1)

    def mentions(part: Part) -> bool:
        match part:
            case Pairs(keys, _, pairs):
                return keys in growing and any(key in limits for key, _ in pairs)
            case Call(function, arguments) if function != "if":
                has_limit = any(isinstance(each, Constant) and each.value in limits for each in arguments)
                return has_limit and any(_grows(each, growing) for each in arguments)
        return False

    return any(map(mentions, subexpressions(*program.parts)))
