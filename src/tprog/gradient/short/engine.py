"""`LaneEngine`: short models on a CPU. Sixteen whose slots are of the same kinds share a kernel's lanes."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tprog.data.encoding import Array
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.engine import Advanced, Block, Engine, Setup, aligned
from tprog.gradient.plan import Plan
from tprog.gradient.short import passes
from tprog.gradient.short.blueprint import Kind
from tprog.gradient.short.model import ShortModel
from tprog.gradient.symbolic import Padded


class LaneEngine(Engine[ShortModel]):
    """No lane's numbers depend on another's, so any number of threads gives one result."""

    kernel = passes.take_steps

    def __init__(self, setup: Setup[ShortModel], plan: Plan) -> None:
        super().__init__(setup, plan)
        blueprint, starts = self.model.blueprint, self.flat.starts
        size = max(part.tokens.shape[1] for part in (setup.train, setup.validation))
        self._domain = codes, zero, ordered = blueprint.domain(size)
        slots = np.reshape([start for name, start in starts.items() if "slots" in name], (blueprint.slots, -1))
        tables = tuple(zip([starts["token_tables.0"], starts["token_tables.1"]], blueprint.table_widths))
        output = starts.get("output_reads", 0), starts.get("output_table", 0), *blueprint.table_shape
        fewest_numbers = blueprint.domain(1).size - blueprint.domain(1).zero
        self._places = slots, tables, output, (zero, ordered, fewest_numbers, int(blueprint.layout.causal))
        self._kinds = slots[:, :1] + np.arange(len(Kind))
        self._space = passes.space_needed(blueprint.variables, blueprint.slots, size, codes)
        self._arrays = cache(self._arrays_of)

    def advance(self, state: Tensor, block: Block) -> Advanced:
        state = state.clone()
        losses = self._each(state.numpy(), self.train, block.rows.numpy(), block.schedule.numpy())
        return state, torch.from_numpy(losses / len(block.rows))

    def count_right(self, weights: Tensor, examples: Padded, most: int | None) -> Any:
        rows = np.arange(len(examples))[None, :most].copy()
        return self._each(weights.numpy()[:, None].copy(), examples, rows, np.zeros((1, 6)))

    def _each(self, state: Array, examples: Padded, batches: Array, schedule: Array) -> Array:
        """Lets the kernel update the state of [model, part, weight], and returns its total for each model."""
        results, alike = aligned(len(state)), defaultdict(list)
        steps = self._arrays(examples), batches, schedule, self.recipe.beta2
        for model, kinds in enumerate(state[:, 0, self._kinds].argmax(-1).tolist()):
            alike[tuple(kinds)].append(model)

        def run(kinds: tuple[int, ...], models: list[int]) -> None:
            lanes, scratch, sums = aligned(*state.shape[1:], LANES), aligned(2, self.flat.size, LANES), aligned(LANES)
            lanes[:] = state[np.resize(models, LANES)].transpose(1, 2, 0)
            wiring = np.array(kinds), *self._places
            with self.workspace(self._space) as space:
                passes.take_steps(wiring, self.flat.choices, lanes, scratch, space, sums, *steps)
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
