"""Passes over a program's operations, made before the circuit is built."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.program import Call, Constant, Expression, Map, Mean, Operation, Variable, call
from tprog.program.expressions import FUNCTIONS, children, with_children
from tprog.program.operations import IS_START
from tprog.program.variables import unused_name


def merge_means(operations: Sequence[Operation]) -> list[Operation]:
    """Rewrites a sum or difference of two means over one selector as one mean, which has far fewer values."""
    done: dict[str, Operation] = {}
    taken = {operation.name for operation in operations}

    def mean_of(expression: Expression) -> Mean | None:
        writer = done.get(expression.name) if isinstance(expression, Variable) else None
        return mean_of(writer.expression) if isinstance(writer, Map) else writer if isinstance(writer, Mean) else None

    def merged(expression: Expression) -> Expression:
        expression = with_children(expression, map(merged, children(expression)))
        if not isinstance(expression, Call) or (function := expression.function) not in ("+", "-"):
            return expression
        first, second = map(mean_of, expression.arguments)
        if not first or not second or (first.selector, first.sees_start) != (second.selector, second.sees_start):
            return expression
        name = unused_name(f"{first.name} {function} {second.name}", {*taken, *done})
        values = unused_name(f"addend of {name}", taken)
        addends = (call("if", Variable(mean.values), Variable(mean.values), Constant(0)) for mean in (first, second))
        done[values] = Map(values, call(function, *addends))  # a mark is false, so it adds 0 here too
        done[name] = replace(
            first, name=name, values=values, default=FUNCTIONS[function](first.default, second.default)
        )
        return Variable(name)

    for operation in operations:
        rewritten = Map(operation.name, merged(operation.expression)) if isinstance(operation, Map) else operation
        done[operation.name] = rewritten
    return list(done.values())


def read_at_start(operations: Sequence[Operation]) -> set[str]:
    """The variables whose value at position 0 can reach the output."""
    needed: set[str] = set()
    for operation in reversed(operations):
        match operation:
            case Map(_, Call("if", (condition, Constant(), _))) if condition == IS_START:
                continue  # it is a constant at position 0
        places = ("any position", "same position") if operation.name in needed else ("any position",)
        needed.update(read.variable for read in operation.reads if read.where in places)
    return needed
