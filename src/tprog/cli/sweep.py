from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson, flags_for, sweep_options

if TYPE_CHECKING:
    from tprog.experiments.sweep import Options


@flags_for("options", sweep_options)
def command(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="`tprog reproduce table-1 --show` prints an example.")],
    out: Annotated[Path | None, Option(help="The folder for the runs and results; by default runs/FILE.")] = None,
    as_json: AsJson = False,
    *,
    options: "Options",
) -> None:
    """Run a grid of experiments. Calling it again repeats nothing that finished."""
    from tprog.cli.sweep_output import run_and_print
    from tprog.experiments.sweep_file import read_sweep_file

    run_and_print(read_sweep_file(file), out or Path("runs", file.stem), options, as_json)
