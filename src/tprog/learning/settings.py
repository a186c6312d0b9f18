"""What decides a run's result, apart from its examples and its time limit."""

from dataclasses import dataclass, replace

from tprog.errors import TprogError, suggest
from tprog.gradient.recipes import MAX_POPULATION, Recipe, recipe_named
from tprog.gradient.settings import Shape

METHODS = ("auto", "search", "gradient", "refined")


@dataclass(frozen=True)
class Settings:
    """`tprog.learn` describes each field. They are stored in `metrics.json`, and compared when a run resumes."""

    method: str = "auto"
    seed: int = 0
    recipe: str = "default"
    shape: Shape | None = None
    steps: int | None = None
    epochs: int | None = None
    restarts: int = 1
    refine: bool = True
    vectors: str | None = None
    population: int | None = None
    scan: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise TprogError(
                f"There is no method {self.method!r}.{suggest(self.method, METHODS)} Use one of: {', '.join(METHODS)}."
            )
        recipe_named(self.recipe)
        if not isinstance(self.shape, Shape | None):
            raise TprogError(f"The shape is {self.shape!r}. Pass tprog.Shape(layers, heads, mlps).")
        for name, least in (("seed", 0), ("steps", 1), ("epochs", 1), ("restarts", 1), ("population", 1)):
            if (value := getattr(self, name)) is not None and value < least:
                raise TprogError(f"--{name} is {value}. Use {least} or more.")
        if self.population is not None and self.population > MAX_POPULATION:
            raise TprogError(
                f"--population is {self.population:,}, and the limit is {MAX_POPULATION:,}. Ask for fewer."
            )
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
            getattr(self, name) != getattr(Settings, name)
            for name in ("recipe", "shape", "steps", "epochs", "restarts", "refine", "vectors", "population")
        )

    def adjusted(self, recipe: Recipe) -> Recipe:
        """The recipe, with the length and the population that the user asked for."""
        recipe = recipe if self.population is None else replace(recipe, population=self.population)
        if self.epochs is not None:
            return replace(recipe, epochs=self.epochs, steps=None, validations=self.epochs)
        return recipe if self.steps is None else replace(recipe, steps=self.steps)
