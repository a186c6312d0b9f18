"""A transformer before it has matrices: residual dimensions, and the heads and neurons that write them.

Every dimension holds a whole number of its `scale`, and every coefficient is an integer. While no partial sum reaches
`EXACT`, float32 computes all of it without rounding, in whatever order a matrix product adds its terms.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from tprog.errors import TprogError

EXACT = 1 << 24
MAX_NEURONS = 65_536

Limits = tuple[int, int]
"""The least and the greatest of a number's values."""

_serials = itertools.count()


def too_large(variable: str, reason: str) -> TprogError:
    return TprogError(
        f"The program is too large to compile: {variable!r} {reason}. "
        "Compile for a shorter --max-length or a smaller --vocabulary, or give that variable fewer values."
    )


@dataclass(frozen=True)
class Affine:
    """An affine form: a weighted sum of dimensions, or of neurons, at one position, plus a constant."""

    weights: Mapping["Unit", int]
    constant: int = 0

    def __hash__(self) -> int:
        return hash((frozenset(self.weights.items()), self.constant))

    def __add__(self, other: "Affine | int") -> "Affine":
        return Affine(self.weights, self.constant + other) if isinstance(other, int) else total([self, other])

    def __sub__(self, other: "Affine | int") -> "Affine":
        return self + other * -1

    def __mul__(self, factor: int) -> "Affine":
        return weighted_sum([(factor, self)])

    @property
    def ready(self) -> int:
        return max((unit.ready for unit in self.weights), default=0)

    @cached_property
    def limits(self) -> Limits:
        ends: dict[object, list[int]] = {}
        for unit, weight in self.weights.items():
            ends.setdefault(unit.group or unit, [0]).extend(weight * end for end in unit.limits)
        return self.constant + sum(map(min, ends.values())), self.constant + sum(map(max, ends.values()))

    @property
    def magnitude(self) -> int:
        """A bound on every partial sum."""
        return max(abs(end - self.constant) for end in self.limits) + abs(self.constant)

    @property
    def start_limits(self) -> Limits:
        """Its limits at position 0."""
        known = sum(weight * unit.start for unit, weight in self.weights.items() if unit.start)
        unknown = {unit: weight for unit, weight in self.weights.items() if unit.start is None}
        return Affine(unknown, self.constant + known).limits

    @property
    def start(self) -> int | None:
        """Its value at position 0, if no input changes that."""
        low, high = self.start_limits
        return low if low == high else None

    def split(self, base: int) -> tuple["Affine", "Affine"]:
        """Forms with `self == base * first + second`, the second with coefficients of at most half the base."""
        quotients = {unit: (weight + base // 2) // base for unit, weight in self.weights.items()}
        first = Affine(quotients, (self.constant + base // 2) // base) * 1
        return first, self - first * base


ZERO, ONE = Affine({}), Affine({}, 1)


def weighted_sum(terms: Iterable[tuple[Any, Affine]]) -> Affine:
    weights: dict[Unit, int] = {}
    constant = 0
    for factor, form in terms:
        if factor:
            constant += factor * form.constant
            for unit, weight in form.weights.items():
                weights[unit] = weights.get(unit, 0) + factor * weight
    return Affine({unit: weight for unit, weight in weights.items() if weight}, constant)


def total(forms: Iterable[Affine]) -> Affine:
    return weighted_sum((1, form) for form in forms)


Costs = list[tuple[Affine, Affine]]
"""Pairs of a form at the query and a form at the key. A key's cost is the sum of their products."""


@dataclass(eq=False)
class AttentionHead:
    """A query attends to the keys of least cost. An `anchor` is the logarithm of how many keys position 0 weighs."""

    label: str
    costs: Costs
    anchor: Affine | None
    reads: list[Affine]  # the forms in those two


class Embedded(NamedTuple):
    """1 in these rows of the table `embed` or `pos_embed`."""

    table: str
    rows: Sequence[int]


class Attended(NamedTuple):
    """`gain` times the head's average of `value`."""

    head: AttentionHead
    value: Affine
    gain: int


@dataclass(eq=False, kw_only=True)
class Unit:
    """A neuron or a dimension: something that holds a whole number at each position."""

    ready: int = 0  # how many sublayers, attention and MLP in turn, must run before it can be read
    limits: Limits = (0, 1)
    start: int | None = 0  # its value at position 0, or None if that depends on the input
    group: object = None  # at most one unit of a group is not zero
    scale: float = 1
    rounded: bool = False  # a head writes it, and it is rounded to a whole number
    serial: int = field(default_factory=_serials.__next__)

    @property
    def form(self) -> Affine:
        return Affine({self: 1})

    @property
    def layer(self) -> int:
        """The block that completes it, or -1 for the embeddings."""
        return (self.ready - 1) // 2


@dataclass(eq=False)
class Neuron(Unit):
    """`relu(input)`"""

    input: Affine


@dataclass(eq=False)
class Dimension(Unit):
    """One dimension of the residual stream. The MLPs write one whose `writer` is a form of neurons."""

    variable: str
    label: str
    writer: Embedded | Attended | Affine


def stored(variable: str, label: str, neurons: Affine, limits: Limits = (0, 1), group: object = None) -> Affine:
    """A new dimension that holds a form of neurons."""
    ready = max(2, neurons.ready)
    return Dimension(variable, label, neurons, ready=ready, limits=limits, start=neurons.start, group=group).form


class Circuit:
    """The transformer being built. It puts each new neuron in the first layer that can compute it, and none twice."""

    def __init__(self, size: int, causal: bool) -> None:
        self.size, self.causal = size, causal
        self.positions = [
            Dimension("positions", f"positions={i}", Embedded("pos_embed", [i]), start=int(i == 0), group=self).form
            for i in range(size)
        ]
        self.is_start = self.positions[0]
        self._neurons: dict[Affine, Affine] = {}
        self._at_start: dict[Affine, Affine] = {}

    def relu(self, variable: str, form: Affine, *, sign_only: bool = False) -> Affine:
        """A neuron. One whose input is read for its `sign_only` may be inexact."""
        if form not in self._neurons:
            if len(self._neurons) >= MAX_NEURONS:
                raise too_large(variable, f"takes the MLPs past {MAX_NEURONS:,} neurons")
            if form.magnitude >= EXACT and not sign_only:
                raise too_large(variable, "holds numbers that float32 cannot keep exact")
            # A head's rounded output, taken alone, can be read by the MLP that also removes its offset.
            early = [(unit.rounded, abs(weight)) for unit, weight in form.weights.items()] == [(True, 1)]
            start = 0 if form.start_limits[1] <= 0 else form.start
            self._neurons[form] = Neuron(form, ready=(form.ready - early) // 2 * 2 + 2, start=start).form
        return self._neurons[form]

    def gate(self, variable: str, label: str, condition: Affine, form: Affine) -> Affine:
        """The product of a form and a condition that is 0 or 1."""
        if not form.weights:
            return condition * form.constant
        low, high = form.limits
        neuron = self.relu(variable, form - low + (condition - 1) * (high - low))
        return stored(variable, label, neuron, (0, high - low)) + condition * low

    def at_start(self, variable: str, label: str, form: Affine) -> Affine:
        """The form at position 0, and zero everywhere else."""
        if (start := form.start) is not None:
            return self.is_start * start
        if form not in self._at_start:
            self._at_start[form] = self.gate(variable, f"{label} at position 0", self.is_start, form)
        return self._at_start[form]
