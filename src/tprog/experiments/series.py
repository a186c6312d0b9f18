"""What each plot shows: a panel for each data set, and in it a series for each method and published study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from tprog.experiments.comparison import Cell, grouped, score
from tprog.experiments.results import Row

ByLength = Mapping[str, Mapping[str, float]]
"""Test accuracy by input length, under each run's folder name."""

MOST_PANELS = 24
_MOST_POINTS = 200


@dataclass(frozen=True)
class Point:
    x: float | str | None  # None for a level, drawn right across
    y: float
    span: tuple[float, float] | None = None


@dataclass
class Panel:
    title: str
    ours: dict[str, list[Point]] = field(default_factory=dict)
    published: dict[str, list[Point]] = field(default_factory=dict)


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    note: str
    x_title: str
    panels: list[Panel]
    joined: bool = True
    logarithmic: bool = False
    across: int | None = None  # panels in a row, where the data suggest a number


def plots_of(cells: Sequence[Cell], by_length: ByLength) -> list[Plot]:
    means = "Means over seeds, with bars from the least to the most, at the settings that were best on validation."
    usual = _at_usual_count(cells)
    plots = []
    if any(len(group) > 1 for group in grouped(cells, lambda cell: (cell.name, cell.size)).values()):
        counted = [cell for cell in cells if cell.examples is not None]
        panels = _means(counted, lambda cell: f"{cell.name} {cell.size}", lambda cell: cell.examples)
        across = len({cell.size for cell in cells})
        plots.append(Plot("examples", "By data set size", means, "examples", panels, True, True, across))
    if len(usual) > len({cell.name for cell in usual}):
        panels = _means(usual, lambda cell: cell.name, lambda cell: cell.size)
        plots.append(Plot("task-size", "By vocabulary and length", means, "V/N", panels))
    else:
        panels = _means(usual, lambda cell: "", lambda cell: cell.name)
        plots.append(Plot("overview", "By data set", means, "", panels, joined=False))
    largest = list({cell.name: cell for cell in usual}.values())
    each = "A point for each run, at each data set's largest size."
    by_lines = [_runs(cell, lambda row: row["lines"], sized=True) for cell in largest]
    by_time = [_runs(cell, lambda row: row["cpu_seconds"] or row["seconds"]) for cell in largest]
    plots += [
        Plot(
            "length", "By input length", "Tokens right, for the best run at each data set's largest size.",
            "tokens in the input", [_lengths(cell, by_length) for cell in largest],
        ),
        Plot("program-size", "By program size", each, "lines", by_lines, joined=False, logarithmic=True),
        Plot("time", "By time", each, "processor seconds", by_time, joined=False, logarithmic=True),
    ]  # fmt: skip
    plots = [replace(plot, panels=[panel for panel in plot.panels if any(panel.ours.values())]) for plot in plots]
    return [plot for plot in plots if plot.panels]


def _at_usual_count(cells: Sequence[Cell]) -> list[Cell]:
    """For each data set and size, the cell with the most examples that all its sizes have."""
    kept = []
    for named in grouped(cells, lambda cell: cell.name).values():
        by_count = grouped(named, lambda cell: cell.examples or float("inf"))
        kept += by_count[max(by_count, key=lambda count: (len(by_count[count]), count))]
    return kept


def _means(cells: Iterable[Cell], title: Callable[[Cell], str], x: Callable[[Cell], float | str | None]) -> list[Panel]:
    panels = []
    for name, members in grouped(cells, title).items():
        panels.append(panel := Panel(name))
        for cell in members:
            for method, entry in cell.entries.items():
                scores = [score(row, "test") for row in entry.best_configuration]
                panel.ours.setdefault(method, []).append(Point(x(cell), fmean(scores), (min(scores), max(scores))))
            for figure in cell.published:
                panel.published.setdefault(figure.label, []).append(Point(x(cell), figure.score))
    return panels


def _runs(cell: Cell, x: Callable[[Row], float | None], sized: bool = False) -> Panel:
    panel = Panel(f"{cell.name} {cell.size}")
    for method, entry in cell.entries.items():
        rows = entry.rows[:: 1 + len(entry.rows) // _MOST_POINTS]
        panel.ours[method] = [Point(x(row), score(row, "test")) for row in rows if x(row)]
    for figure in cell.published:
        panel.published[figure.label] = [Point(figure.lines if sized else None, figure.score)]
    return panel


def _lengths(cell: Cell, by_length: ByLength) -> Panel:
    panel = Panel(f"{cell.name} {cell.size}")
    for method, entry in cell.entries.items():
        if len(scores := by_length[entry.best["folder"]]) > 1:
            panel.ours[method] = [Point(int(length), scores[length]) for length in sorted(scores, key=int)]
    return panel
