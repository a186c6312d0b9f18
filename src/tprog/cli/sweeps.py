"""The commands that run a grid of experiments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.flags import MACHINE, AsJson, Device, Flags
from tprog.experiments.options import Options

_sweep_flags = (
    Flags("options", Options)
    .under(
        MACHINE,
        method=Annotated[list[str] | None, Option(help="Only gradient, refined, search or transformer; repeatable.")],
        source=Annotated[list[str] | None, Option(help="Only the source of this name; repeatable.")],
        workers="Local processes; by default as many as fit the cores.",
        threads="Cores for each run.",
        device=Device,
        cluster=Annotated[
            str | None,
            Option(metavar="ADDRESS", help="A Dask scheduler, on a trusted network.", rich_help_panel=MACHINE),
        ],
    )
    .under(None, runs="Keep the runs here, to share them between sweeps.", dry_run="Check the sweep and list its runs.")
)


@_sweep_flags
def sweep(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="`tprog reproduce table-1 --show` prints an example.")],
    out: Annotated[Path | None, Option(help="The folder for the runs and results; by default runs/FILE.")] = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Run a grid of experiments. Calling it again repeats nothing that finished."""
    from tprog.cli.sweep_output import run_and_print
    from tprog.experiments.sweep_file import read_sweep_file

    run_and_print(read_sweep_file(file), out or Path("runs", file.stem), options, as_json)


@_sweep_flags
def reproduce(
    experiment: Annotated[str, Argument(help="table-1, ablation-1, ablation-2, ablation-3 or language.")],
    out: Annotated[Path | None, Option(help="The folder for the runs and results; by default runs/EXPERIMENT.")] = None,
    recipe: Annotated[str, Option(help="default, thorough, short, or paper for the published protocol.")] = "default",
    data: Annotated[Path | None, Option(help="For language: the folder of data sets.")] = None,
    show: Annotated[bool, Option("--show", help="Print the experiment's sweep file, to copy and edit.")] = False,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Run a published experiment, and set the results beside its figures."""
    from tprog.cli.sweep_output import run_and_print
    from tprog.experiments.protocols import experiment_file, experiment_text

    if show:
        print(experiment_text(experiment, recipe), end="")
        return
    folder = out or Path("runs", experiment if recipe == "default" else f"{experiment}-{recipe}")
    run_and_print(experiment_file(experiment, recipe, data), folder, options, as_json)
