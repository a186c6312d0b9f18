"""Trained nodes as one dense transformer: in a randomly rotated stream, among heads and neurons of no use."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils.hooks import RemovableHandle

from tprog.compiler.realistic.nodes import CONSTANT, CONSTANT_VALUE, Nodes, TrainedHead
from tprog.compiler.realistic.plan import embedded_variables, layers_of
from tprog.program import END, POSITIONS, TOKENS, Layout, Program, Readout
from tprog.program.interpreter import execute, make_batch
from tprog.program.interventions import Swap
from tprog.program.values import spell
from tprog.transformer.files import Architecture, Config, Subspace
from tprog.transformer.network import Transformer

_SPARE = "<spare>"
_SPARE_WIDTH, _SPARE_NEURONS, _SPARE_SCALE = 16, 32, 0.05
_LOGIT = 12.0
_JITTER = 1e-5  # leaves no entry at exactly 0


@dataclass(frozen=True)
class Site:
    """What an interchange swaps: a subspace of one module's output. Outside the circuit it has no `variable`."""

    module: str
    directions: Tensor  # [rank, width], orthonormal
    variable: str = ""

    def swapping(self, network: Transformer, swap: Swap) -> RemovableHandle:
        """A hook that swaps the subspace between the inputs of a batch."""
        where = torch.from_numpy(swap.where)[..., None]

        def swapped(_: object, __: object, output: Tensor) -> Tensor:
            held = (output @ self.directions.T).expand(len(where), -1, -1)
            return output + where * (held[swap.examples, swap.positions] - held) @ self.directions

        return network.get_submodule(self.module).register_forward_hook(swapped)


def _rotation(size: int) -> Tensor:
    return torch.linalg.qr(torch.randn(size, size)).Q


