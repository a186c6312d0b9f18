import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tprog.cli.flags import AsJson, Target, flags_for, read_options
from tprog.cli.output import print_notes
from tprog.cli.streams import decoded
from tprog.data.readers import ReadOptions, read_inputs
from tprog.errors import TprogError, printable
from tprog.program import Program
from tprog.program.generation import DEFAULT_LIMIT, note_on_stop
from tprog.program.interpreter import without_blanks
from tprog.program.layout import NO_ROOM

Input = list[str | int]

CONTEXT = {"ignore_unknown_options": True}  # so that -1 is a token


@flags_for("reading", read_options)
def command(
    target: Target,
    tokens: Annotated[list[str] | None, Argument(metavar="TOKEN...", help="Tokens, or text in quotes.")] = None,
    file: Annotated[Path | None, Option(help="Run on every input of a text or data file.")] = None,
    limit: Annotated[int, Option(help="Stop a generator after this many tokens.")] = DEFAULT_LIMIT,
    as_json: AsJson = False,
    *,
    reading: ReadOptions,
) -> None:
    """Print a program's output. With no tokens and no --file, read one input a line from standard input."""
    from tprog.targets import find_target, program_for, reader_of

    found = find_target(target)
    program = reader_of(found)
    if file is not None and tokens:
        raise TprogError("Both tokens and --file were given. Give one.")
    batches: Iterable[list[Input]]
    if file is not None:
        rows, decisions = read_inputs(file, reading, program)
        print_notes(map(printable, decisions))
        batches = [[_read(program, row, place) for place, row in rows]]
    elif reading != ReadOptions():
        raise TprogError("A flag says how to read a file, but there is no --file. Name one, or leave the flag out.")
    elif tokens:
        batches = [[program.read(program.split_arguments(decoded(tokens)))]]
    else:
        batches = ([_read(program, line, f"Line {number}")] for number, line in enumerate(_lines(), 1))
    noted, done = set[str](), 0
    for inputs in batches:
        notes = dict.fromkeys(note for values in inputs for note in program.notes_on(values) if note not in noted)
        print_notes(notes)
        noted.update(notes)
        for group in [inputs] if isinstance(found, Program) and inputs else ([values] for values in inputs):
            running = program_for(found, group[0])
            for values, slots in zip(group, running.output_slots(group, limit=limit)):
                done += 1
                where = "" if tokens else f"Input {done}: "
                if running.layout.overflows(slots):
                    raise TprogError(where + NO_ROOM)
                output = without_blanks(slots)
                line = json.dumps(output) if as_json else printable(running.output_format.text(output))
                print(line, flush=file is None)
                print_notes(where + note for note in note_on_stop(running, values, slots))


def _lines() -> Iterator[str]:
    if sys.stdin is None:
        raise TprogError("There are no tokens, and standard input is closed. Give tokens, or --file.")
    if sys.stdin.isatty():
        print("Type one input a line. Ctrl-D ends.", file=sys.stderr)
    try:
        for line in sys.stdin:
            yield line.rstrip("\r\n").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise TprogError(f"Standard input is not {error.encoding} text. Use --file with --encoding.") from error


def _read(program: Program, tokens: Sequence[str] | str, where: object) -> Input:
    try:
        values = program.read(tokens)
        program.check_arguments(values)
        return values
    except TprogError as error:
        raise TprogError(f"{where}: {error}") from error
