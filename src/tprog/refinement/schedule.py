"""The order of refinement: improve within a budget of operations, then shrink through ever smaller sizes."""

from dataclasses import dataclass, field
from random import Random

from tprog.data.examples import Dataset
from tprog.jit import is_compiled
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.refinement import kernels
from tprog.refinement.cells import Cells
from tprog.refinement.circuit import TOKEN, Circuit, State
from tprog.refinement.conversion import MAX_CODES, to_circuit
from tprog.refinement.moves import Moves, gate_price
from tprog.refinement.outputs import with_answer_table, with_readout

_ROUNDS = 10  # a fixed number, so that a seed repeats its result
_MOST_SCORES = 3_000_000  # cells times classes over the examples used, which bounds time and memory
_SETBACK = 1.1  # a round may end at this multiple of the best loss, to escape a local minimum
_DESCENT = 0.7  # each smaller member of the front keeps this share of the operations


def search_nearby(program: Program, dataset: Dataset, most: int, monitor: Monitor, seed: int) -> list[Program]:
    """Programs of at most `most` operations, or none if this one is not made of small tables."""
    classes = dataset.classes
    if not 0 < len(classes) <= MAX_CODES or (circuit := to_circuit(program, classes)) is None:
        return []
    count = _MOST_SCORES // (max(8, len(classes)) * program.layout.size(dataset.max_length))
    examples = Random(seed).sample(dataset.train, min(count, len(dataset.train)))
    train, validation = (
        Cells.of(part, program, circuit[TOKEN].domain, classes)
        for part in (examples, dataset.validation[:count] or examples)
    )
    if not is_compiled(kernels.try_edit):
        monitor.say("Compiling refinement for this machine. Only the first run has to wait for this.")
    run = _Run(Moves(train, classes, monitor, seed), validation, program, most)
    if (best := run.climb(circuit)) is not None:
        run.descend(best)
    return [found for found in run.found if len(found.operations) <= most]


@dataclass
class _Run:
    moves: Moves
    validation: Cells
    template: Program
    most: int  # operations
    found: list[Program] = field(default_factory=list)
    table_error: float = 1.0  # of the best program whose answer is one table

    def climb(self, circuit: Circuit) -> State | None:
        """Runs the rounds. Returns the best circuit's state on all training examples, or None if no round finished."""
        moves, monitor, rounds = self.moves, self.moves.monitor, _ROUNDS
        state, best, accuracy = moves.first_sample(circuit), None, 0.0
        for number in range(rounds):
            for _ in range(2):
                state = moves.grow(state)
            if state.error < 1e-3:
                self._try_answer_table(state, State.of(state.circuit, moves.train))
            state = moves.edit_tables(moves.rewire(moves.shrink(state, self.most, gate_price(state))))
            if monitor.expired():
                break
            whole = State.of(state.circuit, moves.train)
            if best is None or whole.loss < best.loss:
                best, accuracy = whole, 1 - State.of(state.circuit, self.validation).error
                self.found.append(with_readout(whole, moves.classes, self.template))
                monitor.show(self.found[-1])
            monitor.report(Update("refining", number + 1, rounds, accuracy, best.operations, best.loss))
            if not whole.error or not self.table_error:
                return whole
            state = moves.resample(whole if whole.loss < _SETBACK * best.loss + gate_price(best) else best)
        return best

    def descend(self, whole: State) -> None:
        """Adds ever smaller programs to `found`: by one gate at a time while they stay exact, then in larger steps."""
        moves = self.moves
        while not moves.monitor.expired():
            state = moves.settle(whole)
            whole = State.of(state.circuit, moves.train)
            self.found.append(with_readout(whole, moves.classes, self.template))
            self._try_answer_table(state, whole)
            if not whole.operations:
                break
            most = int(_DESCENT * whole.operations) if whole.error > 1e-4 else whole.operations - 1
            state = moves.resample(whole)
            state = moves.shrink(state, most, gate_price(state))
            if most and state.error:
                state = moves.shrink(moves.grow(state), most, gate_price(state))
            whole = State.of(moves.edit_tables(state).circuit, moves.train)

    def _try_answer_table(self, sample: State, whole: State) -> None:
        program, error = with_answer_table(sample, whole, self.moves.classes, self.template)
        self.table_error = min(self.table_error, error)
        self.found.append(program)
