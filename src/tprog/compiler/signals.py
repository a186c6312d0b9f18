"""How a variable lies in the residual stream.

An encoding stores one of a list of states at each position, and a signal gives each state a value. So a function of one
encoding costs nothing, and dimensions are spent only on the distinctions that some later step reads.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from typing import Any

from tprog.compiler.circuit import (
    EXACT,
    ONE,
    Affine,
    Circuit,
    Dimension,
    Embedded,
    Limits,
    stored,
    too_large,
    total,
    weighted_sum,
)
from tprog.grouping import grouped
from tprog.transformer.labels import describe

MAX_WIDTH = 8192
MAX_STATES = 300_000

OfValue = Callable[[Any], Any]


@dataclass(eq=False)
class Signal:
    """A variable in the residual stream: an encoding, and the value that each of its states stands for."""

    name: str
    encoding: "Encoding"
    values: Sequence[Any]  # by state

    def __post_init__(self) -> None:
        self.code: dict[Any, int] = {}  # each value's index in `distinct`
        self.codes = [self.code.setdefault(value, len(self.code)) for value in self.values]
        self.distinct = list(self.code)
        self.is_constant = len(self.code) == 1

    @cached_property
    def indicators(self) -> dict[Any, Affine]:
        """For each value, a form that is 1 where the signal has it and 0 elsewhere."""
        return dict(zip(self.distinct, [ONE] if self.is_constant else self.encoding.indicators(self)))

    def number(self, of: OfValue) -> Affine:
        """A form that holds an integer function of the value."""
        numbers = self.map(of)
        return ONE * numbers.values[0] if numbers.is_constant else self.encoding.number(self, numbers.values)

    def map(self, function: OfValue, name: str = "") -> "Signal":
        results = list(map(function, self.distinct))
        return Signal(name or self.name, self.encoding, [results[code] for code in self.codes])

    def grouped(self, key: OfValue) -> "Signal":
        """The signal whose value is the set of this one's values that share a key."""
        groups = map(frozenset, grouped((key(value), value) for value in self.distinct).values())
        return self.map({value: group for group in groups for value in group}.get)


Signals = Mapping[str, Signal]


def by_encoding(signals: Iterable[Signal]) -> list[list[Signal]]:
    return list(grouped((signal.encoding, signal) for signal in dict.fromkeys(signals)).values())


def join(signals: Sequence[Signal]) -> Signal:
    """Signals of one encoding as one signal of tuples."""
    name = ",".join(signal.name for signal in signals)
    return Signal(name, signals[0].encoding, list(zip(*(signal.values for signal in signals))))


def label_of(name: str, value: Any) -> str:
    """The label of the dimension that is 1 where the variable has this value."""
    return f"{name}={describe(value)}"


def common_denominator(values: Iterable[Any]) -> int:
    return math.lcm(*(getattr(value, "denominator", 1) for value in values))


def check_width(name: str, values: int) -> None:
    if values > MAX_WIDTH:
        raise too_large(name, f"has {values:,} values to tell apart, and the limit is {MAX_WIDTH:,}")


class Encoding:
    """Where a signal's state is stored. This base kind is one-hot, with a form for each state."""

    def __init__(self, forms: Sequence[Affine] = ()) -> None:
        # The state at position 0, where no input changes that.
        self.start = next((state for state, form in enumerate(forms) if form.start == 1), None)
        self._partitions = [(list(range(len(forms))), forms)] if forms else []

    def indicators(self, signal: Signal) -> Sequence[Affine]:
        """A form for each of the signal's values: sums of existing forms if possible, or else new dimensions."""
        for codes, forms in self._partitions:
            if len(pairs := dict.fromkeys(zip(signal.codes, codes))) == len(forms):
                return [total(forms[finer] for finer in same) for same in grouped(pairs).values()]
        check_width(signal.name, len(signal.distinct))
        self._partitions.append((signal.codes, forms := self._write(signal)))
        return forms

    def number(self, signal: Signal, numbers: Sequence[int]) -> Affine:
        """A form that holds each state's number. States of one value have one number."""
        return weighted_sum(zip(dict(zip(signal.codes, numbers)).values(), signal.indicators.values()))

    def _write(self, signal: Signal) -> list[Affine]:
        raise NotImplementedError  # every signal of an encoding that lists its states is a sum of their forms


