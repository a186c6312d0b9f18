"""A goal is a column that some part of the program must compute. A plan puts solved goals together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tprog.search.core.codes import BLANK, UNSCORED, Codes, Indices, Mask, distinct
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node
from tprog.search.core.tables import total_bits

Target = Callable[[Grid], Codes]
"""[position, example], with `PAD` or `UNSCORED` where anything will do."""


@dataclass(eq=False)
class Goal:
    target: Target
    best: Node | None = None
    error_rate: float = 1.0
    leads: list[Node] = field(default_factory=list)  # the variables that said most about it in the last round

    def wrong(self, node: Node, grid: Grid, target: Codes) -> Mask:
        return (target > UNSCORED) & (np.maximum(grid.values(node), BLANK) != target)

    def sample(self, grid: Grid, most: int, random: np.random.Generator) -> tuple[Indices, Codes]:
        """Some scored cells and their labels. If the best solution's mistakes are few, all are among them."""
        target = self.target(grid)
        cells = np.flatnonzero(target > UNSCORED)
        if len(cells) > most:
            priority = random.random(len(cells))
            if self.best is not None and (wrong := self.wrong(self.best, grid, target).ravel()[cells]).sum() < most / 4:
                priority -= wrong
            cells = cells[np.sort(np.argsort(priority)[:most])]
        return cells, target.ravel()[cells]

    def choose(self, candidates: Iterable[Node], pool: Grid, known: set[Node]) -> None:
        """Keeps the candidate, or the solution it has, with the shortest code on the pool."""
        target = self.target(pool)
        wanted = target[target > UNSCORED]
        if not len(wanted):
            return
        labels = len(distinct(wanted)[0])
        rivals = dict.fromkeys([*([self.best] if self.best else []), *candidates])
        errors = {node: int(self.wrong(node, pool, target).sum()) for node in rivals}
        if errors:
            self.best = min(errors, key=lambda n: total_bits(n, errors[n], len(wanted), labels, known))
            self.error_rate = errors[self.best] / len(wanted)


@dataclass(eq=False)
class Plan:
    """`assemble` takes one solution for each goal, and gives the programs worth trying."""

    goals: Sequence[Goal]
    assemble: Callable[[Sequence[Node]], Iterable[Node]]

    def solutions(self) -> list[Node]:
        return [goal.best for goal in self.goals if goal.best is not None]

    def outputs(self) -> Iterable[Node]:
        solutions = self.solutions()
        return self.assemble(solutions) if len(solutions) == len(self.goals) else ()
