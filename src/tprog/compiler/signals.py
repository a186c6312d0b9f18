"""How a variable lies in the residual stream.

An encoding stores one of a list of states at each position, and a signal gives each state a value. So a function of one
encoding costs nothing, and dimensions are spent only on the distinctions that some later step reads.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from tprog.compiler.circuit import (
    EXACT,
    MAX_WIDTH,
    ONE,
    Affine,
    Circuit,
    Dimension,
    Embedded,
    Neuron,
    too_large,
    total,
    weighted_sum,
)
from tprog.transformer.labels import describe

MAX_STATES = 300_000


@dataclass(frozen=True, eq=False)
class Signal:
    """A variable in the residual stream: an encoding, and the value that each of its states stands for."""

    name: str
    encoding: "Encoding"
    values: Sequence[Any]  # by state

    @cached_property
    def distinct(self) -> list[Any]:
        return list(dict.fromkeys(self.values))

    @cached_property
    def codes(self) -> list[int]:
        """Each state's index in `distinct`."""
        index = {value: code for code, value in enumerate(self.distinct)}
        return [index[value] for value in self.values]

    @property
    def is_constant(self) -> bool:
        return len(self.distinct) == 1

    @cached_property
    def indicators(self) -> dict[Any, Affine]:
        """For each value, a form that is 1 where the signal has it and 0 elsewhere."""
        return dict(zip(self.distinct, [ONE] if self.is_constant else self.encoding.indicators(self)))

    def number(self, of: Callable[[Any], int]) -> Affine:
        """A form that holds an integer function of the value."""
        numbers = self.map(of)
        return ONE * numbers.values[0] if numbers.is_constant else self.encoding.number(self, numbers.values)

    def map(self, function: Callable[[Any], Hashable], name: str | None = None) -> "Signal":
        results = [function(value) for value in self.distinct]
        return Signal(name or self.name, self.encoding, [results[code] for code in self.codes])

    def grouped(self, key: Callable[[Any], Hashable]) -> "Signal":
        """The signal whose value is the set of this one's values that share a key."""
        members: dict[Hashable, list[Any]] = {}
        for value in self.distinct:
            members.setdefault(key(value), []).append(value)
        groups = map(frozenset, members.values())
        return self.map({value: group for group in groups for value in group}.__getitem__)

    def label(self, value: Any) -> str:
        return f"{self.name}={describe(value)}"


def common_denominator(values: Iterable[Any]) -> int:
    return math.lcm(*(value.denominator for value in values if isinstance(value, Fraction)))


def check_width(name: str, values: int) -> None:
    if values > MAX_WIDTH:
        raise too_large(name, f"has {values:,} values to tell apart, and the limit is {MAX_WIDTH:,}")


class Encoding:
    """Where a signal's state is stored. This base kind is one-hot, with a form for each state."""

    def __init__(self, forms: Sequence[Affine] = ()) -> None:
        self._partitions: list[tuple[Sequence[int], Sequence[Affine]]] = [(range(len(forms)), forms)] if forms else []

    @cached_property
    def start(self) -> int | None:
        """The state at position 0, where no input changes that."""
        return next((state for state, form in enumerate(self._partitions[0][1]) if form.start == 1), None)

    def indicators(self, signal: Signal) -> Sequence[Affine]:
        """A form for each of the signal's values: sums of existing forms if possible, or else new dimensions."""
        for codes, forms in self._partitions:
            pairs = dict.fromkeys(zip(codes, signal.codes))
            if len(pairs) == len(forms):
                parts: list[list[Affine]] = [[] for _ in signal.distinct]
                for finer, code in pairs:
                    parts[code].append(forms[finer])
                return [total(part) for part in parts]
        check_width(signal.name, len(signal.distinct))
        self._partitions.append((signal.codes, self._write(signal)))
        return self._partitions[-1][1]

    def number(self, signal: Signal, numbers: Sequence[int]) -> Affine:
        by_value = dict(zip(signal.values, numbers))
        return weighted_sum((by_value[value], form) for value, form in signal.indicators.items())

    def _write(self, signal: Signal) -> list[Affine]:
        raise AssertionError("every signal of an encoding that lists its states is a sum of their forms")


_CONSTANT = Encoding([ONE])


def constant(value: Hashable) -> Signal:
    return Signal(describe(value), _CONSTANT, [value])


