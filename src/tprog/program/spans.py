"""A predicate as ranges of the sorted key values, which spares trying every key value on every query value."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from tprog.program.columns import Integers
from tprog.program.selectors import Pairs, Predicate
from tprog.program.values import Mark, SortKey, Value, sort_key

Span = tuple[int, int]
"""The first rank that matches, and the first after it that does not."""

_AFTER_MARKS = (1,)  # a sort key


def spans_of(predicate: Predicate, keys: Sequence[Value], queries: Sequence[Value]) -> tuple[Integers, Integers]:
    """For these distinct values: the rank of each key, and the spans as [span, low or high, query]."""
    places = sorted(unsorted := list(map(sort_key, keys)))
    spans = zip_longest(*(matching_spans(predicate, places, query) for query in queries), fillvalue=(0, 0))
    return np.array([bisect_left(places, place) for place in unsorted]), np.array(list(spans)).transpose(0, 2, 1)


def matching_spans(predicate: Predicate, places: Sequence[SortKey], query: Value) -> list[Span]:
    """At least one span, and none that overlap. `places` are the sort keys of the keys, in order."""
    if isinstance(predicate, Pairs):
        edges = [0, 0]
        for place in predicate.places.get(query, ()):
            if (low := bisect_left(places, place)) != edges[-1]:
                edges += low, low
            edges[-1] = bisect_right(places, place)
        return [(low, high) for low, high in zip(edges[::2], edges[1::2]) if low < high] or [(0, 0)]
    place = sort_key(query := predicate.shifted(query))
    low, high = bisect_left(places, place), bisect_right(places, place)
    match predicate.comparison:
        case "==":
            return [(low, high)]
        case "!=":
            return [(0, low), (high, len(places))]
        case _ if isinstance(query, Mark):
            return [(0, 0)]
        case "<" | "<=" as order:
            return [(bisect_left(places, _AFTER_MARKS), low if order == "<" else high)]
        case order:
            return [(high if order == ">" else low, len(places))]
