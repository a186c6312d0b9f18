"""`learn`: read examples, learn a program, check its forms, and write the run."""

import contextlib
import hashlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tprog.data.examples import Splits
from tprog.data.readers import ReadOptions, Source
from tprog.data.sources import SourceOptions, describe_source, load_source
from tprog.errors import TprogError
from tprog.gradient.settings import Shape
from tprog.learning.journal import Journal, stopping_on_interrupt
from tprog.learning.learners import Resources, choose_method, run_learners
from tprog.learning.result import Result, check_and_write, read_result
from tprog.learning.settings import Settings
from tprog.learning.summary import front_of, summarise
from tprog.progress import Monitor, Update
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
    """Learn a program from a task's name, a function, a file or examples in memory; `out` is the run's folder.

    The keywords are the flags of `tprog learn`.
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
    started = time.monotonic()
    resources = Resources(thread_count(threads), device, workspace.checkpoint)
    monitor.deadline = started + _checked_limit(time_limit)
    if settings.vectors is not None and options.reading.language is None:
        options = replace(options, reading=replace(options.reading, language=True))
    splits = load_source(source, options)
    choose_method(splits.dataset, settings)
    identity = identity_of(settings, splits)
    if workspace.resume and workspace.is_finished:
        result = read_result(workspace.folder)
        workspace.check_same_run(result.metrics.get("settings", {}), identity)
        monitor.say("That run had already finished.")
        return result
    for note in splits.notes:
        monitor.say(note)

    journal = Journal(workspace, identity, started)
    with workspace.abandoned_on_mistake(), stopping_on_interrupt(monitor):
        learn_and_save(describe_source(source), splits, settings, resources, journal, monitor)
        write_report(workspace.folder)
    return read_result(workspace.folder)


def learn_and_save(
    source: str, splits: Splits, settings: Settings, resources: Resources, journal: Journal, monitor: Monitor
) -> None:
    """Writes the run, all but its report, in the journal's workspace."""
    method = choose_method(splits.dataset, settings)
    outcome = run_learners(method, splits.dataset, settings, resources, _recording(monitor, journal))
    if monitor.interrupted.is_set():
        outcome = replace(outcome, finished=False)
    journal.save()
    front = front_of(outcome.program, outcome.others, splits.dataset.validation)
    metrics = {"source": source, "seed": settings.seed, **summarise(outcome, splits)}
    metrics |= {"seconds": journal.seconds, "notes": list(splits.notes), "settings": journal.identity}
    metrics |= {"front": [point for _, point in front], "curve": journal.curve}
    with journal.workspace.publishing() as draft:
        check_and_write(draft, outcome, metrics, splits.test, [program for program, _ in front])
    if outcome.finished:
        journal.workspace.finish()


def identity_of(settings: Settings, splits: Splits) -> dict[str, Any]:
    return asdict(settings) | {"examples": _fingerprint(splits)}


def _recording(monitor: Monitor, journal: Journal) -> Monitor:
    def report(update: Update) -> None:
        journal.record(update)
        monitor.report(update)

    return replace(monitor, report=report)


def _checked_limit(seconds: float | None) -> float:
    if seconds is not None and not seconds > 0:
        raise TprogError(f"--time-limit is {seconds:g}. Give a number of seconds above 0.")
    return math.inf if seconds is None else seconds


def thread_count(threads: int | None) -> int:
    if threads is not None and threads < 1:
        raise TprogError(f"--threads is {threads}. Use 1 or more.")
    return threads or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def _fingerprint(splits: Splits) -> str:
    digest = hashlib.sha256(ascii(asdict(splits.dataset.layout)).encode())
    for part in (splits.dataset.train, splits.dataset.validation, splits.test):
        for example in part:
            digest.update(ascii((example.tokens, example.output)).encode())
        digest.update(b"\n")
    return digest.hexdigest()[:16]
