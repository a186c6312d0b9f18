"""The syntax tree of a RASP expression. Unlike a `Program`, it may hold Python functions."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, Final, Literal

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
class Term:
    """The data of an `Expression`: its top node, and the name and layout that it was given."""

    node: "Node"
    name: str | None = None
    layout: Layout | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The data of a `Selector`."""

    node: "Compared | Combined"
    closest: bool = False
    sees_start: bool = False


@dataclass(frozen=True, eq=False)
class Compared:
    keys: Term
    queries: Term
    predicate: Comparison | tuple[tuple[Value, Value], ...] | Callable[[Any, Any], object]


@dataclass(frozen=True, eq=False)
class Combined:
    function: Literal["and", "or", "not"]
    parts: tuple[Selection, ...]


@dataclass(frozen=True, eq=False)
class Input:
    name: Literal["tokens", "positions", "length", "<output>"]


@dataclass(frozen=True, eq=False)
class Fixed:
    value: Value
    types: Types

    @classmethod
    def of(cls, item: object) -> "Fixed":
        return cls(to_value(item), types_of_constants([item]))


@dataclass(frozen=True, eq=False)
class Applied:
    function: Function
    arguments: tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Numeric:
    """Its argument, with booleans shown as 0 and 1."""

    argument: Term


@dataclass(frozen=True, eq=False)
class Mapped:
    """A Python function, which lowering turns into a table."""

    function: Callable[..., object]
    arguments: tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Table:
    keys: tuple[Term, ...]
    rows: Mapping[tuple[Value, ...], Value]
    default: Value
    types: Types


@dataclass(frozen=True, eq=False)
class Primitive:
    """One operation of a program, which `build` makes from a name and the names of its arguments' variables."""

    build: Callable[..., Operation]
    arguments: tuple[Term, ...]
    default_name: str


@dataclass(frozen=True, eq=False)
class Aggregated:
    """`"any"` is the mean of numbers, and the one selected value of anything else. No `values` means ones."""

    kind: Literal["any", "sum", "mean", "min", "max"]
    selector: Selection
    values: Term | None
    default: Fixed | None = None


@dataclass(frozen=True, eq=False)
class Carried:
    """A part of a scan's state, as its step sees it."""

    boolean: bool


@dataclass(frozen=True, eq=False)
class Scanned:
    state: tuple[Term, ...]  # each is `Carried`
    transition: tuple[Term, ...]
    initial: tuple[Value, ...]
    backward: bool


@dataclass(frozen=True, eq=False)
class Scored:
    """A readout."""

    classes: tuple[Value, ...]
    bias: tuple[int, ...]
    terms: tuple[tuple[Term, dict[Value, tuple[int, ...]] | tuple[int, ...]], ...]


@dataclass(frozen=True, eq=False)
class Deferred:
    """An expression that `build` makes once it is given the `Lowering`."""

    build: Callable[[Any], Term]


Node = (
    Input | Fixed | Applied | Numeric | Mapped | Table | Primitive | Aggregated | Carried | Scanned | Scored | Deferred
)
