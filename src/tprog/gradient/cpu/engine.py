"""`CpuEngine`: threads that each take a model, or a part of a batch once models are few.

Parts and noise do not depend on which thread takes them, so any number of cores gives one result.
"""

import math
import operator
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tprog.budget import spend
from tprog.data.encoding import Array
from tprog.gradient.cpu import passes
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.cpu.operations import ARGMAX
from tprog.gradient.cpu.wiring import wiring_of
from tprog.gradient.engine import NO_EXAMPLE, Advanced, Block, Engine, Setup
from tprog.gradient.model import distance_bias
from tprog.gradient.one_hot import OneHotModel
from tprog.gradient.plan import Plan
from tprog.gradient.symbolic import Padded

Jobs = Sequence[Callable[[], float]]

_COLUMNS = 16  # of one pass, which keeps its numbers in the second-level cache
_POSITIONS_PER_PART, _MOST_PARTS = 512, 32
_MOST_SPACE, _ROOMY_SPACE = 1 << 30, 1 << 28  # bytes: over all threads, and for one that keeps all its values
_POLL_SECONDS = 0.1


class CpuEngine(Engine[OneHotModel]):
    kernel = passes.run

    def __init__(self, setup: Setup[OneHotModel], plan: Plan) -> None:
        super().__init__(setup, plan)
        size, batch_size = self.model.blueprint.size, plan.recipe.batch_size
        row = LANES * (max(_COLUMNS, size) | 1)  # odd, so that rows fall in different cache sets
        if 4 * row * (wiring := wiring_of(self.model, recomputes=False)).rows > _ROOMY_SPACE:
            wiring = wiring_of(self.model, recomputes=True)
        self._wiring, self._space, self._stop = wiring, (wiring.rows, row), np.zeros(1, np.int8)
        scales = torch.ones(self.flat.size)
        self.flat.split(scales)["slopes"].T[:] = self.model.transformer.number_scale
        self._sampling = scales.numpy(), self.flat.choices
        self._threads = max(1, min(plan.threads, _MOST_SPACE // (4 * row * wiring.rows)))
        parts = min(batch_size * size // _POSITIONS_PER_PART, math.ceil(batch_size / LANES), _MOST_PARTS)
        self._parts = 1 << max(1, parts).bit_length() - 1

    def advance(self, state: Tensor, block: Block) -> Advanced:
        state, self._stop[0] = state.clone(), 0
        parts = [self._dealt(rows[rows != NO_EXAMPLE]) for rows in block.rows.numpy()]
        steps = list(enumerate(zip(parts, block.schedule.tolist()), block.first_step))
        jobs = [partial(self._steps, weights, seed, steps) for weights, seed in zip(state.numpy(), block.seeds)]
        whole = len(jobs) - len(jobs) % self._threads * (self._parts > 1)
        losses = self._each(jobs[:whole], block.must_stop)
        for job in jobs[whole:]:
            losses += self._each([partial(job, self._threads)], block.must_stop)
        return None if self._stop[0] else (state, torch.tensor(losses))

    def count_right(self, weights: Tensor, examples: Padded, most: int | None) -> Any:
        rows, run, self._stop[0] = np.arange(len(examples))[:most], self._pass(examples, published=False), 0

        def right(weights: Array) -> float:
            passes.sample_weights(weights, *self._sampling, ARGMAX, sampled := np.empty_like(weights))
            return run(rows, 1.0, sampled, sampled[:0], ARGMAX)

        return np.array(self._each([partial(right, row) for row in weights.numpy()], must_stop=bool))

    def _each(self, jobs: Jobs, must_stop: Callable[[], bool]) -> list[float]:
        """Runs the jobs on the threads, while this one watches the time. A stop leaves their results unfinished."""
        running = threading.Semaphore(self._threads)

        def in_turn(job: Callable[[], float]) -> float:
            with running:
                return job()

        futures = [self.plan.pool.submit(in_turn, job) for job in jobs]
        try:
            while wait(futures, _POLL_SECONDS).not_done:
                self._stop[0] = self._stop[0] or must_stop()
                spend()
        except BaseException:
            self._stop[0] = 1
            raise
        return [future.result() for future in futures]

    def _shared(self, jobs: Jobs, threads: int) -> float:
        """The total of the jobs, which run on this thread and on idle ones."""
        shares = [map(operator.call, jobs[first::threads]) for first in range(min(threads, len(jobs)))]
        others = [self.plan.pool.submit(list, share) for share in shares[1:]]
        return math.fsum([*shares[0], *(loss for future in others for loss in future.result())])

    def _dealt(self, rows: Array) -> list[Array]:
        """Tiles are dealt to the parts back and forth, which gives each about as many positions."""
        turn = np.arange(len(rows)) // LANES % (2 * self._parts)
        part = np.minimum(turn, 2 * self._parts - 1 - turn)
        return [rows[part == number] for number in range(self._parts)]

    def _steps(self, state: Array, seed: int, steps: Sequence[Any], threads: int = 1) -> float:
        total, run = 0.0, self._pass(self.train, self.model.blueprint.published)
        sampled, gradients = np.empty_like(state[0]), np.empty((self._parts, self.flat.size), np.float32)
        rates = self.rate_factors.numpy(), self.decays.numpy(), self.recipe.beta2
        for step, (parts, (temperature, parameter_noise, activation_noise, *adam)) in steps:
            if self._stop[0]:
                break
            *counters, counter = (hash((seed, step, n)) >> 1 for n in range(len(parts) + 1))
            share, noise = 1 / sum(map(len, parts)), (counter, parameter_noise, temperature)
            passes.sample_weights(state[0], *self._sampling, noise, sampled)
            jobs = [
                partial(run, rows, share, sampled, gradient, (counter, activation_noise, temperature))
                for rows, gradient, counter in zip(parts, gradients, counters)
            ]
            total += share * self._shared(jobs, threads)
            passes.update(state, gradients, sampled, *self._sampling, noise, *rates, np.array(adam, np.float32))
        return total / len(steps) if np.isfinite(state[0]).all() else math.nan

    def _pass(self, examples: Padded, published: bool) -> Callable[..., float]:
        """`passes.run` on these examples, with the paper's distance bias or else the exact order of `Copy`."""
        blueprint = self.model.blueprint
        arrays = examples.tokens.numpy(), examples.targets.numpy(), examples.sizes.numpy()
        style = distance_bias(blueprint.size, self._wiring.k, published).numpy(), blueprint.layout.causal, published

        def run(*arguments: Any) -> float:
            with self.workspace(self._space) as space:
                return passes.run(self._wiring, style, arrays, *arguments, space, self._stop)

        return run
