"""Which variables grow with the input's length, and which tables therefore hold only up to some length."""

from tprog.program import (
    POSITIONS,
    Call,
    Constant,
    Copy,
    Expression,
    Head,
    Map,
    Mean,
    Operation,
    Pairs,
    Program,
    Readout,
    Sum,
    Variable,
)  # fmt: skip
from tprog.program.expressions import COMPARISONS, subexpressions
from tprog.program.selectors import predicates_in
from tprog.simplify.size import tables_in

LARGEST_CAP = 4  # `min(count, 4)` is a rule; `min(count, 64)` only keeps a table finite


def is_length_bound(program: Program) -> bool:
    """Whether a table or a readout lists values of a variable that grows with the input's length."""
    growing = growing_variables(program)
    in_readout = isinstance(program.output, Readout) and not growing.isdisjoint(program.output_variables)
    return in_readout or any(has_bound_table(operation, growing) for operation in program.operations)


def mentions_limit(program: Program) -> bool:
    """Whether a rule sets a growing variable against the length limit itself, as `16 - position` does."""
    if program.max_length is None or program.max_length <= LARGEST_CAP:
        return False
    growing, limits = growing_variables(program), range(program.max_length, program.layout.size(program.max_length) + 1)
    formulas = [operation.expression for operation in program.operations if isinstance(operation, Map)]
    heads = [operation for operation in program.operations if isinstance(operation, Head)]
    tables = [part for head in heads for part in predicates_in(head.selector) if isinstance(part, Pairs)]
    return any(key in limits for part in tables if part.keys in growing for key, _ in part.pairs) or any(
        any(isinstance(argument, Constant) and argument.value in limits for argument in part.arguments)
        and any(_grows(argument, growing) for argument in part.arguments)
        for formula in formulas
        for part in subexpressions(formula)
        if isinstance(part, Call) and part.function != "if"
    )


def growing_variables(program: Program) -> set[str]:
    growing = {POSITIONS}
    for operation in program.operations:
        if (
            isinstance(operation, Sum | Mean)
            or (isinstance(operation, Copy) and operation.values in growing)
            or (isinstance(operation, Map) and _grows(operation.expression, growing))
        ):
            growing.add(operation.name)
    return growing


def _grows(expression: Expression, growing: set[str]) -> bool:
    match expression:
        case Call("%" | "min", (_, Constant(int(cap)))) if cap <= LARGEST_CAP:
            return False
        case Call(function, arguments) if function not in (*COMPARISONS, "and", "or", "not"):
            return any(_grows(argument, growing) for argument in arguments[function == "if" :])
    return isinstance(expression, Variable) and expression.name in growing


def has_bound_table(operation: Operation, growing: set[str]) -> bool:
    if isinstance(operation, Map):
        return any(_grows(key, growing) for table in tables_in(operation.expression) for key in table.keys)
    return isinstance(operation, Head) and bool(bound_pairs(operation, growing))


def bound_pairs(head: Head, growing: set[str]) -> list[Pairs]:
    parts = predicates_in(head.selector)
    return [part for part in parts if isinstance(part, Pairs) and _lists_growing_values(part, growing)]


def _lists_growing_values(predicate: Pairs, growing: set[str]) -> bool:
    """One fixed key, as in `key == 1`, is a rule."""
    return predicate.queries in growing or (predicate.keys in growing and len({key for key, _ in predicate.pairs}) > 1)
