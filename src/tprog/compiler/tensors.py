"""A circuit written out as weight matrices. Only what the wanted forms depend on gets a place in them."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from tprog.compiler.circuit import (
    Activated,
    Affine,
    Attended,
    AttentionHead,
    Circuit,
    Dimension,
    Embedded,
    Neuron,
    too_large,
    total,
)
from tprog.transformer.files import MAX_PARAMETERS, Architecture, Tensors

_LEAST_GAP = 128  # between attention scores that differ: exp(-128) is exactly 0 in float32
# Near this, float32 holds whole numbers only. A head's output bias adds it, and the next MLP's takes it away.
_ROUNDING_OFFSET = 3 << 22

Part = Dimension | AttentionHead | Neuron


@dataclass
class Layer:
    heads: dict[AttentionHead, list[Dimension]] = field(default_factory=dict)
    neurons: dict[Neuron, int] = field(default_factory=dict)  # with each one's index


class Placement:
    """Where each needed dimension, head and neuron goes."""

    def __init__(self, circuit: Circuit, logits: Sequence[Affine], others: Iterable[Affine], tokens: int) -> None:
        self.circuit, self.logits = circuit, logits
        needed = (part for part in dependencies([*logits, *others]) if isinstance(part, Dimension))
        self.dimensions = sorted(needed, key=lambda dimension: dimension.serial)
        self.index = {dimension: index for index, dimension in enumerate(self.dimensions)}
        depth = max(1, *((dimension.ready + 1) // 2 for dimension in self.dimensions))
        self.layers = [Layer() for _ in range(depth)]
        for dimension in self.dimensions:
            if isinstance(writer := dimension.writer, Attended):
                self.layers[writer.head.layer].heads.setdefault(writer.head, []).append(dimension)
            elif isinstance(writer, Activated):
                for neuron in writer.neurons:
                    self.layers[neuron.layer].neurons.setdefault(neuron, len(self.layers[neuron.layer].neurons))
        heads = [pair for layer in self.layers for pair in layer.heads.items()]
        self.architecture = Architecture(
            n_layers=depth,
            n_heads=max(1, *(len(layer.heads) for layer in self.layers)),
            d_model=len(self.dimensions),
            d_head=max((max(len(head.costs) + bool(head.anchor), len(out)) for head, out in heads), default=1),
            d_mlp=max(1, *(len(layer.neurons) for layer in self.layers)),
            n_ctx=circuit.size,
            d_vocab=tokens,
            d_vocab_out=len(logits),
            causal=circuit.causal,
        )
        if (parameters := self.architecture.parameters) > MAX_PARAMETERS:
            reason = f"is the widest part of {parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}"
            raise too_large(mode(dimension.variable for dimension in self.dimensions), reason)

    def mlp_variables(self) -> tuple[tuple[str, ...], ...]:
        written = [d for d in self.dimensions if isinstance(d.writer, Activated)]
        by_block = ((d.variable for d in written if d.ready // 2 - 1 == block) for block in range(len(self.layers)))
        return tuple(tuple(dict.fromkeys(names)) for names in by_block)

    def tensors(self) -> Tensors:
        tensors = {name: np.zeros(shape, dtype=np.float32) for name, shape in self.architecture.shapes().items()}
        for number, layer in enumerate(self.layers):
            for slot, (head, written) in enumerate(layer.heads.items()):
                self._write_head(tensors, head, slot * self.architecture.d_head, written)
            for neuron, row in layer.neurons.items():
                offsets = [w for d, w in neuron.form.weights.items() if d.rounded and d.ready == 2 * number + 2]
                self._write_row(tensors, f"blocks.{number}.mlp.in", row, neuron.form - _ROUNDING_OFFSET * sum(offsets))
        for column, dimension in enumerate(self.dimensions):
            if isinstance(writer := dimension.writer, Embedded):
                tensors[f"{writer.table}.weight"][writer.rows, column] = 1
            elif isinstance(writer, Activated):
                tensors[f"blocks.{dimension.ready // 2 - 1}.mlp.out.bias"][column] = writer.bias
                for neuron, weight in writer.neurons.items():
                    row = self.layers[neuron.layer].neurons[neuron]
                    tensors[f"blocks.{neuron.layer}.mlp.out.weight"][column, row] = weight
        for row, form in enumerate(self.logits):
            self._write_row(tensors, "unembed", row, form)
        return tensors

    def subspace(self, forms: Sequence[Affine]) -> NDArray[np.float32]:
        """The forms as a matrix. It has no bias, so the positions, of which one is always 1, hold their constants."""
        tensors = {"subspace.weight": np.zeros((len(forms), len(self.dimensions)), np.float32)}
        one = total(self.circuit.positions)
        for row, form in enumerate(forms):
            self._write_row(tensors, "subspace", row, Affine(form.weights) + one * form.constant)
        return tensors["subspace.weight"]

    def _write_head(self, tensors: Tensors, head: AttentionHead, first: int, written: Sequence[Dimension]) -> None:
        block, root = f"blocks.{head.layer}", math.sqrt(self.architecture.d_head)
        sharpness = 2 ** math.ceil(math.log2(_LEAST_GAP * root))
        for row, (query, key) in enumerate(head.costs, first):
            self._write_row(tensors, f"{block}.attn.q", row, query, -sharpness)
            self._write_row(tensors, f"{block}.attn.k", row, key)
        if head.anchor:
            row = first + len(head.costs)
            self._write_row(tensors, f"{block}.attn.k", row, self.circuit.is_start)
            for case, keys in head.anchor:
                self._write_row(tensors, f"{block}.attn.q", row, case, math.log(keys) * root)
        for row, dimension in enumerate(written, first):
            assert isinstance(dimension.writer, Attended)
            column = self.index[dimension]
            self._write_row(tensors, f"{block}.attn.v", row, dimension.writer.value)
            tensors[f"{block}.attn.o.weight"][column, row] = dimension.writer.gain * dimension.unit
            if dimension.rounded:
                tensors[f"{block}.attn.o.bias"][column] = _ROUNDING_OFFSET * dimension.unit
                tensors[f"{block}.mlp.out.bias"][column] = -_ROUNDING_OFFSET * dimension.unit

    def _write_row(self, tensors: Tensors, linear: str, row: int, form: Affine, factor: float = 1) -> None:
        weights = tensors[f"{linear}.weight"][row]
        for dimension, weight in form.weights.items():
            weights[self.index[dimension]] += factor * weight / dimension.unit
        if form.constant:
            tensors[f"{linear}.bias"][row] += factor * form.constant


def dependencies(forms: Iterable[Affine], known: Container[Part] = ()) -> set[Part]:
    """The dimensions, heads and neurons that the forms depend on, apart from those that are `known`."""
    found: set[Part] = set()
    waiting: list[Part] = [dimension for form in forms for dimension in form.weights]
    while waiting:
        if (part := waiting.pop()) in found or part in known:
            continue
        found.add(part)
        match part:
            case Dimension(writer=Activated(neurons)):
                waiting += neurons
            case Dimension(writer=Attended(head, value)):
                waiting += [head, *value.weights]
            case Neuron(form):
                waiting += form.weights
            case AttentionHead(costs=costs, anchor=anchor):
                waiting += (dimension for pair in costs for form in pair for dimension in form.weights)
                waiting += (dimension for case, _ in anchor for dimension in case.weights)
    return found