class TokenEncoding(Encoding):
    """The token as an encoding. The embedding writes any function of it, so no word needs a dimension of its own."""

    start = 0

    def __init__(self, circuit: Circuit) -> None:
        super().__init__()
        self._is_start = circuit.is_start

    def _write(self, signal: Signal) -> list[Affine]:
        rows: list[list[int]] = [[] for _ in signal.distinct]
        for state, code in enumerate(signal.codes[1:], 1):
            rows[code].append(state)
        group = object()
        forms = [
            Dimension(signal.name, signal.label(value), Embedded("embed", members), start=0, group=group).form
            * bool(members)
            for value, members in zip(signal.distinct, rows)
        ]
        return [forms[0] + self._is_start, *forms[1:]]


class ScalarEncoding(Encoding):
    """An encoding as one number: `form` lies within `slack` of the state's entry in `points`, which rise."""

    def __init__(self, circuit: Circuit, label: str, form: Affine, points: Sequence[int], slack: int = 0) -> None:
        super().__init__()
        self.circuit, self.label, self.form, self.points, self.slack = circuit, label, form, points, slack
        self._numbers: dict[tuple[int, ...], Affine] = {}

    @cached_property
    def thresholds(self) -> list[int]:
        """The least value of the form that is past each state but the last."""
        return [(below + above + 1) // 2 for below, above in itertools.pairwise(self.points)]

    @cached_property
    def start(self) -> int | None:
        value = self.form.start
        return None if value is None else sum(threshold <= value for threshold in self.thresholds)

    def number(self, signal: Signal, numbers: Sequence[int]) -> Affine:
        slope = (numbers[1] - numbers[0]) // (self.points[1] - self.points[0])
        offset = numbers[0] - slope * self.points[0]
        if not self.slack and all(number == slope * point + offset for number, point in zip(numbers, self.points)):
            return self.form * slope + offset
        if (key := tuple(numbers)) not in self._numbers:
            steps = [(state, after - before) for state, (before, after) in enumerate(itertools.pairwise(numbers))]
            label = signal.name if list(signal.values) == list(numbers) else f"{signal.name}, coded as a number"
            form = self._staircase(signal.name, label, numbers[0], steps, (min(numbers), max(numbers)))
            self._numbers[key] = form or super().number(signal, numbers)
        return self._numbers[key]

    def _write(self, signal: Signal) -> list[Affine]:
        steps: list[list[tuple[int, int]]] = [[] for _ in signal.distinct]
        for state, (before, after) in enumerate(itertools.pairwise(signal.codes)):
            if before != after:
                steps[before].append((state, -1))
                steps[after].append((state, 1))
        group, forms = object(), []
        for code, value in enumerate(signal.distinct):
            form = self._staircase(signal.name, signal.label(value), int(code == 0), steps[code], (0, 1), group)
            if form is None:
                raise too_large(signal.name, "has more values than float32 can tell apart")
            forms.append(form)
        return forms

    def _staircase(
        self,
        variable: str,
        label: str,
        first: int,
        steps: Iterable[tuple[int, int]],
        limits: tuple[int, int],
        group: object = None,
    ) -> Affine | None:
        """A dimension that holds `first` and rises by each step's height after its state; None if not exact."""
        ramps: Counter[int] = Counter()
        for state, height in steps:
            ramps[self.thresholds[state] - 1] += height
            ramps[self.thresholds[state]] -= height
        top = self.points[-1] + self.slack
        if abs(first) + sum(abs(weight) * (top - knee) for knee, weight in ramps.items()) >= EXACT:
            return None
        neurons: dict[Neuron, int] = {
            self.circuit.neuron(variable, self.form - knee): weight
            for knee, weight in ramps.items()
            if weight and knee < top
        }
        return self.circuit.activate(variable, label, neurons, first, limits, group)


def join(signals: Sequence[Signal]) -> Signal:
    """Signals of one encoding as one signal of tuples."""
    name = ",".join(signal.name for signal in signals)
    return Signal(name, signals[0].encoding, list(zip(*(signal.values for signal in signals))))


def by_encoding(signals: Iterable[Signal]) -> list[list[Signal]]:
    groups: dict[Encoding, list[Signal]] = {}
    for signal in dict.fromkeys(signals):
        groups.setdefault(signal.encoding, []).append(signal)
    return list(groups.values())
