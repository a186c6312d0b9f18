"""Selectors: which key positions each query position matches."""

import operator
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, assert_never

from tprog.program.expressions import ARITHMETIC, COMPARISONS, Comparison
from tprog.program.values import Cell, Mark, SortKey, Value, sort_key


@dataclass(frozen=True)
class Relation:
    """`key <comparison> query + offset`, where `keys` and `queries` name variables."""

    keys: str
    queries: str
    comparison: Comparison = "=="
    offset: int = 0

    @property
    def signed_offset(self) -> str:
        """The offset as it is written after the query: ` + 1`, ` - 2`, or nothing."""
        return f" {'-' if self.offset < 0 else '+'} {abs(self.offset)}" if self.offset else ""

    def shifted(self, query: Value) -> Value:
        return ARITHMETIC["+"](query, self.offset) if self.offset else query

    def holds(self, key: Value, query: Value) -> bool:
        shifted = self.shifted(query)
        if str in (type(key), type(shifted)) and key != shifted and Mark not in (type(key), type(shifted)):
            key, shifted = (0, 1) if sort_key(key) < sort_key(shifted) else (1, 0)
        return bool(COMPARISONS[self.comparison](key, shifted))


@dataclass(frozen=True)
class Pairs:
    """A table of the (key, query) values that match. In the paper's model, each query value has one pair."""

    keys: str
    queries: str
    pairs: tuple[tuple[Value, Value], ...]

    @cached_property
    def _matching(self) -> frozenset[Cell]:
        return frozenset(self.pairs)

    @cached_property
    def places(self) -> dict[Value, list[SortKey]]:
        """For each query, the sort keys of the keys that it matches, in order."""
        places: dict[Value, list[SortKey]] = defaultdict(list)
        for key, query in self._matching:
            insort(places[query], sort_key(key))
        return places

    def holds(self, key: Value, query: Value) -> bool:
        return (key, query) in self._matching


@dataclass(frozen=True)
class And:
    parts: tuple["Selector", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Selector", ...]


@dataclass(frozen=True)
class Not:
    part: "Selector"

    @property
    def parts(self) -> tuple["Selector"]:
        return (self.part,)


Predicate = Relation | Pairs
Selector = Predicate | And | Or | Not

EVERYTHING = And(())
NOTHING = Or(())


def predicates_in(selector: Selector) -> tuple[Predicate, ...]:
    if isinstance(selector, Predicate):
        return (selector,)
    return tuple(predicate for part in selector.parts for predicate in predicates_in(part))


def flattened(kind: type[And | Or], parts: Iterable[Selector]) -> tuple[Selector, ...]:
    """The parts of an `And` or an `Or`, with any of the same kind replaced by its own parts."""
    return tuple(inner for part in parts for inner in (part.parts if isinstance(part, kind) else [part]))


def combine_matches(selector: Selector, matches_of: Callable[[Predicate], Any], everything: Any) -> Any:
    """Its matches, as an array of booleans or of bits, from those of each predicate and those of `EVERYTHING`."""
    if isinstance(selector, Predicate):
        return matches_of(selector)
    found = [combine_matches(part, matches_of, everything) for part in selector.parts]
    match selector:
        case And():
            return reduce(operator.and_, found or [everything])
        case Or():
            return reduce(operator.or_, found or [~everything])
        case Not():
            return ~found[0]
    assert_never(selector)


def rewrite_predicates(selector: Selector, rewrite: Callable[[Predicate], Selector]) -> Selector:
    if isinstance(selector, Predicate):
        return rewrite(selector)
    parts = tuple(rewrite_predicates(part, rewrite) for part in selector.parts)
    return Not(*parts) if isinstance(selector, Not) else type(selector)(parts)
