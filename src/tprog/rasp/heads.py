"""RASP's words for attention: selecting keys, and aggregating over them."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from tprog.errors import TprogError
from tprog.program import And
from tprog.rasp.expression import Expression, Selector, is_function, lift
from tprog.rasp.lowering import Lowering
from tprog.rasp.nodes import constant_of, to_value

__all__ = [
    "EQ", "GEQ", "GT", "LEQ", "LT", "NEQ",
    "aggregate", "aggregate_max", "aggregate_mean", "aggregate_min", "aggregate_sum",
    "select", "select_all", "select_closest", "selector_width",
]  # fmt: skip

Predicate = Callable[[Any, Any], object] | Iterable[tuple[object, object]]

EQ, NEQ, LT, LEQ, GT, GEQ = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
RELATIONS = {"==": EQ, "!=": NEQ, "<": LT, "<=": LEQ, ">": GT, ">=": GEQ}

select_all = Selector((Lowering.junction, And))

_UNSET: Any = object()


def select(keys: object, queries: object, predicate: Predicate) -> Selector:
    """Select, for each query, the keys for which `predicate(key, query)` is true.

    Args:
        keys, queries: The expressions to compare.
        predicate: `EQ`, `NEQ`, `LT`, `LEQ`, `GT`, `GEQ`, a function, or a list of (key, query) pairs.

    Returns:
        A selector.

    Raises:
        TprogError: If the predicate is none of those.

    Example:
        >>> rasp.select(rasp.indices, rasp.indices, rasp.LT)("ab").rows
        [[False, False], [True, False]]
    """
    sides = lift(keys), lift(queries)
    for comparison, relation in RELATIONS.items():
        if predicate is relation:
            return Selector((Lowering.relation, *sides, comparison))
    if is_function(predicate):
        return Selector((Lowering.predicate, *sides, predicate))
    pairs: list[Any] = list(predicate) if isinstance(predicate, Iterable) else [None]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TprogError(
            f"{predicate!r} is not a predicate. Pass EQ, NEQ, LT, LEQ, GT, GEQ, a function of (key, query), "
            "or a list of (key, query) pairs."
        )
    return Selector((Lowering.pairs, *sides, tuple((to_value(key), to_value(query)) for key, query in pairs)))


def select_closest(keys: object, queries: object = _UNSET, predicate: Predicate = _UNSET) -> Selector:
    """Select only the first matching key, in the order i-1, i+1, i-2, i+2, …, and i itself last.

    Args:
        keys: A selector; or else the keys, as in `select`.
        queries, predicate: As in `select`. Leave both out after a selector.

    Returns:
        A selector, for `aggregate`.

    Raises:
        TprogError: If it gets neither one selector nor all three arguments.

    Example:
        >>> rasp.aggregate(rasp.select_closest(rasp.select_all), rasp.tokens)("abc")
        ['b', 'a', 'b']
    """
    whole = queries is _UNSET and predicate is _UNSET
    if not whole and (queries is _UNSET or predicate is _UNSET):
        raise TprogError("select_closest takes one selector, or keys, queries and a predicate. Pass either.")
    return replace(_selector(keys, "select_closest") if whole else select(keys, queries, predicate), closest=True)


def aggregate(selector: Selector, values: object, default: object = _UNSET) -> Expression:
    """The mean of the selected numbers, or the selected symbol.

    Args:
        selector: Which keys each query reads.
        values: The expression to read at those keys.
        default: The result where no key matches. Without it: None, or after `select_closest` the value at position 0.

    Returns:
        An expression.

    Raises:
        TprogError: If the first argument is no selector; and, once it runs, if it selects different symbols.

    Example:
        >>> rasp.aggregate(rasp.select(rasp.indices, rasp.indices - 1, rasp.EQ), rasp.tokens, default="-")("abc")
        ['-', 'a', 'b']
    """
    reads_start = _selector(selector, "aggregate").closest and default is _UNSET
    fallback = None if reads_start else constant_of(None if default is _UNSET else default)
    return Expression((Lowering.aggregate, "copy", selector, lift(values), fallback))


def aggregate_sum(selector: Selector, values: object) -> Expression:
    """The sum of the selected numbers.

    Args:
        selector: Which keys each query reads.
        values: The expression to add. None adds nothing.

    Returns:
        An expression.

    Raises:
        TprogError: If the first argument is no selector, or comes from `select_closest`.

    Example:
        >>> rasp.aggregate_sum(rasp.select_all, rasp.tokens)([1, 2, 4])
        [7, 7, 7]
    """
    return _of_all_matches("aggregate_sum", selector, lift(values))


def aggregate_mean(selector: Selector, values: object, default: object = None) -> Expression:
    """The sum of the selected numbers over their count, even where one key is selected.

    Args:
        selector: Which keys each query reads.
        values: The expression to average. None adds nothing, but counts.
        default: The result where no key matches.

    Returns:
        An expression of exact fractions.

    Raises:
        TprogError: If the first argument is no selector, or comes from `select_closest`.

    Example:
        >>> rasp.aggregate_mean(rasp.select_all, rasp.tokens)([1, 2])
        [Fraction(3, 2), Fraction(3, 2)]
    """
    return _of_all_matches("aggregate_mean", selector, lift(values), constant_of(default))


def aggregate_min(selector: Selector, values: object) -> Expression:
    """The least of the selected values, or None if there is none.

    Args:
        selector: Which keys each query reads.
        values: Numbers, or symbols. None is passed over.

    Returns:
        An expression.

    Raises:
        TprogError: If the first argument is no selector, or comes from `select_closest`.

    Example:
        >>> rasp.aggregate_min(rasp.select(rasp.indices, rasp.indices, rasp.LT), rasp.tokens)([2, 1, 4, 3])
        [None, 2, 1, 1]
    """
    return _of_all_matches("aggregate_min", selector, lift(values))


def aggregate_max(selector: Selector, values: object) -> Expression:
    """The greatest of the selected values, or None if there is none.

    Args:
        selector: Which keys each query reads.
        values: Numbers, or symbols. None is passed over.

    Returns:
        An expression.

    Raises:
        TprogError: If the first argument is no selector, or comes from `select_closest`.

    Example:
        >>> rasp.aggregate_max(rasp.select(rasp.indices, rasp.indices, rasp.LT), rasp.tokens)([2, 1, 4, 3])
        [None, 2, 2, 4]
    """
    return _of_all_matches("aggregate_max", selector, lift(values))


def selector_width(selector: Selector) -> Expression:
    """The number of selected keys.

    Args:
        selector: Which keys each query reads.

    Returns:
        An expression.

    Raises:
        TprogError: If the argument is no selector, or comes from `select_closest`.

    Example:
        >>> rasp.selector_width(rasp.select(rasp.tokens, rasp.tokens, rasp.EQ))("aba")
        [2, 1, 2]
    """
    return _of_all_matches("selector_width", selector)


def _selector(candidate: object, caller: str) -> Selector:
    if not isinstance(candidate, Selector):
        raise TprogError(
            f"{caller} takes a selector first, not {candidate!r}. Make one with select(keys, queries, EQ)."
        )
    return candidate


def _of_all_matches(word: str, selector: Selector, *arguments: object) -> Expression:
    if _selector(selector, word).closest:
        raise TprogError(f"{word} reads every match, but select_closest keeps one. Use select, or aggregate.")
    return Expression((Lowering.aggregate, word.removeprefix("aggregate_"), selector, *arguments))