class Assembly:
    """The `network`, in a stream of at least this width, with its `config` and the `directions` of each part of it.

    `sites` has one site for each variable that is computed, and `spare` those outside the circuit.
    """

    def __init__(self, program: Program, nodes: Nodes, width: int) -> None:
        self.program, self.nodes, layers = program, nodes, layers_of(program)
        used = sum(nodes.widths.values()) + 1
        widths = nodes.widths | {CONSTANT: 1, _SPARE: max(width - used, _SPARE_WIDTH + -used % 8)}
        self.directions = dict(zip(widths, _rotation(sum(widths.values())).split(list(widths.values()))))
        depth = range(1 + max(0, *layers.values()))
        heads = [[head for head in nodes.heads if layers[head.variable] == layer] for layer in depth]
        mlps = tuple(tuple(name for name in nodes.mlps if layers[name] == layer) for layer in depth)
        self.classes = self._classes()
        self.sizes = Architecture(
            n_layers=len(depth),
            n_heads=1 + max(map(len, heads)),
            d_model=sum(widths.values()),
            d_head=max([8, *(max(min(head.form.shape), head.carried.shape[1]) for head in nodes.heads)]),
            d_mlp=_SPARE_NEURONS + max(sum(len(nodes.mlps[name][1].bias) for name in some) for some in mlps),
            n_ctx=nodes.widths[POSITIONS],
            d_vocab=nodes.widths[TOKENS],
            d_vocab_out=len(self.classes),
            causal=program.layout.causal,
        )
        self.tensors = {name: torch.zeros(shape) for name, shape in self.sizes.shapes().items()}
        self.sites, self.spare = list[Site](), list[Site]()
        self._write_embeddings()
        labels = tuple(self._write_attention(f"blocks.{layer}.attn", heads[layer]) for layer in depth)
        for layer in depth:
            self._write_mlp(f"blocks.{layer}.mlp", mlps[layer])
        self._write_classifier()
        self.network = Transformer(self.sizes)
        self.network.load_state_dict({name: t + _JITTER * torch.randn_like(t) for name, t in self.tensors.items()})
        self.config = Config(
            self.sizes, nodes.values[TOKENS], self.classes, program.max_length or 1, program.layout, program.tokenizer,
            heads=labels, mlps=mlps,
            variables=tuple(Subspace(name, layers[name], values) for name, values in nodes.values.items()),
        )  # fmt: skip

    def _classes(self) -> tuple[str | None, ...]:
        program, output = self.program, self.program.output
        written = map(spell, output.classes if isinstance(output, Readout) else self.nodes.values[output])
        if not program.layout.generates:
            return tuple(dict.fromkeys(written))
        return (None, *dict.fromkeys([*map(spell, (END, *(program.vocabulary or ()))), *written]))

    def _span(self, parts: Iterable[str]) -> Tensor:
        """[rank, width]"""
        return torch.cat([self.directions[part] for part in parts])

    def _write_embeddings(self) -> None:
        tokens, chains = self.nodes.values[TOKENS], embedded_variables(self.program)
        embedded = [operation for operation in self.program.operations if operation.name in chains]
        # Position 1 has each token in turn, and the last input has every position.
        rows = [[token] for token in tokens] + [[tokens[-1]] * self.sizes.n_ctx]
        columns = execute(embedded, make_batch(Layout(), rows))
        self.tensors["pos_embed.weight"] += CONSTANT_VALUE * self.directions[CONSTANT]
        for name, (root, *made) in chains.items():
            held = self.nodes.one_hot(name, columns[name])
            table, held = ("embed", held[:-1, 1]) if root == TOKENS else ("pos_embed", held[-1, :-1])
            self.tensors[f"{table}.weight"] += held @ self.directions[name]
            if made:  # a swap takes along the embedded variables that are made from this one
                self.sites.append(Site(table, self._span(other for other in chains if name in chains[other]), name))

    def _write_attention(self, module: str, heads: Sequence[TrainedHead]) -> tuple[str, ...]:
        """Puts the heads in random slots, and returns the variable of each slot."""
        sizes = self.sizes
        placed = dict(zip(torch.randperm(sizes.n_heads).tolist(), heads))
        for slot in range(sizes.n_heads):
            if head := placed.get(slot):
                left, strengths, right = torch.linalg.svd(head.form * math.sqrt(sizes.d_head), full_matrices=False)
                q = (left * strengths.sqrt()).T @ self._span(head.queries)
                k = (right.T * strengths.sqrt()).T @ self._span(head.keys)
                v, o = head.carried.T @ self._span(head.values), self.directions[head.writes]
            else:
                q, k, v = torch.randn(3, sizes.d_head, sizes.d_model) * _SPARE_SCALE
                o = self._spare_output(sizes.d_head)
            rows = slice(slot * sizes.d_head, (slot + 1) * sizes.d_head)
            turn, turn_values = _rotation(sizes.d_head), _rotation(sizes.d_head)
            for name, matrix, rotation in (("q", q, turn), ("k", k, turn), ("v", v, turn_values)):
                self.tensors[f"{module}.{name}.weight"][rows] = rotation[:, : len(matrix)] @ matrix
            self.tensors[f"{module}.o.weight"][:, rows] = (turn_values[:, : len(v)] @ o).T
        for name in dict.fromkeys(head.variable for head in heads):
            self.sites.append(Site(module, self._span(head.writes for head in heads if head.variable == name), name))
        self.spare.append(Site(module, self.directions[_SPARE]))
        return tuple(placed[slot].variable if slot in placed else "" for slot in range(sizes.n_heads))

    def _write_mlp(self, module: str, variables: Sequence[str]) -> None:
        into, out = self.tensors[f"{module}.in.weight"], self.tensors[f"{module}.out.weight"].T
        free = torch.randperm(self.sizes.d_mlp)
        for name in variables:
            reads, mlp = self.nodes.mlps[name]
            neurons, free = free[: len(mlp.bias)], free[len(mlp.bias) :]
            into[neurons] = torch.cat([mlp.into, mlp.bias[None] / CONSTANT_VALUE]).T @ self._span([*reads, CONSTANT])
            out[neurons] = mlp.out @ self.directions[name]
            if all(site.variable != name for site in self.sites):  # a count is swapped where its heads write
                self.sites.append(Site(module, self.directions[name], name))
        into[free] = torch.randn(len(free), self.sizes.d_model) * _SPARE_SCALE
        out[free] = self._spare_output(len(free))
        self.spare.append(Site(module, self.directions[_SPARE]))

    def _spare_output(self, width: int) -> Tensor:
        spare = self.directions[_SPARE]
        return torch.randn(width, len(spare)) @ spare * _SPARE_SCALE / math.sqrt(width)

    def _write_classifier(self) -> None:
        output, number = self.program.output, {token: index for index, token in enumerate(self.classes)}
        weight, bias = self.tensors["unembed.weight"], self.tensors["unembed.bias"]
        if isinstance(output, str):
            for value, direction in zip(self.nodes.values[output], self.directions[output]):
                weight[number[spell(value)]] += _LOGIT * direction
            return
        bias -= _LOGIT * (1 + sum(max(map(abs, row)) for row in output.listed_scores))
        rows = [number[spell(value)] for value in output.classes]
        bias[rows] = _LOGIT * (torch.tensor(output.bias) - torch.arange(len(rows)) / len(rows))  # the first wins a tie
        for term in output.terms:
            scores = torch.tensor(term.scores_for(self.nodes.values[term.variable], len(rows))).float()
            weight[rows] += _LOGIT * scores.T @ self.directions[term.variable]
