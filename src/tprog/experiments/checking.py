"""Refusing, before anything runs, the settings that could only fail later."""

from collections.abc import Iterable
from dataclasses import replace

from tprog.data.examples import Dataset
from tprog.data.sources import load_source
from tprog.data.task_examples import check_example_count
from tprog.errors import TprogError
from tprog.experiments.keys import REPEATS
from tprog.experiments.loading import Loader
from tprog.experiments.planning import about_run, grouped_by_data
from tprog.experiments.specs import Spec
from tprog.experiments.sweep_file import SweepFile
from tprog.gradient.settings import recipe_named
from tprog.learning.learners import choose_method
from tprog.transformer.files import MAX_PARAMETERS

_TRIAL_EXAMPLES = 50


def check_runs(file: SweepFile, specs: Iterable[Spec], loader: Loader) -> None:
    """Reads each data file, and draws a few examples of each task, to see that the methods suit them."""
    checked: set[tuple[object, ...]] = set()
    trials: dict[tuple[object, ...], Dataset] = {}
    for spec in grouped_by_data(specs):
        with about_run(file, spec.values):
            settings = spec.transformer_settings() if spec.method == "transformer" else spec.learner_settings()
            kind = (replace(settings, seed=0), *(item for item in spec.values.items() if item[0] not in REPEATS))
            if kind not in checked:
                checked.add(kind)
                _check_method(spec, _trial(spec, trials) if spec.is_drawn else loader.splits(spec).dataset, loader)


def _trial(spec: Spec, trials: dict[tuple[object, ...], Dataset]) -> Dataset:
    check_example_count(spec.values["examples"])
    small = replace(spec, values=spec.values | {"examples": _TRIAL_EXAMPLES, "data_seed": 0})
    if small.data not in trials:
        trials[small.data] = load_source(small.source, small.source_options()).dataset
    return trials[small.data]


def _check_method(spec: Spec, dataset: Dataset, loader: Loader) -> None:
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

        check_language_model(dataset, recipe_named(settings.recipe), settings.shape)
        loader.vectors(spec)
