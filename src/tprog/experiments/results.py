"""A sweep's results: a row for each run as CSV and JSON, and a page of tables and plots that works offline."""

import base64
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tprog.errors import TprogError, printable
from tprog.experiments.comparison import AXES, Problem, along, compare
from tprog.experiments.records import COLUMNS, Record, Row, row_of
from tprog.experiments.spec import Spec
from tprog.experiments.sweep_file import SweepFile
from tprog.experiments.tables import axis_table, further_tables, overview
from tprog.store.atomic import write_atomically
from tprog.store.stamps import is_stamped, read_stamped, stamp

CSV, JSON, PAGE, PLOTS = "results.csv", "results.json", "results.html", "plots"
VERSION = 1

_Section = tuple[Any, Any, Any]  # a table, a plot and its SVG, of which the first or the others may be None
_MOST_FAILURES = 100
_AXIS_FILES = {axis: axis for axis in AXES} | {"V/N": "task-size"}
_PLOT_FILES = (*_AXIS_FILES.values(), "length", "program-size", "time", "overview")  # any that is not drawn is stale
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@]")


class Results(list[Row]):
    """A sweep's rows. A notebook shows them as tables and plots, along what was varied."""

    studies: Sequence[str] = ()

    def _repr_html_(self) -> str | None:
        problems = compare(self, self.studies)
        return _render("notebook.html", self, sections=_main_sections(problems)) if problems else None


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
    """The page has its plots embedded, and each is written again as a file of its own."""
    rows = [row_of(spec, records[spec.folder_name]) for spec in specs if spec.folder_name in records]
    write_atomically(out / JSON, _json_text(file.title, len(specs), rows))
    write_atomically(out / CSV, _csv_text(rows))
    from tprog.experiments.plots import further_plots, plot_svg

    sections: list[_Section] = []
    if problems := compare(rows, file.published):
        sections += _main_sections(problems)
        sections += [(None, plot, plot_svg(plot)) for plot in further_plots(problems, records)]
        sections += [(table, None, None) for table in further_tables(problems)]
    drawn = {plot.name: svg for _, plot, svg in sections if plot}
    for name in _PLOT_FILES:
        if name in drawn:
            write_atomically(out / PLOTS / f"{name}.svg", drawn[name])
        else:
            (out / PLOTS / f"{name}.svg").unlink(missing_ok=True)
    studies = {figure.study for problem in problems for figure in problem.published}
    write_atomically(
        out / PAGE, _render(PAGE, rows, title=file.title, planned=len(specs), studies=studies, sections=sections)
    )


def _main_sections(problems: Sequence[Problem]) -> Iterator[_Section]:
    """The best runs, and then each setting that was varied: as a table, a plot and its SVG."""
    from tprog.experiments.plots import Plot, plot_svg  # here, since a dry run needs no Matplotlib

    yield overview(problems), None, None
    for axis, name in _AXIS_FILES.items():
        if panels := along(problems, axis):
            plot = Plot(name, f"By {axis}", axis, panels)
            yield axis_table(axis, panels), plot, plot_svg(plot)


def _render(template: str, rows: Sequence[Row], **context: Any) -> str:
    from tprog.experiments.plots import MOST_PANELS
    from tprog.view.pages import template_environment

    environment = template_environment(
        "tprog.experiments", finalize=lambda value: printable(value) if type(value) is str else value
    )
    environment.filters["base64"] = lambda svg: base64.b64encode(svg.encode()).decode()
    failed = [row for row in rows if row["status"] == "failed"]
    return environment.get_template(template).render(
        context,
        finished=len(rows) - len(failed),
        stopped=sum(bool(row["stopped_early"]) for row in rows),
        failed=failed,
        most_failures=_MOST_FAILURES,
        most_panels=MOST_PANELS,
    )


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
    return f"'{text}" if _FORMULA.match(text) else text
