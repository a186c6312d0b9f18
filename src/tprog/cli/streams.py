"""The encoding of the command's text: UTF-8 in pipes and redirected files, whatever the locale says."""

import io
import sys
from collections.abc import Iterable


def set_up_streams() -> None:
    """A terminal keeps its own encoding, and shows a character that it lacks as an escape."""
    for stream, errors in ((sys.stdin, "strict"), (sys.stdout, "backslashreplace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors=errors)


def decoded(arguments: Iterable[str]) -> list[str]:
    """The arguments, with any bytes that the locale could not decode read as UTF-8."""
    return [text.encode(errors="surrogateescape").decode(errors="surrogateescape") for text in arguments]
