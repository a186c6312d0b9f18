"""Extracting a program's operations and readout from a discretised transformer.

Variables get the names that the paper gives their modules, by layer and number from 0: `attn_0_1`, `num_mlp_2_0`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.layers import Heads, Mlps
from tprog.gradient.model import ConstrainedTransformer, Layer
from tprog.program import (
    Constant,
    Copy,
    Expression,
    Map,
    Operation,
    Pairs,
    Readout,
    Slope,
    Sum,
    Value,
    Variable,
    Votes,
    call,
)  # fmt: skip
from tprog.program.expressions import table_of


@dataclass(frozen=True)
class Categorical:
    """A one-hot variable of the stream, and the values that its codes stand for. Higher codes never occur."""

    name: str
    values: Sequence[Value]


@dataclass(frozen=True)
class Numerical:
    name: str | None  # None for the variable of all ones
    largest: int


def extract(
    model: ConstrainedTransformer, inputs: Sequence[Categorical], classes: Sequence[Value], size: int
) -> tuple[list[Operation], Readout]:
    """`model` is discretised, and `size` is the most positions that it will be given."""
    extractor = _Extractor(list(inputs), [Numerical(None, 1)], [], size, model.k)
    for number, layer in enumerate(cast(Sequence[Layer], model.layers)):
        if layer.heads is not None:
            extractor.add_heads(layer.heads, number)
        for mlps in cast(Sequence[Mlps], layer.mlps.values()):
            extractor.add_mlps(mlps, number)
    votes = [
        Votes(variable.name, tuple(zip(variable.values, map(tuple, rows))))
        for variable, rows in zip(extractor.categorical, model.votes.long().tolist(), strict=True)
    ]
    bias, *rows = map(tuple, model.slopes.long().tolist())
    slopes = [Slope(str(variable.name), row) for variable, row in zip(extractor.numerical[1:], rows, strict=True)]
    return extractor.operations, Readout(tuple(classes), bias, (*votes, *slopes))


def choice_names(model: ConstrainedTransformer) -> dict[str, list[str]]:
    """For each parameter that chooses what modules read, the module and the role of each row."""
    names = {}
    for number, layer in enumerate(cast(Sequence[Layer], model.layers)):
        if layer.heads is not None:
            copying, summing = (
                [f"{kind}attn_{number}_{n}" for n in range(count)]
                for kind, count in zip(("", "num_"), layer.heads.split)
            )
            roles = {"query": copying + summing, "key": copying + summing, "value": copying}
            names[f"layers.{number}.heads.reads"] = [
                f"{head} {role}" for role, heads in roles.items() for head in heads
            ]
            names[f"layers.{number}.heads.number_reads"] = [f"{head} value" for head in summing]
        for kind, mlps in cast(dict[str, Mlps], layer.mlps).items():
            modules = [f"{'num_' * mlps.numerical}mlp_{number}_{n}" for n in range(mlps.count)]
            names[f"layers.{number}.mlps.{kind}.reads"] = [
                f"{mlp} {role} input" for role in ("first", "second") for mlp in modules
            ]
    return names


def _chosen(logits: Tensor) -> list[int]:
    return logits.argmax(-1).tolist()


@dataclass
class _Extractor:
    """The stream's variables so far, and the operations that write them."""

    categorical: list[Categorical]
    numerical: list[Numerical]
    operations: list[Operation]
    size: int
    k: int

    def add_heads(self, heads: Heads, layer: int) -> None:
        queries, keys, values = (
            [self.categorical[i] for i in _chosen(rows)] for rows in heads.split_reads(heads.reads)
        )
        selectors = [
            Pairs(
                key.name,
                query.name,
                tuple((key.values[i], value) for value, i in zip(query.values, _chosen(rows)) if i < len(key.values)),
            )
            for query, key, rows in zip(queries, keys, heads.predicates)
        ]
        for head, (selector, value) in enumerate(zip(selectors, values)):
            name = f"attn_{layer}_{head}"
            self.operations.append(Copy(name, selector, value.name, sees_start=True))
            self.categorical.append(Categorical(name, value.values))
        for head, (selector, index) in enumerate(zip(selectors[len(values) :], _chosen(heads.number_reads))):
            name, added = f"num_attn_{layer}_{head}", self.numerical[index]
            self.operations.append(Sum(name, selector, added.name, sees_start=True))
            self.numerical.append(Numerical(name, added.largest * self.size))

    def add_mlps(self, mlps: Mlps, layer: int) -> None:
        firsts, seconds = map(_chosen, mlps.reads.chunk(2))
        inputs = [self._mlp_input(mlps, index) for index in (*firsts, *seconds)]
        tables = _tabulate(mlps, max(len(values) for _, values in inputs) if mlps.numerical else self.k)
        for number, (table, first, second) in enumerate(zip(tables, inputs, inputs[len(firsts) :])):
            cells = {
                (a, b): result
                for i, (a, row) in enumerate(zip(first[1], table))
                for j, (b, result) in enumerate(zip(second[1], row))
                if i == j or first[0] != second[0]
            }
            name = f"{'num_mlp' if mlps.numerical else 'mlp'}_{layer}_{number}"
            self.operations.append(Map(name, table_of((first[0], second[0]), cells)))
            self.categorical.append(Categorical(name, range(self.k)))

    def _mlp_input(self, mlps: Mlps, index: int) -> tuple[Expression, Sequence[Value]]:
        """The table's key for the stream's variable `index`, and the values that it can take."""
        if not mlps.numerical:
            return Variable(self.categorical[index].name), self.categorical[index].values
        variable, limit = self.numerical[index], mlps.number_limit
        key: Expression = Constant(1) if variable.name is None else Variable(variable.name)
        if variable.largest > limit:
            return call("min", key, Constant(limit)), range(limit + 1)
        return key, range(variable.largest + 1)


def _tabulate(mlps: Mlps, width: int) -> list[list[list[int]]]:
    """Each MLP's output for all inputs below `width`, as [MLP, first input, second input]."""
    cases = torch.arange(width, dtype=torch.double) if mlps.numerical else torch.eye(width, dtype=torch.double)
    seconds = cases.expand(mlps.count, *cases.shape)
    rows = []
    for case in cases:
        spend()
        rows.append(mlps.logits(case.expand_as(seconds), seconds).argmax(-1))
    return torch.stack(rows, 1).tolist()
