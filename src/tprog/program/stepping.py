"""A causal program, run one position at a time. A long completion then costs one query for each token."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any, assert_never

import numpy as np

from tprog.budget import spend
from tprog.program.columns import Mask
from tprog.program.expressions import ARITHMETIC, COMPARISONS, ORDERS, evaluate
from tprog.program.operations import POSITIONS, TOKENS, Copy, Extreme, Head, Map, Mean, Operation, Scan, Sum, WordClass
from tprog.program.readout import Readout
from tprog.program.selectors import Pairs, Predicate, combine_matches
from tprog.program.states import State, next_state
from tprog.program.values import START, Mark, Value, sort_key, spell

_SECONDS_AN_OPERATION = 5e-5


class _Variable:
    """Its `row` so far, its distinct `values` in order, and each position's rank among them."""

    def __init__(self) -> None:
        self.row: list[Any] = []
        self.values: list[Value] = []
        self.ranks = np.zeros(0, np.intp)

    def span(self, value: Value) -> tuple[int, int]:
        place = sort_key(value)
        return bisect_left(self.values, place, key=sort_key), bisect_right(self.values, place, key=sort_key)

    def append(self, value: Value) -> None:
        low, high = self.span(value)
        if low == high:
            self.values.insert(low, value)
            self.ranks += self.ranks >= low
        self.ranks = np.append(self.ranks, low)
        self.row.append(value)


class Stepper:
    """It gives what the interpreter does at the last position of a row that only grows."""

    def __init__(self, operations: Sequence[Operation], output: str | Readout) -> None:
        self._operations, self._output = operations, output
        self._variables: dict[str, _Variable] = defaultdict(_Variable)
        self._states: dict[str, State] = {}
        self._here: dict[str, Value] = {}
        self._size = 0

    def next_token(self, row: Sequence[Value]) -> str | None:
        for token in [START, *row][self._size :]:
            spend(_SECONDS_AN_OPERATION * len(self._operations))
            self._set(TOKENS, token)
            self._set(POSITIONS, self._size)
            self._size += 1
            for operation in self._operations:
                self._set(operation.name, self._value(operation))
        if isinstance(output := self._output, str):
            return spell(self._here[output])
        terms = (term.scores_for([self._here[term.variable]], len(output.classes))[0] for term in output.terms)
        totals = list(map(sum, zip(output.bias, *terms)))
        return spell(output.classes[totals.index(max(totals))])

    def _set(self, name: str, value: Value) -> None:
        self._here[name] = value
        self._variables[name].append(value)

    def _value(self, operation: Operation) -> Value:
        match operation:
            case Map(_, expression):
                return evaluate(expression, self._here)
            case WordClass():
                return operation.classify(self._here[TOKENS])
            case Scan(name, transition, initial):
                state = next_state(transition, self._states[name], self._here) if name in self._states else initial
                self._states[name] = state
                return state[0]
            case Copy(values=values):
                matches = self._matches(operation)
                earlier = np.flatnonzero(matches[:-1])
                return self._variables[values].row[earlier[-1] if len(earlier) else -1 if matches[-1] else 0]
            case Sum(values=None):
                return int(self._matches(operation).sum())
            case Sum():
                return ARITHMETIC["+"](sum(filter(None, self._matched(operation))), 0)
            case Mean(default=default):
                matched = self._matched(operation)
                return ARITHMETIC["/"](sum(filter(None, matched)), len(matched)) if matched else default
            case Extreme():
                return operation.by_preference(set(self._matched(operation)))[0]
            case _:
                assert_never(operation)

    def _matched(self, head: Head) -> list[Any]:
        return list(compress(self._variables[str(head.values)].row, self._matches(head).tolist()))

    def _matches(self, head: Head) -> Mask:
        matches = combine_matches(head.selector, self._selected, np.ones(self._size, bool))
        matches[0] &= head.sees_start
        return matches

    def _selected(self, predicate: Predicate) -> Mask:
        keys, query = self._variables[predicate.keys], self._here[predicate.queries]
        if isinstance(predicate, Pairs):
            return np.array([predicate.holds(key, query) for key in keys.values])[keys.ranks]
        low, high = keys.span(query := predicate.shifted(query))
        by_sign = [bool(COMPARISONS[predicate.comparison](sign, 0)) for sign in (-1, 0, 1)]
        holds = np.repeat(by_sign, [low, high - low, len(keys.values) - high])
        if predicate.comparison in ORDERS:
            marks = sum(isinstance(key, Mark) for key in keys.values[: len(Mark)])
            holds[: None if isinstance(query, Mark) else marks] = False
        return holds[keys.ranks]
