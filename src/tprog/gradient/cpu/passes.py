"""The forward pass through the layers, in which each step records its backward step on a tape.

Variables are [V, k, cells] or [V, cells]; `kernels.py` says how cells are laid out.
"""

from collections.abc import Iterator
from random import Random
from typing import cast

import numpy as np
import torch
from torch import Tensor

from tprog.deadline import check_deadline
from tprog.gradient.choices import Gumbel
from tprog.gradient.cpu import kernels
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.cpu.tape import Floats, Tape, Tracked
from tprog.gradient.encoding import Padded
from tprog.gradient.layers import Heads, Mlps, distance_bias
from tprog.gradient.model import ConstrainedTransformer, Layer

_PRODUCTS_PER_CALL = 10_000_000


def fused_scores(model: ConstrainedTransformer, batch: Padded, causal: bool, choose: Gumbel) -> Tensor:
    """[B, T, classes], from one-hot tokens and positions. It is quickest when the batch is sorted by length."""
    return _Pass(model, batch, causal, choose).scores()


class _Pass:
    def __init__(self, model: ConstrainedTransformer, batch: Padded, causal: bool, choose: Gumbel) -> None:
        self.model, self.tape, self.k = model, Tape(), model.k
        self.gumbel, self.temperature = choose, float(choose.temperature)
        self.parameter_noise = np.random.default_rng(choose.parameter_noise.initial_seed())
        self.activation_noise = Random(choose.activation_noise.initial_seed())
        exists = batch.exists.numpy()
        self.shape, self.size = exists.shape, exists.shape[1]
        tiles = np.concatenate([[0], np.maximum.reduceat(exists.sum(1), range(0, len(exists), LANES)).cumsum()])
        self.cells = LANES * int(tiles[-1] | 1)  # odd, so that the rows of a variable fall in different cache sets
        self.places = examples, positions = exists.nonzero()
        self.cell_of = cells = (tiles[examples // LANES] + positions) * LANES + examples % LANES
        self.exists = np.zeros(self.cells, np.float32)
        self.exists[cells] = 1
        self.batch = tiles, self.exists, causal

        self.categorical = Tracked.zeros(len(model.votes), self.k, self.cells)
        self.categorical.value[0, batch.tokens.numpy()[self.places], cells] = 1
        self.categorical.value[1, positions, cells] = 1
        self.numerical = Tracked.zeros(len(model.slopes), self.cells)
        self.numerical.value[0] = 1
        self.written = 2, 1  # the numbers of categorical and of numerical variables so far

    def scores(self) -> Tensor:
        model = self.model
        for layer in cast(list[Layer], model.layers):
            if layer.heads is not None:
                self._heads(layer.heads)
            readable = self._readable()
            for mlps in cast(list[Mlps], layer.mlps.values()):
                self._mlps(mlps, readable[mlps.numerical])
        classes = model.votes.shape[2]
        by_cell = self.tape.temporary("scores", 1, classes, self.cells)
        votes, slopes = self.tape.leaf(model.votes), self.tape.leaf(model.slopes * model.number_scale[:, None])
        self.tape.product(
            votes.reshape(1, -1, classes).transposed(), self.categorical.reshape(1, -1, self.cells), by_cell
        )
        self.tape.product(slopes[None].transposed(), self.numerical[None], by_cell, adds=True)
        scores = Tracked.zeros(*self.shape, classes)
        scores.value[self.places] = by_cell.value[0].T[self.cell_of]
        places, cell_of = self.places, self.cell_of

        @self.tape.on_backward
        def _() -> None:
            by_cell.gradient[0].T[cell_of] = scores.gradient[places]

        return self.tape.tensor(scores)

    def _readable(self) -> tuple[Tracked, Tracked]:
        return self.categorical[: self.written[0]], self.numerical[: self.written[1]]

    def _append(self, categorical: int, numerical: int) -> tuple[Tracked, Tracked]:
        before = self.written
        self.written = after = before[0] + categorical, before[1] + numerical
        return self.categorical[before[0] : after[0]], self.numerical[before[1] : after[1]]

    def _noise(self) -> tuple[int, float, float]:
        return self.activation_noise.getrandbits(32), float(self.gumbel.activation_scale), self.temperature

    def _choose(self, parameter: Tensor) -> Tracked:
        """As `Gumbel.parameter`."""
        logits, temperature = self.tape.leaf(parameter).reshape(-1, parameter.shape[-1]), self.temperature
        noise = self.parameter_noise.gumbel(0, self.gumbel.parameter_scale, logits.value.shape).astype(np.float32)
        chances = Tracked(kernels.choose(logits.value, noise, temperature), np.empty_like(noise))
        self.tape.on_backward(
            lambda: kernels.choose_backward(chances.value, chances.gradient, temperature, logits.gradient)
        )
        return chances.reshape(*parameter.shape)

    def _read(self, role: str, choices: Tracked, variables: Tracked) -> Tracked:
        """As `layers.read`."""
        rows, count = len(choices.value), len(variables.value)
        read = self.tape.temporary(role, rows, *variables.value.shape[1:])
        self.tape.product(choices[None], variables.reshape(1, count, -1), read.reshape(1, rows, -1))
        return read

    def _heads(self, heads: Heads) -> None:
        copying, count = heads.split[0], sum(heads.split)
        categorical, numerical = self._readable()
        read = self._read("heads", self._choose(heads.reads), categorical)
        wanted = self.tape.temporary("wanted", count, self.k, self.cells)
        self.tape.product(self._choose(heads.predicates).transposed(), read[:count], wanted)
        keys, values = read[count : 2 * count], read[2 * count :]
        copied, sums = self._append(*heads.split)
        if copying:
            self._attend(heads.published, wanted[:copying], keys[:copying], values, copied)
        if count > copying:
            numbers = self._read("summed", self._choose(heads.number_reads), numerical)
            self._sum_matches(wanted[copying:], keys[copying:], numbers, sums)

    def _attend(self, published: bool, wanted: Tracked, keys: Tracked, values: Tracked, copied: Tracked) -> None:
        bias = distance_bias(self.size, self.k, published, torch.device("cpu")).numpy()
        style = bias, self.k**-0.5 if published else 1.0, published, self._noise()
        shape = len(copied.value), self.size, self.cells
        inputs = self.batch, style, wanted.value, keys.value, values.value
        kept = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape[::2], np.float32)
        for queries in self._spans_of_queries(len(copied.value)):
            kernels.attend(queries, *inputs, *kept, copied.value)

        @self.tape.on_backward
        def _() -> None:
            scratch, gradients = np.empty(shape, np.float32), (wanted.gradient, keys.gradient, values.gradient)
            for queries in self._spans_of_queries(len(copied.value)):
                kernels.attend_backward(queries, *inputs, *kept, copied.gradient, scratch, gradients)

    def _spans_of_queries(self, heads: int) -> Iterator[tuple[int, int]]:
        """All queries, in spans short enough to stop between. At usual sizes there is one."""
        span = max(1, _PRODUCTS_PER_CALL // (heads * self.size * self.k))
        for first in range(0, self.cells // LANES, span):
            check_deadline()
            yield first, first + span

    def _sum_matches(self, wanted: Tracked, keys: Tracked, numbers: Tracked, sums: Tracked) -> None:
        exists = self.exists
        inputs = self.batch, wanted.value, keys.value, numbers.value * exists, np.zeros_like(keys.value)
        kernels.sum_matches(*inputs, sums.value)

        @self.tape.on_backward
        def _() -> None:
            kernels.sum_matches_backward(*inputs, sums.gradient, wanted.gradient, keys.gradient, numbers.gradient)
            np.multiply(numbers.gradient, exists, out=numbers.gradient)

    def _mlps(self, mlps: Mlps, variables: Tracked) -> None:
        tape, network, temperature = self.tape, mlps.network, self.temperature
        inputs = self._read("mlps", self._in_pairs(self._choose(mlps.reads)), variables)
        if mlps.numerical:
            steps = np.arange(self.k if mlps.thermometer else 1, dtype=np.float32)
            inputs = self._clipped(inputs, steps, 1 if mlps.thermometer else mlps.number_limit)
        hidden = tape.temporary("hidden", mlps.count, network.hidden.shape[2], self.cells)
        tape.affine(network.hidden, network.hidden_bias, inputs.reshape(mlps.count, -1, self.cells), hidden)
        np.maximum(hidden.value, 0, out=hidden.value)

        @tape.on_backward
        def _() -> None:
            np.multiply(hidden.gradient, hidden.value > 0, out=hidden.gradient)

        outputs = self._append(mlps.count, 0)[0]
        tape.affine(network.output, network.output_bias, hidden, outputs)
        kernels.sample(outputs.value, self._noise())
        tape.on_backward(lambda: kernels.sample_backward(outputs.value, outputs.gradient, temperature))

    def _in_pairs(self, choices: Tracked) -> Tracked:
        """From all first inputs and then all second ones, to each MLP's two together."""
        order = np.arange(len(choices.value)).reshape(2, -1).T.ravel()
        pairs = Tracked(choices.value[order], np.empty_like(choices.value))

        @self.tape.on_backward
        def _() -> None:
            choices.gradient[order] = pairs.gradient

        return pairs

    def _clipped(self, numbers: Tracked, steps: Floats, limit: int) -> Tracked:
        """[R, cells] give [R, steps, cells]: how far each number is above each step, up to `limit`."""
        value = (numbers.value[:, None] - steps[:, None]).clip(0, limit)
        clipped = Tracked(value, np.zeros_like(value))

        @self.tape.on_backward
        def _() -> None:
            (clipped.gradient * ((value > 0) & (value < limit))).sum(1, out=numbers.gradient)

        return clipped
