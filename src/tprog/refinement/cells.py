"""Encoded examples with a weight for each cell, and importance sampling from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tprog.data.encoding import Array, EncodedExamples, encode_examples
from tprog.data.examples import Example
from tprog.program import Program, Value


@dataclass(frozen=True, eq=False)
class Cells(EncodedExamples):
    """`tokens` and `targets` are indices into the tokens and classes that `of` was given."""

    weights: Array  # [cells]: 0 where nothing is scored; they add up to about 1
    causal: bool

    @classmethod
    def of(
        cls, examples: Sequence[Example], program: Program, tokens: Sequence[Value], classes: Sequence[Value]
    ) -> "Cells":
        """A target that is not among the classes goes unscored, since no circuit could give it."""
        numbers: dict[Value | None, int] = {value: number for number, value in enumerate(classes)}
        coded = encode_examples(examples, program.layout, tokens.index, lambda v: numbers.get(v, -1), -1, np.int64)
        scored = coded.targets >= 0
        weights = scored / max(1, scored.sum())
        return cls(coded.bounds, coded.tokens.astype(np.uint8), coded.targets * scored, weights, program.layout.causal)

    @cached_property
    def scored(self) -> Array:
        return np.flatnonzero(self.weights)

    def sample(self, importance: Array, cells: int, random: np.random.Generator) -> "Cells":
        """About this many cells, favouring important examples, and weighted to stand for all of them."""
        chances = inclusion_chances(importance, cells / self.sizes.mean())
        chosen = random.permutation(np.flatnonzero(random.random(len(self)) < chances))
        bounds, taken = np.append(0, np.cumsum(self.sizes[chosen])), self.cells_of(chosen)
        weights = self.weights[taken] / chances[self.example_of[taken]]
        return Cells(bounds, self.tokens[taken], self.targets[taken], weights, self.causal)


def inclusion_chances(importance: Array, count: float) -> Array:
    """Chances in proportion to importance, but at most 1, that add up to about `count`."""
    if count >= len(importance):
        return np.ones(len(importance))
    chances = importance + 1e-300
    for _ in range(4):
        chances = np.minimum(1.0, chances * (count / chances.sum()))
    return chances
