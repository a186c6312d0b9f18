"""`sweep` and `reproduce`: plan the runs, check them, do those that have not finished, and write the results."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tprog.budget import Stopwatch
from tprog.cores import thread_count
from tprog.errors import TprogError
from tprog.experiments.comparison import grouped
from tprog.experiments.data_cache import DataCache
from tprog.experiments.dispatcher import Dispatcher, Listener, Tally
from tprog.experiments.plan import check_runs, plan_sweep, with_current_data
from tprog.experiments.protocols import experiment_file
from tprog.experiments.records import Record, Row, RunStore, row_of
from tprog.experiments.results import check_results_folder, write_results
from tprog.experiments.spec import Spec
from tprog.experiments.sweep_file import SweepFile, read_sweep_file
from tprog.experiments.workers import LocalPool, Pool
from tprog.store.runs import PathLike

_SECONDS_BETWEEN_RESULTS = 300


def sweep(
    file: PathLike,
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
) -> list[Row]:
    """Do those runs of a sweep file that have not finished, and write the results.

    Args:
        file: A TOML file of settings, whose lists multiply to a grid of runs.
        out: The folder for the results.
        method, source: Do only the runs of these methods, and of the sources with these names.
        workers, threads: How many local processes to start (as many as fit the cores), and the cores for each.
        device: Where to train: "auto", "cpu", "cuda", ...
        cluster: The address of a Dask scheduler on a trusted network, to use instead of local processes.
        runs: The folder for the runs, which sweeps may share. By default it is `runs` in `out`.
        dry_run: Check the sweep and return its rows, but run and write nothing.

    Returns:
        A row for each chosen run, with the columns of `results.csv`. A run that fails has the `status` "failed".

    Raises:
        TprogError: If the file, its data or an option is invalid, or another sweep is using the folder.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("study.toml").write_text('source = ["hist", "sort"]\\nmethod = "search"')
        >>> [(row["name"], row["status"]) for row in tprog.sweep("study.toml", "study", dry_run=True)]
        [('hist', 'pending'), ('sort', 'pending')]
    """
    options = Options(method, source, workers, threads, device, cluster, runs, dry_run)
    return run_sweep(read_sweep_file(Path(file)), Path(out), options, Listener())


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
) -> list[Row]:
    """Do the sweep of a published experiment, and write its results beside the published figures.

    Args:
        experiment: "table-1", "ablation-1", "ablation-2", "ablation-3" or "language".
        recipe: "default", "thorough", "short", or "paper" for the full published protocol.
        data: For "language", the folder that holds conll2003, trec, mr and subj.
        out, method, source, workers, threads, device, cluster, runs, dry_run: As in `sweep`.

    Returns:
        A row for each chosen run, as from `sweep`.

    Raises:
        TprogError: If there is no such experiment or recipe, if `data` is missing, or as `sweep` does.

    Example:
        >>> len(tprog.reproduce("table-1", "table-1", recipe="paper", source="sort", dry_run=True))
        40
    """
    options = Options(method, source, workers, threads, device, cluster, runs, dry_run)
    return run_sweep(experiment_file(experiment, recipe, data), Path(out), options, Listener())


@dataclass(frozen=True)
class Options:
    """Which runs to do now, and where. `sweep` describes each field. None of them affects a run's folder name."""

    method: str | Sequence[str]
    source: str | Sequence[str]
    workers: int | None
    threads: int
    device: str
    cluster: str | None
    runs: PathLike | None
    dry_run: bool

    def __post_init__(self) -> None:
        for flag, count in (("workers", self.workers), ("threads", self.threads)):
            if count is not None and count < 1:
                raise TprogError(f"--{flag} is {count}. Use 1 or more.")
        if self.workers is not None and self.cluster is not None:
            raise TprogError("--workers starts local processes, and --cluster uses the cluster's own. Give one.")


def run_sweep(file: SweepFile, out: Path, options: Options, listener: Listener) -> list[Row]:
    """The steps of `sweep` and `reproduce`, which their commands share."""
    plan = plan_sweep(file, _listed(options.method), _listed(options.source))
    check_results_folder(out)
    store, data = RunStore(out / "runs" if options.runs is None else Path(options.runs)), DataCache()
    plan = with_current_data(plan, file, store, data)
    records = store.records(plan.specs)
    pending = _unfinished(plan.chosen, records)
    check_runs(file, pending, data)
    if not options.dry_run:
        pool = _pool(options, store, listener)
        with contextlib.closing(pool), store.locked():
            records |= store.records(pending)  # another sweep may have finished some since
            pending = _unfinished(pending, records)
            tally = Tally(len(plan.chosen), pending, listener)
            dispatcher = Dispatcher(pool, store, data, tally, options.threads, options.device)
            since_written = Stopwatch()
            try:
                for _ in dispatcher.run(pending, records):
                    if since_written.is_due(_SECONDS_BETWEEN_RESULTS):
                        write_results(out, file, plan.specs, records)
            finally:
                pool.close()
                write_results(out, file, plan.specs, records)
    return [row_of(spec, records.get(spec.folder_name)) for spec in plan.chosen]


def _unfinished(specs: Sequence[Spec], records: dict[str, Record]) -> list[Spec]:
    """The runs that remain, with those on the same examples together, so that the examples are read once."""
    pending = [spec for spec in specs if records.get(spec.folder_name, {}).get("status") != "finished"]
    return [spec for group in grouped(pending, lambda spec: spec.data_key).values() for spec in group]


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _pool(options: Options, store: RunStore, listener: Listener) -> Pool:
    if options.cluster is not None:
        from tprog.experiments.cluster import ClusterPool

        return ClusterPool(options.cluster, listener.say)
    if options.device != "auto":
        from tprog.training.devices import choose_device

        choose_device(options.device)
    return LocalPool(options.workers or max(1, thread_count(None) // options.threads), options.threads, store.scratch)
