"""Each head and MLP trained alone on its variable, in the program's order, on what the earlier ones really give.

Every variable is meant to be one-hot. After each step some of its values are swapped between inputs, in the program
and in the network alike, so later nodes learn to read their own inputs and nothing that merely goes with them.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from tprog.compiler.passes import read_at_start
from tprog.compiler.realistic.fitting import Mlp, fit_head, fit_mlp, log_attention
from tprog.compiler.realistic.plan import MAX_VALUES, embedded_variables, layers_of, selectors_of, too_large
from tprog.program import POSITIONS, TOKENS, Copy, Extreme, Head, Layout, Mark, Mean, Operation, Program, Sum, Value
from tprog.program.columns import Column, Mask, joint_codes
from tprog.program.interpreter import Batch, apply, closest_keys, execute, make_batch, matching_keys
from tprog.program.interventions import Swap, after_start
from tprog.program.values import sort_key

_SWAPPED_SHARE = 0.25  # of the inputs, for each variable
_MOST_NEURONS = 256
_START_WEIGHT = 1  # times the positions: against so many keys, a count's share of attention is nearly linear
_SHARE_GAIN = 7.0  # on that share, so that neighbouring counts lie well apart

CONSTANT, CONSTANT_VALUE = "<constant>", 0.8
"""A part of the stream that stands in for biases, on which noise would not be spread over a whole matrix."""


@dataclass(frozen=True)
class TrainedHead:
    """Its scores are `queries @ form @ keys`, and it writes `values @ carried`. Each side lists parts of the stream."""

    variable: str
    queries: tuple[str, ...]
    keys: tuple[str, ...]
    values: tuple[str, ...]
    form: Tensor
    carried: Tensor
    writes: str


@dataclass
class Nodes:
    """`widths` has the parts of the residual stream: each variable, and what a count's heads write before its MLP."""

    values: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)
    heads: list[TrainedHead] = field(default_factory=list)
    mlps: dict[str, tuple[tuple[str, ...], Mlp]] = field(default_factory=dict)  # by variable, with the parts it reads

    def one_hot(self, name: str, column: Column) -> Tensor:
        """[example, position, value]"""
        table = torch.tensor([[float(value == other) for other in self.values[name]] for value in column.values])
        return table[column.codes.copy()]


def train_nodes(program: Program, rows: Sequence[Sequence[Value]], seed: int, done: Callable[[int], None]) -> Nodes:
    trainer = _NodeTrainer(program, make_batch(program.layout, rows), np.random.default_rng(seed))
    for number, operation in enumerate(program.operations, 1):
        trainer.add(operation)
        done(number)
    return trainer.nodes


