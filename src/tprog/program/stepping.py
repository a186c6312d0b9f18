"""A causal program, run one position at a time. A long completion then costs one query for each token."""

import operator
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import Any, assert_never

import numpy as np

from tprog.budget import spend
from tprog.program.columns import Mask
from tprog.program.expressions import ARITHMETIC, COMPARISONS, ORDERS, evaluate
from tprog.program.operations import POSITIONS, TOKENS, Copy, Extreme, Head, Map, Mean, Operation, Scan, Sum, WordClass
from tprog.program.readout import Readout
from tprog.program.selectors import And, Not, Or, Pairs, Relation, Selector
from tprog.program.states import State, next_state
from tprog.program.values import START, Mark, Value, sort_key, spell

_SECONDS_AN_OPERATION = 5e-5


class _Keys:
    """A variable so far: its distinct `values` in order, and each position's rank among them."""

    def __init__(self) -> None:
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


class Stepper:
    """It gives what the interpreter does at the last position of a row that only grows."""

    def __init__(self, operations: Sequence[Operation], output: str | Readout) -> None:
        self._operations, self._output = operations, output
        self._keys: dict[str, _Keys] = defaultdict(_Keys)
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
        self._keys[name].append(value)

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
                matches, source = self._matches(operation), self._keys[values]
                earlier = np.flatnonzero(matches[:-1])
                return source.values[source.ranks[earlier[-1] if len(earlier) else -1 if matches[-1] else 0]]
            case Sum() | Mean():
                return self._total(operation)
            case Extreme(values=values):
                source = self._keys[values]
                ranks = np.unique(source.ranks[self._matches(operation)]).tolist()
                return operation.by_preference(source.values[rank] for rank in ranks[: len(Mark) + 1] + ranks[-1:])[0]
            case _:
                assert_never(operation)

    def _total(self, head: Sum | Mean) -> Value:
        matches = self._matches(head)
        total = count = int(matches.sum())
        if head.values is not None:
            source = self._keys[head.values]
            counted: Any = zip(source.values, np.bincount(source.ranks[matches]).tolist())
            total = sum(value * times for value, times in counted if value and times)
        if isinstance(head, Sum):
            return ARITHMETIC["+"](total, 0)
        return ARITHMETIC["/"](total, count) if count else head.default

    def _matches(self, head: Head) -> Mask:
        matches = self._selected(head.selector)
        matches[0] &= head.sees_start
        return matches

    def _selected(self, selector: Selector) -> Mask:
        match selector:
            case And(parts) | Or(parts):
                join = operator.and_ if isinstance(selector, And) else operator.or_
                return reduce(join, map(self._selected, parts), np.full(self._size, isinstance(selector, And)))
            case Not(part):
                return ~self._selected(part)
            case Pairs(name, queries):
                keys = self._keys[name]
                return np.array([selector.holds(key, self._here[queries]) for key in keys.values])[keys.ranks]
            case Relation(name, queries, comparison, offset):
                keys, query = self._keys[name], self._here[queries]
                low, high = keys.span(query := ARITHMETIC["+"](query, offset) if offset else query)
                by_sign = [bool(COMPARISONS[comparison](sign, 0)) for sign in (-1, 0, 1)]
                holds = np.repeat(by_sign, [low, high - low, len(keys.values) - high])
                if comparison in ORDERS:
                    marks = sum(isinstance(key, Mark) for key in keys.values[: len(Mark)])
                    holds[: None if isinstance(query, Mark) else marks] = False
                return holds[keys.ranks]
            case _:
                assert_never(selector)
