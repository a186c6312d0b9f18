"""The operators that work item by item, on lists of one length, on single values or on columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tprog import program as p
from tprog.program import Constant, Expression, call
from tprog.program.expressions import ARITHMETIC, Function
from tprog.search.language.draft import TRUE
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.terms import OnColumns, Operator, Term
from tprog.search.language.writer import Writer, Written
from tprog.search.term_types import FLAG, INTEGER

_TWO = Constant(2)
_TEST = OnColumns(4, FLAG, (False, False))
_SUM = OnColumns(5, INTEGER, (True, True))
_PRODUCT = OnColumns(6, INTEGER, (True, True), lambda mode, arguments: 4 * (len(variables_among(arguments)) - 1))
_BOUND = OnColumns(7, 0, (True, True))


def variables_among(arguments: Sequence[Term]) -> set[Term]:
    return {argument for argument in arguments if argument.op is not CONSTANT}


def _calling(function: Function) -> Callable[..., Written]:
    return lambda w, *each: w.item_by_item(partial(call, function), *each, keeps_marks=function in ARITHMETIC)


def _infix(name: str, sign: Function, signatures: Mapping[str, int], on_columns: OnColumns, **more: Any) -> Operator:
    return Operator(name, signatures, _calling(sign), on_columns, infix=sign, is_step=sign in ARITHMETIC, **more)


def _formula(formula: Callable[..., Expression]) -> Callable[..., Written]:
    return lambda w, *each: w.item_by_item(formula, *each)


def has_parity(odd: int, number: Expression) -> Expression:
    return call("==", call("%", number, _TWO), Constant(odd))


def _equality(function: Function, w: Writer, *sides: Written) -> Written:
    return _calling(function)(w, *w.comparable(*sides))


def _ordering(function: Function, mirrored: Function, w: Writer, *sides: Written) -> Written:
    """The side that varies comes first."""
    first, second = w.term.arguments
    if (first.is_single or first.op is CONSTANT) and second.op is not CONSTANT:
        return w.item_by_item(lambda left, right: call(mirrored, right, left), *sides)
    return _calling(function)(w, *sides)


def _not(w: Writer, flags: Written) -> Written:
    """A mark is neither below nor above anything, so only a comparison without one can be turned around."""
    test, sides = flags.value, w.term.arguments[0].arguments
    is_order = w.term.is_column and isinstance(test, p.Call) and test.function in ("<", ">")
    if is_order and isinstance(test, p.Call) and not any(w.has_marks(side, 0) for side in sides):
        return Written(call(">=" if test.function == "<" else "<=", *test.arguments))
    return _calling("not")(w, flags)


ODD = Operator("odd", {"N>F": 4, "n>f": 6}, _formula(partial(has_parity, 1)))
EVEN = Operator("even", {"N>F": 4, "n>f": 6}, _formula(partial(has_parity, 0)))
NOT = Operator("not", {"F>F": 2}, _not, replace(_TEST, bits=2))
ABS = Operator("abs", {"N>N": 4, "n>n": 4}, _calling("abs"), OnColumns(5, INTEGER))
EQUAL = Operator(
    "equal", {"Vv>F": 2, "vv>f": 1, "VV>F": 3}, partial(_equality, "=="), _TEST, infix="==", is_symmetric=True
)
UNEQUAL = Operator("unequal", {"Vv>F": 2, "VV>F": 4}, partial(_equality, "!="), _TEST, infix="!=", is_symmetric=True)
BELOW = Operator("below", {"Oo>F": 3, "oO>F": 3, "oo>f": 2, "OO>F": 4}, partial(_ordering, "<", ">"), _TEST, infix="<")
AT_MOST = Operator("at_most", {"Oo>F": 4, "oO>F": 4, "OO>F": 5}, partial(_ordering, "<=", ">="), infix="<=")
ADD = _infix("add", "+", {"Nn>N": 3, "nn>n": 3, "NN>N": 3, "NF>N": 6}, _SUM, is_symmetric=True, keeps_all=True)
SUBTRACT = _infix("subtract", "-", {"Nn>N": 3, "nN>N": 5, "nn>n": 3, "NN>N": 4, "FF>N": 5}, _SUM, keeps_all=True)
MULTIPLY = _infix(
    "multiply", "*", {"Nn>N": 4, "nn>n": 4, "NN>N": 4, "NF>N": 3}, _PRODUCT, is_symmetric=True, keeps_all=True
)
DIVIDE = _infix("divide", "//", {"Nn>N": 4, "nn>n": 4, "NN>N": 7}, _PRODUCT, is_partial=True)
MODULO = _infix(
    "modulo", "%", {"Nn>N": 4, "nn>n": 5, "NN>N": 7}, replace(_PRODUCT, growing=(False, True)), is_partial=True
)
LESSER = Operator("lesser", {"Nn>N": 6, "nn>n": 6, "OO>O": 6}, _calling("min"), _BOUND, is_symmetric=True)
GREATER = Operator("greater", {"Nn>N": 6, "nn>n": 6, "OO>O": 6}, _calling("max"), _BOUND, is_symmetric=True)
AND = _infix("and", "and", {"FF>F": 3}, _TEST, is_symmetric=True)
OR = _infix("or", "or", {"FF>F": 4}, replace(_TEST, bits=5), is_symmetric=True)
PARITY = Operator("parity", {}, _formula(lambda n: call("%", n, _TWO)), replace(_TEST, bits=6))
SIGN = Operator("sign", {}, _formula(lambda flag: call("-", call("*", _TWO, flag), TRUE)), OnColumns(5, INTEGER))
WHERE = Operator(
    "where",
    {},
    lambda w, then, otherwise, flag: _calling("if")(w, flag, then, otherwise),
    OnColumns(4, 0, (True, True)),
)
