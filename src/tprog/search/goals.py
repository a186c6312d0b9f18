"""Goals, which are values that some part of the program must compute, and plans, which combine their solutions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tprog.search.codes import PAD, UNSCORED, Codes, Indices, Mask, distinct
from tprog.search.cost import total_bits
from tprog.search.examples.grid import Grid
from tprog.search.language.terms import Term

Target = Callable[[Grid], Codes]
"""Gives the wanted values as [position, example], with `PAD` or `UNSCORED` where anything will do."""
Assembly = Callable[[Sequence[Term]], Iterable[Term]]
Step = tuple[Sequence[Target], Assembly]
"""What an inverse gives: simpler targets, and the way to combine their solutions."""


def only(scored: Mask, values: Codes | Mask) -> Codes:
    """A target that wants the values in the scored cells, and anything elsewhere."""
    return np.where(scored, values, np.int16(PAD)).astype(np.int16)


@dataclass(eq=False)
class Goal:
    """A target, with its best solution so far and that solution's error rate on the pool."""

    target: Target
    best: Term | None = None
    error_rate: float = 1.0
    leads: list[Term] = field(default_factory=list)  # the variables that predicted it best in the last round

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

    def choose(self, candidates: Iterable[Term], pool: Grid, known: set[Term]) -> None:
        """Sets `best` to whichever of it and the candidates has the shortest code, the `known` terms being free."""
        target = self.target(pool)
        wanted = target[target > UNSCORED]
        if not len(wanted):
            return
        labels = len(distinct(wanted)[0])
        rivals = dict.fromkeys([*([self.best] if self.best else []), *candidates])
        errors = {term: int(pool.wrong(term, target).sum()) for term in rivals}
        if errors:
            self.best = min(errors, key=lambda n: total_bits(n, errors[n], len(wanted), labels, known))
            self.error_rate = errors[self.best] / len(wanted)


@dataclass(eq=False)
class Plan:
    """`assemble` takes one solution for each goal, and gives the programs worth trying."""

    goals: Sequence[Goal]
    assemble: Assembly

    def outputs(self) -> Iterable[Term]:
        solutions = [goal.best for goal in self.goals if goal.best]
        return self.assemble(solutions) if len(solutions) == len(self.goals) else ()
