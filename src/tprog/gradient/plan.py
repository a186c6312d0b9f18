"""What every gradient learner is given and gives back, and the part of training that a recipe decides.

Every draw is a function of the seed and of the place in the run, so a resumed run draws what an unbroken one does.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.recipes import Recipe
from tprog.progress import Monitor, Update
from tprog.training.devices import Device, Result, single_threaded_workers
from tprog.training.loop import Model, Trainer

BETA1 = 0.9  # Adam's


@dataclass(frozen=True)
class Plan:
    """A recipe, and how to run it."""

    recipe: Recipe
    seed: int = 0
    restarts: int = 1  # 0 lets the short recipe choose
    threads: int = 1
    device: Device = field(default_factory=Device)
    checkpoint: Path | None = None  # continued from, if it exists
    pool: Any = None  # of the `threads`, within `run`

    def seed_for(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self.seed, spawn_key=purpose).generate_state(1)[0])

    def run(self, train: Callable[["Plan", Monitor], Result], monitor: Monitor) -> Result:
        """Calls `train` with a plan that has the device to use, and a pool of threads."""

        def train_on(device: Device, monitor: Monitor) -> Result:
            with single_threaded_workers(self.threads) as pool:
                return train(replace(self, device=device, pool=pool), monitor)

        return self.device.run(train_on, monitor)


class Trained(NamedTuple, Generic[Model]):
    """The model that was best on validation data, and its accuracy per token there."""

    model: Model
    accuracy: float
    finished: bool  # False when stopped by the monitor, with steps left to resume
    findings: dict[str, Any]  # what the report shows of the training


class RecipeTrainer(Trainer[Model]):
    """Takes its length and its batches from a plan. `sizes` has the number of positions in each training example."""

    loss: float | None = None
    shows_total = True  # of its steps, in its progress

    def __init__(self, sizes: Tensor, plan: Plan, monitor: Monitor) -> None:
        self.sizes, self.plan, self.recipe = sizes, plan, plan.recipe
        self._epoch, self._batches = (-1, -1), tuple[Tensor, ...]()
        super().__init__(plan.recipe.total_steps(len(sizes)), monitor, plan.device, plan.restarts, plan.checkpoint)

    def trained(self) -> Trained[Model]:
        spend()
        self.run()
        return Trained(self.best, self.best_validation.accuracy, self.finished, self.findings())

    def findings(self) -> dict[str, Any]:
        return {}

    def progress(self, step: int) -> float:
        return max(0, step) / max(1, self.steps - 1)

    def batch_at(self, step: int) -> Tensor:
        """The rows of the training examples that this step takes."""
        sizes, recipe = self.sizes, self.recipe
        epoch, batch = divmod(step, math.ceil(len(sizes) / recipe.batch_size))
        if self._epoch != (self.restart, epoch):
            generator = torch.Generator().manual_seed(self.plan.seed_for(self.restart, 0, epoch))
            if balance := recipe.balance_at((step - batch) / self.steps):
                weights = sizes.bincount()[sizes].double() ** -balance
                order = weights.multinomial(len(sizes), replacement=True, generator=generator)
            else:
                order = torch.randperm(len(sizes), generator=generator)
            self._epoch, self._batches = (self.restart, epoch), order.split(recipe.batch_size)
        return self._batches[batch]

    def report(self, validated: bool) -> None:
        """Progress counts the steps of all models, so that it moves at an even pace."""
        recipe, accuracy = self.recipe, self.best_validation.accuracy
        each, taken = (recipe.model_steps(self.steps, step) for step in (self.steps, self.step))
        figures = accuracy if accuracy >= 0 else None, None, self.loss, recipe.temperature(self.progress(self.step - 1))
        done, total = self.restart * each + taken, self.restarts * each if self.shows_total else None
        self.monitor.report(Update("training", done, total, *figures, lambda: copy.deepcopy(self.leader())))
