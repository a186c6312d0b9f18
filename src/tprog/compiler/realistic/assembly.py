"""Trained nodes as one dense transformer: in a randomly rotated stream, among heads and neurons of no use."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tprog.compiler.realistic.nodes import CONSTANT, CONSTANT_VALUE, Nodes, TrainedHead
from tprog.program import POSITIONS, TOKENS, Layout, Program
from tprog.program.interpreter import execute, make_batch
from tprog.program.values import spell
from tprog.transformer.files import Architecture, Config, Subspace
from tprog.transformer.network import Transformer

_SPARE = "<spare>"
_SPARE_WIDTH, _SPARE_NEURONS, _SPARE_SCALE = 16, 32, 0.05
_LOGIT = 12.0
_JITTER = 1e-5  # leaves no entry at exactly 0


class Site(NamedTuple):
    """What an interchange swaps: a subspace of one module's output. Outside the circuit it has no `variable`."""

    module: str
    directions: Tensor  # [rank, width], orthonormal
    variable: str = ""


def _rotation(size: int) -> Tensor:
    return torch.linalg.qr(torch.randn(size, size)).Q


class Assembly:
    """The `network`, in a stream of at least this width, with its `config` and the `directions` of each part of it.

    `sites` has one site for each variable that is computed, and `spare` those outside the circuit.
    """

    def __init__(self, program: Program, nodes: Nodes, width: int) -> None:
        self.program, self.nodes, layers, layout = program, nodes, nodes.layers, program.layout
        widths = {part: held.shape[-1] for part, held in nodes.stream.items()} | {CONSTANT: 1}
        used = sum(widths.values())
        widths[_SPARE] = spare = max(width - used, _SPARE_WIDTH + -used % 8)
        self.directions = dict(zip(widths, _rotation(used + spare).split([*widths.values()])))
        depth = range(1 + max(0, *layers.values()))
        heads = [[head for head in nodes.heads if layers[head.variable] == layer] for layer in depth]
        mlps = tuple(tuple(name for name in nodes.mlps if layers[name] == layer) for layer in depth)
        tokens, output = nodes.values[TOKENS], program.output
        written = list(map(spell, nodes.values[output] if isinstance(output, str) else output.classes))
        classes = tuple(dict.fromkeys(written))
        if layout.generates:
            classes = (None, *dict.fromkeys([*map(spell, tokens[1:]), *written]))
        self.numbers = {token: number for number, token in enumerate(classes)}
        self.sizes = Architecture(
            n_layers=len(depth),
            n_heads=1 + max(map(len, heads)),
            d_model=used + spare,
            d_head=max([8, *(max(min(head.form.shape), head.carried.shape[1]) for head in nodes.heads)]),
            d_mlp=_SPARE_NEURONS + max(sum(len(nodes.mlps[name][1].bias) for name in some) for some in mlps),
            n_ctx=widths[POSITIONS],
            d_vocab=len(tokens),
            d_vocab_out=len(classes),
            causal=layout.causal,
        )
        self.tensors = {name: torch.zeros(shape) for name, shape in self.sizes.shapes().items()}
        self.sites: list[Site] = []
        self._write_embeddings()
        labels = tuple(self._write_attention(f"blocks.{layer}.attn", heads[layer]) for layer in depth)
        for layer in depth:
            self._write_mlp(f"blocks.{layer}.mlp", mlps[layer])
        self._write_classifier(torch.tensor([self.numbers[token] for token in written]))
        modules = (f"blocks.{layer}.{sublayer}" for sublayer in ("attn", "mlp") for layer in depth)
        self.spare = [Site(module, self.directions[_SPARE]) for module in modules]
        self.network = Transformer(self.sizes)
        self.network.load_state_dict({name: t + _JITTER * torch.randn_like(t) for name, t in self.tensors.items()})
        self.config = Config(
            self.sizes, tokens, classes, program.max_length or 1, layout, program.tokenizer, heads=labels, mlps=mlps,
            variables=tuple(Subspace(name, layers[name], values) for name, values in nodes.values.items()),
        )  # fmt: skip

    def _span(self, parts: Iterable[str]) -> Tensor:
        """[rank, width]"""
        return torch.cat([self.directions[part] for part in parts])

    def _write_embeddings(self) -> None:
        tokens, chains = self.nodes.values[TOKENS], self.nodes.chains
        # Position 1 has each token in turn, and the last input has every position.
        batch = make_batch(Layout(), [[token] for token in tokens] + [tokens[-1:] * self.sizes.n_ctx])
        columns = execute((operation for operation in self.program.operations if operation.name in chains), batch)
        self.tensors["pos_embed.weight"] += CONSTANT_VALUE * self.directions[CONSTANT]
        for name, (root, *made) in chains.items():
            held = self.nodes.one_hot(name, columns[name])
            table, held = ("embed", held[:-1, 1]) if root == TOKENS else ("pos_embed", held[-1, :-1])
            self.tensors[f"{table}.weight"] += held @ self.directions[name]
            if made:  # a swap takes along the embedded variables that are made from this one
                self.sites.append(Site(table, self._span(other for other in chains if name in chains[other]), name))

    def _write_attention(self, module: str, heads: Sequence[TrainedHead]) -> tuple[str, ...]:
        """Puts the heads in random slots, and returns the variable of each slot."""
        slots, d_head = self.sizes.n_heads, self.sizes.d_head
        placed, labels = dict(zip(torch.randperm(slots).tolist(), heads)), [""] * slots
        for slot in range(slots):
            if head := placed.get(slot):
                left, strengths, right = torch.linalg.svd(head.form * math.sqrt(d_head), full_matrices=False)
                q = (left * strengths.sqrt()).T @ self._span(head.queries)
                k = (right.T * strengths.sqrt()).T @ self._span(head.keys)
                v, o = head.carried.T @ self._span(head.values), self.directions[head.writes]
                labels[slot] = head.variable
            else:
                q, k, v = torch.randn(3, d_head, self.sizes.d_model) * _SPARE_SCALE
                o = self._spare_output(d_head)
            rows, turn, turn_values = slice(slot * d_head, (slot + 1) * d_head), _rotation(d_head), _rotation(d_head)
            for name, matrix, rotation in zip("qkv", (q, k, v), (turn, turn, turn_values)):
                self.tensors[f"{module}.{name}.weight"][rows] = rotation[:, : len(matrix)] @ matrix
            self.tensors[f"{module}.o.weight"].T[rows] = turn_values[:, : len(v)] @ o
        self.sites += (
            Site(module, self._span(parts), name) for name, parts in self.nodes.written.items() if name in labels
        )
        return tuple(labels)

    def _write_mlp(self, module: str, variables: Sequence[str]) -> None:
        into, out = self.tensors[f"{module}.in.weight"], self.tensors[f"{module}.out.weight"].T
        free = torch.randperm(len(into))
        for name in variables:
            reads, mlp = self.nodes.mlps[name]
            neurons, free = free.tensor_split([len(mlp.bias)])
            into[neurons] = torch.vstack([mlp.into, mlp.bias / CONSTANT_VALUE]).T @ self._span([*reads, CONSTANT])
            out[neurons] = mlp.out @ self.directions[name]
            if name not in self.nodes.written:  # a count is swapped where its heads write
                self.sites.append(Site(module, self.directions[name], name))
        into[free], out[free] = torch.randn_like(into[free]) * _SPARE_SCALE, self._spare_output(len(free))

    def _spare_output(self, rows: int) -> Tensor:
        spare = self.directions[_SPARE]
        return torch.randn(rows, len(spare)) @ spare * _SPARE_SCALE / math.sqrt(rows)

    def _write_classifier(self, rows: Tensor) -> None:
        """`rows` has the class of each value that the output can have."""
        output, weight, bias = self.program.output, self.tensors["unembed.weight"], self.tensors["unembed.bias"]
        if isinstance(output, str):
            weight.index_add_(0, rows, _LOGIT * self.directions[output])
            return
        bias -= _LOGIT * (1 + sum(max(map(abs, row)) for row in output.listed_scores))
        bias[rows] = _LOGIT * (torch.tensor(output.bias) - torch.arange(len(rows)) / len(rows))  # the first wins a tie
        for term in output.terms:
            scores = torch.tensor(term.scores_for(self.nodes.values[term.variable], len(rows)))
            weight[rows] += _LOGIT * scores.T @ self.directions[term.variable]
