"""Letting one variable stand in for another: to remove a node, or to move one wire."""

from dataclasses import replace

import numpy as np

from tprog.search.local.cells import Array
from tprog.search.local.circuit import ONE, Node, State
from tprog.search.local.kernels import COPY, MAP, SUM


def joint_counts(first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    return np.bincount(first.astype(np.intp) * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape)


def stand_ins(state: State, index: int, before: int) -> list[tuple[int, Array]]:
    """Nodes before `before`, best predictors of this one first, each with its counts [their code, this code]."""
    width = len(state.circuit[index].domain)
    options = [
        (other, joint_counts(state.values[other], state.values[index], (len(node.domain), width)))
        for other, node in enumerate(state.circuit[:before])
        if other != index
    ]
    return sorted(options, key=lambda option: -option[1].max(axis=1).sum() * (1.02 if option[0] == ONE else 1))


def without(state: State, index: int) -> State:
    """The state with a node gone. Its readers, and its scores, pass to the variable that predicts it best."""
    circuit = list(state.circuit)
    readers = [reader for reader, node in enumerate(circuit) if index in node.inputs]
    for reader in readers:
        _redirect(circuit, reader, index, *stand_ins(state, index, reader)[0])
    _hand_over_scores(state, circuit, index)
    return state.edited(tuple(circuit), removed=index)


def muted(state: State, index: int) -> State:
    """The state with a node left out of the readout."""
    circuit = list(state.circuit)
    _hand_over_scores(state, circuit, index)
    circuit[index] = replace(circuit[index], scores=np.zeros_like(circuit[index].scores), votes=False)
    return State(tuple(circuit), state.cells, state.values)


def _hand_over_scores(state: State, circuit: list[Node], index: int) -> None:
    heir, counts = next(
        (other, counts)
        for other, counts in stand_ins(state, index, len(circuit))
        if circuit[other].votes and circuit[other].domain is state.circuit[other].domain
    )
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    circuit[heir] = replace(circuit[heir], scores=circuit[heir].scores + shares @ circuit[index].scores)


def rewired(state: State, random: np.random.Generator, reader: int) -> State:
    """The state with one of a node's inputs read from a variable much like it."""
    circuit = list(state.circuit)
    old = int(random.choice(circuit[reader].inputs[: 2 if circuit[reader].kind == MAP else 3]))
    options = stand_ins(state, old, reader)
    _redirect(circuit, reader, old, *options[random.integers(min(3, len(options)))])
    return state.edited(tuple(circuit))


def _redirect(circuit: list[Node], reader: int, old: int, new: int, counts: Array) -> None:
    if len(counts) != len(circuit[new].domain):  # the stand-in was itself just changed
        new, counts = ONE, counts.sum(axis=0, keepdims=True)
    meanings = counts.argmax(axis=1)
    if circuit[reader].kind == SUM and circuit[reader].source == old:
        circuit[reader] = replace(circuit[reader], source=ONE)
    _translate(circuit, reader, old, new, meanings)


def _translate(circuit: list[Node], reader: int, old: int, new: int, meanings: Array) -> None:
    """Makes `reader` read `new`, whose code c is taken for the old code `meanings[c]`."""
    node = circuit[reader]
    if node.first == old:
        node = replace(node, first=new, table=node.table[meanings])
    if node.second == old:
        node = replace(node, second=new, table=node.table[:, meanings])
    copied = node.kind == COPY and node.source == old
    if copied:
        node = replace(node, source=new, domain=circuit[new].domain, scores=node.scores[meanings])
    circuit[reader] = node
    if copied:
        for later in range(reader + 1, len(circuit)):
            _translate(circuit, later, reader, reader, meanings)
