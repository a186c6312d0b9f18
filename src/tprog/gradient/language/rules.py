"""The default language model once it is discrete: tables of codes, and votes in integers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import assert_never

import torch
from torch import Tensor

from tprog.gradient.language.circuits import (
    LAST_PLACE,
    Circuit,
    Classes,
    First,
    Neighbour,
    Place,
    Step,
    Table,
    code_counts,
    origins,
)  # fmt: skip
from tprog.gradient.language.corpus import Sentences
from tprog.gradient.language.model import LanguageModel, Problem
from tprog.program import (
    POSITIONS,
    START,
    Constant,
    Copy,
    Lookup,
    Map,
    Operation,
    Pairs,
    Program,
    Readout,
    Relation,
    Value,
    Variable,
    Votes,
    call,
)  # fmt: skip
from tprog.program.expressions import table_of

SCORE_SCALE = 100  # votes are in hundredths of a logit


@dataclass(frozen=True)
class RulesBlueprint:
    problem: Problem
    circuit: Circuit


class RulesModel(LanguageModel):
    """Each variable has `votes` [code, class], and `codes` [id or pair of codes] if it is a class or a table."""

    blueprint: RulesBlueprint
    bias: Tensor

    def __init__(self, blueprint: RulesBlueprint) -> None:
        super().__init__()
        self.blueprint, self.counts = blueprint, code_counts(blueprint.circuit)
        problem = blueprint.problem
        self._add("bias", len(problem.classes))
        for step in blueprint.circuit:
            self._add(f"votes_{step.name}", self.counts[step.name], len(problem.classes))
            if isinstance(step, Classes):
                self._add(f"codes_{step.name}", len(problem.lexicon(step.feature)))
            elif isinstance(step, Table):
                self._add(f"codes_{step.name}", self.counts[step.first] * self.counts[step.second])

    def _add(self, name: str, *shape: int) -> None:
        self.register_buffer(name, torch.zeros(shape, dtype=torch.int32))

    def codes(self, name: str) -> Tensor:
        return self.get_buffer(f"codes_{name}")

    def votes(self, name: str) -> Tensor:
        return self.get_buffer(f"votes_{name}")

    def set_votes(self, name: str, logits: Tensor) -> None:
        """A row's scores matter only relative to each other, so its median becomes 0."""
        self.votes(name).copy_(((logits - logits.median(1, keepdim=True).values) * SCORE_SCALE).round())

    def scores(self, batch: Sentences) -> Tensor:
        codes: dict[str, Tensor] = {}
        for step in self.blueprint.circuit:
            cases = batch.cases(step, codes, self.counts)
            if isinstance(step, Neighbour | First):
                codes[step.name] = codes[step.source][cases]
            else:
                codes[step.name] = cases if isinstance(step, Place) else self.codes(step.name)[cases]
        return sum((self.votes(name)[column] for name, column in codes.items()), self.bias.long())

    def program(self) -> Program:
        circuit, problem = self.blueprint.circuit, self.blueprint.problem
        votes = [self._votes_term(name) for name in self.counts]
        readout = Readout(problem.classes, tuple(self.bias.tolist()), tuple(term for term in votes if term.rows))
        return problem.program([self._operation(step) for step in circuit], readout)

    def _votes_term(self, name: str) -> Votes:
        rows = zip(self._values(name), self.votes(name).tolist())
        return Votes(name, tuple((value, tuple(row)) for value, row in rows if any(row)))

    def _values(self, name: str) -> Sequence[Value]:
        """What each code of a variable stands for."""
        origin = origins(self.blueprint.circuit)[name]
        return (START, *range(origin.count)) if isinstance(origin, Classes) else range(self.counts[name])

    def _operation(self, step: Step) -> Operation:
        match step:
            case Classes(name, feature, count):
                return self.blueprint.problem.lexicon(feature).word_class(name, self.codes(name).tolist(), count)
            case Place(name):
                return Map(name, call("min", Variable(POSITIONS), Constant(LAST_PLACE)))
            case Neighbour(name, source, offset):
                return Copy(name, Relation(POSITIONS, POSITIONS, "==", offset), source)
            case First(name, source, place):
                return Copy(name, Pairs(place, place, tuple((1, query) for query in self._values(place))), source)
            case Table(name):
                return Map(name, self._lookup(step))
            case _:
                assert_never(step)

    def _lookup(self, table: Table) -> Lookup:
        """The variable that decides most goes first, so that the table is written as rules with exceptions."""
        grid = self.codes(table.name).view(self.counts[table.first], -1)
        options = ((table.first, table.second, grid), (table.second, table.first, grid.T))
        first, second, grid = max(
            options, key=lambda option: int((option[2] == option[2].mode().values[:, None]).sum())
        )
        cells = dict(zip(product(self._values(first), self._values(second)), grid.flatten().tolist()))
        return table_of((Variable(first), Variable(second)), cells)
