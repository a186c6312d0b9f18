"""`FlatWeights`: where each parameter of a model lies in one vector, so that a population is one matrix."""

import itertools
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from tprog.data.encoding import Array


class FlatWeights:
    def __init__(self, model: nn.Module) -> None:
        self.shapes = {name: parameter.shape for name, parameter in model.named_parameters()}
        ends = list(itertools.accumulate((shape.numel() for shape in self.shapes.values()), initial=0))
        self.places = {name: slice(*span) for name, span in zip(self.shapes, itertools.pairwise(ends))}
        self.size = ends[-1]

    @cached_property
    def spans(self) -> Array:
        """[row, (start, end)]: where each row of each parameter lies, along its last axis."""
        rows = ((self.places[name], shape[-1]) for name, shape in self.shapes.items())
        return np.array([(at, at + width) for place, width in rows for at in range(place.start, place.stop, width)])

    def joined(self, tensors: Mapping[str, Tensor]) -> Tensor:
        return torch.cat([tensors[name].detach().flatten() for name in self.shapes])

    def split(self, vector: Tensor) -> dict[str, Tensor]:
        """Views of the vector, by name."""
        parts = vector.split([shape.numel() for shape in self.shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self.shapes.items(), parts)}

    def filled(self, value_for: Callable[[str], float]) -> Tensor:
        """A vector with one value for all the numbers of each parameter."""
        return self.joined({name: torch.full(shape, float(value_for(name))) for name, shape in self.shapes.items()})
