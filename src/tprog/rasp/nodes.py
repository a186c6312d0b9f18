"""The syntax tree of a RASP expression. Unlike a `Program`, it may hold Python functions."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, Final, Literal, NamedTuple

import numpy as np

from tprog.errors import TprogError
from tprog.program import BLANK, Layout, Mark, Operation, Value
from tprog.program.expressions import Comparison, Function
from tprog.program.values import is_number, number_of, value_of

OUTPUT: Final = "<output>"
"""The variable in which a property finds the output of the program that it is about."""


def to_value(item: object) -> Value:
    """A Python object as programs hold it: None is a blank, a boolean 0 or 1, and a float the fraction it shows."""
    if item is None or isinstance(item, Mark):
        return BLANK if item is None else item
    if isinstance(item, str):
        return value_of(item)
    if is_boolean(item) or (isinstance(item, Rational) and item.denominator == 1):
        return int(item)  # type: ignore[call-overload]
    if isinstance(item, Real) and math.isfinite(item):
        return item if isinstance(item, Fraction) else number_of(float(item))
    raise TprogError(f"{item!r} cannot be a value in RASP. Use a string, a finite number, a boolean or None.")


def is_boolean(item: object) -> bool:
    return isinstance(item, bool | np.bool_)


Types = frozenset[type] | None
"""Programs hold booleans as 0 and 1, so this says how to show those. It has `bool` if they may stand for booleans,
`int` if for themselves, and `str` if there are other values. None is for numbers, which make booleans numbers too."""

BOOLEANS: Types = frozenset({bool})


def types_of_results(items: Collection[object]) -> Types:
    """Never None, as a function's other results may be unknown, and must not change how these are shown."""
    held = [(item, value) for item in items if not isinstance(value := to_value(item), Mark)]
    return frozenset(bool if is_boolean(item) else int if value in (0, 1) else str for item, value in held)


def types_of_constants(items: Collection[object]) -> Types:
    has_number = any(is_number(to_value(item)) and not is_boolean(item) for item in items)
    return None if has_number else types_of_results(items)


@dataclass(frozen=True, eq=False, repr=False)
class ExpressionTree:
    """The data of an `Expression`: its top node, and the name and layout that it was given."""

    node: "Node"
    name: str | None = None
    layout: Layout | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SelectorTree:
    """The data of a `Selector`."""

    node: "Compared | Combined"
    closest: bool = False
    sees_start: bool = False


class Compared(NamedTuple):
    keys: ExpressionTree
    queries: ExpressionTree
    predicate: Comparison | tuple[tuple[Value, Value], ...] | Callable[[Any, Any], object]


class Combined(NamedTuple):
    function: Literal["and", "or", "not"]
    parts: tuple[SelectorTree, ...]


class Given(NamedTuple):
    name: Literal["tokens", "positions", "length", "<output>"]


class Fixed(NamedTuple):
    value: Value
    types: Types

    @classmethod
    def of(cls, item: object) -> "Fixed":
        return cls(to_value(item), types_of_constants([item]))


class Applied(NamedTuple):
    function: Function
    arguments: tuple[ExpressionTree, ...]


class Numeric(NamedTuple):
    """Its argument, with booleans shown as 0 and 1."""

    argument: ExpressionTree


class Mapped(NamedTuple):
    """A Python function, which lowering turns into a table."""

    function: Callable[..., object]
    arguments: tuple[ExpressionTree, ...]


class LookedUp(NamedTuple):
    keys: tuple[ExpressionTree, ...]
    rows: Mapping[tuple[Value, ...], Value]
    default: Value
    types: Types


class Primitive(NamedTuple):
    """One operation of a program, which `build` makes from a name and the names of its arguments' variables."""

    build: Callable[..., Operation]
    default_name: str
    arguments: tuple[ExpressionTree, ...] = ()


class Aggregated(NamedTuple):
    """`"any"` is the mean of numbers, and the one selected value of anything else. No `values` means ones."""

    kind: Literal["any", "sum", "mean", "min", "max"]
    selector: SelectorTree
    values: ExpressionTree | None
    default: Fixed | None = None


class Carried(NamedTuple):
    """A part of a scan's state, as its step sees it."""

    boolean: bool


class Scanned(NamedTuple):
    state: tuple[ExpressionTree, ...]  # each is `Carried`
    transition: tuple[ExpressionTree, ...]
    initial: tuple[Value, ...]
    backward: bool


class Voted(NamedTuple):
    """A readout."""

    classes: tuple[Value, ...]
    bias: tuple[int, ...]
    terms: tuple[tuple[ExpressionTree, dict[Value, tuple[int, ...]] | tuple[int, ...]], ...]


class Deferred(NamedTuple):
    """An expression that `build` makes once it is given the `Lowering`."""

    build: Callable[[Any], ExpressionTree]


Node = (
    Given
    | Fixed
    | Applied
    | Numeric
    | Mapped
    | LookedUp
    | Primitive
    | Aggregated
    | Carried
    | Scanned
    | Voted
    | Deferred
)
