"""`Engine`: what takes the steps of a population, in kernels on a CPU or as one batched model elsewhere.

A population's *state* is [model, 3, weight]: the weights, and Adam's two moments.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from torch import Tensor

from tprog.gradient.encoding import Padded
from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.symbolic import SymbolicModel

Symbolic = TypeVar("Symbolic", bound=SymbolicModel)

BETA1 = 0.9
NO_EXAMPLE = -1


@dataclass(frozen=True)
class Setup(Generic[Symbolic]):
    """What all steps share. The model is a template, whose weights are never read."""

    model: Symbolic
    flat: FlatWeights
    products: float  # of a forward and a backward pass on a usual example
    train: Padded
    validation: Padded
    batch_size: int
    beta2: float
    rate_factors: Tensor  # [weight]
    decays: Tensor  # [weight], as in AdamW


@dataclass(frozen=True)
class Block:
    """Some steps, which all models take on the same examples."""

    first_step: int
    rows: Tensor  # [step, example] in rising order, and then `NO_EXAMPLE` if the batch is short
    schedule: Tensor  # [step, (temperature, parameter noise, activation noise, rate, Adam's two bias corrections)]


class Engine(Protocol):
    def advance(
        self, state: Tensor, seeds: Sequence[int], block: Block, must_stop: Callable[[], bool]
    ) -> tuple[Tensor, Tensor] | None:
        """The state after the block and each model's mean loss, or None if it had to stop. `seeds` seed the noise."""

    def accuracies(self, weights: Tensor, *, on_training: bool = False, most: int | None = None) -> list[float]:
        """For each model's argmax, on the first `most` examples. A near tie may fall otherwise than in its program."""
