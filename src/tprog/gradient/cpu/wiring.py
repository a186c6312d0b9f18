"""`Wiring`: a model as a list of steps over the rows of one matrix, which a kernel runs without returning to Python.

The rows open with the residual stream, in the order of the readout. Rows of gradients are in the same matrix, and
those inside a module are used again by the next, so that they stay in cache.
"""

from enum import IntEnum
from typing import NamedTuple, cast

import numpy as np
from torch import Tensor

from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.layers import Heads, Mlps
from tprog.gradient.model import ConstrainedTransformer, Layer


class Step(IntEnum):
    READ, MULTIPLY, SHIFT, CLIP, SAMPLE, ATTEND, SUM = range(7)


class Rows(NamedTuple):
    """Where some numbers start, and where their gradients do."""

    value: int
    gradient: int

    def after(self, count: int) -> "Rows":
        return Rows(self.value + count, self.gradient + count)


class Wiring:
    """A step is (kind, output rows, input rows, first weight, output width, size, steps to repeat).

    `size` counts the variables of a READ and the inputs of a MULTIPLY. It is the limit of a CLIP, and whether a SHIFT
    rectifies. A head's inputs are its wanted keys, its keys and its values in a row, and then room for what it keeps.

    If it `forgets`, the modules share the rows of their values too, and the backward pass first repeats each one's
    steps. That gives the same numbers in far less memory, and takes a third longer.
    """

    def __init__(self, model: ConstrainedTransformer, flat: FlatWeights, positions: int, forgets: bool) -> None:
        self._k, self._positions, self._forgets, self._steps = model.k, positions, forgets, list[list[int]]()
        self._starts = {id(parameter): flat.places[name].start for name, parameter in model.named_parameters()}
        stream = model.width + len(model.slopes)
        self._categorical = Rows(0, stream)
        self._numerical, self._written = self._categorical.after(model.width), (2, 1)
        self.classes, self.ones = model.votes.shape[2], self._numerical.value
        hidden = max((p.shape[2] for name, p in model.named_parameters() if name.endswith(".hidden")), default=0)
        self._shared = self._next_shared = 2 * stream
        self._first_step = 0  # of the module that is being added
        self._widest = max(self.classes, 4 * model.k + 2 * positions + 1, 2 + 2 * model.k + hidden)
        self.rows = self._shared + self._widest * (1 + forgets)
        for layer in cast(list[Layer], model.layers):
            if layer.heads is not None:
                self._add_heads(layer.heads)
            for mlps in cast(list[Mlps], layer.mlps.values()):
                for number in range(mlps.count):
                    self._add_mlp(mlps, number)
        self.scores = self._temporary(self.classes)
        self._add(Step.MULTIPLY, self.scores, self._categorical, self._start_of(model.votes, 0), self.classes, stream)
        self.labels, self.rows = self.rows, self.rows + 3  # whether a position exists, its target, and its weight
        self.steps = np.array(self._steps, dtype=np.intp)

    def _add(self, kind: Step, out: Rows, source: Rows, weights: int, width: int, size: int = 0) -> None:
        self._steps.append([kind, *out, *source, weights, width, size, 0])

    def _end_module(self) -> None:
        self._steps[-1][-1] = (len(self._steps) - self._first_step) * self._forgets
        self._first_step, self._next_shared = len(self._steps), self._shared

    def _start_of(self, weights: Tensor, index: int) -> int:
        return self._starts[id(weights)] + index * weights[0].numel()

    def _temporary(self, count: int) -> Rows:
        rows = Rows(self._next_shared + self._widest if self._forgets else self.rows, self._next_shared)
        self.rows, self._next_shared = max(self.rows, rows.value + count), self._next_shared + count
        return rows

    def _new_variable(self, *, numerical: bool = False) -> Rows:
        categorical, numbers = self._written
        self._written = categorical + (not numerical), numbers + numerical
        return self._numerical.after(numbers) if numerical else self._categorical.after(categorical * self._k)

    def _read(self, out: Rows, choices: Tensor, index: int, *, numerical: bool = False) -> None:
        source, width = (self._numerical, 1) if numerical else (self._categorical, self._k)
        self._add(Step.READ, out, source, self._start_of(choices, index), width, choices.shape[1])

    def _add_heads(self, heads: Heads) -> None:
        k, copying, count = self._k, heads.split[0], sum(heads.split)
        for head in range(count):
            sums = head >= copying
            query, inputs = self._temporary(k), self._temporary(3 * k + 1 if sums else 3 * k + 2 * self._positions + 1)
            self._read(query, heads.reads, head)
            self._add(Step.MULTIPLY, inputs, query, self._start_of(heads.predicates, head), k, k)
            self._read(inputs.after(k), heads.reads, count + head)
            if sums:
                self._read(inputs.after(2 * k), heads.number_reads, head - copying, numerical=True)
            else:
                self._read(inputs.after(2 * k), heads.reads, 2 * count + head)
            self._add(Step.SUM if sums else Step.ATTEND, self._new_variable(numerical=sums), inputs, 0, k)
            self._end_module()

    def _add_mlp(self, mlps: Mlps, number: int) -> None:
        network = mlps.network
        _, width, units = network.hidden.shape
        inputs, hidden, out = self._temporary(width), self._temporary(units), self._new_variable()
        for side in range(2):
            half, choice = inputs.after(side * width // 2), side * mlps.count + number
            if mlps.numerical:
                self._read(raw := self._temporary(1), mlps.reads, choice, numerical=True)
                self._add(Step.CLIP, half, raw, 0, width // 2, 1 if mlps.thermometer else mlps.number_limit)
            else:
                self._read(half, mlps.reads, choice)
        self._add(Step.MULTIPLY, hidden, inputs, self._start_of(network.hidden, number), units, width)
        self._add(Step.SHIFT, hidden, hidden, self._start_of(network.hidden_bias, number), units, True)
        self._add(Step.MULTIPLY, out, hidden, self._start_of(network.output, number), self._k, units)
        self._add(Step.SHIFT, out, out, self._start_of(network.output_bias, number), self._k, False)
        self._add(Step.SAMPLE, out, out, 0, self._k)
        self._end_module()
