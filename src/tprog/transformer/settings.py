"""The baseline's options, apart from its training so that the command line can show them without PyTorch."""

from dataclasses import dataclass

from tprog.errors import TprogError

_LIMITS = {"layers": 64, "heads": 256, "width": 4096, "steps": 10**9}


@dataclass(frozen=True)
class Settings:
    """`tprog baseline -h` prints this list.

    Args:
        layers: Transformer blocks.
        heads: Attention heads in a layer.
        width: The residual stream's width; the MLPs' is four times that.
        steps: Training steps, of 64 examples each.
        seed: Seeds the training.
    """

    layers: int = 2
    heads: int = 4
    width: int = 64
    steps: int = 4000
    seed: int = 0

    def __post_init__(self) -> None:
        for name, limit in _LIMITS.items():
            if not 1 <= getattr(self, name) <= limit:
                raise TprogError(f"--{name} is {getattr(self, name)}. Use 1 to {limit:,}.")
        if self.width % self.heads:
            raise TprogError(f"--width {self.width} cannot be shared by {self.heads} heads. Use a multiple of --heads.")
        if not 0 <= self.seed < 1 << 63:
            raise TprogError(f"--seed is {self.seed}. Use a whole number from 0 up.")
