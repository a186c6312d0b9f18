"""A circuit written out as weight matrices. Only what the wanted forms depend on gets a place in them."""

import math
from collections.abc import Container, Iterable, Sequence
from statistics import mode

import numpy as np

from tprog.compiler.circuit import (
    Affine,
    Attended,
    AttentionHead,
    Circuit,
    Dimension,
    Embedded,
    Neuron,
    Unit,
    too_large,
    total,
)
from tprog.grouping import grouped
from tprog.transformer.files import MAX_PARAMETERS, Architecture, Floats, Tensors

_LEAST_GAP = 128  # between attention scores that differ: exp(-128) is exactly 0 in float32
# Near this, float32 holds whole numbers only. A head's output bias adds it, and the next MLP's takes it away.
_ROUNDING_OFFSET = 3 << 22

Part = Unit | AttentionHead


def dependencies(forms: Iterable[Affine], known: Container[Part] = ()) -> set[Part]:
    """The dimensions, heads and neurons that the forms depend on, apart from those that are `known`."""
    found: set[Part] = set()
    waiting: list[Part] = [unit for form in forms for unit in form.weights]
    while waiting:
        if (part := waiting.pop()) in found or part in known:
            continue
        found.add(part)
        match part:
            case Neuron(form) | Dimension(writer=Affine() as form):
                waiting += form.weights
            case Dimension(writer=Attended(head, value)):
                waiting += [head, *value.weights]
            case AttentionHead(reads=reads):
                waiting += (unit for form in reads for unit in form.weights)
    return found


class Placement:
    """Where each needed dimension, head and neuron goes. The `others` are forms to keep beside the logits."""

    def __init__(self, circuit: Circuit, logits: Sequence[Affine], others: Iterable[Affine], tokens: int) -> None:
        self.circuit, self.logits = circuit, logits
        needed = (part for part in dependencies([*logits, *others]) if isinstance(part, Unit))
        units = sorted(needed, key=lambda unit: unit.serial)
        self.dimensions = [unit for unit in units if isinstance(unit, Dimension)]
        self.neurons = [unit for unit in units if isinstance(unit, Neuron)]
        by_layer = grouped((neuron.layer, neuron) for neuron in self.neurons).values()
        self.index = {unit: index for some in (self.dimensions, *by_layer) for index, unit in enumerate(some)}
        layers = range(1 + max(0, *(unit.layer for unit in units)))
        self.heads: list[dict[AttentionHead, list[Dimension]]] = [{} for _ in layers]  # with what each writes
        self.mlps: list[dict[str, None]] = [{} for _ in layers]  # the variables
        for dimension in self.dimensions:
            if isinstance(writer := dimension.writer, Attended):
                self.heads[dimension.layer].setdefault(writer.head, []).append(dimension)
            elif isinstance(writer, Affine):
                self.mlps[dimension.layer][dimension.variable] = None
        widths = (max(len(h.costs) + bool(h.anchor), len(out)) for heads in self.heads for h, out in heads.items())
        self.architecture = Architecture(
            n_layers=len(layers),
            n_heads=max(1, *map(len, self.heads)),
            d_model=len(self.dimensions),
            d_head=max(widths, default=1),
            d_mlp=max(map(len, by_layer), default=1),
            n_ctx=circuit.size,
            d_vocab=tokens,
            d_vocab_out=len(logits),
            causal=circuit.causal,
        )
        if (parameters := self.architecture.parameters) > MAX_PARAMETERS:
            reason = f"is the widest part of {parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}"
            raise too_large(mode(dimension.variable for dimension in self.dimensions), reason)

    def tensors(self) -> Tensors:
        tensors = {name: np.zeros(shape, np.float32) for name, shape in self.architecture.shapes().items()}
        d_head = self.architecture.d_head
        root = math.sqrt(d_head)
        sharpness = 2.0 ** math.ceil(math.log2(_LEAST_GAP * root))

        def write(linear: str, row: int, form: Affine, factor: float = 1) -> None:
            self._fill(tensors[f"{linear}.weight"][row], form, factor)
            tensors[f"{linear}.bias"][row] += factor * form.constant

        for layer, heads in enumerate(self.heads):
            block = f"blocks.{layer}"
            for slot, (head, written) in enumerate(heads.items()):
                scores = [(query, key, -sharpness) for query, key in head.costs]
                scores += [(head.anchor, self.circuit.is_start, root)] if head.anchor else []
                for row, (query, key, factor) in enumerate(scores, slot * d_head):
                    write(f"{block}.attn.q", row, query, factor)
                    write(f"{block}.attn.k", row, key)
                for row, dimension in enumerate(written, slot * d_head):
                    assert isinstance(dimension.writer, Attended)
                    column, offset = self.index[dimension], _ROUNDING_OFFSET * dimension.scale * dimension.rounded
                    write(f"{block}.attn.v", row, dimension.writer.value)
                    tensors[f"{block}.attn.o.weight"][column, row] = dimension.writer.gain * dimension.scale
                    tensors[f"{block}.attn.o.bias"][column] += offset
                    tensors[f"{block}.mlp.out.bias"][column] -= offset
        for neuron in self.neurons:
            offsets = (w for unit, w in neuron.input.weights.items() if unit.rounded and unit.layer == neuron.layer)
            write(f"blocks.{neuron.layer}.mlp.in", self.index[neuron], neuron.input - _ROUNDING_OFFSET * sum(offsets))
        for column, dimension in enumerate(self.dimensions):
            match dimension.writer:
                case Embedded(table, rows):
                    tensors[f"{table}.weight"][rows, column] = 1
                case Affine(weights, bias):
                    tensors[f"blocks.{dimension.layer}.mlp.out.bias"][column] = bias
                    for unit, weight in weights.items():
                        tensors[f"blocks.{unit.layer}.mlp.out.weight"][column, self.index[unit]] = weight
        for row, form in enumerate(self.logits):
            write("unembed", row, form)
        return tensors

    def subspace(self, forms: Sequence[Affine]) -> Floats:
        """The forms as a matrix. It has no bias, so the positions, of which one is always 1, hold their constants."""
        matrix, one = np.zeros((len(forms), len(self.dimensions)), np.float32), total(self.circuit.positions)
        for row, form in zip(matrix, forms):
            self._fill(row, form + one * form.constant)
        return matrix

    def _fill(self, row: Floats, form: Affine, factor: float = 1) -> None:
        for unit, weight in form.weights.items():
            row[self.index[unit]] = factor * weight / unit.scale
