"""A readout as a circuit. Its scores have too many values for a literal each, so they are added in binary."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, zip_longest
from operator import and_

from tprog.program import Readout
from tprog.verification.proof.circuit import FALSE
from tprog.verification.proof.values import Symbolic, SymbolicCircuit

Bits = list[int]
"""Literals, from the lowest digit."""


def best_class(circuit: SymbolicCircuit, readout: Readout, rows: Sequence[Symbolic]) -> Symbolic:
    """The first class with the highest total. A row's values have a score for each class."""
    totals = [_total(circuit, rows, index) for index in range(len(readout.classes))]
    wins: list[Bits] = [[] for _ in totals]  # each class's, against each other
    for earlier, later in combinations(range(len(totals)), 2):
        exceeds = FALSE
        for a, b in zip_longest(totals[later], totals[earlier], fillvalue=FALSE):
            exceeds = circuit.any_of(circuit.all_of(a, -b), circuit.all_of(circuit.any_of(a, -b), exceeds))
        wins[earlier].append(-exceeds)
        wins[later].append(exceeds)
    return circuit.union((value, circuit.all_of(*own)) for value, own in zip(readout.classes, wins))


def _total(circuit: SymbolicCircuit, rows: Sequence[Symbolic], index: int) -> Bits:
    """One class's total, by full adders. Each row's least is taken off all classes alike, so nothing is negative."""
    both, either = circuit.all_of, circuit.any_of

    def xor(a: int, b: int) -> int:
        return either(both(a, -b), both(-a, b))

    scores = [circuit.apply(lambda row: row[index] - min(row), row) for row in rows]
    bits: Bits = []
    carries: Bits = []
    while (scores := [score for score in scores if max(score)[0] >> len(bits)]) or carries:
        digits = [circuit.holds(partial(and_, 1 << len(bits)), score) for score in scores]
        column, carries = digits + carries, []
        while len(column) > 1:
            a, b, c = [*column, FALSE][:3]
            column = [*column[3:], xor(odd := xor(a, b), c)]
            carries.append(either(both(a, b), both(odd, c)))
        bits += column
    return bits
