"""What both kinds of language model share: how their scores become answers, and how those are validated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.data.examples import Dataset, Example
from tprog.data.metrics import overall_metrics
from tprog.gradient.language.corpus import Corpus, Sentences
from tprog.gradient.language.lexicon import Lexicon
from tprog.program import Layout, Operation, Program, Readout, Value
from tprog.program.interpreter import Slots
from tprog.program.program import Tokens
from tprog.program.values import spell
from tprog.training.loop import Validation
from tprog.training.switches import default_switches

Scorer = Callable[[Sentences], Tensor]
"""Gives the scores [positions, classes] of a batch."""


@dataclass(frozen=True)
class Problem:
    """A model's inputs and outputs: the words that it knows, and its classes."""

    lexicons: tuple[Lexicon, ...]
    classes: tuple[Value, ...]
    layout: Layout
    tokenizer: str

    @classmethod
    def of(cls, dataset: Dataset, lexicons: Sequence[Lexicon]) -> "Problem":
        return cls(tuple(lexicons), dataset.classes, dataset.layout, dataset.tokenizer)

    @property
    def labelled(self) -> bool:
        """Whether a sentence has one label, rather than a tag for each word."""
        return self.layout.gives_label

    def lexicon(self, feature: str) -> Lexicon:
        return next(lexicon for lexicon in self.lexicons if lexicon.feature == feature)

    def corpus(self, examples: Sequence[Example]) -> Corpus:
        return Corpus(examples, self.lexicons, self.classes, self.labelled)

    def program(self, operations: Sequence[Operation], readout: Readout) -> Program:
        return Program(tuple(operations), readout, None, None, self.layout, self.tokenizer)

    @torch.no_grad()
    def answers(self, scorer: Scorer, corpus: Corpus) -> list[Slots]:
        """Each sentence's label or tags."""
        labels = list(map(spell, self.classes))
        outputs: list[Slots] = [[] for _ in range(len(corpus))]
        for rows in corpus.by_length():
            spend()
            batch = corpus[rows]
            scores = batch.pooled(scorer(batch)) if self.labelled else scorer(batch)
            chosen = [labels[number] for number in scores.argmax(1).tolist()]
            start = 0
            for index, (row, length) in enumerate(zip(rows.tolist(), batch.lengths.tolist())):
                if length:
                    outputs[row] = [chosen[index]] if self.labelled else chosen[start + 1 : start + 1 + length]
                start += 1 + length
        return outputs

    def validate(self, scorer: Scorer, corpus: Corpus) -> Validation:
        return Validation.of(overall_metrics(self.answers(scorer, corpus), corpus.examples, self.layout))


class LanguageModel(nn.Module, ABC):
    """A discretised model, which computes with tensors what its `program` computes."""

    blueprint: Any

    @abstractmethod
    def scores(self, batch: Sentences) -> Tensor:
        """[P, classes]"""

    @abstractmethod
    def program(self) -> Program: ...

    @default_switches()
    def predict(self, inputs: Sequence[Tokens]) -> list[Slots]:
        problem: Problem = self.blueprint.problem
        return problem.answers(self.scores, problem.corpus([Example(tuple(map(str, row)), ()) for row in inputs]))
