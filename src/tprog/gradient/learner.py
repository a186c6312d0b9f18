"""Training the one-hot model on a data set."""

import math
from concurrent.futures import Executor
from dataclasses import replace

import torch
from torch import Tensor

from tprog.budget import require, spend
from tprog.data.examples import Dataset
from tprog.errors import TprogError
from tprog.gradient.batched_engine import BatchedEngine
from tprog.gradient.cpu import passes
from tprog.gradient.cpu.engine import CpuEngine
from tprog.gradient.cpu.lanes import LANES
from tprog.gradient.engine import Engine, Setup
from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.gradient.plan import Plan, Trained
from tprog.gradient.population import PopulationTrainer
from tprog.gradient.readout import refit_readout
from tprog.gradient.recipes import Recipe, value_for
from tprog.gradient.settings import Shape
from tprog.gradient.workload import PRODUCTS_PER_SECOND, SMALLER_MODEL, Workload
from tprog.jit import is_compiled
from tprog.progress import Monitor
from tprog.store.migrations import as_population
from tprog.training.checkpoints import load_tensors
from tprog.training.devices import Device, seeded, single_threaded_workers
from tprog.training.loop import Validation
from tprog.training.memory import MAX_TIMED_PARAMETERS

_IDENTITY_RATE = 0.05  # of the learning rate; any faster, and MLPs that start as the identity merge the rare counts
_COPIES_OF_WEIGHTS = 12  # in a step on a GPU: the state thrice, the gradient, and Adam's terms
_LONG_STEP = 2.0  # seconds
_USABLE_MEMORY = 0.6  # of a GPU's, as a captured graph has a pool of its own


class OneHotTrainer(PopulationTrainer[OneHotModel]):
    def __init__(self, setup: Setup[OneHotModel], engine: Engine, plan: Plan, monitor: Monitor) -> None:
        super().__init__(setup, engine, plan, monitor)
        if plan.checkpoint and plan.checkpoint.exists() and self.checkpoint and not self.checkpoint.exists():
            tensors, header = load_tensors(plan.checkpoint, "checkpoint")
            arrays = as_population(tensors, list(setup.flat.shapes), setup.model.transformer.number_scale)
            self.restore({name: torch.from_numpy(array) for name, array in arrays.items()}, header, plan.checkpoint)

    def first_weights(self, count: int) -> Tensor:
        weights = torch.zeros(count, self.setup.flat.size)
        for member in range(count):
            spend()
            with seeded(self.plan.seed_for(self.restart, member)):
                weights[member] = self.setup.flat.joined(
                    OneHotModel(self.setup.model.blueprint).transformer.state_dict()
                )
        return weights

    def validate(self, model: OneHotModel) -> Validation:
        (accuracy,) = self.engine.accuracies(
            self.setup.flat.joined(model.transformer.state_dict())[None].to(self.device.name)
        )
        return Validation(accuracy, accuracy)

    def is_exact(self) -> bool:
        return self.recipe.stops_when_exact and self.engine.accuracies(self.population[:1, 0], on_training=True) == [1]


def train_one_hot(dataset: Dataset, shape: Shape, plan: Plan, monitor: Monitor) -> Trained[OneHotModel]:
    """The best model on validation data, discretised, and with its readout refitted if the recipe says so."""
    return plan.device.run(
        lambda device, monitor: _train(dataset, shape, replace(plan, device=device), monitor), monitor
    )


def _train(dataset: Dataset, shape: Shape, plan: Plan, monitor: Monitor) -> Trained[OneHotModel]:
    blueprint = Blueprint.of(dataset, shape, plan.recipe)
    workload = Workload.of(shape, dataset, published=blueprint.published)
    recipe = plan.recipe.batched(blueprint.size)
    recipe = recipe.sized(workload.products, len(dataset.train), _most_models(workload, recipe, plan.device))
    plan = replace(plan, recipe=recipe)
    if plan.device.type == "cpu":
        _require_a_step(workload, plan, monitor)
    if recipe.population != 1:
        steps = recipe.total_steps(len(dataset.train))
        monitor.say(f"Training {recipe.population:,} models for up to {steps:,} steps each, and dropping the worse.")
    setup = prepare(dataset, blueprint, workload, recipe)
    best = _best_of_population(setup, plan, monitor)
    models = [best.model.discretised()]
    if not best.finished:
        return replace(best, model=models[0])
    if recipe.refits_readout and best.accuracy < 1:
        models.append(refit_readout(models[0], setup.train))
    return max(
        (Trained(model, model.accuracy(setup.validation), best.finished, best.findings) for model in models),
        key=lambda trained: trained.accuracy,
    )


def _require_a_step(workload: Workload, plan: Plan, monitor: Monitor) -> None:
    """Gives up at once, before it takes gigabytes, where the time limit would end training within its first step."""
    examples = plan.recipe.batch_size
    seconds = workload.products * max(LANES, examples / plan.threads) / PRODUCTS_PER_SECOND
    if monitor.is_timed and seconds > max(_LONG_STEP, monitor.seconds_left()):
        monitor.say(f"A step takes about {seconds:,.0f} s, so the time limit allows none. {SMALLER_MODEL}")
        require(math.inf)


def _best_of_population(setup: Setup[OneHotModel], plan: Plan, monitor: Monitor) -> Trained[OneHotModel]:
    """Returning frees the population and the engine's workspace, which on long inputs take gigabytes."""
    with single_threaded_workers(plan.threads) as pool:
        trainer = OneHotTrainer(setup, choose_engine(setup, plan, pool, monitor), plan, monitor)
        spend()
        trainer.run()
    return Trained(trainer.best, trainer.best_validation.accuracy, trainer.finished, trainer.findings())


def prepare(dataset: Dataset, blueprint: Blueprint, workload: Workload, recipe: Recipe) -> Setup[OneHotModel]:
    spend()
    with seeded(0):
        model = OneHotModel(blueprint).requires_grad_(False)
    flat, factors = FlatWeights(model.transformer), recipe.rate_factors
    if not blueprint.published:
        factors = ((f"layers.{blueprint.shape.layers - 1}.mlps.numerical.network.", _IDENTITY_RATE), *factors)
    train, validation = (
        blueprint.encode(sorted(part, key=lambda example: -len(example.tokens)))
        for part in (dataset.train, dataset.validation)
    )
    rates = (
        flat.filled(lambda name: value_for(name, factors, 1)),
        flat.filled(lambda name: value_for(name, recipe.decays, 0)),
    )
    return Setup(model, flat, workload.products, train, validation, recipe.batch_size, recipe.beta2, *rates)


def choose_engine(setup: Setup[OneHotModel], plan: Plan, pool: Executor, monitor: Monitor) -> Engine:
    if plan.device.type != "cpu":
        return BatchedEngine(setup, torch.device(plan.device.name))
    if not is_compiled(passes.run):
        monitor.say("Compiling training for this machine. Only the first run has to wait for this.")
    return CpuEngine(setup, pool, plan.threads)


def _most_models(workload: Workload, recipe: Recipe, device: Device) -> int:
    """How many fit in memory. A GPU's whole memory counts, not what is free now, so that a seed repeats."""
    most = max(1, MAX_TIMED_PARAMETERS // workload.weights)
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
