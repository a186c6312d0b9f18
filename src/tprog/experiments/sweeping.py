"""`sweep`: plan the runs, check them, run those that have not finished, and write the results."""

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

from tprog.experiments.checking import check_runs
from tprog.experiments.dispatching import Dispatcher
from tprog.experiments.loading import Loader
from tprog.experiments.options import Options
from tprog.experiments.planning import plan_sweep
from tprog.experiments.pools import Pool
from tprog.experiments.results import Row, check_results_folder, row_of, write_results
from tprog.experiments.specs import Spec
from tprog.experiments.store import Record, Store
from tprog.experiments.sweep_file import SweepFile, read_sweep_file
from tprog.experiments.tally import Listener, Tally
from tprog.learning.learners import thread_count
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
    """Do the runs of a sweep file that have not finished, write the results in `out`, and return a row for each run.

    The keywords are the flags of `tprog sweep`.
    """
    options = Options(method, source, workers, threads, device, cluster, runs, dry_run)
    return run_sweep(read_sweep_file(Path(file)), Path(out), options, Listener())


def run_sweep(file: SweepFile, out: Path, options: Options, listener: Listener) -> list[Row]:
    """The rows of the chosen runs."""
    plan = plan_sweep(file, _listed(options.method), _listed(options.source))
    check_results_folder(out)
    store, loader = Store(out / "runs" if options.runs is None else Path(options.runs)), Loader()
    records = store.records(plan.specs)
    pending = _unfinished(plan.chosen, records)
    check_runs(file, pending, loader)
    if not options.dry_run:
        pool = _pool(options, store, listener)
        with contextlib.closing(pool), store.locked():
            records |= store.records(pending)  # another sweep may have finished some since
            pending = _unfinished(pending, records)
            tally = Tally(len(plan.chosen), pending, listener)
            dispatcher, written = Dispatcher(store, loader, tally, options.threads, options.device), time.monotonic()
            try:
                for _ in dispatcher.run(pending, pool, records):
                    if time.monotonic() - written > _SECONDS_BETWEEN_RESULTS:
                        write_results(out, file, plan.specs, records)
                        written = time.monotonic()
            finally:
                pool.close()
                write_results(out, file, plan.specs, records)
    return [row_of(spec, records.get(spec.folder_name)) for spec in plan.chosen]


def _unfinished(specs: Sequence[Spec], records: dict[str, Record]) -> list[Spec]:
    return [spec for spec in specs if records.get(spec.folder_name, {}).get("status") != "finished"]


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _pool(options: Options, store: Store, listener: Listener) -> Pool:
    if options.cluster is not None:
        from tprog.experiments.cluster import ClusterPool

        return ClusterPool(options.cluster, listener.say)
    from tprog.experiments.local import LocalPool

    if options.device != "auto":
        from tprog.training.devices import choose_device

        choose_device(options.device)
    return LocalPool(options.workers or max(1, thread_count(None) // options.threads), options.threads, store.scratch)
