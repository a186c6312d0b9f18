"""`Expression` and `Selector`: RASP's values, with Python's operators."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, NoReturn

from tprog.errors import TprogError
from tprog.program import BLANK, END, START, Layout
from tprog.program.expressions import Function
from tprog.program.program import Tokens
from tprog.program.values import token_of
from tprog.rasp.evaluation import SelectorGrid, grid_on, values_on
from tprog.rasp.nodes import (
    BOOLEANS,
    Applied,
    Combined,
    ExpressionTree,
    Fixed,
    LookedUp,
    Mapped,
    Numeric,
    SelectorTree,
    to_value,
)


def lift(item: object) -> "Expression":
    """The item if it is an expression, and otherwise the constant expression of its value."""
    if isinstance(item, Selector):
        raise TprogError("A selector has no value at a position. Pass it to aggregate or selector_width first.")
    return item if isinstance(item, Expression) else Expression(Fixed.of(item))


def applied(function: Function, *arguments: object) -> "Expression":
    return Expression(Applied(function, tuple(map(lift, arguments))))


def _operator(function: Function, reflected: bool = False) -> Callable[["Expression", object], "Expression"]:
    return lambda self, other: applied(function, other, self) if reflected else applied(function, self, other)


def _refusal(what: str, spelling: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise TprogError(f"RASP has no {what}. Write {spelling}.")

    return refuse


def _power(base: object, exponent: object) -> "Expression":
    """A constant whole exponent becomes products, which need no table and so no bound on the base."""
    if not isinstance(node := lift(exponent).node, Fixed) or not isinstance(whole := node.value, int):
        return Expression(Mapped(_real_power, (lift(base), lift(exponent))))
    factor = lift(base)
    if whole < 0:
        return 1 / _power(factor, -whole)
    if whole < 2:
        return +factor if whole else factor * 0 + 1
    root = _power(factor, whole // 2)
    return root * root * factor if whole % 2 else root * root


def _real_power(base: int | Fraction, exponent: int | Fraction) -> object:
    power = Fraction(base) ** exponent
    return None if isinstance(power, complex) else power


class Expression(ExpressionTree):
    """One value for each position. Build one from `tokens`, `indices` and `length`, with operators and RASP's words.

    Call it on a list of tokens, or on a string of one-character tokens.

    Example:
        >>> (rasp.length - rasp.indices)("abc")
        [3, 2, 1]
    """

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", True)
    __mod__, __rmod__ = _operator("%"), _operator("%", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    __xor__ = __rxor__ = _refusal("^", "a != b for booleans, or map(operator.xor, a, b) for the bits of numbers")
    __lshift__ = __rlshift__ = _refusal("<<", "a * 2**b")
    __rshift__ = __rrshift__ = _refusal(">>", "a // 2**b")
    __matmul__ = __rmatmul__ = _refusal("@", "a * b, or aggregate_sum(select_all, a * b) for the total")
    __int__ = _refusal("int(x)", "math.trunc(x) or x // 1, or number(x) for a boolean")
    __float__ = _refusal("float(x), which functions such as math.sqrt call", "x / y, or x.map(math.sqrt)")
    __index__ = _refusal("single integer to index or count with", "x.map(lambda i: items[i]), or table(x, {...})")
    __len__ = _refusal("len(x)", "length")
    __getitem__ = _refusal(
        "x[i], and no loop over x", "aggregate(select(indices, i, EQ), x), or aggregate_sum(select_all, x) for sum(x)"
    )
    __array_ufunc__ = None  # NumPy's numbers then defer to the reflected operators

    def __eq__(self, other: object) -> "Expression":  # type: ignore[override]
        if other is None:
            return Expression(LookedUp((self,), {(mark,): 1 for mark in (START, END, BLANK)}, 0, BOOLEANS))
        if isinstance(other, float):  # a token spells it, and a mean is its fraction
            return Expression(LookedUp((self,), {(to_value(other),): 1, (token_of(other),): 1}, 0, BOOLEANS))
        return applied("==", self, other)

    def __ne__(self, other: object) -> "Expression":  # type: ignore[override]
        return ~(self == other) if isinstance(other, float | None) else applied("!=", self, other)

    __hash__ = object.__hash__

    def __invert__(self) -> "Expression":
        return applied("not", self)

    def __neg__(self) -> "Expression":
        return applied("-", 0, self)

    def __abs__(self) -> "Expression":
        return applied("abs", self)

    def __pos__(self) -> "Expression":
        return Expression(Numeric(self))

    def __pow__(self, exponent: object, modulus: object = None) -> "Expression":
        return _power(self, exponent) if modulus is None else _power(self, exponent) % modulus

    def __rpow__(self, base: object) -> "Expression":
        return _power(base, self)

    def __divmod__(self, other: object) -> tuple["Expression", "Expression"]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple["Expression", "Expression"]:
        return other // self, other % self

    def __floor__(self) -> "Expression":
        return self // 1

    def __ceil__(self) -> "Expression":
        return -(-self // 1)

    def __trunc__(self) -> "Expression":
        return applied("if", self < 0, math.ceil(self), math.floor(self))

    def __round__(self, digits: int | None = None) -> "Expression":
        """As in Python, a half goes to the even neighbour."""
        if digits is not None:
            scale = Fraction(10) ** operator.index(digits)
            return round(self * scale) / scale
        return (2 * self + 1) // 2 - (2 * self % 4 == 1)

    def __bool__(self) -> NoReturn:
        raise TprogError(
            "A RASP expression has a value at each position, so it is neither true nor false. Write &, | and ~ for "
            "and, or and not, (a < b) & (b < c) for a < b < c, and where(condition, a, b) for if."
        )

    def __call__(self, tokens: Tokens | str) -> list[Any]:
        return values_on(self, tokens)

    def __repr__(self) -> str:
        return f"<RASP expression{f' {self.name}' if self.name else ''}: call it on an input to see its values>"

    def map(self, function: Callable[[Any], object]) -> "Expression":
        """`rasp.map(function, self)`."""
        return Expression(Mapped(function, (self,)))

    def named(self, name: str) -> "Expression":
        """The same expression, as a variable of this name in the program and in the weights' labels."""
        return replace(self, name=name)

    def with_layout(self, layout: Layout) -> "Expression":
        """The same expression, run under this layout when it is the output."""
        return replace(self, layout=layout)


class Selector(SelectorTree):
    """Which keys each query matches. Make one with `select`, and combine them with `&`, `|` and `~`.

    Call it on an input to see its grid, which has a row for each query.

    Example:
        >>> (~rasp.select(rasp.tokens, rasp.tokens, rasp.EQ))("ab")
          a b
        a . 1
        b 1 .
    """

    __xor__ = _refusal("^ of selectors", "(a | b) & ~(a & b)")
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __matmul__ = _refusal(
        "arithmetic on selectors", "&, | and ~ between them, or aggregate or selector_width for numbers"
    )

    def __and__(self, other: "Selector") -> "Selector":
        return _combine("and", self, other)

    def __or__(self, other: "Selector") -> "Selector":
        return _combine("or", self, other)

    def __invert__(self) -> "Selector":
        return _combine("not", self)

    def __bool__(self) -> NoReturn:
        raise TprogError("A selector is neither true nor false. Combine selectors with &, | and ~.")

    def __call__(self, tokens: Tokens | str) -> SelectorGrid:
        return grid_on(self, tokens)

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
