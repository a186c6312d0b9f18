"""A program's heads, from softmax heads and MLPs. A selector that one head cannot test takes one for each term."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from tprog.compiler.circuit import Circuit
from tprog.compiler.conditions import Condition, Conjunction, disjoint_terms
from tprog.compiler.heads import SoftmaxHead
from tprog.compiler.maps import apply, tabulate
from tprog.compiler.signals import Signal, constant
from tprog.program import BLANK, POSITIONS, Head, Mark, Value
from tprog.program.expressions import Function
from tprog.program.operations import closeness_rank

_NOTHING: Conjunction = (Condition(constant(0), constant(0), np.zeros((1, 1), dtype=bool)),)


class Aggregate:
    """Compiles one of a program's heads. It is `isolated` if nothing reads its value at position 0."""

    def __init__(self, circuit: Circuit, head: Head, signals: Mapping[str, Signal], isolated: bool) -> None:
        self.circuit, self.head, self.name, self.isolated = circuit, head, head.name, isolated
        self.positions = signals[POSITIONS]
        self.terms = disjoint_terms(head.name, head.selector, signals) or [_NOTHING]

    def _attention(self, name: str, term: Conjunction) -> SoftmaxHead:
        return SoftmaxHead(self.circuit, name, self.positions, term, self.isolated)

    def _parts(self, name: str) -> list[SoftmaxHead]:
        """One softmax head for each term of the selector."""
        if len(self.terms) == 1:
            return [self._attention(f"{name} (after position 0)" if self.head.sees_start else name, self.terms[0])]
        return [self._attention(f"{name} (term {number})", term) for number, term in enumerate(self.terms, 1)]

    def _apply(self, role: str, function: Function, *arguments: Signal) -> Signal:
        return apply(self.circuit, f"{self.name} ({role})", function, *arguments)

    def _fold(self, role: str, function: Function, signals: Iterable[Signal]) -> Signal:
        """The function of two arguments over many, as a balanced tree."""
        level = list(signals)
        while len(level) > 1:
            level = [*level[2:], self._apply(role, function, *level[:2])]
        return level[0]

    def _at_start(self, signal: Signal) -> Signal:
        """At every position, the signal's value at position 0."""
        if signal.encoding.start is not None:
            return constant(signal.values[signal.encoding.start])
        return self._attention(f"{signal.name} of position 0", _NOTHING).closest(signal)

    @cached_property
    def _start_matches(self) -> Signal:
        """1 where position 0 counts as a match. Heads use that position as their anchor, so an MLP tests it."""
        if not self.head.sees_start:
            return constant(0)
        terms = [self._fold("start meets", "and", [constant(1), *map(self._start_meets, term)]) for term in self.terms]
        return self._fold("start matches", "or", terms)

    def _start_meets(self, condition: Condition) -> Signal:
        rows = dict(zip(condition.keys.distinct, condition.holds))
        columns = {value: index for index, value in enumerate(condition.queries.distinct)}
        name, key = f"{self.name} (start meets)", self._at_start(condition.keys)
        return tabulate(self.circuit, name, lambda k, q: int(rows[k][columns[q]]), key, condition.queries)

    def count(self, name: str) -> Signal:
        return self._fold("subtotal", "+", [*(part.count for part in self._parts(name)), self._start_matches])

    def sum(self, name: str, values: Signal) -> Signal:
        values = values.map(lambda value: 0 if isinstance(value, Mark) else value)
        subtotals = [subtotal for part in self._parts(name) for subtotal in self._subtotals(part, values)]
        if self.head.sees_start:
            subtotals.append(self._apply("start adds", "if", self._start_matches, self._at_start(values), constant(0)))
        return self._fold("subtotal", "+", subtotals or [constant(0)])

    def _subtotals(self, part: SoftmaxHead, values: Signal) -> list[Signal]:
        """One head's sum or, for values that one head cannot add exactly, each value times its count."""
        addends = [value for value in values.distinct if value]
        if len(addends) > 1 and (whole := part.sum(values)):
            return [whole]
        subtotals = []
        for addend in addends:
            keys = values.grouped(lambda value, addend=addend: value == addend)  # type: ignore[misc]
            condition = Condition(keys, constant(0), np.array([[addend in group] for group in keys.distinct]))
            name = part.name if addends == [1] else f"{part.name} (count of {addend})"
            count = self._attention(name, (*part.term, condition)).count
            subtotals.append(apply(self.circuit, part.name, "*", count, constant(addend)))
        return subtotals

    def mean(self, values: Signal, default: Value) -> Signal:
        if (
            len(self.terms) == 1
            and not self.head.sees_start
            and (mean := self._parts(self.name)[0].mean(values, default))
        ):
            return mean
        added, count = self.sum(f"{self.name} (sum)", values), self.count(f"{self.name} (count)")
        quotient = apply(self.circuit, self.name, "/", added, count)
        return quotient.map(lambda value: default if value is BLANK else value)

    def extreme(self, values: Signal, results: Sequence[Value]) -> Signal:
        """The first of the `results` that a matching key holds, or else the last."""
        rank_of = {value: rank for rank, value in enumerate(results)}
        ranks, none = values.map(lambda value: rank_of.get(value, len(results) - 1)), constant(len(results) - 1)
        later = ranks
        if ranks.encoding.start is None or ranks.values[ranks.encoding.start] != none.values[0]:
            later = self._apply("after position 0", "if", self.positions.map(lambda at: int(at > 0)), ranks, none)
        found = [part.closest(later, least=True) for part in self._parts(self.name)]
        if self.head.sees_start:
            found.append(self._apply("start offers", "if", self._start_matches, self._at_start(ranks), none))
        return self._fold("best rank", "min", found).map(results.__getitem__)

    def copy(self, values: Signal) -> Signal:
        if len(self.terms) == 1:
            return self._attention(self.name, self.terms[0]).closest(values, self.head.sees_start)
        target = self._apply("target", "+", self.positions, self._closest_offset(self._parts(self.name)))
        target = target.map(lambda position: position if position in self.positions.values else 0)
        holds = np.equal.outer(self.positions.distinct, target.distinct)
        return self._attention(self.name, (Condition(self.positions, target, holds),)).closest(values)

    def _closest_offset(self, parts: Sequence[SoftmaxHead]) -> Signal:
        """From the query to the closest key that any term matches, or blank."""
        size = self.circuit.size
        ranks: dict[Value, int] = {offset: closeness_rank(0, offset, size) for offset in range(1 - size, size)}
        ranks[BLANK] = 2 * size + 1
        found = [part.closest(self.positions.map(lambda position: position or BLANK)) for part in parts]
        found.append(self._start_matches.map(lambda matches: 0 if matches else BLANK))
        offsets = [self._apply("offset", "-", position, self.positions) for position in found]
        best = self._fold("best rank", "min", [offset.map(ranks.__getitem__) for offset in offsets])
        return best.map({rank: offset for offset, rank in ranks.items()}.__getitem__)
