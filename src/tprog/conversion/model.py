"""The program that the authors' discretised model computes.

It is extracted as tprog's own model is, but for three things. The readout is finer, numerical MLPs never saturate, and
a head may prefer its right neighbour.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from tprog.conversion.checkpoint import Flags
from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.extraction import Coded, Extraction, Logits
from tprog.program import BLANK, POSITIONS, TOKENS, And, Copy, Expression, Map, Pairs, Program, Relation, Variable, call
from tprog.program.expressions import table_of
from tprog.program.operations import closeness_rank
from tprog.program.values import value_of

_SCORE_SCALE = 1_000_000  # scores count in millionths of a logit, near the precision of their floats
_LISTED_CELLS, _MOST_CELLS = 2000, 50_000_000  # of a numerical MLP
_SPELLINGS = {None: "<s>", "unk": "<unk>"}  # of outputs, in their code
_KINDS = {"cat": "", "num": "num_"}  # their words for categorical and numerical, and how such a name begins


def their_program(flags: Flags, weights: Mapping[str, Tensor], dataset: Dataset) -> Program:
    """Raises one of Python's own errors if the weights do not fit the examples, or each other."""
    layout, embedding, readout = dataset.layout, weights["embed.W_E"], weights["unembed.W_U"]
    (size, k), known = weights["pos_embed.W"].shape, (*layout.marks, *(dataset.vocabulary or ()))
    tokens = [BLANK, *sorted(known, key=lambda token: str(getattr(token, "value", token)))]  # the first is padding
    outputs = ["<pad>", *sorted(dataset.output_counts, key=lambda output: _SPELLINGS.get(output, str(output)))]
    sizes = (embedding.shape[1], size, readout.shape[1]), (len(tokens), layout.size(dataset.max_length), len(outputs))
    if sizes[0] != sizes[1]:
        raise ValueError("its tokens, positions and classes number {}, not {}".format(*sizes))

    learned = {
        f"token_class_{number}": table_of([Variable(TOKENS)], dict(zip(zip(tokens), codes)))
        for number, codes in enumerate(embedding.unflatten(0, (-1, k)).argmax(1).tolist())
        if not flags.one_hot_embed
    }
    inputs = [Coded(name, range(k)) for name in learned] or [Coded(TOKENS, tokens)]
    found = _TheirExtraction([*inputs, Coded(POSITIONS, range(size))], k, size)
    found.operations += map(Map, learned, learned.values())
    found.prefers_right = _prefers_right(weights["blocks.0.cat_attn.rel_pos_bias.bias"], size) and not layout.causal
    for layer in range(flags.n_layers):
        for kind, prefix in _KINDS.items():
            heads = f"blocks.{layer}.{kind}_attn"
            if kind == "cat" or f"{heads}.W_Q.W" in weights:
                choices = (weights[f"{heads}.W_{part}.W"].argmax(-1).tolist() for part in ("Q", "K", "V", "pred"))
                for number, head in enumerate(zip(*choices, strict=True)):
                    found.add_head(f"{prefix}attn_{layer}_{number}", *head)
        for kind, prefix in _KINDS.items():
            for number in range(getattr(flags, f"n_{kind}_mlps")):
                parts = "W_read.W", "W_in", "b_in", "W_out", "b_out"
                reads, *network = (weights[f"blocks.{layer}.{kind}_mlp.mlps.{number}.{part}"] for part in parts)
                found.add_mlp(f"{prefix}mlp_{layer}_{number}", reads.argmax(-1).tolist(), partial(_logits, network))

    kept = [number for number, output in enumerate(outputs) if not (flags.unembed_mask and output in ("<pad>", "unk"))]
    votes, slopes = (_SCORE_SCALE * readout[:, kept]).round().split([k * len(found.categorical), len(found.numerical)])
    classes = [BLANK if outputs[number] is None else value_of(outputs[number]) for number in kept]
    output = found.readout(votes.unflatten(0, (-1, k)), slopes, classes)
    return Program(tuple(found.operations), output, dataset.vocabulary, dataset.max_length, layout)


def _logits(network: list[Tensor], first: Tensor, second: Tensor) -> Tensor:
    return linear(linear(torch.column_stack([first, second]), *network[:2]).relu(), *network[2:])


def _prefers_right(biases: Tensor, size: int) -> bool:
    """Their biases for the two neighbours are meant to tie, and the left then wins. Float rounding can part them."""
    offsets = range(1 - size, size)
    orders = {tuple(sorted(offsets, key=bias.__getitem__, reverse=True)) for bias in biases.tolist()}
    left, right, *farther = usual = sorted(offsets, key=lambda offset: closeness_rank(0, offset, size))
    if orders - {tuple(usual)} and orders != {(right, left, *farther)}:
        raise ValueError("its heads do not prefer the closest key")
    return tuple(usual) not in orders


class _TheirExtraction(Extraction):
    prefers_right = False

    def copying(self, name: str, selector: Any, values: str) -> list[Copy]:
        """To prefer the right, an extra head finds that neighbour if it matches, and the left is then passed over."""
        if not self.prefers_right or selector.keys in (POSITIONS, values):
            return super().copying(name, selector, values)
        right = Copy(f"{name}_right", And((selector, Relation(POSITIONS, POSITIONS, "==", 1))), POSITIONS)
        return [right, *super().copying(name, And((selector, Relation(POSITIONS, right.name, "!=", -2))), values)]

    def most_matches(self, selector: Pairs) -> int:
        return 1 if selector.keys == POSITIONS else self.size

    def table(self, logits: Logits, first: Coded, second: Coded, is_numerical: bool) -> Expression:
        """A large table of numbers becomes, for each value of one input, the few steps that it takes in the other."""
        rows = Coded("", [1]) if first == second else first
        if not is_numerical or (cells := len(rows.values) * len(second.values)) <= _LISTED_CELLS:
            return super().table(logits, first, second, is_numerical)
        if cells > _MOST_CELLS:
            raise TprogError(
                f"The MLP of {first.name} and {second.name} has {cells:,} pairs of values, and the limit is "
                f"{_MOST_CELLS:,}. Convert a run with fewer --n_layers or a shorter --max_length."
            )
        if len(first.values) > len(second.values):
            return self.table(lambda a, b: logits(b, a), second, first, is_numerical)
        runs = (row.unique_consecutive(return_counts=True) for row in self.rows(logits, first, second, is_numerical))
        steps = [list(zip(results.tolist(), lengths.cumsum(0).tolist())) for results, lengths in runs]
        function: Any = None
        for step in reversed(range(max(map(len, steps)))):
            result, end = (
                table_of([rows.expression], dict(zip(zip(rows.values), part)))
                for part in zip(*(row[min(step, len(row) - 1)] for row in steps))
            )
            function = call("if", call("<", second.expression, end), result, function) if function else result
        return function
