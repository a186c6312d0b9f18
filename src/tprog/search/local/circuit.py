"""The program under refinement: a list of nodes over small codes, each with its readout scores."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tprog.program import Value
from tprog.regression import class_odds, fit_scores
from tprog.search.local import kernels
from tprog.search.local.cells import Array, Cells
from tprog.search.local.kernels import COPY, INPUT, MAP, SUM

ONE, TOKEN, POSITION = range(3)
"""The input nodes. ONE is constant: its scores are the bias, and a sum of it is a count."""
INPUTS = 3

_RIDGE = 2e-6
_LASSO = 1e-6
_LOWEST_SCORE = -30.0  # relative to a row's highest, so that products of odds stay within a float


@dataclass(frozen=True, eq=False)
class Node:
    """A map's `table` is [first, second]. A head's is [query, key], and it copies or sums `source`."""

    kind: int
    domain: tuple[Value, ...]  # what each code stands for
    scores: Array  # [code, class]
    table: Array = field(default_factory=lambda: np.zeros((1, 1), np.uint8))
    first: int = ONE
    second: int = ONE
    source: int = ONE
    sees_start: bool = False
    votes: bool = True

    @property
    def inputs(self) -> tuple[int, int, int]:
        return self.first, self.second, self.source


Circuit = tuple[Node, ...]


def pack(circuit: Circuit) -> tuple[Array, Array]:
    """The wiring rows and the tables, as the kernels take them."""
    width = max(len(node.domain) for node in circuit)
    wiring = np.array([(n.kind, *n.inputs, not n.sees_start, len(n.domain) - 1) for n in circuit], np.int64)
    tables = np.zeros((len(circuit), width, width), np.uint8)
    for table, node in zip(tables, circuit):
        table[: node.table.shape[0], : node.table.shape[1]] = node.table
    return wiring, tables


def pack_scores(circuit: Circuit) -> Array:
    scores = np.zeros((len(circuit), max(len(node.domain) for node in circuit), circuit[ONE].scores.shape[1]))
    for rows, node in zip(scores, circuit):
        rows[: len(node.scores)] = node.scores
    return scores


def factors_of(scores: Array) -> Array:
    return np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), _LOWEST_SCORE))


@dataclass(frozen=True, eq=False)
class State:
    """A circuit, run on some examples."""

    circuit: Circuit
    cells: Cells
    values: Array  # [node, cell]

    @classmethod
    def of(cls, circuit: Circuit, cells: Cells) -> "State":
        values = np.zeros((len(circuit), len(cells.tokens)), np.uint8)
        values[TOKEN], values[POSITION] = cells.tokens, cells.positions
        return cls(circuit, cells, values)._rerun(list(range(INPUTS, len(circuit))))

    def _rerun(self, nodes: list[int]) -> "State":
        cells = self.cells
        kernels.run_nodes(*pack(self.circuit), np.array(nodes, np.int64), self.values, cells.bounds, cells.causal)
        return self

    @property
    def operations(self) -> int:
        return len(self.circuit) - INPUTS

    def extended(self, *nodes: Node) -> "State":
        values = np.concatenate([self.values, np.empty((len(nodes), self.values.shape[1]), np.uint8)])
        return State((*self.circuit, *nodes), self.cells, values)._rerun(list(range(len(self.circuit), len(values))))

    def edited(self, circuit: Circuit, removed: int | None = None) -> "State":
        """The state of a circuit of the same nodes, some changed, without the `removed` one that none reads."""
        stale: list[int] = []
        for index, (old, new) in enumerate(zip(self.circuit, circuit)):
            differs = old.table is not new.table or old.inputs != new.inputs or old.kind != new.kind
            if new.kind != INPUT and (differs or any(read in stale for read in new.inputs)):
                stale.append(index)
        state = State(circuit, self.cells, self.values.copy())._rerun(stale)
        if removed is None:
            return state
        moved = [
            replace(
                n,
                first=n.first - (n.first > removed),
                second=n.second - (n.second > removed),
                source=n.source - (n.source > removed),
            )
            for index, n in enumerate(circuit)
            if index != removed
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
        """[scored cell, class]"""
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

    def fitted(self, passes: int, newest: int = 0) -> "State":
        """With the readout refitted. The `newest` nodes get extra steps first."""
        voters = [index for index, node in reversed(list(enumerate(self.circuit))) if node.votes]
        order = np.array(voters[:newest] * 3 + voters * passes, np.int64)
        scores, odds = pack_scores(self.circuit), self.odds.copy()
        fit_scores(self.scored_values, scores, order, self.targets, self.weights, odds, _RIDGE, _LASSO)
        circuit = tuple(replace(node, scores=rows[: len(node.domain)]) for node, rows in zip(self.circuit, scores))
        state = State(circuit, self.cells, self.values)
        state.__dict__.update(odds=odds, scored_values=self.scored_values, targets=self.targets, weights=self.weights)
        return state


def new_map(circuit: Circuit, first: int, second: int, table: Array) -> Node:
    width = int(table.max()) + 1
    return Node(MAP, tuple(range(width)), _no_scores(circuit, width), table.astype(np.uint8), first, second)


def new_copy(circuit: Circuit, queries: int, keys: int, table: Array, source: int) -> Node:
    domain = circuit[source].domain
    return Node(COPY, domain, _no_scores(circuit, len(domain)), table.astype(np.uint8), queries, keys, source)


def new_count(circuit: Circuit, queries: int, keys: int, table: Array) -> Node:
    width = len(circuit[POSITION].domain) + 1
    return Node(SUM, tuple(range(width)), _no_scores(circuit, width), table.astype(np.uint8), queries, keys)


def _no_scores(circuit: Circuit, width: int) -> Array:
    return np.zeros((width, circuit[ONE].scores.shape[1]))
