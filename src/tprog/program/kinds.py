"""The types of values that operations take and give, and the errors for ill-typed ones."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import chain
from typing import assert_never

from tprog.errors import TprogError
from tprog.program.expressions import (
    ARITHMETIC,
    ARITY,
    COMPARISONS,
    ORDERS,
    TESTS,
    Constant,
    Expression,
    Lookup,
    Variable,
    children,
)
from tprog.program.operations import Copy, Extreme, Map, Mean, Operation, Scan, Sum, WordClass
from tprog.program.selectors import Pairs
from tprog.program.spelling import FEATURES
from tprog.program.states import MAX_PARTS, PART_NAMES, STATE
from tprog.program.values import Mark, Token, Value, is_numeral, value_of

Kinds = frozenset[type]
"""Which of `str`, `int`, `Fraction` and the types below a variable can hold. Any variable may also hold marks."""
VariableKinds = Mapping[str, Kinds]


class Numeral:
    """The type of symbols that spell a number. Here `str` stands for the others, which are words."""


class Alike:
    """The type of tokens that are all words or none within one input, and can therefore be ordered."""


class AlikeAsText:
    """The same for a program that orders numerals `as_text`: the tokens are all integers or none."""


INTEGER = Kinds({int})
NUMBER = Kinds({int, Fraction})
NUMERAL = Kinds({int, Numeral})
SYMBOL = Kinds({str, Numeral})
ALIKE = Kinds({Alike})
ALIKE_AS_TEXT = Kinds({AlikeAsText})
TOKEN = INTEGER | SYMBOL

OPEN_TOKENS = {
    TOKEN: "any token",
    ALIKE: "any token, but not numbers and others in one input",
    ALIKE_AS_TEXT: "any token, but not whole numbers and others in one input",
    NUMERAL: "any number",
    INTEGER: "any whole number of up to 18 digits",
    SYMBOL: "any token but a whole number",
}
"""What a program without a vocabulary can take, widest first. It takes the first that suits all of its operations."""

_RESULTS = {
    **dict.fromkeys([*TESTS, "//", "as_number"], INTEGER),
    "/": NUMBER,
    "join": TOKEN,
    "char_class": Kinds({str}),
}
"""The functions whose results are not of their arguments' types."""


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
        require(value_of(symbol) == symbol, f"the symbol {symbol!r} must be an integer")
    return frozenset(kinds - {Mark, str}).union(map(kind_of, symbols))


def kind_of(token: Token) -> type:
    return Numeral if is_numeral(token) else type(token)


def sides_of(kinds: Kinds) -> tuple[Kinds, ...]:
    """For a program without a vocabulary: the tokens of one input must all be of one of these."""
    side = {ALIKE: NUMERAL, ALIKE_AS_TEXT: INTEGER}.get(kinds)
    return (side, TOKEN - side) if side else (kinds,)


def misfit(tokens: Sequence[Token], kinds: Kinds) -> Token | None:
    """The first token that a program without a vocabulary, whose tokens are of these kinds, cannot take."""
    if not tokens or kinds == TOKEN:
        return None
    side = next((side for side in sides_of(kinds) if kind_of(tokens[0]) in side), ())
    return next((token for token in tokens if kind_of(token) not in side), None)


def operation_kinds(operation: Operation, kinds: VariableKinds) -> Kinds:
    """The types of its results, given those of its inputs. Raises `TprogError` if the inputs do not suit it."""
    name = operation.name
    match operation:
        case Map(_, expression):
            return expression_kinds(expression, kinds, name)
        case WordClass(_, feature):
            require(feature in FEATURES, f"{name!r} uses the unknown feature {feature!r}")
            require(len(operation.numbers) == operation.size - 1, f"{name!r} lists a member twice")
            return INTEGER
        case Scan():
            return state_kinds(operation, kinds)[STATE.name]
    for part in operation.parts:
        if isinstance(part, Pairs):
            kinds_of(chain(*part.pairs))
            continue
        require(part.comparison in COMPARISONS, f"{name!r} uses the unknown relation {part.comparison!r}")
        require(not part.offset or kinds[part.queries] <= NUMBER, f"{name!r} adds an offset to symbols")
        if part.comparison in ORDERS:
            _ordered(kinds[part.keys] | kinds[part.queries], name)
    values = INTEGER if operation.values is None else kinds[operation.values]
    match operation:
        case Copy():
            return values
        case Extreme():
            return _ordered(values, name)
        case Sum() | Mean():
            require(values <= NUMBER, f"{name!r} adds up symbols; map them to numbers first")
            return NUMBER | kinds_of([operation.default]) if isinstance(operation, Mean) else values | INTEGER
    assert_never(operation)


def state_kinds(scan: Scan, kinds: VariableKinds) -> dict[str, Kinds]:
    """The types of each part of its state."""
    require(
        1 <= len(scan.transition) == len(scan.initial) <= MAX_PARTS,
        f"{scan.name!r} needs an expression and an initial value for each of 1 to {MAX_PARTS} parts of its state",
    )
    before, after = None, {name: kinds_of([value]) for name, value in zip(PART_NAMES, scan.initial)}
    while after != before:
        before, known = after, {**kinds, **after}
        after = {
            name: known[name] | expression_kinds(part, known, scan.name)
            for name, part in zip(PART_NAMES, scan.transition)
        }
    return after


def expression_kinds(expression: Expression, kinds: VariableKinds, name: str) -> Kinds:
    """The types of the expression's results. `name` is the operation that an error blames."""
    given = [expression_kinds(child, kinds, name) for child in children(expression)]
    match expression:
        case Variable():
            return kinds[expression.name]
        case Constant(value):
            return kinds_of([value])
        case Lookup(keys, rows):
            require(len(expression.results) == len(rows), f"a table of {name!r} lists a row twice")
            require(all(len(row) == len(keys) for row in expression.results), f"{name!r} has a ragged table")
            kinds_of(chain(*expression.results))
            return kinds_of(expression.outcomes)
    function, together = expression.function, Kinds().union(*given)
    require(ARITY.get(function) == len(given), f"{name!r} calls {function!r} with {len(given)} arguments")
    if function in ARITHMETIC:
        require(together <= NUMBER, f"{name!r} applies {function!r} to symbols; map them to numbers first")
        together |= INTEGER
    if function in ORDERS:
        _ordered(together, name)
    if function == "as_text":
        require(together != ALIKE, f"{name!r} orders symbols against numbers")
        return together | SYMBOL if together & SYMBOL else together
    return given[1] | given[2] if function == "if" else _RESULTS.get(function, together)


def _ordered(compared: Kinds, name: str) -> Kinds:
    require(can_order(compared), f"{name!r} orders symbols against numbers; rank them first")
    return compared


def may_be_numeral(kinds: Kinds) -> bool:
    return not kinds.isdisjoint((Numeral, Alike, AlikeAsText))


def can_order(compared: Kinds) -> bool:
    return compared <= NUMBER | NUMERAL or compared <= SYMBOL or compared in (ALIKE, ALIKE_AS_TEXT)
