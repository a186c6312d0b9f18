"""A sweep's results: a row for each run as CSV and JSON, and a page of tables and plots that works offline."""

import base64
import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from tprog.errors import TprogError, printable
from tprog.experiments.comparison import compare
from tprog.experiments.records import COLUMNS, Record, Row, row_of
from tprog.experiments.spec import Spec
from tprog.experiments.sweep_file import SweepFile
from tprog.experiments.tables import all_tables, details
from tprog.store.atomic import write_atomically
from tprog.store.stamps import is_stamped, read_stamped, stamp

CSV, JSON, PAGE, PLOTS = "results.csv", "results.json", "results.html", "plots"
VERSION = 1

_MOST_FAILURES = 100
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def check_results_folder(out: Path) -> None:
    """Raises if the results would replace a file that tprog did not write. Earlier results may be replaced."""
    if out.exists() and not out.is_dir():
        raise TprogError(f"{out} is a file. Give --out a folder.")
    if is_stamped(out / JSON):
        read_stamped(out / JSON, "sweep", VERSION)
    elif taken := [name for name in (JSON, CSV, PAGE, PLOTS) if (out / name).exists()]:
        raise TprogError(
            f"{out} holds {taken[0]!r}, which tprog did not write and the results would replace. "
            "Use another --out, or move that away."
        )


def write_results(out: Path, file: SweepFile, specs: Sequence[Spec], records: Mapping[str, Record]) -> None:
    rows = [row_of(spec, records[spec.folder_name]) for spec in specs if spec.folder_name in records]
    write_atomically(out / JSON, _json_text(file.title, len(specs), rows))
    write_atomically(out / CSV, _csv_text(rows))
    _write_page(out, file, len(specs), rows, records)


def _write_page(out: Path, file: SweepFile, planned: int, rows: Sequence[Row], records: Mapping[str, Record]) -> None:
    """Writes the page, with its plots embedded, and each plot again as a file of its own."""
    from tprog.experiments import plots  # here, since a dry run needs neither Matplotlib nor Jinja
    from tprog.view.pages import template_environment

    problems = compare(rows, file.published)
    drawn = {plot.name: (plot, plots.plot_svg(plot)) for plot in plots.plots_of(problems, records)}
    for name in plots.NAMES:
        if name in drawn:
            write_atomically(out / PLOTS / f"{name}.svg", drawn[name][1])
        else:
            (out / PLOTS / f"{name}.svg").unlink(missing_ok=True)
    environment = template_environment(
        "tprog.experiments", finalize=lambda value: printable(value) if type(value) is str else value
    )
    failed = [row for row in rows if row["status"] == "failed"]
    text = environment.get_template("results.html").render(
        title=file.title,
        planned=planned,
        finished=len(rows) - len(failed),
        stopped=sum(bool(row["stopped_early"]) for row in rows),
        failed=failed,
        most_failures=_MOST_FAILURES,
        tables=all_tables(problems) if problems else [],
        details=details(problems),
        studies={figure.study for problem in problems for figure in problem.published},
        plots=[(plot, base64.b64encode(svg.encode()).decode()) for plot, svg in drawn.values()],
        most_panels=plots.MOST_PANELS,
    )
    write_atomically(out / PAGE, text)


def _json_text(title: str, planned: int, rows: Sequence[Row]) -> str:
    """A line for each run, without its empty fields."""
    head = json.dumps(stamp("sweep", VERSION, {"title": title, "planned": planned}))
    lines = ",\n".join(json.dumps({key: value for key, value in row.items() if value is not None}) for row in rows)
    return f'{head[:-1]}, "runs": [\n{lines}\n]}}\n'


def _csv_text(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *([_csv_field(row[column]) for column in COLUMNS] for row in rows)])
    content = text.getvalue()
    return content if content.isascii() else f"\ufeff{content}"  # Excel reads UTF-8 only after that mark


def _csv_field(value: object) -> object:
    """The value for a CSV field, with an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    text = value.encode(errors="backslashreplace").decode()
    return f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
