"""A readout as a circuit. Its scores are too many for a `Choice`, so they are added in binary."""

from collections import defaultdict, deque
from collections.abc import Sequence

from tprog.program import Readout, Slope, Votes
from tprog.verification.proof.choices import Choice, Choices, fixed
from tprog.verification.proof.circuit import FALSE, BooleanCircuit

Bits = list[int]
"""Literals, from the lowest digit."""


def best_class(choices: Choices, readout: Readout, terms: Sequence[tuple[Votes | Slope, Choice]], slots: int) -> Choice:
    """The class with the highest total, over so many slots, of the bias and of each term on its choice."""
    count, circuit = len(readout.classes), choices.circuit
    rows = [choices.apply(lambda value, t=term: t.scores_for([value], count)[0], choice) for term, choice in terms]
    rows.append(fixed(tuple(slots * score for score in readout.bias)))
    totals = [_total(choices, rows, index) for index in range(count)]
    beats = {(a, b): _exceeds(circuit, totals[a], totals[b]) for a in range(count) for b in range(a)}
    wins = (
        circuit.all_of(beats[a, b] if b < a else -beats[b, a] for b in range(count) if b != a) for a in range(count)
    )
    return choices.of({value: [literal] for value, literal in zip(readout.classes, wins)})


def _total(choices: Choices, rows: Sequence[Choice], index: int) -> Bits:
    """One class's total. The least of each row is taken off all classes alike, which leaves nothing negative."""
    circuit, columns = choices.circuit, defaultdict[int, deque[int]](deque)
    for choice in rows:
        score = choices.apply(lambda row: row[index] - min(row), choice)
        for digit in range(max(value for value, _ in score).bit_length()):
            columns[digit].append(choices.flag(score, lambda value, digit=digit: value >> digit & 1))  # type: ignore[misc]
    bits: Bits = []
    while columns:
        column = columns.pop(len(bits), deque())
        while len(column) > 1:
            a, b, c = column.popleft(), column.popleft(), column.popleft() if column else FALSE
            column.append(circuit.differ(odd := circuit.differ(a, b), c))
            columns[len(bits) + 1].append(circuit.any_of([circuit.all_of([a, b]), circuit.all_of([odd, c])]))
        bits.append(column[0] if column else FALSE)
    return bits


def _exceeds(circuit: BooleanCircuit, first: Bits, second: Bits) -> int:
    exceeds, width = FALSE, max(len(first), len(second))
    for a, b in zip(*([*bits, *[FALSE] * (width - len(bits))] for bits in (first, second))):
        exceeds = circuit.any_of([circuit.all_of([a, -b]), circuit.all_of([circuit.any_of([a, -b]), exceeds])])
    return exceeds
