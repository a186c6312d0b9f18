"""The results page: one file that works offline, with each plot also saved by itself."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from tprog.errors import printable
from tprog.experiments.comparison import compare
from tprog.experiments.plots import plot_svg
from tprog.experiments.results import Row
from tprog.experiments.series import MOST_PANELS, ByLength, plots_of
from tprog.experiments.sweep_file import SweepFile
from tprog.experiments.tables import all_tables, details
from tprog.store.atomic import write_atomically

_PLOT_NAMES = ("overview", "task-size", "examples", "length", "program-size", "time")
_MOST_FAILURES = 100


def write_page(
    page: Path, folder: Path, file: SweepFile, planned: int, rows: Sequence[Row], by_length: ByLength
) -> None:
    cells = compare(rows, file.published)
    plots = {plot.name: (plot, plot_svg(plot)) for plot in plots_of(cells, by_length)}
    for name in _PLOT_NAMES:
        if name in plots:
            write_atomically(folder / f"{name}.svg", plots[name][1])
        else:
            (folder / f"{name}.svg").unlink(missing_ok=True)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tprog.experiments"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    failed = [row for row in rows if row["status"] == "failed"]
    text = environment.get_template("results.html").render(
        title=file.title,
        planned=planned,
        finished=len(rows) - len(failed),
        stopped=sum(bool(row["stopped_early"]) for row in rows),
        failed=failed,
        most_failures=_MOST_FAILURES,
        tables=all_tables(cells) if cells else [],
        details=details(cells),
        studies={figure.study for cell in cells for figure in cell.published},
        plots=[(plot, base64.b64encode(svg.encode()).decode()) for plot, svg in plots.values()],
        most_panels=MOST_PANELS,
    )
    write_atomically(page, text)
