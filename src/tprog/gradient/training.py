"""The training loop: anneal, score the discrete model now and then, keep the best, and survive a kill.

Every random draw is a function of the seed, the restart and the step, so a resumed run equals an unbroken one.
"""

import copy
import math
import time
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from tprog.gradient.checkpoints import damaged, load_state, load_tensors, save_tensors
from tprog.gradient.choices import Gumbel
from tprog.gradient.devices import single_threaded_workers
from tprog.gradient.settings import Recipe
from tprog.progress import Monitor, Update

Model = TypeVar("Model", bound=nn.Module)

_POSITIONS_PER_PART = 2048
_SECONDS_BETWEEN_CHECKPOINTS = 5
_STEPS_BETWEEN_REPORTS = 10


class Objective(Protocol[Model]):
    """What to train, and on what."""

    @property
    def sizes(self) -> Tensor:
        """The number of positions of each training example."""

    def build(self) -> Model:
        """A newly initialised model. PyTorch's global generator is seeded during the call."""

    def loss(self, model: Model, rows: Tensor, choose: Gumbel) -> Tensor:
        """The mean over these training examples."""

    def validate(self, model: Model) -> float:
        """The discretised model's score on validation data, from 0 to 1."""

    def fits_training_data(self, model: Model) -> bool:
        """Asked only of a model whose validation score is 1."""


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    seed: int = 0
    restarts: int = 1
    threads: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    checkpoint: Path | None = None  # continued from, if it exists


@dataclass(frozen=True)
class Trained(Generic[Model]):
    model: Model
    accuracy: float
    finished: bool  # False when stopped by the monitor, with steps left to resume


def train(objective: Objective[Model], plan: Plan, monitor: Monitor) -> Trained[Model]:
    with single_threaded_workers(plan.threads) as pool:
        return _Trainer(objective, plan, monitor, pool).run()


class _Trainer(Generic[Model]):
    def __init__(self, objective: Objective[Model], plan: Plan, monitor: Monitor, pool: Executor) -> None:
        self.objective, self.plan, self.monitor, self.pool = objective, plan, monitor, pool
        self.steps = plan.recipe.total_steps(len(objective.sizes))
        self.done = 0  # steps, over all restarts
        self.best_accuracy, self.exact = -1.0, False
        self._start(0)
        self.best = copy.deepcopy(self.model)
        if plan.checkpoint is not None and plan.checkpoint.exists():
            self._restore(plan.checkpoint)

    def run(self) -> Trained[Model]:
        recipe, total = self.plan.recipe, self.steps * self.plan.restarts
        saved = time.monotonic()
        while self.done < total and not self.exact and not self.monitor.expired():
            restart, step = divmod(self.done, self.steps)
            if restart != self.restart:
                self._start(restart)
            progress = step / max(1, self.steps - 1)
            loss = self._step(step, progress)
            self.done += 1
            if due := (step + 1) * recipe.validations // self.steps > step * recipe.validations // self.steps:
                self._validate()
            if due or step % _STEPS_BETWEEN_REPORTS == 0:
                accuracy = self.best_accuracy if self.best_accuracy >= 0 else None
                self.monitor.report(
                    Update("training", self.done, total, accuracy, None, float(loss), recipe.temperature(progress))
                )
            if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
                saved = time.monotonic()
        self._save()
        finished = self.exact or self.done == total
        if not finished:
            self._validate()
        return Trained(self.best, self.best_accuracy, finished)

    def _seed(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self.plan.seed, spawn_key=(self.restart, *purpose)).generate_state(1)[0])

    def _start(self, restart: int) -> None:
        self.restart = restart
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed())
            self.model = self.objective.build().to(self.plan.device)
        self.parameters = {name: value for name, value in self.model.named_parameters() if value.requires_grad}
        recipe = self.plan.recipe
        groups = [
            {"params": [value for name, value in self.parameters.items() if recipe.rate_of(name) == rate], "rate": rate}
            for rate in sorted(set(map(recipe.rate_of, self.parameters)))
        ]
        self.optimiser = torch.optim.Adam(groups, betas=(0.9, recipe.beta2), fused=True)
        self.epoch: tuple[int, Tensor] = (-1, torch.empty(0))

    def _batch(self, step: int) -> Tensor:
        sizes, recipe = self.objective.sizes, self.plan.recipe
        epoch, batch = divmod(step, math.ceil(len(sizes) / recipe.batch_size))
        if epoch != self.epoch[0]:
            generator = torch.Generator().manual_seed(self._seed(epoch))
            if recipe.length_balance:
                weights = torch.bincount(sizes)[sizes].double() ** -recipe.length_balance
                self.epoch = epoch, torch.multinomial(weights, len(sizes), replacement=True, generator=generator)
            else:
                self.epoch = epoch, torch.randperm(len(sizes), generator=generator)
        return self.epoch[1][batch * recipe.batch_size : (batch + 1) * recipe.batch_size]

    def _step(self, step: int, progress: float) -> Tensor:
        recipe, device, parameters = self.plan.recipe, self.plan.device, list(self.parameters.values())
        rows = self._batch(step)
        sizes = self.objective.sizes[rows]
        count = 1 if device.type != "cpu" else math.ceil(len(rows) * int(sizes.max()) / _POSITIONS_PER_PART)
        parts = rows[sizes.argsort(descending=True, stable=True)].chunk(count)  # similar lengths pad less

        def gradients(number: int) -> tuple[Tensor, ...]:
            shared, own = (torch.Generator(device).manual_seed(self._seed(step, part)) for part in (0, 1 + number))
            choose = Gumbel(recipe.temperature(progress), shared, own, recipe.choice_noise, recipe.noise)
            loss = self.objective.loss(self.model, parts[number], choose) * (len(parts[number]) / len(rows))
            return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

        loss, *totals = (sum(terms[1:], terms[0]) for terms in zip(*self.pool.map(gradients, range(len(parts)))))
        for parameter, total in zip(parameters, totals):
            parameter.grad = total.contiguous()
        for group in self.optimiser.param_groups:
            group["lr"] = group["rate"] * recipe.rate_at(progress)
        self.optimiser.step()
        return loss

    def _validate(self) -> None:
        accuracy = self.objective.validate(self.model)
        if accuracy >= self.best_accuracy:
            self.best, self.best_accuracy = copy.deepcopy(self.model), accuracy
        if accuracy == 1 and self.plan.recipe.stops_when_exact:
            self.exact = self.objective.fits_training_data(self.model)

    def _save(self) -> None:
        if self.plan.checkpoint is None:
            return
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best.state_dict().items()}
        for name, parameter in self.parameters.items():
            tensors |= {f"adam/{name}/{key}": value for key, value in self.optimiser.state[parameter].items()}
        header = {"done": self.done, "restart": self.restart, "accuracy": self.best_accuracy, "exact": self.exact}
        save_tensors(self.plan.checkpoint, "checkpoint", tensors, header)

    def _restore(self, path: Path) -> None:
        tensors, header = load_tensors(path, "checkpoint")

        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        try:
            self.done, self.best_accuracy, self.exact = header["done"], header["accuracy"], header["exact"]
            self._start(header["restart"])
        except KeyError as error:
            raise damaged(path, f"no {error}") from error
        load_state(self.model, under("model/"), path)
        load_state(self.best, under("best/"), path)
        for name, parameter in self.parameters.items():
            self.optimiser.state[parameter] = {k: v.to(parameter.device) for k, v in under(f"adam/{name}/").items()}
