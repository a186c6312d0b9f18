"""What RASP expressions are made of. They hold Python functions, which lowering turns into tables."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np

from tprog.errors import TprogError
from tprog.program import BLANK, END, START, Layout, Mark, Value
from tprog.program.expressions import Comparison, Function
from tprog.program.program import Tokens
from tprog.program.values import value_of

if TYPE_CHECKING:
    from tprog.rasp.evaluation import SelectorGrid

_FLOAT_DENOMINATOR = 10**6


def to_value(item: object) -> Value:
    """A Python object as programs hold it: None is a blank, a boolean 0 or 1, and a float the fraction it shows."""
    if item is None or isinstance(item, Mark):
        return BLANK if item is None else item
    if isinstance(item, str):
        return value_of(item)
    if is_boolean(item) or isinstance(item, Integral):
        return int(item)  # type: ignore[call-overload]
    if isinstance(item, Real) and math.isfinite(item):
        exact = item if isinstance(item, Fraction) else Fraction(float(item))
        near = exact if isinstance(item, Fraction) else exact.limit_denominator(_FLOAT_DENOMINATOR)
        number = near if math.isclose(near, exact, rel_tol=1e-6) else exact
        return int(number) if number.denominator == 1 else number
    raise TprogError(f"{item!r} cannot be a value in RASP. Use a string, a finite number, a boolean or None.")


def is_boolean(item: object) -> bool:
    return isinstance(item, bool | np.bool_)


def lift(item: object) -> "Expression":
    if isinstance(item, Selector):
        raise TprogError("A selector has no value at a position. Pass it to aggregate or selector_width first.")
    return item if isinstance(item, Expression) else Expression(Fixed(to_value(item), is_boolean(item)))


def applied(function: Function, *arguments: object) -> "Expression":
    return Expression(Applied(function, tuple(map(lift, arguments))))


def _operator(function: Function, reflected: bool = False) -> Callable[["Expression", object], "Expression"]:
    return lambda self, other: applied(function, other, self) if reflected else applied(function, self, other)


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """One value for each position. Call it on a list of tokens, or on a string of one-character tokens."""

    node: "Node"
    name: str | None = None
    layout: Layout | None = None

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __array_ufunc__ = None  # NumPy's numbers then defer to the reflected operators

    def __eq__(self, other: object) -> "Expression":  # type: ignore[override]
        if other is None:
            return Expression(Table((self,), {(mark,): 1 for mark in (START, END, BLANK)}, 0, boolean=True))
        return applied("==", self, other)

    def __ne__(self, other: object) -> "Expression":  # type: ignore[override]
        return ~(self == other) if other is None else applied("!=", self, other)

    __hash__ = object.__hash__

    def __invert__(self) -> "Expression":
        return applied("not", self)

    def __neg__(self) -> "Expression":
        return applied("-", 0, self)

    def __abs__(self) -> "Expression":
        return applied("abs", self)

    def __bool__(self) -> NoReturn:
        raise TprogError(
            "A RASP expression has a value at each position, so it is neither true nor false. Write &, | and ~ for "
            "and, or and not, (a < b) & (b < c) for a < b < c, and where(condition, a, b) for if."
        )

    def __call__(self, tokens: Tokens | str) -> list[Any]:
        from tprog.rasp.evaluation import run

        return run(self, tokens)

    def __repr__(self) -> str:
        return f"<RASP expression{f' {self.name}' if self.name else ''}: call it on an input to see its values>"

    def map(self, function: Callable[[Any], object]) -> "Expression":
        return Expression(Mapped(function, (self,)))

    def named(self, name: str) -> "Expression":
        """The same expression, as a variable of this name in the program and in the weights' labels."""
        return replace(self, name=name)

    def with_layout(self, layout: Layout) -> "Expression":
        """The same expression, run under this layout when it is the output."""
        return replace(self, layout=layout)


@dataclass(frozen=True, eq=False, repr=False)
class Selector:
    """Which keys each query matches. Call it on an input to see the grid."""

    node: "Compared | Combined"
    closest: bool = False
    sees_start: bool = False

    def __and__(self, other: "Selector") -> "Selector":
        return _combine("and", self, other)

    def __or__(self, other: "Selector") -> "Selector":
        return _combine("or", self, other)

    def __invert__(self) -> "Selector":
        return _combine("not", self)

    def __bool__(self) -> NoReturn:
        raise TprogError("A selector is neither true nor false. Combine selectors with &, | and ~.")

    def __call__(self, tokens: Tokens | str) -> "SelectorGrid":
        from tprog.rasp.evaluation import grid

        return grid(self, tokens)

    def __repr__(self) -> str:
        return "<RASP selector: call it on an input to see its grid>"

    def with_start(self) -> "Selector":
        """The same selector with position 0 among its keys, as in the paper's heads."""
        return replace(self, sees_start=True)


def _combine(function: Literal["and", "or", "not"], *parts: Selector) -> Selector:
    if not all(isinstance(part, Selector) for part in parts):
        raise TprogError("A selector combines only with another. For a condition on keys, use select(keys, True, EQ).")
    if any(part.closest or part.sees_start for part in parts):
        raise TprogError("Combine selectors first, then apply select_closest or with_start to the whole.")
    return Selector(Combined(function, parts))


@dataclass(frozen=True, eq=False)
class Compared:
    keys: Expression
    queries: Expression
    predicate: Comparison | tuple[tuple[Value, Value], ...] | Callable[[Any, Any], object]


@dataclass(frozen=True, eq=False)
class Combined:
    function: Literal["and", "or", "not"]
    parts: tuple[Selector, ...]


@dataclass(frozen=True, eq=False)
class Input:
    name: Literal["tokens", "positions", "length"]


@dataclass(frozen=True, eq=False)
class Fixed:
    value: Value
    boolean: bool


@dataclass(frozen=True, eq=False)
class Applied:
    function: Function
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Numeric:
    """Its argument, with booleans shown as 0 and 1."""

    argument: Expression


@dataclass(frozen=True, eq=False)
class Mapped:
    function: Callable[..., object]
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Table:
    keys: tuple[Expression, ...]
    rows: Mapping[tuple[Value, ...], Value]
    default: Value
    boolean: bool


@dataclass(frozen=True, eq=False)
class Classified:
    feature: str
    classes: tuple[tuple[str, ...], ...]
    default: int


@dataclass(frozen=True, eq=False)
class Aggregated:
    """`"any"` is the mean of numbers, and the one selected value of anything else. No `values` means ones."""

    kind: Literal["any", "sum", "mean"]
    selector: Selector
    values: Expression | None
    default: Fixed | None = None


@dataclass(frozen=True, eq=False)
class Scored:
    classes: tuple[Value, ...]
    bias: tuple[int, ...]
    terms: tuple[tuple[Expression, dict[Value, tuple[int, ...]] | tuple[int, ...]], ...]


Node = Input | Fixed | Applied | Numeric | Mapped | Table | Classified | Aggregated | Scored
