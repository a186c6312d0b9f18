"""The operations that read other positions, from softmax heads and MLPs."""

from collections.abc import Iterable
from functools import cached_property, partial
from operator import eq, itemgetter
from typing import Any

import numpy as np

from tprog.compiler.circuit import Circuit, too_large
from tprog.compiler.conditions import Condition, Conjunction, disjoint_terms, keys_where
from tprog.compiler.heads import SoftmaxHead
from tprog.compiler.maps import apply, pick, tabulate
from tprog.compiler.signals import Signal, Signals, constant
from tprog.program import BLANK, POSITIONS, Copy, Head, Relation, Scan, Value
from tprog.program.expressions import Function
from tprog.program.operations import closeness_rank
from tprog.program.states import explore

_ZERO = constant(0)
_NOTHING = (keys_where(_ZERO, bool),)
_MOST_MOVES = 100_000
_MOST_NEURONS = 40_000  # in one layer of a scan


class Aggregate:
    """Compiles one of a program's heads, with a softmax head for each term of its selector.

    It is `isolated` if nothing reads its value at position 0.
    """

    def __init__(self, circuit: Circuit, head: Head, signals: Signals, isolated: bool) -> None:
        self.circuit, self.name, self.sees_start, self.isolated = circuit, head.name, head.sees_start, isolated
        self.positions = signals[POSITIONS]
        self.terms = disjoint_terms(head, signals) or [_NOTHING]

    def _attention(self, name: str, term: Conjunction) -> SoftmaxHead:
        return SoftmaxHead(self.circuit, name, self.positions, term, self.isolated)

    def _parts(self, name: str) -> list[SoftmaxHead]:
        """One softmax head for each term of the selector."""
        if len(self.terms) == 1:
            return [self._attention(name + " (after position 0)" * self.sees_start, *self.terms)]
        return [self._attention(f"{name} (term {number})", term) for number, term in enumerate(self.terms, 1)]

    def _apply(self, role: str, function: Function, *arguments: Signal) -> Signal:
        return apply(self.circuit, f"{self.name} ({role})", function, *arguments)

    def _fold(self, role: str, function: Function, signals: Iterable[Signal]) -> Signal:
        """The function of two arguments over many, as a balanced tree."""
        first, *rest = signals
        while rest:
            first, *rest = *rest[1:], self._apply(role, function, first, rest[0])
        return first

    def _at_start(self, signal: Signal) -> Signal:
        """At every position, the signal's value at position 0."""
        if (start := signal.encoding.start) is not None:
            return constant(signal.values[start])
        return self._attention(f"{signal.name} of position 0", _NOTHING).closest(signal)

    @cached_property
    def _start_matches(self) -> Signal:
        """1 where position 0 counts as a match. Heads use that position as their anchor, so an MLP tests it."""

        def meets(condition: Condition) -> Signal:
            keys, queries, holds = condition
            return tabulate(
                self.circuit,
                f"{self.name} (start meets)",
                lambda key, query: int(holds[keys.code[key], queries.code[query]]),
                self._at_start(keys),
                queries,
            )

        terms = (self._fold("start meets", "and", [constant(1), *map(meets, term)]) for term in self.terms)
        return self._fold("start matches", "or", terms) if self.sees_start else _ZERO

    def _from_start(self, role: str, values: Signal, otherwise: Signal) -> list[Signal]:
        """What position 0 contributes, if it is a key."""
        if not self.sees_start:
            return []
        return [self._apply(role, "if", self._start_matches, self._at_start(values), otherwise)]

    def count(self, name: str) -> Signal:
        return self._fold("subtotal", "+", [*(part.count for part in self._parts(name)), self._start_matches])

    def sum(self, name: str, values: Signal) -> Signal:
        """Each term takes one head or, for values that one cannot add exactly, a count of each value."""
        values, subtotals = values.map(lambda value: value or 0), []
        addends = list(filter(None, values.distinct))
        for part in self._parts(name):
            if len(addends) > 1 and (whole := part.sum(values)):
                subtotals.append(whole)
                continue
            for addend in addends:
                label = part.name if addends == [1] else f"{part.name} (count of {addend})"
                count = self._attention(label, (*part.term, keys_where(values, partial(eq, addend)))).count
                subtotals.append(apply(self.circuit, part.name, "*", count, constant(addend)))
        return self._fold("subtotal", "+", subtotals + self._from_start("start adds", values, _ZERO) or [_ZERO])

    def mean(self, values: Signal, default: Value) -> Signal:
        part, *others = self._parts(self.name)
        if not (others or self.sees_start) and (mean := part.mean(values, default)):
            return mean
        added, count = self.sum(f"{self.name} (sum)", values), self.count(f"{self.name} (count)")
        return apply(self.circuit, self.name, "/", added, count).map(lambda value: default if value is BLANK else value)

    def extreme(self, values: Signal, results: list[Value]) -> Signal:
        """The first of the `results` that a matching key holds, or else the last."""
        rank_of, last = {value: rank for rank, value in enumerate(results)}, len(results) - 1
        later = ranks = values.map(lambda value: rank_of.get(value, last))
        if (start := ranks.encoding.start) is None or ranks.values[start] != last:
            later = self._apply("after position 0", "if", self.positions.map(bool), ranks, constant(last))
        found = [part.closest(later, least=True) for part in self._parts(self.name)]
        found += self._from_start("start offers", ranks, constant(last))
        return self._fold("best rank", "min", found).map(results.__getitem__)

    def copy(self, values: Signal) -> Signal:
        """With several terms, each offers its closest key, and one more head reads the closest of those."""
        if len(self.terms) == 1:
            return self._attention(self.name, *self.terms).closest(values, self.sees_start)
        size, positions = self.circuit.size, self.positions
        ranks = {offset: closeness_rank(0, offset, size) for offset in range(1 - size, size)} | {BLANK: 2 * size + 1}
        found = [part.closest(positions.map(lambda position: position or BLANK)) for part in self._parts(self.name)]
        found.append(self._start_matches.map(lambda matches: 0 if matches else BLANK))
        offered = (self._apply("offset", "-", position, positions).map(ranks.get) for position in found)
        offset = self._fold("best rank", "min", offered).map(dict(zip(ranks.values(), ranks)).get)
        target = self._apply("target", "+", positions, offset).map(lambda at: at if at in positions.code else 0)
        is_target = Condition(positions, target, np.equal.outer(positions.distinct, target.distinct))
        return self._attention(self.name, (is_target,)).closest(values)


