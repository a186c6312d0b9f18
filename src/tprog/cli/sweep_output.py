"""What `sweep` and `reproduce` print: the progress while runs are under way, and then a table."""

import contextlib
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.live import Live
from rich.text import Text
from typer import Exit

from tprog.budget import Stopwatch
from tprog.cli.display import SECONDS_BETWEEN_LINES, ErrorConsole
from tprog.cli.output import INTERRUPTED, print_json, print_table
from tprog.errors import counted, printable
from tprog.experiments.comparison import compare
from tprog.experiments.dispatcher import Listener, SweepProgress
from tprog.experiments.records import Row
from tprog.experiments.sweep import Options, run_sweep
from tprog.experiments.sweep_file import KEYS, SweepFile
from tprog.experiments.tables import overview

_MOST_TABLE_ROWS = 80


def run_and_print(file: SweepFile, out: Path, options: Options, as_json: bool) -> None:
    try:
        with _progress_display() as listener:
            rows = run_sweep(file, out, options, listener)
    except KeyboardInterrupt:
        print("Stopped. The finished runs are kept; repeat the command to do the rest.", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    statuses = Counter(row["status"] for row in rows)
    counts = f"{counted(len(rows), 'run')}: " + ", ".join(f"{n:,} {s}" for s, n in statuses.items())
    if as_json:
        print_json(rows)
    elif options.dry_run:
        _print_runs(rows)
        print(f"\n{counts}.")
    else:
        _print_best(file, rows)
        print(printable(f"{counts}. Wrote results.html, results.csv and results.json in {out}"))
    if statuses["failed"] and not options.dry_run:
        print("The results say why each failed. Repeat the command to try those again.", file=sys.stderr)
        raise Exit(1)


def _print_runs(rows: Sequence[Row]) -> None:
    given = [key for key in KEYS if key not in ("name", "source") and any(row[key] is not None for row in rows)]
    columns = ["name", *given, "status"]
    print_table(columns, [["" if row[column] is None else row[column] for column in columns] for row in rows])


def _print_best(file: SweepFile, rows: Sequence[Row]) -> None:
    table = overview(compare(rows, file.published))
    if 0 < len(table.rows) <= _MOST_TABLE_ROWS:
        print(table.note)
        print_table(table.header, table.rows)
        print()


@contextlib.contextmanager
def _progress_display() -> Iterator[Listener]:
    console = ErrorConsole()
    since_printed, ended = Stopwatch(), -1

    def report_plainly(progress: SweepProgress) -> None:
        nonlocal ended
        if progress.finished + progress.failed > ended and (ended < 0 or since_printed.is_due(SECONDS_BETWEEN_LINES)):
            ended = progress.finished + progress.failed
            console.say(_describe(progress))

    if not console.is_interactive:
        yield Listener(console.say, report_plainly)
        return
    with Live(console=console, transient=True, auto_refresh=False) as live:
        yield Listener(console.say, lambda progress: live.update(Text(_describe(progress)), refresh=True))


def _describe(progress: SweepProgress) -> str:
    parts = [f"{progress.finished:,}/{progress.runs:,} runs finished"]
    parts += [f"{progress.failed:,} failed"] * bool(progress.failed)
    parts.append(f"{progress.running:,} running")
    if progress.seconds_left is not None:
        minutes, seconds = divmod(round(progress.seconds_left), 60)
        parts.append(f"about {minutes // 60}:{minutes % 60:02}:{seconds:02} left")
    return ", ".join(parts)
