"""Goals, which are values that some part of the program must compute, and plans, which combine their solutions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tprog.search.core.code_lengths import total_bits
from tprog.search.core.codes import PAD, UNSCORED, Codes, Indices, Mask, distinct
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node

Target = Callable[[Grid], Codes]
"""Gives the wanted values as [position, example], with `PAD` or `UNSCORED` where anything will do."""
Assembly = Callable[[Sequence[Node]], Iterable[Node]]
Step = tuple[Sequence[Target], Assembly]
"""What an inverse gives: simpler targets, and the way to combine their solutions."""


def only(scored: Mask, values: Codes | Mask) -> Codes:
    """A target that wants the values in the scored cells, and anything elsewhere."""
    return np.where(scored, values, np.int16(PAD)).astype(np.int16)


@dataclass(eq=False)
class Goal:
    """A target, with its best solution so far and that solution's error rate on the pool."""

    target: Target
    best: Node | None = None
    error_rate: float = 1.0
    leads: list[Node] = field(default_factory=list)  # the variables that predicted it best in the last round

    def sample(self, grid: Grid, most: int, random: np.random.Generator) -> tuple[Indices, Codes]:
        """Some scored cells and their labels. If the best solution's mistakes are few, all are among them."""
        target = self.target(grid)
        cells = np.flatnonzero(target > UNSCORED)
        if len(cells) > most:
            priority = random.random(len(cells))
            if self.best is not None and (wrong := grid.wrong(self.best, target).ravel()[cells]).sum() < most / 4:
                priority -= wrong
            cells = cells[np.sort(np.argsort(priority)[:most])]
        return cells, target.ravel()[cells]

    def choose(self, candidates: Iterable[Node], pool: Grid, known: set[Node]) -> None:
        """Sets `best` to whichever of it and the candidates has the shortest code, the `known` nodes being free."""
        target = self.target(pool)
        wanted = target[target > UNSCORED]
        if not len(wanted):
            return
        labels = len(distinct(wanted)[0])
        rivals = dict.fromkeys([*([self.best] if self.best else []), *candidates])
        errors = {node: int(pool.wrong(node, target).sum()) for node in rivals}
        if errors:
            self.best = min(errors, key=lambda n: total_bits(n, errors[n], len(wanted), labels, known))
            self.error_rate = errors[self.best] / len(wanted)


@dataclass(eq=False)
class Plan:
    """`assemble` takes one solution for each goal, and gives the programs worth trying."""

    goals: Sequence[Goal]
    assemble: Assembly

    def outputs(self) -> Iterable[Node]:
        solutions = [goal.best for goal in self.goals if goal.best]
        return self.assemble(solutions) if len(solutions) == len(self.goals) else ()
