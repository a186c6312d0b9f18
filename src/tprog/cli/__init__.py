"""The `tprog` command. Each subcommand is the function with its name."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from tprog import __version__
from tprog.arguments import with_plain_arguments
from tprog.cli.checking import evaluate, prove, verify
from tprog.cli.flags import Command
from tprog.cli.making import baseline, convert, decompile, learn, pick, tasks
from tprog.cli.streams import standard_streams
from tprog.cli.sweeps import reproduce, sweep
from tprog.cli.using import compile, explain, export, report, run
from tprog.errors import TprogError, printable

COMMANDS: tuple[Callable[..., None], ...] = (
    tasks, learn, run, evaluate, verify, prove, pick, explain, report, export, compile, baseline, decompile, convert,
    sweep, reproduce,
)  # fmt: skip

app = typer.Typer(
    help="Learn programs people can read from examples of sequences.",
    epilog="Start with: tprog learn reverse. `tprog COMMAND -h` lists a command's flags.",
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in COMMANDS:
    _takes_tokens = _command in (run, explain)  # of which -1 may be one
    app.command(cls=Command, context_settings={"ignore_unknown_options": _takes_tokens})(with_plain_arguments(_command))


@app.callback(invoke_without_command=True)
def _version(version: Annotated[bool, typer.Option("--version", help="Print the version, and exit.")] = False) -> None:
    if version:
        print(f"tprog {__version__}")
        raise typer.Exit


def main() -> None:
    gc.set_threshold(20_000)  # at Python's 700, walking PyTorch's and Numba's objects takes a second
    atexit.register(gc.freeze)  # or they would be walked again as Python exits
    try:
        with standard_streams():
            app(prog_name="tprog", windows_expand_args=False)  # or the token * would become file names
    except TprogError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Memory ran out. Free some, or ask for less.")


def _fail(message: str) -> None:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(2)
