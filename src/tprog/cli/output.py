"""Printing tables, tokens and JSON. Control characters in a user's text are spelled out, never obeyed."""

import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tprog.errors import printable
from tprog.view.wording import aligned


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def print_lines(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def print_next(*arguments: object) -> None:
    """A summary's last line: the command to try next."""
    print_lines(f"Next: tprog {shlex.join(map(str, arguments))}")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print("Note:", note, file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(aligned([printable(str(cell)) for cell in row] for row in (header, *rows)))


def tokens_text(tokens: Iterable[str | None]) -> str:
    """The tokens joined by spaces, with a dash for an unscored position."""
    return printable(" ".join("–" if token is None else token for token in tokens))
