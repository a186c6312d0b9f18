"""Position-wise expressions, and the single definition of what each function computes."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

from tprog.program.values import BLANK, Mark, Value, value_of


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Constant:
    value: Value


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`. The arguments of `if` are the condition, then the two results."""

    function: str
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Lookup:
    """A table: each row pairs one value per key with a result, and `default` covers every other case."""

    keys: tuple["Expression", ...]
    rows: tuple[tuple[tuple[Value, ...], Value], ...]
    default: Value

    @cached_property
    def results(self) -> dict[tuple[Value, ...], Value]:
        return dict(self.rows)


Expression = Variable | Constant | Call | Lookup


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Value]:
    def total(*values: Value) -> Value:
        if any(isinstance(value, Mark) for value in values):
            return BLANK
        try:
            result = function(*values)
        except ZeroDivisionError:
            return BLANK
        return int(result) if result.denominator == 1 else result

    return total


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Value], int]:
    return lambda a, b: int(not isinstance(a, Mark) and not isinstance(b, Mark) and compare(a, b))


ARITHMETIC: dict[str, Callable[..., Value]] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(Fraction),
    "//": _arithmetic(operator.floordiv),
    "%": _arithmetic(operator.mod),
    "abs": _arithmetic(abs),
}
COMPARISONS: dict[str, Callable[[Value, Value], int]] = {
    "==": lambda a, b: int(a == b),
    "!=": lambda a, b: int(a != b),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **ARITHMETIC,
    **COMPARISONS,
    # As Python's own: the first argument wins unless the second compares beyond it, which a mark never does.
    "min": lambda a, b: b if COMPARISONS["<"](b, a) else a,
    "max": lambda a, b: b if COMPARISONS[">"](b, a) else a,
    "and": lambda a, b: int(bool(a and b)),
    "or": lambda a, b: int(bool(a or b)),
    "not": lambda a: int(not a),
    "if": lambda condition, then, otherwise: then if condition else otherwise,
    "join": lambda a, b: BLANK if isinstance(a, Mark) or isinstance(b, Mark) else value_of(f"{a}{b}"),
}
ARITY = dict.fromkeys(FUNCTIONS, 2) | {"abs": 1, "not": 1, "if": 3}


def call(function: str, *arguments: Expression) -> Call:
    return Call(function, arguments)


def evaluate(expression: Expression, variables: Mapping[str, Value]) -> Value:
    match expression:
        case Variable(name):
            return variables[name]
        case Constant(value):
            return value
        case Call(function, arguments):
            return FUNCTIONS[function](*(evaluate(argument, variables) for argument in arguments))
        case Lookup(keys, _, default):
            return expression.results.get(tuple(evaluate(key, variables) for key in keys), default)


def subexpressions(expression: Expression) -> Iterator[Expression]:
    """The expression itself and everything inside it."""
    yield expression
    if isinstance(expression, Call | Lookup):
        for child in expression.arguments if isinstance(expression, Call) else expression.keys:
            yield from subexpressions(child)


def variables_in(expression: Expression) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.name for part in subexpressions(expression) if isinstance(part, Variable)))


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    match expression:
        case Variable(name):
            return replacements.get(name, expression)
        case Call(function, arguments):
            return Call(function, tuple(substitute(argument, replacements) for argument in arguments))
        case Lookup(keys):
            return replace(expression, keys=tuple(substitute(key, replacements) for key in keys))
    return expression
