"""Tracr's expressions (Lindner et al., 2023) in our RASP. They are read by the names of their classes and fields."""

import contextlib
import functools
import math
import re
from ast import literal_eval
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from tprog.data.tracr_objects import is_tracr
from tprog.errors import TprogError
from tprog.program import Mark, Pairs
from tprog.program.values import is_word, number_of
from tprog.rasp import heads, words
from tprog.rasp.expression import Expression, Selector
from tprog.rasp.lowering import Lowering

_INPUTS = {"TokensType": words.tokens, "IndicesType": words.indices, "LengthType": words.length}
_NONE = "(None)"  # stands for None where a predicate must see it


def from_tracr(sop: Any) -> Any:
    """Turn an expression of Tracr's into one of ours, to combine it with others. Commands do this by themselves.

    Args:
        sop: A `tracr.rasp.rasp.SOp`. Anything that is not Tracr's is returned as it is.

    Returns:
        An expression that gives what Tracr's evaluator does, wherever that raises no error.

    Raises:
        TprogError: Once it runs, if it holds a `ConstantSOp`, a `ConstantSelector` or a class of your own.

    Example:
        >>> rasp.from_tracr(lib.make_hist())("aba")  # doctest: +SKIP
        [2, 1, 2]
        >>> rasp.from_tracr(rasp.tokens) is rasp.tokens
        True
    """
    if not is_tracr(sop):
        return sop
    return Expression((lambda lowering, _: lowering.lower(_Reader(lowering).expression(sop)),))


class _Reader:
    """How an aggregate or a predicate is written depends on the values that reach it, which the lowering knows."""

    def __init__(self, lowering: Lowering) -> None:
        self.lowering = lowering
        self._read: dict[int, Expression] = {}  # by id, as Tracr's `==` makes a new expression
        self._spelled = {_NONE}  # the symbols that stand for Python objects, such as tuples

    def expression(self, sop: Any) -> Expression:
        if (kind := type(sop).__name__) in _INPUTS:
            return _INPUTS[kind]
        if id(sop) not in self._read:
            read = self._operation(sop).named(re.sub(r"\W+", "_", sop.name).strip("_"))
            mixes_booleans = {bool, int} <= (self.lowering.lower(read).types or set())
            self._read[id(sop)] = words.number(read) if mixes_booleans else read
        return self._read[id(sop)]

    def _operation(self, sop: Any) -> Expression:
        match type(sop).__name__:
            case "Full":
                return words.constant(sop.fill)
            case "LinearSequenceMap":
                return sop.fst_fac * self.expression(sop.fst) + sop.snd_fac * self.expression(sop.snd)
            case "Map" | "SequenceMap":
                return words.map(self._function(sop.f), *map(self.expression, sop.children))
            case "SelectorWidth":
                return heads.selector_width(self._selector(sop.selector))
            case "Aggregate":
                return self._aggregate(sop)
        raise _refusal(sop)

    def _aggregate(self, sop: Any) -> Expression:
        """Tracr passes on one selected value as it is, even None, and averages several numbers."""
        selector, values = self._selector(sop.selector), self.expression(sop.sop)
        held = self.lowering.values_of(values)
        if self._selects_one_index(selector) or (held and all(is_word(v) or isinstance(v, Mark) for v in held)):
            return heads.aggregate(heads.select_closest(selector), values, sop.default)
        mean = heads.aggregate(selector, values, sop.default)
        if self._may_be_none(sop.sop):
            return words.where(heads.aggregate_sum(selector, values == None), None, mean)  # noqa: E711
        return mean

    def _selects_one_index(self, selector: Selector) -> bool:
        if selector.node[1] is not words.indices:  # its keys
            return False
        if isinstance(table := self.lowering.selector(selector), Pairs):
            return len({query for _, query in table.pairs}) == len(table.pairs)
        return getattr(table, "comparison", None) == "=="

    def _may_be_none(self, sop: Any) -> bool:
        held = self.lowering.values_of(self.expression(sop))
        return type(sop).__name__ == "Aggregate" if held is None else any(isinstance(value, Mark) for value in held)

    def _selector(self, selector: Any) -> Selector:
        match type(selector).__name__:
            case "Select":
                return self._select(selector.predicate, selector.keys, selector.queries)
            case "SelectorAnd":
                return self._selector(selector.fst) & self._selector(selector.snd)
            case "SelectorOr":
                return self._selector(selector.fst) | self._selector(selector.snd)
            case "SelectorNot":
                return ~self._selector(selector.inner)
        raise _refusal(selector)

    def _select(self, predicate: Any, *sops: Any) -> Selector:
        comparison = predicate.value if type(predicate).__name__ == "Comparison" else None
        if comparison in ("True", "False"):
            return heads.select_all if comparison == "True" else ~heads.select_all
        keys, queries = map(self.expression, sops)
        if comparison and self._spelled.isdisjoint(self.lowering.values_of(keys) or ()):
            return heads.select(keys, queries, heads.RELATIONS[comparison])
        keys, queries = (
            words.where(side == None, _NONE, side) if self._may_be_none(sop) else side  # noqa: E711
            for sop, side in zip(sops, (keys, queries))
        )
        return heads.select(keys, queries, self._function(predicate))

    def _function(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
        def on_our_values(*values: Any) -> Any:
            # Most predicates fail on None, and Tracr is then not defined.
            with contextlib.suppress(*[Exception] * (_NONE in values)):
                return self._value_of(function(*map(self._object_of, values)))

        return on_our_values

    def _object_of(self, value: Any) -> Any:
        """A value as Tracr would hold it."""
        if isinstance(value, str) and value in self._spelled:
            return literal_eval(value)
        with contextlib.suppress(ValueError):
            if isinstance(value, Fraction) or (isinstance(value, str) and "." in value and str(float(value)) == value):
                return float(value)
        return value

    def _value_of(self, result: Any) -> Any:
        """A float loses only its rounding error, since Tracr's programs break ties by adding small numbers."""
        if isinstance(result, tuple):
            self._spelled.add(symbol := repr(result))
            return symbol
        if isinstance(result, float) and math.isfinite(result):
            return near if math.isclose(near := number_of(result), result, rel_tol=1e-12) else Fraction(result)
        return result


def _refusal(part: object) -> TprogError:
    return TprogError(
        f"tprog cannot follow Tracr's {type(part).__name__} here. It takes an SOp that is built from tokens, indices, "
        "length, Full, Map, SequenceMap, Aggregate and SelectorWidth, with Select and its and, or and not."
    )
