"""Training the short model on a data set."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import fmean

import numpy as np

from tprog.data.examples import Dataset, Example, Examples
from tprog.errors import TprogError
from tprog.gradient.engine import Setup
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.short.blueprint import Kind, ShortBlueprint
from tprog.gradient.short.model import ShortModel
from tprog.gradient.short.starts import fresh_weights
from tprog.gradient.short.trainer import ShortTrainer
from tprog.gradient.workload import PRODUCTS_PER_SECOND
from tprog.program import Layout
from tprog.progress import Monitor
from tprog.training.switches import default_switches

MOST_POSITIONS = 100  # of an example that it trains on. Its program takes any number
_SECONDS = 40  # of work, after which it settles for the best that it has, unless a time limit allows more
_MOST_SECONDS = 1e9  # in place of a limit of infinity
_TRAINED_ON, _RANKED_ON = 1000, 400  # examples
_USUAL_TOKENS, _PREFERENCE = 7, 4  # a longer example is drawn less often, by this power of its length
_PRODUCTS_A_CELL, _PRODUCTS_A_WEIGHT = 5, 5  # so that a second of work takes two cores about that long


def train_short(dataset: Dataset, plan: Plan, monitor: Monitor) -> Trained[ShortModel]:
    """The best model on validation data, and of those the shortest."""
    setup, recipe = prepare(dataset, plan.recipe.slots or 1), plan.recipe
    products = setup.products * recipe.batch_size * (recipe.population or 1) * recipe.total_steps(len(setup.train))
    seconds = max(_SECONDS, min(monitor.seconds_left(), _MOST_SECONDS)) if monitor.is_timed else _SECONDS
    plan = replace(plan, restarts=plan.restarts or max(1, int(seconds * PRODUCTS_PER_SECOND / products)))
    return plan.run(lambda plan, monitor: ShortTrainer(dataset, setup, plan, monitor).trained(), monitor)


@default_switches()
def prepare(dataset: Dataset, slots: int) -> Setup[ShortModel]:
    model = ShortModel(blueprint := ShortBlueprint.of(dataset, slots)).requires_grad_(False)
    if not (short := _mostly_short(dataset.train, blueprint.layout, _TRAINED_ON, _PREFERENCE)):
        raise TprogError(
            f"--recipe short trains on examples of up to {MOST_POSITIONS} positions, and these are all longer. Add "
            "some that are shorter: its program takes any length."
        )
    ranked_on = _mostly_short(dataset.validation, blueprint.layout, _RANKED_ON, 0) or short[:_RANKED_ON]
    train, validation = blueprint.encode(short), blueprint.encode(ranked_on)
    cells = fmean(size * blueprint.domain(size).size * (size + blueprint.variables) for size in train.sizes.tolist())
    return Setup(model, train, validation, _PRODUCTS_A_CELL * slots * cells + _PRODUCTS_A_WEIGHT * model.flat.size)


def fresh_model(dataset: Dataset, slots: int, kinds: Sequence[str] | None, seed: int) -> ShortModel:
    """With slots of these kinds, or else so many of random ones."""
    known = {kind.name.lower(): kind for kind in Kind}
    if kinds is not None and not (kinds and known.keys() >= set(kinds)):
        raise TprogError(f"The kinds are {kinds!r}. Give a list of these, with one for each slot: {', '.join(known)}.")
    chosen = [known[name] for name in kinds or ()]
    model = ShortModel(ShortBlueprint.of(dataset, len(chosen) or slots))
    model.load_weights(fresh_weights(model, 1, np.random.default_rng(seed), chosen)[0])
    return model


def _mostly_short(examples: Examples, layout: Layout, count: int, preference: float) -> list[Example]:
    """A random part of them. A step's time grows as the cube of the length, and short examples show the same rule."""
    random = Random(0)
    if layout.causal and layout.answer == "each" and layout.slots(2) == 2:  # where any prefix is an example too
        lengths = range(_USUAL_TOKENS, MOST_POSITIONS)
        ends = random.choices(lengths, [length**-preference for length in lengths], k=len(examples))
        examples = tuple(Example(example.tokens[:end], example.output[:end]) for example, end in zip(examples, ends))
    sizes = {example: layout.size(len(example.tokens_read(layout))) for example in examples}
    ranks = {
        e: random.expovariate(max(size, _USUAL_TOKENS) ** -preference)
        for e, size in sizes.items()
        if size <= MOST_POSITIONS
    }
    return sorted(ranks, key=ranks.__getitem__)[:count]
