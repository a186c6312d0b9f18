from typing import Annotated

import typer

from tprog.cli.flags import AsJson, Folder
from tprog.cli.output import print_json
from tprog.errors import printable


def command(
    folder: Folder,
    example: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='An input of your own to trace, such as "a b c". Repeatable.'),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write DIR/report.html, a page that shows how the program works."""
    from tprog.view import write_report

    path = write_report(folder, example or ())
    if as_json:
        print_json({"report": str(path)})
    else:
        print(f"Wrote {printable(str(path))}")