def compile_scan(circuit: Circuit, scan: Scan, signals: Signals) -> Signal:
    """A scan in about log₂ N layers (Liu et al. 2023, *Transformers Learn Shortcuts to Automata*).

    Each position holds what a window of inputs that ends there does to every state. A layer doubles the windows: a head
    copies the one before, and an MLP composes the two. Position 0 sends every state to the initial one, and so does any
    window past the last position, as a head that finds no key reads position 0.
    """
    inputs, length = tuple((name, tuple(signals[name].distinct)) for name in scan.inputs), circuit.size - 1
    machine = explore(scan.transition, scan.initial, inputs, length, _MOST_MOVES)
    if machine is None:
        raise too_large(scan.name, f"has a machine of more than {_MOST_MOVES:,} moves")
    # States with the same moves, such as all totals with the same carry, are one *group*. The initial state's is 0.
    numbers: dict[Any, int] = {}
    group = {state: numbers.setdefault(tuple(row.values()), len(numbers)) for state, row in machine.items() if row}
    rows = {number: machine[state] for state, number in group.items()}.values()
    if len(rows) ** 2 * len(machine) > _MOST_NEURONS:
        raise too_large(scan.name, f"has a machine of {len(machine):,} states, which takes too many neurons")

    read = (signals[name] for name in scan.inputs)
    moves = tabulate(circuit, f"{scan.name} (move)", lambda *cell: tuple(row[cell] for row in rows), *read)
    is_start = signals[POSITIONS].map(lambda position: position == 0)
    moves = apply(circuit, f"{scan.name} (move or start)", "if", is_start, constant((scan.initial,) * len(rows)), moves)
    windows, width = [moves.map(itemgetter(number)) for number in range(len(rows))], 1
    while width < length:
        neighbour, doubled = Relation(POSITIONS, POSITIONS, offset=width if scan.backward else -width), []
        width *= 2
        for number, window in enumerate(windows if width < length else windows[:1]):
            name = f"{scan.name} (over {width} positions, from group {number})"
            head = Aggregate(circuit, Copy(f"{name}, half way", neighbour, ""), signals, isolated=False)
            half_way = head.copy(window.map(lambda state: group.get(state, 0)))
            doubled.append(pick(circuit, name, [(on, windows[found]) for found, on in half_way.indicators.items()]))
        windows = doubled
    return windows[0].map(itemgetter(0))
