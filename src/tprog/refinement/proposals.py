"""Proposes heads and maps to add to a circuit, and estimates how much of its remaining error each would explain."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tprog.budget import spend
from tprog.data.encoding import Array
from tprog.program import Value
from tprog.refinement import kernels
from tprog.refinement.cells import inclusion_chances
from tprog.refinement.circuit import ONE, POSITION, TOKEN, Circuit, Gate, State, new_copy, new_count, new_map
from tprog.refinement.kernels import SUM

_PROBES = 1500  # misclassified cells on which a proposed operation is rated
_LARGEST_TABLE = 600  # cells in a new map; a larger one would overfit the sample
_MOST_RESULTS = 24  # distinct values of a new map, so that tables that read it stay small
_PURITY = 0.995  # a table cell is certain of a class that has this share of its weight


@dataclass(frozen=True)
class Proposal:
    """New gates and, unless `partner` is ONE, a new map of the last of them and the partner."""

    gain: float
    gates: tuple[Gate, ...]
    last: int
    partner: int


class Proposer:
    """Proposals are rated on *probes*: cells drawn in proportion to the probability that they give to wrong classes."""

    def __init__(self, state: State, classes: Sequence[Value], random: np.random.Generator) -> None:
        self.state, self.classes, self.random = state, classes, random
        self.widths = np.array([len(gate.domain) for gate in state.circuit])
        rivals = state.odds / state.odds.sum(axis=1, keepdims=True)
        rivals[np.arange(len(rivals)), state.targets] = 0
        mass = rivals.sum(axis=1) * state.weights
        chances = inclusion_chances(mass, _PROBES)
        probes = np.flatnonzero(random.random(len(mass)) < chances)
        cumulative = rivals[probes].cumsum(axis=1)
        wrong = (cumulative < random.random((len(probes), 1)) * cumulative[:, -1:]).sum(axis=1)
        self._cells = state.cells.scored[probes]
        self._values = state.values.take(self._cells, axis=1)
        self._pushes = (state.targets[probes], wrong, (mass / chances)[probes], len(classes))

    def maps(self) -> Iterator[Proposal]:
        """For each variable, the best map of it and another."""
        for index in range(TOKEN, len(self.widths)):
            gains = self._gains(self._values[index], self.widths[index])
            partner = int(gains[:index].argmax())
            if partner != ONE:
                yield Proposal(gains[partner], (), index, partner)

    def rate(self, gates: tuple[Gate, ...]) -> list[Proposal]:
        """The gates by themselves, and with the best map of the last one and an existing variable."""
        grown = self.state.extended(*gates)
        gains = self._gains(grown.values[-1, self._cells], len(gates[-1].domain))
        return [
            Proposal(gains[partner], gates, len(grown.circuit) - 1, partner) for partner in {ONE, int(gains.argmax())}
        ]

    def _gains(self, feature: Array, width: int) -> Array:
        spend(5e-5 + 5e-9 * self._values.size)
        gains = kernels.joint_gains(self._values, self.widths, feature, width, *self._pushes)
        return np.where(self.widths * width > _LARGEST_TABLE, 0, gains)

    def build(self, proposal: Proposal) -> State:
        """The state with the proposal's gates added, as yet without scores."""
        state = self.state.extended(*proposal.gates)
        if proposal.partner == ONE:
            return state
        counts = state.class_counts(proposal.last, proposal.partner)
        return state.extended(new_map(state.circuit, proposal.last, proposal.partner, _verdicts(counts)))

    def plain_heads(self) -> Iterator[tuple[Gate, ...]]:
        """The length, counts of equal, smaller and larger values, and copies from the neighbours."""
        circuit, size = self.state.circuit, self.widths[POSITION]
        yield (new_count(circuit, ONE, ONE, np.ones((1, 1))),)
        for index in range(TOKEN, len(circuit)):
            width = self.widths[index]
            yield (new_count(circuit, index, index, np.eye(width)),)
            if index == TOKEN or circuit[index].kind == SUM:
                below = np.tri(width, k=-1)
                yield from ((new_count(circuit, index, index, table),) for table in (below, below.T))
            for offset in (-1,) if self.state.cells.causal else (-1, 1):
                yield (new_copy(circuit, POSITION, POSITION, np.eye(size, k=offset), index),)

    def random_head(self) -> tuple[Gate, ...]:
        circuit, random = self.state.circuit, self.random
        queries, keys, source = (self._variable() for _ in range(3))
        roll = random.random()
        if roll < 0.5:
            queries, table = ONE, self._some_values(keys)[None]
        else:
            queries = keys if roll < 0.7 else queries
            shape = self.widths[queries], self.widths[keys]
            table = _equality(circuit, queries, keys) if random.random() < 0.7 else np.tri(*shape, k=-1)
        if random.random() < 0.5:
            return (new_count(circuit, queries, keys, table),)
        return (new_copy(circuit, queries, keys, table, keys if random.random() < 0.3 else source),)

    def _variable(self) -> int:
        return TOKEN if self.random.random() < 0.2 else int(self.random.integers(TOKEN, len(self.widths)))

    def _some_values(self, index: int) -> Array:
        """A random mask over a gate's codes: a few that occur or, for a count, all up to one."""
        codes = np.arange(self.widths[index])
        drawn = self.random.choice(self.state.values[index], self.random.choice([1, 1, 2, 3]))
        return codes <= drawn[0] if self.state.circuit[index].kind == SUM and len(drawn) > 1 else np.isin(codes, drawn)

    def signals(self, count: int) -> Iterator[tuple[Gate, ...]]:
        """A map that marks the places where a class is certain, and a head that looks for the nearest mark."""
        pairs = list(itertools.combinations(range(TOKEN, len(self.widths)), 2))
        for choice in self.random.permutation(len(pairs))[:count]:
            if self.widths[list(pairs[choice])].prod() <= _LARGEST_TABLE:
                yield from self.signal_of(self.state, *pairs[choice])

    def signal_of(self, state: State, first: int, second: int) -> Iterator[tuple[Gate, ...]]:
        counts = state.class_counts(first, second)
        totals = counts.sum(axis=2, keepdims=True)
        certain = (counts >= _PURITY * totals) & (totals > 0)
        label = int((certain * counts).sum(axis=(0, 1)).argmax())
        if certain[:, :, label].any():
            mark = new_map(state.circuit, first, second, certain[:, :, label])
            circuit, index = (*state.circuit, mark), len(state.circuit)
            head = new_copy(circuit, ONE, index, np.array([[0, 1]]), index)
            yield (*state.circuit[len(self.widths) :], mark, head)

    def pointers(self, count: int) -> Iterator[tuple[Gate, ...]]:
        """Heads that copy the answer from a token, each query matching the key that most often holds its answer."""
        for _ in range(count if self._answers_are_tokens else 0):
            keys, first = (POSITION if self.random.random() < 0.5 else self._variable() for _ in range(2))
            second = ONE if self.random.random() < 0.3 else self._variable()
            if self.widths[first] * self.widths[second] <= _LARGEST_TABLE:
                yield self._pointer(self.state, first, second, keys)

    def pointers_through(self, heads: Sequence[tuple[Gate, ...]]) -> Iterator[tuple[Gate, ...]]:
        """Pointers that use a new head over the inputs, as their key or in their query."""
        for gates in heads if self._answers_are_tokens else ():
            if max(gates[-1].inputs) <= POSITION:
                grown, new = self.state.extended(*gates), len(self.widths)
                for wiring in ((POSITION, ONE, new), (TOKEN, ONE, new), (POSITION, new, POSITION)):
                    yield (*gates, *self._pointer(grown, *wiring))

    @cached_property
    def _wanted_tokens(self) -> Array:
        codes = {token: code for code, token in enumerate(self.state.circuit[TOKEN].domain)}
        return np.array([codes.get(value, -1) for value in self.classes])[self.state.cells.targets]

    @property
    def _answers_are_tokens(self) -> bool:
        return self.state.cells.weights[self._wanted_tokens >= 0].sum() > 0.25

    def _pointer(self, state: State, first: int, second: int, keys: int) -> tuple[Gate, ...]:
        cells, circuit = state.cells, state.circuit
        rows, columns, width = (len(circuit[index].domain) for index in (first, second, keys))
        queries = state.values[first].astype(np.intp) * columns + state.values[second]
        votes, wanted = np.zeros((rows * columns, width)), self._wanted_tokens
        kernels.pointer_votes(
            queries, state.values[keys], cells.tokens, wanted, cells.weights, cells.bounds, cells.causal, votes
        )
        chosen = votes.argmax(axis=1)
        if second == ONE:
            return (new_copy(circuit, first, keys, np.eye(width)[chosen] * votes.any(axis=1, keepdims=True), TOKEN),)
        query = new_map(circuit, first, second, chosen.reshape(rows, columns))
        return query, new_copy(circuit, len(circuit), keys, np.eye(len(query.domain), width), TOKEN)


def _equality(circuit: Circuit, queries: int, keys: int) -> Array:
    return np.array([[key == query for key in circuit[keys].domain] for query in circuit[queries].domain])


def _verdicts(counts: Array) -> Array:
    """A new map's table: one code for each commonest class, and another where that class is not certain."""
    verdicts = 2 * counts.argmax(axis=2) + (counts.max(axis=2) < _PURITY * counts.sum(axis=2))
    mass = np.bincount(verdicts.ravel(), counts.sum(axis=2).ravel())
    ranks = np.argsort(np.argsort(-mass, kind="stable"))
    return np.where(counts.any(axis=2) & (ranks[verdicts] < _MOST_RESULTS), ranks[verdicts], 0)
