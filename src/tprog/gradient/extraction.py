"""A program's operations and readout, from a discretised transformer.

Variables get the names that the paper gives their modules, by layer and number from 0: `attn_0_1`, `num_mlp_2_0`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.model import ConstrainedTransformer, Heads, Mlps
from tprog.program import Constant, Copy, Expression, Map, Operation, Pairs, Readout, Slope, Sum, Variable, Votes, call
from tprog.program.expressions import table_of


class Coded(NamedTuple):
    """A variable of the stream, and the values that its codes stand for. Higher codes never occur."""

    name: str  # empty for the numerical variable of all ones
    values: Sequence[Any]

    @property
    def expression(self) -> Expression:
        return Variable(self.name) if self.name else Constant(1)


class Extraction:
    """The `operations` of a model that is given at most `size` positions."""

    def __init__(self, model: ConstrainedTransformer, inputs: Sequence[Coded], size: int) -> None:
        self.model, self.size, self.operations = model, size, list[Operation]()
        self.categorical, self.numerical = list(inputs), [Coded("", range(2))]
        for block in model.blocks().values():
            if isinstance(block, Heads):
                self._add_heads(block)
            else:
                variables = _chosen(self.numerical if block.numerical else self.categorical, block.reads)
                self.operations += map(Map, block.names, self.tables(block, variables))
                self.categorical += [Coded(name, range(model.k)) for name in block.names]

    def readout(self, classes: Sequence[Any]) -> Readout:
        votes = [
            Votes(name, tuple(zip(values, map(tuple, rows))))
            for (name, values), rows in zip(self.categorical, self.model.votes.long().tolist())
        ]
        bias, *rows = map(tuple, self.model.slopes.long().tolist())
        return Readout(tuple(classes), bias, (*votes, *map(Slope, [name for name, _ in self.numerical[1:]], rows)))

    def _add_heads(self, heads: Heads) -> None:
        count, read = len(heads.names), _chosen(self.categorical, heads.reads)
        values = read[2 * count :] + _chosen(self.numerical, heads.number_reads)
        for name, query, key, value, wanted in zip(
            heads.names, read, read[count:], values, heads.predicates.argmax(-1).tolist()
        ):
            pairs = tuple(
                (key.values[code], each) for each, code in zip(query.values, wanted) if code < len(key.values)
            )
            add = self.add_sum if name.startswith("num") else self.add_copy
            add(name, Pairs(key.name, query.name, pairs), value)

    def add_copy(self, name: str, selector: Any, value: Coded) -> None:
        self.operations.append(Copy(name, selector, value.name, sees_start=True))
        self.categorical.append(Coded(name, value.values))

    def add_sum(self, name: str, selector: Pairs, value: Coded) -> None:
        self.operations.append(Sum(name, selector, value.name or None, sees_start=True))
        self.numerical.append(Coded(name, range(value.values[-1] * self.most_matches(selector) + 1)))

    def most_matches(self, selector: Pairs) -> int:
        return self.size

    def tables(self, mlps: Mlps, inputs: list[Coded]) -> list[Expression]:
        """Each MLP's function, given all their first inputs and then all their second ones."""
        count, limit, keys = len(mlps.names), mlps.number_limit, [variable.expression for variable in inputs]
        for number, (name, values) in enumerate(inputs):
            if mlps.numerical and values[-1] > limit:
                keys[number], inputs[number] = call("min", keys[number], Constant(limit)), Coded(name, range(limit + 1))
        cases = torch.arange(max(len(values) for _, values in inputs)) if mlps.numerical else torch.eye(self.model.k)
        seconds, rows = cases.double().expand(count, *cases.shape), []
        for case in seconds[0]:
            spend()
            rows.append(mlps.logits([case.expand_as(seconds), seconds]).argmax(-1))
        grids = enumerate(torch.stack(rows, 1).tolist())
        return [table_of(keys[number::count], cells_of(grid, *inputs[number::count])) for number, grid in grids]


def cells_of(grid: list[list[int]], first: Coded, second: Coded) -> dict[tuple[Any, Any], int]:
    """A table's result for each pair of values that can occur, from its results by their codes."""
    return {
        (a, b): result
        for a, row in zip(first.values, grid)
        for b, result in zip(second.values, row)
        if a == b or first != second
    }


def _chosen(variables: list[Coded], logits: Tensor) -> list[Coded]:
    return [variables[index] for index in logits.argmax(-1).tolist()]
