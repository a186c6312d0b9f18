from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.output import AsJson
from tprog.cli.source_options import flags_for
from tprog.cli.sweeping import carry_out, sweep_options
from tprog.experiments.options import Options


@flags_for("options", sweep_options)
def command(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="`tprog reproduce table-1 --show` prints an example.")],
    out: Annotated[Path | None, Option(help="The folder for the runs and results; by default runs/FILE.")] = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Run a grid of experiments. Calling it again repeats nothing that finished."""
    from tprog.experiments.sweep_file import read_sweep_file

    carry_out(read_sweep_file(file), out or Path("runs", file.stem), options, as_json)
