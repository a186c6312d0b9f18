"""The syntax tree of a RASP expression, and the values in it. Unlike a `Program`, it may hold Python functions."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational, Real
from typing import Any, NamedTuple

import numpy as np

from tprog.errors import TprogError
from tprog.program import BLANK, Constant, Expression, Layout, Mark, Value
from tprog.program.values import is_number, number_of, value_of

OUTPUT = "<output>"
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
"""Programs hold booleans as 0 and 1, so this says how to show an expression's 0s and 1s.

It has `bool` if they may stand for booleans, `int` if they may be numbers, and `str` if there are other values. None
marks an expression of numbers, in which any booleans are shown as numbers too.
"""

BOOLEANS: Types = frozenset({bool})


def types_of_results(items: Collection[object]) -> Types:
    """Never None: a function may have results besides these, and those must not change how these are shown."""
    held = [(item, value) for item in items if not isinstance(value := to_value(item), Mark)]
    return frozenset(bool if is_boolean(item) else int if value in (0, 1) else str for item, value in held)


def types_of_constants(items: Collection[object]) -> Types:
    has_number = any(is_number(to_value(item)) and not is_boolean(item) for item in items)
    return None if has_number else types_of_results(items)


class Lowered(NamedTuple):
    """A program's expression, and what its 0s and 1s stand for."""

    expression: Expression
    types: Types = None

    def shows_booleans(self) -> bool:
        if {bool, int} <= (self.types or set()):
            raise TprogError(
                "A Python function puts True or False beside the numbers 0 and 1, which a program cannot tell apart. "
                "Return one kind, or write number(x) to show both as numbers."
            )
        return bool in (self.types or ())

    def shown(self, value: Value) -> Value | bool:
        return bool(value) if value in (0, 1) and self.shows_booleans() else value


def constant_of(item: object) -> Lowered:
    return Lowered(Constant(to_value(item)), types_of_constants([item]))


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """Its `node` is a call that is made later: a method of `Lowering`, then arguments, which may be other trees."""

    node: tuple[Any, ...]


@dataclass(frozen=True, eq=False, repr=False)
class ExpressionTree(Tree):
    name: str | None = None
    layout: Layout | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SelectorTree(Tree):
    closest: bool = False
    sees_start: bool = False
