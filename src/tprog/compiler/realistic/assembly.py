"""Trained nodes as one dense transformer: in a randomly rotated stream, among heads and neurons of no use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tprog.compiler.realistic.nodes import CONSTANT, CONSTANT_VALUE, Nodes, TrainedHead
from tprog.compiler.realistic.plan import embedded_variables, layers_of
from tprog.program import END, POSITIONS, TOKENS, Layout, Program, Readout
from tprog.program.interpreter import execute, make_batch
from tprog.program.values import spell
from tprog.transformer.files import EMBED, POSITION_EMBED, UNEMBED, Architecture, Config, head_name, mlp_name
from tprog.transformer.network import Transformer

_SPARE = "<spare>"
_SPARE_WIDTH, _SPARE_NEURONS, _SPARE_SCALE = 16, 32, 0.05
_LOGIT = 12.0
_JITTER = 1e-5  # leaves no entry at exactly 0


@dataclass(frozen=True)
class Place:
    """What an interchange of one variable swaps: some heads or neurons of a layer, or a subspace of the embeddings."""

    layer: int
    heads: Sequence[int] = ()
    neurons: Sequence[int] = ()
    directions: Tensor | None = None  # [width, residual]


@dataclass(frozen=True)
class Assembly:
    network: Transformer
    config: Config
    places: dict[str, Place]
    unused: list[Place]


def assemble(program: Program, nodes: Nodes, width: int) -> Assembly:
    """In a stream of at least this width."""
    return _Assembler(program, nodes, width).assembly()


def _rotation(size: int) -> Tensor:
    return torch.linalg.qr(torch.randn(size, size)).Q


class _Assembler:
    def __init__(self, program: Program, nodes: Nodes, width: int) -> None:
        self.program, self.nodes, self.layers = program, nodes, layers_of(program)
        used = sum(nodes.widths.values()) + 1
        widths = nodes.widths | {CONSTANT: 1, _SPARE: max(width - used, _SPARE_WIDTH + -used % 8)}
        self.directions = dict(zip(widths, _rotation(sum(widths.values())).split(list(widths.values()))))
        depth = range(1, max(1, *self.layers.values()) + 1)
        self.heads = [[head for head in nodes.heads if head.layer == layer] for layer in depth]
        self.mlps = [[mlp for mlp in nodes.mlps if mlp.layer == layer] for layer in depth]
        self.tokens, self.classes = nodes.values[TOKENS], self._classes()
        self.sizes = Architecture(
            n_layers=len(depth),
            n_heads=1 + max(map(len, self.heads)),
            d_model=sum(widths.values()),
            d_head=max([8, *(max(min(head.form.shape), head.carried.shape[1]) for head in nodes.heads)]),
            d_mlp=_SPARE_NEURONS + max(sum(len(mlp.bias) for mlp in some) for some in self.mlps),
            n_ctx=nodes.widths[POSITIONS],
            d_vocab=len(self.tokens),
            d_vocab_out=len(self.classes),
            causal=program.layout.causal,
        )
        self.tensors = {name: torch.zeros(shape) for name, shape in self.sizes.shapes().items()}
        chains = embedded_variables(program)
        self.writers = {name: EMBED if chain[0] == TOKENS else POSITION_EMBED for name, chain in chains.items()}
        self.writers[CONSTANT] = POSITION_EMBED
        self.places = {
            name: Place(0, directions=torch.cat([self.directions[made] for made in chains if name in chains[made]]))
            for name in list(chains)[2:]
        }
        self.unused, self.edges, self.labels = list[Place](), dict[tuple[str, str], None](), list[tuple[str, ...]]()

    def assembly(self) -> Assembly:
        self._write_embeddings()
        for block in range(self.sizes.n_layers):
            self._write_attention(block)
            self._write_mlp(block)
        self._write_classifier()
        network, program = Transformer(self.sizes), self.program
        network.load_state_dict({name: t + _JITTER * torch.randn_like(t) for name, t in self.tensors.items()})
        config = Config(
            self.sizes, self.tokens, self.classes, program.max_length or 1, program.layout, program.tokenizer,
            heads=tuple(self.labels), mlps=tuple(tuple(mlp.variable for mlp in some) for some in self.mlps),
            edges=tuple(self.edges),
        )  # fmt: skip
        return Assembly(network, config, self.places, self.unused)

    def _classes(self) -> tuple[str | None, ...]:
        program, output = self.program, self.program.output
        written = map(spell, output.classes if isinstance(output, Readout) else self.nodes.values[output])
        if not program.layout.generates:
            return tuple(dict.fromkeys(written))
        return (None, *dict.fromkeys([*map(spell, (END, *(program.vocabulary or ()))), *written]))

    def _read(self, parts: Sequence[str], reader: str) -> Tensor:
        """[width, residual]. This makes an edge."""
        self.edges |= {(self.writers[part], reader): None for part in parts}
        return torch.cat([self.directions[part] for part in parts])

    def _write_embeddings(self) -> None:
        program, chains = self.program, embedded_variables(self.program)
        rows = [[token] for token in self.tokens] + [[self.tokens[-1]] * self.sizes.n_ctx]
        plain = make_batch(Layout(), rows)
        columns = execute([operation for operation in program.operations if operation.name in chains], plain)
        self.tensors[f"{POSITION_EMBED}.weight"] += CONSTANT_VALUE * self.directions[CONSTANT]
        for name, (root, *_) in chains.items():
            codes = columns[name].codes[:-1, 1] if root == TOKENS else columns[name].codes[-1, : self.sizes.n_ctx]
            held = (columns[name].values[code] for code in codes)
            one_hot = torch.tensor([[float(value == other) for other in self.nodes.values[name]] for value in held])
            self.tensors[f"{self.writers[name]}.weight"] += one_hot @ self.directions[name]

    def _write_attention(self, block: int) -> None:
        sizes, slots = self.sizes, torch.randperm(self.sizes.n_heads).tolist()
        placed, labels = dict(zip(slots, self.heads[block])), [""] * self.sizes.n_heads
        for slot in slots:
            if head := placed.get(slot):
                q, k, v, o = self._head_matrices(head, head_name(block, slot))
                labels[slot] = head.variable
            else:
                q, k, v = torch.randn(3, sizes.d_head, sizes.d_model) * _SPARE_SCALE
                o = self._spare_output(sizes.d_head).T
                self.unused.append(Place(block + 1, heads=[slot]))
            rows = slice(slot * sizes.d_head, (slot + 1) * sizes.d_head)
            turn, turn_values = _rotation(sizes.d_head), _rotation(sizes.d_head)
            for name, matrix, rotation in (("q", q, turn), ("k", k, turn), ("v", v, turn_values)):
                self.tensors[f"blocks.{block}.attn.{name}.weight"][rows] = rotation[:, : len(matrix)] @ matrix
            self.tensors[f"blocks.{block}.attn.o.weight"][:, rows] = o @ turn_values[:, : len(v)].T
        for slot, head in placed.items():
            self.writers[head.writes] = head_name(block, slot)
            self.places[head.variable] = Place(block + 1, [s for s in placed if labels[s] == head.variable])
        self.labels.append(tuple(labels))

    def _head_matrices(self, head: TrainedHead, name: str) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        left, strengths, right = torch.linalg.svd(head.form * math.sqrt(self.sizes.d_head), full_matrices=False)
        q = (left * strengths.sqrt()).T @ self._read(head.queries, f"{name}.q")
        k = (right.T * strengths.sqrt()).T @ self._read(head.keys, f"{name}.k")
        return q, k, head.carried.T @ self._read(head.values, f"{name}.v"), self.directions[head.writes].T

    def _write_mlp(self, block: int) -> None:
        tensors, name = self.tensors, mlp_name(block)
        free = torch.randperm(self.sizes.d_mlp)
        for mlp in self.mlps[block]:
            neurons, free = free[: len(mlp.bias)], free[len(mlp.bias) :]
            into = torch.cat([mlp.into, mlp.bias[None] / CONSTANT_VALUE])
            tensors[f"{name}.in.weight"][neurons] = into.T @ self._read([*mlp.reads, CONSTANT], name)
            tensors[f"{name}.out.weight"][:, neurons] = (mlp.out @ self.directions[mlp.variable]).T
            self.places.setdefault(mlp.variable, Place(block + 1, neurons=neurons.tolist()))
        self.writers |= {mlp.variable: name for mlp in self.mlps[block]}
        tensors[f"{name}.in.weight"][free] = torch.randn(len(free), self.sizes.d_model) * _SPARE_SCALE
        tensors[f"{name}.out.weight"][:, free] = self._spare_output(len(free)).T
        self.unused.append(Place(block + 1, neurons=free.tolist()))

    def _spare_output(self, width: int) -> Tensor:
        spare = self.directions[_SPARE]
        return torch.randn(width, len(spare)) @ spare * _SPARE_SCALE / math.sqrt(width)

    def _write_classifier(self) -> None:
        output, number = self.program.output, {token: index for index, token in enumerate(self.classes)}
        weight, bias = self.tensors[f"{UNEMBED}.weight"], self.tensors[f"{UNEMBED}.bias"]
        if isinstance(output, str):
            for value, direction in zip(self.nodes.values[output], self._read([output], UNEMBED)):
                weight[number[spell(value)]] += _LOGIT * direction
            return
        bias -= _LOGIT * (1 + sum(max(map(abs, row)) for row in output.listed_scores))
        rows = [number[spell(value)] for value in output.classes]
        bias[rows] = _LOGIT * (torch.tensor(output.bias) - torch.arange(len(rows)) / len(rows))  # the first wins a tie
        for term in output.terms:
            scores = torch.tensor(term.scores_for(self.nodes.values[term.variable], len(rows))).float()
            weight[rows] += _LOGIT * scores.T @ self._read([term.variable], UNEMBED)
