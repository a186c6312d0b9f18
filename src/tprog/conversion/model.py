"""The program that the authors' discretised model computes.

Their weights go into tprog's own transformer, which is extracted as usual but for three things. The readout is finer,
numerical MLPs never saturate, and a head may prefer its right neighbour.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call

from tprog.conversion.checkpoint import Flags
from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.extraction import Coded, Extraction, cells_of
from tprog.gradient.model import ConstrainedTransformer, Heads, Mlps, Networks
from tprog.gradient.settings import Shape
from tprog.program import (
    BLANK,
    POSITIONS,
    TOKENS,
    And,
    Copy,
    Expression,
    Map,
    Pairs,
    Program,
    Relation,
    Variable,
    call,
)  # fmt: skip
from tprog.program.expressions import table_of
from tprog.program.operations import closeness_rank
from tprog.program.values import Mark, value_of

Weights = Mapping[str, Tensor]

_FINER = 1000  # so scores count in millionths of a logit, near the precision of their floats
_LISTED_CELLS, _MOST_CELLS = 2000, 50_000_000  # of a numerical MLP
_SPELLINGS = {None: "<s>", "unk": "<unk>"}  # of outputs, in their code


def their_program(flags: Flags, weights: Weights, dataset: Dataset) -> Program:
    """Raises one of Python's own errors if the weights do not fit the flags and the examples."""
    layout, size = dataset.layout, dataset.layout.size(dataset.max_length)
    tokens = [*layout.marks, *(dataset.vocabulary or ())]
    tokens = [BLANK, *sorted(tokens, key=lambda token: token.value if isinstance(token, Mark) else str(token))]
    outputs = ["<pad>", *sorted(dataset.output_counts, key=lambda output: _SPELLINGS.get(output, str(output)))]
    if (counts := (weights["embed.W_E"].shape[1], weights["unembed.W_U"].shape[1])) != (len(tokens), len(outputs)):
        raise ValueError(f"it has {counts[0]} tokens and {counts[1]} classes, not {len(tokens)} and {len(outputs)}")
    kept = [number for number, output in enumerate(outputs) if not (flags.unembed_mask and output in ("<pad>", "unk"))]
    model = _transformer(flags, weights, weights["unembed.W_U"][:, kept])

    inputs, operations = [Coded(TOKENS, tokens)], []
    if not flags.one_hot_embed:
        inputs, learned = [], weights["embed.W_E"].unflatten(0, (-1, model.k)).argmax(1).tolist()
        for number, codes in enumerate(learned):
            inputs.append(Coded(name := f"token_class_{number}", range(model.k)))
            operations.append(Map(name, table_of([Variable(TOKENS)], dict(zip(zip(tokens), codes)))))
    prefers_right = _prefers_right(weights["blocks.0.cat_attn.rel_pos_bias.bias"], size) and not layout.causal
    found = _TheirExtraction(model, [*inputs, Coded(POSITIONS, range(size))], size, prefers_right)
    readout = found.readout([BLANK if outputs[number] is None else value_of(outputs[number]) for number in kept])
    return Program((*operations, *found.operations), readout, dataset.vocabulary, dataset.max_length, layout)


def _transformer(flags: Flags, weights: Weights, readout: Tensor) -> ConstrainedTransformer:
    counts = flags.n_heads_cat + flags.n_heads_num, flags.n_cat_mlps + flags.n_num_mlps
    shape, k = Shape(flags.n_layers, *counts, flags.n_heads_num, flags.n_num_mlps), weights["pos_embed.W"].shape[1]
    model = ConstrainedTransformer(flags.n_vars_cat + 1, k, readout.shape[1], shape, published=True).double()
    for path, block in model.blocks().items():
        layer = f"blocks.{path.split('.')[1]}"
        if isinstance(block, Heads):
            kinds = [f"{layer}.{kind}_attn" for kind in ("cat", "num")[: 1 + bool(flags.n_heads_num)]]
            queries, keys, values, predicates = (
                [weights[f"{kind}.W_{part}.W"] for kind in kinds] for part in ("Q", "K", "V", "pred")
            )
            state = {"reads": torch.cat([*queries, *keys, values[0]]), "predicates": torch.cat(predicates)}
            block.load_state_dict(state | {"number_reads": values[1] if flags.n_heads_num else block.number_reads})
        else:
            mlps = [f"{layer}.{'num' if block.numerical else 'cat'}_mlp.mlps.{n}" for n in range(len(block.names))]
            reads, hidden, hidden_bias, output, output_bias = (
                torch.stack([weights[f"{mlp}.{part}"].t() for mlp in mlps])
                for part in ("W_read.W", "W_in", "b_in", "W_out", "b_out")
            )
            block.network = Networks(len(mlps), block.network.hidden.shape[1], hidden.shape[2], k).double()
            parts = reads.permute(2, 0, 1).flatten(0, 1), hidden, hidden_bias[:, None], output, output_bias[:, None]
            block.load_state_dict(dict(zip(block.state_dict(), parts)))
    votes, slopes = (_FINER * readout).split([model.width, len(model.slopes)])
    model.load_state_dict({"votes": votes.view_as(model.votes), "slopes": slopes}, strict=False)
    model.discretise()
    return model


