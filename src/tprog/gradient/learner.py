"""Training the paper's one-hot model on a data set."""

import math
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from tprog.budget import require, spend
from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.cpu.engine import CpuEngine
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.engine import Setup
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.population import PopulationTrainer
from tprog.gradient.settings import Shape
from tprog.gradient.workload import PRODUCTS_PER_SECOND, SMALLER_MODEL, Workload
from tprog.progress import Monitor
from tprog.store.migrations import as_population
from tprog.training.checkpoints import load_tensors
from tprog.training.devices import seeded
from tprog.training.loop import Validation
from tprog.training.memory import MAX_TIMED_PARAMETERS

_IDENTITY_RATE = 0.05  # of the learning rate; any faster, and MLPs that start as the identity merge the rare counts
_COPIES_OF_WEIGHTS = 12  # in a step on a GPU: the state thrice, the gradient, and Adam's terms
_LONG_STEP = 2.0  # seconds
_USABLE_MEMORY = 0.6  # of a GPU's, as a captured graph has a pool of its own


class OneHotTrainer(PopulationTrainer[OneHotModel]):
    cpu_engine = CpuEngine

    def __init__(self, setup: Setup[OneHotModel], plan: Plan, monitor: Monitor) -> None:
        super().__init__(setup, plan, monitor)
        if (old := plan.checkpoint) and old.exists() and self.checkpoint and not self.checkpoint.exists():
            tensors, header = load_tensors(old, "checkpoint")
            arrays = as_population(tensors, list(self.model.flat.shapes), self.model.transformer.number_scale)
            self.restore({name: torch.from_numpy(array) for name, array in arrays.items()}, header, old)

    def first_weights(self, count: int) -> Tensor:
        seeds = (self.plan.seed_for(self.restart, member) for member in range(count))
        return torch.stack([_new_model(self.model.blueprint, seed).weights() for seed in seeds])

    def validate(self, model: OneHotModel) -> Validation:
        [accuracy] = self.engine.accuracies(model.weights()[None], self.setup.validation)
        return Validation(accuracy, accuracy)

    def is_exact(self) -> bool:
        return self.recipe.stops_when_exact and self.engine.accuracies(self.population[:1, 0], self.setup.train) == [1]


def train_one_hot(dataset: Dataset, shape: Shape, plan: Plan, monitor: Monitor) -> Trained[OneHotModel]:
    """The best model on validation data, discretised, and with its readout refitted if the recipe says so."""
    return plan.run(partial(_train, dataset, shape), monitor)


def _train(dataset: Dataset, shape: Shape, plan: Plan, monitor: Monitor) -> Trained[OneHotModel]:
    blueprint = Blueprint.of(dataset, shape, plan.recipe)
    workload = Workload.of(shape, dataset, blueprint.published)
    plan = replace(plan, recipe=plan.recipe.batched(blueprint.size))
    recipe = plan.recipe.sized(workload.products, len(dataset.train), _most_models(workload, plan))
    if not blueprint.published:
        identity = f"layers.{shape.layers - 1}.mlps.numerical.network.", _IDENTITY_RATE
        recipe = replace(recipe, rate_factors=(identity, *recipe.rate_factors))

    seconds = workload.products * max(LANES, recipe.batch_size / plan.threads) / PRODUCTS_PER_SECOND
    if plan.device.type == "cpu" and monitor.is_timed and seconds > max(_LONG_STEP, monitor.seconds_left()):
        monitor.say(f"A step takes about {seconds:,.0f} s, so the time limit allows none. {SMALLER_MODEL}")
        require(math.inf)  # gives up at once, before it takes gigabytes
    if recipe.population != 1:
        steps = recipe.total_steps(len(dataset.train))
        monitor.say(f"Training {recipe.population:,} models for up to {steps:,} steps each, and dropping the worse.")

    setup = prepare(dataset, blueprint, workload.products)
    best = OneHotTrainer(setup, replace(plan, recipe=recipe), monitor).trained()
    models = [best.model.discretised()]
    if not best.finished:
        return best._replace(model=models[0])
    if recipe.refits_readout and best.accuracy < 1:
        models.append(models[0].refitted(setup.train))
    scored = (best._replace(model=model, accuracy=model.accuracy(setup.validation)) for model in models)
    return max(scored, key=lambda trained: trained.accuracy)


def prepare(dataset: Dataset, blueprint: Blueprint, products: float) -> Setup[OneHotModel]:
    train, validation = (
        blueprint.encode(sorted(part, key=lambda example: -len(example.tokens)))
        for part in (dataset.train, dataset.validation)
    )
    return Setup(_new_model(blueprint, 0), train, validation, products)


def _new_model(blueprint: Blueprint, seed: int) -> OneHotModel:
    spend()
    with seeded(seed):
        return OneHotModel(blueprint).requires_grad_(False)


def _most_models(workload: Workload, plan: Plan) -> int:
    """How many fit in memory. A GPU's whole memory counts, not what is free now, so that a seed repeats."""
    most, recipe, device = max(1, MAX_TIMED_PARAMETERS // workload.weights), plan.recipe, plan.device
    if device.type != "cuda":
        return most
    each = 4 * (_COPIES_OF_WEIGHTS * workload.weights + recipe.batch_size * workload.activations)
    fitting = max(1, int(_USABLE_MEMORY * torch.cuda.get_device_properties(device.name).total_memory / each))
    if (recipe.population or 1) > fitting:
        raise TprogError(
            f"--population {recipe.population:,} does not fit in the memory of {device}. "
            f"Use at most {fitting:,}, or leave it out."
        )
    return min(most, fitting)
