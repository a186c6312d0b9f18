"""`reproduce`: the published experiments, each a sweep file that comes with tprog."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from tprog.errors import TprogError, suggest
from tprog.experiments.options import Options
from tprog.experiments.results import Row
from tprog.experiments.sweep_file import SweepFile, parse_sweep
from tprog.experiments.sweeping import run_sweep
from tprog.experiments.tally import Listener
from tprog.gradient.settings import recipe_named
from tprog.store.runs import PathLike

EXPERIMENTS = ("table-1", "ablation-1", "ablation-2", "ablation-3", "language")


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
    """`sweep`, on a published experiment. The keywords are the flags of `tprog reproduce`."""
    options = Options(method, source, workers, threads, device, cluster, runs, dry_run)
    return run_sweep(experiment_file(experiment, recipe, data), Path(out), options, Listener())


def experiment_text(experiment: str, recipe: str) -> str:
    if experiment not in EXPERIMENTS:
        hint = suggest(experiment, EXPERIMENTS)
        raise TprogError(f"There is no experiment {experiment!r}.{hint} Use one of: {', '.join(EXPERIMENTS)}.")
    recipe_named(recipe)
    return (files("tprog.experiments") / "sweeps" / recipe / f"{experiment}.toml").read_text(encoding="utf-8")


def experiment_file(experiment: str, recipe: str, data: PathLike | None) -> SweepFile:
    text = experiment_text(experiment, recipe)
    if experiment == "language" and data is None:
        raise TprogError(
            "The language experiment needs --data, a folder that holds conll2003, trec, mr and subj. "
            "--show lists their files, and --source runs only some."
        )
    if experiment != "language" and data is not None:
        raise TprogError(f"{experiment} draws its own examples. Leave out --data.")
    return parse_sweep(text, experiment, Path(data or ".").expanduser())
