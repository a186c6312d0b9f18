"""`CpuEngine`: threads that each take a model, or a part of a batch once models are few.

Parts and noise do not depend on which thread takes them, so any number of cores gives one result.
"""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, wait
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.cpu import passes
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.cpu.noise import GUMBEL_DRAWS
from tprog.gradient.cpu.wiring import Wiring
from tprog.gradient.encoding import UNSCORED, Padded
from tprog.gradient.engine import BETA1, NO_EXAMPLE, Block, Setup
from tprog.gradient.layers import distance_bias, is_choice
from tprog.gradient.one_hot import OneHotModel

Floats = NDArray[np.float32]
_Result = TypeVar("_Result")

_COLUMNS = 16  # of one pass, which keeps its numbers in the second-level cache
_POSITIONS_PER_PART, _MOST_PARTS = 512, 32
_ARGMAX = 0, 0.0, 1e-5  # a seed, no noise, and a temperature at which a sample is the argmax
_MOST_SPACE, _ROOMY_SPACE = 1 << 30, 1 << 28  # bytes: over all threads, and for one that keeps all its values
_POLL_SECONDS = 0.1


class CpuEngine:
    def __init__(self, setup: Setup[OneHotModel], pool: Executor, threads: int) -> None:
        blueprint, model, flat = setup.model.blueprint, setup.model.transformer, setup.flat
        self._columns = max(_COLUMNS, blueprint.size) | 1  # odd, so that rows fall in different cache sets
        wiring, row_bytes = Wiring(model, flat, blueprint.size, forgets=False), 4 * LANES * self._columns
        if wiring.rows * row_bytes > _ROOMY_SPACE:
            wiring = Wiring(model, flat, blueprint.size, forgets=True)
        self._setup, self._pool, self._wiring = setup, pool, wiring
        self._circuit = wiring.steps, model.k, wiring.ones, wiring.labels, blueprint.layout.causal
        self._train, self._validation = _arrays(setup.train), _arrays(setup.validation)
        self._styles = {
            published: (
                distance_bias(blueprint.size, model.k, published, torch.device("cpu")).numpy(),
                model.k**-0.5 if published else 1.0,
                published,
            )
            for published in (False, blueprint.published)
        }
        flat.split(scales := torch.ones(flat.size))["slopes"][:] = model.number_scale[:, None]
        spans = [(flat.places[name], shape[-1]) for name, shape in flat.shapes.items() if is_choice(name)]
        choices = [(start, start + width) for place, width in spans for start in range(place.start, place.stop, width)]
        self._sampling = scales.numpy(), np.array(choices, dtype=np.intp).reshape(-1, 2)
        self._threads = max(1, min(threads, _MOST_SPACE // (wiring.rows * row_bytes)))
        tiles, wanted = math.ceil(setup.batch_size / LANES), setup.batch_size * blueprint.size // _POSITIONS_PER_PART
        self._parts = 1 << (max(1, min(wanted, tiles, _MOST_PARTS)).bit_length() - 1)
        self._stop, self._spaces = np.zeros(1, np.int8), list[Floats]()

    def advance(
        self, state: Tensor, seeds: Sequence[int], block: Block, must_stop: Callable[[], bool]
    ) -> tuple[Tensor, Tensor] | None:
        state, self._stop[0] = state.clone(), 0
        parts = [self._dealt(rows[rows != NO_EXAMPLE]) for rows in block.rows.numpy()]
        steps = list(zip(range(block.first_step, block.first_step + len(parts)), parts, block.schedule.tolist()))
        models = list(zip(state.numpy(), seeds))
        whole = len(models) - len(models) % self._threads if self._parts > 1 else len(models)
        losses = self._each([partial(self._steps, *model, steps, _in_turn) for model in models[:whole]], must_stop)
        for model in models[whole:]:
            losses += self._each([partial(self._steps, *model, steps, self._shared)], must_stop)
        return None if self._stop[0] else (state, torch.tensor(losses))

    def accuracies(self, weights: Tensor, *, on_training: bool = False, most: int | None = None) -> list[float]:
        examples = tuple(array[:most] for array in (self._train if on_training else self._validation))
        scored, self._stop[0] = max(1, int((examples[1] != UNSCORED).sum())), 0
        jobs = [partial(self._right, row, examples) for row in weights.numpy()]
        return [right / scored for right in self._each(jobs, must_stop=lambda: False)]

    def _each(self, jobs: Sequence[Callable[[], _Result]], must_stop: Callable[[], bool]) -> list[_Result]:
        """Runs the jobs on the threads, while this one watches the time. A stop leaves their results unfinished."""
        running = threading.Semaphore(self._threads)

        def in_turn(job: Callable[[], _Result]) -> _Result:
            with running:
                return job()

        futures = [self._pool.submit(in_turn, job) for job in jobs]
        try:
            while wait(futures, _POLL_SECONDS).not_done:
                self._stop[0] = self._stop[0] or must_stop()
                spend()
        except BaseException:
            self._stop[0] = 1
            raise
        return [future.result() for future in futures]

    def _shared(self, jobs: Sequence[Callable[[], float]]) -> list[float]:
        """Runs the jobs on this thread and the idle ones."""
        count = min(self._threads, len(jobs))
        others = [self._pool.submit(_in_turn, jobs[first::count]) for first in range(1, count)]
        return [*_in_turn(jobs[::count]), *(loss for future in others for loss in future.result())]

    def _dealt(self, rows: NDArray[np.int64]) -> list[NDArray[np.int64]]:
        """Tiles are dealt to the parts back and forth, which gives each about as many positions."""
        if self._parts == 1:
            return [rows]
        turn = np.arange(len(rows)) // LANES % (2 * self._parts)
        part = np.minimum(turn, 2 * self._parts - 1 - turn)
        return [rows[part == number] for number in range(self._parts)]

    def _steps(self, state: Floats, seed: int, steps: Sequence[Any], run: Callable[[Any], list[float]]) -> float:
        setup, total = self._setup, 0.0
        sampled, gradients = np.empty_like(state[0]), np.empty((self._parts, state.shape[1]), np.float32)
        style, rates = self._styles[setup.model.blueprint.published], (setup.rate_factors.numpy(), setup.decays.numpy())
        for step, parts, (temperature, parameter_noise, activation_noise, rate, *corrections) in steps:
            if self._stop[0]:
                break
            share, counters = 1 / sum(map(len, parts)), [hash((seed, step, n)) >> 1 for n in range(len(parts) + 1)]
            passes.sample_weights(
                state[0], *self._sampling, GUMBEL_DRAWS, (counters[-1], parameter_noise, temperature), sampled
            )
            jobs = [
                partial(
                    self._pass,
                    style,
                    self._train,
                    rows,
                    share,
                    sampled,
                    gradient,
                    (counter, activation_noise, temperature),
                )
                for rows, gradient, counter in zip(parts, gradients, counters)
            ]
            total += share * math.fsum(run(jobs))
            adam = np.array([rate, BETA1, setup.beta2, *corrections], np.float32)
            passes.update(state, gradients, sampled, *self._sampling, temperature, *rates, adam)
        return total / len(steps) if np.isfinite(state[0]).all() else math.nan

    def _right(self, weights: Floats, examples: tuple[Any, ...]) -> float:
        sampled = np.empty_like(weights)
        passes.sample_weights(weights, *self._sampling, GUMBEL_DRAWS, _ARGMAX, sampled)
        return self._pass(
            self._styles[False], examples, np.arange(len(examples[0])), 1.0, sampled, sampled[:0], _ARGMAX
        )

    def _pass(self, *arguments: Any) -> float:
        """`passes.run`, in a free workspace."""
        try:
            space = self._spaces.pop()
        except IndexError:
            space = torch.zeros(self._wiring.rows, self._columns * LANES).numpy()  # PyTorch aligns it to 64 bytes
        result: float = passes.run(self._circuit, *arguments, GUMBEL_DRAWS, space, self._stop)
        self._spaces.append(space)
        return result


def _in_turn(jobs: Sequence[Callable[[], float]]) -> list[float]:
    return [job() for job in jobs]


def _arrays(examples: Padded) -> tuple[Any, ...]:
    return examples.tokens.int().numpy(), examples.targets.int().numpy(), examples.exists.sum(1).numpy()
