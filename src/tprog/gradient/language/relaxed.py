"""The default language model in training. Each variable is a short vector until it is sorted into classes.

P is the number of positions in a batch, and W the width of a vector.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import cast

import torch
from torch import Tensor, nn

from tprog.gradient.language.circuits import (
    LAST_PLACE,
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
from tprog.gradient.language.lexicon import RESERVED, START_ID, Evidence
from tprog.gradient.language.models import Problem
from tprog.gradient.language.rules import SCORE_SCALE, Rules, RulesBlueprint

_HIDDEN_UNITS = 48
_DENSE_GAIN = 0.3  # weights that every position uses move more slowly than a word's own


def _dense(*shape: int, spread: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * spread / _DENSE_GAIN)


class Learned(nn.Module):
    """Once a variable is sorted, `codes` has the class of each case, and its vector is that class's centre."""

    codes: Tensor

    def __init__(self, cases: int, count: int, width: int) -> None:
        super().__init__()
        self.is_sorted = False
        self.register_buffer("codes", torch.zeros(cases, dtype=torch.long))
        self.centres = nn.Parameter(torch.zeros(count, width), requires_grad=False)

    @torch.no_grad()
    def settle(self, codes: Tensor, centres: Tensor) -> None:
        self.is_sorted = True
        self.requires_grad_(False)
        self.codes.copy_(codes)
        self.centres.copy_(centres).requires_grad_(True)


class Words(Learned):
    """A case is an id; or an id plus the lexicon's size, for that entry as if training had never seen it."""

    def __init__(self, seen: int, evidence: Evidence, count: int, design: Design) -> None:
        super().__init__(2 * len(evidence.counts), count, design.width)
        self.design = design
        self.own = nn.Parameter(torch.zeros(RESERVED + seen, design.width))
        self.projection = nn.Parameter(torch.randn(evidence.vectors.shape[1], design.width) * 0.1)

    def forward(self, cases: Tensor, pretrained: Tensor) -> Tensor:
        seen = cases < len(self.own)
        own = self.own.index_select(0, cases * seen) * seen[:, None]
        return torch.addmm(
            own, pretrained, self.projection, beta=self.design.own_gain, alpha=self.design.pretrained_gain
        )

    def penalty(self) -> Tensor:
        own, projection = self.own.flatten(), self.projection.flatten()
        return (self.design.own_decay * (own @ own) + self.design.pretrained_decay * (projection @ projection)) / 2


class Pair(Learned):
    """A case is a pair of codes."""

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
    vectors: dict[str, Tensor] = field(default_factory=dict)  # [P, W]
    cases: dict[str, Tensor] = field(default_factory=dict)  # [P], where all that a variable reads is sorted
    codes: dict[str, Tensor] = field(default_factory=dict)  # [P], where the variable itself is


class Relaxed(nn.Module):
    def __init__(self, design: Design, problem: Problem, evidence: Mapping[str, Evidence]) -> None:
        super().__init__()
        self.design, self.counts, self.origins = design, code_counts(design.circuit), origins(design.circuit)
        self.learned = nn.ModuleDict()
        for step in design.circuit:
            count, width = self.counts[step.name], design.width
            if isinstance(step, Classes):
                seen = problem.lexicon(step.feature).seen
                self.learned[step.name] = Words(seen, evidence[step.feature], count, design)
            elif isinstance(step, Table):
                self.learned[step.name] = Pair(self.counts[step.first] * self.counts[step.second], count, width)
            elif isinstance(step, Place):
                self.learned[step.name] = places = Learned(count, count, width)
                places.settle(torch.arange(count), torch.zeros(count, width))
        self.keeping = torch.tensor([[1 - dict(design.dropout).get(name, 0.0)] for name in self.counts])
        self.readout = _dense(len(design.circuit), design.width, len(problem.classes), spread=0.1)
        self.bias = nn.Parameter(torch.zeros(len(problem.classes)))

    def source(self, name: str) -> Learned:
        return cast(Learned, self.learned[self.origins[name].name])

    def variables(
        self, batch: Sentences, evidence: Mapping[str, Evidence], noise: torch.Generator | None = None
    ) -> Variables:
        found = Variables()
        vectors, cases, codes = found.vectors, found.cases, found.codes
        looked_up: dict[str, tuple[Tensor, Tensor, Tensor]] = {}
        for step in self.design.circuit:
            name, module = step.name, self.source(step.name)
            if isinstance(step, Neighbour | First):
                keys = batch.firsts() if isinstance(step, First) else batch.neighbours(step.offset)
                vectors[name] = vectors[step.source].index_select(0, keys)
                if module.is_sorted:
                    codes[name] = codes[step.source][keys]
                continue
            if not isinstance(step, Table):
                cases[name] = (
                    batch.positions.clamp(max=LAST_PLACE) if isinstance(step, Place) else batch.ids[step.feature]
                )
            elif step.first in codes and step.second in codes:
                cases[name] = codes[step.first] * self.counts[step.second] + codes[step.second]
            if module.is_sorted:
                codes[name] = module.codes[cases[name]]
                vectors[name] = module.centres.index_select(0, codes[name])
            elif isinstance(step, Classes):
                if step.feature not in looked_up:  # only the batch's own words, once each
                    distinct, inverse = cases[name].unique(return_inverse=True)
                    looked_up[step.feature] = distinct, evidence[step.feature].vectors_of(distinct), inverse
                distinct, pretrained, inverse = looked_up[step.feature]
                vectors[name] = module(distinct, pretrained).index_select(0, inverse)
            elif isinstance(step, Table):
                vectors[name] = module(vectors[step.first], vectors[step.second])
            if noise is not None and self.design.noise and not module.is_sorted:
                vectors[name] = vectors[name] + self.design.noise * torch.randn(vectors[name].shape, generator=noise)
        return found

    def scores(self, variables: Variables, noise: torch.Generator | None = None) -> Tensor:
        """[P, classes]"""
        stream = torch.stack(list(variables.vectors.values()), 1)
        if noise is not None:
            kept = torch.rand(*stream.shape[:2], 1, generator=noise) < self.keeping
            stream = stream * (kept / self.keeping)
        return torch.addmm(self.bias, stream.flatten(1), self.readout.flatten(0, 1), alpha=_DENSE_GAIN)

    def penalty(self) -> Tensor | int:
        words = (module for module in self.learned.values() if isinstance(module, Words) and not module.is_sorted)
        return sum(module.penalty() for module in words) if self.design.own_decay else 0

    @torch.no_grad()
    def rules(self, problem: Problem) -> Rules:
        """Every variable must be sorted. Its usual value votes 0, so that votes show what is out of the ordinary."""
        rules, bias = Rules(RulesBlueprint(problem, self.design.circuit)), self.bias.clone()
        for step in self.design.circuit:
            if isinstance(step, Classes | Table):
                rules.codes(step.name).copy_(self.source(step.name).codes[: len(rules.codes(step.name))])
        for name, weights in zip(self.counts, self.readout * _DENSE_GAIN):
            logits = self.source(name).centres @ weights
            usual = logits[int(isinstance(self.source(name), Words))].clone()
            if isinstance(self.source(name), Words) and name in self.learned:
                logits[START_ID] = usual  # no output is read at the start
            bias += usual
            rules.set_votes(name, logits - usual)
        rules.bias.copy_(((bias - bias.median()) * SCORE_SCALE).round())
        return rules
