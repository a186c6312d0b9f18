"""Clustering a trained variable's vectors into classes, so that the model's answers change as little as they can."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.gradient.encoding import UNSCORED
from tprog.gradient.language.circuits import Classes, Table
from tprog.gradient.language.corpus import Sentences
from tprog.gradient.language.kmeans import cluster, cluster_means, cluster_words, sparse_table
from tprog.gradient.language.lexicon import Statistics
from tprog.gradient.language.relaxed import RelaxedModel

_TEMPERATURE = 2.0  # the model is surer of its training examples than it will be of new ones


@dataclass
class _Fisher:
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


def cluster_variables(
    model: RelaxedModel,
    steps: Sequence[Classes | Table],
    batches: Iterable[Sentences],
    statistics: Mapping[str, Statistics],
    labelled: bool,
    generator: torch.Generator,
) -> None:
    """Makes these variables of the model discrete, by k-means weighted by their Fisher information on `batches`."""
    measured = _measure_fisher(model, [step.name for step in steps], batches, statistics, labelled, generator)
    with torch.no_grad():
        for step in steps:
            module, fisher = model.module_of(step.name), measured[step.name]
            weights = fisher.weights
            if isinstance(step, Classes):
                parts = torch.arange(len(weights)).split(4096)
                vectors = torch.cat([module(cases, statistics[step.feature].vectors_of(cases)) for cases in parts])
                codes = cluster_words(vectors @ fisher.metric, weights, step.count, generator)
            else:
                firsts, seconds = model.module_of(step.first).centres, model.module_of(step.second).centres
                vectors = module(firsts.repeat_interleave(len(seconds), 0), seconds.repeat(len(firsts), 1))
                usual = int(fisher.counts.argmax())
                points = vectors @ fisher.metric
                codes = sparse_table(
                    points, weights, cluster(points, weights, step.count, usual, generator), len(firsts)
                )
            module.assign_clusters(codes, cluster_means(vectors, weights, codes, len(module.centres))[0])


def _measure_fisher(
    model: RelaxedModel,
    names: Sequence[str],
    batches: Iterable[Sentences],
    statistics: Mapping[str, Statistics],
    labelled: bool,
    generator: torch.Generator,
) -> dict[str, _Fisher]:
    width = model.design.width
    sizes = {name: len(model.module_of(name).codes) for name in names}
    measured = {
        name: _Fisher(torch.zeros(size), torch.zeros(size), torch.zeros(width, width)) for name, size in sizes.items()
    }
    for batch in batches:
        spend()
        variables = model.variables(batch, statistics)
        logits = batch.logits(model.scores(variables), labelled) / _TEMPERATURE
        drawn = torch.multinomial(logits.softmax(1), 1, generator=generator)[:, 0]
        losses = nn.functional.cross_entropy(logits, drawn, reduction="none")
        loss = (losses * (batch.targets != UNSCORED)).sum()
        for name, gradients in zip(names, torch.autograd.grad(loss, [variables.vectors[name] for name in names])):
            measured[name].add(variables.cases[name], gradients)
    return measured
