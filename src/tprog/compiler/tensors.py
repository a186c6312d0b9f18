"""A circuit written out as weight matrices. Only what the logits depend on gets a place in them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tprog.compiler.circuit import Activated, Attended, Circuit, Dimension, Embedded, Form, Head, Neuron, too_large
from tprog.transformer.files import MAX_PARAMETERS, UNEMBED, Architecture, Tensors, head_name, mlp_name

_COLD = 128  # exp(-128) is exactly 0 in float32
# Near this, float32 holds whole numbers only. A head's output bias adds it, and the next MLP's takes it away.
_ROUNDING_OFFSET = 3 << 22


@dataclass
class Layer:
    heads: dict[Head, list[Dimension]] = field(default_factory=dict)
    neurons: dict[Neuron, int] = field(default_factory=dict)  # with each one's index


class Placement:
    """Where each needed dimension, head and neuron goes."""

    def __init__(self, circuit: Circuit, logits: Sequence[Form], tokens: int) -> None:
        self.circuit, self.logits = circuit, logits
        self.dimensions = sorted(_needed([circuit.is_start, *logits]), key=lambda dimension: dimension.serial)
        self.index = {dimension: index for index, dimension in enumerate(self.dimensions)}
        depth = max(1, *((dimension.ready + 1) // 2 for dimension in self.dimensions))
        self.layers = [Layer() for _ in range(depth)]
        sizes: Counter[str] = Counter()
        for dimension in self.dimensions:
            sizes[dimension.variable] += self._place(dimension)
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
            reason = f"is the largest part of {parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}"
            raise too_large(sizes.most_common(1)[0][0], reason)

    def _place(self, dimension: Dimension) -> int:
        """Gives the dimension's writers their places, and returns how many rows of the matrices that took."""
        rows, writer = 1, dimension.writer
        if isinstance(writer, Attended):
            written = self.layers[writer.head.layer].heads.setdefault(writer.head, [])
            rows += 0 if written else len(writer.head.costs)
            written.append(dimension)
        elif isinstance(writer, Activated):
            for neuron in writer.neurons:
                neurons = self.layers[neuron.layer].neurons
                rows += neuron not in neurons
                neurons.setdefault(neuron, len(neurons))
        return rows

    def edges(self) -> tuple[tuple[str, str], ...]:
        """From each embedding, head and MLP to each head's input, MLP or classifier that reads what it writes."""
        slots = {head: slot for layer in self.layers for slot, head in enumerate(layer.heads)}
        readers: list[tuple[str, Form]] = []
        for block, layer in enumerate(self.layers):
            for head, written in layer.heads.items():
                name, anchored = (
                    head_name(block, slots[head]),
                    [(case, self.circuit.is_start) for case, _ in head.anchor],
                )
                readers += (
                    pair for forms in (*head.costs, *anchored) for pair in zip((f"{name}.q", f"{name}.k"), forms)
                )
                readers += ((f"{name}.v", d.writer.value) for d in written if isinstance(d.writer, Attended))
            readers += ((mlp_name(block), neuron.form) for neuron in layer.neurons)

        def writers(writer: Embedded | Attended | Activated) -> list[str]:
            if isinstance(writer, Activated):
                return [mlp_name(block) for block in sorted({neuron.layer for neuron in writer.neurons})]
            return [writer.table if isinstance(writer, Embedded) else head_name(writer.head.layer, slots[writer.head])]

        readers += ((UNEMBED, form) for form in self.logits)
        sources = {dimension: writers(dimension.writer) for dimension in self.dimensions}
        return tuple(dict.fromkeys((s, reader) for reader, form in readers for d in form.weights for s in sources[d]))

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

    def _write_head(self, tensors: Tensors, head: Head, first: int, written: Sequence[Dimension]) -> None:
        block, root = f"blocks.{head.layer}", math.sqrt(self.architecture.d_head)
        coldness = 2 ** math.ceil(math.log2(_COLD * root))
        for row, (query, key) in enumerate(head.costs, first):
            self._write_row(tensors, f"{block}.attn.q", row, query, -coldness)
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

    def _write_row(self, tensors: Tensors, linear: str, row: int, form: Form, factor: float = 1) -> None:
        weights = tensors[f"{linear}.weight"][row]
        for dimension, weight in form.weights.items():
            weights[self.index[dimension]] += factor * weight / dimension.unit
        if form.constant:
            tensors[f"{linear}.bias"][row] += factor * form.constant


def _needed(forms: Sequence[Form]) -> set[Dimension]:
    needed: set[Dimension] = set()
    visited: set[Head | Neuron] = set()
    waiting = list(forms)
    while waiting:
        for dimension in waiting.pop().weights:
            if dimension not in needed:
                needed.add(dimension)
                waiting.extend(_read_by(dimension, visited))
    return needed


def _read_by(dimension: Dimension, visited: set[Head | Neuron]) -> Iterator[Form]:
    writer = dimension.writer
    if isinstance(writer, Activated):
        yield from (neuron.form for neuron in writer.neurons if neuron not in visited)
        visited.update(writer.neurons)
    elif isinstance(writer, Attended):
        yield writer.value
        if writer.head not in visited:
            visited.add(writer.head)
            yield from (form for pair in writer.head.costs for form in pair)
            yield from (case for case, _ in writer.head.anchor)
