"""The shape of a model and the recipes that train it. Importing this does not import PyTorch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tprog.data.examples import Dataset
from tprog.errors import TprogError, suggest

MAX_LAYERS = 12
MAX_MODULES = 64
MAX_CARDINALITY = 512
MAX_PARAMETERS = 400_000_000
MAX_TIMED_PARAMETERS = 50_000_000  # making and saving a larger model would alone outlast a time limit's grace

Schedule = tuple[tuple[float, float], ...]
"""(fraction of the run, value) pairs, between which values are interpolated linearly."""


@dataclass(frozen=True)
class Shape:
    """The size of the model that gradient training learns: the paper's L, H, M and k.

    Args:
        layers: The number of layers.
        heads, mlps: How many attention heads and MLPs each layer has.
        numerical_heads, numerical_mlps: How many of those are numerical. By default half, rounded down.
        cardinality: The values of a categorical variable. By default the fewest that hold every token and position.

    Raises:
        TprogError: If a number is out of range, or a layer would be empty.

    Example:
        >>> tprog.Shape(2, heads=4, mlps=2)
        Shape(layers=2, heads=4, mlps=2, numerical_heads=None, numerical_mlps=None, cardinality=None)
    """

    layers: int = 3
    heads: int = 8
    mlps: int = 4
    numerical_heads: int | None = None
    numerical_mlps: int | None = None
    cardinality: int | None = None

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

    def cardinality_for(self, dataset: Dataset) -> int:
        """k, the number of values of a categorical variable, for one-hot tokens and positions."""
        tokens = len(dataset.vocabulary or ()) + len(dataset.layout.marks)
        positions = dataset.layout.size(dataset.max_length)
        least, needs = max(tokens, positions), f"{tokens:,} token values and {positions:,} positions"
        if least > MAX_CARDINALITY:
            raise TprogError(
                f"The examples need {needs}, and a one-hot variable holds at most {MAX_CARDINALITY}. "
                "Use --method search, or fewer symbols and shorter inputs."
            )
        if self.cardinality is not None and self.cardinality < least:
            raise TprogError(f"--cardinality {self.cardinality} cannot hold {needs}. Use at least {least}.")
        return self.cardinality or least

    @property
    def head_split(self) -> tuple[int, int]:
        """The numbers of categorical and of numerical heads in a layer."""
        numerical = self.heads // 2 if self.numerical_heads is None else self.numerical_heads
        return self.heads - numerical, numerical

    @property
    def mlp_split(self) -> tuple[int, int]:
        numerical = self.mlps // 2 if self.numerical_mlps is None else self.numerical_mlps
        return self.mlps - numerical, numerical


@dataclass(frozen=True)
class Recipe:
    """Hyperparameters, with the paper's as defaults. Training lasts `steps` if that is set, or else `epochs`."""

    epochs: int = 250
    steps: int | None = None
    batch_size: int = 512
    batch_positions: int | None = None  # long examples come in smaller batches, of about this many positions
    learning_rate: float = 0.05
    final_learning_rate: float = 0.05
    beta2: float = 0.999
    slower_parameters: tuple[tuple[str, float], ...] = ()  # part of a parameter's name, and a factor on its rate
    first_temperature: float = 3.0
    last_temperature: float = 0.01
    parameter_noise: Schedule = ((0, 1),)
    activation_noise: Schedule = ((0, 1),)
    length_balance: float = 0.0  # an example is drawn in proportion to its length's frequency to minus this power
    auditions: int = 1  # models that each take the first tenth of the steps; the best takes the rest
    validations: int = 250  # spread evenly over the steps
    stops_when_exact: bool = False  # right on all validation and training data
    refits_readout: bool = False  # see readout.py
    published_layers: bool = True  # the paper's parametrisation of heads and MLPs; see layers.py

    def for_size(self, positions: int) -> "Recipe":
        if self.batch_positions is None:
            return self
        return replace(self, batch_size=min(self.batch_size, max(16, self.batch_positions // positions)))

    def total_steps(self, examples: int) -> int:
        return self.steps or self.epochs * math.ceil(examples / self.batch_size)

    def rate_at(self, progress: float) -> float:
        return self.learning_rate * (self.final_learning_rate / self.learning_rate) ** progress

    def rate_factor(self, parameter: str) -> float:
        return next((factor for part, factor in self.slower_parameters if part in parameter), 1.0)

    def temperature(self, progress: float) -> float:
        return self.first_temperature * (self.last_temperature / self.first_temperature) ** progress

    def noise(self, progress: float) -> tuple[float, float]:
        """The scale of the Gumbel noise on parameters, and on activations."""
        return _value_at(self.parameter_noise, progress), _value_at(self.activation_noise, progress)


def _value_at(schedule: Schedule, progress: float) -> float:
    return float(np.interp(progress, [at for at, _ in schedule], [value for _, value in schedule]))


RECIPES = {
    "default": Recipe(
        steps=3000,
        batch_size=64,
        batch_positions=576,
        final_learning_rate=0.04,
        beta2=0.99,
        slower_parameters=((".network.", 0.45),),
        first_temperature=1.0,
        last_temperature=0.03,
        parameter_noise=((0.8, 0.35), (0.95, 0)),
        activation_noise=((0.2, 0.6), (0.4, 1), (0.8, 1), (0.95, 0)),
        length_balance=0.5,
        auditions=5,
        validations=10,
        stops_when_exact=True,
        refits_readout=True,
        published_layers=False,
    ),
    "paper": Recipe(),
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise TprogError(f"There is no recipe {name!r}.{suggest(name, RECIPES)} Use one of: {', '.join(RECIPES)}.")
    return RECIPES[name]


def check_size(shape: Shape, recipe: Recipe, dataset: Dataset, *, timed: bool) -> None:
    """Refuses a one-hot model that cannot hold the examples, or whose heads and MLPs would be too large."""
    k = shape.cardinality_for(dataset)
    hidden = 64 if recipe.published_layers else max(32, 2 * k)
    parameters = shape.layers * (shape.heads * k * k + shape.mlps * 3 * k * hidden)
    if parameters > (limit := MAX_TIMED_PARAMETERS if timed else MAX_PARAMETERS):
        raise TprogError(
            f"That model has about {parameters:,} parameters, and the limit{' under --time-limit' * timed} is "
            f"{limit:,}. Ask for fewer --layers, --heads or --mlps."
        )
