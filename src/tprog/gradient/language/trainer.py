"""The steps that train a language model: Adam on Gumbel-softmax samples, at a falling temperature."""

import math
from concurrent.futures import Executor
from contextvars import copy_context
from typing import Protocol

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.choices import Gumbel
from tprog.gradient.plan import Batches, Plan, Trained
from tprog.progress import Monitor, Update
from tprog.training.devices import seeded, single_threaded_workers
from tprog.training.loop import Model, Validation
from tprog.training.single_model import SingleModelTrainer

POSITIONS_PER_PART = 2048  # a CPU splits a batch into parts of about this size, which threads take one at a time
_STEPS_BETWEEN_REPORTS = 10
_MOST_BAD_LOSSES = 10  # in a row


class Objective(Protocol[Model]):
    """One kind of model, with its training and validation examples."""

    sizes: Tensor  # [training examples]: the number of positions in each
    seconds_per_example: float  # of a step

    def build(self) -> Model:
        """A newly initialised model. PyTorch's global generator is seeded during the call."""

    def loss(self, model: Model, rows: Tensor, choose: Gumbel) -> Tensor:
        """The mean loss over these training examples."""

    def validate(self, model: Model) -> Validation: ...


def train(objective: Objective[Model], plan: Plan, monitor: Monitor) -> Trained[Model]:
    with single_threaded_workers(plan.threads) as pool:
        spend()  # a process's first optimiser takes seconds to load
        trainer = _GumbelTrainer(objective, plan, monitor, pool)
        spend()
        trainer.run()
    return Trained(trainer.best, trainer.best_validation.accuracy, trainer.finished)


class _GumbelTrainer(SingleModelTrainer[Model]):
    def __init__(self, objective: Objective[Model], plan: Plan, monitor: Monitor, pool: Executor) -> None:
        self.objective, self.plan, self.recipe, self.pool = objective, plan, plan.recipe, pool
        steps = plan.recipe.total_steps(len(objective.sizes))
        self.batches, self.bad_losses = Batches(objective.sizes, plan), 0
        super().__init__(steps, monitor, plan.device, plan.restarts, plan.checkpoint)

    def build(self) -> tuple[Model, torch.optim.Adam]:
        with seeded(self._seed()):
            model = self.objective.build().to(self.device.name)
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        return model, torch.optim.Adam(trained, betas=(0.9, self.recipe.beta2), fused=True)

    def take_step(self) -> None:
        recipe, device, progress = self.recipe, self.device, self.step / max(1, self.steps - 1)
        self.temperature = recipe.temperature(progress)
        parameters = self.optimiser.param_groups[0]["params"]
        rows = self.batches.at(self.restart, self.step)
        spend(len(rows) * self.objective.seconds_per_example)
        sizes = self.objective.sizes[rows]
        count = 1 if device.type != "cpu" else math.ceil(len(rows) * int(sizes.max()) / POSITIONS_PER_PART)
        parts = rows[sizes.argsort(descending=True, stable=True)].chunk(count)  # similar lengths pad less

        def loss_and_gradients(number: int) -> tuple[Tensor, ...]:
            shared, own = (
                torch.Generator(device.name).manual_seed(self._seed(self.step, key)) for key in (0, 1 + number)
            )
            choose = Gumbel(self.temperature, shared, own, *recipe.noise(progress))
            loss = self.objective.loss(self.model, parts[number], choose) * (len(parts[number]) / len(rows))
            return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

        contexts = [copy_context() for _ in parts]  # which carry the deadline to the threads
        by_part = self.pool.map(lambda number: contexts[number].run(loss_and_gradients, number), range(len(parts)))
        self.loss, *gradients = (sum(terms[1:], terms[0]) for terms in zip(*by_part))
        if not self.loss.isfinite():  # the step would spoil every weight, and the next batch may do better
            self._note_bad_loss()
            return
        self.bad_losses = 0
        for parameter, gradient in zip(parameters, gradients):
            parameter.grad = gradient.contiguous()
        self.optimiser.param_groups[0]["lr"] = recipe.rate_at(progress)
        self.optimiser.step()

    def _note_bad_loss(self) -> None:
        self.bad_losses += 1
        if self.bad_losses == _MOST_BAD_LOSSES:
            self.monitor.say("The loss is no longer a number, so this training ends. The best model so far is kept.")
            self.step = self.steps - 1

    def is_validation_due(self) -> bool:
        return self.step * self.recipe.validations % self.steps < self.recipe.validations

    def validate(self, model: Model) -> Validation:
        return self.objective.validate(model)

    def is_exact(self) -> bool:
        return False

    def report(self, validated: bool) -> None:
        if validated or self.step % _STEPS_BETWEEN_REPORTS == 1:
            done, total = self.restart * self.steps + self.step, self.steps * self.restarts
            accuracy = self.best_validation.accuracy
            shown = accuracy if accuracy >= 0 else None
            self.monitor.report(Update("training", done, total, shown, None, float(self.loss), self.temperature))

    def _seed(self, *purpose: int) -> int:
        return self.plan.seed_for(self.restart, 0, *purpose)
