"""A predicate as ranges of the sorted key values, which spares trying every key value on every query value."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, assert_never

import numpy as np

from tprog.program.columns import Integers
from tprog.program.selectors import Pairs, Predicate, Relation
from tprog.program.values import Mark, Value, sort_key

Span = tuple[int, int]


class Spans(NamedTuple):
    """A key matches a query if `low <= rank < high` in one of the query's spans, which never overlap."""

    ranks: Integers  # for each key value
    bounds: Integers  # [span, low or high, query value]


def spans_of(predicate: Predicate, keys: Sequence[Value], queries: Sequence[Value]) -> Spans:
    """`keys` and `queries` are the distinct values of the predicate's two variables."""
    ranks = {value: rank for rank, value in enumerate(sorted(keys, key=sort_key))}
    match predicate:
        case Relation(_, _, comparison):
            shifted = list(map(predicate.shifted, queries))
            if comparison == "==" or comparison == "!=":
                equal = [(ranks[query], ranks[query] + 1) if query in ranks else (0, 0) for query in shifted]
                others = [[(0, low) for low, _ in equal], [(high, len(ranks)) for _, high in equal]]
                spans = [equal] if comparison == "==" else others
            else:
                spans = [_ordered(comparison, list(ranks), shifted)]
        case Pairs():
            spans = _listed(predicate, ranks, queries)
        case _:
            assert_never(predicate)
    return Spans(np.array([ranks[key] for key in keys]), np.array(spans).transpose(0, 2, 1))


def _ordered(comparison: Literal["<", "<=", ">", ">="], keys: list[Any], queries: Sequence[Any]) -> list[Span]:
    """The sorted keys start with the marks, which no order includes."""
    marks = sum(isinstance(key, Mark) for key in keys[: len(Mark)])
    bisect = bisect_left if comparison in ("<", ">=") else bisect_right
    places = list(map(sort_key, keys))
    cuts = [None if isinstance(query, Mark) else bisect(places, sort_key(query), marks) for query in queries]
    return [(0, 0) if cut is None else (marks, cut) if comparison[0] == "<" else (cut, len(keys)) for cut in cuts]


def _listed(predicate: Pairs, ranks: dict[Value, int], queries: Sequence[Value]) -> list[list[Span]]:
    wanted: dict[Value, set[int]] = defaultdict(set)
    for key, query in predicate.pairs:
        if key in ranks:
            wanted[query].add(ranks[key])
    runs = [_runs(wanted[query]) for query in queries]
    return [[row[index] if index < len(row) else (0, 0) for row in runs] for index in range(max(1, *map(len, runs)))]


def _runs(ranks: set[int]) -> list[Span]:
    lows = sorted(rank for rank in ranks if rank - 1 not in ranks)
    return list(zip(lows, sorted(rank + 1 for rank in ranks if rank + 1 not in ranks)))
