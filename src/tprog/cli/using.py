"""The commands that run a program, show it, or write it in another form."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import tprog
from tprog.cli.display import progress_display
from tprog.cli.output import print_json, print_lines, print_notes
from tprog.data.metrics import percent
from tprog.data.readers import ReadOptions, read_inputs
from tprog.errors import TprogError, counted, printable
from tprog.program import Program
from tprog.program.generation import DEFAULT_LIMIT, note_on_stop
from tprog.program.interpreter import without_blanks
from tprog.program.layout import NO_ROOM
from tprog.store.runs import WEIGHT_FILES, run_folder
from tprog.targets import find_target, program_for, reader_of

Input = list[str | int]


def run(
    target: str,
    tokens: Sequence[str] = (),
    *,
    file: Path | None = None,
    limit: int = DEFAULT_LIMIT,
    as_json: bool = False,
    reading: ReadOptions,
) -> None:
    """Print a program's output. With no tokens and no --file, read one input a line from standard input.

    Args:
        target: A run's folder, a program.json, or RASP as FILE.py:NAME.
        tokens: Tokens, or text in quotes.
        file: Run on every input of a text or data file.
        limit: Stop a generator after this many tokens.
        as_json: Print the result as JSON.
    """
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
        batches = [[_read_arguments(program, tokens)]]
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


def _read_arguments(program: Program, arguments: Sequence[str]) -> Input:
    """Any bytes that the locale could not decode are read as UTF-8."""
    texts = [text.encode(errors="surrogateescape").decode(errors="surrogateescape") for text in arguments]
    return program.read(program.split_arguments(texts))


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


def explain(
    target: str, tokens: Sequence[str], *, position: int | None = None, all: bool = False, as_json: bool = False
) -> None:
    """Show every variable at every position for one input.

    Args:
        target: A run's folder, a program.json, or RASP as FILE.py:NAME.
        tokens: Tokens, or text in quotes.
        position: Show what produced the output at this position or step, from 1.
        all: Also show the operations that matter little.
        as_json: Print the result as JSON.
    """
    from tprog.view.explanation import explanation_of

    found = find_target(target)
    reader = reader_of(found)
    example = _read_arguments(reader, tokens)
    explanation = explanation_of(program_for(found, example), example, position, folds=not all)
    print_notes(reader.notes_on(example))
    if as_json:
        print_json(explanation.to_json())
    else:
        print(explanation)


def report(folder: Path, *, example: Sequence[str] | None = None, as_json: bool = False) -> None:
    """Write FOLDER/report.html, a page that shows how the program works.

    Args:
        folder: A run's folder.
        example: An input of your own to trace, such as "a b c". Repeatable.
        as_json: Print the result as JSON.
    """
    path = tprog.report(folder, example or ())
    if as_json:
        print_json({"report": str(path)})
    else:
        print_lines(f"Wrote {path}")


def export(target: str, *, out: Path | None = None, overwrite: bool = False) -> None:
    """Write a program as RASP source, to edit.

    Args:
        target: A run's folder, or a program.json.
        out: The Python file to write; by default, print it.
        overwrite: Replace the file if it exists.
    """
    source = tprog.export(target, out, overwrite=overwrite)
    if out is None:
        print(source, end="")
    else:
        print_lines(f"Wrote {out}. Pass {out}:program to evaluate, verify or compile.")


def compile(
    target: str,
    *,
    out: Path | None = None,
    vocabulary: str | None = None,
    max_length: int | None = None,
    overwrite: bool = False,
    realistic: bool = False,
    seed: int = 0,
    as_json: bool = False,
) -> None:
    """Compile a program to transformer weights.

    Args:
        target: A run's folder, a program.json, or RASP as FILE.py:NAME.
        out: The folder to write; by default the run's own.
        vocabulary: The tokens, such as 'a b c'; by default the program's.
        max_length: The most input tokens, without the marks that learn and evaluate count (the program's, or 32).
        overwrite: Replace weights that are already there.
        realistic: Train dense weights that follow the circuit; they are not exact.
        seed: Seeds that training, and the pairs that edges are measured on.
        as_json: Print the result as JSON.
    """
    if out is None and run_folder(target) is None:
        find_target(target)  # a mistake in it comes first
        raise TprogError("There is no run's folder to put these weights in. Name a folder with --out.")
    with progress_display() as monitor:
        result = tprog.compile(
            target, out, vocabulary=vocabulary, max_length=max_length, overwrite=overwrite, realistic=realistic,
            seed=seed, monitor=monitor,
        )  # fmt: skip
    if as_json:
        print_json(result.summary())
        return
    sizes = result.config.architecture
    print_lines(*result.notes)
    print(
        f"Layers {sizes.n_layers}, heads per layer {sizes.n_heads}, residual width {sizes.d_model:,}, "
        f"MLP width {sizes.d_mlp:,}, parameters {sizes.parameters:,}."
    )
    if trained := result.config.realistic:
        print(
            f"They are trained, not exact. Of whole sequences, {percent(trained.sequences)} are right, "
            f"{percent(trained.interchanges)} after an interchange, and {percent(trained.with_noise)} with 1% noise."
        )
    pairs, edges = counted(len(result.model.pairs), "pair"), counted(len(result.config.edges), "edge")
    print(f"Patching on {pairs} of inputs finds {edges}.")
    print_lines(
        f"Wrote {', '.join(WEIGHT_FILES)} in {result.folder}.", f"Check them with: tprog verify {result.folder}"
    )
