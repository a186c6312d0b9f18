"""RASP's words. Wherever one takes an expression, a plain value stands for that value at every position."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tprog.errors import TprogError
from tprog.program import Value
from tprog.rasp.nodes import (
    Aggregated,
    Classified,
    Combined,
    Compared,
    Expression,
    Fixed,
    Input,
    Mapped,
    Numeric,
    Scored,
    Selector,
    Table,
    applied,
    is_boolean,
    lift,
    to_value,
)

Predicate = Callable[[Any, Any], object] | Iterable[tuple[object, object]]

EQ, NEQ, LT, LEQ, GT, GEQ = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
RELATIONS = {"==": EQ, "!=": NEQ, "<": LT, "<=": LEQ, ">": GT, ">=": GEQ}

tokens = Expression(Input("tokens"))
positions = Expression(Input("positions"))
indices = (positions - 1).named("indices")
length = Expression(Input("length"), "length")
select_all = Selector(Combined("and", ()))

_UNSET: Any = object()


def constant(value: object) -> Expression:
    return lift(value)


def select(keys: object, queries: object, predicate: Predicate) -> Selector:
    """The keys for which `predicate(key, query)` is true. A list of (key, query) pairs also serves as one."""
    test: Any = next((name for name, relation in RELATIONS.items() if relation is predicate), None)
    if test is None and callable(predicate) and not isinstance(predicate, Expression | Selector):
        test = predicate
    elif test is None:
        pairs = list(predicate) if isinstance(predicate, Iterable) else [None]
        if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
            raise TprogError(
                f"{predicate!r} is not a predicate. Pass EQ, NEQ, LT, LEQ, GT, GEQ, a function of (key, query), "
                "or a list of (key, query) pairs."
            )
        test = tuple((to_value(key), to_value(query)) for key, query in pairs)  # type: ignore[misc]
    return Selector(Compared(lift(keys), lift(queries), test))


def select_closest(keys: object, queries: object = _UNSET, predicate: Predicate = _UNSET) -> Selector:
    """Of a selector's matches, or of `select(keys, queries, predicate)`'s, the first of i-1, i+1, i-2, …, i."""
    whole = queries is _UNSET and predicate is _UNSET
    if not whole and (queries is _UNSET or predicate is _UNSET):
        raise TprogError("select_closest takes one selector, or keys, queries and a predicate. Pass either.")
    return replace(_selector(keys, "select_closest") if whole else select(keys, queries, predicate), closest=True)


def aggregate(selector: Selector, values: object, default: object = _UNSET) -> Expression:
    """The mean of the selected numbers, or the selected symbol; `default` where nothing is selected.

    Without a default, that is None, or after `select_closest` the value at position 0.
    """
    if default is _UNSET and _selector(selector, "aggregate").closest:
        return Expression(Aggregated("any", selector, lift(values)))
    fixed = _fixed(None if default is _UNSET else default)
    return Expression(Aggregated("any", _selector(selector, "aggregate"), lift(values), fixed))


def aggregate_sum(selector: Selector, values: object) -> Expression:
    return Expression(Aggregated("sum", _all_matches(selector, "aggregate_sum"), lift(values)))


def aggregate_mean(selector: Selector, values: object, default: object = None) -> Expression:
    """Always the sum over the count, with None adding nothing, even where one key is selected."""
    return Expression(Aggregated("mean", _all_matches(selector, "aggregate_mean"), lift(values), _fixed(default)))


def selector_width(selector: Selector) -> Expression:
    return Expression(Aggregated("sum", _all_matches(selector, "selector_width"), None))


def map(function: Callable[..., object], *arguments: object) -> Expression:
    """`function` of the arguments' values at each position. Where one of them is None, so is the result."""
    if not callable(function) or isinstance(function, Expression | Selector):
        raise TprogError("map takes a function first, then the expressions to give it. Write map(function, tokens).")
    return Expression(Mapped(function, tuple(lift(argument) for argument in arguments)))


def table(keys: object, rows: Mapping[Any, object], default: object = None) -> Expression:
    """A dictionary looked up at each position. For a tuple of keys, the dictionary's keys are tuples."""
    several = isinstance(keys, tuple | list)
    listed = tuple(lift(key) for key in (keys if isinstance(keys, tuple | list) else [keys]))
    if several and not all(isinstance(cell, tuple) and len(cell) == len(listed) for cell in rows):
        raise TprogError(f"This table has {len(listed)} keys. Give each of its rows a tuple of as many values.")
    cells = {tuple(to_value(v) for v in (cell if several else [cell])): to_value(item) for cell, item in rows.items()}
    boolean = all(item is None or is_boolean(item) for item in [default, *rows.values()])
    return Expression(Table(listed, cells, to_value(default), boolean))


def where(condition: object, then: object, otherwise: object) -> Expression:
    return applied("if", condition, then, otherwise)


def minimum(first: object, second: object) -> Expression:
    return applied("min", first, second)


def maximum(first: object, second: object) -> Expression:
    return applied("max", first, second)


def join(first: object, second: object) -> Expression:
    """The two values spelled as one token."""
    return applied("join", first, second)


def number(values: object) -> Expression:
    """Booleans as 0 and 1, and anything else as it is."""
    return Expression(Numeric(lift(values)))


def word_class(feature: str, classes: Iterable[Iterable[str]], default: int) -> Expression:
    """The number of the class that lists this feature of the token: word, lowercase, shape, prefix or suffix."""
    return Expression(Classified(feature, tuple(tuple(members) for members in classes), default))


def readout(
    classes: Sequence[object], bias: Sequence[int], *terms: tuple[object, Mapping[Any, Sequence[int]] | Sequence[int]]
) -> Expression:
    """The first class with the highest total of integer scores. It can only be a program's output.

    A term is an expression with a dictionary of scores by value, or with scores that its value multiplies.
    """
    scored: list[tuple[Expression, dict[Value, tuple[int, ...]] | tuple[int, ...]]] = []
    for values, scores in terms:
        if isinstance(scores, Mapping):
            scored.append((lift(values), {to_value(value): tuple(row) for value, row in scores.items()}))
        else:
            scored.append((lift(values), tuple(scores)))
    return Expression(Scored(tuple(to_value(label) for label in classes), tuple(bias), tuple(scored)))


def _fixed(default: object) -> Fixed:
    return Fixed(to_value(default), is_boolean(default))


def _selector(candidate: object, caller: str) -> Selector:
    if not isinstance(candidate, Selector):
        raise TprogError(
            f"{caller} takes a selector first, not {candidate!r}. Make one with select(keys, queries, EQ)."
        )
    return candidate


def _all_matches(candidate: object, caller: str) -> Selector:
    if (selector := _selector(candidate, caller)).closest:
        raise TprogError(f"{caller} reads every match, but select_closest keeps one. Use select, or aggregate.")
    return selector
