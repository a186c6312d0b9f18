"""The flags, the progress display and the output that `sweep` and `reproduce` share."""

import contextlib
import math
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from tprog.cli.output import print_json, print_table
from tprog.errors import printable
from tprog.experiments.options import Options

if TYPE_CHECKING:
    from tprog.experiments.results import Row
    from tprog.experiments.sweep_file import SweepFile
    from tprog.experiments.tally import Listener, Standing

_INTERRUPTED = 130
_SECONDS_BETWEEN_LINES = 5
_MOST_TABLE_ROWS = 80


def sweep_options(
    method: Annotated[
        list[str] | None, Option(help="Only gradient, refined, search or transformer; repeatable.")
    ] = None,
    source: Annotated[list[str] | None, Option(help="Only the source of this name; repeatable.")] = None,
    workers: Annotated[int | None, Option(help="Local processes; by default as many as fit the cores.")] = None,
    threads: Annotated[int, Option(help="Cores for each run.")] = 1,
    device: Annotated[str, Option(help="Where to train: auto, cpu, cuda, ...")] = "auto",
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, on a trusted network.")] = None,
    runs: Annotated[Path | None, Option(help="Keep the runs here, to share them between sweeps.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the sweep and list its runs.")] = False,
) -> Options:
    methods, sources = _split(method), tuple(source or ())
    return Options(methods, sources, workers, threads, device, cluster, runs, dry_run)


def _split(given: list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip() for names in given or () for name in names.split(","))


def carry_out(file: "SweepFile", out: Path, options: Options, as_json: bool) -> None:
    from tprog.experiments.sweeping import run_sweep

    try:
        with _progress_display() as listener:
            rows = run_sweep(file, out, options, listener)
    except KeyboardInterrupt:
        print("Stopped. The finished runs are kept; repeat the command to do the rest.", file=sys.stderr)
        raise Exit(_INTERRUPTED) from None
    statuses = Counter(row["status"] for row in rows)
    counts = f"{len(rows):,} run{'s' * (len(rows) != 1)}: " + ", ".join(f"{n:,} {s}" for s, n in statuses.items())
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


def _print_runs(rows: Sequence["Row"]) -> None:
    from tprog.experiments.keys import KEYS

    given = [key for key in KEYS if key not in ("name", "source") and any(row[key] is not None for row in rows)]
    columns = ["name", *given, "status"]
    print_table(columns, [["" if row[column] is None else row[column] for column in columns] for row in rows])


def _print_best(file: "SweepFile", rows: Sequence["Row"]) -> None:
    from tprog.experiments.comparison import compare
    from tprog.experiments.tables import overview

    table = overview(compare(rows, file.published))
    if 0 < len(table.rows) <= _MOST_TABLE_ROWS:
        print(table.note)
        print_table(table.header, table.rows)
        print()


@contextlib.contextmanager
def _progress_display() -> Iterator["Listener"]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from tprog.experiments.tally import Listener

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    printed, ended = -math.inf, -1

    def say(message: str) -> None:
        console.print(Text(printable(message)))

    def report_plainly(standing: "Standing") -> None:
        nonlocal printed, ended
        if standing.finished + standing.failed > ended and time.monotonic() - printed >= _SECONDS_BETWEEN_LINES:
            printed, ended = time.monotonic(), standing.finished + standing.failed
            say(_describe(standing))

    if not console.is_interactive:
        yield Listener(say, report_plainly)
        return
    with Live(console=console, transient=True, auto_refresh=False) as live:
        yield Listener(say, lambda standing: live.update(Text(_describe(standing)), refresh=True))


def _describe(standing: "Standing") -> str:
    parts = [f"{standing.finished:,}/{standing.runs:,} runs finished"]
    parts += [f"{standing.failed:,} failed"] * bool(standing.failed)
    parts.append(f"{standing.running:,} running")
    if standing.seconds_left is not None:
        minutes, seconds = divmod(round(standing.seconds_left), 60)
        parts.append(f"about {minutes // 60}:{minutes % 60:02}:{seconds:02} left")
    return ", ".join(parts)
