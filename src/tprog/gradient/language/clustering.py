"""Clustering a trained variable's vectors into classes, so that the model's answers change as little as they can."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Generator, Tensor, nn

from tprog.budget import spend
from tprog.gradient.language.circuits import Classes, Table
from tprog.gradient.language.corpus import UNKNOWN_ID, Sentences, Statistics
from tprog.gradient.language.relaxed import RelaxedModel
from tprog.gradient.symbolic import UNSCORED

_TEMPERATURE = 2.0  # the model is surer of its training examples than it will be of new ones
_ROUNDS, _CANDIDATES = 15, 4  # of k-means, and for each of its first centres
_SLACK = 0.3  # the error that `_sparse_table` may add, as a share of the error that its classes already make


class _Fisher:
    """The Fisher information in a variable's vector: which cases matter, and which directions."""

    def __init__(self, cases: int, width: int) -> None:
        (self.counts, self.by_case), self.by_direction = torch.zeros(2, cases), torch.zeros(width, width)

    def add(self, cases: Tensor, gradients: Tensor) -> None:
        self.counts.index_add_(0, cases, torch.ones(len(cases)))
        self.by_case.index_add_(0, cases, gradients.square().sum(1))
        self.by_direction += gradients.T @ gradients

    def weights(self) -> Tensor:
        per_occurrence = self.by_case.sum().clamp(min=1e-20) / self.counts.sum()
        return self.by_case / per_occurrence + self.counts.sqrt() + 0.01

    def metric(self) -> Tensor:
        """[W, W]: after this map, distance is the change in the model's answers."""
        sizes, directions = torch.linalg.eigh(self.by_direction)
        return directions * (sizes.clamp(min=0) / sizes.max().clamp(min=1e-20)).sqrt()


def cluster_variables(
    model: RelaxedModel,
    names: Sequence[str],
    batches: Iterable[Sentences],
    statistics: Mapping[str, Statistics],
    generator: Generator,
) -> None:
    """Makes these variables of the model discrete, by k-means weighted by their Fisher information on `batches`."""
    measured = {
        step: _Fisher(len(model.sources[step.name].codes), model.design.width)
        for step in model.design.circuit
        if step.name in names and isinstance(step, Classes | Table)
    }
    for batch in batches:
        spend()
        scores, vectors, cases = model(batch, statistics)
        logits = batch.logits(scores) / _TEMPERATURE
        drawn = logits.softmax(1).multinomial(1, generator=generator)[:, 0]
        loss = (nn.functional.cross_entropy(logits, drawn, reduction="none") * (batch.targets != UNSCORED)).sum()
        for step, gradients in zip(measured, torch.autograd.grad(loss, [vectors[step.name] for step in measured])):
            measured[step].add(cases[step.name], gradients)
    with torch.no_grad():
        for step, fisher in measured.items():
            module, weights = model.sources[step.name], fisher.weights()
            if isinstance(step, Classes):
                parts = torch.arange(len(weights)).split(4096)
                vectors = torch.cat([module(cases, statistics[step.feature].vectors_of(cases)) for cases in parts])
                codes = cluster_words(vectors @ fisher.metric(), weights, step.count, generator)
            else:
                firsts, seconds = model.sources[step.first].centres, model.sources[step.second].centres
                vectors = module(firsts.repeat_interleave(len(seconds), 0), seconds.repeat(len(firsts), 1))
                points = vectors @ fisher.metric()
                codes = _cluster(points, weights, step.count, int(fisher.counts.argmax()), generator)
                codes = _sparse_table(points, weights, codes, len(firsts))
            module.assign_clusters(codes, cluster_means(vectors, weights, codes, len(module.centres))[0])


def cluster_words(points: Tensor, weights: Tensor, count: int, generator: Generator) -> Tensor:
    """Each id's code: 0 for the start alone, and 1 for the class of unknown words."""
    classes = _cluster(points[UNKNOWN_ID:], weights[UNKNOWN_ID:], count, 0, generator)
    return nn.functional.pad(1 + classes, (UNKNOWN_ID, 0))


def _cluster(points: Tensor, weights: Tensor, count: int, usual: int, generator: Generator) -> Tensor:
    """Each point's class by weighted k-means. Class 0 holds the point `usual`, and the others follow by weight."""
    chosen, lengths = [usual], points.square().sum(1, keepdim=True)
    nearest = (points - points[usual]).square().sum(1)
    least = 1e-6 * (nearest @ weights)
    while len(chosen) < count and nearest @ weights > least:  # greedy k-means++, until every point is a centre
        candidates = (nearest * weights).multinomial(_CANDIDATES, replacement=True, generator=generator)
        outcomes = (_distances(points, points[candidates]) + lengths).clamp_(min=0).minimum(nearest[:, None])
        best = (weights @ outcomes).argmin()
        chosen.append(int(candidates[best]))
        nearest = outcomes[:, best]
    centres = points[chosen]
    for _ in range(_ROUNDS):
        spend()
        classes = _distances(points, centres).argmin(1)
        means, masses = cluster_means(points, weights, classes, len(centres))
        centres = means.where(masses[:, None] > 0, centres)
    masses[classes[usual]] = torch.inf
    return masses.argsort(descending=True, stable=True).argsort()[classes]


def _sparse_table(points: Tensor, weights: Tensor, classes: Tensor, rows: int) -> Tensor:
    """A table's classes changed to one for each row, or each column, but for the cells where that costs most."""
    centres = cluster_means(points, weights, classes, int(classes.max()) + 1)[0]
    costs = (_distances(points, centres) + points.square().sum(1, keepdim=True)) * weights[:, None]
    own = costs.gather(1, classes[:, None])[:, 0]
    tables = []
    for axis in (0, 1):
        grid = costs.unflatten(0, (rows, -1))
        usual = grid.sum(axis, keepdim=True).argmin(2).expand(grid.shape[:2]).flatten()
        savings, order = (costs.gather(1, usual[:, None])[:, 0] - own).sort(stable=True)
        needless = order[savings.cumsum(0) <= _SLACK * own.sum()]
        tables.append((len(needless), classes.index_copy(0, needless, usual[needless])))
    return max(tables, key=lambda table: table[0])[1]


def cluster_means(points: Tensor, weights: Tensor, classes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each class's weighted mean, and its total weight."""
    masses = weights.new_zeros(count).index_add_(0, classes, weights)
    totals = points.new_zeros(count, points.shape[1]).index_add_(0, classes, points * weights[:, None])
    return totals / masses.clamp(min=1e-20)[:, None], masses


def _distances(points: Tensor, centres: Tensor) -> Tensor:
    """Squared, and without each point's own squared length, which no choice of centre changes."""
    return centres.square().sum(1).addmm(points, centres.T, alpha=-2)
