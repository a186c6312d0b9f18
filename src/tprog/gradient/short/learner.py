"""Training the short model on a data set."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import cast

import numpy as np
import torch

from tprog.data.examples import Dataset, Example, Examples
from tprog.errors import TprogError
from tprog.gradient.batched_engine import BatchedEngine
from tprog.gradient.engine import Engine, Setup
from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.recipes import Recipe
from tprog.gradient.short import passes
from tprog.gradient.short.blueprint import ShortBlueprint
from tprog.gradient.short.domain import Kind
from tprog.gradient.short.engine import LaneEngine
from tprog.gradient.short.model import ShortModel
from tprog.gradient.short.slots import Slot
from tprog.gradient.short.starts import draw_kinds, fresh_weights
from tprog.gradient.short.trainer import ShortTrainer
from tprog.gradient.workload import PRODUCTS_PER_SECOND
from tprog.jit import is_compiled
from tprog.program import Layout
from tprog.progress import Monitor
from tprog.training.devices import Device, single_threaded_workers
from tprog.training.switches import default_switches

MOST_POSITIONS = 100  # of an example that it trains on. Its program takes any number
_SECONDS = 40  # of work, after which it settles for the best that it has
_TRAINED_ON, _RANKED_ON = 1000, 400  # examples
_USUAL_TOKENS, _PREFERENCE = 7, 4  # a longer example is drawn less often, by this power of its length
_PRODUCTS_A_CELL, _PRODUCTS_A_WEIGHT = 5, 5  # so that a second of work takes two cores about that long


def train_short(dataset: Dataset, plan: Plan, monitor: Monitor) -> Trained[ShortModel]:
    """The best model on validation data, and of those the shortest."""
    setup, recipe = prepare(dataset, plan.recipe), plan.recipe
    products = setup.products * recipe.batch_size * (recipe.population or 1) * recipe.total_steps(len(setup.train))
    restarts = plan.restarts or max(1, int(_SECONDS * PRODUCTS_PER_SECOND / products))

    def train(device: Device, monitor: Monitor) -> Trained[ShortModel]:
        with single_threaded_workers(plan.threads) as pool:
            if device.type == "cpu" and not is_compiled(passes.take_steps):
                monitor.say("Compiling training for this machine. Only the first run has to wait for this.")
            engine = LaneEngine(setup, pool) if device.type == "cpu" else batched_engine(setup, device.name)
            trainer = ShortTrainer(setup, engine, replace(plan, restarts=restarts, device=device), monitor, dataset)
            trainer.run()
        return Trained(trainer.best, trainer.best_validation.accuracy, trainer.finished, trainer.findings())

    return plan.device.run(train, monitor)


@default_switches()
def prepare(dataset: Dataset, recipe: Recipe) -> Setup[ShortModel]:
    blueprint = ShortBlueprint.of(dataset, recipe.slots or 1)
    model, layout = ShortModel(blueprint).requires_grad_(False), blueprint.layout
    if not (short := _mostly_short(dataset.train, layout, _TRAINED_ON, _PREFERENCE)):
        raise TprogError(
            f"--recipe short trains on examples of up to {MOST_POSITIONS} positions, and these are all longer. Add "
            "some that are shorter: its program takes any length."
        )
    train = blueprint.encode(short)
    validation = blueprint.encode(_mostly_short(dataset.validation, layout, _RANKED_ON, 0) or short[:_RANKED_ON])
    cells = fmean(
        size * blueprint.domain(size).size * (size + blueprint.variables) for size in train.exists.sum(1).tolist()
    )
    flat, products = FlatWeights(model.transformer), _PRODUCTS_A_CELL * blueprint.slots * cells
    rates = torch.ones(flat.size), torch.zeros(flat.size)
    return Setup(
        model,
        flat,
        products + _PRODUCTS_A_WEIGHT * flat.size,
        train,
        validation,
        recipe.batch_size,
        recipe.beta2,
        *rates,
    )


def fresh_model(dataset: Dataset, slots: int, kinds: Sequence[str] | None, seed: int) -> ShortModel:
    """With slots of these kinds, or else so many of random ones."""
    known = {kind.name.lower(): kind for kind in Kind}
    if kinds is not None and not (kinds and known.keys() >= set(kinds)):
        raise TprogError(f"The kinds are {kinds!r}. Give a list of these, with one for each slot: {', '.join(known)}.")
    model, random = ShortModel(ShortBlueprint.of(dataset, len(kinds or ()) or slots)), np.random.default_rng(seed)
    flat, chosen = FlatWeights(model.transformer), [known[name] for name in kinds or ()]
    weights = fresh_weights(model.blueprint, flat, chosen or draw_kinds(model.blueprint, random), 1, random)
    model.transformer.load_state_dict(flat.split(weights[0]))
    return model


def batched_engine(setup: Setup[ShortModel], device: str) -> Engine:
    template = setup.model.with_own_weights().to(device)
    for slot in cast(Sequence[Slot], template.transformer.slots):
        slot.is_batched = True
    return BatchedEngine(replace(setup, model=template), torch.device(device))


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
