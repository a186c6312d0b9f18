"""What one softmax head can compute over one term: a copy, a count, a sum or a mean.

Keys that match cost exactly the same, and the others so much more that their attention is exactly zero. Position 0
is the anchor: a copy and a mean fall back to it, and a count and a sum measure the matches against it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from tprog.compiler.circuit import (
    EXACT,
    ONE,
    Affine,
    Attended,
    AttentionHead,
    Circuit,
    Dimension,
    too_large,
    total,
    weighted_sum,
)
from tprog.compiler.conditions import Conjunction
from tprog.compiler.signals import MAX_STATES, Encoding, ScalarEncoding, Signal, check_width, common_denominator
from tprog.program import Mark, Value
from tprog.program.expressions import ARITHMETIC
from tprog.program.operations import closeness_rank
from tprog.program.values import is_number

_SLACK = 2  # units: half for rounding the point, half for rounding the head's output, one for the softmax's error
_UNITS_PER_GAP = 8


@dataclass(frozen=True, eq=False)
class SoftmaxHead:
    """A softmax head over one term. If `isolated`, position 0 attends only to itself, so its result is known."""

    circuit: Circuit
    name: str
    positions: Signal
    term: Conjunction
    isolated: bool

    def closest(self, values: Signal, sees_start: bool = False, *, least: bool = False) -> Signal:
        """The values at the closest matching key, or at position 0. With `least`, lower values, from 0, come first."""
        if values.is_constant:
            return values
        size = self.circuit.size
        nearness = 2 * size + 1
        after_matches = nearness * (1 + max(values.distinct) if least else 1)
        miss = after_matches * (len(self.term) + 2)
        costs = self._costs(miss, start_miss=after_matches * sees_start, start=after_matches * (not sees_start))
        if least:
            costs.append((ONE, values.number(lambda value: value * nearness)))
        if self._most(from_position=int(not sees_start)) > 1:
            at = self.circuit.positions
            costs += [
                (at[query], weighted_sum((closeness_rank(query, key, size), at[key]) for key in range(size)))
                for query in range(size)
            ]
        if isinstance(encoding := values.encoding, ScalarEncoding):
            head, label = self._head(self.name, costs, [encoding.form]), f"{self.name}: a copy of {encoding.label}"
            unit = min((dimension.unit for dimension in encoding.form.weights), default=1)
            copied = self._write(label, Attended(head, encoding.form), encoding.form.limits, unit=unit)
            return Signal(
                self.name, ScalarEncoding(self.circuit, label, copied, encoding.points, encoding.slack), values.values
            )
        head = self._head(self.name, costs, list(values.indicators.values()))
        outline, group = Signal(self.name, Encoding(), values.distinct), object()
        forms = [
            self._write(outline.label(value), Attended(head, form), (0, 1), group=group)
            for value, form in values.indicators.items()
        ]
        return replace(outline, encoding=Encoding(forms))

    @cached_property
    def count(self) -> Signal:
        """The number of matches after position 0. The anchor is left with 1 / (1 + count) of the attention."""
        if (by_position := self._count_by_position) is not None:
            return Signal(self.name, self.positions.encoding, by_position)
        counts, is_start = range(self.most + 1), self.circuit.is_start
        gain = _power_of_two(_UNITS_PER_GAP * len(counts) ** 2)
        label = f"1 / (1 + {self.name})"
        writer = Attended(self._head(self.name, self._costs(1), [is_start]), is_start, gain, rounded=True)
        share = self._write(label, writer, (0, gain + _SLACK), unit=1 / gain)
        points = [-round(gain / (1 + count)) for count in counts]
        return Signal(self.name, ScalarEncoding(self.circuit, label, share * -1, points, _SLACK), counts)

    @property
    def largest_addend(self) -> int:
        """The largest value that can be summed before the softmax's rounding errors could change a total."""
        return EXACT // (4 * max(1, self.most) * (self.most + 24))

    def totals(self, addends: Sequence[tuple[str, Affine]]) -> list[Affine]:
        """Exact sums after position 0. The anchor takes the attention of the keys that do not match."""
        count = replace(self, name=f"{self.name} (matches)").count
        anchor = tuple((form, self.most + 1 - matches) for matches, form in count.indicators.items())
        values = [form - self.circuit.at_start(self.name, f"addend of {label}", form) for label, form in addends]
        head = self._head(self.name, self._costs(1), values, anchor)
        sums = []
        for (label, form), value in zip(addends, values):
            low, high = form.limits
            limits = (min(0, low) * self.most, max(0, high) * self.most)
            sums.append(self._write(label, Attended(head, value, self.most + 1, rounded=True), limits, start=0))
        return sums

    def sum(self, values: Signal) -> Signal | None:
        """The sum over the matches, or None if the values are too large or too finely spaced for one head."""
        scale, numbers = _whole_numbers(values)
        if max(map(abs, numbers.values())) > self.largest_addend:
            return None
        points = _sums({0, *numbers.values()}, self.most)[-1].tolist()
        if len(points) > MAX_STATES:
            return None
        label = self.name if scale == 1 else f"{scale} * {self.name}"
        (form,) = self.totals([(label, values.number(numbers.__getitem__))])
        sums = points if scale == 1 else [ARITHMETIC["/"](point, scale) for point in points]
        return Signal(self.name, ScalarEncoding(self.circuit, label, form, points), sums)

    def mean(self, values: Signal, default: Value) -> Signal | None:
        """The mean over the matches, or None if the means are too many or too finely spaced for one head."""
        scale, numbers = _whole_numbers(values)
        is_whole = isinstance(default, int | Fraction) and (default * scale).denominator == 1
        unmatched = int(Fraction(default) * scale) if is_whole else min(numbers.values()) - 1  # type: ignore[arg-type]
        largest = max(1, abs(unmatched), *map(abs, numbers.values()))
        gain = _power_of_two(_UNITS_PER_GAP * max(1, self.most) ** 2)
        if (self.most + 4) * largest * gain > 2 * EXACT or 8 * largest * gain > EXACT:
            return None
        means = {unmatched * gain: default}
        for count, sums in enumerate(_sums(set(numbers.values()), self.most)[1:], 1):
            for added in sums.tolist():
                if (point := round(added * gain / count)) not in means:
                    means[point] = ARITHMETIC["/"](added, count * scale)
            if len(means) > MAX_STATES:
                return None
        label = self.name if scale == 1 else f"{scale} * {self.name}"
        form, is_start = values.number(numbers.__getitem__), self.circuit.is_start
        form += is_start * unmatched - self.circuit.at_start(self.name, f"addend of {label}", form)
        writer = Attended(self._head(self.name, self._costs(2, start=1), [form]), form, gain, rounded=True)
        points = sorted(means)
        limits = (points[0] - _SLACK, points[-1] + _SLACK)
        mean = self._write(label, writer, limits, start=unmatched * gain, unit=1 / gain)
        return Signal(self.name, ScalarEncoding(self.circuit, label, mean, points, _SLACK), [means[p] for p in points])

    @cached_property
    def most(self) -> int:
        """The most keys after position 0 that one query can match."""
        return self._most(from_position=1)

    def _most(self, from_position: int) -> int:
        bounds = [
            int(condition.holds[condition.keys.codes[from_position:]].sum(axis=0).max())
            for condition in self.term
            if condition.keys.encoding is self.positions.encoding
        ]
        return min(bounds, default=self.circuit.size - from_position)

    @cached_property
    def _count_by_position(self) -> list[int] | None:
        """The count at each position, where it depends on neither the tokens nor their number."""
        size = self.circuit.size
        holds = np.ones((size, size), dtype=bool)
        for condition in self.term:
            if not condition.keys.encoding is condition.queries.encoding is self.positions.encoding:
                return None
            holds &= condition.holds[np.ix_(condition.keys.codes, condition.queries.codes)]
        holds[0] = False
        if not self.circuit.causal and np.tril(holds, -1).any():
            return None
        return np.triu(holds).sum(axis=0).tolist()

    def _costs(self, miss: int, start_miss: int = 0, start: int = 0) -> list[tuple[Affine, Affine]]:
        """Each condition that fails costs `miss`, but `start_miss` at position 0, which also costs `start`."""
        is_start = self.circuit.is_start
        costs = [(ONE, is_start * start)] if start else []
        if self.isolated and not self.circuit.causal:
            costs.append((is_start, (ONE - is_start) * miss))
        for condition in self.term:
            keys, queries = condition.keys, list(condition.queries.indicators.values())
            for (value, key), row in zip(keys.indicators.items(), condition.holds):
                if not row.all():
                    holding = total(queries[index] for index in np.flatnonzero(row))
                    failing = (
                        ONE - holding if 2 * row.sum() < len(row) else total(queries[i] for i in np.flatnonzero(~row))
                    )
                    key_at_start = self.circuit.at_start(keys.name, keys.label(value), key)
                    costs.append((failing, key * miss + key_at_start * (start_miss - miss)))
        return [(query, key) for query, key in costs if key.magnitude]

    def _head(
        self,
        label: str,
        costs: list[tuple[Affine, Affine]],
        values: list[Affine],
        anchor: tuple[tuple[Affine, int], ...] = (),
    ) -> AttentionHead:
        check_width(self.name, max(len(costs), len(values)))
        forms = [*values, *(form for pair in costs for form in pair), *(form for form, _ in anchor)]
        if any(value.magnitude >= EXACT for value in values):
            raise too_large(self.name, "reads numbers that float32 cannot keep exact")
        return AttentionHead(label, (max(form.ready for form in forms) + 1) // 2, tuple(costs), anchor)

    def _write(
        self,
        label: str,
        writer: Attended,
        limits: tuple[int, int],
        start: int | None = None,
        group: object = None,
        unit: float = 1,
    ) -> Affine:
        """A new dimension. `start` is its value at position 0 when that attends only to itself."""
        if start is None and writer.value.start is not None:
            start = round(writer.value.start * writer.gain)
        only_start = self.isolated or self.circuit.causal
        return Dimension(self.name, label, writer, *limits, start if only_start else None, group, unit).form


def _power_of_two(least: float) -> int:
    return 1 << math.ceil(math.log2(least))


def _whole_numbers(values: Signal) -> tuple[int, dict[Value, int]]:
    """A scale, and each value times it. Marks add nothing."""
    scale = common_denominator(values.distinct)
    assert all(is_number(value) or isinstance(value, Mark) for value in values.distinct)
    return scale, {value: 0 if isinstance(value, Mark) else int(value * scale) for value in values.distinct}


def _sums(numbers: set[int], most: int) -> list[Any]:
    """For each count up to `most`, every total of that many of the numbers, in rising order."""
    low, reached, sums = min(numbers), 1, []
    for count in range(most + 1):
        bits = np.frombuffer(reached.to_bytes(reached.bit_length() // 8 + 1, "little"), dtype=np.uint8)
        sums.append(np.flatnonzero(np.unpackbits(bits, bitorder="little")) + count * low)
        before, reached = reached, 0
        for number in numbers:
            reached |= before << (number - low)
    return sums
