"""A program's operations and readout, from the choices of a discretised transformer.

Variables get the names that the paper gives their modules, by layer and number from 0: `attn_0_1`, `num_mlp_2_0`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.model import ConstrainedTransformer, Heads
from tprog.program import Constant, Copy, Expression, Map, Operation, Pairs, Readout, Slope, Sum, Variable, Votes, call
from tprog.program.expressions import table_of

Logits = Callable[[Tensor, Tensor], Tensor]
"""An MLP: two inputs of [cases, k], or of [cases] if they are numbers, give [cases, k]."""


class Coded(NamedTuple):
    """A variable of the stream, and the values that its codes stand for. Higher codes never occur."""

    name: str  # empty for the numerical variable of all ones
    values: Sequence[Any]
    saturates: bool = False  # any higher number is read as its last value

    @property
    def expression(self) -> Expression:
        read = Variable(self.name) if self.name else Constant(1)
        return call("min", read, Constant(self.values[-1])) if self.saturates else read


class Extraction:
    """The stream's variables so far, and the `operations` that write them, for at most `size` positions."""

    def __init__(self, inputs: Sequence[Coded], k: int, size: int) -> None:
        self.k, self.size, self.operations = k, size, list[Operation]()
        self.categorical, self.numerical = list(inputs), [Coded("", range(2))]

    def add_model(self, model: ConstrainedTransformer, classes: Sequence[Any]) -> Readout:
        """Adds all its modules, and returns its readout."""
        for block in model.blocks().values():
            for number, (name, *parameters) in enumerate(block.each()):
                chosen = [logits.argmax(-1).tolist() for logits in parameters]
                if isinstance(block, Heads):
                    self.add_head(name, *chosen)
                else:
                    self.add_mlp(name, chosen[:2], partial(block.logits, which=number), block.number_limit)
        return self.readout(model.votes, model.slopes, classes)

    def add_head(self, name: str, query: int, key: int, value: int, wanted: list[int]) -> None:
        """`wanted` has the key's code for each code of the query."""
        queries, keys = self.categorical[query], self.categorical[key]
        pairs = ((keys.values[code], each) for each, code in zip(queries.values, wanted) if code < len(keys.values))
        selector = Pairs(keys.name, queries.name, tuple(pairs))
        if name.startswith("num"):
            added = self.numerical[value]
            self.operations.append(Sum(name, selector, added.name or None, sees_start=True))
            self.numerical.append(Coded(name, range(added.values[-1] * self.most_matches(selector) + 1)))
        else:
            self.operations += self.copying(name, selector, self.categorical[value].name)
            self.categorical.append(self.categorical[value]._replace(name=name))

    def copying(self, name: str, selector: Any, values: str) -> list[Copy]:
        return [Copy(name, selector, values, sees_start=True)]

    def most_matches(self, selector: Pairs) -> int:
        return self.size

    def add_mlp(self, name: str, reads: list[int], logits: Logits, limit: int | None = None) -> None:
        """A numerical one saturates at any `limit`."""
        is_numerical = name.startswith("num")
        first, second = (
            Coded(each.name, range(limit + 1), True) if is_numerical and limit and each.values[-1] > limit else each
            for each in map((self.numerical if is_numerical else self.categorical).__getitem__, reads)
        )
        self.operations.append(Map(name, self.table(logits, first, second, is_numerical)))
        self.categorical.append(Coded(name, range(self.k)))

    def table(self, logits: Logits, first: Coded, second: Coded, is_numerical: bool) -> Expression:
        pairs = zip(first.values, first.values) if first == second else product(first.values, second.values)
        results = torch.cat([*self.rows(logits, first, second, is_numerical)]).tolist()
        return table_of([first.expression, second.expression], dict(zip(pairs, results)))

    def rows(self, logits: Logits, first: Coded, second: Coded, is_numerical: bool) -> Iterator[Tensor]:
        """The results for each value of the first input. If it is the second too, there is only the diagonal."""
        rows, columns = (
            (torch.arange(len(each.values)) if is_numerical else torch.eye(len(each.values), self.k)).double()
            for each in (first, second)
        )
        for row in [columns] if first == second else rows:
            spend()
            yield logits(row.expand_as(columns), columns).argmax(-1)

    def readout(self, votes: Tensor, slopes: Tensor, classes: Sequence[Any]) -> Readout:
        """From whole scores, as [variable, code, class] and [variable, class]."""
        terms = [
            Votes(each.name, tuple(zip(each.values, map(tuple, rows))))
            for each, rows in zip(self.categorical, votes.long().tolist(), strict=True)
        ]
        bias, *rows = map(tuple, slopes.long().tolist())
        return Readout(tuple(classes), bias, (*terms, *map(Slope, [each.name for each in self.numerical[1:]], rows)))
