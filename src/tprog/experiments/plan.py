"""A sweep's plan: the distinct runs in its file's grid, and the checks that are made before any starts."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from tprog.data.examples import Dataset
from tprog.data.task_examples import check_example_count
from tprog.errors import TprogError
from tprog.experiments.comparison import grouped
from tprog.experiments.data_cache import DataCache, volatile_data
from tprog.experiments.inputs import find_input
from tprog.experiments.records import RunStore
from tprog.experiments.spec import Spec, check_train_size, with_defaults
from tprog.experiments.sweep_file import METHODS, SEEDS, SweepFile, Values, check_choice, flags_as_keys, listed
from tprog.learning.learners import choose_method
from tprog.transformer.files import MAX_PARAMETERS

_INPUTS = ("source", "validation", "test", "vectors")
_TRIAL_EXAMPLES = 50


class Plan(NamedTuple):
    specs: tuple[Spec, ...]  # in the file's order; the results cover all of these that have run
    chosen: tuple[Spec, ...]  # those that this call is to run


def plan_sweep(file: SweepFile, methods: str | Sequence[str] = (), sources: str | Sequence[str] = ()) -> Plan:
    """`methods` and `sources`, where given, choose among the runs. One not chosen is dropped if a file is missing."""
    names = dict.fromkeys(map(_name, file.grid))
    methods = [check_choice("method", method, METHODS) for method in listed(methods)]
    sources = [check_choice("source", str(getattr(each, "__name__", each)), names) for each in listed(sources)]
    find = cache(lambda key, written: find_input(key, written, file.folder, file.functions))
    specs: dict[object, Spec] = {}
    chosen: dict[Spec, None] = {}
    for written in file.grid:
        name, values = _name(written), with_defaults(written)
        is_chosen = (not methods or values["method"] in methods) and (not sources or name in sources)
        with _naming_run(file, values, is_chosen):
            inputs = {key: found for key in _INPUTS if key in values and (found := find(key, values[key]))}
            spec = Spec(name, values, inputs)
            spec = specs.setdefault((spec.folder_name, spec.function_file), spec)
            if is_chosen:
                chosen[spec] = None
    if not chosen:
        held = ", ".join(dict.fromkeys(written["method"] for written in file.grid))
        raise TprogError(f"No run of {file.origin} fits --method and --source. Its methods are: {held}.")
    return Plan(tuple(specs.values()), tuple(chosen))


def with_current_data(plan: Plan, file: SweepFile, store: RunStore, data: DataCache) -> Plan:
    """The plan, with a fingerprint in the name of each run whose stored namesake saw other data.

    That happens when a function, or something on the Hub, has changed while its file has not.
    """
    named: dict[str, Spec] = {}
    current: dict[Spec, Spec] = {}
    chosen = set(plan.chosen)
    for specs in grouped(plan.specs, lambda spec: (spec.data_key, spec.locations.get("vectors"))).values():
        runs = [*specs, *filter(None, map(Spec.training_run, specs))] if volatile_data(specs[0]) else []
        with _naming_run(file, specs[0].values, not chosen.isdisjoint(specs)):
            others = [record.get("fingerprint", {}) for record in store.records(runs).values()]
            others += [data.fingerprint(named[run.folder_name]) for run in runs if run.folder_name in named]
            now = data.fingerprint(specs[0]) if any(others) else {}
            is_taken = any(other.get(key, digest) != digest for other in others for key, digest in now.items())
            for spec in specs:
                run = replace(spec, fingerprint=now) if is_taken else spec
                current[spec] = named.setdefault(run.folder_name, run)
    return Plan(*(tuple(dict.fromkeys(filter(None, map(current.get, part)))) for part in plan))


def check_runs(file: SweepFile, specs: Iterable[Spec], data: DataCache) -> None:
    """Reads each data file, and draws a few examples of each task, and raises if a run's settings do not suit them."""
    checked: set[tuple[object, ...]] = set()
    trials = DataCache(file.functions)
    for spec in specs:
        with _naming_run(file, spec.values):
            settings = spec.transformer_settings() if spec.method == "transformer" else spec.learner_settings()
            unseeded = (replace(settings, seed=0), *(item for item in spec.values.items() if item[0] not in SEEDS))
            if unseeded not in checked:
                checked.add(unseeded)
                _check_run(spec, (trials.splits(_trial(spec)) if spec.is_drawn else data.splits(spec)).dataset, data)


def _trial(spec: Spec) -> Spec:
    """The run on a few examples, once its own numbers of them have been checked."""
    count = spec.values["examples"]
    check_example_count(count)
    check_train_size(spec.values.get("train_size", 1), count - 2 * max(1, count // 10))
    return replace(spec, values=spec.values | {"examples": _TRIAL_EXAMPLES, "data_seed": 0, "train_size": None})


def _check_run(spec: Spec, dataset: Dataset, data: DataCache) -> None:
    if spec.method == "transformer":
        if 12 * spec.values["layers"] * spec.values["width"] ** 2 > MAX_PARAMETERS:  # those of its blocks alone
            raise TprogError(f"It would have over {MAX_PARAMETERS:,} parameters. Use fewer layers or a smaller width.")
        return
    is_language = dataset.vocabulary is None
    if is_language and spec.method != "gradient":
        raise TprogError("These examples are natural language. Use the methods gradient and transformer on them.")
    settings = spec.learner_settings()
    choose_method(dataset, settings)
    if is_language:
        from tprog.gradient.language.learner import check_language_model

        check_language_model(dataset, settings.base_recipe, settings.shape)
        data.vectors(spec)


@contextlib.contextmanager
def _naming_run(file: SweepFile, values: Values, is_chosen: bool = True) -> Iterator[None]:
    """Makes an error in the block say which run it concerns. For a run that is not chosen, it only ends the block."""
    try:
        yield
    except TprogError as error:
        if is_chosen:
            where = f"{file.origin}, for {values['source']} by {values['method']}"
            raise TprogError(f"{where}: {flags_as_keys(str(error))}") from error


def _name(written: Values) -> str:
    return written.get("name") or written["source"].removesuffix("()")
