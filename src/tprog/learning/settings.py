"""`Settings`, which decide a run's result with its examples and time limit, and the `Resources` that it runs on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tprog.data.examples import Oracle
from tprog.errors import TprogError, suggest
from tprog.gradient.recipes import MAX_BATCH_SIZE, MAX_POPULATION, Recipe
from tprog.gradient.settings import Shape
from tprog.program import Program

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors
    from tprog.gradient.model_file import TrainedModel
    from tprog.learning.specification import Specification

METHODS = ("auto", "search", "gradient", "refined")
_COUNTS = ("steps", "epochs", "restarts", "population", "batch_size")


@dataclass(frozen=True)
class Settings:
    """These are stored in `metrics.json`, and compared when a run resumes. `tprog learn -h` prints this list.

    Args:
        method: search, gradient, refined, or auto: search, then train if not exact.
        seed: Seeds the learner.
        scan: Let the search use state, if no program of fixed depth is found.
        recipe: Train a model: short for a few lines; default, thorough or paper for the paper's.

    Training by gradient:
        steps: Last this many steps.
        epochs: Last this many epochs.
        population: Start this many models, and drop the worse.
        restarts: Train this many times and keep the best.
        learning_rate: Adam's rate at the start.
        batch_size: The examples in a step.
        start_temperature: The softmax's, at the first step.
        end_temperature: The softmax's, at the last step.
        refine: Shrink and repair the trained program.
        vectors: Word vectors: a text file, or a model's name or folder.
    """

    method: str = "auto"
    seed: int = 0
    recipe: str | Recipe = "default"
    shape: Shape | None = None
    steps: int | None = None
    epochs: int | None = None
    restarts: int | None = None  # the short recipe chooses, and the others take 1
    refine: bool = True
    vectors: str | None = None
    population: int | None = None
    scan: bool = True
    learning_rate: float | None = None
    batch_size: int | None = None
    start_temperature: float | None = None
    end_temperature: float | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise TprogError(
                f"There is no method {self.method!r}.{suggest(self.method, METHODS)} Use one of: {', '.join(METHODS)}."
            )
        if self.restarts is None and not self.is_short:
            object.__setattr__(self, "restarts", 1)
        if self.is_short and (self.shape or self.method == "refined"):
            raise TprogError(
                "--recipe short has slots in place of --layers, --heads and --mlps, and is not refined. Leave those "
                "out; in Python, Recipe.named('short', slots=N) sets its size."
            )
        if not isinstance(self.shape, Shape | None):
            raise TprogError(f"The shape is {self.shape!r}. Pass tprog.Shape(layers, heads, mlps).")
        for name, least in {"seed": 0, **dict.fromkeys(_COUNTS, 1)}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise TprogError(f"{_flag(name)} is {value}. Use {least} or more.")
        for name, most in (("population", MAX_POPULATION), ("batch_size", MAX_BATCH_SIZE)):
            if (value := getattr(self, name)) is not None and value > most:
                raise TprogError(f"{_flag(name)} is {value:,}, and the limit is {most:,}. Ask for fewer.")
        for name in ("learning_rate", "start_temperature", "end_temperature"):
            if (value := getattr(self, name)) is not None and not 1e-12 <= value <= 1e6:
                raise TprogError(f"{_flag(name)} is {value:g}. Use a number above 0, from 1e-12 to 1e6.")
        if self.steps is not None and self.epochs is not None:
            raise TprogError("--steps and --epochs both set how long training lasts. Give one.")
        if self.method == "refined" and not self.refine:
            raise TprogError("--method refined and --no-refine contradict each other. Use --method gradient.")
        if self.method == "search" and self.asks_for_training:
            raise TprogError(
                "--method search trains nothing. Leave out the training options, or use --method gradient."
            )

    @property
    def asks_for_training(self) -> bool:
        """Whether any option that only gradient training reads was set."""
        return any(
            value != getattr(Settings(), name)
            for name, value in vars(self).items()
            if name not in ("method", "seed", "scan")
        )

    @property
    def base_recipe(self) -> Recipe:
        return self.recipe if isinstance(self.recipe, Recipe) else Recipe.named(self.recipe)

    @property
    def is_short(self) -> bool:
        return self.base_recipe.slots is not None

    def adjusted(self, recipe: Recipe) -> Recipe:
        """The recipe, with the numbers that the user asked for."""
        recipe = recipe.with_flags(self.learning_rate, self.batch_size, self.start_temperature, self.end_temperature)
        recipe = recipe if self.population is None else replace(recipe, population=self.population)
        if self.epochs is not None:
            return replace(recipe, epochs=self.epochs, steps=None, validations=self.epochs)
        return recipe if self.steps is None else replace(recipe, steps=self.steps)


@dataclass(frozen=True)
class Resources:
    """What a learner runs on, and earlier work that it may reuse."""

    threads: int
    device: str
    checkpoints: Path
    search_rounds: int = 0  # that an earlier attempt at this run completed
    specification: "Specification | None" = None
    guess: Program | None = None  # that the search starts from
    oracle: Oracle | None = None
    trained: "TrainedModel | None" = None  # what these settings train, if another run has done so already
    vectors: "WordVectors | None" = None  # those that the settings name, if they are loaded already


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
