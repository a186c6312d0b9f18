"""What both language models share, and the default one once it is discrete: tables of codes, and votes in integers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, assert_never

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.gradient.language.circuits import Circuit, Classes, First, Head, Neighbour, Place, Step, Table, values_of
from tprog.gradient.language.corpus import Corpus, Lexicon, Sentences
from tprog.program import (
    POSITIONS,
    Constant,
    Copy,
    Layout,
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
)
from tprog.program.expressions import table_of
from tprog.program.interpreter import Slots
from tprog.program.program import Tokens
from tprog.program.values import spell
from tprog.training.switches import default_switches

SCORE_SCALE = 100  # votes are in hundredths of a logit

Scorer = Callable[[Sentences], Tensor]
"""Gives the scores [positions, classes] of a batch."""


@dataclass(frozen=True)
class Problem:
    """A model's inputs and outputs: the words that it knows, and its classes."""

    lexicons: tuple[Lexicon, ...]
    classes: tuple[Value, ...]
    layout: Layout
    tokenizer: str

    def lexicon(self, feature: str) -> Lexicon:
        return next(lexicon for lexicon in self.lexicons if lexicon.feature == feature)

    def corpus(self, examples: Sequence[Example]) -> Corpus:
        return Corpus(examples, self.lexicons, self.classes, self.layout.gives_label)

    def program(self, operations: Sequence[Operation], readout: Readout) -> Program:
        return Program(tuple(operations), readout, None, None, self.layout, self.tokenizer)

    @torch.no_grad()
    def answers(self, scorer: Scorer, corpus: Corpus) -> list[Slots]:
        """Each sentence's label or tags."""
        labels, outputs = list(map(spell, self.classes)), [Slots() for _ in corpus.examples]
        for rows, batch in corpus.by_length():
            spend()
            scores = batch.pooled(scorer(batch)) if batch.labelled else scorer(batch)
            chosen = (labels[number] for number in scores.argmax(1).tolist())
            for row, length in zip(rows, batch.lengths.tolist()):
                first = next(chosen)  # the label, or the tag of the start
                outputs[row] = [first][:length] if batch.labelled else [*islice(chosen, length)]
        return outputs


class LanguageModel(nn.Module, ABC):
    """A discretised model, which computes with tensors what its `program` computes."""

    def __init__(self, blueprint: Any) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.problem: Problem = blueprint.problem

    @abstractmethod
    def scores(self, batch: Sentences) -> Tensor:
        """[P, classes]"""

    @abstractmethod
    def program(self) -> Program: ...

    @default_switches()
    def output_slots(self, inputs: Sequence[Tokens]) -> list[Slots]:
        corpus = self.problem.corpus([Example(tuple(map(str, row)), ()) for row in inputs])
        return self.problem.answers(self.scores, corpus)


def capped_position(name: str, count: int) -> Map:
    """Positions past the last code share it."""
    return Map(name, call("min", Variable(POSITIONS), Constant(count - 1)))


@dataclass(frozen=True)
class RulesBlueprint:
    problem: Problem
    circuit: Circuit


class RulesModel(LanguageModel):
    """Each variable has `votes` [code, class], and `codes` [id or pair of codes] if it is a class or a table."""

    bias: Tensor

    def __init__(self, blueprint: RulesBlueprint) -> None:
        super().__init__(blueprint)
        self.circuit, self.values, classes = blueprint.circuit, values_of(blueprint.circuit), len(self.problem.classes)
        self._add("bias", classes)
        for step in self.circuit:
            self._add(f"votes_{step.name}", len(self.values[step.name]), classes)
            if isinstance(step, Classes):
                self._add(f"codes_{step.name}", len(self.problem.lexicon(step.feature)))
            elif isinstance(step, Table):
                self._add(f"codes_{step.name}", len(self.values[step.first]) * len(self.values[step.second]))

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
        for step in self.circuit:
            cases = batch.cases(step, codes, self.values)
            if not isinstance(step, Place):
                cases = (codes[step.source] if isinstance(step, Head) else self.codes(step.name))[cases]
            codes[step.name] = cases
        return sum((self.votes(name)[column] for name, column in codes.items()), self.bias.long())

    def program(self) -> Program:
        votes = [
            Votes(name, rows)
            for name, values in self.values.items()
            if (rows := tuple((value, tuple(row)) for value, row in zip(values, self.votes(name).tolist()) if any(row)))
        ]
        readout = Readout(self.problem.classes, tuple(self.bias.tolist()), tuple(votes))
        return self.problem.program(list(map(self._operation, self.circuit)), readout)

    def _operation(self, step: Step) -> Operation:
        match step:
            case Classes(name, feature, count):
                return self.problem.lexicon(feature).word_class(name, self.codes(name).tolist(), count)
            case Place(name):
                return capped_position(name, step.count)
            case Neighbour(name, source, offset):
                return Copy(name, Relation(POSITIONS, POSITIONS, "==", offset), source)
            case First(name, source, place):
                return Copy(name, Pairs(place, place, tuple((1, query) for query in self.values[place])), source)
            case Table(name, first, second):
                # The variable that decides most goes first, so that the table is written as rules with exceptions.
                grid = self.codes(name).view(len(self.values[first]), -1)
                by_row, by_column = ((each == each.mode().values[:, None]).sum() for each in (grid, grid.T))
                if by_column > by_row:
                    first, second, grid = second, first, grid.T
                cells = dict(zip(product(self.values[first], self.values[second]), grid.flatten().tolist()))
                return Map(name, table_of(map(Variable, (first, second)), cells))
        assert_never(step)
