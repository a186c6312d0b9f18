"""A program under refinement, as a *circuit*: a list of gates, each one variable with a table and readout scores."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tprog.budget import spend
from tprog.data.encoding import Array
from tprog.program import Value
from tprog.refinement import kernels
from tprog.refinement.cells import Cells
from tprog.refinement.kernels import COPY, INPUT, MAP, SUM
from tprog.regression import class_odds, fit_scores

_RIDGE = 2e-6  # on the readout's scores, which keeps them finite where the classes are separable
_LASSO = 1e-6  # likewise, and makes most of them 0

ONE, TOKEN, POSITION = range(3)
"""The input gates. ONE is constant: its scores are the bias, and a sum of it is a count."""
INPUTS = 3

_LOWEST_SCORE = -30.0  # relative to a row's highest, so that products of odds stay within a float


@dataclass(frozen=True, eq=False)
class Gate:
    """One variable. `first`, `second` and `source` are the indices of earlier gates.

    `table` is [first, second]. A map's holds its result. A head's says which queries (first) match which keys
    (second), and the head copies or sums `source`.
    """

    kind: int
    domain: tuple[Value, ...]  # what each code stands for
    scores: Array  # [code, class]
    table: Array = field(default_factory=lambda: np.zeros((1, 1), np.uint8))
    first: int = ONE
    second: int = ONE
    source: int = ONE
    sees_start: bool = False
    votes: bool = True  # whether the readout uses it
    name: str | None = None  # of the variable that it started as, unless refinement added it

    @property
    def inputs(self) -> tuple[int, int, int]:
        return self.first, self.second, self.source


Circuit = tuple[Gate, ...]


def pack(circuit: Circuit) -> tuple[Array, Array]:
    """The wiring rows and the tables, as the kernels take them."""
    width = max(len(gate.domain) for gate in circuit)
    wiring = np.array([(g.kind, *g.inputs, not g.sees_start, len(g.domain) - 1) for g in circuit], np.int64)
    tables = np.zeros((len(circuit), width, width), np.uint8)
    for table, gate in zip(tables, circuit):
        table[: gate.table.shape[0], : gate.table.shape[1]] = gate.table
    return wiring, tables


def pack_scores(circuit: Circuit) -> Array:
    """[gate, code, class]"""
    scores = np.zeros((len(circuit), max(len(gate.domain) for gate in circuit), circuit[ONE].scores.shape[1]))
    for rows, gate in zip(scores, circuit):
        rows[: len(gate.scores)] = gate.scores
    return scores


def factors_of(scores: Array) -> Array:
    return np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), _LOWEST_SCORE))


@dataclass(frozen=True, eq=False)
class State:
    """A circuit with its values on some examples. `targets`, `weights` and `losses` cover the scored cells only."""

    circuit: Circuit
    cells: Cells
    values: Array  # [gate, cell]

    @classmethod
    def of(cls, circuit: Circuit, cells: Cells) -> "State":
        values = np.zeros((len(circuit), len(cells.tokens)), np.uint8)
        values[TOKEN], values[POSITION] = cells.tokens, cells.positions
        return cls(circuit, cells, values)._rerun(list(range(INPUTS, len(circuit))))

    def _rerun(self, gates: list[int]) -> "State":
        cells = self.cells
        spend(1e-4 + 1e-8 * len(gates) * len(cells.tokens))
        kernels.run_gates(*pack(self.circuit), np.array(gates, np.int64), self.values, cells.bounds, cells.causal)
        return self

    @property
    def operations(self) -> int:
        return len(self.circuit) - INPUTS

    def extended(self, *gates: Gate) -> "State":
        values = np.concatenate([self.values, np.empty((len(gates), self.values.shape[1]), np.uint8)])
        return State((*self.circuit, *gates), self.cells, values)._rerun(list(range(len(self.circuit), len(values))))

    def edited(self, circuit: Circuit, removed: int | None = None) -> "State":
        """The state after some gates were changed, as in `circuit`. `removed` is a gate that none reads any more."""
        stale: list[int] = []
        for index, (old, new) in enumerate(zip(self.circuit, circuit)):
            differs = old.table is not new.table or old.inputs != new.inputs or old.kind != new.kind
            if new.kind != INPUT and (differs or any(read in stale for read in new.inputs)):
                stale.append(index)
        state = State(circuit, self.cells, self.values.copy())._rerun(stale)
        if removed is None:
            return state
        new_index = [index - (index > removed) for index in range(len(circuit))]
        moved = [
            replace(gate, first=new_index[gate.first], second=new_index[gate.second], source=new_index[gate.source])
            for gate in circuit[:removed] + circuit[removed + 1 :]
        ]
        return State(tuple(moved), self.cells, np.delete(state.values, removed, axis=0))

    @cached_property
    def scored_values(self) -> Array:
        return self.values.take(self.cells.scored, axis=1)

    @cached_property
    def targets(self) -> Array:
        return self.cells.targets[self.cells.scored]

    @cached_property
    def weights(self) -> Array:
        return self.cells.weights[self.cells.scored]

    @cached_property
    def odds(self) -> Array:
        """[scored cell, class]: the readout's probabilities, up to a factor for each cell."""
        factors = factors_of(pack_scores(self.circuit))
        odds = np.empty((len(self.targets), factors.shape[2]))
        class_odds(self.scored_values, factors, odds)
        return odds

    @cached_property
    def losses(self) -> Array:
        totals = self.odds @ np.ones(self.odds.shape[1])
        return -np.log(np.maximum(self.odds[np.arange(len(totals)), self.targets] / totals, 1e-12))

    @cached_property
    def loss(self) -> float:
        return float(self.losses @ self.weights)

    @cached_property
    def error(self) -> float:
        return float((self.odds.argmax(axis=1) != self.targets) @ self.weights)

    def class_counts(self, first: int, second: int) -> Array:
        """[code of first, code of second, class]: the weight of the scored cells."""
        shape = len(self.circuit[first].domain), *self.circuit[second].scores.shape
        rows = self.scored_values[first].astype(np.intp) * shape[1] + self.scored_values[second]
        return np.bincount(rows * shape[2] + self.targets, self.weights, math.prod(shape)).reshape(shape)

    def fitted(self, passes: int, newest: int = 0) -> "State":
        """With the readout refitted. The `newest` gates get extra steps first."""
        voters = [index for index, gate in reversed(list(enumerate(self.circuit))) if gate.votes]
        order = np.array(voters[:newest] * 3 + voters * passes, np.int64)
        scores, odds = pack_scores(self.circuit), self.odds.copy()
        spend(2e-4 + 3e-9 * len(order) * odds.size)
        fit_scores(self.scored_values, scores, order, self.targets, self.weights, odds, _RIDGE, _LASSO)
        circuit = tuple(replace(gate, scores=rows[: len(gate.domain)]) for gate, rows in zip(self.circuit, scores))
        state = State(circuit, self.cells, self.values)
        state.__dict__.update(odds=odds, scored_values=self.scored_values, targets=self.targets, weights=self.weights)
        return state


def new_map(circuit: Circuit, first: int, second: int, table: Array) -> Gate:
    width = int(table.max()) + 1
    return Gate(MAP, tuple(range(width)), _no_scores(circuit, width), table.astype(np.uint8), first, second)


def new_copy(circuit: Circuit, queries: int, keys: int, table: Array, source: int) -> Gate:
    domain = circuit[source].domain
    return Gate(COPY, domain, _no_scores(circuit, len(domain)), table.astype(np.uint8), queries, keys, source)


def new_count(circuit: Circuit, queries: int, keys: int, table: Array) -> Gate:
    width = len(circuit[POSITION].domain) + 1
    return Gate(SUM, tuple(range(width)), _no_scores(circuit, width), table.astype(np.uint8), queries, keys)


def _no_scores(circuit: Circuit, width: int) -> Array:
    return np.zeros((width, circuit[ONE].scores.shape[1]))
