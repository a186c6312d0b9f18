from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.errors import printable


def command(
    target: Annotated[str, Argument(metavar="DIR", help="A run's folder, or a program.json.")],
    out: Annotated[Path | None, Option(metavar="FILE.py", help="The file to write; by default, print it.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a program as RASP source, to edit."""
    from tprog.exporters.rasp import export_rasp

    source = export_rasp(target, out, overwrite=overwrite)
    if out is None:
        print(source, end="")
    else:
        print(printable(f"Wrote {out}. Pass {out}:program to evaluate, verify or compile."))
