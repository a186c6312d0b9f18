"""Selectors: which key positions each query position matches."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, assert_never

from tprog.program.expressions import ARITHMETIC, COMPARISONS, Comparison
from tprog.program.values import Mark, Value, sort_key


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
    def _matching(self) -> frozenset[tuple[Value, Value]]:
        return frozenset(self.pairs)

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


Predicate = Relation | Pairs
Selector = Relation | Pairs | And | Or | Not

EVERYTHING = And(())
NOTHING = Or(())


def predicates_in(selector: Selector) -> Iterator[Predicate]:
    match selector:
        case And(parts) | Or(parts):
            for part in parts:
                yield from predicates_in(part)
        case Not(part):
            yield from predicates_in(part)
        case Relation() | Pairs():
            yield selector
        case _:
            assert_never(selector)


def combine_matches(selector: Selector, matches_of: Callable[[Predicate], Any], everything: Any) -> Any:
    """Its matches, as an array of booleans or of bits, from those of each predicate and those of `EVERYTHING`."""
    match selector:
        case And(parts) | Or(parts):
            is_and, found = isinstance(selector, And), [combine_matches(x, matches_of, everything) for x in parts]
            return reduce(operator.and_ if is_and else operator.or_, found or [everything if is_and else ~everything])
        case Not(part):
            return ~combine_matches(part, matches_of, everything)
        case Relation() | Pairs():
            return matches_of(selector)
        case _:
            assert_never(selector)


def rewrite_predicates(selector: Selector, rewrite: Callable[[Predicate], Selector]) -> Selector:
    match selector:
        case And(parts) | Or(parts):
            return type(selector)(tuple(rewrite_predicates(part, rewrite) for part in parts))
        case Not(part):
            return Not(rewrite_predicates(part, rewrite))
        case Relation() | Pairs():
            return rewrite(selector)
        case _:
            assert_never(selector)
