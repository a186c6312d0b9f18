"""What `sweep` and `reproduce` print: the progress while runs are under way, and then tables."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tprog.cli.display import progress_display
from tprog.cli.output import print_json, print_lines, print_next, print_table
from tprog.errors import counted
from tprog.experiments.comparison import along, compare
from tprog.experiments.options import Options
from tprog.experiments.records import Row
from tprog.experiments.sweep import run_sweep
from tprog.experiments.sweep_file import HYPERPARAMETERS, KEYS, SweepFile
from tprog.experiments.tables import axis_table, overview

_MOST_TABLE_ROWS = 50


def run_and_print(file: SweepFile, out: Path, options: Options, as_json: bool) -> None:
    methods = [name.strip() for names in options.method or () for name in names.split(",")]
    try:
        with progress_display() as monitor:
            rows = run_sweep(file, out, replace(options, method=methods), monitor)
    except KeyboardInterrupt:
        print("Stopped. The finished runs are kept; repeat the command to do the rest.", file=sys.stderr)
        raise
    statuses = Counter(row["status"] for row in rows)
    counts = f"{counted(len(rows), 'run')}: " + ", ".join(f"{n:,} {s}" for s, n in statuses.items())
    if as_json:
        print_json(rows)
    elif options.dry_run:
        _print_runs(rows)
        print(f"\n{counts}.")
        print_next(*(argument for argument in sys.argv[1:] if argument != "--dry-run"))
    else:
        best = _print_tables(file, rows)
        print_lines(f"{counts}. Wrote results.html, results.csv and results.json in {out}")
        if best:
            print_next(
                "decompile" if best["lines"] is None else "report", Path(options.runs or out / "runs", best["folder"])
            )
    if statuses["failed"] and not options.dry_run:
        print("The results say why each failed. Repeat the command to try those again.", file=sys.stderr)
        sys.exit(1)


def _print_runs(rows: Sequence[Row]) -> None:
    given = [key for key in KEYS if key not in ("name", "source") and any(row[key] is not None for row in rows)]
    columns = ["name", *given, "status"]
    print_table(columns, [["" if row[column] is None else row[column] for column in columns] for row in rows])


def _print_tables(file: SweepFile, rows: Sequence[Row]) -> Row | None:
    """The best runs and, while they fit, the scores along each setting that was varied. Returns the first best run."""
    if not (problems := compare(rows, file.published)):
        return None
    varied = (axis_table(axis, panels) for axis in HYPERPARAMETERS if (panels := along(problems, axis)))
    room = _MOST_TABLE_ROWS
    for table in (overview(problems), *varied):
        if (room := room - len(table.rows)) >= 0:
            print_lines(f"{table.title}. {table.note}")
            print_table(table.header, table.rows)
            print()
    return next(iter(problems[0].by_method.values())).best
