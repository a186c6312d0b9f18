"""The paper's model for a closed vocabulary: fixed one-hot tokens and positions under the transformer."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from tprog.data.examples import Dataset
from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.extraction import Coded, Extraction
from tprog.gradient.model import SCORE_SCALE, ConstrainedTransformer
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.gradient.symbolic import Padded, Signature, SymbolicModel
from tprog.program import POSITIONS, TOKENS, Program, Value
from tprog.training.switches import default_switches

_REFITTING_PASSES = 20
_MOST_REFITTED = 30_000_000  # numbers in the features and scores of the positions that are used


@dataclass(frozen=True)
class Blueprint(Signature):
    """All that it takes to build the model again, apart from its weights."""

    cardinality: int
    shape: Shape
    published: bool  # see model.py

    @classmethod
    def of(cls, dataset: Dataset, shape: Shape, recipe: Recipe) -> Self:
        data = dataset.vocabulary or (), dataset.classes, dataset.max_length, dataset.layout, dataset.tokenizer
        return cls(*data, shape.cardinality_for(dataset), shape, recipe.published_layers)


class OneHotModel(SymbolicModel):
    """`accuracy`, `refitted` and `trainable` are for the copy that `discretised` gives."""

    blueprint: Blueprint
    transformer: ConstrainedTransformer
    noise = 1.0

    def __init__(self, blueprint: Blueprint) -> None:
        sizes = blueprint.cardinality, len(blueprint.classes), blueprint.shape
        super().__init__(blueprint, ConstrainedTransformer(2, *sizes, blueprint.published))

    def scores(self, batch: Padded, choose: Choose) -> Tensor:
        return self._pass(batch, choose)[0]

    def _pass(self, batch: Padded, choose: Choose) -> tuple[Tensor, Tensor, Tensor]:
        like = self.transformer.votes
        one_hot = torch.eye(self.transformer.k, dtype=like.dtype, device=like.device)
        tokens = one_hot[batch.tokens]
        inputs = torch.stack([tokens, one_hot[: tokens.shape[1]].expand_as(tokens)])
        return self.transformer(inputs, batch.exists, self.blueprint.layout.causal, choose)

    def discretised(self) -> Self:
        """A copy whose readout is in integers, unless it is one already."""
        if self.transformer.is_discretised:
            return self
        (model := copy.deepcopy(self)).transformer.discretise()
        return model

    def trainable(self) -> Self:
        """A copy whose scores are logits again."""
        model = copy.deepcopy(self).float()
        model.transformer.votes.div_(SCORE_SCALE)
        model.transformer.slopes.div_(SCORE_SCALE)
        model.transformer.is_discretised = False
        return model.requires_grad_()

    def refitted(self, examples: Padded) -> Self:
        """A copy with its readout fitted to its own discrete variables by logistic regression, which is convex."""
        from tprog.regression import Features, Regression  # Numba is slow to load

        model, k, width = copy.deepcopy(self), self.transformer.k, self.transformer.width
        votes, slopes, found = model.transformer.votes.numpy(), model.transformer.slopes.numpy(), []
        for part in examples[:: 1 + examples.scored * (width + sum(slopes.shape)) // _MOST_REFITTED].parts(width):
            _, one_hots, values = self._pass(part, Argmax())
            found.append([each[part.targets >= 0] for each in (one_hots.argmax(-1), values, part.targets)])
        codes, numbers, targets = (torch.cat(tensors).numpy() for tensors in zip(*found))

        # Centred numbers converge sooner. The first variable is all ones, so its slope absorbs the others' means.
        mean, answers = np.append(0, numbers[:, 1:].mean(0)), np.arange(len(targets))
        slopes[0] += mean @ slopes
        terms = [Features.of(column, answers, np.ones(len(targets)), k) for column in codes.T]
        terms += [Features.of(0 * answers, answers, column, 1) for column in (numbers - mean).T]
        tables = *votes, *slopes[:, None]
        start = Regression(terms, [rows / SCORE_SCALE for rows in tables], np.eye(slopes.shape[1])[targets])
        for rows, scores in zip(tables, start.fitted(_REFITTING_PASSES).scores):
            rows[:] = (scores * SCORE_SCALE).round()
        slopes[0] -= (mean @ slopes).round()
        return model

    def accuracy(self, examples: Padded) -> float:
        parts = examples.parts(self.transformer.width)
        return sum(int(part.right(self(part, Argmax()))) for part in parts) / examples.scored

    def values(self, batch: Padded) -> list[list[Value]]:
        model, parts = self.discretised(), batch.parts(self.transformer.width)
        rows = (row for part in parts for row in model(part, Argmax()).argmax(-1).tolist())
        return [[self.blueprint.classes[number] for number in row] for row in rows]

    def choice_names(self) -> dict[str, list[str]]:
        return {
            f"{path}.{parameter}": [f"{name} {role}" for role, names in roles.items() for name in names]
            for path, block in self.transformer.blocks().items()
            for parameter, roles in block.roles.items()
        }

    @default_switches()
    def program(self) -> Program:
        blueprint = self.blueprint
        inputs = Coded(TOKENS, blueprint.token_values), Coded(POSITIONS, range(blueprint.size))
        found = Extraction(inputs, blueprint.cardinality, blueprint.size)
        readout = found.add_model(self.discretised().transformer, blueprint.classes)
        return blueprint.program(found.operations, readout)
