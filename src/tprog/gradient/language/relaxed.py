"""The default language model in training. Each variable is a short vector until it is clustered into classes.

P is the number of positions in a batch, and W the width of a vector. A *case* is one of the distinct inputs of a
variable: an entry of a lexicon, or a pair of codes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import torch
from torch import Tensor, nn

from tprog.gradient.language.circuits import (
    Classes,
    Design,
    First,
    Neighbour,
    Place,
    Table,
    code_counts,
    origins,
)  # fmt: skip
from tprog.gradient.language.corpus import Sentences
from tprog.gradient.language.lexicon import RESERVED, START_ID, Statistics
from tprog.gradient.language.model import Problem
from tprog.gradient.language.rules import SCORE_SCALE, RulesBlueprint, RulesModel

_HIDDEN_UNITS = 48
_DENSE_GAIN = 0.3  # weights that every position uses move more slowly than a word's own


def _dense(*shape: int, spread: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * spread / _DENSE_GAIN)


class Clustered(nn.Module):
    """A variable. Once clustered, `codes` has the class of each case, whose vector is then that class's centre."""

    codes: Tensor

    def __init__(self, cases: int, count: int, width: int) -> None:
        super().__init__()
        self.is_clustered = False
        self.register_buffer("codes", torch.zeros(cases, dtype=torch.long))
        self.centres = nn.Parameter(torch.zeros(count, width), requires_grad=False)

    @torch.no_grad()
    def assign_clusters(self, codes: Tensor, centres: Tensor) -> None:
        self.is_clustered = True
        self.requires_grad_(False)
        self.codes.copy_(codes)
        self.centres.copy_(centres).requires_grad_(True)


class WordEmbedding(Clustered):
    """The vectors of a `Classes` step. A case is an id, or a dropped word's id plus the size of the lexicon."""

    def __init__(self, seen: int, statistics: Statistics, count: int, design: Design) -> None:
        super().__init__(2 * len(statistics.counts), count, design.width)
        self.design = design
        self.own = nn.Parameter(torch.zeros(RESERVED + seen, design.width))
        self.projection = nn.Parameter(torch.randn(statistics.vectors.shape[1], design.width) * 0.1)

    def forward(self, cases: Tensor, pretrained: Tensor) -> Tensor:
        seen = cases < len(self.own)
        own = self.own.index_select(0, cases * seen) * seen[:, None]
        return torch.addmm(
            own, pretrained, self.projection, beta=self.design.own_gain, alpha=self.design.pretrained_gain
        )

    def penalty(self) -> Tensor:
        own, projection = self.own.flatten(), self.projection.flatten()
        return (self.design.own_decay * (own @ own) + self.design.pretrained_decay * (projection @ projection)) / 2


class PairMlp(Clustered):
    """The vectors of a `Table` step, from those of its two inputs."""

    def __init__(self, cases: int, count: int, width: int) -> None:
        super().__init__(cases, count, width)
        self.hidden = _dense(2 * width, _HIDDEN_UNITS, spread=(2 * width) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(_HIDDEN_UNITS))
        self.output = _dense(_HIDDEN_UNITS, width, spread=_HIDDEN_UNITS**-0.5)

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        hidden = torch.addmm(self.bias, torch.cat([first, second], 1), self.hidden, alpha=_DENSE_GAIN).relu_()
        return hidden @ (self.output * _DENSE_GAIN)


@dataclass
class Variables:
    """A batch's variables, by name."""

    vectors: dict[str, Tensor] = field(default_factory=dict)  # [P, W]
    cases: dict[str, Tensor] = field(default_factory=dict)  # [P], for those whose inputs are all discrete
    codes: dict[str, Tensor] = field(default_factory=dict)  # [P], for those that are clustered


