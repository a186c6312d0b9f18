"""Training as a learner: the model that suits the examples and the recipe, and what then becomes of its program."""

from collections import Counter
from dataclasses import replace

from tprog.budget import Stage
from tprog.data.baselines import trivial_program
from tprog.data.examples import Dataset, Oracle
from tprog.emit import emit_python
from tprog.gradient.settings import Shape
from tprog.learning.outcome import Outcome
from tprog.learning.refuting import Queries
from tprog.learning.rivals import is_right_on
from tprog.learning.settings import Resources, Settings
from tprog.program import Mark, Program
from tprog.program.variables import variable_domains
from tprog.progress import Monitor
from tprog.refinement.refine import refine
from tprog.simplify.prune import prune
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened

_TRAINING_SHARE = 0.7  # of the time, when refinement follows


def train(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    outcome, dataset = None, within_cardinality(dataset, settings)
    with monitor.until(Stage.LEARNING).enforced():
        outcome = _trained(dataset, settings, resources, monitor)
    if outcome is None:
        monitor.say("Time ran out before the model could be made a program, so the commonest answers are saved.")
        return Outcome("gradient", trivial_program(dataset), finished=False)
    if settings.is_short:
        _finish_short(outcome, dataset, resources.oracle, settings.seed, monitor)
    elif dataset.vocabulary is not None:
        if settings.refine:
            _refine(outcome, dataset, settings.seed, monitor)
        outcome.simplify(monitor, dataset.train + dataset.validation if outcome.unrefined else None)
    return outcome


def within_cardinality(dataset: Dataset, settings: Settings) -> Dataset:
    """A function's inputs get an end mark beyond `--max-length`, unless `--cardinality` has no position for it."""
    cardinality, layout = settings.shape and settings.shape.cardinality, dataset.layout
    if not layout.end_marker or layout.generates or cardinality != layout.size(dataset.max_length) - 1:
        return dataset
    return replace(dataset, layout=replace(layout, end_marker=False))


def _trained(dataset: Dataset, settings: Settings, resources: Resources, monitor: Monitor) -> Outcome:
    if model := resources.trained:
        return Outcome("gradient", model.program(), model=model)
    with monitor.preparing():
        from tprog.gradient.language.learner import language_recipe, train_language
        from tprog.gradient.learner import train_one_hot
        from tprog.gradient.plan import Plan
        from tprog.gradient.short.learner import train_short
        from tprog.training.devices import choose_device

    recipe, is_language = settings.base_recipe, dataset.vocabulary is None
    if is_language and isinstance(settings.recipe, str):
        recipe = language_recipe(settings.recipe, dataset)
    device, checkpoint = choose_device(resources.device, monitor.say), resources.checkpoints / "training.safetensors"
    plan = Plan(settings.adjusted(recipe), settings.seed, settings.restarts or 0, resources.threads, device, checkpoint)
    if is_language:
        tagger = train_language(
            dataset, plan, monitor, vectors=resources.vectors or settings.vectors, shape=settings.shape
        )
        return Outcome("gradient", prune(tagger.model.program()), model=tagger.model, finished=tagger.finished)
    shape, limited = settings.shape or Shape(), monitor.share(_TRAINING_SHARE if settings.refine else 1)
    trained = train_short(dataset, plan, monitor) if settings.is_short else train_one_hot(dataset, shape, plan, limited)
    return Outcome(
        "gradient", trained.model.program(), model=trained.model, finished=trained.finished, findings=trained.findings
    )


def _refine(outcome: Outcome, dataset: Dataset, seed: int, monitor: Monitor) -> None:
    if not monitor.expired():
        with monitor.until(Stage.LEARNING).enforced():
            refined, *others = refine(outcome.program, dataset, monitor, seed=seed)
            outcome.unrefined = prune(outcome.program)
            outcome.method, outcome.program, outcome.others = "refined", refined, tuple(others)
    outcome.finished &= not monitor.expired()


def _finish_short(outcome: Outcome, dataset: Dataset, oracle: Oracle | None, seed: int, monitor: Monitor) -> None:
    """Opens the program to other tokens, and tests it on any oracle, whose answers change nothing of it.

    The programs of all the exact models are then counted by their algorithms.
    """
    exact_programs, outcome.findings["algorithms"] = outcome.findings["algorithms"], []
    outcome.simplify(monitor)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        if not _may_write_unknown_tokens(outcome.program):
            outcome.program = opened(outcome.program, dataset.train + dataset.validation)
        if oracle and is_right_on(outcome.program, dataset.validation):
            queries = Queries(oracle, dataset, seed)
            is_confirmed = not queries.refutations(outcome) and queries.asked_longer
            outcome.doubt, outcome.asked, outcome.is_confirmed = (
                queries.doubt_about(outcome.program),
                queries.summary(),
                is_confirmed,
            )
        programs = Counter(map(simplify, exact_programs))
        outcome.findings["algorithms"] = [
            {"models": count, "operations": len(program.operations), "code": _logic(program)}
            for program, count in sorted(programs.items(), key=lambda item: (len(item[0].operations), -item[1]))
        ]


def _may_write_unknown_tokens(program: Program) -> bool:
    """The model stops at such a token, as at a count past those of its examples, so its program must stop there too."""
    if not program.layout.generates:
        return False
    written = variable_domains(program)[program.output_variables[0]]
    return written is None or not set(written) <= {*(program.vocabulary or ()), *Mark}


def _logic(program: Program) -> str:
    source = emit_python(program)
    return "\n".join(source.text.splitlines()[: source.logic_lines])
