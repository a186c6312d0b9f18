"""Position-wise expressions, and the single definition of what each function computes."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

from tprog.program.values import (
    BLANK,
    SPELLING_FUNCTIONS,
    Cell,
    Mark,
    Value,
    by_value,
    value_of,
)

Comparison = Literal["==", "!=", "<", "<=", ">", ">="]
Function = Literal[
    "+", "-", "*", "/", "//", "%", "abs", Comparison, "min", "max", "and", "or", "not", "if", "join",
    "as_text", "as_number", "upper", "lower", "char_class",
]  # fmt: skip


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Constant:
    value: Value


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`. The arguments of `if` are the condition, then the two results."""

    function: Function
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Lookup:
    """A table: each row pairs one value per key with a result, and `default` covers every other case."""

    keys: tuple["Expression", ...]
    rows: tuple[tuple[Cell, Value], ...]
    default: Value

    @cached_property
    def results(self) -> dict[Cell, Value]:
        return dict(self.rows)

    @property
    def outcomes(self) -> list[Value]:
        """All that it can give, with repeats."""
        return [self.default, *self.results.values()]


Expression = Variable | Constant | Call | Lookup


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Value]:
    """The function made total: a mark among its arguments, or a division by zero, gives `BLANK`."""

    def total(*values: Value) -> Value:
        if type(values[0]) is Mark or type(values[-1]) is Mark:
            return BLANK
        try:
            result = function(*values)
        except ZeroDivisionError:
            return BLANK
        return result if type(result) is int or result.denominator != 1 else int(result)

    return total


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Value, Value], int]:
    def holds(a: Value, b: Value) -> int:
        if isinstance(a, Mark) or isinstance(b, Mark):
            return 0
        return int(compare(by_value(a), by_value(b)) if isinstance(a, str) or isinstance(b, str) else compare(a, b))

    return holds


ARITHMETIC: dict[Function, Callable[..., Value]] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(Fraction),
    "//": _arithmetic(operator.floordiv),
    "%": _arithmetic(operator.mod),
    "abs": _arithmetic(abs),
}
COMPARISONS: dict[Comparison, Callable[[Value, Value], int]] = {
    "==": lambda a, b: int(a == b),
    "!=": lambda a, b: int(a != b),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
}
FUNCTIONS: dict[Function, Callable[..., Value]] = {
    **ARITHMETIC,
    **COMPARISONS,  # type: ignore[dict-item]  # a comparison is a function
    # As in Python, the first argument wins unless the second is strictly beyond it. A mark never is.
    "min": lambda a, b: b if COMPARISONS["<"](b, a) else a,
    "max": lambda a, b: b if COMPARISONS[">"](b, a) else a,
    "and": lambda a, b: int(bool(a and b)),
    "or": lambda a, b: int(bool(a or b)),
    "not": lambda a: int(not a),
    "if": lambda condition, then, otherwise: then if condition else otherwise,
    "join": lambda a, b: BLANK if isinstance(a, Mark) or isinstance(b, Mark) else value_of(f"{a}{b}"),
    **SPELLING_FUNCTIONS,
}
_UNARY = ("abs", "not", *SPELLING_FUNCTIONS)
ARITY: dict[Function, int] = {name: 1 if name in _UNARY else 3 if name == "if" else 2 for name in FUNCTIONS}
ORDERS: tuple[Function, ...] = ("<", "<=", ">", ">=", "min", "max")
TESTS: tuple[Function, ...] = (*COMPARISONS, "and", "or", "not")
"""The functions whose result is always 0 or 1."""


def call(function: Function, *arguments: Expression) -> Call:
    return Call(function, arguments)


def evaluate(expression: Expression, variables: Mapping[str, Value]) -> Value:
    # It runs once for each cell of every table, and `match` is slower than these tests.
    if isinstance(expression, Variable):
        return variables[expression.name]
    if isinstance(expression, Constant):
        return expression.value
    if isinstance(expression, Lookup):
        return expression.results.get(tuple(evaluate(key, variables) for key in expression.keys), expression.default)
    if expression.function == "if":
        condition, then, otherwise = expression.arguments
        return evaluate(then if evaluate(condition, variables) else otherwise, variables)
    function, arguments = FUNCTIONS[expression.function], expression.arguments
    first = evaluate(arguments[0], variables)
    return function(first, evaluate(arguments[1], variables)) if len(arguments) == 2 else function(first)


def tabulate_expression(expression: Expression, names: Sequence[str], cells: Iterable[Cell]) -> dict[Cell, Value]:
    """The result for each cell, which holds one value for each of the named variables."""
    return {cell: evaluate(expression, dict(zip(names, cell))) for cell in cells}


def table_of(keys: Iterable[Expression], cells: Mapping[Any, Value]) -> Lookup:
    """A table with these cells, whose default is their commonest result."""
    default = Counter(cells.values()).most_common(1)[0][0]
    return Lookup(tuple(keys), tuple(row for row in cells.items() if row[1] != default), default)


def children(part: object) -> tuple[Expression, ...]:
    """The expressions directly inside it. Every traversal goes through this, and so may also be given a predicate."""
    return part.arguments if isinstance(part, Call) else part.keys if isinstance(part, Lookup) else ()


def with_children(expression: Expression, new: Iterable[Expression]) -> Expression:
    if isinstance(expression, Call):
        return call(expression.function, *new)
    return replace(expression, keys=tuple(new)) if isinstance(expression, Lookup) else expression


def subexpressions(*parts: Any) -> Iterator[Expression]:
    """These parts themselves, and everything inside them."""
    waiting = list(reversed(parts))
    while waiting:
        yield (part := waiting.pop())
        waiting += reversed(children(part))


def expression_size(expression: Expression) -> int:
    return len(list(subexpressions(expression)))


def variables_in(part: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.name for each in subexpressions(part) if isinstance(each, Variable)))


def tables_in(part: object) -> list[Lookup]:
    return [each for each in subexpressions(part) if isinstance(each, Lookup)]


def split_offset(expression: Expression) -> tuple[Expression, int]:
    """`x - 2` as `x` and -2. Anything but such a sum or difference has the offset 0."""
    match expression:
        case Call("+" | "-" as sign, (base, Constant(int(amount)))):
            return base, amount if sign == "+" else -amount
    return expression, 0


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    """The expression with each listed variable replaced."""
    if isinstance(expression, Variable):
        return replacements.get(expression.name, expression)
    return with_children(expression, [substitute(child, replacements) for child in children(expression)])
