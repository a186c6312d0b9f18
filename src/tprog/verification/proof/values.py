"""Values that depend on the input, and the gates that compute with them."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence, Sized
from functools import partial, reduce
from math import inf
from operator import neg
from typing import Any

from tprog.budget import spend
from tprog.grouping import grouped
from tprog.program.selectors import Predicate, Relation
from tprog.verification.proof.circuit import FALSE, TRUE, BooleanCircuit
from tprog.verification.proof.question import GaveUp

Case = tuple[Any, int]
Symbolic = tuple[Case, ...]
"""The one-hot encoding: each value that it can have, with a literal for having it. Exactly one holds."""
Unary = tuple[Case, ...]
"""The order encoding: each value that a number can have, from the least, with a literal for being at least that."""

_MOST_COMBINATIONS = 2_000_000
_SECONDS_A_CALL, _SECONDS_A_VALUE = 8e-6, 1.5e-6


def fixed(value: Any) -> Symbolic:
    return ((value, TRUE),)


class SymbolicCircuit(BooleanCircuit):
    """Operations on symbolic values. Each builds the same gates for the same meaning, as far as it easily can."""

    def __init__(self, *limits: Any) -> None:
        super().__init__(*limits)
        self._sums: dict[tuple[Unary, Unary], Unary] = {}
        self._relations: dict[object, int] = {}

    def union(self, cases: Iterable[Case]) -> Symbolic:
        """From exclusive cases, of which several may give one value."""
        literals = grouped(cases)
        if len(literals) == 1:
            return fixed(*literals)
        if len(literals) > 2:
            return _possible([(value, self.any_of(*some)) for value, some in literals.items()])
        first, second = sorted(literals, key=lambda value: (len(literals[value]), sorted(map(abs, literals[value]))))
        return _possible([(first, literal := self.any_of(*literals[first])), (second, -literal)])

    def swept_value(self, operand: Symbolic) -> Symbolic:
        return _possible([(value, self.swept(literal)) for value, literal in operand])

    def holds(self, test: Callable[..., object], *operands: Symbolic) -> int:
        """The literal for a test of one value or two."""
        return dict(self.apply(lambda *values: bool(test(*values)), *operands)).get(True, FALSE)

    def related(self, predicate: Predicate, key: Symbolic, query: Symbolic) -> int:
        """Whether the predicate holds. Most programs ask the same of many heads and positions."""
        if len(key) == len(query) == 1:
            return TRUE if predicate.holds(key[0][0], query[0][0]) else FALSE
        test = (predicate.comparison, predicate.offset) if isinstance(predicate, Relation) else id(predicate)
        if (asked := (test, key, query)) not in self._relations:
            self._relations[asked] = self.holds(predicate.holds, key, query)
        return self.swept(self._relations[asked])

    def apply(self, function: Callable[..., Any], first: Symbolic, second: Symbolic = ()) -> Symbolic:
        """The function of one value or two."""
        if not second:
            spend(_SECONDS_A_CALL + _SECONDS_A_VALUE * len(first))
            return self.union((function(value), literal) for value, literal in first)
        if first == second:
            return self.apply(lambda value: function(value, value), first)
        if len(second) == 1:
            return self.apply(lambda value: function(value, second[0][0]), first)
        if len(first) == 1 or _gates(first) > _gates(second):  # so that `a < b` and `b > a` are the same gates
            return self.apply(lambda b, a: function(a, b), second, first)
        _check_size("variable", first, second)
        rows = [(literal, self.apply(partial(function, value), second)) for value, literal in first]
        return self.union((result, self.all_of(literal, given)) for literal, row in rows for result, given in row)

    def joined(self, operands: Iterable[Symbolic]) -> Symbolic:
        """The tuple of them."""
        return reduce(partial(self.apply, lambda some, more: (*some, more)), operands, fixed(()))

    def among(self, options: Iterable[tuple[int, Symbolic]]) -> Symbolic:
        """A multiplexer: the value whose guard holds, as exactly one does."""
        guards = grouped((option, guard) for guard, option in options if guard != FALSE)
        if len(guards) == 1:
            return next(iter(guards))
        merged = ((self.any_of(*some), option) for option, some in guards.items())
        return self.union((value, self.all_of(guard, literal)) for guard, option in merged for value, literal in option)

    def first(self, options: Iterable[tuple[int, Symbolic]], otherwise: Symbolic) -> Symbolic:
        """The first value whose guard holds."""
        none, exclusive = TRUE, []
        for guard, option in options:
            exclusive.append((self.all_of(none, guard), option))
            if (none := self.all_of(none, -guard)) == FALSE:
                break
        return self.among([*exclusive, (none, otherwise)])

    def total(self, addends: Iterable[Symbolic]) -> Symbolic:
        """A sequential counter, which solvers reason about well, and which lets sums share their first terms."""
        values, at_least = zip(*reduce(self._plus, map(self._unary, addends), fixed(0)))
        return _possible(list(zip(values, map(self.all_of, at_least, [*map(neg, at_least[1:]), TRUE]))))

    def _unary(self, number: Symbolic) -> Unary:
        values, literals = zip(*sorted(number))
        at_least = [self.any_of(*literals[start:]) for start in range(1, len(values))]
        return tuple(zip(values, [TRUE, *map(self.swept, at_least)]))

    def _plus(self, first: Unary, second: Unary) -> Unary:
        if len(second) == 1:
            return tuple((value + second[0][0], literal) for value, literal in first)
        if (first, second) not in self._sums:
            values, literals = zip(*first, (inf, FALSE))
            totals = sorted({value + added for value, _ in first for added, _ in second})
            _check_size("sum", totals, second)
            self._sums[first, second] = tuple(
                (total, self.any_of(*(self.all_of(has, literals[bisect_left(values, total - n)]) for n, has in second)))
                for total in totals
            )
        return self._sums[first, second]


def _possible(cases: Sequence[Case]) -> Symbolic:
    """Without the cases that cannot hold. With none left, the requirements cannot be met, and any value will do."""
    left = [case for case in cases if case[1] == TRUE] or [case for case in cases if case[1] != FALSE] or cases[:1]
    return tuple(sorted(left, key=lambda case: abs(case[1]))) if len(left) > 1 else fixed(left[0][0])


def _gates(operand: Symbolic) -> list[int]:
    return [abs(literal) for _, literal in operand]


def _check_size(noun: str, first: Sized, second: Sized) -> None:
    if len(first) * len(second) > _MOST_COMBINATIONS:
        raise GaveUp(f"a {noun} has too many values at the next length")
