"""What both kinds of language model share: how scores become answers, and how answers are judged."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from tprog.data.examples import Dataset, Example
from tprog.data.metrics import overall_metrics
from tprog.gradient.language.corpus import Corpus, Sentences
from tprog.gradient.language.lexicon import Lexicon
from tprog.program import Layout, Operation, Program, Readout, Value
from tprog.program.interpreter import Slots
from tprog.program.program import Tokens
from tprog.program.values import spell

Scorer = Callable[[Sentences], Tensor]
"""[P, classes] scores."""


@dataclass(frozen=True)
class Problem:
    """What goes into a model and what comes out."""

    lexicons: tuple[Lexicon, ...]
    classes: tuple[Value, ...]
    layout: Layout
    tokenizer: str

    @classmethod
    def of(cls, dataset: Dataset, lexicons: Sequence[Lexicon]) -> "Problem":
        return cls(tuple(lexicons), dataset.classes, dataset.layout, dataset.tokenizer)

    @property
    def labelled(self) -> bool:
        return self.layout.answer != "each"

    def lexicon(self, feature: str) -> Lexicon:
        return next(lexicon for lexicon in self.lexicons if lexicon.feature == feature)

    def corpus(self, examples: Sequence[Example]) -> Corpus:
        return Corpus.of(examples, self.lexicons, self.classes, self.labelled)

    def program(self, operations: Sequence[Operation], readout: Readout) -> Program:
        return Program(tuple(operations), readout, None, None, self.layout, self.tokenizer)

    @torch.no_grad()
    def answers(self, scorer: Scorer, corpus: Corpus) -> list[Slots]:
        labels = list(map(spell, self.classes))
        outputs: list[Slots] = [[] for _ in range(len(corpus))]
        for rows in corpus.by_length():
            batch = corpus[rows]
            scores = batch.pooled(scorer(batch)) if self.labelled else scorer(batch)
            chosen = [labels[number] for number in scores.argmax(1).tolist()]
            start = 0
            for index, (row, length) in enumerate(zip(rows.tolist(), batch.lengths.tolist())):
                if length:
                    outputs[row] = [chosen[index]] if self.labelled else chosen[start + 1 : start + 1 + length]
                start += 1 + length
        return outputs


class Judge:
    """Scores models on validation data: by entity F1 where there are entities, and otherwise by accuracy."""

    def __init__(self, problem: Problem, examples: Sequence[Example]) -> None:
        self.problem, self.examples, self.corpus = problem, examples, problem.corpus(examples)
        self.accuracy_at: dict[float, float] = {}  # the accuracy per token that went with each score

    def __call__(self, scorer: Scorer) -> float:
        metrics = overall_metrics(self.problem.answers(scorer, self.corpus), self.examples, self.problem.layout)
        score = metrics["entities"]["f1"] if "entities" in metrics else metrics["token_accuracy"]
        self.accuracy_at[score] = metrics["token_accuracy"]
        return score


class LanguageModel(nn.Module, ABC):
    """A discretised model, which computes with tensors what its `program` computes."""

    blueprint: Any

    @abstractmethod
    def scores(self, batch: Sentences) -> Tensor:
        """[P, classes]"""

    @abstractmethod
    def program(self) -> Program: ...

    def predict(self, inputs: Sequence[Tokens]) -> list[Slots]:
        problem: Problem = self.blueprint.problem
        return problem.answers(self.scores, Corpus([list(map(str, tokens)) for tokens in inputs], problem.lexicons))
