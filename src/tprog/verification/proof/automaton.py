"""`Automaton`: every row of a program's variables, for inputs of all lengths, as the paths through a finite graph."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from tprog.budget import spend
from tprog.verification.proof.question import GaveUp

Cell = Mapping[str, Any]
"""The variables at one position."""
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


@dataclass(frozen=True)
class Automaton:
    """An edge holds the variables of one position. Every edge lies on a path from a first state to a last."""

    names: tuple[str, ...]
    edges: Collection[Edge]
    first: frozenset[int]
    last: frozenset[int]

    def cells(self) -> list[Cell]:
        return [dict(zip(self.names, values)) for values in dict.fromkeys(values for _, values, _ in self.edges)]

    def leaving(self) -> Mapping[int, list[tuple[Row, int]]]:
        found = defaultdict(list)
        for source, values, target in self.edges:
            found[source].append((values, target))
        return found

    def with_scan(self, name: str, step: Step, memory: Hashable, *, backward: bool = False) -> Self:
        """With a new variable, which a machine of finite memory writes as it passes along the row."""
        if backward:
            return self._reversed().with_scan(name, step, memory)._reversed()
        leaving, moves = self.leaving(), dict[tuple[Any, Row], tuple[Any, Any]]()
        states = [(state, memory) for state in sorted(self.first)]
        numbers, edges = {pair: number for number, pair in enumerate(states)}, list[Edge]()
        for number, (state, held) in enumerate(states):
            spend(SECONDS_AN_EDGE * len(leaving[state]))
            for values, target in leaving[state]:
                if (held, values) not in moves:
                    spend(_SECONDS_A_MOVE)
                    moves[held, values] = step(held, dict(zip(self.names, values)))
                after, value = moves[held, values]
                if (target, after) not in numbers:
                    numbers[target, after] = len(states)
                    states.append((target, after))
                edges.append((number, (*values, value), numbers[target, after]))
            check_size(len(edges))
        last = frozenset(number for (state, _), number in numbers.items() if state in self.last)
        return type(self)((*self.names, name), edges, frozenset(range(len(self.first))), last)

    def keeping(self, names: Iterable[str]) -> Self:
        """With only these variables, and with the states merged that they no longer tell apart."""
        kept = [index for index, name in enumerate(self.names) if name in set(names)]
        edges = dict.fromkeys((a, tuple(values[index] for index in kept), b) for a, values, b in self.edges)
        narrower = type(self)(tuple(self.names[index] for index in kept), edges, self.first, self.last)
        return narrower._merged()._reversed()._merged()._reversed()

    def _reversed(self) -> Self:
        return type(self)(self.names, [(b, values, a) for a, values, b in self.edges], self.last, self.first)

    def _merged(self) -> Self:
        """One state for those from which the same edges lead to states that are alike in turn."""
        labels: dict[Row, int] = {}
        leaving = {state: list[tuple[int, int]]() for a, _, b in self.edges for state in (a, b)}
        for source, values, target in self.edges:
            leaving[source].append((labels.setdefault(values, len(labels)), target))
        group, count = {state: int(state in self.last) for state in leaving}, 0
        while count < (count := len(set(group.values()))):
            spend(SECONDS_AN_EDGE * len(self.edges))
            numbers: dict[Hashable, int] = {}
            outlooks = {s: (group[s], frozenset((label, group[t]) for label, t in out)) for s, out in leaving.items()}
            group = {state: numbers.setdefault(outlook, len(numbers)) for state, outlook in outlooks.items()}
        edges = dict.fromkeys((group[a], values, group[b]) for a, values, b in self.edges)
        return type(self)(self.names, edges, *(frozenset(map(group.__getitem__, s)) for s in (self.first, self.last)))
