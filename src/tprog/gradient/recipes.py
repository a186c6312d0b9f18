"""The recipes of gradient training. Importing this does not import PyTorch."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tprog.errors import TprogError, suggest

MAX_POPULATION = 4096

Schedule = tuple[tuple[float, float], ...]
"""(fraction of the run, value) pairs, between which values are interpolated linearly."""

ByName = tuple[tuple[str, float], ...]
"""(part of a parameter's name, value) pairs, of which the first that fits counts."""


@dataclass(frozen=True)
class Allowance:
    """The arithmetic that a run may spend, which `Recipe.sized` divides between its length and its population."""

    products: float
    steps: tuple[int, int]  # the least and the most
    share: float  # of the products, for the model that is kept
    most_models: int


@dataclass(frozen=True)
class Recipe:
    """Hyperparameters, with the paper's as defaults. An `allowance` sets the length and population that are None."""

    epochs: int | None = 250
    steps: int | None = None  # in place of `epochs`
    population: int | None = 1
    allowance: Allowance | None = None
    culls: tuple[tuple[float, float], ...] = ((0.25, 1 / 2), (0.5, 1 / 4), (0.75, 1 / 8))  # when, and the share left
    batch_size: int = 512
    batch_positions: int | None = None  # long examples come in smaller batches, of about this many positions
    learning_rates: Schedule = ((0, 0.05),)  # interpolated geometrically, as are temperatures
    temperatures: Schedule = ((0, 3.0), (1, 0.01))
    beta2: float = 0.999
    rate_factors: ByName = ()
    decays: ByName = ()
    parameter_noise: Schedule = ((0, 1),)
    activation_noise: Schedule = ((0, 1),)
    length_balance: Schedule = ((0, 0),)  # an example is drawn as often as its length's frequency to minus this power
    validations: int = 250  # spread evenly over the steps
    stops_when_exact: bool = False  # right on all validation and training data
    refits_readout: bool = False  # see readout.py
    published_layers: bool = True  # the paper's parametrisation of heads and MLPs; see layers.py

    def batched(self, positions: int) -> "Recipe":
        """With the batch for examples of so many positions."""
        most = max(16, (self.batch_positions or 1 << 40) // positions // 16 * 16)
        return replace(self, batch_size=min(self.batch_size, most))

    def sized(self, products: float, examples: int, most_models: int) -> "Recipe":
        """With a length and a population, for a model that takes so many `products` on an example."""
        if (allowance := self.allowance) is None:
            return self
        affordable = allowance.products / (products * self.batch_size)
        steps = int(np.clip(round(allowance.share * affordable, -2), *allowance.steps))
        recipe = self if self.steps or self.epochs else replace(self, steps=steps)
        steps = max(steps, recipe.total_steps(examples))  # a longer run than the recipe's own has fewer models
        populations = range(min(allowance.most_models, most_models), 1, -1)
        fitting = (n for n in populations if replace(self, population=n).model_steps(steps, steps) <= affordable)
        return replace(recipe, population=self.population or next(fitting, 1))

    def total_steps(self, examples: int) -> int:
        return self.steps or (self.epochs or 1) * math.ceil(examples / self.batch_size)

    def survivors(self, steps: int) -> dict[int, int]:
        """How many models are left after each step that drops some."""
        return {math.ceil(at * steps): math.ceil(share * (self.population or 1)) for at, share in self.culls}

    def model_steps(self, steps: int, step: int) -> int:
        """The steps that all models together have taken by this one, in a run of `steps`."""
        total, start, count = 0, 0, self.population or 1
        for end, left in self.survivors(steps).items():
            total, start, count = total + count * max(0, min(end, step) - start), end, left
        return total + count * max(0, step - start)

    def rate_at(self, progress: float) -> float:
        return _geometric_value_at(self.learning_rates, progress)

    def temperature(self, progress: float) -> float:
        return _geometric_value_at(self.temperatures, progress)

    def noise(self, progress: float) -> tuple[float, float]:
        """The scale of the Gumbel noise on parameters, and on activations."""
        return _value_at(self.parameter_noise, progress), _value_at(self.activation_noise, progress)

    def balance_at(self, progress: float) -> float:
        return _value_at(self.length_balance, progress)


def value_for(parameter: str, values: ByName, default: float) -> float:
    return next((value for part, value in values if part in parameter), default)


def _value_at(schedule: Schedule, progress: float) -> float:
    return float(np.interp(progress, [at for at, _ in schedule], [value for _, value in schedule]))


def _geometric_value_at(schedule: Schedule, progress: float) -> float:
    return math.exp(_value_at(tuple((at, math.log(value)) for at, value in schedule), progress))


# Three stages. Hot, with little noise on activations, a model tries circuits that only work softly, and short examples
# show it the rule. Full noise and cooling then make the circuit discrete. Last the noise fades, and it runs as its
# program will.
_DEFAULT = Recipe(
    epochs=None,
    population=None,
    allowance=Allowance(products=4e11, steps=(3000, 6000), share=0.4, most_models=24),
    culls=((0.3, 1 / 3), (0.55, 1 / 8)),
    batch_size=64,
    batch_positions=1024,
    learning_rates=((0, 0.045), (0.8, 0.035), (1, 0.004)),
    temperatures=((0, 1.0), (0.33, 0.55), (0.58, 0.16), (1, 0.03)),
    beta2=0.99,
    rate_factors=((".network.", 0.45),),
    decays=(("reads", 0.02), ("predicates", 0.02)),
    parameter_noise=((0.35, 0.55), (0.6, 0.35), (0.95, 0)),
    activation_noise=((0.22, 0.3), (0.48, 1), (0.7, 1), (0.95, 0)),
    length_balance=((0.3, 0.5), (0.6, 0)),
    validations=10,
    stops_when_exact=True,
    refits_readout=True,
    published_layers=False,
)
_THOROUGH = replace(
    _DEFAULT,
    allowance=Allowance(products=5e12, steps=(8000, 12_000), share=0.25, most_models=24),
    culls=((0.35, 1 / 2), (0.55, 1 / 4), (0.8, 1 / 8)),
    validations=40,
)
RECIPES = {"default": _DEFAULT, "thorough": _THOROUGH, "paper": Recipe()}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise TprogError(f"There is no recipe {name!r}.{suggest(name, RECIPES)} Use one of: {', '.join(RECIPES)}.")
    return RECIPES[name]
