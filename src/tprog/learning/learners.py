"""The learners behind `learn` (search, training and refinement), and how they share its time limit."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tprog.budget import Budget, Stage
from tprog.data.baselines import trivial_program
from tprog.data.examples import Dataset, Oracle, Splits
from tprog.data.metrics import score
from tprog.errors import TprogError
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.gradient.workload import check_size
from tprog.learning.algorithms import with_algorithms
from tprog.learning.examination import examined
from tprog.learning.outcome import Outcome, tidied, with_best_program
from tprog.learning.ranking import with_ranking
from tprog.learning.readings import as_generator, as_words_or_characters
from tprog.learning.refuting import search_and_ask
from tprog.learning.scoring import predict_in_time
from tprog.learning.searching import searched
from tprog.learning.settings import Settings
from tprog.learning.specification import Specification
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.refinement.refine import refine
from tprog.simplify.prune import prune
from tprog.store.program_json import load_program, save_program

if TYPE_CHECKING:
    from tprog.gradient.language.vectors import WordVectors
    from tprog.gradient.model_file import TrainedModel
    from tprog.gradient.plan import Plan

# Search has no last step of its own, so it needs a limit when the user gives none. Few examples repay little time.
_LEAST_SEARCH_SECONDS, _MOST_SEARCH_SECONDS, _EXAMPLES_FOR_A_SECOND = 10, 300, 8
_SEARCH_SHARE = 0.5  # of the time, when training may follow
_LEAST_SECONDS_TO_TRAIN = 10  # with less, loading PyTorch would take most of it
_TRAINING_SHARE = 0.7  # of the time, when refinement follows
_SECONDS_TO_RANK = 1.0


@dataclass(frozen=True)
class Resources:
    """What a learner runs on, and earlier work that it may reuse."""

    threads: int
    device: str
    checkpoints: Path
    trained: "TrainedModel | None" = None  # what these settings train, if another run has done so already
    vectors: "WordVectors | None" = None  # those that the settings name, if they are loaded already
    search_rounds: int = 0  # that an earlier attempt at this run completed
    oracle: Oracle | None = None
    specification: Specification | None = None
    guess: Program | None = None  # that the search starts from


def choose_method(dataset: Dataset, settings: Settings, *, timed: bool = False) -> str:
    """The method to run: "auto", "search" or "gradient". Raises if the settings do not suit the examples."""
    is_language = dataset.vocabulary is None
    if is_language and settings.method == "search":
        raise TprogError("These examples are natural language. Use --method gradient, or --no-language to search them.")
    if settings.vectors is not None and not is_language:
        raise TprogError("--vectors are for data in natural language. Leave them out, or read a file with --language.")
    if is_language and (settings.population is not None or settings.recipe == "thorough" or settings.is_short):
        raise TprogError(
            "These examples are natural language, and --population and the recipes thorough and short are for symbols. "
            "Use --restarts or more --epochs, or read them with --no-language."
        )
    if is_language and not isinstance(settings.recipe, str) and settings.recipe.allowance:
        raise TprogError("These examples are natural language, and that Recipe is for symbols. Give a recipe's name.")
    if is_language and settings.method == "refined":
        raise TprogError("These examples are natural language, whose programs are not refined. Use --method gradient.")
    trains = is_language or settings.asks_for_training or settings.method == "refined"
    method = "gradient" if trains else settings.method
    if method == "gradient" and not is_language and not settings.is_short:
        recipe = settings.adjusted(settings.base_recipe)
        check_size(settings.shape or Shape(), recipe, _fitted(dataset, settings), timed=timed)
    return method


def run_learners(method: str, splits: Splits, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    """Runs the method, chooses the program to deliver, and finds what the examples leave open about it."""
    dataset, resources = splits.dataset.without_empty_inputs(), replace(resources, oracle=splits.oracle)
    if settings.recipe == "paper" and not (settings.steps or settings.epochs):
        settings = replace(settings, epochs=splits.published_epochs)
    if dataset.vocabulary is None:
        outcome = _train_language(dataset, settings, resources, monitor)
    elif method == "gradient":
        outcome = (_train_short if settings.is_short else _train)(dataset, settings, resources, monitor)
    else:
        seconds = min(max(len(dataset.train) / _EXAMPLES_FOR_A_SECOND, _LEAST_SEARCH_SECONDS), _MOST_SEARCH_SECONDS)
        limited = monitor if monitor.is_timed else monitor.within(seconds)

        def search(examples: Dataset, budget: Monitor) -> Outcome:
            return _search(examples, settings, resources, budget)

        outcome = (
            (method == "auto" and not resources.search_rounds and as_generator(splits, search, limited))
            or (not resources.guess and as_words_or_characters(splits, search, limited))
            or (_search if method == "search" else _search_then_train)(dataset, settings, resources, limited)
        )
        splits = outcome.splits or splits
        dataset = splits.dataset.without_empty_inputs()
    if monitor.interrupted.is_set():
        outcome = replace(outcome, finished=False)
    outcome = with_best_program(outcome, dataset, monitor)
    if (empty := _output_for_empty(splits, monitor)) is not None:
        outcome = outcome.with_programs(lambda each: replace(each, layout=replace(each.layout, when_empty=empty)))
    outcome = examined(outcome, dataset, splits, settings.seed, monitor)
    outcome = outcome if outcome.model is None else with_ranking(outcome, dataset, settings.seed, monitor)
    return outcome.with_programs(
        partial(replace, input_format=dataset.input_format, output_format=dataset.output_format)
    )


def _output_for_empty(splits: Splits, monitor: Monitor) -> tuple[str, ...] | None:
    """An empty input has no positions to compute on, so its output is stored. A task or a function is asked for it."""
    dataset = splits.dataset
    with monitor.until(Stage.SIMPLIFYING).enforced():
        if splits.oracle and not dataset.layout.generates:
            dataset = replace(dataset, train=tuple(splits.oracle.ask([()])))
    return dataset.output_for_empty


def _search_then_train(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    """Trains if the search finds no rule in its share of the time, and keeps the better on validation data."""
    saved = resources.checkpoints / "searched.json"  # while it exists, a resumed run goes straight to training
    too_brief = monitor.seconds_left() * (1 - _SEARCH_SHARE) < _LEAST_SECONDS_TO_TRAIN and not saved.exists()
    if too_brief or dataset.validates_on_training or not _can_train(dataset, monitor):
        return _search(dataset, settings, resources, monitor)
    if saved.exists():
        found = Outcome("search", load_program(saved), finished=False, search_rounds=resources.search_rounds)
    else:
        found = _search(dataset, settings, resources, monitor.within(monitor.seconds_left() * _SEARCH_SHARE))
        if found.finished or monitor.expired():
            return found
        save_program(found.program, saved)
        monitor.say("Search found no exact program. Training and refining instead.")
    trained = _train(dataset, settings, resources, monitor)
    if trained.finished:
        saved.unlink()
    searched_rank, trained_rank = _rank(found.program, dataset), _rank(trained.program, dataset)
    best, other = (trained, found) if trained_rank < searched_rank else (found, trained)
    finished = trained.finished and trained_rank[0] == -1  # unless training is right everywhere, more search may help
    others = (*best.others, other.program, *other.others)
    return replace(best, others=others, finished=finished, search_rounds=found.search_rounds)


def _rank(program: Program, dataset: Dataset) -> tuple[float, int]:
    scored = predict_in_time(program, dataset.validation, Budget().within(_SECONDS_TO_RANK))
    return -score(*scored).token_accuracy, program_size(program)


def _can_train(dataset: Dataset, monitor: Monitor) -> bool:
    try:
        check_size(Shape(), Recipe.named("default"), dataset, timed=monitor.is_timed)
    except TprogError:
        return False
    return True


def _search(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    def search(examples: Dataset, limited: Monitor) -> Outcome:
        rounds_done = resources.search_rounds if examples is dataset else 0
        return searched(examples, limited, settings, resources.threads, rounds_done, resources.guess)

    return search_and_ask(search, dataset, resources.oracle, resources.specification, settings.seed, monitor)


def _plan(recipe: Recipe, settings: Settings, resources: Resources, monitor: Monitor) -> "Plan":
    from tprog.gradient.plan import Plan
    from tprog.training.devices import choose_device

    device, checkpoint = choose_device(resources.device, monitor.say), resources.checkpoints / "training.safetensors"
    return Plan(settings.adjusted(recipe), settings.seed, settings.restarts or 0, resources.threads, device, checkpoint)


def _train_language(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    with monitor.preparing():
        from tprog.gradient.language.learner import language_recipe, train_language

    recipe = language_recipe(settings.recipe, dataset) if isinstance(settings.recipe, str) else settings.recipe
    plan = _plan(recipe, settings, resources, monitor)
    vectors = resources.vectors or settings.vectors
    with monitor.until(Stage.LEARNING).enforced():
        trained = train_language(dataset, plan, monitor, vectors=vectors, shape=settings.shape)
        return Outcome("gradient", prune(trained.model.program()), model=trained.model, finished=trained.finished)
    return _without_model(dataset, monitor)


def _fitted(dataset: Dataset, settings: Settings) -> Dataset:
    """A function's inputs get an end mark beyond `--max-length`, unless `--cardinality` has no position for it."""
    cardinality, layout = settings.shape and settings.shape.cardinality, dataset.layout
    if not layout.end_marker or layout.generates or cardinality != layout.size(dataset.max_length) - 1:
        return dataset
    return replace(dataset, layout=replace(layout, end_marker=False))


