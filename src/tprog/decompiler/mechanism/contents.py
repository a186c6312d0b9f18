"""`Contents`: whether a subspace holds a variable, and no less or more.

Interchanges cannot tell that. Swapping what a later map keeps of a variable acts as swapping the variable does, and so
does swapping all that it is computed from.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tprog.decompiler.mechanism.alignment import Stream
from tprog.decompiler.mechanism.interchanges import Inputs, SwapKind
from tprog.decompiler.mechanism.probe import Probe, means_by, numbered
from tprog.program import POSITIONS, Map, Value
from tprog.program.interventions import Swap

_BLUR = 0.05  # of a subspace's spread; a probe would read a fainter trace, which no network relies on


class Contents:
    """For one variable that is swapped in one way. Probes are fitted to the `train` inputs."""

    def __init__(self, name: str, kind: SwapKind, train: Inputs, random: np.random.Generator) -> None:
        self.name, self.kind, self.train, self.random = name, kind, train, random
        self.own_inputs: list[str] = []  # what it reads at its own position, directly or through maps
        for step in reversed(train.program.operations):
            if step.name == name or (step.name in self.own_inputs and isinstance(step, Map)):
                self.own_inputs += (read.variable for read in step.reads if read.where == "same position")

    def figures(self, streams: Sequence[Stream], basis: Tensor) -> dict[str, float | None]:
        """By the keys of `CONTROLS`, from the streams of the training inputs and of held-out ones."""
        sides = [stream.inputs for stream in streams]
        cells = [stream.cells_in(self.kind.zone(stream.inputs), basis) for stream in streams]
        values, positions = (self._labels(sides, name) for name in (self.name, POSITIONS))
        places = [None if self.kind.moves else position for position in positions[1]]
        spread = _variance_within(cells[1], places)
        explained = 1 - _variance_within(cells[1], list(zip(values[1], places))) / spread
        scale = _BLUR * (spread / basis.shape[1]).sqrt().nan_to_num()
        cells = [some + scale * torch.from_numpy(self.random.standard_normal(some.shape)) for some in cells]

        def read(name: str, known: Sequence[Sequence[Hashable]]) -> float | None:
            labels = self._labels(sides, name)
            probe = Probe(cells[0], labels[0])
            # Values that are too rare to be among the held-out cells must at least stand apart in training.
            scores = (probe.score(cells[side], labels[side], (known[0], known[side])) for side in (1, 0))
            return next((score for score in scores if score is not None), None)

        placed = [list(zip(*side)) for side in zip(values, positions)]
        inputs_read = [score for name in self.own_inputs if (score := read(name, values)) is not None]
        return {
            "explained": float(explained.nan_to_num().clamp(0, 1)),
            "values_read": read(self.name, [list(map(self._outcomes.get, side)) for side in placed]),
            "inputs_read": max(inputs_read, default=None),
        }

    def _labels(self, sides: Sequence[Inputs], name: str) -> list[list[Value]]:
        return [inputs.labels(name, self.kind, self.random) for inputs in sides]

    @cached_property
    def _outcomes(self) -> dict[tuple[Value, Value], Hashable]:
        """By value and position, the answers that follow if it is put there. Values treated alike share them."""
        inputs, zone = self.train, self.kind.zone(self.train)
        column, cells = inputs.columns[self.name], np.argwhere(zone)
        chosen = np.where(zone, self.random.random(zone.shape), -1).argmax(axis=1)
        where = zone & (np.arange(zone.shape[1]) == chosen[:, None])
        outcomes: dict[tuple[Value, Value], Hashable] = {}
        for code, first in zip(*np.unique(column.codes[zone], return_index=True)):
            answers = inputs.answers_after(self.name, Swap(where, *cells[first]))
            for position in np.unique(cells[:, 1]).tolist():
                outcomes[column.values[code], position] = position, answers[chosen == position].tobytes()
        return outcomes


def _variance_within(cells: Tensor, groups: Sequence[Hashable]) -> Tensor:
    """Among cells of the same group, without the bias that small groups would give. Not a number if all are alone."""
    kinds = list(dict.fromkeys(groups))
    indices = numbered(groups, kinds)
    return (cells - means_by(indices, cells)[indices]).square().sum() / (len(cells) - len(kinds))
