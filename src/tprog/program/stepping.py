"""A causal program, run one position at a time. A long completion then costs one query for each token."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any, assert_never

import numpy as np

from tprog.budget import spend
from tprog.program.expressions import ARITHMETIC, evaluate
from tprog.program.operations import POSITIONS, TOKENS, Copy, Extreme, Map, Mean, Operation, Scan, Sum, WordClass
from tprog.program.readout import Readout
from tprog.program.selectors import Predicate, combine_matches
from tprog.program.spans import matching_spans
from tprog.program.states import State, next_state
from tprog.program.values import START, SortKey, Value, sort_key, spell

_SECONDS_AN_OPERATION = 5e-5


class _Variable:
    """Its `row` so far, the sort keys of that in order, and each position's rank among them."""

    def __init__(self) -> None:
        self.row: list[Any] = []
        self.places: list[SortKey] = []
        self.ranks = np.zeros(0, np.intp)

    def append(self, value: Value) -> None:
        rank = bisect(self.places, place := sort_key(value))
        self.places.insert(rank, place)
        self.ranks = np.append(self.ranks + (self.ranks >= rank), rank)
        self.row.append(value)


class Stepper:
    """It gives what the interpreter does at the last position of a row that only grows."""

    def __init__(self, operations: Iterable[Operation], output: str | Readout) -> None:
        self._operations, self._output = operations, output
        self._variables: dict[str, _Variable] = defaultdict(_Variable)
        self._states: dict[str, State] = {}
        self._here: dict[str, Value] = {}

    def next_token(self, row: Sequence[Value]) -> str | None:
        done = len(self._variables[TOKENS].row)
        for position, token in enumerate([START, *row][done:], done):
            self._set(TOKENS, token)
            self._set(POSITIONS, position)
            for operation in self._operations:
                spend(_SECONDS_AN_OPERATION)
                self._set(operation.name, self._value(operation, position))
        if isinstance(output := self._output, str):
            return spell(self._here[output])
        terms = (term.scores_for([self._here[term.variable]], len(output.classes))[0] for term in output.terms)
        totals = list(map(sum, zip(output.bias, *terms)))
        return spell(output.classes[totals.index(max(totals))])

    def _set(self, name: str, value: Value) -> None:
        self._here[name] = value
        self._variables[name].append(value)

    def _value(self, operation: Operation, position: int) -> Value:
        match operation:
            case Map(_, expression):
                return evaluate(expression, self._here)
            case WordClass():
                return operation.classify(self._here[TOKENS])
            case Scan(name, transition, initial):
                self._states[name] = next_state(transition, self._states[name], self._here) if position else initial
                return self._states[name][0]
        matches = combine_matches(operation.selector, self._selected, np.ones(position + 1, bool))
        matches[0] &= operation.sees_start
        if operation.values is None:
            return int(matches.sum())
        row = self._variables[operation.values].row
        if isinstance(operation, Copy):
            earlier = np.flatnonzero(matches[:-1])
            return row[earlier[-1] if len(earlier) else -1 if matches[-1] else 0]
        matched = list(compress(row, matches.tolist()))
        match operation:
            case Sum():
                return ARITHMETIC["+"](sum(filter(None, matched)), 0)
            case Mean():
                return ARITHMETIC["/"](sum(filter(None, matched)), len(matched)) if matched else operation.default
            case Extreme():
                return operation.by_preference(matched)[0]
        assert_never(operation)

    def _selected(self, predicate: Predicate) -> Any:
        keys = self._variables[predicate.keys]
        holds = np.zeros(len(keys.row), bool)
        for low, high in matching_spans(predicate, keys.places, self._here[predicate.queries]):
            holds[low:high] = True
        return holds[keys.ranks]
