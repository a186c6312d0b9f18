"""`learn`: read examples, learn a program, check that its forms agree, and write the run."""

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tprog.data.readers import ReadOptions, Source
from tprog.data.sources import SourceOptions, load_source
from tprog.errors import TprogError
from tprog.gradient.settings import Shape
from tprog.learning.journal import Journal, identity_of
from tprog.learning.learners import Resources, choose_method, run_learners, thread_count
from tprog.learning.result import Result, read_result, save_run
from tprog.learning.settings import Settings
from tprog.progress import Monitor
from tprog.store.runs import PathLike
from tprog.store.workspace import Workspace
from tprog.view import write_report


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
    recipe: str = "default",
    shape: Shape | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    restarts: int = 1,
    refine: bool = True,
    vectors: PathLike | None = None,
    device: str = "auto",
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Result:
    """Learn a program from examples. The keywords are the flags of `tprog learn`.

    Args:
        source: A task's name, a function from tokens to tokens, a data file or folder, or examples in memory.
        out: The folder for the run. Without it, nothing is kept on disk.
        method: "search", "gradient", or "auto", which searches and then trains if the result is not exact.
        seed, data_seed: The seeds of the learner, and of drawing and splitting the examples.
        time_limit: Seconds after which the learner returns its best program so far.
        vocab_size, max_length: A task's |V| and N, which count the special tokens. For data, `max_length` leaves
            out longer inputs.
        examples: How many to draw (20,000), or how many of the data to train on.
        validation, test: Held-out data. By default each is a tenth of the source.
        causal: Let no position see a later one.
        symbols: The tokens that a function's inputs are made of.
        reading: How to read data, where the file does not make that plain.
        recipe: How to train: "default" or "paper". Setting any option of training makes "auto" skip the search.
        shape: The layers, heads and MLPs of the trained model.
        steps, epochs: How long to train. Give at most one.
        restarts: How many models to train. The best on validation data is kept.
        refine: Shrink and repair the trained program by local search.
        vectors: Word vectors for natural language: a text file, or a model's name or folder.
        device, threads: Where to train, and how many cores to use (all).
        resume, overwrite: Continue the unfinished run in `out`, or replace the run there.

    Returns:
        The program, with its metrics and its folder.

    Raises:
        TprogError: If a setting is invalid, the source cannot be read, or `out` already holds a run.

    Example:
        >>> result = tprog.learn("reverse", examples=300)
        >>> result("3 1 2"), result.metrics["exact"]
        (['2', '1', '3'], True)
    """
    vectors = None if vectors is None else os.fspath(vectors)
    settings = Settings(method, seed, recipe, shape, steps, epochs, restarts, refine, vectors)
    options = SourceOptions(
        vocab_size, max_length, examples, data_seed, validation, test, causal, symbols, reading or ReadOptions()
    )
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        workspace = Workspace(folder, resume=resume, overwrite=overwrite)
        result = run_pipeline(source, options, settings, workspace, Monitor(), time_limit, device, threads)
    return replace(result, folder=None) if out is None else result


def run_pipeline(
    source: Source | Callable[..., Any],
    options: SourceOptions,
    settings: Settings,
    workspace: Workspace,
    monitor: Monitor,
    time_limit: float | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Result:
    """The steps of `learn`, which the command shares."""
    started = time.monotonic()
    resources = Resources(thread_count(threads), device, workspace.checkpoint)
    monitor.deadline = started + _checked_limit(time_limit)
    if settings.vectors is not None and options.reading.language is None:
        options = replace(options, reading=replace(options.reading, language=True))

    splits = load_source(source, options)
    method = choose_method(splits.dataset, settings)
    identity = identity_of(settings, splits)
    if workspace.resume and workspace.is_finished:
        return _finished_result(workspace, identity, monitor)
    for note in splits.notes:
        monitor.say(note)

    journal = Journal(workspace, identity, started)
    with workspace.abandoned_on_mistake(), monitor.catching_ctrl_c():
        outcome = run_learners(method, splits.dataset, settings, resources, journal.recording(monitor))
        if monitor.interrupted.is_set():
            outcome = replace(outcome, finished=False)
        save_run(outcome, splits, journal)
        write_report(workspace.folder)
    return read_result(workspace.folder)


def _finished_result(workspace: Workspace, identity: dict[str, Any], monitor: Monitor) -> Result:
    result = read_result(workspace.folder)
    workspace.check_same_run(result.metrics.get("settings", {}), identity)
    monitor.say("That run had already finished.")
    return result


def _checked_limit(seconds: float | None) -> float:
    if seconds is not None and not seconds > 0:
        raise TprogError(f"--time-limit is {seconds:g}. Give a number of seconds above 0.")
    return math.inf if seconds is None else seconds
