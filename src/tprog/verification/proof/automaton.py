"""`Automaton`: every row of a program's variables, for inputs of all lengths, as the paths through a finite graph."""

from collections.abc import Callable, Collection, Container, Hashable, Mapping
from functools import cache
from itertools import compress, count
from typing import Any, NamedTuple

from tprog.budget import spend
from tprog.grouping import grouped
from tprog.verification.proof.question import GaveUp

Cell = Mapping[Any, Any]
"""The variables at one position. Those of the prover have keys that are no strings, so no program's name hides one."""
Row = tuple[Any, ...]
"""The same, in the order of an automaton's names."""
Edge = tuple[int, Row, int]
Step = Callable[[Any, Cell], tuple[Any, Any]]
"""From a memory and a cell to the next memory, and a new variable's value."""

SECONDS_AN_EDGE = 2e-6

_MOST_EDGES = 60_000
_SECONDS_A_MOVE = 1e-5


def check_size(edges: int) -> None:
    if edges > _MOST_EDGES:
        raise GaveUp("their automaton is too large")


class Automaton(NamedTuple):
    """An edge holds the variables of one position. Every edge lies on a path from an initial state to a final one."""

    names: tuple[Hashable, ...]
    edges: Collection[Edge]
    initial: Collection[int]
    final: Collection[int]

    def cell(self, row: Row) -> Cell:
        return dict(zip(self.names, row))

    def cells(self) -> list[Cell]:
        return list(map(self.cell, dict.fromkeys(row for _, row, _ in self.edges)))

    def leaving(self) -> Mapping[int, list[tuple[Row, int]]]:
        return grouped((source, (row, target)) for source, row, target in self.edges)

    def with_scan(self, name: Hashable, step: Step, memory: Hashable, *, backward: bool = False) -> "Automaton":
        """The product with a transducer, which writes a new variable as it passes along the row."""
        if backward:
            return self._reversed().with_scan(name, step, memory)._reversed()

        @cache
        def move(held: Any, row: Row) -> tuple[Any, Any]:
            spend(_SECONDS_A_MOVE)
            return step(held, self.cell(row))

        leaving, states = self.leaving(), [(state, memory) for state in sorted(self.initial)]
        numbers, edges = dict(zip(states, count())), []
        for number, (state, held) in enumerate(states):
            spend(SECONDS_AN_EDGE * len(leaving[state]))
            for row, target in leaving[state]:
                after, value = move(held, row)
                if (reached := numbers.setdefault((target, after), len(states))) == len(states):
                    states.append((target, after))
                edges.append((number, (*row, value), reached))
            check_size(len(edges))
        final = {number for (state, _), number in numbers.items() if state in self.final}
        return Automaton((*self.names, name), edges, range(len(self.initial)), final)

    def projected(self, names: Container[Hashable]) -> "Automaton":
        """With only these variables, and with the states merged that they no longer tell apart."""
        kept = [name in names for name in self.names]
        edges = dict.fromkeys((a, tuple(compress(row, kept)), b) for a, row, b in self.edges)
        narrower = Automaton(tuple(compress(self.names, kept)), edges, self.initial, self.final)
        return narrower._quotient()._reversed()._quotient()._reversed()

    def _reversed(self) -> "Automaton":
        return Automaton(self.names, [(b, row, a) for a, row, b in self.edges], self.final, self.initial)

    def _quotient(self) -> "Automaton":
        """By bisimulation: blocks of states are split until, within each, the same rows lead to the same blocks."""
        labels: dict[Row, int] = {}  # numbers are quicker to hash than rows
        leaving = grouped((a, (labels.setdefault(row, len(labels)), b)) for a, row, b in self.edges)
        block, blocks = {state: int(state in self.final) for state in [*leaving, *self.final]}, 0
        while blocks < (blocks := len(set(block.values()))):
            spend(SECONDS_AN_EDGE * len(self.edges))
            numbers: dict[Hashable, int] = {}
            block = {
                state: numbers.setdefault((own, frozenset((n, block[b]) for n, b in leaving[state])), len(numbers))
                for state, own in block.items()
            }
        edges = dict.fromkeys((block[a], row, block[b]) for a, row, b in self.edges)
        return Automaton(self.names, edges, *({block[state] for state in ends} for ends in (self.initial, self.final)))
