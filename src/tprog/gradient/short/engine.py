"""`LaneEngine`: short models on a CPU. Sixteen whose slots are of the same kinds share a kernel's lanes."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tprog.data.encoding import Array
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.cpu.operations import ARGMAX
from tprog.gradient.engine import Advanced, Block, Engine, Setup, aligned
from tprog.gradient.plan import Plan
from tprog.gradient.short import passes
from tprog.gradient.short.model import ShortModel
from tprog.gradient.symbolic import Padded, place_of
from tprog.grouping import grouped


class LaneEngine(Engine[ShortModel]):
    """No lane's numbers depend on another's, so any number of threads gives one result."""

    kernel = passes.take_steps

    def __init__(self, setup: Setup[ShortModel], plan: Plan) -> None:
        super().__init__(setup, plan)
        blueprint, size = self.model.blueprint, max(part.tokens.shape[1] for part in (setup.train, setup.validation))
        self._domain, parts = blueprint.domain(size), self.flat.split(torch.arange(self.flat.size))
        places = np.array([place_of(part.view(-1, part.shape[-1])) for part in parts.values()])
        fewest_numbers = blueprint.domain(1).size - blueprint.domain(1).zero
        self._layout = places, len(blueprint.constants), *self._domain[1:], fewest_numbers, blueprint.layout.causal
        self._kinds = torch.stack([part for name, part in parts.items() if name.endswith("kind")]).numpy()
        self._space = passes.space_needed(blueprint, size)
        self._optimiser = *(each.numpy().repeat(LANES) for each in (self.rate_factors, self.decays)), plan.recipe.beta2
        self._arrays = cache(self._arrays_of)

    def advance(self, state: Tensor, block: Block) -> Advanced:
        state = state.clone()
        losses = self._each(state.numpy(), self.train, block.rows.numpy(), block.schedule.numpy())
        return state, torch.from_numpy(losses / len(block.rows))

    def count_right(self, weights: Tensor, examples: Padded, most: int | None) -> Any:
        rows = np.arange(len(examples))[None, :most].copy()
        return self._each(weights.numpy()[:, None].copy(), examples, rows, np.array([[ARGMAX[2], 0, 0, 0]]))

    def _each(self, state: Array, examples: Padded, batches: Array, schedule: Array) -> Array:
        """Lets the kernel update the state of [model, part, weight], and returns its total for each model."""
        results, chosen = aligned(len(state)), state[:, 0, self._kinds].argmax(-1).tolist()
        steps = self._arrays(examples), batches, np.float32(schedule), self._optimiser
        alike = grouped((tuple(kinds), model) for model, kinds in enumerate(chosen))

        def run(kinds: tuple[int, ...], models: list[int]) -> None:
            lanes, scratch, sums = aligned(*state.shape[1:], LANES), aligned(2, self.flat.size * LANES), aligned(LANES)
            lanes[:] = state[np.resize(models, LANES)].transpose(1, 2, 0)
            wiring = np.array(kinds), *self._layout
            with self.workspace(self._space) as space:
                passes.take_steps(
                    wiring, self.flat.choices, lanes.reshape(len(lanes), -1), scratch, space, sums, *steps
                )
            state[models], results[models] = lanes.transpose(2, 0, 1)[: len(models)], sums[: len(models)]

        groups = (
            (kinds, models[n : n + LANES]) for kinds, models in alike.items() for n in range(0, len(models), LANES)
        )
        list(self.plan.pool.map(run, *zip(*groups)))
        return results

    def _arrays_of(self, examples: Padded) -> tuple[Array, ...]:
        model, words = self.model, examples.tokens - len(self.model.blueprint.layout.marks)
        meanings = model.meanings(examples, self._domain, model.blueprint.classes)
        parts = model.codes(examples, self._domain), words, examples.targets, meanings, examples.sizes
        return tuple(part.long().contiguous().numpy() for part in parts)
