"""Printing results, so that users' text is shown and never interpreted."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from rich.cells import cell_len

from tprog.errors import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Target = Annotated[str, typer.Argument(metavar="DIR", help="A run's folder, a program.json, or RASP as FILE.py:NAME.")]


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths)).rstrip())


def tokens_text(tokens: Iterable[str | None]) -> str:
    """An unscored position shows as a dash."""
    return printable(" ".join("–" if token is None else token for token in tokens))