def _prefers_right(biases: Tensor, size: int) -> bool:
    """Their biases for the two neighbours are meant to tie, and the left then wins. Float rounding can part them."""
    offsets = range(1 - size, size)
    orders = {tuple(sorted(offsets, key=bias.__getitem__, reverse=True)) for bias in biases.tolist()}
    left, right, *farther = usual = sorted(offsets, key=lambda offset: closeness_rank(0, offset, size))
    if orders - {tuple(usual)} and orders != {(right, left, *farther)}:
        raise ValueError("its heads do not prefer the closest key")
    return tuple(usual) not in orders


class _TheirExtraction(Extraction):
    def __init__(self, model: ConstrainedTransformer, inputs: list[Coded], size: int, prefers_right: bool) -> None:
        self.prefers_right = prefers_right
        super().__init__(model, inputs, size)

    def add_copy(self, name: str, selector: Any, value: Coded) -> None:
        """To prefer the right, an extra head finds that neighbour if it matches, and the left is then passed over."""
        if self.prefers_right and selector.keys not in (POSITIONS, value.name):
            neighbour = And((selector, Relation(POSITIONS, POSITIONS, "==", 1)))
            self.operations.append(Copy(f"{name}_right", neighbour, POSITIONS))
            selector = And((selector, Relation(POSITIONS, f"{name}_right", "!=", -2)))
        super().add_copy(name, selector, value)

    def most_matches(self, selector: Pairs) -> int:
        return 1 if selector.keys == POSITIONS else self.size

    def tables(self, mlps: Mlps, inputs: list[Coded]) -> list[Expression]:
        if not mlps.numerical:
            return super().tables(mlps, inputs)
        count = len(mlps.names)
        return [_function_of_numbers(mlps, number, *inputs[number::count]) for number in range(count)]


def _function_of_numbers(mlps: Mlps, number: int, first: Coded, second: Coded) -> Expression:
    """A table if that is small. Otherwise, for each value of one input, the few steps that it takes in the other."""
    cells = (first.values[-1] + 1) * (1 if first == second else second.values[-1] + 1)
    if cells > _MOST_CELLS:
        raise TprogError(
            f"{mlps.names[number]} reads sums with {cells:,} pairs of values, and the limit is {_MOST_CELLS:,}. "
            "Convert a run with fewer --n_layers or a shorter --max_length."
        )
    network = {name: weights[number, None] for name, weights in mlps.network.named_parameters()}
    rows, columns = (second, first) if (is_turned := len(first.values) > len(second.values)) else (first, second)
    numbers, grid, steps = torch.arange(len(columns.values)).double(), [], []
    for row in [numbers] if first == second else rows.values:
        pairs = torch.stack([row + 0 * numbers, numbers], 1).flip([1] * is_turned)
        grid.append(functional_call(mlps.network, network, pairs[None])[0].argmax(1))
        results, lengths = grid[-1].unique_consecutive(return_counts=True)
        steps.append(list(zip(results.tolist(), lengths.cumsum(0).tolist())))
    if first == second:
        rows = Coded("", [1])
    if cells <= _LISTED_CELLS:
        return table_of([rows.expression, columns.expression], cells_of(torch.stack(grid).tolist(), rows, columns))
    function: Any = None
    for step in reversed(range(max(map(len, steps)))):
        result, end = (
            table_of([rows.expression], dict(zip(zip(rows.values), part)))
            for part in zip(*(row[min(step, len(row) - 1)] for row in steps))
        )
        function = call("if", call("<", columns.expression, end), result, function) if function else result
    return function
