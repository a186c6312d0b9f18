"""Weighted k-means, for words and for the cells of tables."""

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.language.lexicon import UNKNOWN_ID

_ROUNDS = 15
_CANDIDATES = 4
_SLACK = 0.3  # the error that `sparse_table` may add, as a share of the error that its classes already make


def cluster(points: Tensor, weights: Tensor, count: int, usual: int, generator: torch.Generator) -> Tensor:
    """Each point's class. Class 0 holds the point `usual`, and the others follow by falling weight."""
    centres = _first_centres(points, weights, count, usual, generator)
    for _ in range(_ROUNDS):
        spend()
        classes = _distances(points, centres).argmin(1)
        means, masses = cluster_means(points, weights, classes, len(centres))
        centres = torch.where(masses[:, None] > 0, means, centres)
    masses[classes[usual]] = torch.inf
    return masses.argsort(descending=True, stable=True).argsort()[classes]


def cluster_words(points: Tensor, weights: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Each id's code: 0 for the start alone, and 1 for the class of unknown words."""
    classes = cluster(points[UNKNOWN_ID:], weights[UNKNOWN_ID:], count, 0, generator)
    return torch.cat([classes.new_zeros(UNKNOWN_ID), 1 + classes])


def sparse_table(points: Tensor, weights: Tensor, classes: Tensor, rows: int) -> Tensor:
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
    return torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2)


def _first_centres(points: Tensor, weights: Tensor, count: int, first: int, generator: torch.Generator) -> Tensor:
    """Greedy k-means++, which stops early when every point is a centre."""
    chosen, lengths = [first], points.square().sum(1, keepdim=True)
    nearest = (points - points[first]).square().sum(1)
    least = 1e-6 * (nearest @ weights)
    while len(chosen) < count and nearest @ weights > least:
        candidates = torch.multinomial(nearest * weights, _CANDIDATES, replacement=True, generator=generator)
        outcomes = torch.minimum(nearest[:, None], (_distances(points, points[candidates]) + lengths).clamp_(min=0))
        best = (weights @ outcomes).argmin()
        chosen.append(int(candidates[best]))
        nearest = outcomes[:, best]
    return points[chosen]
