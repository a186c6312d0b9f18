"""`Wiring`: a model as lists of steps over the rows of one matrix, which a kernel runs without returning to Python.

The rows open with the residual stream, in the order of the readout. Rows of gradients are in the same matrix, and
those inside a module are used again by the next, so that they stay in cache.
"""

from typing import Any

import numpy as np

from tprog.gradient.model import Heads, Mlps
from tprog.gradient.one_hot import OneHotModel
from tprog.gradient.settings import hidden_units

READ, MULTIPLY, SHIFT, CLIP, SAMPLE, ATTEND, SUM = range(7)

Rows = Any
"""An array of two: the row at which some numbers start, and that of their gradients."""


class Wiring:
    """A step is (kind, output rows, input rows, first weight, output width, size, its number, whether it is backward).

    `size` counts the variables of a READ and the inputs of a MULTIPLY. It is the limit of a CLIP, and whether a SHIFT
    rectifies. A head's inputs are its wanted keys, its keys and its values in a row, and then room for what it keeps.

    If it `forgets`, the modules share the rows of their values too, and the backward pass first repeats each one's
    steps. That gives the same numbers in far less memory, and takes a third longer.
    """

    def __init__(self, model: OneHotModel, forgets: bool) -> None:
        transformer, blueprint, self._flat = model.transformer, model.blueprint, model.flat
        self._k, self._positions, self._forgets = transformer.k, blueprint.size, forgets
        self._forward, self._backward, self._module = (list[Any]() for _ in range(3))
        stream, classes = transformer.width + len(transformer.slopes), len(blueprint.classes)
        start = np.array([0, stream])
        self._variables = {False: [start, start + self._k], True: [start + transformer.width]}  # by being numerical
        self._shared = self._next_shared = 2 * stream
        hidden = hidden_units(self._k, blueprint.published) * bool(blueprint.shape.mlps)
        self._widest = max(classes, 4 * self._k + 2 * blueprint.size + 1, 2 + 2 * self._k + hidden)
        self.rows = self._shared + self._widest * (1 + forgets)
        for path, block in transformer.blocks().items():
            self._path = path
            for number in range(len(block.names)):
                if isinstance(block, Heads):
                    self._add_head(block, number)
                else:
                    self._add_mlp(block, number)
                self._end_module(repeats=forgets)
        self._add(MULTIPLY, self._temporary(classes), start, classes, stream, model.flat.starts["votes"])
        self._end_module(repeats=False)
        steps = np.array(self._forward), np.array(self._backward)
        self.circuit = *steps, self._k, transformer.width, self.rows, blueprint.layout.causal
        self.rows += 3  # whether a position exists, its target, and its weight

    def _add(self, kind: int, out: Rows, source: Rows, width: int, size: int = 0, weights: int = 0) -> None:
        self._module.append([kind, *out, *source, weights, width, size, len(self._forward) + len(self._module)])

    def _end_module(self, repeats: bool) -> None:
        forward, backward = ([[*step, is_backward] for step in self._module] for is_backward in (0, 1))
        self._forward += forward
        self._backward[:0] = forward * repeats + backward[::-1]
        self._module, self._next_shared = [], self._shared

    def _place(self, parameter: str, row: int) -> int:
        name = f"{self._path}.{parameter}"
        return self._flat.starts[name] + row * self._flat.shapes[name][1:].numel()

    def _temporary(self, count: int) -> Rows:
        first = self._next_shared + self._widest if self._forgets else self.rows
        rows = np.array([first, self._next_shared])
        self.rows, self._next_shared = max(self.rows, first + count), self._next_shared + count
        return rows

    def _new_variable(self, numerical: bool = False) -> Rows:
        variables = self._variables[numerical]
        variables.append(variables[-1] + (1 if numerical else self._k))
        return variables[-1]

    def _read(self, out: Rows, row: int, numerical: bool = False, parameter: str = "reads") -> None:
        count, width = self._flat.shapes[f"{self._path}.{parameter}"][1], 1 if numerical else self._k
        self._add(READ, out, self._variables[numerical][0], width, count, self._place(parameter, row))

    def _add_head(self, heads: Heads, number: int) -> None:
        k, copying, count = self._k, heads.split[0], len(heads.names)
        sums = number >= copying
        query, inputs = self._temporary(k), self._temporary(3 * k + 1 + 2 * self._positions * (not sums))
        self._read(query, number)
        self._add(MULTIPLY, inputs, query, k, k, self._place("predicates", number))
        self._read(inputs + k, count + number)
        if sums:
            self._read(inputs + 2 * k, number - copying, True, "number_reads")
        else:
            self._read(inputs + 2 * k, 2 * count + number)
        self._add(SUM if sums else ATTEND, self._new_variable(sums), inputs, k)

    def _add_mlp(self, mlps: Mlps, number: int) -> None:
        _, width, units = mlps.network.hidden.shape
        inputs, hidden, out = self._temporary(width), self._temporary(units), self._new_variable()
        for half, row in (inputs, number), (inputs + width // 2, len(mlps.names) + number):
            self._read(read := self._temporary(1) if mlps.numerical else half, row, mlps.numerical)
            if mlps.numerical:
                self._add(CLIP, half, read, width // 2, 1 if mlps.thermometer else mlps.number_limit)
        for name, y, x, height, depth in (
            ("hidden", hidden, inputs, units, width),
            ("output", out, hidden, self._k, units),
        ):
            self._add(MULTIPLY, y, x, height, depth, self._place(f"network.{name}", number))
            self._add(SHIFT, y, y, height, y is hidden, self._place(f"network.{name}_bias", number))
        self._add(SAMPLE, out, out, self._k)
