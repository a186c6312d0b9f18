"""Turning a trained variable's vectors into classes, so that the model's answers change as little as they can."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tprog.gradient.encoding import UNSCORED
from tprog.gradient.language.circuits import Classes, Table
from tprog.gradient.language.corpus import Sentences
from tprog.gradient.language.kmeans import class_means, group, group_words, shortened
from tprog.gradient.language.lexicon import Evidence
from tprog.gradient.language.relaxed import Relaxed

_SOFTENING = 2.0  # the model is surer of its training examples than it will be of new ones


@dataclass
class _Sensitivity:
    """The Fisher information in a variable's vector: which cases matter, and which directions."""

    counts: Tensor  # [cases]
    by_case: Tensor  # [cases]
    by_direction: Tensor  # [W, W]

    def add(self, cases: Tensor, gradients: Tensor) -> None:
        self.counts.index_add_(0, cases, torch.ones(len(cases)))
        self.by_case.index_add_(0, cases, gradients.square().sum(1))
        self.by_direction += gradients.T @ gradients

    @property
    def weights(self) -> Tensor:
        per_occurrence = self.by_case.sum().clamp(min=1e-20) / self.counts.sum()
        return self.by_case / per_occurrence + self.counts.sqrt() + 0.01

    @property
    def metric(self) -> Tensor:
        """[W, W]: after this map, distance is the change in the model's answers."""
        sizes, directions = torch.linalg.eigh(self.by_direction)
        return directions * (sizes.clamp(min=0) / sizes.max().clamp(min=1e-20)).sqrt()


def sort_variables(
    model: Relaxed,
    steps: Sequence[Classes | Table],
    batches: Iterable[Sentences],
    evidence: Mapping[str, Evidence],
    labelled: bool,
    generator: torch.Generator,
) -> None:
    measured = _sensitivities(model, [step.name for step in steps], batches, evidence, labelled, generator)
    with torch.no_grad():
        for step in steps:
            module, sensitivity = model.source(step.name), measured[step.name]
            weights = sensitivity.weights
            if isinstance(step, Classes):
                parts = torch.arange(len(weights)).split(4096)
                vectors = torch.cat([module(cases, evidence[step.feature].vectors_of(cases)) for cases in parts])
                codes = group_words(vectors @ sensitivity.metric, weights, step.count, generator)
            else:
                firsts, seconds = model.source(step.first).centres, model.source(step.second).centres
                vectors = module(firsts.repeat_interleave(len(seconds), 0), seconds.repeat(len(firsts), 1))
                usual = int(sensitivity.counts.argmax())
                points = vectors @ sensitivity.metric
                codes = shortened(points, weights, group(points, weights, step.count, usual, generator), len(firsts))
            module.settle(codes, class_means(vectors, weights, codes, len(module.centres))[0])


def _sensitivities(
    model: Relaxed,
    names: Sequence[str],
    batches: Iterable[Sentences],
    evidence: Mapping[str, Evidence],
    labelled: bool,
    generator: torch.Generator,
) -> dict[str, _Sensitivity]:
    width = model.design.width
    sizes = {name: len(model.source(name).codes) for name in names}
    measured = {
        name: _Sensitivity(torch.zeros(size), torch.zeros(size), torch.zeros(width, width))
        for name, size in sizes.items()
    }
    for batch in batches:
        variables = model.variables(batch, evidence)
        logits = batch.logits(model.scores(variables), labelled) / _SOFTENING
        drawn = torch.multinomial(logits.softmax(1), 1, generator=generator)[:, 0]
        losses = nn.functional.cross_entropy(logits, drawn, reduction="none")
        loss = (losses * (batch.targets != UNSCORED)).sum()
        for name, gradients in zip(names, torch.autograd.grad(loss, [variables.vectors[name] for name in names])):
            measured[name].add(variables.cases[name], gradients)
    return measured
