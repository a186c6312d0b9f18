"""`Probe`: what linear maps can read of a variable at a site."""

from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.decompiler.mechanism.alignment import SECONDS_A_PRODUCT, orthonormal
from tprog.program import Value
from tprog.program.values import is_number

_RIDGE = 1e-4  # of the mean variance
_CELLS_A_STEP, _SECONDS_A_LABEL = 1024, 1e-6


class Probe:
    """Linear discriminant analysis of cells, as [cell, dimension], by the variable's value at each."""

    def __init__(self, cells: Tensor, labels: Sequence[Value]) -> None:
        spend(len(cells) * (_SECONDS_A_LABEL + 2 * SECONDS_A_PRODUCT * cells.shape[1] ** 2))
        self.values = list(dict.fromkeys(labels))
        self._classes, self._centre = numbered(labels, self.values), cells.mean(0)
        cells = cells - self._centre
        self._means = means_by(self._classes, cells)
        rest = cells - self._means[self._classes]
        self._priors = self._classes.bincount() / len(cells)
        within, self._between = rest.T @ rest / len(cells), self._means.T @ (self._means * self._priors[:, None])
        ridge = _RIDGE * (within + self._between).diagonal().mean().clamp(min=1e-12) * torch.eye(len(within))
        self._within = within + ridge

    def score(
        self, cells: Tensor, labels: Sequence[Value], known: tuple[Sequence[Hashable], Sequence[Hashable]] | None = None
    ) -> float | None:
        """From 0 for the best guess without the cells, to 1. For a number, its R² if that is higher.

        Each guess may also use what is `known` of a cell, which is listed for the probe's own and for these. The score
        is None if that leaves nothing to tell. Only values that the probe has seen count.
        """
        known = known or ([None] * len(self._classes), [None] * len(labels))
        kinds = list(dict.fromkeys(known[0]))
        counts = torch.zeros(len(kinds), len(self.values))
        counts.index_put_((numbered(known[0], kinds), self._classes), torch.ones(()), accumulate=True)
        groups, classes = numbered(known[1], kinds), numbered(labels, self.values)
        is_open = (groups >= 0) & (classes >= 0) & (counts.count_nonzero(1) > 1)[groups]
        is_numeric = all(map(is_number, self.values))
        numbers = torch.tensor([float(value) if is_numeric else 0 for value in self.values]).double()  # type: ignore[arg-type]
        weights = torch.linalg.solve(self._within, self._means.T)
        errors = torch.zeros(2, 2).double()  # without and with the cells; of the class and of the number
        for rows in is_open.nonzero()[:, 0].split(_CELLS_A_STEP):
            spend(len(rows) * (_SECONDS_A_LABEL + SECONDS_A_PRODUCT * (len(weights) + 100) * len(self.values)))
            evidence = (cells[rows] - self._centre) @ weights - (self._means.T * weights).sum(0) / 2
            prior = (counts[groups[rows]] + self._priors).log().double()
            for sums, scores in zip(errors, (prior, prior + evidence)):
                sums[0] += (scores.argmax(1) != classes[rows]).sum()
                sums[1] += (scores.softmax(1) @ numbers - numbers[classes[rows]]).square().sum()
        gains = (1 - errors[1] / errors[0])[: 1 + is_numeric]
        return max(0.0, float(gains.max())) if errors[0, 0] else None

    def guesses(self, rank: int, within: Tensor | None = None) -> list[Tensor]:
        """Subspaces in which the values are best told apart, lie farthest apart, and fix single dimensions best.

        One more lies `within` the span of an earlier basis.
        """
        spend(50 * SECONDS_A_PRODUCT * len(self._within) ** 3)
        whitening = torch.linalg.inv(torch.linalg.cholesky(self._within)).T
        telling = whitening @ torch.linalg.eigh(whitening.T @ self._between @ whitening).eigenvectors
        apart = torch.linalg.eigh(self._between).eigenvectors
        explained = self._between.diagonal() / (self._within + self._between).diagonal()
        ordered = [telling, apart, torch.eye(len(apart))[:, explained.argsort(stable=True)]]
        if within is not None:
            span = within.double()
            ordered.insert(1, span @ torch.linalg.eigh(span.T @ self._between @ span).eigenvectors)
        return [orthonormal(vectors.flip(1)[:, :rank]).float() for vectors in ordered]


def numbered(items: Sequence[Hashable], listed: Sequence[Hashable]) -> Tensor:
    """The index of each item in the list, or -1."""
    indices = {item: index for index, item in enumerate(listed)}
    return torch.tensor([indices.get(item, -1) for item in items], dtype=torch.long)


def means_by(groups: Tensor, cells: Tensor) -> Tensor:
    """[group, dimension]"""
    counts = groups.bincount()
    return cells.new_zeros(len(counts), cells.shape[1]).index_add_(0, groups, cells) / counts[:, None]
