"""`Choice`: a value that depends on the input, as a literal for each value that it can have. Exactly one holds."""

import itertools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from tprog.budget import spend
from tprog.program.selectors import Predicate, Relation
from tprog.verification.proof.circuit import FALSE, TRUE, BooleanCircuit
from tprog.verification.proof.question import GaveUp

Choice = tuple[tuple[Any, int], ...]
Steps = tuple[tuple[Any, int], ...]
"""A number, as each value that it can have, from the least, with a literal for being at least that."""

_MOST_COMBINATIONS = 2_000_000
_SECONDS_A_CHOICE, _SECONDS_A_VALUE = 8e-6, 1.5e-6


def fixed(value: Any) -> Choice:
    return ((value, TRUE),)


class Choices:
    """The operations on choices. Each builds the same gates for the same meaning, as far as it easily can."""

    def __init__(self, circuit: BooleanCircuit) -> None:
        self.circuit = circuit
        self._sums: dict[tuple[Steps, Steps], Steps] = {}
        self._relations: dict[tuple[object, Choice, Choice], int] = {}

    def of(self, cases: Mapping[Any, Sequence[int]]) -> Choice:
        """From each value's literals, any of which gives it."""
        if len(cases) == 1:
            return fixed(next(iter(cases)))
        if len(cases) == 2:
            (first, some), (second, _) = sorted(
                cases.items(), key=lambda case: (len(case[1]), sorted(map(abs, case[1])))
            )
            found = [(first, literal := self.circuit.any_of(some)), (second, -literal)]
        else:
            found = [(value, self.circuit.any_of(literals)) for value, literals in cases.items()]
        return _possible(found)

    def merged(self, choice: Choice) -> Choice:
        return _possible([(value, self.circuit.merged(literal)) for value, literal in choice])

    def flag(self, choice: Choice, test: Callable[[Any], object]) -> int:
        return dict(self.apply(lambda value: bool(test(value)), choice)).get(True, FALSE)

    def related(self, predicate: Predicate, key: Choice, query: Choice) -> int:
        """Whether the predicate holds. Most programs ask the same of many heads and positions."""
        if len(key) == len(query) == 1:
            return TRUE if predicate.holds(key[0][0], query[0][0]) else FALSE
        test = (predicate.comparison, predicate.offset) if isinstance(predicate, Relation) else id(predicate)
        if (found := self._relations.get((test, key, query))) is None:
            found = self._relations[test, key, query] = dict(self.apply(predicate.holds, key, query)).get(True, FALSE)
        return self.circuit.merged(found)

    def apply(self, function: Callable[..., Any], first: Choice, second: Choice | None = None) -> Choice:
        """The function of one choice or two."""
        cases = defaultdict(list)
        if second is None or first == second:
            spend(_SECONDS_A_CHOICE + _SECONDS_A_VALUE * len(first))
            for value, literal in first:
                cases[function(value) if second is None else function(value, value)].append(literal)
            return self.of(cases)
        if len(first) * len(second) > _MOST_COMBINATIONS:
            raise GaveUp("a variable has too many values at the next length")
        if len(second) > 1 and (len(first) == 1 or _order(first) > _order(second)):
            return self.apply(lambda b, a: function(a, b), second, first)
        if len(second) == 1:
            return self.apply(lambda value: function(value, second[0][0]), first)
        rows = []
        for value, _ in first:
            spend(_SECONDS_A_CHOICE + _SECONDS_A_VALUE * len(second))
            rows.append([function(value, other) for other, _ in second])
        results = list(dict.fromkeys(itertools.chain(*rows)))
        if len(results) == 2:  # one is the other's negation, so the rarer is enough
            results.sort(key=lambda result: (sum(row.count(result) for row in rows), result == rows[0][0]))
        for (_, literal), row in zip(first, rows):
            others = defaultdict(list)
            for result, (_, other) in zip(row, second):
                others[result].append(other)
            for result, given in self.of(others):
                if len(results) != 2 or result == results[0]:
                    cases[result].append(self.circuit.all_of([literal, given]))
        if len(results) == 2:
            return _possible([(results[0], rarer := self.circuit.any_of(cases[results[0]])), (results[1], -rarer)])
        return self.of(cases)

    def joined(self, choices: Iterable[Choice]) -> Choice:
        """A choice of tuples."""
        return reduce(lambda so_far, more: self.apply(lambda a, b: (*a, b), so_far, more), choices, fixed(()))

    def among(self, options: Iterable[tuple[int, Choice]]) -> Choice:
        """The choice whose literal holds, as exactly one does."""
        guards = defaultdict(list)
        for guard, choice in options:
            if guard != FALSE:
                guards[choice].append(guard)
        if len(guards) == 1:
            return next(iter(guards))
        cases = defaultdict(list)
        for choice, some in guards.items():
            guard = self.circuit.any_of(some)
            for value, literal in choice:
                cases[value].append(self.circuit.all_of([guard, literal]))
        return self.of(cases)

    def first(self, options: Iterable[tuple[int, Choice]], otherwise: Choice) -> Choice:
        """The first choice whose literal holds."""
        none, exclusive = TRUE, []
        for guard, choice in options:
            exclusive.append((self.circuit.all_of([none, guard]), choice))
            if (none := self.circuit.all_of([none, -guard])) == FALSE:
                break
        return self.among([*exclusive, (none, otherwise)])

    def total(self, addends: Iterable[Choice]) -> Choice:
        """Added one at a time in unary, which solvers reason about well, and which lets sums share their starts."""
        steps = reduce(self._plus, map(self._steps, addends), fixed(0))
        above = [*(literal for _, literal in steps[1:]), FALSE]
        return _possible([(value, self.circuit.all_of([least, -more])) for (value, least), more in zip(steps, above)])

    def _steps(self, choice: Choice) -> Steps:
        rising = sorted(choice)
        least = [self.circuit.any_of(literal for _, literal in rising[start:]) for start in range(1, len(rising))]
        return tuple(zip((value for value, _ in rising), [TRUE, *map(self.circuit.merged, least)]))

    def _plus(self, first: Steps, second: Steps) -> Steps:
        if len(second) == 1:
            return tuple((value + second[0][0], literal) for value, literal in first)
        if (first, second) not in self._sums:
            values, literals = [value for value, _ in first], [*(literal for _, literal in first), FALSE]
            totals = sorted({value + added for value in values for added, _ in second})
            if len(totals) * len(second) > _MOST_COMBINATIONS:
                raise GaveUp("a sum has too many values at the next length")
            both, either = self.circuit.all_of, self.circuit.any_of
            self._sums[first, second] = tuple(
                (total, either([both([has, literals[bisect_left(values, total - added)]]) for added, has in second]))
                for total in totals
            )
        return self._sums[first, second]


def _possible(cases: Sequence[tuple[Any, int]]) -> Choice:
    """With no case left, the requirements cannot be met, and any value will do."""
    left = [case for case in cases if case[1] == TRUE] or [case for case in cases if case[1] != FALSE] or cases[:1]
    return tuple(sorted(left, key=lambda case: abs(case[1]))) if len(left) > 1 else fixed(left[0][0])


def _order(choice: Choice) -> list[int]:
    return [abs(literal) for _, literal in choice]
