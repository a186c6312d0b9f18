"""The default language model in training. Each variable is a short vector until it is clustered into classes.

P is the number of positions in a batch, and W the width of a vector. A *case* is one of the distinct inputs of a
variable: an entry of a lexicon, or a pair of codes.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from tprog.gradient.language.circuits import Classes, Design, Head, Place, Table, origins, values_of
from tprog.gradient.language.corpus import RESERVED, START_ID, Sentences, Statistics
from tprog.gradient.language.model import SCORE_SCALE, Problem, RulesBlueprint, RulesModel

_HIDDEN_UNITS = 48
_DENSE_GAIN = 0.3  # weights that every position uses move more slowly than a word's own


def _dense(*shape: int, spread: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * spread / _DENSE_GAIN)


class Clustered(nn.Module):
    """A variable. Once clustered, `codes` has the class of each case, whose vector is then that class's centre."""

    codes: Tensor
    is_clustered = False

    def __init__(self, cases: int, count: int, width: int) -> None:
        super().__init__()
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
        return own.addmm(pretrained, self.projection, beta=self.design.own_gain, alpha=self.design.pretrained_gain)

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
        hidden = self.bias.addmm(torch.cat([first, second], 1), self.hidden, alpha=_DENSE_GAIN).relu_()
        return hidden @ (self.output * _DENSE_GAIN)


class RelaxedModel(nn.Module):
    """A circuit and its linear readout. Methods take a `noise` generator in training, for dropout and added noise."""

    def __init__(self, design: Design, problem: Problem, statistics: Mapping[str, Statistics]) -> None:
        super().__init__()
        self.design, self.values, self.learned, width = design, values_of(design.circuit), nn.ModuleDict(), design.width
        for step in design.circuit:
            count = len(self.values[step.name])
            match step:
                case Classes(name, feature):
                    seen = problem.lexicon(feature).seen
                    self.learned[name] = WordEmbedding(seen, statistics[feature], count, design)
                case Table(name, first, second):
                    self.learned[name] = PairMlp(len(self.values[first]) * len(self.values[second]), count, width)
                case Place(name):
                    self.learned[name] = places = Clustered(count, count, width)
                    places.assign_clusters(torch.arange(count), places.centres)
        # For each variable, the module that gives its vectors. A head's is that of the variable that it copies.
        self.sources: dict[str, Any] = {name: self.learned[step.name] for name, step in origins(design.circuit).items()}
        self.keep_rate = torch.tensor([[1 - design.dropout.get(name, 0.0)] for name in self.values])
        self.readout = _dense(len(design.circuit), width, len(problem.classes), spread=0.1)
        self.bias = nn.Parameter(torch.zeros(len(problem.classes)))

    def forward(
        self, batch: Sentences, statistics: Mapping[str, Statistics], noise: torch.Generator | None = None
    ) -> tuple[Tensor, dict[str, Tensor], dict[str, Tensor]]:
        """The scores [P, classes], each variable's vectors [P, W], and the cases [P] of those with discrete inputs."""
        vectors, cases, codes, looked_up = (dict[str, Any]() for _ in range(4))
        for step in self.design.circuit:
            name, module = step.name, self.sources[step.name]
            if not isinstance(step, Table) or {step.first, step.second} <= codes.keys():
                cases[name] = batch.cases(step, codes, self.values)
            if isinstance(step, Head):
                vectors[name] = vectors[step.source].index_select(0, cases[name])
                if module.is_clustered:
                    codes[name] = codes[step.source][cases[name]]
                continue
            if module.is_clustered:
                codes[name] = module.codes[cases[name]]
                vectors[name] = module.centres.index_select(0, codes[name])
                continue
            if isinstance(step, Table):
                vectors[name] = module(vectors[step.first], vectors[step.second])
            elif isinstance(step, Classes):
                if step.feature not in looked_up:  # only the batch's own words, once each
                    distinct, inverse = cases[name].unique(return_inverse=True)
                    looked_up[step.feature] = distinct, statistics[step.feature].vectors_of(distinct), inverse
                *words, inverse = looked_up[step.feature]
                vectors[name] = module(*words).index_select(0, inverse)
            if noise and self.design.noise:
                vectors[name] = vectors[name] + self.design.noise * torch.randn(vectors[name].shape, generator=noise)
        stream = torch.stack([*vectors.values()], 1)
        if noise:
            stream = stream * ((torch.rand(*stream.shape[:2], 1, generator=noise) < self.keep_rate) / self.keep_rate)
        return self.bias.addmm(stream.flatten(1), self.readout.flatten(0, 1), alpha=_DENSE_GAIN), vectors, cases

    def penalty(self) -> Tensor | int:
        words = (each for each in self.learned.values() if isinstance(each, WordEmbedding) and not each.is_clustered)
        return sum(module.penalty() for module in words) if self.design.own_decay else 0

    @torch.no_grad()
    def rules(self, problem: Problem) -> RulesModel:
        """The discrete model, once every variable is clustered. The votes of each one's usual class go to the bias."""
        rules, bias = RulesModel(RulesBlueprint(problem, self.design.circuit)), self.bias.clone()
        for step, weights in zip(self.design.circuit, self.readout * _DENSE_GAIN):
            module = self.sources[step.name]
            if isinstance(step, Classes | Table):
                (codes := rules.codes(step.name)).copy_(module.codes[: len(codes)])
            logits = module.centres @ weights
            usual = logits[int(isinstance(module, WordEmbedding))].clone()
            if isinstance(step, Classes):
                logits[START_ID] = usual  # no output is read at the start
            bias += usual
            rules.set_votes(step.name, logits - usual)
        rules.bias.copy_(((bias - bias.median()) * SCORE_SCALE).round())
        return rules
