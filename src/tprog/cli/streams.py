"""The command's standard streams: UTF-8 in pipes and files whatever the locale says, and failures to write."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tprog.errors import TprogError


@contextmanager
def standard_streams() -> Iterator[None]:
    """Runs a command, and writes out all that it printed. What the system refuses becomes a `TprogError`."""
    set_up_streams()
    try:
        try:
            yield
        finally:
            _flush_output()
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            lost = error.filename or "the output"
            raise TprogError(f"Cannot write {lost}: the disk is full. Free some space, or write elsewhere.") from error
        if error.filename is None:
            raise
        raise TprogError(f"Cannot use {error.filename}: {error.strerror}. Check the path.") from error


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would fail again as it exits
        raise


def set_up_streams() -> None:
    """A terminal keeps its own encoding, and shows a character that it lacks as an escape."""
    for stream, errors in ((sys.stdin, "strict"), (sys.stdout, "backslashreplace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors=errors)


def decoded(arguments: Iterable[str]) -> list[str]:
    """The arguments, with any bytes that the locale could not decode read as UTF-8."""
    return [text.encode(errors="surrogateescape").decode(errors="surrogateescape") for text in arguments]
