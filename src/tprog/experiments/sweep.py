"""`sweep` and `reproduce`: plan the runs, check them, do those that have not finished, and write the results."""

import contextlib
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tprog.arguments import settings_from
from tprog.budget import Stopwatch
from tprog.cores import thread_count
from tprog.errors import TprogError, printable
from tprog.experiments.comparison import grouped
from tprog.experiments.data_cache import DataCache
from tprog.experiments.dispatcher import Progress, dispatch
from tprog.experiments.options import Options
from tprog.experiments.plan import check_runs, plan_sweep, with_current_data
from tprog.experiments.protocols import experiment_file
from tprog.experiments.records import Record, RunStore, row_of
from tprog.experiments.results import Results, check_results_folder, write_results
from tprog.experiments.spec import Spec
from tprog.experiments.sweep_file import SweepFile, read_sweep_file, sweep_of
from tprog.experiments.workers import LocalPool, Pool
from tprog.progress import Monitor
from tprog.store.runs import PathLike

_SECONDS_BETWEEN_RESULTS = 300


def sweep(
    file: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    method: str | Sequence[str] = (),
    source: str | Sequence[str] = (),
    workers: int | None = None,
    threads: int = 1,
    device: str = "auto",
    cluster: str | None = None,
    runs: PathLike | None = None,
    dry_run: bool = False,
    monitor: Monitor | None = None,
) -> Results:
    """Do those runs of a grid that have not finished, and write the results.

    Args:
        file: A TOML file of settings, whose lists multiply to a grid of runs. Or a dict of the same, in which a
            `source` may be a function.
        out: The folder for the results.
        method, source: Do only the runs of these methods, and of the sources with these names.
        workers, threads: How many local processes to start (as many as fit the cores), and the cores for each.
        device: Where to train: "auto", "cpu", "cuda", ...
        cluster: The address of a Dask scheduler on a trusted network, to use instead of local processes.
        runs: The folder for the runs, which sweeps may share. By default it is `runs` in `out`.
        dry_run: Check the sweep and return its rows, but run and write nothing.
        monitor: Receives notes and progress.

    Returns:
        A row for each chosen run, with the columns of `results.csv`. A run that fails has the `status` "failed".
        A notebook shows them as tables and plots.

    Raises:
        TprogError: If the file, its data or an option is invalid, or another sweep is using the folder.

    Example:
        >>> grid = {"source": ["hist", sorted], "method": "search"}
        >>> [(row["name"], row["status"]) for row in tprog.sweep(grid, "study", dry_run=True)]
        [('hist', 'pending'), ('sorted', 'pending')]
    """
    if not isinstance(file, Mapping | str | os.PathLike):
        raise TprogError(f"A sweep is a dict or a file, not a {type(file).__name__}. Put several grids under `each`.")
    options = settings_from(locals(), Options)
    grid = sweep_of(file, "The sweep", Path()) if isinstance(file, Mapping) else read_sweep_file(Path(file))
    return run_sweep(grid, Path(out), options, monitor)


def reproduce(
    experiment: str,
    out: PathLike,
    *,
    recipe: str = "default",
    data: PathLike | None = None,
    method: str | Sequence[str] = (),
    source: str | Sequence[str] = (),
    workers: int | None = None,
    threads: int = 1,
    device: str = "auto",
    cluster: str | None = None,
    runs: PathLike | None = None,
    dry_run: bool = False,
    monitor: Monitor | None = None,
) -> Results:
    """Do the sweep of a published experiment, and write its results beside the published figures.

    Args:
        experiment: "table-1", "ablation-1", "ablation-2", "ablation-3" or "language".
        recipe: "default", "thorough", "short", or "paper" for the full published protocol.
        data: For "language", the folder that holds conll2003, trec, mr and subj.
        out, method, source, workers, threads, device, cluster, runs, dry_run, monitor: As in `sweep`.

    Returns:
        A row for each chosen run, as from `sweep`.

    Raises:
        TprogError: If there is no such experiment or recipe, if `data` is missing, or as `sweep` does.

    Example:
        >>> len(tprog.reproduce("table-1", "table-1", recipe="paper", source="sort", dry_run=True))
        40
    """
    options = settings_from(locals(), Options)
    return run_sweep(experiment_file(experiment, recipe, data), Path(out), options, monitor)


def run_sweep(file: SweepFile, out: Path, options: Options, monitor: Monitor | None) -> Results:
    """The steps of `sweep` and `reproduce`, which their commands share."""
    monitor = monitor or Monitor(say=lambda message: print(printable(message), file=sys.stderr))
    plan = plan_sweep(file, options.method or (), options.source or ())
    check_results_folder(out)
    store, data = RunStore(out / "runs" if options.runs is None else Path(options.runs)), DataCache(file.functions)
    plan = with_current_data(plan, file, store, data)
    records = store.records(plan.specs)
    pending = _unfinished(plan.chosen, records)
    check_runs(file, pending, data)
    if not options.dry_run:
        pool = _pool(options, store, monitor)
        with contextlib.closing(pool), store.locked():
            records |= store.records(pending)  # another sweep may have finished some since
            pending = _unfinished(pending, records)
            progress = Progress(len(plan.chosen), pending, monitor)
            since_written = Stopwatch()
            try:
                for ended in dispatch(pending, pool, store, data, progress, options):
                    records |= ended
                    if since_written.is_due(_SECONDS_BETWEEN_RESULTS):
                        write_results(out, file, plan.specs, records)
            finally:
                pool.close()
                write_results(out, file, plan.specs, records)
    rows = Results(row_of(spec, records.get(spec.folder_name)) for spec in plan.chosen)
    rows.studies = file.published
    return rows


def _unfinished(specs: Sequence[Spec], records: dict[str, Record]) -> list[Spec]:
    """The runs that remain, with those on the same examples together, so that the examples are read once."""
    pending = [spec for spec in specs if records.get(spec.folder_name, {}).get("status") != "finished"]
    return [spec for group in grouped(pending, lambda spec: spec.data_key).values() for spec in group]


def _pool(options: Options, store: RunStore, monitor: Monitor) -> Pool:
    if options.cluster is not None:
        from tprog.experiments.cluster import ClusterPool

        return ClusterPool(options.cluster, monitor.say)
    if options.device != "auto":
        from tprog.training.devices import choose_device

        choose_device(options.device)
    return LocalPool(options.workers or max(1, thread_count(None) // options.threads), options.threads, store.scratch)
