"""The types of values that expressions and predicates take and give, and the errors for ill-typed ones."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import assert_never

from tprog.errors import TprogError
from tprog.program.expressions import ARITY, COMPARISONS, Call, Constant, Expression, Function, Lookup, Variable
from tprog.program.selectors import Pairs, Predicate, Relation
from tprog.program.values import Mark, Value, is_numeral, value_of

Kinds = frozenset[type]
"""Which of `str`, `int`, `Fraction` and the types below a variable can hold. Any variable may also hold marks."""


class Numeral:
    """The type of symbols that spell a number. Here `str` stands for the others, which are words."""


class Alike:
    """The type of tokens that are all words or none within one input, and can therefore be ordered."""


class AlikeAsText:
    """The same for a program that orders numerals `as_text`: the tokens are all integers or none."""


INTEGER: Kinds = frozenset({int})
NUMBER: Kinds = frozenset({int, Fraction})
NUMERAL: Kinds = frozenset({int, Numeral})
SYMBOL: Kinds = frozenset({str, Numeral})
ALIKE: Kinds = frozenset({Alike})
ALIKE_AS_TEXT: Kinds = frozenset({AlikeAsText})
TOKEN: Kinds = INTEGER | SYMBOL

OPEN_TOKENS = {
    TOKEN: "any token",
    ALIKE: "any token, but not numbers and others in one input",
    ALIKE_AS_TEXT: "any token, but not whole numbers and others in one input",
    NUMERAL: "any number",
    INTEGER: "any whole number of up to 18 digits",
    SYMBOL: "any token but a whole number",
}
"""What a program without a vocabulary can take, widest first. It takes the first that suits all of its operations."""


def require(condition: bool, fault: str) -> None:
    """Refuses the program for this fault, unless the condition holds."""
    if not condition:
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
        require(False, f"{stranger!r} is not a symbol, an integer or a fraction")
    symbols = {value for value in listed if type(value) is str} if str in kinds else ()
    for symbol in symbols:
        if value_of(symbol) != symbol:
            require(False, f"the symbol {symbol!r} must be an integer")
    return frozenset(kinds - {Mark, str}).union(map(kind_of, symbols))


def kind_of(token: str | int) -> type:
    return Numeral if is_numeral(token) else type(token)


def sides_of(kinds: Kinds) -> tuple[Kinds, ...]:
    """For a program without a vocabulary: the tokens of one input must all be of one of these."""
    side = {ALIKE: NUMERAL, ALIKE_AS_TEXT: INTEGER}.get(kinds)
    return (side, TOKEN - side) if side else (kinds,)


def misfit(tokens: Sequence[str | int], kinds: Kinds) -> str | int | None:
    """The first token that a program without a vocabulary, whose tokens are of these kinds, cannot take."""
    if not tokens or kinds == TOKEN:
        return None
    side = next((side for side in sides_of(kinds) if kind_of(tokens[0]) in side), ())
    return next((token for token in tokens if kind_of(token) not in side), None)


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
        case "==" | "!=" | "and" | "or" | "not" | "as_number":
            return INTEGER
        case "if":
            return arguments[1] | arguments[2]
        case "join":
            return TOKEN
        case "upper" | "lower":
            return together
        case "char_class":
            return frozenset({str})
        case "as_text":
            require(together != ALIKE, f"{name!r} orders symbols against numbers")
            return together if together.isdisjoint(SYMBOL) else together | SYMBOL
        case _:
            assert_never(function)


def _check_order(compared: Kinds, name: str) -> None:
    require(can_order(compared), f"{name!r} orders symbols against numbers; rank them first")


def may_be_numeral(kinds: Kinds) -> bool:
    return not kinds.isdisjoint((Numeral, Alike, AlikeAsText))


def can_order(compared: Kinds) -> bool:
    return compared <= NUMBER | NUMERAL or compared <= SYMBOL or compared in (ALIKE, ALIKE_AS_TEXT)
