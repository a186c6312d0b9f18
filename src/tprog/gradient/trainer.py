"""The steps that train a Transformer Program: Adam on Gumbel-softmax samples, at a falling temperature.

Every random draw is a function of the seed and of the place in the run, so a resumed run equals an unbroken one.
"""

import math
from concurrent.futures import Executor
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol

import numpy as np
import torch
from torch import Tensor

from tprog.deadline import check_deadline
from tprog.gradient.choices import Gumbel
from tprog.gradient.settings import Recipe
from tprog.progress import Monitor, Update
from tprog.training.devices import seeded, single_threaded_workers
from tprog.training.loop import Model, Trainer, Validation

_POSITIONS_PER_PART = 2048  # a CPU splits a batch into parts of about this size, which threads take one at a time
_STEPS_BETWEEN_REPORTS = 10


class Objective(Protocol[Model]):
    """One kind of model, with its training and validation examples."""

    sizes: Tensor  # [training examples]: the number of positions in each

    def build(self) -> Model:
        """A newly initialised model. PyTorch's global generator is seeded during the call."""

    def loss(self, model: Model, rows: Tensor, choose: Gumbel) -> Tensor:
        """The mean loss over these training examples."""

    def validate(self, model: Model) -> Validation: ...

    def fits_training_data(self, model: Model) -> bool:
        """Asked only if the recipe `stops_when_exact`."""
        return False


@dataclass(frozen=True)
class Plan:
    """A recipe, and how to run it."""

    recipe: Recipe
    seed: int = 0
    restarts: int = 1
    threads: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    checkpoint: Path | None = None  # continued from, if it exists


@dataclass(frozen=True)
class Trained(Generic[Model]):
    """The model that was best on validation data, and its accuracy per token there."""

    model: Model
    accuracy: float
    finished: bool  # False when stopped by the monitor, with steps left to resume


def train(objective: Objective[Model], plan: Plan, monitor: Monitor) -> Trained[Model]:
    with single_threaded_workers(plan.threads) as pool:
        check_deadline()  # a process's first optimiser takes seconds to load
        trainer = _GumbelTrainer(objective, plan, monitor, pool)
        check_deadline()
        trainer.run()
        if not trainer.finished:  # after the checkpoint is saved, so that a resumed run keeps what an unbroken one does
            trainer.validate_and_keep_best()
    return Trained(trainer.best, trainer.best_validation.accuracy, trainer.finished)


class _GumbelTrainer(Trainer[Model]):
    def __init__(self, objective: Objective[Model], plan: Plan, monitor: Monitor, pool: Executor) -> None:
        self.objective, self.plan, self.recipe, self.pool = objective, plan, plan.recipe, pool
        steps = plan.recipe.total_steps(len(objective.sizes))
        super().__init__(steps, monitor, plan.restarts, plan.recipe.auditions, plan.checkpoint)

    def build(self) -> tuple[Model, torch.optim.Adam]:
        with seeded(self._seed()):
            model = self.objective.build().to(self.plan.device)
        self.epoch, self.order = -1, torch.empty(0)
        groups: dict[float, list[Tensor]] = {}
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                groups.setdefault(self.recipe.rate_factor(name), []).append(parameter)
        options = [{"params": parameters, "factor": factor} for factor, parameters in groups.items()]
        return model, torch.optim.Adam(options, betas=(0.9, self.recipe.beta2), fused=True)

    def take_step(self) -> None:
        recipe, device, progress = self.recipe, self.plan.device, self.step / max(1, self.steps - 1)
        self.temperature = recipe.temperature(progress)
        parameters = [parameter for group in self.optimiser.param_groups for parameter in group["params"]]
        rows = self._batch()
        sizes = self.objective.sizes[rows]
        count = 1 if device.type != "cpu" else math.ceil(len(rows) * int(sizes.max()) / _POSITIONS_PER_PART)
        parts = rows[sizes.argsort(descending=True, stable=True)].chunk(count)  # similar lengths pad less

        def loss_and_gradients(number: int) -> tuple[Tensor, ...]:
            shared, own = (torch.Generator(device).manual_seed(self._seed(self.step, key)) for key in (0, 1 + number))
            choose = Gumbel(self.temperature, shared, own, *recipe.noise(progress))
            loss = self.objective.loss(self.model, parts[number], choose) * (len(parts[number]) / len(rows))
            return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

        contexts = [copy_context() for _ in parts]  # which carry the deadline to the threads
        by_part = self.pool.map(lambda number: contexts[number].run(loss_and_gradients, number), range(len(parts)))
        self.loss, *gradients = (sum(terms[1:], terms[0]) for terms in zip(*by_part))
        for parameter, gradient in zip(parameters, gradients):
            parameter.grad = gradient.contiguous()
        for group in self.optimiser.param_groups:
            group["lr"] = group["factor"] * recipe.rate_at(progress)
        self.optimiser.step()

    def is_validation_due(self) -> bool:
        return self.step * self.recipe.validations % self.steps < self.recipe.validations

    def validate(self, model: Model) -> Validation:
        return self.objective.validate(model)

    def is_exact(self) -> bool:
        return self.recipe.stops_when_exact and self.objective.fits_training_data(self.model)

    def report(self, validated: bool) -> None:
        if validated or self.step % _STEPS_BETWEEN_REPORTS == 1:
            per_restart = self.steps + (self.auditions - 1) * self.audition_steps
            done = self.restart * per_restart + self.candidate * self.audition_steps + self.step
            total, accuracy = per_restart * self.restarts, self.best_validation.accuracy
            shown = accuracy if accuracy >= 0 else None
            self.monitor.report(Update("training", done, total, shown, None, float(self.loss), self.temperature))

    def _seed(self, *purpose: int) -> int:
        key = (self.restart, self.candidate, *purpose)
        return int(np.random.SeedSequence(self.plan.seed, spawn_key=key).generate_state(1)[0])

    def _batch(self) -> Tensor:
        """The rows of the training examples that this step takes."""
        sizes, batch_size = self.objective.sizes, self.recipe.batch_size
        epoch, batch = divmod(self.step, math.ceil(len(sizes) / batch_size))
        if epoch != self.epoch:
            self.epoch, generator = epoch, torch.Generator().manual_seed(self._seed(epoch))
            if self.recipe.length_balance:
                weights = torch.bincount(sizes)[sizes].double() ** -self.recipe.length_balance
                self.order = torch.multinomial(weights, len(sizes), replacement=True, generator=generator)
            else:
                self.order = torch.randperm(len(sizes), generator=generator)
        return self.order[batch * batch_size : (batch + 1) * batch_size]