def _train(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    with monitor.preparing():
        from tprog.gradient.learner import train_one_hot

    model, finished, program, dataset = resources.trained, True, None, _fitted(dataset, settings)
    findings: dict[str, Any] = {}
    with monitor.until(Stage.LEARNING).enforced():
        if model is None:
            plan = _plan(settings.base_recipe, settings, resources, monitor)
            seconds = monitor.seconds_left() * (_TRAINING_SHARE if settings.refine else 1)
            trained = train_one_hot(dataset, settings.shape or Shape(), plan, monitor.within(seconds))
            model, finished, findings = trained.model, trained.finished, trained.findings
        program = model.program()
    if program is None:
        return _without_model(dataset, monitor)
    outcome = Outcome("gradient", program, model=model, finished=finished, findings=findings)
    if settings.refine and not monitor.expired():
        with monitor.until(Stage.LEARNING).enforced():
            refined, *others = refine(program, dataset, monitor, seed=settings.seed)
            outcome = replace(
                outcome, method="refined", program=refined, others=tuple(others), unrefined=prune(program)
            )
    if settings.refine and monitor.expired():
        outcome = replace(outcome, finished=False)
    return tidied(outcome, dataset, monitor, generalizing=outcome.unrefined is not None)


def _train_short(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    with monitor.preparing():
        from tprog.gradient.short.learner import train_short

    outcome = None
    with monitor.until(Stage.LEARNING).enforced():
        trained = train_short(dataset, _plan(settings.base_recipe, settings, resources, monitor), monitor)
        outcome = Outcome("gradient", trained.model.program(), model=trained.model, finished=trained.finished)
    if outcome is None:
        return _without_model(dataset, monitor)
    return with_algorithms(outcome, trained.findings, dataset, resources.oracle, settings.seed, monitor)


def _without_model(dataset: Dataset, monitor: Monitor) -> Outcome:
    monitor.say("Time ran out before the model could be made a program, so the commonest answers are saved.")
    return Outcome("gradient", trivial_program(dataset), finished=False)
