"""The options of `sweep` and `reproduce`, apart from their steps so that the command line starts without those."""

from collections.abc import Sequence
from dataclasses import dataclass

from tprog.errors import TprogError
from tprog.store.runs import PathLike


@dataclass(frozen=True)
class Options:
    """Which runs to do now, and where. None of these affects a run's folder name. `tprog sweep -h` prints this list.

    Args:
        method: Only gradient, refined, search or transformer; repeatable.
        source: Only the source of this name; repeatable.
        runs: Keep the runs here, to share them between sweeps.
        dry_run: Check the sweep and list its runs.

    Where to run:
        workers: Local processes; by default as many as fit the cores.
        threads: Cores for each run.
        device: Where to train: auto, cpu, cuda, ...
        cluster: The address of a Dask scheduler, on a trusted network.
    """

    method: str | Sequence[str] | None = None
    source: str | Sequence[str] | None = None
    workers: int | None = None
    threads: int = 1
    device: str = "auto"
    cluster: str | None = None
    runs: PathLike | None = None
    dry_run: bool = False

    def __post_init__(self) -> None:
        for flag, count in (("workers", self.workers), ("threads", self.threads)):
            if count is not None and count < 1:
                raise TprogError(f"--{flag} is {count}. Use 1 or more.")
        if self.workers is not None and self.cluster is not None:
            raise TprogError("--workers starts local processes, and --cluster uses the cluster's own. Give one.")
