"""Examples as flat arrays, one cell a position."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.data.examples import Example, target_slots
from tprog.program import Program, Value

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Cells:
    bounds: Array  # example e has the cells bounds[e] : bounds[e + 1]
    tokens: Array
    targets: Array  # class numbers
    weights: Array  # 0 where nothing is scored; they add up to about 1
    causal: bool

    @classmethod
    def of(
        cls, examples: Sequence[Example], program: Program, tokens: Sequence[Value], classes: Sequence[Value]
    ) -> "Cells":
        """A target that is not among the classes goes unscored: no program here could give it."""
        token_codes: dict[Value, int] = {token: code for code, token in enumerate(tokens)}
        class_codes: dict[Value | None, int] = {value: code for code, value in enumerate(classes)}
        layout, bounds, codes, targets = program.layout, [0], [], []
        for example in examples:
            row = layout.arrange(program.read(example.tokens))
            first = 1 if layout.answer == "each" else layout.slots(len(example.tokens))
            wanted = [-1] * first + [class_codes.get(value, -1) for value in target_slots(example, layout)]
            codes += [token_codes[token] for token in row]
            targets += (wanted + [-1] * len(row))[: len(row)]
            bounds.append(len(codes))
        scored = np.array(targets) >= 0
        weights = scored / max(1, scored.sum())
        return cls(np.array(bounds), np.array(codes, np.uint8), np.maximum(targets, 0), weights, layout.causal)

    @cached_property
    def example_of(self) -> Array:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))

    @cached_property
    def positions(self) -> Array:
        return (np.arange(len(self.tokens)) - self.bounds[self.example_of]).astype(np.uint8)

    @cached_property
    def scored(self) -> Array:
        return np.flatnonzero(self.weights)

    def sample(self, importance: Array, cells: int, random: np.random.Generator) -> "Cells":
        """About this many cells, favouring important examples, and weighted to stand for all of them."""
        sizes = np.diff(self.bounds)
        chances = inclusion_chances(importance, cells / sizes.mean())
        chosen = random.permutation(np.flatnonzero(random.random(len(sizes)) < chances))
        bounds = np.concatenate([[0], np.cumsum(sizes[chosen])])
        taken = np.arange(bounds[-1]) + np.repeat(self.bounds[chosen] - bounds[:-1], sizes[chosen])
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
