"""The shape of a model and the recipes that train it. Importing this does not import PyTorch."""

import math
from dataclasses import dataclass

from tprog.errors import TprogError, suggest

MAX_LAYERS = 12
MAX_MODULES = 64
MAX_CARDINALITY = 512


@dataclass(frozen=True)
class Shape:
    """L, H, M and k. Of the H heads and M MLPs in a layer, half are numerical unless stated otherwise."""

    layers: int = 3
    heads: int = 8
    mlps: int = 4
    numerical_heads: int | None = None
    numerical_mlps: int | None = None
    cardinality: int | None = None  # by default, the least that holds every token and position

    def __post_init__(self) -> None:
        for flag, value, least, most in (
            ("layers", self.layers, 1, MAX_LAYERS),
            ("heads", self.heads, 0, MAX_MODULES),
            ("mlps", self.mlps, 0, MAX_MODULES),
            ("numerical-heads", self.numerical_heads, 0, self.heads),
            ("numerical-mlps", self.numerical_mlps, 0, self.mlps),
            ("cardinality", self.cardinality, 2, MAX_CARDINALITY),
        ):
            if value is not None and not least <= value <= most:
                raise TprogError(f"--{flag} {value} is impossible here. Use {least} to {most}.")
        if self.heads + self.mlps == 0:
            raise TprogError("With --heads 0 and --mlps 0 a layer is empty. Give it at least one of either.")

    @property
    def head_split(self) -> tuple[int, int]:
        """Categorical, then numerical."""
        numerical = self.heads // 2 if self.numerical_heads is None else self.numerical_heads
        return self.heads - numerical, numerical

    @property
    def mlp_split(self) -> tuple[int, int]:
        numerical = self.mlps // 2 if self.numerical_mlps is None else self.numerical_mlps
        return self.mlps - numerical, numerical


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's. Training lasts `steps` steps if that is set, and otherwise `epochs` epochs."""

    epochs: int = 250
    steps: int | None = None
    batch_size: int = 512
    learning_rate: float = 0.05
    final_learning_rate: float = 0.05
    first_temperature: float = 3.0
    last_temperature: float = 0.01
    hidden_units: int = 64
    validations: int = 250
    stops_when_exact: bool = False
    thermometer: bool = False  # numerical MLPs see "at least 1", "at least 2", … instead of the raw number
    closeness_gain: float = 1.0  # on the attention bias
    sharpness: float | None = None
    noise: float = 1.0
    choice_noise: float = 1.0
    soft_fallback: bool = False
    beta2: float = 0.999
    mlp_rate: float = 1.0
    clip: float = 0.0
    length_balance: float = 0.0

    def total_steps(self, examples: int) -> int:
        return self.steps or self.epochs * math.ceil(examples / self.batch_size)

    def rate_at(self, progress: float) -> float:
        return self.learning_rate * (self.final_learning_rate / self.learning_rate) ** progress

    def rate_of(self, parameter: str) -> float:
        """A factor on the learning rate, by the parameter's name."""
        return self.mlp_rate if ".mlps." in parameter and not parameter.endswith(".reads") else 1.0

    def temperature(self, progress: float) -> float:
        return self.first_temperature * (self.last_temperature / self.first_temperature) ** progress


RECIPES = {
    "default": Recipe(steps=3000, batch_size=64, validations=20, stops_when_exact=True, thermometer=True),
    "paper": Recipe(),
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise TprogError(f"There is no recipe {name!r}.{suggest(name, RECIPES)} Use one of: {', '.join(RECIPES)}.")
    return RECIPES[name]
