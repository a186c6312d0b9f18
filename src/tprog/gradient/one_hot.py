"""The model for a closed vocabulary: fixed one-hot tokens and positions under the transformer."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from tprog.data.examples import Dataset, Example
from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.encoding import UNSCORED, Padded
from tprog.gradient.extraction import Categorical, extract
from tprog.gradient.model import ConstrainedTransformer
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.program import END, POSITIONS, TOKENS, Layout, Program, Value
from tprog.program.generation import DEFAULT_LIMIT, generate
from tprog.program.interpreter import Slots
from tprog.program.program import Tokens
from tprog.program.values import spell
from tprog.training.switches import default_switches


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build the model again, apart from its weights."""

    vocabulary: tuple[str | int, ...]
    classes: tuple[Value, ...]
    max_length: int
    layout: Layout
    tokenizer: str
    cardinality: int
    shape: Shape
    published: bool  # see layers.py

    @classmethod
    def of(cls, dataset: Dataset, shape: Shape, recipe: Recipe) -> "Blueprint":
        assert dataset.vocabulary is not None
        data = dataset.vocabulary, dataset.classes, dataset.max_length, dataset.layout, dataset.tokenizer
        return cls(*data, shape.cardinality_for(dataset), shape, recipe.published_layers)

    @property
    def token_values(self) -> tuple[Value, ...]:
        return (*self.layout.marks, *self.vocabulary)

    @property
    def size(self) -> int:
        """The most positions that an input takes."""
        return self.layout.size(self.max_length)

    def encode(self, examples: Sequence[Example]) -> Padded:
        return Padded.of(examples, self.layout, self.token_values, self.classes)


class OneHotModel(nn.Module):
    """`classify`, `accuracy`, `predict` and `program` are for the copy that `discretised` gives."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.transformer = ConstrainedTransformer(
            2, blueprint.cardinality, len(blueprint.classes), blueprint.shape, blueprint.published
        )

    def forward(self, batch: Padded, choose: Choose) -> Tensor:
        """[B, T, classes]"""
        return self.transformer.read_out(*self.features(batch, choose))

    def features(self, batch: Padded, choose: Choose) -> tuple[Tensor, Tensor]:
        weights = self.transformer.votes
        one_hot = torch.eye(self.transformer.k, dtype=weights.dtype, device=weights.device)
        tokens = nn.functional.embedding(batch.tokens, one_hot)
        inputs = torch.stack([tokens, one_hot[: tokens.shape[1]].expand_as(tokens)])
        return self.transformer.features(inputs, batch.exists.to(weights.dtype), self.blueprint.layout.causal, choose)

    def with_own_weights(self) -> Self:
        return copy.deepcopy(self, {id(self.blueprint): self.blueprint})

    def discretised(self) -> Self:
        return copy.deepcopy(self, {id(self.transformer): self.transformer.discretised()})

    def classify(self, examples: Padded) -> Tensor:
        """[B, T] classes."""
        classes = torch.zeros_like(examples.targets)
        for rows, part in examples.parts(self.transformer.width):
            classes[rows, : part.tokens.shape[1]] = self(part, Argmax()).argmax(-1)
        return classes

    def accuracy(self, examples: Padded) -> float:
        right = int((self.classify(examples) == examples.targets).sum())
        return right / max(1, int((examples.targets != UNSCORED).sum()))

    @default_switches()
    def predict(self, inputs: Sequence[Tokens], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
        outputs: list[Slots] = [[] for _ in inputs]
        layout, labels = self.blueprint.layout, list(map(spell, self.blueprint.classes))
        if layout.generates:
            reader = Program((), TOKENS, self.blueprint.vocabulary, self.blueprint.max_length, layout)
            return generate(self._next_tokens, reader, list(map(reader.read, inputs)), limit)
        order = sorted((row for row in range(len(inputs)) if inputs[row]), key=lambda row: len(inputs[row]))
        if order:
            encoded = self.blueprint.encode([Example(tuple(map(str, inputs[row])), ()) for row in order])
            for row, classes in zip(order, self.classify(encoded).tolist()):
                slots = classes[1 : layout.slots(len(inputs[row])) + 1]
                outputs[row] = [labels[number] for number in (slots[-1:] if layout.gives_label else slots)]
        return outputs

    def _next_tokens(self, rows: Mapping[int, list[Value]]) -> list[str | None]:
        texts = [(tuple(map(str, row)), row.index(END)) for row in rows.values()]
        classes = self.classify(self.blueprint.encode([Example(text[:end], text[end + 1 :]) for text, end in texts]))
        return [spell(self.blueprint.classes[row[len(text)]]) for row, (text, _) in zip(classes.tolist(), texts)]

    @default_switches()
    def program(self) -> Program:
        blueprint = self.blueprint
        inputs = [Categorical(TOKENS, blueprint.token_values), Categorical(POSITIONS, range(blueprint.size))]
        operations, readout = extract(self.transformer, inputs, blueprint.classes, blueprint.size)
        inputs_taken = blueprint.vocabulary, blueprint.max_length, blueprint.layout, blueprint.tokenizer
        return Program(tuple(operations), readout, *inputs_taken)
