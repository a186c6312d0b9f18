"""The recipes of gradient training. Importing this does not import PyTorch."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from tprog.errors import TprogError, suggest

MAX_POPULATION, MAX_BATCH_SIZE = 4096, 65_536
_MOST = {"population": MAX_POPULATION, "batch_size": MAX_BATCH_SIZE, "slots": 32, "batch_positions": 10**12}
_MOST |= dict.fromkeys(["epochs", "steps", "validations"], 10**12)

Schedule = tuple[tuple[float, float], ...]
"""(fraction of the run, value) pairs, between which values are interpolated linearly."""

ByName = tuple[tuple[str, float], ...]
"""(part of a parameter's name, value) pairs, of which the first that fits counts."""

_PAIRS: dict[str, Schedule | ByName] = {
    **dict.fromkeys(["learning_rates", "temperatures", "culls"], ((0.2, 0.5), (0.6, 0.1))),
    **dict.fromkeys(["parameter_noise", "activation_noise", "length_balance"], ((0, 0.5), (1, 0))),
    **dict.fromkeys(["rate_factors", "decays"], (("reads", 0.5), ("predicates", 0))),
}


@dataclass(frozen=True)
class Allowance:
    """The arithmetic that a run may spend, which `Recipe.sized` divides between its length and its population."""

    products: float
    steps: tuple[int, int]  # the least and the most
    share: float  # of the products, for the model that is kept
    most_models: int


@dataclass(frozen=True)
class Recipe:
    """How to train. `learn` takes one as its `recipe`. The defaults are the paper's, and `Recipe.named` gives tprog's.

    A schedule is a tuple of (fraction of the run, value) pairs, between which values are interpolated.

    Args:
        epochs, steps: How long a restart lasts. `steps` counts if it is given.
        population: How many models start together.
        allowance: The arithmetic that sets the length and the population, where those are None.
        culls: When the worse models are dropped, each with the share that is left.
        batch_size, batch_positions: Examples in a step; and about the most positions, which long examples may reach.
        learning_rates, temperatures: Schedules, which are interpolated geometrically.
        beta2: Adam's.
        rate_factors, decays: Pairs of a part of a parameter's name, and its factor of the rate or its weight decay.
        parameter_noise, activation_noise: Schedules of the scale of the Gumbel noise on choices.
        length_balance: A schedule. An example is drawn as often as its length's frequency to minus this power.
        validations: How many are spread evenly over a restart.
        stops_when_exact: Whether to stop once a model is right on all validation and training examples.
        refits_readout: Whether to end with a logistic regression on the discretised model's variables.
        published_layers: Whether heads and MLPs are parametrised just as in the paper.
        slots: Trains the short model, with so many slots, in place of the paper's.
        inherits: Whether most restarts of the short model lean towards the choices of a good earlier one.

    Raises:
        TprogError: If a setting cannot work.

    Example:
        >>> recipe = tprog.Recipe.named("short", slots=4).with_flags(learning_rate=0.1)
        >>> recipe.slots, recipe.learning_rates
        (4, ((0, 0.1),))
    """

    epochs: int | None = 250
    steps: int | None = None  # in place of `epochs`
    population: int | None = 1
    allowance: Allowance | None = None
    culls: Schedule = ((0.25, 1 / 2), (0.5, 1 / 4), (0.75, 1 / 8))
    batch_size: int = 512
    batch_positions: int | None = None
    learning_rates: Schedule = ((0, 0.05),)
    temperatures: Schedule = ((0, 3.0), (1, 0.01))
    beta2: float = 0.999
    rate_factors: ByName = ()
    decays: ByName = ()
    parameter_noise: Schedule = ((0, 1),)
    activation_noise: Schedule = ((0, 1),)
    length_balance: Schedule = ((0, 0),)
    validations: int = 250
    stops_when_exact: bool = False
    refits_readout: bool = False
    published_layers: bool = True
    slots: int | None = None
    inherits: bool = True

    def __post_init__(self) -> None:
        for name, most in _MOST.items():
            count, is_needed = getattr(self, name), name in ("batch_size", "validations")
            if (count is not None or is_needed) and not (isinstance(count, Integral) and 1 <= int(count) <= most):
                raise TprogError(f"The recipe's {name} is {count!r}. Use a whole number from 1 to {most:,}.")
        for name, example in _PAIRS.items():
            _check_pairs(name, getattr(self, name), example)
        if not 0 < self.beta2 < 1:
            raise TprogError(f"The recipe's beta2 is {self.beta2!r}. Use a number between 0 and 1.")
        if self.slots and (self.culls or self.rate_factors or self.decays or any(dict(self.parameter_noise).values())):
            raise TprogError(
                "The short model takes no culls, rate_factors, decays or noise. Start from Recipe.named('short')."
            )

    @staticmethod
    def named(name: str, **changes: Any) -> "Recipe":
        """One of "default", "thorough", "paper" and "short", with these fields changed."""
        if (name := str(name)) not in RECIPES:
            raise TprogError(f"There is no recipe {name!r}.{suggest(name, RECIPES)} Use one of: {', '.join(RECIPES)}.")
        if unknown := sorted(changes.keys() - (known := vars(RECIPES[name]))):
            raise TprogError(f"A recipe has no {unknown[0]!r}.{suggest(unknown[0], known)} See help(tprog.Recipe).")
        return replace(RECIPES[name], **({"steps": None} | changes if changes.get("epochs") else changes))

    def with_flags(
        self,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        start_temperature: float | None = None,
        end_temperature: float | None = None,
    ) -> "Recipe":
        """With these numbers in place of its own. A schedule keeps its shape, and the rate is the one at the start."""
        recipe = self if batch_size is None else replace(self, batch_size=batch_size, batch_positions=None)
        if learning_rate is not None:
            rates = tuple((at, rate / self.learning_rates[0][1] * learning_rate) for at, rate in self.learning_rates)
            recipe = replace(recipe, learning_rates=rates)
        if start_temperature is None and end_temperature is None:
            return recipe
        first, last = self.temperature(0), self.temperature(1)
        start = first if start_temperature is None else start_temperature
        end, points = last if end_temperature is None else end_temperature, sorted({0, 1, *dict(self.temperatures)})
        _check_pairs("temperatures", ((0, start), (1, end)), _PAIRS["temperatures"])
        shares = (at if first == last else math.log(self.temperature(at) / first, last / first) for at in points)
        return replace(
            recipe, temperatures=tuple((at, start * (end / start) ** share) for at, share in zip(points, shares))
        )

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


def _check_pairs(name: str, pairs: Schedule | ByName, example: Schedule | ByName) -> None:
    """They must be like the example: by name or in order of time, and with no value of 0 unless it ends in one."""
    is_named, may_be_zero = isinstance(example[0][0], str), example[-1][1] == 0
    with contextlib.suppress(TypeError, ValueError):
        keys = [key for key, value in pairs if 0 < value < math.inf or (may_be_zero and value == 0)]
        fits = all(isinstance(key, str) == is_named for key in keys) and (is_named or keys == sorted(keys))
        if fits and len(keys) == len(pairs) and (keys or is_named or name == "culls"):
            return
    keyed = "a part of a parameter's name" if is_named else "a fraction of the run, in order,"
    raise TprogError(
        f"The recipe's {name} is {pairs!r}. Give pairs of {keyed} and a value "
        f"{'of at least' if may_be_zero else 'above'} 0, such as {example}."
    )


def _value_at(schedule: Iterable[tuple[float, float]], progress: float) -> float:
    times, values = zip(*schedule)
    return float(np.interp(progress, times, values))


def _geometric_value_at(schedule: Schedule, progress: float) -> float:
    return math.exp(_value_at(((at, math.log(value)) for at, value in schedule), progress))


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
_SHORT = Recipe(
    epochs=None,
    steps=200,
    population=64,
    culls=(),
    batch_size=4,
    learning_rates=((0, 0.25),),
    temperatures=((0, 1.0),),
    beta2=0.99,
    parameter_noise=((0, 0),),
    activation_noise=((0, 0),),
    validations=1,
    stops_when_exact=True,
    published_layers=False,
    slots=8,
)
RECIPES = {"default": _DEFAULT, "thorough": _THOROUGH, "paper": Recipe(), "short": _SHORT}
