"""Each head and MLP trained alone on its variable, in the program's order, on what the earlier ones really give.

Every variable is meant to be one-hot. After each step some of its values are swapped between inputs, in the program
and in the network alike, so later nodes learn to read their own inputs and nothing that merely goes with them.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tprog.compiler.passes import read_at_start
from tprog.compiler.realistic.fitting import Mlp, fit_head, fit_mlp, log_attention
from tprog.errors import TprogError
from tprog.program import (
    POSITIONS,
    TOKENS,
    And,
    Copy,
    Extreme,
    Head,
    Layout,
    Mark,
    Not,
    Operation,
    Or,
    Program,
    Selector,
    Sum,
    Value,
)
from tprog.program.columns import Column, Mask, encode, joint_codes
from tprog.program.interpreter import Batch, apply, closest_keys, execute, make_batch, matching_keys
from tprog.program.interventions import Swap, after_start
from tprog.program.values import sort_key

MAX_VALUES = 160

_SWAPPED_SHARE = 0.25  # of the inputs, for each variable
_MOST_NEURONS = 256
_SHARE_GAIN = 7.0  # on a count's share of attention, so that neighbouring counts lie well apart

CONSTANT, CONSTANT_VALUE = "<constant>", 0.8
"""A part of the stream that stands in for biases, on which noise would not be spread over a whole matrix."""

Parts = list[str]
"""Of the residual stream. Each variable has one, and so has what its heads write for its MLP to decode."""


def too_large(reason: str) -> TprogError:
    return TprogError(
        f"The program is too large for realistic weights: {reason}. Ask for a shorter --max-length or a smaller "
        "--vocabulary, or leave out --realistic for exact weights."
    )


def swapped(held: Tensor, swap: Swap) -> Tensor:
    """For a tensor of [example, position, width]."""
    return torch.where(torch.from_numpy(swap.where)[..., None], held[swap.examples, swap.positions], held)


class TrainedHead(NamedTuple):
    """Its scores are `queries @ form @ keys`, and it `writes` `values @ carried`."""

    variable: str
    queries: Parts
    keys: Parts
    values: Parts
    form: Tensor
    carried: Tensor
    writes: str


class Nodes:
    """The heads and MLPs so far, and what they give on a batch of inputs."""

    def __init__(self, program: Program, batch: Batch, seed: int) -> None:
        self.batch, self.random, self.columns = batch, np.random.default_rng(seed), batch.input_columns()
        self.exists = torch.from_numpy(np.arange(batch.shape[1]) < batch.sizes[:, None])
        self.heads: list[TrainedHead] = []
        self.mlps: dict[str, tuple[Parts, Mlp]] = {}  # by variable, with what it reads
        self.written: dict[str, Parts] = {}  # by each variable's heads
        # The embeddings hold the chains of maps from the token or the position. Each variable is the last of its own.
        self.chains = {name: [name] for name in self.columns}
        self.layers = dict.fromkeys(self.columns, -1)
        self.values: dict[str, tuple[Value, ...]] = {TOKENS: program.layout.marks + (program.vocabulary or ())}
        self.stream = {name: self.one_hot(name, column) for name, column in self.columns.items()}
        self.errors: dict[str, Tensor] = {}  # what noise would add to the parts that heads write
        # A head can give position 0 a steady score only if that holds steady values, so it looks at nothing else.
        alone, read = execute(program.operations, make_batch(Layout(), [[]])), read_at_start(program.operations)
        self.at_start = {name: column.row(0)[0] for name, column in alone.items() if name not in read}

    def add(self, operation: Operation) -> None:
        name, inputs, layers = operation.name, operation.inputs, self.layers
        column = apply(operation, self.columns, self.batch)
        if name in self.at_start:
            codes, values = encode([*column.values, self.at_start[name]])
            column = Column(np.where(np.arange(self.batch.shape[1]), column.codes, codes[-1]), values)
        if isinstance(operation, Copy):  # its dimensions are those of what it copies
            self.values[name] = self.values[operation.values]
        wanted, (source, *others) = self.one_hot(name, column), inputs or [POSITIONS]
        if isinstance(operation, Head):
            layers[name] = 1 + max(map(layers.__getitem__, inputs), default=-1)
            self.written[name] = list(self._add_heads(operation, column))
            if not isinstance(operation, Copy):
                self._add_mlp(name, self.written[name], wanted, [column])
        elif source in self.chains and not others:
            self.chains[name], layers[name], self.stream[name] = [*self.chains[source], name], -1, wanted
        else:  # an MLP sees its own layer's heads, but not what other MLPs decode from them
            layers[name] = max(layers[read] + (read not in self.written) for read in inputs)
            parts = [
                part for read in inputs for part in (self.written[read] if layers[read] == layers[name] else [read])
            ]
            self._add_mlp(name, parts, wanted, [self.columns[read] for read in inputs])
        swap = Swap.draw(self.random, self.batch, after_start(self.batch), moves=True)
        swap = replace(swap, where=swap.where & (self.random.random((len(wanted), 1)) < _SWAPPED_SHARE))
        self.columns[name] = swap.of(column)
        for held in (self.stream, self.errors):
            for part in held.keys() & [name, *self.written.get(name, ())]:
                held[part] = swapped(held[part], swap)

    def one_hot(self, name: str, column: Column) -> Tensor:
        """[example, position, value]. A new variable's values are those that occur."""
        if name not in self.values:
            occurring = (column.values[code] for code in np.unique(column.codes[self.exists]))
            self.values[name] = tuple(sorted(occurring, key=sort_key))
        if len(listed := self.values[name]) > MAX_VALUES:
            raise too_large(f"{name!r} has {len(listed):,} values, and the limit is {MAX_VALUES}")
        return torch.tensor([[float(value == other) for other in listed] for value in column.values])[
            column.codes.copy()
        ]

    def _add_heads(self, head: Head, result: Column) -> Iterable[str]:
        """The head that copies a variable, or those whose output an MLP can turn into it."""
        name, source, size = head.name, head.values or POSITIONS, self.batch.shape[1]
        column, eye = self.columns[source], torch.eye(size)
        copying, is_start = torch.eye(len(self.values[source])), eye[:, :1]

        def matching(selector: Selector) -> Mask:
            return matching_keys(replace(head, selector=selector), self.columns, self.batch)

        if isinstance(head, Copy):
            yield self._add_head(head, name, eye[closest_keys(matching(head.selector))], copying, [source])
        elif isinstance(head, Extreme):
            codes: dict[Any, int] = {v: code for code, v in enumerate(result.values) if not isinstance(v, Mark)}
            offered = np.array([codes.get(value, -1) for value in column.values])[column.codes]
            pattern = eye[closest_keys(matching(head.selector) & (offered[:, None] == result.codes[..., None]))]
            yield self._add_head(
                head, f"{name} (key)", pattern, torch.block_diag(copying, is_start), [source, POSITIONS]
            )
        else:
            numbers = (
                [0.0 if isinstance(v, Mark | str) else float(v) for v in self.values[source]] if head.values else []
            )
            carried, values = is_start, [POSITIONS]
            if not isinstance(head, Sum) or len(set(numbers) - {0}) > 1:  # or else it only counts
                added = torch.tensor(numbers)[:, None] / max(1, *map(abs, numbers))
                carried, values = torch.block_diag(is_start, added), [POSITIONS, source]
            cases = _cases(head.selector)
            for number, case in enumerate(cases):  # each has a head, as one head cannot weigh several alike
                matches = matching(And((case, *map(Not, cases[:number]))))
                if isinstance(head, Sum) and head.values:
                    matches &= column.numbers()[:, None] != 0
                # Position 0 weighs as much as all keys. Against so many, a count's share is nearly linear.
                weights = torch.from_numpy(matches) + is_start.T * size
                pattern = weights / weights.sum(-1, True)
                yield self._add_head(head, f"{name} (head {number})", pattern, _SHARE_GAIN * carried, values)

    def _add_head(self, head: Head, part: str, pattern: Tensor, carried: Tensor, values: Parts) -> str:
        is_copy = isinstance(head, Copy)
        by_value = [head.values] if head.values and not is_copy else []
        keys = list(dict.fromkeys([*(predicate.keys for predicate in head.parts), *by_value, POSITIONS]))
        queries = list(dict.fromkeys([*(predicate.queries for predicate in head.parts), POSITIONS]))
        sides = self._read(queries), self._read(keys), torch.from_numpy(~self.batch.visible)
        if head.name in self.at_start:
            pattern[:, 0] = torch.eye(pattern.shape[-1])[0]
        form = fit_head(*sides, pattern, self.exists, not isinstance(head, Copy | Extreme))
        offered = self._read(values) @ carried
        self.stream[part] = output = log_attention(form, *sides, noise=0).exp() @ offered
        self.errors[part] = log_attention(form, *sides).exp() @ offered - output
        if not is_copy:  # centred, so that the MLP needs no large biases
            output -= (mean := output[self.exists].mean(0, True))
            carried, values = torch.cat([carried, -mean / CONSTANT_VALUE]), [*values, CONSTANT]
        self.heads.append(TrainedHead(head.name, queries, keys, values, form, carried, part))
        return part

    def _add_mlp(self, name: str, reads: Parts, wanted: Tensor, causes: Sequence[Column]) -> None:
        """Rare combinations of its `causes` are shown more often."""
        noisy = torch.cat([self.stream[part] + self.errors.get(part, 0) for part in reads], -1)
        cells = torch.from_numpy(joint_codes(causes, self.batch.shape)[0][self.exists])
        neurons = min(_MOST_NEURONS, 12 * math.isqrt(int(cells.max()) + 1) + 28 * wanted.shape[-1])
        mlp = fit_mlp(noisy[self.exists], wanted[self.exists], cells.bincount()[cells] ** -0.7, neurons)
        self.stream[name], self.mlps[name] = mlp.hidden(self._read(reads)) @ mlp.out, (reads, mlp)

    def _read(self, parts: Parts) -> Tensor:
        return torch.cat([self.stream[part] for part in parts], -1)


def _cases(selector: Selector) -> list[Selector]:
    """Its disjunctive normal form."""
    match selector:
        case Or(parts) if parts:
            return [case for part in parts for case in _cases(part)]
        case And(parts):
            return list(map(And, product(*map(_cases, parts))))
    return [selector]
