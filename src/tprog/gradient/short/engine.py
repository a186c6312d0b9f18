"""`LaneEngine`: short models on a CPU. Sixteen whose slots are of the same kinds share a kernel's lanes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tprog.data.encoding import Array
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.encoding import UNSCORED, Padded
from tprog.gradient.engine import Block, Setup
from tprog.gradient.short import passes
from tprog.gradient.short.domain import Kind
from tprog.gradient.short.model import FLOOR, ShortModel
from tprog.gradient.short.slot_passes import space_needed


class LaneEngine:
    """No lane's numbers depend on another's, so any number of threads gives one result."""

    def __init__(self, setup: Setup[ShortModel], pool: Executor) -> None:
        self._setup, self._pool, self._spaces = setup, pool, list[Array]()
        blueprint, starts = setup.model.blueprint, {name: place.start for name, place in setup.flat.places.items()}
        size = max(part.tokens.shape[1] for part in (setup.train, setup.validation))
        self._domain = domain = blueprint.domain(size)
        self._train, self._validation = self._arrays(setup.train), self._arrays(setup.validation)
        slots = np.array([start for name, start in starts.items() if name.startswith("slots")]).reshape(-1, 5)
        tables = [(starts[f"token_tables.{table}"], width) for table, width in enumerate(blueprint.table_widths)]
        output = (
            [starts["output_reads"], starts["output_table"], *blueprint.table_shape] if blueprint.constants else [0] * 5
        )
        sizes = domain.zero, domain.first_ordered, blueprint.domain(1).numbers, int(blueprint.layout.causal)
        self._places = slots, np.array(tables), np.array(output), np.array(sizes), FLOOR
        self._kinds = slots[:, :1] + np.arange(len(Kind))
        self._space = space_needed(blueprint.variables, blueprint.slots, size, domain.size)

    def advance(
        self, state: Tensor, seeds: Sequence[int], block: Block, must_stop: Callable[[], bool]
    ) -> tuple[Tensor, Tensor] | None:
        steps = self._train, block.rows.numpy(), block.schedule.numpy(), self._setup.beta2
        state, losses = self._each(passes.take_steps, state.numpy().copy(), *steps)
        return torch.from_numpy(state), torch.from_numpy(losses / len(block.rows))

    def accuracies(self, weights: Tensor, *, on_training: bool = False, most: int | None = None) -> list[float]:
        examples = tuple(array[:most] for array in (self._train if on_training else self._validation))
        right = self._each(passes.count_right, weights.numpy()[:, None].copy(), examples)[1]
        return (right.astype(float) / max(1, (examples[2] != UNSCORED).sum())).tolist()

    def _each(self, kernel: Any, state: Array, *arguments: Any) -> tuple[Any, Any]:
        """The state of [model, part, weight] after the kernel, and the number that it gives for each model."""
        results, alike = np.zeros(len(state), np.float32), defaultdict(list)
        for model, kinds in enumerate(state[:, 0, self._kinds].argmax(-1).tolist()):
            alike[tuple(kinds)].append(model)

        def run(kinds: tuple[int, ...], models: list[int]) -> None:
            lanes, sums = _aligned(*state.shape[1:], LANES), _aligned(LANES)
            lanes[:] = state[np.resize(models, LANES)].transpose(1, 2, 0)
            try:
                space = self._spaces.pop()
            except IndexError:
                space = _aligned(*self._space)
            wiring = np.array(kinds), *self._places
            kernel(wiring, self._setup.flat.spans, lanes, _aligned(2, state.shape[2], LANES), space, sums, *arguments)
            self._spaces.append(space)
            state[models], results[models] = lanes.transpose(2, 0, 1)[: len(models)], sums[: len(models)]

        groups = [
            (kinds, models[n : n + LANES]) for kinds, models in alike.items() for n in range(0, len(models), LANES)
        ]
        list(self._pool.map(run, *zip(*groups)))
        return state, results

    def _arrays(self, examples: Padded) -> tuple[Array, ...]:
        model, domain = self._setup.model, self._domain
        words = examples.tokens - len(model.blueprint.layout.marks)
        meanings = model.meanings(examples, domain, model.blueprint.classes)
        parts = model.codes(examples, domain), words, examples.targets, meanings, examples.exists.sum(1)
        return tuple(part.long().contiguous().numpy() for part in parts)


def _aligned(*shape: int) -> Array:
    return torch.zeros(shape, dtype=torch.float32).numpy()  # PyTorch aligns it to 64 bytes
