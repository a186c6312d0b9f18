"""The order of refinement: climb within a budget of operations, then descend through smaller sizes."""

from dataclasses import dataclass, field
from random import Random

from tprog.data.examples import Dataset
from tprog.jit import is_compiled
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.search.local import kernels
from tprog.search.local.answers import best_plain_answer, with_plain_answer, with_readout
from tprog.search.local.cells import Cells
from tprog.search.local.circuit import TOKEN, Circuit, State
from tprog.search.local.climber import Climber, node_price
from tprog.search.local.conversion import MAX_CODES, to_circuit

ROUNDS = 10
_MOST_SCORES = 3_000_000  # cells times classes, over the training examples that are used
_SETBACK = 1.1  # a round whose loss ends above this share of the best is undone
_DESCENT = 0.7


def search_nearby(program: Program, dataset: Dataset, most: int, monitor: Monitor, seed: int) -> list[Program] | None:
    """Programs of at most `most` operations, or None if this one is not made of small tables."""
    classes = dataset.classes
    if not 0 < len(classes) <= MAX_CODES or (circuit := to_circuit(program, classes)) is None:
        return None
    count = _MOST_SCORES // (max(8, len(classes)) * program.layout.size(dataset.max_length))
    examples = Random(seed).sample(dataset.train, min(count, len(dataset.train)))
    train, validation = (
        Cells.of(part, program, circuit[TOKEN].domain, classes)
        for part in (examples, dataset.validation[:count] or examples)
    )
    if not is_compiled(kernels.try_edit):
        monitor.say("Compiling refinement for this machine. Only the first run has to wait for this.")
    run = _Run(Climber(train, classes, monitor, seed), validation, program, most)
    if (best := run.climb(circuit)) is not None:
        run.descend(best)
    return [found for found in run.found if len(found.operations) <= most]


@dataclass
class _Run:
    climber: Climber
    validation: Cells
    template: Program
    most: int
    found: list[Program] = field(default_factory=list)
    plain_error: float = 1.0  # of the best program whose answer is one table

    def climb(self, circuit: Circuit) -> State | None:
        """The best state on all training examples."""
        climber, monitor = self.climber, self.climber.monitor
        state, best, accuracy = climber.first_sample(circuit), None, 0.0
        for number in range(ROUNDS):
            for _ in range(2):
                state = climber.grow(state, node_price(state))
            if state.error < 1e-3:
                self._try_plain_answer(state, State.of(state.circuit, climber.train))
            state = climber.polish(climber.rewire(climber.shrink(state, self.most, node_price(state))))
            if monitor.expired():
                break
            whole = State.of(state.circuit, climber.train)
            if best is None or whole.loss < best.loss:
                best, accuracy = whole, 1 - State.of(state.circuit, self.validation).error
                self.found.append(with_readout(whole, climber.classes, self.template))
                monitor.show(self.found[-1])
            monitor.report(Update("refining", number + 1, ROUNDS, accuracy, best.operations, best.loss))
            if not whole.error or not self.plain_error:
                return whole
            state = climber.resample(whole if whole.loss < _SETBACK * best.loss + node_price(best) else best)
        return best

    def descend(self, whole: State) -> None:
        """One node at a time while nothing is lost, and then in longer strides."""
        climber = self.climber
        while not climber.monitor.expired():
            state = climber.settle(whole)
            whole = State.of(state.circuit, climber.train)
            self.found.append(with_readout(whole, climber.classes, self.template))
            self._try_plain_answer(state, whole)
            if not whole.operations:
                break
            most = int(_DESCENT * whole.operations) if whole.error > 1e-4 else whole.operations - 1
            state = climber.resample(whole)
            state = climber.shrink(state, most, node_price(state))
            if most and state.error:
                state = climber.shrink(climber.grow(state, node_price(state)), most, node_price(state))
            whole = State.of(climber.polish(state).circuit, climber.train)

    def _try_plain_answer(self, sample: State, whole: State) -> None:
        answer = best_plain_answer(sample, whole)
        self.plain_error = min(self.plain_error, answer.error)
        self.found.append(with_plain_answer(whole, answer, self.climber.classes, self.template))
