"""The `tprog` command. Each subcommand is the function `command` of the module with its name."""

import importlib
import os
import sys

import typer

from tprog.errors import TprogError, printable

COMMANDS = ("tasks", "learn", "run", "evaluate", "verify", "pick", "explain", "report", "export", "compile", "baseline")

app = typer.Typer(
    help="Learn programs people can read from examples of sequences.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    _module = importlib.import_module(f"tprog.cli.{_name}")
    app.command(_name, context_settings=getattr(_module, "CONTEXT", None))(_module.command)


def main() -> None:
    try:
        app(prog_name="tprog")
    except TprogError as error:
        print("Error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
