"""The `tprog` command. Each subcommand is the function with its name."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Callable

import click

from tprog import __version__
from tprog.cli.checking import evaluate, prove, verify
from tprog.cli.display import INTERRUPTED
from tprog.cli.flags import Command
from tprog.cli.making import baseline, convert, decompile, learn, pick, tasks
from tprog.cli.sweeps import reproduce, sweep
from tprog.cli.using import compile, explain, export, report, run
from tprog.errors import TprogError, printable

COMMANDS: tuple[Callable[..., None], ...] = (
    tasks, learn, run, evaluate, verify, prove, pick, explain, report, export, compile, baseline, decompile, convert,
    sweep, reproduce,
)  # fmt: skip


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of their use, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:  # for which Click would exit with 1
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Group,
    commands=list(map(Command, COMMANDS)),
    epilog="Start with: tprog learn reverse. `tprog COMMAND -h` lists a command's flags.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="tprog %(version)s")
def app() -> None:
    """Learn programs people can read from examples of sequences."""


def main() -> None:
    gc.set_threshold(300_000)  # at Python's 700, walking PyTorch's and Numba's objects takes a second
    atexit.register(gc.freeze)  # or they would be walked again as Python exits
    _use_utf8()
    try:
        try:
            app(prog_name="tprog", windows_expand_args=False)  # or the token * would become file names
        finally:
            _flush_output()
    except TprogError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Memory ran out. Free some, or ask for less.")
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _fail(
                f"Cannot write {error.filename or 'the output'}: the disk is full. Free some space, or write elsewhere."
            )
        if error.filename is None:
            raise
        _fail(f"Cannot use {error.filename}: {error.strerror}. Check the path.")


def _fail(message: str) -> None:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(2)


def _use_utf8() -> None:
    """In pipes and files, whatever the locale. A terminal keeps its encoding, and escapes a character that it lacks."""
    for stream, errors in ((sys.stdin, "strict"), (sys.stdout, "backslashreplace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors=errors)


def _flush_output() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would fail again as it exits
        raise
