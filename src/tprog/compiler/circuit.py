"""A transformer before it has matrices: residual dimensions, and the heads and neurons that write them.

Every dimension holds a whole number of its `unit`, and every coefficient is an integer. While no partial sum reaches
`EXACT`, float32 computes all of it without rounding, in whatever order a matrix product adds its terms.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from tprog.errors import TprogError

EXACT = 1 << 24
MAX_WIDTH = 8192
MAX_NEURONS = 65_536

_serials = itertools.count()


def too_large(variable: str, reason: str) -> TprogError:
    return TprogError(
        f"The program is too large to compile: {variable!r} {reason}. "
        "Compile for a shorter --max-length or a smaller --vocabulary, or give that variable fewer values."
    )


@dataclass(frozen=True, eq=False)
class Affine:
    """An affine form: a weighted sum of the residual stream's dimensions at one position, plus a constant."""

    weights: Mapping["Dimension", int] = field(default_factory=dict)
    constant: int = 0

    def __add__(self, other: "Affine | int") -> "Affine":
        if isinstance(other, int):
            return Affine(self.weights, self.constant + other)
        return weighted_sum([(1, self), (1, other)])

    def __sub__(self, other: "Affine | int") -> "Affine":
        return self + other * -1

    def __mul__(self, factor: int) -> "Affine":
        return weighted_sum([(factor, self)])

    @cached_property
    def key(self) -> tuple[frozenset[tuple["Dimension", int]], int]:
        return frozenset(self.weights.items()), self.constant

    @property
    def ready(self) -> int:
        return max((dimension.ready for dimension in self.weights), default=0)

    @cached_property
    def limits(self) -> tuple[int, int]:
        """Its least and greatest possible values."""
        low: dict[object, int] = {}
        high: dict[object, int] = {}
        for dimension, weight in self.weights.items():
            group, ends = dimension.group or dimension, (weight * dimension.low, weight * dimension.high)
            low[group], high[group] = min(low.get(group, 0), *ends), max(high.get(group, 0), *ends)
        return self.constant + sum(low.values()), self.constant + sum(high.values())

    @property
    def magnitude(self) -> int:
        """A bound on every partial sum."""
        low, high = self.limits
        return max(self.constant - low, high - self.constant) + abs(self.constant)

    @property
    def start_limits(self) -> tuple[int, int]:
        """The range at position 0."""
        known = sum(weight * dimension.start for dimension, weight in self.weights.items() if dimension.start)
        unknown = {dimension: weight for dimension, weight in self.weights.items() if dimension.start is None}
        return Affine(unknown, self.constant + known).limits

    @property
    def start(self) -> int | None:
        """Its value at position 0, if no input changes that."""
        low, high = self.start_limits
        return low if low == high else None

    def split(self, base: int) -> tuple["Affine", "Affine"]:
        """Forms with `self == base * first + second`, the second with coefficients of at most half the base."""
        quotients = {dimension: (weight + base // 2) // base for dimension, weight in self.weights.items()}
        first = Affine(quotients, (self.constant + base // 2) // base) * 1
        return first, self - first * base


ZERO, ONE = Affine(), Affine(constant=1)


def weighted_sum(terms: Iterable[tuple[int, Affine]]) -> Affine:
    weights: dict[Dimension, int] = {}
    constant = 0
    for factor, form in terms:
        if factor:
            constant += factor * form.constant
            for dimension, weight in form.weights.items():
                weights[dimension] = weights.get(dimension, 0) + factor * weight
    return Affine({dimension: weight for dimension, weight in weights.items() if weight}, constant)


def total(forms: Iterable[Affine]) -> Affine:
    return weighted_sum((1, form) for form in forms)


@dataclass(frozen=True, eq=False)
class Neuron:
    """`relu(form)`"""

    form: Affine
    layer: int
    start: int | None


@dataclass(frozen=True, eq=False)
class AttentionHead:
    """A query attends to the keys of least cost: the sum of `query * key` over the pairs of forms in `costs`.

    `anchor` lists, for exclusive cases of the query, how many keys' worth of attention position 0 then takes.
    """

    label: str
    layer: int
    costs: tuple[tuple[Affine, Affine], ...]
    anchor: tuple[tuple[Affine, int], ...] = ()


@dataclass(frozen=True)
class Embedded:
    """1 in these rows of the token or position embedding."""

    table: Literal["embed", "pos_embed"]
    rows: Sequence[int]


@dataclass(frozen=True)
class Attended:
    """`gain` times the head's average of `value`, `rounded` to a whole number where that need not be one."""

    head: AttentionHead
    value: Affine
    gain: float = 1
    rounded: bool = False


@dataclass(frozen=True)
class Activated:
    """A weighted sum of neurons, plus a bias."""

    neurons: Mapping[Neuron, int]
    bias: int


@dataclass(frozen=True, eq=False)
class Dimension:
    """One dimension of the residual stream, which holds whole numbers from `low` to `high`."""

    variable: str
    label: str
    writer: Embedded | Attended | Activated
    low: int = 0
    high: int = 1
    start: int | None = None  # its value at position 0, where no input changes that
    group: object = None  # at most one dimension of a group is not zero
    unit: float = 1
    serial: int = field(default_factory=_serials.__next__)

    @property
    def form(self) -> Affine:
        return Affine({self: 1})

    @property
    def rounded(self) -> bool:
        return isinstance(self.writer, Attended) and self.writer.rounded

    @cached_property
    def ready(self) -> int:
        """How many sublayers, attention and MLP in turn, must run before it can be read."""
        if isinstance(self.writer, Attended):
            return 2 * self.writer.head.layer + 1 + self.rounded
        if isinstance(self.writer, Activated):
            return 2 * max((neuron.layer for neuron in self.writer.neurons), default=0) + 2
        return 0


class Circuit:
    """The transformer being built. It puts each new neuron in the first layer that can compute it, and none twice."""

    def __init__(self, size: int, causal: bool) -> None:
        self.size = size
        self.causal = causal
        group = object()
        self.positions = [
            Dimension("positions", f"positions={i}", Embedded("pos_embed", [i]), start=int(i == 0), group=group).form
            for i in range(size)
        ]
        self.is_start = self.positions[0]
        self._neurons: dict[object, Neuron] = {}
        self._at_start: dict[object, Affine] = {}

    def neuron(self, variable: str, form: Affine, *, sign_only: bool = False) -> Neuron:
        if form.key not in self._neurons:
            if len(self._neurons) >= MAX_NEURONS:
                raise too_large(variable, f"takes the MLPs past {MAX_NEURONS:,} neurons")
            if form.magnitude >= EXACT and not sign_only:
                raise too_large(variable, "holds numbers that float32 cannot keep exact")
            # A head's rounded output, taken alone, can be read by the MLP that also removes its offset.
            early = [(dimension.rounded, abs(weight)) for dimension, weight in form.weights.items()] == [(True, 1)]
            least, most = (max(0, limit) for limit in form.start_limits)
            self._neurons[form.key] = Neuron(form, (form.ready - early) // 2, least if least == most else None)
        return self._neurons[form.key]

    def activate(
        self,
        variable: str,
        label: str,
        neurons: Mapping[Neuron, int],
        bias: int = 0,
        limits: tuple[int, int] = (0, 1),
        group: object = None,
    ) -> Affine:
        """A new dimension that the MLPs write."""
        neurons = {neuron: weight for neuron, weight in neurons.items() if weight}
        start = None
        if all(neuron.start is not None for neuron in neurons):
            start = bias + sum(weight * (neuron.start or 0) for neuron, weight in neurons.items())
        return Dimension(variable, label, Activated(neurons, bias), *limits, start, group).form

    def gate(self, variable: str, label: str, condition: Affine, form: Affine) -> Affine:
        """The product of a form and a condition that is 0 or 1."""
        if not form.weights:
            return condition * form.constant
        low, high = form.limits
        neuron = self.neuron(variable, form - low + (condition - 1) * (high - low))
        return self.activate(variable, label, {neuron: 1}, limits=(0, high - low)) + condition * low

    def at_start(self, variable: str, label: str, form: Affine) -> Affine:
        """The form at position 0, and zero everywhere else."""
        if (start := form.start) is not None:
            return self.is_start * start
        if form.key not in self._at_start:
            self._at_start[form.key] = self.gate(variable, f"{label} at position 0", self.is_start, form)
        return self._at_start[form.key]
