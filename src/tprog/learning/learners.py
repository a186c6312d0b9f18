"""The learners behind `learn` (search, training and refinement), and how they share its time limit."""

from dataclasses import replace
from functools import partial

from tprog.budget import Budget, Stage
from tprog.data.examples import Dataset, Splits
from tprog.data.metrics import score
from tprog.errors import TprogError
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.gradient.workload import check_size
from tprog.learning.examination import examine
from tprog.learning.outcome import Outcome, with_best_program
from tprog.learning.ranking import with_ranking
from tprog.learning.refuting import search_and_ask
from tprog.learning.scoring import predict_in_time
from tprog.learning.searching import as_generator, as_words_or_characters, searched
from tprog.learning.settings import Resources, Settings
from tprog.learning.training import train, within_cardinality
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.store.program_json import load_program, save_program

# Search has no last step of its own, so it needs a limit when the user gives none. Few examples repay little time.
_LEAST_SEARCH_SECONDS, _MOST_SEARCH_SECONDS, _EXAMPLES_FOR_A_SECOND = 10, 300, 8
_SEARCH_SHARE = 0.5  # of the time, when training may follow
_LEAST_SECONDS_TO_TRAIN = 10  # with less, loading PyTorch would take most of it
_SECONDS_TO_RANK = 1.0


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
        check_size(settings.shape or Shape(), recipe, within_cardinality(dataset, settings), timed=timed)
    return method


def run_learners(method: str, splits: Splits, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    """Runs the method, chooses the program to deliver, and finds what the examples leave open about it."""
    dataset, resources = splits.dataset.without_empty_inputs(), replace(resources, oracle=splits.oracle)
    if settings.recipe == "paper" and not (settings.steps or settings.epochs):
        settings = replace(settings, epochs=splits.published_epochs)
    if method == "gradient":
        outcome = train(dataset, settings, resources, monitor)
    else:
        seconds = min(max(len(dataset.train) / _EXAMPLES_FOR_A_SECOND, _LEAST_SEARCH_SECONDS), _MOST_SEARCH_SECONDS)
        limited = monitor if monitor.is_timed else monitor.within(seconds)
        search = partial(_search, settings, resources)
        outcome = (
            (method == "auto" and not resources.search_rounds and as_generator(splits, search, limited))
            or (not resources.guess and as_words_or_characters(splits, search, limited))
            or (_search if method == "search" else _search_then_train)(settings, resources, dataset, limited)
        )
        splits = outcome.splits or splits
        dataset = splits.dataset.without_empty_inputs()
    outcome.finished &= not monitor.interrupted.is_set()
    outcome = with_best_program(outcome, dataset, monitor)
    if (empty := _output_for_empty(splits, monitor)) is not None:
        outcome.change_programs(lambda each: replace(each, layout=replace(each.layout, when_empty=empty)))
    examine(outcome, splits, settings.seed, monitor)
    if outcome.model is not None:
        outcome = with_ranking(outcome, dataset, settings.seed, monitor)
    outcome.change_programs(partial(replace, input_format=dataset.input_format, output_format=dataset.output_format))
    return outcome


def _output_for_empty(splits: Splits, monitor: Monitor) -> tuple[str, ...] | None:
    """An empty input has no positions to compute on, so its output is stored. A task or a function is asked for it."""
    dataset = splits.dataset
    with monitor.until(Stage.SIMPLIFYING).enforced():
        if splits.oracle and not dataset.layout.generates:
            dataset = replace(dataset, train=tuple(splits.oracle.ask([()])))
    return dataset.output_for_empty


def _search_then_train(settings: Settings, resources: Resources, dataset: Dataset, monitor: Monitor) -> Outcome:
    """Trains if the search finds no rule in its share of the time, and keeps the better on validation data."""
    saved = resources.checkpoints / "searched.json"  # while it exists, a resumed run goes straight to training
    too_brief = monitor.seconds_left() * (1 - _SEARCH_SHARE) < _LEAST_SECONDS_TO_TRAIN and not saved.exists()
    if too_brief or dataset.validates_on_training or not _can_train(dataset, monitor):
        return _search(settings, resources, dataset, monitor)
    if saved.exists():
        found = Outcome("search", load_program(saved), finished=False, search_rounds=resources.search_rounds)
    else:
        found = _search(settings, resources, dataset, monitor.share(_SEARCH_SHARE))
        if found.finished or monitor.expired():
            return found
        save_program(found.program, saved)
        monitor.say("Search found no exact program. Training and refining instead.")
    trained = train(dataset, settings, resources, monitor)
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


def _search(settings: Settings, resources: Resources, dataset: Dataset, monitor: Monitor) -> Outcome:
    def search(examples: Dataset, limited: Monitor) -> Outcome:
        rounds_done = resources.search_rounds if examples is dataset else 0
        return searched(examples, limited, settings, resources.threads, rounds_done, resources.guess)

    return search_and_ask(search, dataset, resources.oracle, resources.specification, settings.seed, monitor)
