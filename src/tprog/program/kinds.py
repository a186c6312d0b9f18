"""The types of values that expressions and predicates take and give, and the errors for ill-typed ones."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NoReturn, assert_never

from tprog.errors import TprogError
from tprog.program.expressions import ARITY, COMPARISONS, Call, Constant, Expression, Function, Lookup, Variable
from tprog.program.selectors import Pairs, Predicate, Relation
from tprog.program.values import Mark, Value, value_of

Kinds = frozenset[type]
"""Which of `str`, `int`, `Fraction` and `Alike` a variable can hold. Any variable may also hold marks."""


class Alike:
    """The type of tokens that are all integers or all symbols within one input, and can therefore be ordered."""


INTEGER: Kinds = frozenset({int})
NUMBER: Kinds = frozenset({int, Fraction})
SYMBOL: Kinds = frozenset({str})
ALIKE: Kinds = frozenset({Alike})
TOKEN: Kinds = frozenset({int, str})

OPEN_TOKENS = {
    TOKEN: "any token",
    ALIKE: "any token, but not whole numbers and others in one input",
    INTEGER: "any whole number of up to 18 digits",
    SYMBOL: "any token but a whole number",
}
"""What a program without a vocabulary can take, widest first. It takes the first that suits all of its operations."""


def require(condition: bool, fault: str) -> None:
    """Refuses the program for this fault, unless the condition holds."""
    if not condition:
        _refuse(fault)


def _refuse(fault: str) -> NoReturn:
    raise TprogError(f"The program is not valid: {fault}.")


def is_distinct(items: Iterable[object]) -> bool:
    listed = list(items)
    return len(set(listed)) == len(listed)


def kinds_of(values: Iterable[Value]) -> Kinds:
    """The types among these values, each of which must be one that a program can hold."""
    listed = list(values)
    kinds: set[type] = set(map(type, listed))
    if unknown := kinds - {str, int, Fraction, Mark}:
        stranger = next(value for value in listed if type(value) in unknown)
        _refuse(f"{stranger!r} is not a symbol, an integer or a fraction")
    for value in set(listed) if str in kinds else ():
        if type(value) is str and value_of(value) != value:
            _refuse(f"the symbol {value!r} must be an integer")
    return frozenset(kinds - {Mark})


def check_predicate(predicate: Predicate, kinds: Mapping[str, Kinds], name: str) -> None:
    """`name` is the operation that an error blames."""
    match predicate:
        case Pairs(_, _, pairs):
            kinds_of(value for pair in pairs for value in pair)
        case Relation(keys, queries, comparison, offset):
            require(comparison in COMPARISONS, f"{name!r} uses the unknown relation {comparison!r}")
            require(not offset or kinds[queries] <= NUMBER, f"{name!r} adds an offset to symbols")
            if comparison not in ("==", "!="):
                _check_order(kinds[keys] | kinds[queries], name)
        case _:
            assert_never(predicate)


def expression_kinds(expression: Expression, kinds: Mapping[str, Kinds], name: str) -> Kinds:
    """The types of the expression's results. `name` is the operation that an error blames."""
    match expression:
        case Variable():
            return kinds[expression.name]
        case Constant(value):
            return kinds_of([value])
        case Lookup(keys, rows, default):
            for key in keys:
                expression_kinds(key, kinds, name)
            require(len(expression.results) == len(rows), f"a table of {name!r} lists a row twice")
            require(all(len(row) == len(keys) for row in expression.results), f"{name!r} has a ragged table")
            kinds_of(value for row in expression.results for value in row)
            return kinds_of([default, *expression.results.values()])
        case Call(function, arguments):
            given = [expression_kinds(argument, kinds, name) for argument in arguments]
            require(ARITY.get(function) == len(given), f"{name!r} calls {function!r} with {len(given)} arguments")
            return _call_kinds(function, given, name)
        case _:
            assert_never(expression)


def _call_kinds(function: Function, arguments: Sequence[Kinds], name: str) -> Kinds:
    together: Kinds = frozenset().union(*arguments)
    match function:
        case "+" | "-" | "*" | "/" | "//" | "%" | "abs":
            require(together <= NUMBER, f"{name!r} applies {function!r} to symbols; map them to numbers first")
            return NUMBER if function == "/" else INTEGER if function == "//" else together | INTEGER
        case "<" | "<=" | ">" | ">=":
            _check_order(together, name)
            return INTEGER
        case "min" | "max":
            _check_order(together, name)
            return together
        case "==" | "!=" | "and" | "or" | "not":
            return INTEGER
        case "if":
            return arguments[1] | arguments[2]
        case "join":
            return TOKEN
        case _:
            assert_never(function)


def _check_order(compared: Kinds, name: str) -> None:
    require(can_order(compared), f"{name!r} orders symbols against numbers; rank them first")


def can_order(compared: Kinds) -> bool:
    return compared <= NUMBER or compared in (SYMBOL, ALIKE)
