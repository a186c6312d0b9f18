from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson, flags_for, sweep_options

if TYPE_CHECKING:
    from tprog.experiments.sweep import Options


@flags_for("options", sweep_options)
def command(
    experiment: Annotated[str, Argument(help="table-1, ablation-1, ablation-2, ablation-3 or language.")],
    out: Annotated[Path | None, Option(help="The folder for the runs and results; by default runs/EXPERIMENT.")] = None,
    recipe: Annotated[str, Option(help="default, thorough, short, or paper for the published protocol.")] = "default",
    data: Annotated[Path | None, Option(help="For language: the folder of data sets.")] = None,
    show: Annotated[bool, Option("--show", help="Print the experiment's sweep file, to copy and edit.")] = False,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> None:
    """Run a published experiment, and set the results beside its figures."""
    from tprog.cli.sweep_output import run_and_print
    from tprog.experiments.protocols import experiment_file, experiment_text

    if show:
        print(experiment_text(experiment, recipe), end="")
        return
    folder = out or Path("runs", experiment if recipe == "default" else f"{experiment}-{recipe}")
    run_and_print(experiment_file(experiment, recipe, data), folder, options, as_json)
