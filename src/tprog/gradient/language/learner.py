"""Training a model on natural language, by the default recipe or the paper's."""

import math
from dataclasses import replace
from functools import partial
from statistics import fmean

from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.language.model import LanguageModel
from tprog.gradient.language.paper import PaperObjective, published_size
from tprog.gradient.language.stages import train_in_stages
from tprog.gradient.language.trainer import POSITIONS_PER_PART, LanguageTrainer, word_counts
from tprog.gradient.language.vectors import WordVectors, load_vectors
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.gradient.workload import MAX_PARAMETERS, SMALLER_MODEL
from tprog.progress import Monitor
from tprog.training.devices import Device
from tprog.training.memory import refuse_large_model
from tprog.training.switches import default_switches

MAX_TRAINING_LENGTH = 256  # for the paper's model, as attention's cost grows with the square of the length

_COPIES_OF_WEIGHTS = 8  # with Adam's moments, the best model, samples and gradients
_BATCH_SIZE = 64
_POSITIONS_PER_BATCH = 1 << 15  # long texts come in smaller batches
_EPOCHS = 8
_LEAST_STEPS = 400
_PUBLISHED_TAGGING = Recipe(epochs=50, batch_size=32, learning_rates=((0, 0.01),), validations=10)
_PUBLISHED_CLASSIFICATION = Recipe(epochs=10, batch_size=128, validations=10)


def language_recipe(name: str, dataset: Dataset) -> Recipe:
    """The hyperparameters that the recipe of this name has for natural language."""
    if Recipe.named(name).published_layers:
        return _PUBLISHED_CLASSIFICATION if dataset.layout.gives_label else _PUBLISHED_TAGGING
    usual_length = max(1, fmean(len(example.tokens) for example in dataset.train))
    batch_size = min(_BATCH_SIZE, math.ceil(_POSITIONS_PER_BATCH / usual_length))
    return Recipe(
        steps=max(_LEAST_STEPS, _EPOCHS * math.ceil(len(dataset.train) / batch_size)),
        batch_size=batch_size,
        learning_rates=((0, 0.02), (1, 0.001)),
        validations=1,
        published_layers=False,
    )


def check_language_model(dataset: Dataset, recipe: Recipe, shape: Shape | None, timed: bool = False) -> None:
    """Refuses examples or a shape that the recipe cannot train."""
    if recipe.published_layers:
        longest = max(len(example.tokens) for example in (*dataset.train, *dataset.validation))
        if longest > MAX_TRAINING_LENGTH:
            raise TprogError(
                f"An example has {longest:,} tokens, and the paper's model trains on at most {MAX_TRAINING_LENGTH}. "
                "Leave long ones out with --max-length, or use the default recipe."
            )
        workload, examples = published_size(dataset, shape)[2], math.ceil(POSITIONS_PER_PART / longest)
        memory = 4 * (_COPIES_OF_WEIGHTS * workload.weights + min(recipe.batch_size, examples) * workload.activations)
        refuse_large_model(workload.weights, MAX_PARAMETERS, memory, SMALLER_MODEL, timed=timed)
    elif shape is not None:
        raise TprogError(
            "For natural language, --layers, --heads, --mlps and --cardinality shape the paper's model. "
            "Add --recipe paper, or leave them out."
        )


def train_language(
    dataset: Dataset,
    plan: Plan,
    monitor: Monitor,
    *,
    vectors: str | WordVectors | None = None,
    shape: Shape | None = None,
) -> Trained[LanguageModel]:
    """A discretised model, and its accuracy per token on validation data. `plan` has a `language_recipe`."""
    check_language_model(dataset, plan.recipe, shape, monitor.is_timed)
    loaded = _load(vectors, dataset, monitor) if isinstance(vectors, str) else vectors
    if not plan.recipe.published_layers:
        return replace(plan, device=Device(), threads=1).run(partial(train_in_stages, dataset, loaded), monitor)

    def train(plan: Plan, monitor: Monitor) -> Trained[LanguageModel]:
        model, accuracy, finished, _ = LanguageTrainer(PaperObjective(dataset, shape, loaded), plan, monitor).trained()
        return Trained(model.discretised(), accuracy, finished, {})

    return plan.run(train, monitor)


@default_switches()
def _load(source: str, dataset: Dataset, monitor: Monitor) -> WordVectors:
    monitor.say(f"Loading vectors from {source}.")
    vectors = load_vectors(source, words := word_counts(dataset))
    found = sum(word in vectors.rows for word in words)
    monitor.say(f"Found vectors of {vectors.matrix.shape[1]} numbers for {found:,} of {len(words):,} training words.")
    return vectors
