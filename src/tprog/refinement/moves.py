"""The moves of the local search. Each takes a circuit's state on a sample, and returns one with a refitted readout."""

from collections.abc import Iterator, Sequence

import numpy as np

from tprog.program import Value
from tprog.progress import Monitor
from tprog.refinement.cells import Cells
from tprog.refinement.circuit import INPUTS, ONE, TOKEN, Circuit, State
from tprog.refinement.proposals import Proposal, Proposer
from tprog.refinement.stand_ins import muted, rewired, without
from tprog.refinement.table_editor import TableEditor

_SAMPLE_CELLS = 12_000  # in the sample on which a round compares its moves
_GATE_PRICE = 2e-4  # what an operation must take off the loss to be kept,
_GATE_PRICE_SHARE = 0.01  # plus this share of the loss, so that a poor program does not gather patches
_ENTRY_PRICE = 4e-6  # what a table entry must take off it, which keeps tables sparse
_RANDOM_HEADS = 120  # proposed at each step, beside the fixed ones
_SIGNALS = 30  # pairs of variables proposed for a map that marks where a class is certain
_POINTERS = 60  # heads proposed that copy the answer from a token
_TRIALS = 3  # of the best-rated proposals of each size are fitted, which is far slower than rating
_REWIRINGS = 6  # random ones tried in a round


def gate_price(state: State) -> float:
    """What a gate must take off the loss to be worth having."""
    return _GATE_PRICE + _GATE_PRICE_SHARE * state.loss


class Moves:
    def __init__(self, train: Cells, classes: Sequence[Value], monitor: Monitor, seed: int) -> None:
        self.train, self.classes, self.monitor = train, classes, monitor
        self.random = np.random.default_rng(seed)

    def first_sample(self, circuit: Circuit) -> State:
        cells = self.train.sample(np.ones(len(self.train)), _SAMPLE_CELLS, self.random)
        return State.of(circuit, cells).fitted(25)

    def resample(self, whole: State, cells: int = _SAMPLE_CELLS) -> State:
        """A fresh sample, half of it drawn in proportion to the examples' losses."""
        losses = np.bincount(self.train.example_of[self.train.scored], whole.losses, len(self.train))
        return State.of(whole.circuit, self.train.sample(losses + losses.mean(), cells, self.random)).fitted(3)

    def settle(self, whole: State) -> State:
        """Drops the readout terms that add little, and fits the rest to a larger sample."""
        state = self.resample(whole)
        price = gate_price(state) / 2
        for index in sorted(range(TOKEN, len(state.circuit)), key=lambda index: state.circuit[index].scores.std()):
            if state.circuit[index].votes and not self.monitor.expired():
                trial = muted(state, index).fitted(2)
                state = trial if trial.loss < state.loss + price and trial.error < state.error + price else state
        return self.resample(State(state.circuit, whole.cells, whole.values), 4 * _SAMPLE_CELLS).fitted(5)

    def shrink(self, state: State, most: int, price: float) -> State:
        """Removes gates while there are more than `most`, or one lowers the loss by less than `price`."""
        costs = [-np.inf] * len(state.circuit)  # what removing each gate adds to the loss, as last measured
        while state.operations and not self.monitor.expired():
            trials: dict[int, State] = {}
            while (index := INPUTS + int(np.argmin(costs[INPUTS:]))) not in trials and not self.monitor.expired():
                trials[index] = without(state, index).fitted(1)
                costs[index] = trials[index].loss - state.loss
            if index not in trials or (state.operations <= most and costs[index] > price):
                break
            state = trials[index].fitted(1)
            del costs[index]
        return state

    def edit_tables(self, state: State, newest: int | None = None) -> State:
        """Improves the tables of all gates, or of the `newest` few, last first."""
        editor = TableEditor(state, _ENTRY_PRICE, self.random)
        for index in list(reversed(range(INPUTS, len(state.circuit))))[:newest]:
            if not self.monitor.expired():
                editor.edit(index)
        return editor.result().fitted(2)

    def rewire(self, state: State) -> State:
        """Moves a few random inputs to similar gates, where that lowers the loss."""
        for _ in range(_REWIRINGS if state.operations else 0):
            if not self.monitor.expired():
                trial = rewired(state, self.random, int(self.random.integers(INPUTS, len(state.circuit)))).fitted(1)
                state = trial if trial.loss < state.loss else state
        return state

    def grow(self, state: State) -> State:
        """Adds the proposal that lowers the loss most, after the price of its gates."""
        proposer = Proposer(state, self.classes, self.random)
        by_size: dict[int, list[Proposal]] = {}
        for proposal in self._proposals(proposer):
            if self.monitor.expired():
                return state
            by_size.setdefault(len(proposal.gates) + (proposal.partner != ONE), []).append(proposal)
        trials = [
            proposer.build(proposal).fitted(1, newest=size)
            for size, proposals in by_size.items()
            for proposal in sorted(proposals, key=lambda proposal: -proposal.gain)[:_TRIALS]
        ]
        best = min(trials, key=lambda trial: trial.loss + gate_price(state) * trial.operations)
        return self.edit_tables(best.fitted(1), best.operations - state.operations)

    def _proposals(self, proposer: Proposer) -> Iterator[Proposal]:
        yield from proposer.maps()
        plain = list(proposer.plain_heads())
        heads = [*plain, *(proposer.random_head() for _ in range(_RANDOM_HEADS))]
        rated: list[Proposal] = []
        for proposal in (proposal for gates in heads for proposal in proposer.rate(gates)):
            rated.append(proposal)
            yield proposal
        signals, pointers = proposer.signals(_SIGNALS), proposer.pointers(_POINTERS)
        for gates in (*signals, *pointers, *proposer.pointers_through(plain)):
            yield from proposer.rate(gates)
        for proposal in sorted(rated, key=lambda proposal: -proposal.gain)[:10]:
            grown = proposer.state.extended(*proposal.gates)
            for partner in {TOKEN, proposal.partner} - {ONE}:
                for gates in proposer.signal_of(grown, proposal.last, partner):
                    yield from proposer.rate(gates)
