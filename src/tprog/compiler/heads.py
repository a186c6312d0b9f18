"""What one softmax head can compute over one term: a copy, a count, a sum or a mean.

Keys that match cost exactly the same, and the others so much more that their attention is exactly zero. Position 0
is the anchor: a copy and a mean fall back to it, and a count and a sum measure the matches against it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain, compress
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from tprog.compiler.circuit import (
    EXACT,
    ONE,
    Affine,
    Attended,
    AttentionHead,
    Circuit,
    Costs,
    Dimension,
    Limits,
    too_large,
    total,
    weighted_sum,
)
from tprog.compiler.conditions import Conjunction
from tprog.compiler.signals import (
    MAX_STATES,
    Encoding,
    ScalarEncoding,
    Signal,
    check_width,
    common_denominator,
    label_of,
)
from tprog.program.expressions import ARITHMETIC
from tprog.program.operations import closeness_rank
from tprog.program.values import is_number

_SLACK = 2  # units: half for rounding the point, half for rounding the head's output, one for the softmax's error
_UNITS_PER_GAP = 8


class _Output(NamedTuple):
    """A dimension for a head to write, which averages `value`."""

    label: str
    value: Affine
    limits: Limits = (0, 1)
    start: int | None = None  # of the value, where its form does not show it


@dataclass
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
        size, positions = self.circuit.size, self.circuit.positions
        nearness = 2 * size + 1
        after_matches = nearness * (1 + max(values.distinct) if least else 1)
        miss = after_matches * (len(self.term) + 2)
        costs = self._costs(miss, start_miss=after_matches * sees_start, start=after_matches * (not sees_start))
        if least:
            costs.append((ONE, values.number(lambda value: value * nearness)))
        if self._most(from_position=not sees_start) > 1:
            costs += (
                (at, weighted_sum((closeness_rank(query, key, size), form) for key, form in enumerate(positions)))
                for query, at in enumerate(positions)
            )
        encoding: Encoding = values.encoding
        if isinstance(encoding, ScalarEncoding):
            label, form = f"{self.name}: a copy of {encoding.label}", encoding.form
            scale = min((unit.scale for unit in form.weights), default=1)
            (copied,) = self._attend(costs, [_Output(label, form, form.limits)], scale=scale)
            encoding = ScalarEncoding(self.circuit, label, copied, encoding.points, encoding.slack)
            return Signal(self.name, encoding, values.values)
        outputs = [_Output(label_of(self.name, value), form) for value, form in values.indicators.items()]
        return Signal(self.name, Encoding(self._attend(costs, outputs)), values.distinct)

    @cached_property
    def count(self) -> Signal:
        """The number of matches after position 0. The anchor is left with 1 / (1 + count) of the attention."""
        if by_position := self._count_by_position():
            return Signal(self.name, self.positions.encoding, by_position)
        counts, gain, label = range(self.most + 1), _gain(self.most + 1), f"1 / (1 + {self.name})"
        output = _Output(label, self.circuit.is_start, (0, gain + _SLACK))
        (share,) = self._attend(self._costs(1), [output], gain, scale=1 / gain)
        points = [-round(gain / (1 + count)) for count in counts]
        return Signal(self.name, ScalarEncoding(self.circuit, label, share * -1, points, _SLACK), counts)

    @property
    def largest_addend(self) -> int:
        """The largest value that can be summed before the softmax's rounding errors could change a total."""
        return EXACT // (4 * max(1, self.most) * (self.most + 24))

    def totals(self, addends: Sequence[tuple[str, Affine]]) -> list[Affine]:
        """Exact sums after position 0. The anchor takes the attention of the keys that do not match."""
        most, count, outputs = self.most, replace(self, name=f"{self.name} (matches)").count, []
        anchor = weighted_sum((math.log(most + 1 - matches), form) for matches, form in count.indicators.items())
        for label, form in addends:
            low, high = form.limits
            outputs.append(_Output(label, self._after_start(label, form), (min(0, low) * most, max(0, high) * most), 0))
        return self._attend(self._costs(1), outputs, most + 1, anchor=anchor)

    def sum(self, values: Signal) -> Signal | None:
        """The sum over the matches, or None if the values are too large or too finely spaced for one head."""
        label, scale, numbers = self._whole_numbers(values)
        if max(map(abs, numbers.values())) > self.largest_addend:
            return None
        points = _sums({0, *numbers.values()}, self.most)[-1].tolist()
        if len(points) > MAX_STATES:
            return None
        (form,) = self.totals([(label, values.number(numbers.get))])
        sums = points if scale == 1 else [ARITHMETIC["/"](point, scale) for point in points]
        return Signal(self.name, ScalarEncoding(self.circuit, label, form, points), sums)

    def mean(self, values: Signal, default: Any) -> Signal | None:
        """The mean over the matches, or None if the means are too many or too finely spaced for one head."""
        label, scale, numbers = self._whole_numbers(values)
        is_whole = is_number(default) and default * scale % 1 == 0
        unmatched = int(default * scale) if is_whole else min(numbers.values()) - 1
        largest, gain = max(map(abs, [1, unmatched, *numbers.values()])), _gain(max(1, self.most))
        if max(self.most + 4, 16) * largest * gain > 2 * EXACT:
            return None
        means = {unmatched * gain: default}
        for count, sums in enumerate(_sums(set(numbers.values()), self.most)[1:], 1):
            for added in sums.tolist():
                if (point := round(added * gain / count)) not in means:
                    means[point] = ARITHMETIC["/"](added, count * scale)
            if len(means) > MAX_STATES:
                return None
        form = self._after_start(label, values.number(numbers.get)) + self.circuit.is_start * unmatched
        points = sorted(means)
        output = _Output(label, form, (points[0] - _SLACK, points[-1] + _SLACK), unmatched)
        (mean,) = self._attend(self._costs(2, start=1), [output], gain, scale=1 / gain)
        return Signal(self.name, ScalarEncoding(self.circuit, label, mean, points, _SLACK), [means[p] for p in points])

    @cached_property
    def most(self) -> int:
        """The most keys after position 0 that one query can match."""
        return self._most(from_position=1)

    def _most(self, from_position: int) -> int:
        bounds = (
            int(holds[keys.codes[from_position:]].sum(0).max())
            for keys, _, holds in self.term
            if keys.encoding is self.positions.encoding
        )
        return min(bounds, default=self.circuit.size - from_position)

    def _count_by_position(self) -> list[int] | None:
        """The count at each position, where it depends on neither the tokens nor their number."""
        matches = np.ones([self.circuit.size] * 2, bool)
        for keys, queries, holds in self.term:
            if not keys.encoding is queries.encoding is self.positions.encoding:
                return None
            matches &= holds[keys.codes][:, queries.codes]
        matches[0] = False
        return np.triu(matches).sum(0).tolist() if self.circuit.causal or not np.tril(matches, -1).any() else None

    def _whole_numbers(self, values: Signal) -> tuple[str, int, dict[Any, int]]:
        """A label, a scale, and each value times that. Marks add nothing."""
        scale = common_denominator(values.distinct)
        numbers = {value: int((value or 0) * scale) for value in values.distinct}
        return self.name if scale == 1 else f"{scale} * {self.name}", scale, numbers

    def _after_start(self, label: str, form: Affine) -> Affine:
        """The form, but zero at position 0."""
        return form - self.circuit.at_start(self.name, f"addend of {label}", form)

    def _costs(self, miss: int, start_miss: int = 0, start: int = 0) -> Costs:
        """Each condition that fails costs `miss`, but `start_miss` at position 0, which also costs `start`."""
        is_start = self.circuit.is_start
        costs = [(ONE, is_start * start)]
        if self.isolated and not self.circuit.causal:
            costs.append((is_start, (ONE - is_start) * miss))
        for keys, queries, holds in self.term:
            asked = queries.indicators.values()
            for (value, key), row in zip(keys.indicators.items(), holds):
                if not row.all():
                    failing = ONE - total(compress(asked, row)) if row.mean() < 0.5 else total(compress(asked, ~row))
                    key_at_start = self.circuit.at_start(keys.name, label_of(keys.name, value), key)
                    costs.append((failing, key * miss + key_at_start * (start_miss - miss)))
        return [(query, key) for query, key in costs if key.magnitude]

    def _attend(
        self,
        costs: Costs,
        outputs: Sequence[_Output],
        gain: int = 0,
        scale: float = 1,
        anchor: Affine | None = None,
    ) -> list[Affine]:
        """A new head, and the dimensions that it writes. With a `gain` they are rounded; without, it copies one key."""
        check_width(self.name, max(len(costs), len(outputs)))
        values = [output.value for output in outputs]
        if any(value.magnitude >= EXACT for value in values):
            raise too_large(self.name, "reads numbers that float32 cannot keep exact")
        head = AttentionHead(self.name, costs, anchor, [*chain(*costs), anchor or ONE])
        ready = (max(form.ready for form in head.reads + values) + 1) // 2 * 2 + 1 + bool(gain)
        written = []
        for label, value, limits, start in outputs:
            start = value.start if start is None else start
            start = start * (gain or 1) if start is not None and (self.isolated or self.circuit.causal) else None
            dimension = Dimension(
                self.name, label, Attended(head, value, gain or 1),
                ready=ready, limits=limits, start=start, group=None if gain else head, scale=scale, rounded=bool(gain),
            )  # fmt: skip
            written.append(dimension.form)
        return written


def _gain(denominator: int) -> int:
    """A power of two that sets fractions of up to this denominator well apart."""
    return 1 << (_UNITS_PER_GAP * denominator**2 - 1).bit_length()


def _sums(numbers: set[int], most: int) -> list[Any]:
    """For each count up to `most`, every total of that many of the numbers, in rising order."""
    low, reached, sums = min(numbers), 1, []
    for count in range(most + 1):
        bits = np.frombuffer(reached.to_bytes(reached.bit_length() // 8 + 1, "little"), np.uint8)
        sums.append(np.flatnonzero(np.unpackbits(bits, bitorder="little")) + count * low)
        reached = reduce(or_, (reached << (number - low) for number in numbers))
    return sums
