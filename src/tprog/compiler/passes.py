"""What the compiler does with a program's operations before it builds anything."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.program import (
    POSITIONS,
    Call,
    Constant,
    Copy,
    Expression,
    Lookup,
    Map,
    Mean,
    Operation,
    Variable,
    WordClass,
    call,
)
from tprog.program.expressions import FUNCTIONS
from tprog.program.selectors import predicates_in

_IS_START = call("==", Variable(POSITIONS), Constant(0))


def merge_means(operations: Sequence[Operation]) -> list[Operation]:
    """A sum or difference of two means over one selector as one mean, which has far fewer values than all pairs."""
    done: dict[str, Operation] = {}
    taken = {operation.name for operation in operations}

    def fresh(name: str) -> str:
        while name in taken:
            name += "'"
        taken.add(name)
        return name

    def mean_of(expression: Expression) -> Mean | None:
        writer = done.get(expression.name) if isinstance(expression, Variable) else None
        return mean_of(writer.expression) if isinstance(writer, Map) else writer if isinstance(writer, Mean) else None

    def merged(expression: Expression) -> Expression:
        if isinstance(expression, Lookup):
            return replace(expression, keys=tuple(map(merged, expression.keys)))
        if not isinstance(expression, Call):
            return expression
        function, arguments = expression.function, tuple(map(merged, expression.arguments))
        first, second = mean_of(arguments[0]), mean_of(arguments[-1])
        if function not in ("+", "-") or not first or not second:
            return Call(function, arguments)
        if (first.selector, first.sees_start) != (second.selector, second.sees_start):
            return Call(function, arguments)
        name, values = (
            fresh(f"{first.name} {function} {second.name}"),
            fresh(f"{first.values} {function} {second.values}"),
        )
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
    read: set[str] = set()
    for operation in reversed(operations):
        match operation:
            case Map(_, Call("if", (condition, Constant(), _))) if condition == _IS_START:
                pass
            case Map() | WordClass():
                read.update(operation.inputs if operation.name in read else ())
            case _:
                predicates = list(predicates_in(operation.selector))
                if operation.name in read:
                    read.update(predicate.queries for predicate in predicates)
                if operation.sees_start:
                    read.update(predicate.keys for predicate in predicates)
                if operation.values and (operation.sees_start or isinstance(operation, Copy)):
                    read.add(operation.values)
    return read
