"""The learners behind `learn` (search, training and refinement), and how they share its time limit."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tprog.data.examples import Dataset, Examples
from tprog.data.metrics import score_program
from tprog.errors import TprogError
from tprog.gradient.settings import Recipe, Shape, recipe_named
from tprog.learning.settings import Settings
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.search.local.refinement import refine
from tprog.simplify.generalize import generalize
from tprog.simplify.prune import prune
from tprog.simplify.simplify import simplify
from tprog.store.program_json import load_program, save_program

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors
    from tprog.gradient.model_file import TrainedModel
    from tprog.gradient.trainer import Plan

_SEARCH_SECONDS = 300  # search has no last step of its own, so it needs a limit when the user gives none
_SEARCH_SHARE = 0.5  # of the time, when training may follow
_LEAST_SECONDS_TO_TRAIN = 10  # with less, loading PyTorch would take most of it
_TRAINING_SHARE = 0.7  # of the time, when refinement follows


@dataclass(frozen=True)
class Resources:
    """What a learner runs on, and earlier work that it may reuse."""

    threads: int
    device: str
    checkpoints: Path
    trained: "TrainedModel | None" = None  # what these settings train, if another run has done so already
    vectors: "WordVectors | None" = None  # those that the settings name, if they are loaded already


@dataclass(frozen=True)
class Outcome:
    """What a learner found."""

    method: str
    program: Program
    others: tuple[Program, ...] = ()  # other trade-offs of accuracy against size
    is_rule: bool = True  # False for a fit that may only have memorised the examples
    disagreeing: Examples = ()  # training examples that contradict the rule, and are probably mislabelled
    model: "TrainedModel | None" = None
    unrefined: Program | None = None  # the model's own program, if `program` is a refinement of it
    finished: bool = True  # False if there is training left to resume
    search_timed_out: bool = False  # True if this program comes from a search that its time limit cut short


def thread_count(threads: int | None) -> int:
    """The number asked for, or else that of the cores that this process may use."""
    if threads is not None and threads < 1:
        raise TprogError(f"--threads is {threads}. Use 1 or more.")
    return threads or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def choose_method(dataset: Dataset, settings: Settings) -> str:
    """The method to run: "auto", "search" or "gradient". Raises if the settings do not suit the examples."""
    is_language = dataset.vocabulary is None
    if is_language and settings.method == "search":
        raise TprogError("These examples are natural language. Use --method gradient, or --no-language to search them.")
    if settings.vectors is not None and not is_language:
        raise TprogError("--vectors are for data in natural language. Leave them out, or read a file with --language.")
    method = "gradient" if is_language or settings.asks_for_training else settings.method
    if method == "gradient" and not is_language:
        (settings.shape or Shape()).cardinality_for(dataset)  # raises if the model cannot hold the examples
    return method


def run_learners(method: str, dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    """Runs the method. "auto" searches, trains if that finds no rule, and keeps the better on validation data."""
    if dataset.vocabulary is None:
        return _train_language(dataset, settings, resources, monitor)
    if method == "gradient":
        return _train(dataset, settings, resources, monitor)
    if monitor.seconds_left() == float("inf"):
        monitor = monitor.within(_SEARCH_SECONDS)
    saved = resources.checkpoints / "searched.json"  # so that a resumed run does not search again
    too_brief = monitor.seconds_left() * (1 - _SEARCH_SHARE) < _LEAST_SECONDS_TO_TRAIN and not saved.exists()
    if method == "search" or too_brief or not _can_train(dataset):
        return _search(dataset, settings, resources, monitor)
    if saved.exists():
        searched = Outcome("search", load_program(saved), is_rule=False)
    else:
        searched = _search(dataset, settings, resources, monitor.within(monitor.seconds_left() * _SEARCH_SHARE))
        if searched.is_rule or monitor.expired():
            return searched
        save_program(searched.program, saved)
        monitor.say("Search found no exact program. Training and refining instead.")
    trained = _train(dataset, settings, resources, monitor)
    best, other = sorted((searched, trained), key=lambda outcome: _rank(outcome.program, dataset))
    return replace(best, others=(*best.others, other.program, *other.others), finished=trained.finished)


def _rank(program: Program, dataset: Dataset) -> tuple[float, int]:
    return -score_program(program, dataset.validation).token_accuracy, program_size(program)


def _can_train(dataset: Dataset) -> bool:
    try:
        return bool(Shape().cardinality_for(dataset))
    except TprogError:
        return False


def _tidy(program: Program, dataset: Dataset) -> Program:
    return simplify(generalize(program, (*dataset.train, *dataset.validation)))


def _search(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    from tprog.search.search import StopReason, search

    found = search(dataset, monitor, seed=settings.seed, threads=resources.threads)
    others = tuple(simplify(program) for program in found.front if program != found.best)
    is_rule = found.exact or found.noisy
    disagreeing, timed_out = tuple(found.disagreeing) if is_rule else (), found.stop_reason is StopReason.OUT_OF_TIME
    return Outcome("search", _tidy(found.best, dataset), others, is_rule, disagreeing, search_timed_out=timed_out)


def _plan(recipe: Recipe, settings: Settings, resources: Resources) -> "Plan":
    from tprog.gradient.trainer import Plan
    from tprog.training.devices import choose_device

    device, checkpoint = choose_device(resources.device), resources.checkpoints / "training.safetensors"
    return Plan(settings.lengthened(recipe), settings.seed, settings.restarts, resources.threads, device, checkpoint)


def _train_language(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    from tprog.gradient.language.learner import language_recipe, train_language

    plan = _plan(language_recipe(settings.recipe, dataset), settings, resources)
    vectors = resources.vectors or settings.vectors
    trained = train_language(dataset, plan, monitor, vectors=vectors, shape=settings.shape)
    return Outcome("gradient", prune(trained.model.program()), model=trained.model, finished=trained.finished)


def _train(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    from tprog.gradient.learner import train_one_hot

    model, finished = resources.trained, True
    if model is None:
        plan = _plan(recipe_named(settings.recipe), settings, resources)
        seconds = monitor.seconds_left() * (_TRAINING_SHARE if settings.refine else 1)
        trained = train_one_hot(dataset, settings.shape or Shape(), plan, monitor.within(seconds))
        model, finished = trained.model, trained.finished
    program = model.program()
    if not settings.refine or monitor.expired():
        return Outcome("gradient", simplify(program), model=model, finished=finished)
    refined, *others = refine(program, dataset, monitor, seed=settings.seed)
    refined = _tidy(refined, dataset)
    finished = finished and not monitor.expired()
    return Outcome("gradient", refined, tuple(others), model=model, unrefined=prune(program), finished=finished)
