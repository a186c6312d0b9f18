"""The local search: rounds of growing, polishing, rewiring and shrinking, each on a fresh sample."""

from collections.abc import Iterator, Sequence

import numpy as np

from tprog.program import Value
from tprog.progress import Monitor
from tprog.search.local.cells import Cells
from tprog.search.local.circuit import INPUTS, ONE, TOKEN, Circuit, State
from tprog.search.local.grower import Grower, Proposal
from tprog.search.local.polisher import Polisher
from tprog.search.local.stand_ins import muted, rewired, without

_SAMPLE = 12_000  # cells
_ENTRY_PRICE = 4e-6  # in nats a token, like the loss
_RANDOM_HEADS = 120
_SIGNALS = 30
_POINTERS = 60
_REWIRINGS = 6
_TRIALS = 3  # proposals of each size that are really tried


def node_price(state: State) -> float:
    """What a node must take off the loss to earn its place."""
    return 2e-4 + 0.01 * state.loss


class Climber:
    def __init__(self, train: Cells, classes: Sequence[Value], monitor: Monitor, seed: int) -> None:
        self.train, self.classes, self.monitor = train, classes, monitor
        self.random = np.random.default_rng(seed)

    def first_sample(self, circuit: Circuit) -> State:
        cells = self.train.sample(np.ones(len(self.train.bounds) - 1), _SAMPLE, self.random)
        return State.of(circuit, cells).fitted(25)

    def resample(self, whole: State, cells: int = _SAMPLE) -> State:
        """Half of the sample goes to the examples that the circuit finds hard."""
        losses = np.bincount(self.train.example_of[self.train.scored], whole.losses, len(self.train.bounds) - 1)
        return State.of(whole.circuit, self.train.sample(losses + losses.mean(), cells, self.random)).fitted(3)

    def settle(self, whole: State) -> State:
        """With only the readout terms that earn their place, fitted to a larger sample."""
        state = self.resample(whole)
        price = node_price(state) / 2
        for index in sorted(range(TOKEN, len(state.circuit)), key=lambda index: state.circuit[index].scores.std()):
            if state.circuit[index].votes and not self.monitor.expired():
                trial = muted(state, index).fitted(2)
                state = trial if trial.loss < state.loss + price and trial.error < state.error + price else state
        return self.resample(State(state.circuit, whole.cells, whole.values), 4 * _SAMPLE).fitted(5)

    def shrink(self, state: State, most: int, price: float) -> State:
        """Removes nodes while there are more than `most`, or one lowers the loss by less than `price`."""
        costs = [-np.inf] * len(state.circuit)  # as last measured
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

    def polish(self, state: State, newest: int | None = None) -> State:
        polisher = Polisher(state, _ENTRY_PRICE, self.random)
        for index in list(reversed(range(INPUTS, len(state.circuit))))[:newest]:
            if not self.monitor.expired():
                polisher.polish(index)
        return polisher.result().fitted(2)

    def rewire(self, state: State) -> State:
        for _ in range(_REWIRINGS if state.operations else 0):
            if not self.monitor.expired():
                trial = rewired(state, self.random, int(self.random.integers(INPUTS, len(state.circuit)))).fitted(1)
                state = trial if trial.loss < state.loss else state
        return state

    def grow(self, state: State, price: float) -> State:
        """Adds the proposal that lowers the loss most, at `price` a node."""
        grower = Grower(state, self.classes, self.random)
        by_size: dict[int, list[Proposal]] = {}
        for proposal in self._proposals(grower):
            if self.monitor.expired():
                return state
            by_size.setdefault(len(proposal.nodes) + (proposal.partner != ONE), []).append(proposal)
        trials = [
            grower.build(proposal).fitted(1, newest=size)
            for size, proposals in by_size.items()
            for proposal in sorted(proposals, key=lambda proposal: -proposal.gain)[:_TRIALS]
        ]
        best = min(trials, key=lambda trial: trial.loss + price * trial.operations)
        return self.polish(best.fitted(1), best.operations - state.operations)

    def _proposals(self, grower: Grower) -> Iterator[Proposal]:
        yield from grower.maps()
        plain = list(grower.plain_heads())
        heads = [*plain, *(grower.random_head() for _ in range(_RANDOM_HEADS))]
        rated = [proposal for nodes in heads for proposal in grower.rate(nodes)]
        yield from rated
        for nodes in (*grower.signals(_SIGNALS), *grower.pointers(_POINTERS), *grower.pointers_through(plain)):
            yield from grower.rate(nodes)
        for proposal in sorted(rated, key=lambda proposal: -proposal.gain)[:10]:
            grown = grower.state.extended(*proposal.nodes)
            for partner in {TOKEN, proposal.partner} - {ONE}:
                for nodes in grower.signal_of(grown, proposal.last, partner):
                    yield from grower.rate(nodes)
