"""`PopulationTrainer`: many models take the same steps, and the worse ones are dropped on the way.

Whether a model finds a good circuit depends on its seed, and is mostly settled early.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.errors import counted
from tprog.gradient.engine import BETA1, NO_EXAMPLE, Block, Engine, Setup, Symbolic
from tprog.gradient.plan import Batches, Plan
from tprog.gradient.workload import PRODUCTS_PER_SECOND
from tprog.progress import Monitor, Update
from tprog.training.checkpoints import damaged
from tprog.training.loop import Trainer, Validation
from tprog.training.memory import is_out_of_memory

_POINTS = 20  # of a restart, at which the sharpness is noted
_REMEMBERED_STEPS = 2000
_NOISE = (0, 1)  # keeps the seed of a model's noise apart from those of its weights and of the batches


class PopulationTrainer(Trainer[Symbolic]):
    """`members` numbers the models that are left, best first as of the last validation.

    `sharpness` is [point, member, 1 + choice]: a step, and then the probability of each choice's likeliest option.
    """

    checkpoint_kind = "population"
    longest_block = 100  # steps; on a CPU a block takes about a second at most, as it is lost if time runs out in it

    def __init__(self, setup: Setup[Symbolic], engine: Engine, plan: Plan, monitor: Monitor) -> None:
        self.setup, self.engine, self.plan, self.recipe = setup, engine, plan, plan.recipe
        self.batches, self.loss = Batches(setup.train.exists.sum(1), plan), math.nan
        self.products = setup.products * setup.batch_size
        steps, count = self.recipe.total_steps(len(setup.train)), self.recipe.validations
        self.survivors = self.recipe.survivors(steps)
        self.validated_at = {*(math.ceil(steps * number / count) for number in range(1, count + 1)), *self.survivors}
        checkpoint = plan.checkpoint and plan.checkpoint.with_stem("population")
        self.choices, self.best_sharpness = setup.model.choice_names(), torch.zeros(0, 0)
        self._settings = lru_cache(_REMEMBERED_STEPS)(self._settings_at)
        super().__init__(steps, monitor, plan.device, plan.restarts, checkpoint)

    @abstractmethod
    def first_weights(self, count: int) -> Tensor:
        """[model, weight], for the current `restart`."""

    def start(self) -> None:
        self.members = list(range(self.recipe.population or 1))
        self.population = torch.zeros(len(self.members), 3, self.setup.flat.size, device=self.device.name)
        self.population[:, 0] = self.first_weights(len(self.members))
        self.sharpness = self._sharpness_now()

    def advance(self) -> None:
        try:
            self._take_block()
        except (RuntimeError, MemoryError) as error:
            if len(self.members) == 1 or not is_out_of_memory(error):
                raise
            left = len(self.members) // 2
            self.keep(range(left))
            self.monitor.say(f"Memory ran out. Training goes on with {counted(left, 'model')}.")

    def _take_block(self) -> None:
        block = self._next_block()
        seeds = [self.plan.seed_for(self.restart, member, *_NOISE) for member in self.members]
        if (advanced := self.engine.advance(self.population, seeds, block, self.monitor.expired)) is None:
            return
        population, losses = advanced
        spend(self.products * len(self.members) * len(block.rows) / PRODUCTS_PER_SECOND)
        sound = losses.isfinite().nonzero().flatten().tolist()
        if len(sound) < len(losses):
            self._report_unsound(len(losses) - len(sound), len(sound))
        if not sound:
            self.step = self.steps
            return
        self.population, self.step, self.loss = population, self.step + len(block.rows), float(losses[sound[0]])
        if self.step * _POINTS // self.steps > block.first_step * _POINTS // self.steps or self.is_validation_due():
            self.sharpness = torch.cat([self.sharpness, self._sharpness_now()])
        self.keep(sound)
        if self.is_validation_due():
            self.rank()

    def rank(self) -> None:
        """Puts the best first, and drops those that the recipe has no place for."""
        if len(self.members) > 1:
            accuracies = self.engine.accuracies(self.population[:, 0])
            ranked = sorted(range(len(accuracies)), key=lambda index: -accuracies[index])
            self.keep(ranked[: self.survivors.get(self.step)])

    def is_validation_due(self) -> bool:
        return self.step in self.validated_at

    def leader(self) -> Symbolic:
        model = self.setup.model.with_own_weights()
        model.transformer.load_state_dict(self.setup.flat.split(self.population[0, 0].cpu()), strict=False)
        return model

    def validate_and_keep_best(self) -> Validation:
        if (validation := super().validate_and_keep_best()) is self.best_validation:
            self.best_sharpness = self.sharpness[:, 0].clone()
        return validation

    def findings(self) -> dict[str, Any]:
        """How many models were trained, and how the best one's choices sharpened."""
        steps, *choices = self.best_sharpness.T.tolist() or [[]]
        names = (name for rows in self.choices.values() for name in rows)
        return {
            "models": (self.restart + 1) * (self.recipe.population or 1),
            "steps": list(map(int, steps)),
            "sharpness": {name: [round(chance, 3) for chance in row] for name, row in zip(names, choices)},
        }

    def report(self, validated: bool) -> None:
        """Progress counts the steps of all models, so that it moves at an even pace."""
        each, accuracy = self.recipe.model_steps(self.steps, self.steps), self.best_validation.accuracy
        done = self.restart * each + self.recipe.model_steps(self.steps, self.step)
        loss, temperature = (
            None if math.isnan(self.loss) else self.loss,
            self.recipe.temperature(self._progress(self.step - 1)),
        )
        figures = accuracy if accuracy >= 0 else None, None, loss, temperature
        self.monitor.report(Update("training", done, each * self.restarts, *figures, model=self.leader))

    def state(self) -> dict[str, Tensor]:
        sharpness = {"sharpness": self.sharpness, "best_sharpness": self.best_sharpness}
        return {"population": self.population, "members": torch.tensor(self.members)} | sharpness

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        self.population, self.members = tensors["population"].to(self.device.name), tensors["members"].tolist()
        if self.population.shape != (len(self.members), 3, self.setup.flat.size):
            raise damaged(self.checkpoint, "its tensors do not fit its model")
        self.sharpness = tensors.get("sharpness", self._sharpness_now())
        self.best_sharpness = tensors.get("best_sharpness", self.best_sharpness)

    def keep(self, indices: Sequence[int]) -> None:
        if (indices := list(indices)) != list(range(len(self.members))):
            self.population, self.members = self.population[indices], [self.members[index] for index in indices]
            self.sharpness = self.sharpness[:, indices]

    def _sharpness_now(self) -> Tensor:
        weights, flat = self.population[:, 0].cpu(), self.setup.flat
        rows = (weights[:, flat.places[name]].unflatten(1, (-1, flat.shapes[name][-1])) for name in self.choices)
        return torch.cat([torch.full((len(weights), 1), self.step), *(row.softmax(-1).amax(-1) for row in rows)], 1)[
            None
        ]

    def _progress(self, step: int) -> float:
        return max(0, step) / max(1, self.steps - 1)

    def _next_block(self) -> Block:
        """Blocks end at fixed steps, so a resumed run takes the same ones."""
        recipe, length = self.recipe, int(PRODUCTS_PER_SECOND / (self.products * len(self.members)))
        length = self.longest_block if self.device.type != "cpu" else min(max(1, length), self.longest_block)
        steps = range(self.step, min(self.step + length, *(step for step in self.validated_at if step > self.step)))
        batches = [self.batches.at(self.restart, step).sort().values for step in steps]
        rows = nn.utils.rnn.pad_sequence(batches, batch_first=True, padding_value=NO_EXAMPLE)
        rows = nn.functional.pad(rows, (0, recipe.batch_size - rows.shape[1]), value=NO_EXAMPLE)
        return Block(self.step, rows, torch.tensor(list(map(self._settings, steps)), dtype=torch.double))

    def _settings_at(self, step: int) -> tuple[float, ...]:
        recipe, at = self.recipe, self._progress(step)
        corrections = (1 / (1 - beta ** (step + 1)) for beta in (BETA1, recipe.beta2))
        return recipe.temperature(at), *recipe.noise(at), recipe.rate_at(at), *corrections

    def _report_unsound(self, dropped: int, left: int) -> None:
        outcome = f"Training goes on with the other {left}." if left else "The best model so far is kept."
        self.monitor.say(f"The loss of {counted(dropped, 'model')} is no longer a number. {outcome}")
