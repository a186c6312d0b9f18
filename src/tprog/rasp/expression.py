"""`Expression` and `Selector`: RASP's values, with Python's operators."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NoReturn

from tprog.errors import TprogError
from tprog.program import And, Constant, Layout, Lookup, Mark, Or
from tprog.program.expressions import Function
from tprog.program.program import Tokens
from tprog.program.values import token_of
from tprog.rasp.evaluation import SelectorGrid, grid_on, values_on
from tprog.rasp.lowering import Lowering
from tprog.rasp.nodes import ExpressionTree, SelectorTree, Tree, constant_of, to_value, types_of_constants


def lift(item: object) -> "Expression":
    """The item if it is an expression, and otherwise the constant expression of its value."""
    if isinstance(item, Selector):
        raise TprogError("A selector has no value at a position. Pass it to aggregate or selector_width first.")
    return item if isinstance(item, Expression) else Expression((Lowering.formula, *constant_of(item)))


def is_function(item: object) -> bool:
    """Expressions and selectors can be called too, but are no functions of values."""
    return callable(item) and not isinstance(item, Tree)


def applied(function: Function, *arguments: object) -> "Expression":
    return Expression((Lowering.call, function, *map(lift, arguments)))


def mapped(function: Callable[..., object], *arguments: object) -> "Expression":
    return Expression((Lowering.mapped, function, *map(lift, arguments)))


def looked_up(keys: Sequence[object], rows: Mapping[Any, object], default: object) -> "Expression":
    """Each row has a tuple with a value for each key."""
    cells = {tuple(map(to_value, cell)): to_value(result) for cell, result in rows.items()}
    table, types = Lookup((), tuple(cells.items()), to_value(default)), types_of_constants([default, *rows.values()])
    return Expression((Lowering.formula, table, types, *map(lift, keys)))


def _operators(function: Function) -> tuple[Callable[["Expression", object], "Expression"], ...]:
    """An operator's method, and its reflected one."""
    return lambda self, other: applied(function, self, other), lambda self, other: applied(function, other, self)


def _refusal(what: str, spelling: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise TprogError(f"RASP has no {what}. Write {spelling}.")

    return refuse


def _power(base: object, exponent: object) -> "Expression":
    """A constant whole exponent becomes products, which need no table and so no bound on the base."""
    match lift(exponent).node:
        case _, Constant(int(whole)), _:
            factor = lift(base)
        case _:
            return mapped(_real_power, base, exponent)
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

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __truediv__, __rtruediv__ = _operators("/")
    __floordiv__, __rfloordiv__ = _operators("//")
    __mod__, __rmod__ = _operators("%")
    __and__, __rand__ = _operators("and")
    __or__, __ror__ = _operators("or")
    __lt__, __le__, __gt__, __ge__ = (_operators(order)[0] for order in ("<", "<=", ">", ">="))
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
            return looked_up([self], {(mark,): True for mark in Mark}, False)
        if isinstance(other, float):  # 0.5 equals both the token "0.5" and the mean 1/2
            return looked_up([self], {(other,): True, (token_of(other),): True}, False)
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
        return Expression((Lowering.number, self))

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
        return mapped(function, self)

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
        return Selector((Lowering.junction, And, *_combinable(self, other)))

    def __or__(self, other: "Selector") -> "Selector":
        return Selector((Lowering.junction, Or, *_combinable(self, other)))

    def __invert__(self) -> "Selector":
        return Selector((Lowering.negation, *_combinable(self)))

    def __bool__(self) -> NoReturn:
        raise TprogError("A selector is neither true nor false. Combine selectors with &, | and ~.")

    def __call__(self, tokens: Tokens | str) -> SelectorGrid:
        return grid_on(self, tokens)

    def __repr__(self) -> str:
        return "<RASP selector: call it on an input to see its grid>"

    def with_start(self) -> "Selector":
        """The same selector with position 0 among its keys, as in the paper's heads."""
        return replace(self, sees_start=True)


def _combinable(*parts: Selector) -> tuple[Selector, ...]:
    if not all(isinstance(part, Selector) for part in parts):
        raise TprogError("A selector combines only with another. For a condition on keys, use select(keys, True, EQ).")
    if any(part.closest or part.sees_start for part in parts):
        raise TprogError("Combine selectors first, then apply select_closest or with_start to the whole.")
    return parts
