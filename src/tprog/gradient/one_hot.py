"""The model for a closed vocabulary: fixed one-hot tokens and positions under the transformer."""

import copy
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from tprog.data.examples import Dataset
from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.encoding import UNSCORED, Padded
from tprog.gradient.extraction import Categorical, choice_names, extract
from tprog.gradient.model import ConstrainedTransformer
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.gradient.symbolic import Signature, SymbolicModel
from tprog.program import POSITIONS, TOKENS, Program, Value
from tprog.training.switches import default_switches


@dataclass(frozen=True)
class Blueprint(Signature):
    """All that it takes to build the model again, apart from its weights."""

    cardinality: int
    shape: Shape
    published: bool  # see layers.py

    @classmethod
    def of(cls, dataset: Dataset, shape: Shape, recipe: Recipe) -> "Blueprint":
        assert dataset.vocabulary is not None
        data = dataset.vocabulary, dataset.classes, dataset.max_length, dataset.layout, dataset.tokenizer
        return cls(*data, shape.cardinality_for(dataset), shape, recipe.published_layers)


class OneHotModel(SymbolicModel):
    """The paper's model. `classify` and `accuracy` are for the copy that `discretised` gives."""

    blueprint: Blueprint
    transformer: ConstrainedTransformer
    noise = 1.0

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.transformer = ConstrainedTransformer(
            2, blueprint.cardinality, len(blueprint.classes), blueprint.shape, blueprint.published
        )

    def scores(self, batch: Padded, choose: Choose) -> Tensor:
        return self.transformer.read_out(*self.features(batch, choose))

    def features(self, batch: Padded, choose: Choose) -> tuple[Tensor, Tensor]:
        weights = self.transformer.votes
        one_hot = torch.eye(self.transformer.k, dtype=weights.dtype, device=weights.device)
        tokens = nn.functional.embedding(batch.tokens, one_hot)
        inputs = torch.stack([tokens, one_hot[: tokens.shape[1]].expand_as(tokens)])
        return self.transformer.features(inputs, batch.exists.to(weights.dtype), self.blueprint.layout.causal, choose)

    def discretised(self) -> Self:
        """A copy whose readout is in integers, unless it is one already."""
        if self.transformer.is_discretised:
            return self
        return copy.deepcopy(self, {id(self.transformer): self.transformer.discretised()})

    def trainable(self) -> Self:
        return copy.deepcopy(self, {id(self.transformer): self.transformer.trainable()})

    def classify(self, examples: Padded) -> Tensor:
        """[B, T] classes."""
        classes = torch.zeros_like(examples.targets)
        for rows, part in examples.parts(self.transformer.width):
            classes[rows, : part.tokens.shape[1]] = self(part, Argmax()).argmax(-1)
        return classes

    def accuracy(self, examples: Padded) -> float:
        right = int((self.classify(examples) == examples.targets).sum())
        return right / max(1, int((examples.targets != UNSCORED).sum()))

    def values(self, batch: Padded) -> list[list[Value]]:
        return [
            [self.blueprint.classes[number] for number in row] for row in self.discretised().classify(batch).tolist()
        ]

    def choice_names(self) -> dict[str, list[str]]:
        return choice_names(self.transformer)

    @default_switches()
    def program(self) -> Program:
        blueprint = self.blueprint
        inputs = [Categorical(TOKENS, blueprint.token_values), Categorical(POSITIONS, range(blueprint.size))]
        operations, readout = extract(self.discretised().transformer, inputs, blueprint.classes, blueprint.size)
        inputs_taken = blueprint.vocabulary, blueprint.max_length, blueprint.layout, blueprint.tokenizer
        return Program(tuple(operations), readout, *inputs_taken)
