"""`PopulationTrainer`: many models take the same steps, and the worse ones are dropped on the way.

Whether a model finds a good circuit depends on its seed, and is mostly settled early.
"""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.errors import counted
from tprog.gradient.engine import NO_EXAMPLE, BatchedEngine, Block, Engine, Setup, Symbolic
from tprog.gradient.plan import BETA1, Plan, RecipeTrainer
from tprog.gradient.workload import PRODUCTS_PER_SECOND
from tprog.jit import is_compiled
from tprog.progress import Monitor
from tprog.training.checkpoints import damaged
from tprog.training.loop import Validation
from tprog.training.memory import is_out_of_memory

_POINTS = 20  # of a restart, at which the sharpness is noted
_REMEMBERED_STEPS = 2000
_NOISE = (0, 1)  # keeps the seed of a model's noise apart from those of its weights and of the batches


class PopulationTrainer(RecipeTrainer[Symbolic]):
    """`members` numbers the models that are left, best first as of the last validation.

    `sharpness` is [point, member, 1 + choice]: a step, and then the probability of each choice's likeliest option.
    """

    checkpoint_kind = "population"
    longest_block = 100  # steps; on a CPU a block takes about a second at most, as it is lost if time runs out in it
    cpu_engine: Any  # the class, which has its main `kernel`

    def __init__(self, setup: Setup[Symbolic], plan: Plan, monitor: Monitor) -> None:
        recipe, on_cpu = plan.recipe, plan.device.type == "cpu"
        if on_cpu and not is_compiled(self.cpu_engine.kernel):
            monitor.say("Compiling training for this machine. Only the first run has to wait for this.")
        self.setup, self.model, self.products = setup, setup.model, setup.products * recipe.batch_size
        self.engine: Engine[Symbolic] = (self.cpu_engine if on_cpu else BatchedEngine)(setup, plan)
        steps, count = recipe.total_steps(len(setup.train)), recipe.validations
        self.survivors = recipe.survivors(steps)
        self.validated_at = {*(math.ceil(steps * number / count) for number in range(1, count + 1)), *self.survivors}
        self.choices, self.best_sharpness = setup.model.choice_names(), torch.zeros(0, 0)
        self._settings = lru_cache(_REMEMBERED_STEPS)(self._settings_at)
        checkpoint = plan.checkpoint and plan.checkpoint.with_stem("population")
        super().__init__(setup.train.sizes, replace(plan, checkpoint=checkpoint), monitor)

    @abstractmethod
    def first_weights(self, count: int) -> Tensor:
        """[model, weight], for the current `restart`."""

    def start(self) -> None:
        self.members = list(range(self.recipe.population or 1))
        self.population = torch.zeros(len(self.members), 3, self.model.flat.size, device=self.device.name)
        self.population[:, 0] = self.first_weights(len(self.members))
        self.sharpness = self._sharpness_now()

    def advance(self) -> None:
        try:
            self._take_block()
        except (RuntimeError, MemoryError) as error:
            if not (left := len(self.members) // 2) or not is_out_of_memory(error):
                raise
            self.keep(range(left))
            self.monitor.say(f"Memory ran out. Training goes on with {counted(left, 'model')}.")

    def _take_block(self) -> None:
        if not (advanced := self.engine.advance(self.population, block := self._next_block())):
            return
        population, losses = advanced
        spend(self.products * len(losses) * len(block.rows) / PRODUCTS_PER_SECOND)
        sound = losses.isfinite().nonzero().flatten().tolist()
        if dropped := len(losses) - len(sound):
            outcome = f"Training goes on with the other {len(sound)}." if sound else "The best model so far is kept."
            self.monitor.say(f"The loss of {counted(dropped, 'model')} is no longer a number. {outcome}")
        if not sound:
            self.step = self.steps
            return
        self.population, self.step, self.loss = population, self.step + len(block.rows), float(losses[sound[0]])
        if self.step * _POINTS // self.steps > block.first_step * _POINTS // self.steps or self.is_validation_due():
            self.sharpness = torch.cat([self.sharpness, self._sharpness_now()])
        self.keep(sound)
        if self.is_validation_due():
            self.rank()

    def _next_block(self) -> Block:
        """Blocks end at fixed steps, so a resumed run takes the same ones."""
        length = self.longest_block
        if self.device.type == "cpu":
            length = min(length, max(1, int(PRODUCTS_PER_SECOND / (self.products * len(self.members)))))
        steps = range(self.step, min(self.step + length, *(step for step in self.validated_at if step > self.step)))
        rows = torch.full((len(steps), self.recipe.batch_size), NO_EXAMPLE)
        for row, batch in zip(rows, map(self.batch_at, steps)):
            row[: len(batch)] = batch.msort()
        schedule = torch.tensor(list(map(self._settings, steps)), dtype=torch.double)
        seeds = [self.plan.seed_for(self.restart, member, *_NOISE) for member in self.members]
        return Block(self.step, rows, schedule, seeds, self.monitor.expired)

    def _settings_at(self, step: int) -> tuple[float, ...]:
        recipe, at = self.recipe, self.progress(step)
        corrections = (1 / (1 - beta ** (step + 1)) for beta in (BETA1, recipe.beta2))
        return recipe.temperature(at), *recipe.noise(at), recipe.rate_at(at), *corrections

    def rank(self) -> None:
        """Puts the best first, and drops those that the recipe has no place for."""
        if len(self.members) > 1:
            accuracies = self.engine.accuracies(self.population[:, 0], self.setup.validation)
            ranked = sorted(range(len(accuracies)), key=accuracies.__getitem__, reverse=True)
            self.keep(ranked[: self.survivors.get(self.step)])

    def keep(self, indices: Sequence[int]) -> None:
        if (members := [self.members[index] for index in indices]) != self.members:
            self.population, self.sharpness = self.population[[*indices]], self.sharpness[:, [*indices]]
            self.members = members

    def is_validation_due(self) -> bool:
        return self.step in self.validated_at

    def leader(self) -> Symbolic:
        (model := copy.deepcopy(self.model)).load_weights(self.population[0, 0])
        return model

    def validate_and_keep_best(self) -> Validation:
        if (validation := super().validate_and_keep_best()) is self.best_validation:
            self.best_sharpness = self.sharpness[:, 0].clone()
        return validation

    def _sharpness_now(self) -> Tensor:
        named = self.model.flat.split(self.population[:, 0].cpu())
        rows = (named[name].softmax(-1).amax(-1) for name in self.choices)
        return torch.column_stack([torch.full([len(self.members)], self.step), *rows])[None]

    def findings(self) -> dict[str, Any]:
        """How many models were trained, and how the best one's choices sharpened."""
        steps, *choices = self.best_sharpness.T.tolist() or [[]]
        names = (name for rows in self.choices.values() for name in rows)
        return {
            "models": (self.restart + 1) * (self.recipe.population or 1),
            "steps": list(map(int, steps)),
            "sharpness": {name: [round(chance, 3) for chance in row] for name, row in zip(names, choices)},
        }

    def state(self) -> dict[str, Tensor]:
        sharpness = {"sharpness": self.sharpness, "best_sharpness": self.best_sharpness}
        return {"population": self.population, "members": torch.tensor(self.members)} | sharpness

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        self.population, self.members = tensors["population"].to(self.device.name), tensors["members"].tolist()
        if self.population.shape != (len(self.members), 3, self.model.flat.size):
            raise damaged(self.checkpoint, "its tensors do not fit its model")
        self.sharpness = tensors.get("sharpness", self._sharpness_now())
        self.best_sharpness = tensors.get("best_sharpness", self.best_sharpness)
