"""The operations that are one attention head.

A head's candidate keys are positions 1 and up. With `sees_start`, position 0 is a candidate too, as in the paper.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self, assert_never, cast

from tprog.program.base_operation import POSITIONS, BaseOperation, Read
from tprog.program.domains import Domain, domain_of, mean_domain, sum_domain
from tprog.program.kinds import INTEGER, NUMBER, Kinds, can_order, check_predicate, kinds_of, require
from tprog.program.selectors import Pairs, Predicate, Selector, predicates_in, rewrite_predicates
from tprog.program.values import BLANK, Mark, Value, sort_key


@dataclass(frozen=True)
class _Head(BaseOperation):
    selector: Selector
    values: str | None

    sublayer = "attention"

    @property
    def parts(self) -> tuple[Predicate, ...]:
        return tuple(predicates_in(self.selector))

    @property
    def size(self) -> int:
        return 1 + sum(len(part.pairs) for part in self.parts if isinstance(part, Pairs))

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        def rename(part: Predicate) -> Predicate:
            return replace(part, keys=names.get(part.keys, part.keys), queries=names.get(part.queries, part.queries))

        values = None if self.values is None else names.get(self.values, self.values)
        return replace(self, selector=rewrite_predicates(self.selector, rename), values=values)

    @property
    def reads(self) -> tuple[Read, ...]:
        reads, sees_start = [], cast(Head, self).sees_start
        for part in self.parts:
            reads.append(Read(part.keys, "any position" if sees_start else "any token", carried=False))
            reads.append(Read(part.queries, "same position", carried=False))
        if self.values is not None:
            reads.append(Read(self.values, "any position" if sees_start or isinstance(self, Copy) else "any token"))
        return tuple(reads)

    def _value_kinds(self, kinds: Mapping[str, Kinds], *, adds: bool) -> Kinds:
        for predicate in self.parts:
            check_predicate(predicate, kinds, self.name)
        values = INTEGER if self.values is None else kinds[self.values]
        require(not adds or values <= NUMBER, f"{self.name!r} adds up symbols; map them to numbers first")
        return values


@dataclass(frozen=True)
class Copy(_Head):
    """`select_closest` and `aggregate`: the value at the closest matching key, or at position 0 if none matches."""

    values: str
    sees_start: bool = False

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self._value_kinds(kinds, adds=False)

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        return domains[self.values]

    def grows(self, growing: Container[str]) -> bool:
        return self.values in growing


@dataclass(frozen=True)
class Sum(_Head):
    """The total of `values` over the matching keys, marks adding nothing. Without `values`, their count."""

    values: str | None = None
    sees_start: bool = False

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self._value_kinds(kinds, adds=True) | INTEGER

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        added, positions = (1,) if self.values is None else domains[self.values], domains[POSITIONS]
        return None if added is None or positions is None else sum_domain(added, len(positions) - (not self.sees_start))

    def grows(self, growing: Container[str]) -> bool:
        return True


@dataclass(frozen=True)
class Mean(_Head):
    """The `Sum` of `values` over the count of matching keys, as an exact fraction; `default` if none matches."""

    values: str
    default: Value = BLANK
    sees_start: bool = False

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self._value_kinds(kinds, adds=True) | NUMBER | kinds_of([self.default])

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        added, positions = domains[self.values], domains[POSITIONS]
        if added is None or positions is None:
            return None
        return mean_domain(added, len(positions) - (not self.sees_start), self.default)

    def grows(self, growing: Container[str]) -> bool:
        return True


@dataclass(frozen=True)
class Extreme(_Head):
    """The least of `values` at the matching keys, or the `greatest`. Marks are passed over; with none left, `BLANK`."""

    values: str
    greatest: bool = False
    sees_start: bool = False

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        require(can_order(kinds[self.values]), f"{self.name!r} orders symbols against numbers; rank them first")
        return self._value_kinds(kinds, adds=False)

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        return None if (values := domains[self.values]) is None else domain_of(self.by_preference(values))

    def grows(self, growing: Container[str]) -> bool:
        return self.values in growing

    def by_preference(self, values: Iterable[Value]) -> list[Value]:
        """The results that these values can give, of which the first that a matching key holds wins."""
        ordered = sorted({value for value in values if not isinstance(value, Mark)}, key=sort_key)
        return [*ordered[:: -1 if self.greatest else 1], BLANK]


Head = Copy | Sum | Mean | Extreme


def reads_one_key(head: Head) -> bool:
    """Whether the head reads only its closest match, and position 0 if there is none, instead of every match."""
    match head:
        case Copy():
            return True
        case Sum() | Mean() | Extreme():
            return False
        case _:
            assert_never(head)


def closeness_rank(query: int, key: int, size: int) -> int:
    """The order in which `Copy` tries keys, lowest first: i-1, i+1, i-2, i+2, …, and i itself last."""
    return 2 * size if key == query else 2 * abs(key - query) - (key < query)
