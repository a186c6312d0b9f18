"""The training loop: anneal, score the discrete model now and then, keep the best, and survive a kill.

Every random draw is a function of the seed, the restart and the step, so a resumed run equals an unbroken one.
"""

import copy
import math
import time
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from tprog.gradient.choices import Gumbel
from tprog.gradient.settings import Recipe
from tprog.progress import Monitor, Update
from tprog.training.checkpoints import damaged, load_state, load_tensors, save_tensors
from tprog.training.devices import single_threaded_workers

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
        self.audition_steps = self.steps // 10 if plan.recipe.auditions > 1 else 0
        self.best_accuracy, self.exact = -1.0, False
        self.accuracy = -1.0  # of the model in training, when last validated
        self.leader: tuple[float, dict[str, Tensor]] = (-1.0, {})  # the best audition so far, and its state
        self._start(restart=0, candidate=0)
        self.best = copy.deepcopy(self.model)
        if plan.checkpoint is not None and plan.checkpoint.exists():
            self._restore(plan.checkpoint)
        self.saved = time.monotonic()

    def run(self) -> Trained[Model]:
        while not self._stopped() and not self._finished():
            if self.step == self.steps:
                self._start(self.restart + 1, 0)
            auditioning = self.step < self.audition_steps
            self._train_until(self.audition_steps if auditioning else self.steps)
            if auditioning and self.step == self.audition_steps:
                self._judge_audition()
        self._save()
        finished = self._finished()
        if not finished:
            self._validate()
        return Trained(self.best, self.best_accuracy, finished)

    def _stopped(self) -> bool:
        return self.exact or self.monitor.expired()

    def _finished(self) -> bool:
        return self.exact or (self.restart + 1, self.step) == (self.plan.restarts, self.steps)

    def _judge_audition(self) -> None:
        """Whether a model finds a good circuit is mostly settled in its first steps, so several get to try."""
        if self.accuracy > self.leader[0]:
            self.leader = self.accuracy, self._state()
        if self.candidate + 1 < self.plan.recipe.auditions:
            self._start(self.restart, self.candidate + 1)
        else:
            self._load(self.leader[1])
            self.leader = -1.0, {}

    def _train_until(self, end: int) -> None:
        recipe = self.plan.recipe
        while self.step < end and not self._stopped():
            step, progress = self.step, self.step / max(1, self.steps - 1)
            loss = self._step(step, progress)
            self.step += 1
            due = self.step == end or self.step * recipe.validations % self.steps < recipe.validations
            if due:
                self._validate()
            if due or step % _STEPS_BETWEEN_REPORTS == 0:
                self._report(float(loss), recipe.temperature(progress))
            if self.step < end and time.monotonic() - self.saved > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()

    def _report(self, loss: float, temperature: float) -> None:
        each = self.steps + (self.plan.recipe.auditions - 1) * self.audition_steps
        done = self.restart * each + self.candidate * self.audition_steps + self.step
        accuracy = self.best_accuracy if self.best_accuracy >= 0 else None
        self.monitor.report(Update("training", done, each * self.plan.restarts, accuracy, None, loss, temperature))

    def _seed(self, *purpose: int) -> int:
        key = (self.restart, self.candidate, *purpose)
        return int(np.random.SeedSequence(self.plan.seed, spawn_key=key).generate_state(1)[0])

    def _start(self, restart: int, candidate: int) -> None:
        self.restart, self.candidate, self.step = restart, candidate, 0
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed())
            self.model = self.objective.build().to(self.plan.device)
        self.parameters = [(name, value) for name, value in self.model.named_parameters() if value.requires_grad]
        recipe = self.plan.recipe
        groups = [
            {"params": [value for name, value in self.parameters if recipe.rate_of(name) == rate], "rate": rate}
            for rate in sorted({recipe.rate_of(name) for name, _ in self.parameters})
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
        recipe, device, parameters = self.plan.recipe, self.plan.device, [value for _, value in self.parameters]
        rows = self._batch(step)
        sizes = self.objective.sizes[rows]
        count = 1 if device.type != "cpu" else math.ceil(len(rows) * int(sizes.max()) / _POSITIONS_PER_PART)
        parts = rows[sizes.argsort(descending=True, stable=True)].chunk(count)  # similar lengths pad less

        def gradients(number: int) -> tuple[Tensor, ...]:
            shared, own = (torch.Generator(device).manual_seed(self._seed(step, part)) for part in (0, 1 + number))
            choose = Gumbel(recipe.temperature(progress), shared, own, *recipe.noise(progress))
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
        self.accuracy = accuracy = self.objective.validate(self.model)
        if accuracy >= self.best_accuracy:
            self.best, self.best_accuracy = copy.deepcopy(self.model), accuracy
        if accuracy == 1 and self.plan.recipe.stops_when_exact:
            self.exact = self.objective.fits_training_data(self.model)

    def _state(self) -> dict[str, Tensor]:
        """The model in training and its optimiser."""
        tensors = _prefixed("model/", self.model.state_dict())
        for name, parameter in self.parameters:
            tensors |= _prefixed(f"adam/{name}/", self.optimiser.state[parameter])
        return {name: tensor.clone() for name, tensor in tensors.items()}

    def _load(self, tensors: Mapping[str, Tensor]) -> None:
        load_state(self.model, _under("model/", tensors), self.plan.checkpoint)
        for name, parameter in self.parameters:
            moments = _under(f"adam/{name}/", tensors)
            self.optimiser.state[parameter] = {key: value.to(parameter.device) for key, value in moments.items()}

    def _save(self) -> None:
        self.saved = time.monotonic()
        if self.plan.checkpoint is None:
            return
        tensors = self._state() | _prefixed("best/", self.best.state_dict()) | _prefixed("leader/", self.leader[1])
        place = {"restart": self.restart, "candidate": self.candidate, "step": self.step}
        found = {"accuracy": self.best_accuracy, "leader_accuracy": self.leader[0], "exact": self.exact}
        save_tensors(self.plan.checkpoint, "checkpoint", tensors, {**place, **found})

    def _restore(self, path: Path) -> None:
        tensors, header = load_tensors(path, "checkpoint")
        try:
            self._start(header["restart"], header["candidate"])
            self.step, self.best_accuracy, self.exact = header["step"], header["accuracy"], header["exact"]
            self.leader = header["leader_accuracy"], _under("leader/", tensors)
        except KeyError as error:
            raise damaged(path, f"no {error}") from error
        self._load(tensors)
        load_state(self.best, _under("best/", tensors), path)


def _prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
