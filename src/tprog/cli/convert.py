from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson
from tprog.cli.scores import print_result


def command(
    folder: Annotated[Path, Argument(help="A folder with the args.json and model.pt that their src/run.py saved.")],
    out: Annotated[Path, Option(help="The folder for the new run.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make an ordinary run of one that the paper's authors' code trained."""
    from tprog.cli.display import progress_display
    from tprog.conversion.convert import convert

    with progress_display() as monitor:
        result = convert(folder, out, overwrite=overwrite, monitor=monitor)
    print_result(result, as_json)
