"""The operators that work item by item, on lists of one length or on single values."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from tprog.program import Constant, Expression, call
from tprog.program.expressions import ARITHMETIC, Function
from tprog.search.language.draft import TRUE
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.terms import Operator, Term, elementwise, shared_type
from tprog.search.language.writer import Writer, Written

_TWO = Constant(2)
WHERE_BITS = 3


def itemwise(name: str, signatures: Mapping[str, int], formula: Callable[..., Expression]) -> Operator:
    """An operator that applies a formula to each item."""
    return Operator(name, signatures, lambda w, *each: w.item_by_item(formula, *each), formula)


def _calling(name: str, sign: Function, signatures: Mapping[str, int], lower: Any = None, **more: Any) -> Operator:
    """One that calls a function of `Program`. It may have its own way to `lower`."""
    infix = sign * (sign not in ("abs", "min", "max", "not"))
    return Operator(name, signatures, partial(lower or _call, sign), partial(call, sign), infix=infix, **more)


def _call(function: Function, w: Writer, *arguments: Written) -> Written:
    return w.item_by_item(partial(call, function), *arguments, keeps_marks=function in ARITHMETIC)


_arithmetic = partial(_calling, is_step=True)


def has_parity(odd: int, number: Expression) -> Expression:
    return call("==", call("%", number, _TWO), Constant(odd))


def signed(flag: Expression) -> Expression:
    return call("-", call("*", _TWO, flag), TRUE)


def _equality(function: Function, w: Writer, *sides: Written) -> Written:
    return _call(function, w, *w.comparable(*sides))


def _ordering(function: Function, w: Writer, *sides: Written) -> Written:
    """The side that varies comes first."""
    first, second = w.term.arguments
    if (first.is_single or first.op is CONSTANT) and second.op is not CONSTANT:
        return w.item_by_item(lambda left, right: call(">" if function == "<" else ">=", right, left), *sides)
    return _call(function, w, *sides)


ODD = itemwise("odd", {"N>F": 4, "n>f": 6}, partial(has_parity, 1))
EVEN = itemwise("even", {"N>F": 4, "n>f": 6}, partial(has_parity, 0))
NOT = _calling("not", "not", {"F>F": 2})
ABS = _calling("abs", "abs", {"N>N": 4, "n>n": 4})
EQUAL = _calling("equal", "==", {"Vv>F": 2, "vv>f": 1, "VV>F": 3}, lower=_equality, is_symmetric=True)
UNEQUAL = _calling("unequal", "!=", {"Vv>F": 2, "VV>F": 4}, lower=_equality, is_symmetric=True)
BELOW = _calling("below", "<", {"Oo>F": 3, "oO>F": 3, "oo>f": 2, "OO>F": 4}, lower=_ordering)
AT_MOST = _calling("at_most", "<=", {"Oo>F": 4, "oO>F": 4, "OO>F": 5}, lower=_ordering)
ADD = _arithmetic("add", "+", {"Nn>N": 3, "nn>n": 3, "NN>N": 3, "NF>N": 6}, is_symmetric=True, keeps_all=True)
SUBTRACT = _arithmetic(
    "subtract", "-", {"Nn>N": 3, "nN>N": 5, "nn>n": 3, "NN>N": 4, "NF>N": 5, "FF>N": 5}, keeps_all=True
)
MULTIPLY = _arithmetic("multiply", "*", {"Nn>N": 4, "nn>n": 4, "NN>N": 4, "NF>N": 3}, is_symmetric=True, keeps_all=True)
_DIVISIONS = {"Nn>N": 4, "nn>n": 4, "NN>N": 7, "nN>N": 7}
DIVIDE = _arithmetic("divide", "//", _DIVISIONS, is_partial=True)
MODULO = _arithmetic("modulo", "%", _DIVISIONS | {"nn>n": 5}, is_partial=True)
LESSER = _calling("lesser", "min", {"Nn>N": 6, "nn>n": 6, "OO>O": 6}, is_symmetric=True)
GREATER = _calling("greater", "max", {"Nn>N": 6, "nn>n": 6, "OO>O": 6}, is_symmetric=True)
AND = _calling("and", "and", {"FF>F": 3}, is_symmetric=True)
OR = _calling("or", "or", {"FF>F": 4}, is_symmetric=True)
SIGN = itemwise("sign", {"F>N": 1}, signed)
WHERE = itemwise("where", {}, lambda then, other, flag: call("if", flag, then, other))


def where(flag: Term, then: Term, otherwise: Term) -> Term:
    return replace(elementwise(WHERE, shared_type(then, otherwise), then, otherwise, flag), price=WHERE_BITS)
