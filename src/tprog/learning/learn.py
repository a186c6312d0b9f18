"""`learn`: read examples, learn a program, check that its forms agree, and write the run."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tprog.arguments import settings_from
from tprog.budget import Stopwatch
from tprog.cores import thread_count
from tprog.data.examples import Dataset, Splits
from tprog.data.readers import ReadOptions, Source
from tprog.data.sources import SourceOptions, getting_examples, load_source
from tprog.data.user_code import is_reference
from tprog.errors import TprogError
from tprog.gradient.recipes import Recipe
from tprog.gradient.settings import Shape
from tprog.learning.journal import Journal, identity_of
from tprog.learning.learners import choose_method, run_learners
from tprog.learning.result import Result, read_result, save_run, with_missing_files
from tprog.learning.scoring import Scorer
from tprog.learning.settings import Resources, Settings
from tprog.learning.specification import with_specification
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.store.proofs import save_proof, subject_of
from tprog.store.runs import PathLike, Run
from tprog.store.workspace import Workspace, open_workspace
from tprog.targets import Target, load_target

_PUBLISHED = ("paper", "thorough")  # the recipes whose examples are usually drawn as the authors draw them
_SECONDS_TO_SAVE_A_SYMBOL = 4e-5  # writing and checking the vocabulary cannot be cut short, so its time is set aside


def learn(
    source: Source | Callable[..., Any],
    out: PathLike | None = None,
    *,
    method: str = "auto",
    seed: int = 0,
    time_limit: float | None = None,
    vocab_size: int | None = None,
    max_length: int | None = None,
    examples: int | None = None,
    data_seed: int = 0,
    validation: Source | None = None,
    test: Source | None = None,
    causal: bool = False,
    symbols: Sequence[str | int] | None = None,
    reading: ReadOptions | None = None,
    recipe: str | Recipe = "default",
    shape: Shape | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    restarts: int | None = None,
    refine: bool = True,
    vectors: PathLike | None = None,
    device: str = "auto",
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    population: int | None = None,
    as_published: bool | None = None,
    scan: bool = True,
    generate: bool | None = None,
    min_length: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    start_temperature: float | None = None,
    end_temperature: float | None = None,
    callback: Callable[[Update], object] | None = None,
    start_from: Target | None = None,
    monitor: Monitor | None = None,
) -> Result:
    """Learn a program from examples. The keywords are the flags of `tprog learn`.

    Args:
        source: A task's name, a function from tokens to tokens, a data file or folder, or examples in memory. Or
            RASP, against which the search then proves its program.
        out: The folder for the run. Without it, nothing is kept on disk.
        method: "search", "gradient", or "auto", which searches and then trains if the result is not exact. Training
            is followed by refinement unless `refine` is false; "refined" says so outright.
        seed, data_seed: The seeds of the learner, and of drawing and splitting the examples.
        time_limit: Seconds after which the learner returns its best program so far. Saving takes at most 15 more.
        vocab_size, max_length: A task's |V| and N, which count the special tokens. For data, `max_length` leaves
            out longer inputs.
        min_length: The fewest tokens in an input, special ones not counted. For data, shorter inputs are left out.
        examples: How many to draw (20,000), or how many of the data to train on.
        validation, test: Held-out data. By default each is a tenth of the source, unless it has under 50 inputs.
        causal: Let no position see a later one.
        symbols: The tokens that a function's inputs are made of.
        reading: How to read data, where the file does not make that plain.
        scan: Let the search return a program that carries state, if it finds none of fixed depth.
        start_from: The flag `--from`: a run's folder, a program or RASP, for the search to finish or repair.
        generate: Learn a generator, which writes its output a token at a time. By default rows of `prompt` and
            `completion` do, and "auto" tries it where no multiple of an input's length holds the outputs.
        recipe: How to train: "short" for a program of a few lines; "default", "thorough" or "paper" for the paper's
            model; or a `Recipe`. Any option of training makes "auto" skip the search.
        learning_rate, batch_size, start_temperature, end_temperature: Numbers in place of the recipe's own.
        callback: Is called as learning goes, with an update's `stage`, `step`, `steps`, `loss`, `temperature` and best
            `accuracy`. While a model of symbols trains, `update.model()` is a copy of the leading one.
        shape: The layers, heads and MLPs of the trained model.
        steps, epochs: How long to train. Give at most one.
        population: How many models start together. The worse ones are dropped as training goes.
        restarts: How many times to train, one after another: once, unless the recipe is short. The best is kept.
        as_published: Follow the authors' scripts where they differ from tprog's usual examples. By default the
            recipes "paper" and "thorough" do.
        refine: Shrink and repair the trained program by local search.
        vectors: Word vectors for natural language: a text file, or a model's name or folder.
        device, threads: Where to train, and how many cores to use (all).
        resume, overwrite: Continue the unfinished run in `out`, or replace the run there.
        monitor: Receives notes and progress.

    Returns:
        The program, with its metrics and its folder.

    Raises:
        TprogError: If a setting is invalid, the source cannot be read, or `out` already holds a run.

    Example:
        >>> result = tprog.learn("reverse", examples=300)
        >>> result("3 1 2"), result.metrics["exact"]
        (['2', '1', '3'], True)
    """
    if not isinstance(out, str | os.PathLike | None):
        raise TprogError(
            f"The second argument names the run's folder, and is a {type(out).__name__}. "
            "Give inputs and outputs as pairs: tprog.learn(list(zip(X, y)))."
        )
    vectors = None if vectors is None else os.fspath(vectors)
    settings, options = settings_from(locals(), Settings), settings_from(locals(), SourceOptions)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        workspace = stack.enter_context(open_workspace(folder, source, resume=resume, overwrite=overwrite))
        monitor = monitor or Monitor()
        monitor = replace(monitor, report=callback) if callback else monitor
        result = run_pipeline(source, options, settings, workspace, monitor, time_limit, device, threads, start_from)
        return result if out is not None else replace(result, folder=None)


def run_pipeline(
    source: Any,
    options: SourceOptions,
    settings: Settings,
    workspace: Workspace,
    monitor: Monitor,
    time_limit: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    start_from: Target | None = None,
) -> Result:
    """The steps of `learn`, which the command shares."""
    watch, threads = Stopwatch(), thread_count(threads)
    monitor.start(time_limit)
    if device != "auto":
        from tprog.training.devices import choose_device

        choose_device(device)
    seconds = monitor.seconds_for_examples()
    with monitor.preparing():
        with getting_examples(seconds):
            loaded, options, specification = with_specification(source, options)
        subjects = [subject_of(workspace.folder, str(source))] if is_reference(source) else []
        splits = _load_examples(loaded, options, settings, workspace, seconds)
        method = choose_method(splits.dataset, settings, timed=time_limit is not None)
        guess = None if start_from is None else _load_guess(start_from, splits.dataset, method)
        identity = identity_of(settings, splits)
        if workspace.is_finished:
            return _finished_result(workspace, identity, monitor)
        scorer = Scorer(splits)
    monitor.set_aside(_SECONDS_TO_SAVE_A_SYMBOL * len(splits.dataset.vocabulary or ()))
    for note in splits.notes:
        monitor.say(note)
    with monitor.catching_ctrl_c():
        journal = Journal(workspace, identity, watch, splits.drawn)
        resources = Resources(threads, device, workspace.checkpoint, journal.search_rounds, specification, guess)
        with workspace.abandoned_on_mistake():
            outcome = run_learners(method, splits, settings, resources, journal.recording(monitor))
        if outcome.splits and outcome.splits is not splits:
            scorer = Scorer(outcome.splits)
        folder = save_run(outcome, scorer, journal, monitor)
        if outcome.proof and subjects:
            save_proof(Run(folder), outcome.program, subjects, outcome.proof.to_json())
        return with_missing_files(folder, monitor)


def _load_examples(
    source: Any, options: SourceOptions, settings: Settings, workspace: Workspace, seconds: float
) -> Splits:
    if settings.vectors is not None and options.reading.language is None:
        options = replace(options, reading=replace(options.reading, language=True))
    stored = workspace.stored()
    if options.as_published is None:
        usual = stored.get("identity", {}).get("as_published") if stored else settings.recipe in _PUBLISHED
        options = replace(options, as_published=usual)
    if not stored:
        return load_source(source, options, seconds, keeps_other=True)
    drawn = stored.get("drawn")  # a resumed run needs the same examples, whatever its time limit
    options = replace(options, examples=drawn or options.examples)
    return replace(load_source(source, options, seconds, fewer=False, keeps_other=True), drawn=drawn)


def _load_guess(target: Target, dataset: Dataset, method: str) -> Program:
    if method == "gradient":
        raise TprogError("--from starts a search, and this run only trains. Leave it out, or use --method search.")
    return load_target(target, vocabulary=dataset.vocabulary, max_length=dataset.max_length)


def _finished_result(workspace: Workspace, identity: dict[str, Any], monitor: Monitor) -> Result:
    result = read_result(workspace.folder)
    workspace.check_same_run(result.metrics.get("settings", {}), identity)
    if result.program.checked and result.program.checked.edited:
        raise TprogError(
            f"The program in {workspace.folder} was edited after its run finished. Score it with `tprog evaluate`, "
            "or learn it again with --overwrite."
        )
    monitor.say("That run had already finished.")
    return with_missing_files(workspace.folder, monitor)
