"""Removing or rewiring a gate, by letting the gate that predicts its values best stand in for it."""

from dataclasses import replace

import numpy as np

from tprog.data.encoding import Array
from tprog.refinement.circuit import ONE, Gate, State
from tprog.refinement.kernels import COPY, MAP, SUM


def _joint_counts(first: Array, second: Array, shape: tuple[int, int]) -> Array:
    return np.bincount(first.astype(np.intp) * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def stand_ins(state: State, index: int, before: int) -> list[tuple[int, Array]]:
    """Gates before `before`, best predictors of this one first, each with its counts [their code, this code]."""
    width = len(state.circuit[index].domain)
    options = [
        (other, _joint_counts(state.values[other], state.values[index], (len(gate.domain), width)))
        for other, gate in enumerate(state.circuit[:before])
        if other != index
    ]
    return sorted(options, key=lambda option: -option[1].max(axis=1).sum() * (1.02 if option[0] == ONE else 1))


def without(state: State, index: int) -> State:
    """The state with a gate gone. Its readers, and its scores, pass to the variable that predicts it best."""
    circuit = list(state.circuit)
    readers = [reader for reader, gate in enumerate(circuit) if index in gate.inputs]
    for reader in readers:
        _redirect(circuit, reader, index, *stand_ins(state, index, reader)[0])
    _hand_over_scores(state, circuit, index)
    return state.edited(tuple(circuit), removed=index)


def muted(state: State, index: int) -> State:
    """The state with a gate left out of the readout."""
    circuit = list(state.circuit)
    _hand_over_scores(state, circuit, index)
    circuit[index] = replace(circuit[index], scores=np.zeros_like(circuit[index].scores), votes=False)
    return State(tuple(circuit), state.cells, state.values)


def _hand_over_scores(state: State, circuit: list[Gate], index: int) -> None:
    """Adds the gate's expected scores to those of the voting gate that predicts it best."""
    heir, counts = next(
        (other, counts)
        for other, counts in stand_ins(state, index, len(circuit))
        if circuit[other].votes and circuit[other].domain is state.circuit[other].domain
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    circuit[heir] = replace(circuit[heir], scores=circuit[heir].scores + shares @ circuit[index].scores)


def rewired(state: State, random: np.random.Generator, reader: int) -> State:
    """The state with one of a gate's inputs read from a variable much like it."""
    circuit = list(state.circuit)
    old = int(random.choice(circuit[reader].inputs[: 2 if circuit[reader].kind == MAP else 3]))
    options = stand_ins(state, old, reader)
    _redirect(circuit, reader, old, *options[random.integers(min(3, len(options)))])
    return state.edited(tuple(circuit))


def _redirect(circuit: list[Gate], reader: int, old: int, new: int, counts: Array) -> None:
    if len(counts) != len(circuit[new].domain):  # the stand-in was itself just changed
        new, counts = ONE, counts.sum(axis=0, keepdims=True)
    meanings = counts.argmax(axis=1)
    if circuit[reader].kind == SUM and circuit[reader].source == old:
        circuit[reader] = replace(circuit[reader], source=ONE)
    _translate(circuit, reader, old, new, meanings)


def _translate(circuit: list[Gate], reader: int, old: int, new: int, meanings: Array) -> None:
    """Makes `reader` read `new`, whose code c is taken for the old code `meanings[c]`."""
    gate = circuit[reader]
    if gate.first == old:
        gate = replace(gate, first=new, table=gate.table[meanings])
    if gate.second == old:
        gate = replace(gate, second=new, table=gate.table[:, meanings])
    copied = gate.kind == COPY and gate.source == old
    if copied:
        gate = replace(gate, source=new, domain=circuit[new].domain, scores=gate.scores[meanings])
    circuit[reader] = gate
    if copied:
        for later in range(reader + 1, len(circuit)):
            _translate(circuit, later, reader, reader, meanings)
