"""What every gradient learner is given and gives back, and the random draws that they share.

Every draw is a function of the seed and of the place in the run, so a resumed run draws what an unbroken one does.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

import numpy as np
import torch
from torch import Tensor

from tprog.gradient.recipes import Recipe
from tprog.training.devices import Device
from tprog.training.loop import Model


@dataclass(frozen=True)
class Plan:
    """A recipe, and how to run it."""

    recipe: Recipe
    seed: int = 0
    restarts: int = 1  # 0 lets the short recipe choose
    threads: int = 1
    device: Device = field(default_factory=Device)
    checkpoint: Path | None = None  # continued from, if it exists

    def seed_for(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=purpose).generate_state(1)[0])


@dataclass(frozen=True)
class Trained(Generic[Model]):
    """The model that was best on validation data, and its accuracy per token there."""

    model: Model
    accuracy: float
    finished: bool  # False when stopped by the monitor, with steps left to resume
    findings: dict[str, Any] = field(default_factory=dict)  # what the report shows of the training


class Batches:
    """The rows of the training examples that each step takes. `sizes` has the number of positions in each example."""

    def __init__(self, sizes: Tensor, plan: Plan) -> None:
        self._sizes, self._plan = sizes, plan
        self._epoch, self._order = (-1, -1), torch.empty(0)

    def at(self, restart: int, step: int) -> Tensor:
        sizes, recipe = self._sizes, self._plan.recipe
        epoch, batch = divmod(step, math.ceil(len(sizes) / recipe.batch_size))
        balance = recipe.balance_at((step - batch) / recipe.total_steps(len(sizes)))
        if (restart, epoch) != self._epoch:
            self._epoch, generator = (
                (restart, epoch),
                torch.Generator().manual_seed(self._plan.seed_for(restart, 0, epoch)),
            )
            if balance:
                weights = torch.bincount(sizes)[sizes].double() ** -balance
                self._order = torch.multinomial(weights, len(sizes), replacement=True, generator=generator)
            else:
                self._order = torch.randperm(len(sizes), generator=generator)
        return self._order[batch * recipe.batch_size : (batch + 1) * recipe.batch_size]