_CONSTANT = Encoding([ONE])


def constant(value: Any) -> Signal:
    return Signal(describe(value), _CONSTANT, [value])


class TokenEncoding(Encoding):
    """The token as an encoding. The embedding writes any function of it, so no word needs a dimension of its own."""

    def __init__(self, circuit: Circuit) -> None:
        super().__init__()
        self.start, self._is_start = 0, circuit.is_start

    def _write(self, signal: Signal) -> list[Affine]:
        rows = grouped(zip(signal.codes, count()))
        rows[0].remove(0)  # the start mark is told by its position
        first, *others = (
            Dimension(signal.name, label_of(signal.name, value), Embedded("embed", members), group=signal).form
            * bool(members)
            for value, members in zip(signal.distinct, rows.values())
        )
        return [first + self._is_start, *others]


class ScalarEncoding(Encoding):
    """An encoding as one number: `form` lies within `slack` of the state's entry in `points`, which rise."""

    def __init__(self, circuit: Circuit, label: str, form: Affine, points: Sequence[int], slack: int = 0) -> None:
        super().__init__()
        self.circuit, self.label, self.form, self.points, self.slack = circuit, label, form, points, slack
        # The least value of the form that is past each state but the last.
        self.thresholds = [(below + above + 1) // 2 for below, above in pairwise(points)]
        if (start := form.start) is not None:
            self.start = sum(threshold <= start for threshold in self.thresholds)
        self._numbers: dict[object, Affine] = {}

    def number(self, signal: Signal, numbers: Sequence[int]) -> Affine:
        slope = (numbers[1] - numbers[0]) // (self.points[1] - self.points[0])
        offset = numbers[0] - slope * self.points[0]
        if not self.slack and numbers == [slope * point + offset for point in self.points]:
            return self.form * slope + offset
        if (key := tuple(numbers)) not in self._numbers:
            steps = {at: after - before for at, (before, after) in zip(self.thresholds, pairwise(numbers))}
            label = signal.name if list(signal.values) == numbers else f"{signal.name}, coded as a number"
            form = self._staircase(signal, label, numbers[0], steps, (min(numbers), max(numbers)))
            self._numbers[key] = form or super().number(signal, numbers)
        return self._numbers[key]

    def _write(self, signal: Signal) -> list[Affine]:
        steps = defaultdict[int, dict[int, int]](dict)
        for at, (before, after) in zip(self.thresholds, pairwise(signal.codes)):
            if before != after:
                steps[before][at], steps[after][at] = -1, 1
        forms = []
        for value, code in signal.code.items():
            form = self._staircase(signal, label_of(signal.name, value), int(code == 0), steps[code], (0, 1), signal)
            if form is None:
                raise too_large(signal.name, "has more values than float32 can tell apart")
            forms.append(form)
        return forms

    def _staircase(
        self, signal: Signal, label: str, first: int, steps: dict[int, int], limits: Limits, group: object = None
    ) -> Affine | None:
        """A dimension that holds `first`, and rises by a step's height at its threshold; None if that is not exact."""
        ramps = Counter({at - 1: height for at, height in steps.items()})
        ramps.subtract(steps)
        top = self.points[-1] + self.slack
        if abs(first) + sum(abs(slope) * (top - knee) for knee, slope in ramps.items()) >= EXACT:
            return None
        neurons = weighted_sum(
            (slope, self.circuit.relu(signal.name, self.form - knee))
            for knee, slope in ramps.items()
            if slope and knee < top
        )
        return stored(signal.name, label, neurons + first, limits, group)
