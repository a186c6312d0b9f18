"""Coordinate descent on a circuit's tables, one map entry or predicate row at a time, under a fixed readout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tprog.budget import spend
from tprog.data.encoding import Array
from tprog.refinement import kernels
from tprog.refinement.circuit import State, factors_of, pack, pack_scores
from tprog.refinement.kernels import COPY, MAP

_EDITED_ROWS = 100  # of one table are edited in a round,
_EDIT_OPTIONS = 16  # each in this many ways, which bounds the time for a large table


class TableEditor:
    """An edit is kept if it lowers the loss plus `price` for each entry that the table has to list."""

    def __init__(self, state: State, price: float, random: np.random.Generator) -> None:
        self.state, self.price, self.random = state, price, random
        self.wiring, self.tables = pack(state.circuit)
        self.values = state.values.copy()
        cells = state.cells
        odds, losses = np.ones((len(cells.tokens), state.odds.shape[1])), np.zeros(len(cells.tokens))
        odds[cells.scored], losses[cells.scored] = state.odds, state.losses
        factors = factors_of(pack_scores(state.circuit))
        self._run = self.values, self.values.copy(), cells.bounds, cells.causal
        self._readout = factors, cells.targets, cells.weights, odds, losses

    def result(self) -> State:
        circuit = tuple(
            replace(gate, table=table[: gate.table.shape[0], : gate.table.shape[1]].copy())
            for gate, table in zip(self.state.circuit, self.tables)
        )
        return State(circuit, self.state.cells, self.values)

    def edit(self, index: int) -> None:
        (self._edit_map if self.state.circuit[index].kind == MAP else self._edit_head)(index)

    def _edit_map(self, index: int) -> None:
        gate, table = self.state.circuit[index], self.tables[index]
        width = gate.table.shape[1]
        codes = self.values[gate.first].astype(np.uint16) * width + self.values[gate.second]
        groups = list(self._examples_by_code(codes))
        usual = np.bincount([table[divmod(code, width)] for code, _ in groups]).argmax()
        results = np.flatnonzero(np.bincount(self.values[index]))
        for code, examples in groups:
            cell = divmod(code, width)
            best = (0.0, old := table[cell])
            for result in self._some(results[results != old]):
                table[cell] = result
                best = min(best, (self._change(index, examples, int(result != usual) - int(old != usual)), result))
            table[cell] = best[1] if best[0] < 0 else old
            if best[0] < 0:
                self._try(index, examples, keep=True)

    def _edit_head(self, index: int) -> None:
        gate = self.state.circuit[index]
        keys = np.flatnonzero(np.bincount(self.values[gate.second]))
        for query, examples in self._examples_by_code(self.values[gate.first]):
            row = self.tables[index, query]
            old, best_change, best_row = row.copy(), 0.0, None
            for option in _row_options(old, self._some(keys), single=gate.kind == COPY or old.sum() <= 1):
                row[:] = option
                change = self._change(index, examples, int(option.sum()) - int(old.sum()))
                if change < best_change:
                    best_change, best_row = change, option
            row[:] = old if best_row is None else best_row
            if best_row is not None:
                self._try(index, examples, keep=True)

    def _change(self, index: int, examples: Array, more_entries: int) -> float:
        cost = self.price * (more_entries + 0.1)  # the tenth keeps an edit from being made for nothing
        return cost + self._try(index, examples, -cost, keep=False)

    def _try(self, index: int, examples: Array, allowance: float = 0.0, *, keep: bool) -> float:
        spend(1e-5 + 2e-7 * len(examples))
        return kernels.try_edit(self.wiring, self.tables, index, examples, *self._run, *self._readout, allowance, keep)

    def _some(self, options: Array) -> list[int]:
        most = _EDIT_OPTIONS
        return (options if len(options) <= most else self.random.choice(options, most, replace=False)).tolist()

    def _examples_by_code(self, codes: Array) -> Iterator[tuple[int, Array]]:
        """Codes that occur, each with the examples that it occurs in."""
        order = np.argsort(codes, kind="stable")
        distinct, starts = np.unique(codes[order], return_index=True)
        groups = np.split(self.state.cells.example_of[order], starts[1:])
        for group in self.random.permutation(len(groups))[:_EDITED_ROWS]:
            examples = groups[group]
            yield int(distinct[group]), examples[np.concatenate([[True], examples[1:] != examples[:-1]])]


def _row_options(row: Array, keys: list[int], single: bool) -> Iterator[Array]:
    """The row with one key more or fewer, with one key alone, or with none."""
    for key in keys:
        toggled = row.copy()
        toggled[key] ^= 1
        yield toggled
        if single and row.any() and not row[key]:
            yield (np.arange(len(row)) == key).astype(np.uint8)
    if np.count_nonzero(row) > 1:
        yield np.zeros_like(row)
