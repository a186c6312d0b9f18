"""Training a model on natural language, by the default recipe or the paper's."""

import math
from collections import Counter
from dataclasses import replace
from itertools import chain
from statistics import fmean

from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.language.model import LanguageModel
from tprog.gradient.language.paper import check_paper_model, train_as_published
from tprog.gradient.language.stages import train_in_stages
from tprog.gradient.language.vectors import WordVectors, load_vectors
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.progress import Monitor
from tprog.training.devices import Device, single_threaded_workers
from tprog.training.switches import default_switches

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
        check_paper_model(dataset, recipe, shape, timed)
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
    words = Counter(chain.from_iterable(example.tokens for example in dataset.train))

    with default_switches():
        loaded = _load(vectors, words, monitor) if isinstance(vectors, str) else vectors

    def train(device: Device, monitor: Monitor) -> Trained[LanguageModel]:
        with single_threaded_workers(1):  # what runs between the steps must not depend on the number of cores either
            if plan.recipe.published_layers:
                return train_as_published(dataset, words, loaded, shape, replace(plan, device=device), monitor)
            return train_in_stages(dataset, words, loaded, replace(plan, device=device, threads=1), monitor)

    return (plan.device if plan.recipe.published_layers else Device()).run(train, monitor)


def _load(source: str, words: Counter[str], monitor: Monitor) -> WordVectors:
    monitor.say(f"Loading vectors from {source}.")
    vectors = load_vectors(source, words)
    found = sum(word in vectors.rows for word in words)
    monitor.say(f"Found vectors of {vectors.matrix.shape[1]} numbers for {found:,} of {len(words):,} training words.")
    return vectors
