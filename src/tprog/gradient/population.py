"""`PopulationTrainer`: many one-hot models take the same steps, and the worse ones are dropped on the way.

Whether a model finds a good circuit depends on its seed, and is mostly settled early.
"""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.errors import counted
from tprog.gradient.engine import BETA1, NO_EXAMPLE, Block, Engine, Setup
from tprog.gradient.one_hot import OneHotModel
from tprog.gradient.plan import Batches, Plan
from tprog.gradient.workload import PRODUCTS_PER_SECOND
from tprog.progress import Monitor, Update
from tprog.store.migrations import as_population
from tprog.training.checkpoints import damaged, load_tensors
from tprog.training.devices import seeded
from tprog.training.loop import Trainer, Validation
from tprog.training.memory import is_out_of_memory

_LONGEST_BLOCK = 100  # steps; on a CPU a block takes about a second at most, as it is lost if time runs out in it
_NOISE = (0, 1)  # keeps the seed of a model's noise apart from those of its weights and of the batches


class PopulationTrainer(Trainer[OneHotModel]):
    """`members` numbers the models that are left, best first as of the last validation."""

    checkpoint_kind = "population"

    def __init__(self, setup: Setup, engine: Engine, plan: Plan, monitor: Monitor) -> None:
        self.setup, self.engine, self.plan, self.recipe = setup, engine, plan, plan.recipe
        self.batches, self.loss = Batches(setup.train.exists.sum(1), plan), math.nan
        self.products = setup.workload.products * setup.batch_size
        steps, count = self.recipe.total_steps(len(setup.train)), self.recipe.validations
        self.survivors = self.recipe.survivors(steps)
        self.validated_at = {*(math.ceil(steps * number / count) for number in range(1, count + 1)), *self.survivors}
        checkpoint = plan.checkpoint and plan.checkpoint.with_stem("population")
        super().__init__(steps, monitor, plan.device, plan.restarts, checkpoint)
        if plan.checkpoint and plan.checkpoint.exists() and checkpoint and not checkpoint.exists():
            tensors, header = load_tensors(plan.checkpoint, "checkpoint")
            arrays = as_population(tensors, list(setup.flat.shapes), setup.model.transformer.number_scale)
            self.restore({name: torch.from_numpy(array) for name, array in arrays.items()}, header, plan.checkpoint)

    def start(self) -> None:
        self.members = list(range(self.recipe.population or 1))
        self.population = torch.zeros(len(self.members), 3, self.setup.flat.size, device=self.device.name)
        for member in self.members:
            spend()
            with seeded(self.plan.seed_for(self.restart, member)):
                fresh = OneHotModel(self.setup.model.blueprint)
            self.population[member, 0] = self.setup.flat.joined(fresh.transformer.state_dict())

    def advance(self) -> None:
        try:
            self._take_block()
        except (RuntimeError, MemoryError) as error:
            if len(self.members) == 1 or not is_out_of_memory(error):
                raise
            left = len(self.members) // 2
            self.population, self.members = self.population[:left], self.members[:left]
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
        self._keep(sound)
        if self.is_validation_due() and len(self.members) > 1:
            accuracies = self.engine.accuracies(self.population[:, 0])
            ranked = sorted(range(len(accuracies)), key=lambda index: -accuracies[index])
            self._keep(ranked[: self.survivors.get(self.step)])

    def is_validation_due(self) -> bool:
        return self.step in self.validated_at

    def leader(self) -> OneHotModel:
        model = self.setup.model.with_own_weights()
        model.transformer.load_state_dict(self.setup.flat.split(self.population[0, 0].cpu()), strict=False)
        return model

    def validate(self, model: OneHotModel) -> Validation:
        (accuracy,) = self.engine.accuracies(self._weights_of(model))
        return Validation(accuracy, accuracy)

    def is_exact(self) -> bool:
        return self.recipe.stops_when_exact and self.engine.accuracies(self.population[:1, 0], on_training=True) == [1]

    def report(self, validated: bool) -> None:
        """Progress counts the steps of all models, so that it moves at an even pace."""
        each, accuracy = self.recipe.model_steps(self.steps, self.steps), self.best_validation.accuracy
        done = self.restart * each + self.recipe.model_steps(self.steps, self.step)
        loss, temperature = (
            None if math.isnan(self.loss) else self.loss,
            self.recipe.temperature(self._progress(self.step - 1)),
        )
        self.monitor.report(
            Update("training", done, each * self.restarts, accuracy if accuracy >= 0 else None, None, loss, temperature)
        )

    def state(self) -> dict[str, Tensor]:
        return {"population": self.population, "members": torch.tensor(self.members)}

    def load_state(self, tensors: Mapping[str, Tensor]) -> None:
        self.population, self.members = tensors["population"].to(self.device.name), tensors["members"].tolist()
        if self.population.shape != (len(self.members), 3, self.setup.flat.size):
            raise damaged(self.checkpoint, "its tensors do not fit its model")

    def _progress(self, step: int) -> float:
        return max(0, step) / max(1, self.steps - 1)

    def _next_block(self) -> Block:
        """Blocks end at fixed steps, so a resumed run takes the same ones."""
        recipe, length = self.recipe, int(PRODUCTS_PER_SECOND / (self.products * len(self.members)))
        length = _LONGEST_BLOCK if self.device.type != "cpu" else min(max(1, length), _LONGEST_BLOCK)
        steps = range(self.step, min(self.step + length, *(step for step in self.validated_at if step > self.step)))
        batches = [self.batches.at(self.restart, step).sort().values for step in steps]
        rows = nn.utils.rnn.pad_sequence(batches, batch_first=True, padding_value=NO_EXAMPLE)
        schedule = [
            (
                recipe.temperature(at),
                *recipe.noise(at),
                recipe.rate_at(at),
                *(1 / (1 - beta ** (step + 1)) for beta in (BETA1, recipe.beta2)),
            )
            for step, at in zip(steps, map(self._progress, steps))
        ]
        rows = nn.functional.pad(rows, (0, recipe.batch_size - rows.shape[1]), value=NO_EXAMPLE)
        return Block(self.step, rows, torch.tensor(schedule, dtype=torch.double))

    def _keep(self, indices: Sequence[int]) -> None:
        self.population, self.members = self.population[list(indices)], [self.members[index] for index in indices]

    def _report_unsound(self, dropped: int, left: int) -> None:
        outcome = f"Training goes on with the other {left}." if left else "The best model so far is kept."
        self.monitor.say(f"The loss of {counted(dropped, 'model')} is no longer a number. {outcome}")

    def _weights_of(self, model: OneHotModel) -> Tensor:
        return self.setup.flat.joined(model.transformer.state_dict())[None].to(self.device.name)
