"""`Probe`: what linear maps can read of a variable at a site. That shows it is there, and not that it is used."""

import numpy as np
import torch
from torch import Tensor

from tprog.decompiler.mechanism.alignment import Stream, orthonormal
from tprog.program.columns import Mask
from tprog.program.values import is_number

_RIDGE = 1e-4  # of the mean variance


class Probe:
    """Linear discriminant analysis of the variable's values, on the cells of a zone."""

    def __init__(self, stream: Stream, name: str, zone: Mask) -> None:
        self.name, self._components = name, stream.components
        cells, labels = self._cells(stream, zone)
        self._values = list(dict.fromkeys(labels))
        classes = torch.tensor(list(map({value: n for n, value in enumerate(self._values)}.get, labels)))
        counts, self._centre = classes.bincount().double(), cells.mean(0)
        cells = cells - self._centre
        self._means = torch.zeros(len(counts), cells.shape[1]).double().index_add_(0, classes, cells) / counts[:, None]
        self._priors = counts / len(cells)
        rest = cells - self._means[classes]
        within, self._between = rest.T @ rest / len(cells), self._means.T @ (self._means * self._priors[:, None])
        ridge = _RIDGE * (within + self._between).diagonal().mean().clamp(min=1e-12) * torch.eye(len(within))
        self._within = within + ridge
        self._explained = self._between.diagonal() / (within + self._between).diagonal().clamp(min=1e-12)
        numbers = _numbers(labels)
        total = self._within + self._between
        self._slope = None if numbers is None else torch.linalg.solve(total, cells.T @ numbers / len(cells))

    @property
    def values(self) -> int:
        return len(self._values)

    def _cells(self, stream: Stream, zone: Mask) -> tuple[Tensor, list[object]]:
        inputs, column = stream.inputs, stream.inputs.columns[self.name]
        chosen = inputs.aligned(zone)
        codes = inputs.aligned(np.array(column.codes))[chosen].tolist()
        cells = stream.cells[chosen].float().nan_to_num(0, 0, 0) @ self._components
        return cells.double(), [column.values[code] for code in codes]

    def score(self, stream: Stream, zone: Mask) -> float:
        """From 0 for always guessing the commonest value, to 1. For a number, its R² if that is higher."""
        cells, labels = self._cells(stream, zone)
        weights = torch.linalg.solve(self._within, self._means.T)
        scores = (cells - self._centre) @ weights - (self._means.T * weights).sum(0) / 2 + self._priors.log()
        errors = sum(self._values[guess] != label for guess, label in zip(scores.argmax(1).tolist(), labels))
        commonest = self._values[int(self._priors.argmax())]
        score = 1 - errors / max(1, sum(label != commonest for label in labels))
        if self._slope is not None and (numbers := _numbers(labels)) is not None and numbers.var() > 0:
            score = max(score, 1 - float((numbers - cells @ self._slope).var() / numbers.var()))
        return max(0.0, score)

    def guesses(self, rank: int, within: Tensor | None = None) -> list[Tensor]:
        """Subspaces in which the values lie farthest apart, are best told apart, and fix single dimensions best.

        One more lies `within` the span of an earlier basis.
        """
        whitening = torch.linalg.inv(torch.linalg.cholesky(self._within)).T
        telling = whitening @ torch.linalg.eigh(whitening.T @ self._between @ whitening).eigenvectors
        apart = torch.linalg.eigh(self._between).eigenvectors
        axes = torch.eye(len(apart))[:, self._explained.argsort(descending=True, stable=True)[:rank]]
        ordered = [self._components.double() @ vectors for vectors in (telling, apart)]
        if within is not None:
            span = (self._components.T @ within).double()
            ordered.insert(0, within.double() @ torch.linalg.eigh(span.T @ self._between @ span).eigenvectors)
        return [*(orthonormal(vectors.flip(1)[:, :rank]).float() for vectors in ordered), self._components @ axes]


def _numbers(labels: list[object]) -> Tensor | None:
    if not all(map(is_number, labels)):  # type: ignore[arg-type]
        return None
    numbers = torch.tensor([float(label) for label in labels]).double()  # type: ignore[arg-type]
    return numbers - numbers.mean()