class RelaxedModel(nn.Module):
    """A circuit and its linear readout. Methods take a `noise` generator in training, for dropout and added noise."""

    def __init__(self, design: Design, problem: Problem, statistics: Mapping[str, Statistics]) -> None:
        super().__init__()
        self.design, self.counts, self.origins = design, code_counts(design.circuit), origins(design.circuit)
        self.learned = nn.ModuleDict()
        for step in design.circuit:
            count, width = self.counts[step.name], design.width
            if isinstance(step, Classes):
                seen = problem.lexicon(step.feature).seen
                self.learned[step.name] = WordEmbedding(seen, statistics[step.feature], count, design)
            elif isinstance(step, Table):
                self.learned[step.name] = PairMlp(self.counts[step.first] * self.counts[step.second], count, width)
            elif isinstance(step, Place):
                self.learned[step.name] = places = Clustered(count, count, width)
                places.assign_clusters(torch.arange(count), torch.zeros(count, width))
        self.keep_rate = torch.tensor([[1 - dict(design.dropout).get(name, 0.0)] for name in self.counts])
        self.readout = _dense(len(design.circuit), design.width, len(problem.classes), spread=0.1)
        self.bias = nn.Parameter(torch.zeros(len(problem.classes)))

    def module_of(self, name: str) -> Clustered:
        return cast(Clustered, self.learned[self.origins[name].name])

    def variables(
        self, batch: Sentences, statistics: Mapping[str, Statistics], noise: torch.Generator | None = None
    ) -> Variables:
        found = Variables()
        vectors, cases, codes = found.vectors, found.cases, found.codes
        looked_up: dict[str, tuple[Tensor, Tensor, Tensor]] = {}
        for step in self.design.circuit:
            name, module = step.name, self.module_of(step.name)
            if isinstance(step, Neighbour | First):
                keys = batch.cases(step, codes, self.counts)
                vectors[name] = vectors[step.source].index_select(0, keys)
                if module.is_clustered:
                    codes[name] = codes[step.source][keys]
                continue
            if not isinstance(step, Table) or (step.first in codes and step.second in codes):
                cases[name] = batch.cases(step, codes, self.counts)
            if module.is_clustered:
                codes[name] = module.codes[cases[name]]
                vectors[name] = module.centres.index_select(0, codes[name])
            elif isinstance(step, Classes):
                if step.feature not in looked_up:  # only the batch's own words, once each
                    distinct, inverse = cases[name].unique(return_inverse=True)
                    looked_up[step.feature] = distinct, statistics[step.feature].vectors_of(distinct), inverse
                distinct, pretrained, inverse = looked_up[step.feature]
                vectors[name] = module(distinct, pretrained).index_select(0, inverse)
            elif isinstance(step, Table):
                vectors[name] = module(vectors[step.first], vectors[step.second])
            if noise is not None and self.design.noise and not module.is_clustered:
                vectors[name] = vectors[name] + self.design.noise * torch.randn(vectors[name].shape, generator=noise)
        return found

    def scores(self, variables: Variables, noise: torch.Generator | None = None) -> Tensor:
        """[P, classes]"""
        stream = torch.stack(list(variables.vectors.values()), 1)
        if noise is not None:
            kept = torch.rand(*stream.shape[:2], 1, generator=noise) < self.keep_rate
            stream = stream * (kept / self.keep_rate)
        return torch.addmm(self.bias, stream.flatten(1), self.readout.flatten(0, 1), alpha=_DENSE_GAIN)

    def penalty(self) -> Tensor | int:
        words = (
            module for module in self.learned.values() if isinstance(module, WordEmbedding) and not module.is_clustered
        )
        return sum(module.penalty() for module in words) if self.design.own_decay else 0

    @torch.no_grad()
    def rules(self, problem: Problem) -> RulesModel:
        """The discrete model, once every variable is clustered. The votes of each one's usual class go to the bias."""
        rules, bias = RulesModel(RulesBlueprint(problem, self.design.circuit)), self.bias.clone()
        for step in self.design.circuit:
            if isinstance(step, Classes | Table):
                rules.codes(step.name).copy_(self.module_of(step.name).codes[: len(rules.codes(step.name))])
        for name, weights in zip(self.counts, self.readout * _DENSE_GAIN):
            logits = self.module_of(name).centres @ weights
            usual = logits[int(isinstance(self.module_of(name), WordEmbedding))].clone()
            if isinstance(self.module_of(name), WordEmbedding) and name in self.learned:
                logits[START_ID] = usual  # no output is read at the start
            bias += usual
            rules.set_votes(name, logits - usual)
        rules.bias.copy_(((bias - bias.median()) * SCORE_SCALE).round())
        return rules