class _NodeTrainer:
    def __init__(self, program: Program, batch: Batch, random: np.random.Generator) -> None:
        self.batch, self.random, self.nodes = batch, random, Nodes()
        self.layers, self.embedded = layers_of(program), embedded_variables(program)
        self.exists = torch.from_numpy(np.arange(batch.shape[1]) < batch.sizes[:, None])
        self.columns = batch.input_columns()
        self.stream: dict[str, Tensor] = {}  # [example, position, width]
        self.errors: dict[str, Tensor] = {}  # what noise would add to the parts that heads write
        self.undecoded: dict[str, tuple[str, ...]] = {}  # what a variable's heads write, for its MLP to decode
        # A head can give position 0 a steady score only if that holds steady values, so it looks at nothing else.
        alone, read = execute(program.operations, make_batch(Layout(), [[]])), read_at_start(program.operations)
        self.at_start = {name: column.values[column.codes[0, 0]] for name, column in alone.items() if name not in read}
        for name, values in ((TOKENS, (*program.layout.marks, *(program.vocabulary or ()))), (POSITIONS, None)):
            self.stream[name] = self._one_hot(name, self.columns[name], values)

    def add(self, operation: Operation) -> None:
        name, column = operation.name, apply(operation, self.columns, self.batch)
        if name in self.at_start:
            column = _starting_with(column, self.at_start[name])
        # A copy's dimensions are those of what it copies.
        copied = self.nodes.values[operation.values] if isinstance(operation, Copy) else None
        wanted, written = self._one_hot(name, column, copied), [name]
        if name in self.embedded:
            self.stream[name] = wanted
        elif isinstance(operation, Copy):
            pattern = self._closest(matching_keys(operation, self.columns, self.batch))
            self._add_head(operation, name, pattern, torch.eye(len(copied or ())), (operation.values,))
        elif isinstance(operation, Head):
            self.undecoded[name] = tuple(self._add_heads(operation, column))
            self._add_mlp(name, self.undecoded[name], wanted, [column])
            written += self.undecoded[name]
        else:
            is_fresh = {read: self.layers[read] == self.layers[name] for read in operation.inputs}
            parts = (self.undecoded.get(read, [read]) if fresh else [read] for read, fresh in is_fresh.items())
            reads = tuple(part for some in parts for part in some)
            self._add_mlp(name, reads, wanted, [self.columns[read] for read in operation.inputs])
        swap = Swap.draw(self.random, self.batch, after_start(self.batch), moves=True)
        swap = replace(swap, where=swap.where & (self.random.random((len(swap.where), 1)) < _SWAPPED_SHARE))
        self.columns[name] = swap.of(column)
        where = torch.from_numpy(swap.where)[..., None]
        for held in (self.stream, self.errors):
            for part in held.keys() & written:
                held[part] = torch.where(where, held[part][swap.examples, swap.positions], held[part])

    def _one_hot(self, name: str, column: Column, values: Sequence[Value] | None) -> Tensor:
        occurring = (column.values[code] for code in np.unique(column.codes[self.exists.numpy()]))
        listed = self.nodes.values[name] = tuple(values or sorted(occurring, key=sort_key))
        if len(listed) > MAX_VALUES:
            raise too_large(f"{name!r} has {len(listed):,} values, and the limit is {MAX_VALUES}")
        self.nodes.widths[name] = len(listed)
        return self.nodes.one_hot(name, column)

    def _closest(self, matches: Mask) -> Tensor:
        """The pattern that attends to each query's closest match."""
        return torch.eye(self.batch.shape[1])[closest_keys(matches)]

    def _add_heads(self, head: Sum | Mean | Extreme, result: Column) -> Iterable[str]:
        """Heads whose output an MLP can turn into the variable. Position 0 takes the attention of a few keys."""
        size, source = self.batch.shape[1], head.values and self.columns[head.values]
        is_start = torch.eye(size)[:, :1]
        if isinstance(head, Extreme) and source:
            codes: dict[Value, int] = {v: code for code, v in enumerate(result.values) if not isinstance(v, Mark)}
            offered = np.array([codes.get(value, -1) for value in source.values])[source.codes]
            holds_result = offered[:, None] == result.codes[..., None]
            pattern = self._closest(matching_keys(head, self.columns, self.batch) & holds_result)
            carried = torch.block_diag(torch.eye(self.nodes.widths[head.values]), is_start)
            yield self._add_head(head, f"{head.name} (key)", pattern, carried, (head.values, POSITIONS))
            return
        numbers = (
            [0.0 if isinstance(v, Mark | str) else float(v) for v in self.nodes.values[head.values]]
            if head.values
            else []
        )
        added = torch.tensor(numbers)[:, None] / max([1.0, *map(abs, numbers)])
        counts_only = isinstance(head, Sum) and len(set(numbers) - {0}) < 2
        for number, selector in enumerate(selectors_of(head), 1):
            matches = matching_keys(replace(head, selector=selector), self.columns, self.batch)
            if isinstance(head, Sum) and source:
                matches &= (source.numbers() != 0)[:, None, :]
            weights = torch.from_numpy(matches).float() + is_start.T * size * _START_WEIGHT
            carried = _SHARE_GAIN * (is_start if counts_only else torch.block_diag(is_start, added))
            values = (POSITIONS,) if counts_only else (POSITIONS, str(head.values))
            yield self._add_head(head, f"{head.name} (head {number})", weights / weights.sum(-1, True), carried, values)

    def _add_head(self, head: Head, part: str, pattern: Tensor, carried: Tensor, values: tuple[str, ...]) -> str:
        by_value = [] if isinstance(head, Copy) else filter(None, [head.values])
        keys = tuple(dict.fromkeys([*(predicate.keys for predicate in head.parts), *by_value, POSITIONS]))
        queries = tuple(dict.fromkeys([*(predicate.queries for predicate in head.parts), POSITIONS]))
        key_side, query_side, hidden = self._read(keys), self._read(queries), torch.from_numpy(~self.batch.visible)
        if head.name in self.at_start:
            pattern[:, 0] = torch.eye(pattern.shape[-1])[0]
        form = fit_head(query_side, key_side, hidden, pattern, self.exists, isinstance(head, Sum | Mean))
        gathered = log_attention(form, query_side, key_side, hidden, 0).exp() @ self._read(values)
        noisy = log_attention(form, query_side, key_side, hidden).exp() @ self._read(values)
        self.errors[part] = (noisy - gathered) @ carried
        if not isinstance(head, Copy):  # centred, so that the MLP needs no large biases
            offset = -(gathered @ carried)[self.exists].mean(0, keepdim=True)
            carried, values = torch.cat([carried, offset / CONSTANT_VALUE]), (*values, CONSTANT)
            gathered = torch.nn.functional.pad(gathered, (0, 1), value=CONSTANT_VALUE)
        self.stream[part] = gathered @ carried
        self.nodes.widths[part] = carried.shape[1]
        self.nodes.heads.append(TrainedHead(head.name, queries, keys, values, form, carried, part))
        return part

    def _add_mlp(self, name: str, reads: tuple[str, ...], wanted: Tensor, causes: Sequence[Column]) -> None:
        """Rare combinations of its `causes` are shown more often."""
        noisy = torch.cat([self.stream[part] + self.errors.get(part, 0) for part in reads], -1)
        inputs, targets = noisy[self.exists], wanted[self.exists]
        cells = torch.from_numpy(joint_codes(causes, self.batch.shape)[0])[self.exists]
        weights = torch.bincount(cells)[cells].float() ** -0.7
        neurons = min(_MOST_NEURONS, 12 * math.isqrt(int(cells.max()) + 1) + 28 * targets.shape[1])
        mlp = fit_mlp(inputs, targets, weights, neurons)
        self.stream[name] = mlp(self._read(reads))
        self.nodes.mlps[name] = reads, mlp

    def _read(self, parts: Sequence[str]) -> Tensor:
        return torch.cat([self.stream[part] for part in parts], -1)


def _starting_with(column: Column, value: Value) -> Column:
    values, codes = tuple(dict.fromkeys([*column.values, value])), column.codes.copy()
    codes[:, 0] = values.index(value)
    return Column(codes, values)
