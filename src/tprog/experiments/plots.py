"""A sweep's plots: the points that each shows, and its drawing as SVG."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from tprog.errors import printable
from tprog.experiments.comparison import Problem, grouped, scores
from tprog.experiments.records import Record, Row

NAMES = ("overview", "task-size", "examples", "length", "program-size", "time")
MOST_PANELS = 24

# Each series has its own marker as well as its colour, so that a plot reads in greyscale.
_METHODS = {
    "gradient": ("#d55e00", "o"),
    "refined": ("#0072b2", "s"),
    "search": ("#009e73", "^"),
    "transformer": ("#b0559a", "D"),
}
_PUBLISHED = (("x", "--"), ("+", ":"), ("1", "-."), ("2", (0, (1, 3))), ("3", (0, (5, 3))), ("4", (0, (3, 1))))
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e6e6e6",
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tprog",
}
_LONGEST_LABEL = 30
_MOST_MARKED = 20
_MOST_POINTS = 200


@dataclass(frozen=True)
class Point:
    x: float | str | None  # None for a horizontal line
    y: float
    span: tuple[float, float] | None = None  # the ends of its error bar


@dataclass
class Panel:
    """One pair of axes, with a series of points for each method and for each published study."""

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
    joined: bool = True  # whether a line joins the points of a series
    logarithmic: bool = False  # in x
    across: int | None = None  # panels in a row, where the data suggest a number


def plots_of(problems: Sequence[Problem], records: Mapping[str, Record]) -> list[Plot]:
    """The plots for which there is anything to show. `records` are by folder name."""
    means = "Means over seeds, with bars from the least to the most, at the settings that were best on validation."
    problems = [problem for problem in problems if scores(problem.rows, "test")]
    usual = _at_usual_count(problems)
    plots = []
    if any(len(group) > 1 for group in grouped(problems, _title).values()):
        counted = [problem for problem in problems if problem.examples is not None]
        panels = _mean_panels(counted, _title, lambda problem: problem.examples)
        across = len({problem.size for problem in problems})
        plots.append(Plot("examples", "By data set size", means, "examples", panels, True, True, across))
    if len(usual) > len({problem.name for problem in usual}):
        panels = _mean_panels(usual, lambda problem: problem.name, lambda problem: problem.size)
        plots.append(Plot("task-size", "By vocabulary and length", means, "V/N", panels))
    else:
        panels = _mean_panels(usual, lambda problem: "", lambda problem: problem.name)
        plots.append(Plot("overview", "By data set", means, "", panels, joined=False))
    largest = list({problem.name: problem for problem in usual}.values())
    each = "A point for each run, at each data set's largest size."
    by_lines = [_run_panel(problem, lambda row: row["lines"], sized=True) for problem in largest]
    by_time = [_run_panel(problem, lambda row: row["cpu_seconds"]) for problem in largest]
    plots += [
        Plot(
            "length", "By input length", "Tokens right, without blanks, for the best run at the largest size.",
            "tokens in the input", [_length_panel(problem, records) for problem in largest],
        ),
        Plot("program-size", "By program size", each, "lines", by_lines, joined=False, logarithmic=True),
        Plot("time", "By time", each, "processor seconds", by_time, joined=False, logarithmic=True),
    ]  # fmt: skip
    plots = [replace(plot, panels=[panel for panel in plot.panels if any(panel.ours.values())]) for plot in plots]
    return [plot for plot in plots if plot.panels]


def _title(problem: Problem) -> str:
    return f"{problem.name} {problem.size}"


def _at_usual_count(problems: Sequence[Problem]) -> list[Problem]:
    """Each data set at one number of examples: that which most of its sizes were run with, or of those the largest."""
    kept = []
    for named in grouped(problems, lambda problem: problem.name).values():
        by_count = grouped(named, lambda problem: problem.examples or float("inf"))
        kept += by_count[max(by_count, key=lambda count: (len(by_count[count]), count))]
    return kept


def _mean_panels(
    problems: Iterable[Problem], title: Callable[[Problem], str], x: Callable[[Problem], float | str | None]
) -> list[Panel]:
    panels = []
    for name, members in grouped(problems, title).items():
        panels.append(panel := Panel(name))
        for problem in members:
            for method, runs in problem.by_method.items():
                seeds = scores(runs.best_configuration, "test")
                panel.ours.setdefault(method, []).append(Point(x(problem), fmean(seeds), (min(seeds), max(seeds))))
            for figure in problem.published:
                panel.published.setdefault(figure.label, []).append(Point(x(problem), figure.score))
    return panels


def _run_panel(problem: Problem, x: Callable[[Row], float | None], sized: bool = False) -> Panel:
    panel = Panel(_title(problem))
    for method, runs in problem.by_method.items():
        rows = runs.rows[:: 1 + len(runs.rows) // _MOST_POINTS]
        panel.ours[method] = [Point(x(row), y) for row in rows if x(row) for y in scores([row], "test")]
    for figure in problem.published:
        panel.published[figure.label] = [Point(figure.lines if sized else None, figure.score)]
    return panel


def _length_panel(problem: Problem, records: Mapping[str, Record]) -> Panel:
    panel = Panel(_title(problem))
    for method, runs in problem.by_method.items():
        if len(shares := records[runs.best["folder"]]["by_length"]) > 1:
            panel.ours[method] = [Point(int(length), shares[length]) for length in sorted(shares, key=int)]
    return panel


def plot_svg(plot: Plot) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text stays text, for the browser's fonts to draw
        text = io.StringIO()
        _figure(plot).savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def _figure(plot: Plot) -> Figure:
    panels = plot.panels[:MOST_PANELS]
    across = plot.across if plot.across and 1 < plot.across <= 4 else {4: 2, 7: 4, 8: 4}.get(len(panels), 3)
    across = min(across, len(panels))
    down = math.ceil(len(panels) / across)
    width, height = (9, 3) if len(panels) == 1 else (9 / across, 2.15)
    bottom = 1.6 if any(_is_crowded(_categories(panel)) for panel in panels) else 0.5
    tall = height * down + bottom
    figure = Figure((width * across, tall))
    figure.set_layout_engine("none")  # an automatic layout takes longer than the drawing
    figure.subplots_adjust(0.075, bottom / tall, 0.98, 1 - 0.65 / tall, wspace=0.25, hspace=0.42)
    styles = _styles(panels)
    for number, panel in enumerate(panels):
        axes = figure.add_subplot(down, across, number + 1)
        _draw(axes, plot, panel, styles)
        axes.set_ylabel("test, %" if number % across == 0 else "")
        axes.set_xlabel(plot.x_title if number + across >= len(panels) else "")
    line: dict[str, Any] = {} if plot.joined else {"linestyle": "none"}
    horizontal = {name for panel in panels for name, points in panel.published.items() if points[0].x is None}
    handles = [Line2D([], [], **style | ({} if name in horizontal else line)) for name, style in styles.items()]
    figure.legend(handles, list(styles), loc="upper center", ncols=min(6, len(styles)), frameon=False)
    return figure


def _styles(panels: Sequence[Panel]) -> dict[str, dict[str, Any]]:
    styles: dict[str, dict[str, Any]] = {}
    for name in sorted({name for panel in panels for name, points in panel.ours.items() if points}):
        colour, marker = _METHODS[name.split(",")[0]]
        styles[name] = {"color": colour, "marker": marker, "markersize": 5, "linewidth": 1.2}
        styles[name] |= {"markerfacecolor": "none"} if name in _METHODS else {"linestyle": "--"}
    others = dict.fromkeys(name for panel in panels for name in panel.published)
    for name, (marker, dashes) in zip(others, _PUBLISHED):
        styles[name] = {"color": "black", "marker": marker, "linestyle": dashes, "linewidth": 1, "markersize": 6}
    return styles


def _draw(axes: Axes, plot: Plot, panel: Panel, styles: dict[str, dict[str, Any]]) -> None:
    series = {name: points for name, points in (panel.ours | panel.published).items() if points}
    xs = list(dict.fromkeys(point.x for points in series.values() for point in points if point.x is not None))
    names = _categories(panel)
    for name, points in series.items():
        style = styles[name]
        if points[0].x is None:
            axes.axhline(100 * points[0].y, **style).set_marker("none")
            continue
        beside = (list(styles).index(name) - (len(styles) - 1) / 2) * (0.05 if plot.joined else 0.12)
        places: list[Any] = [names.index(p.x) + beside if isinstance(p.x, str) else p.x for p in points]
        style = style | ({"markevery": 1 + len(points) // _MOST_MARKED} if plot.joined else {"linestyle": "none"})
        axes.plot(places, [100 * point.y for point in points], **style)
        _error_bars(axes, places, points, style["color"])
    axes.set_title(_label(panel.title))
    _fit_y(axes)
    if names:
        tilt: dict[str, Any] = {"rotation": 45, "ha": "right"} if _is_crowded(names) else {}
        axes.set_xticks(range(len(names)), list(map(_label, names)), **tilt)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif plot.logarithmic and xs:
        _logarithmic_x(axes, [x for x in xs if not isinstance(x, str)])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _categories(panel: Panel) -> list[str]:
    """The labels along the x axis, or none if it is numerical."""
    return list(dict.fromkeys(p.x for points in panel.ours.values() for p in points if isinstance(p.x, str)))


def _is_crowded(names: Sequence[str]) -> bool:
    return len(names) * max(map(len, names), default=0) > 110


def _error_bars(axes: Axes, places: Sequence[float], points: Sequence[Point], colour: str) -> None:
    for place, point in zip(places, points):
        if point.span is not None and point.span[0] < point.span[1]:
            axes.plot([place] * 2, [100 * end for end in point.span], color=colour, linewidth=0.9, alpha=0.7)


def _fit_y(axes: Axes) -> None:
    """Makes the y axis span at least two percentage points, so that a tiny difference does not look large."""
    low, high = max(0, axes.dataLim.y0), min(100, axes.dataLim.y1)
    low = min(low, high - 2)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylim(low - 0.08 * (high - low), high + 0.08 * (high - low))
    axes.set_yticks(
        [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]
    )


def _logarithmic_x(axes: Axes, xs: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xlim(min(xs) / 1.6, max(xs) * 1.6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(xs) < 30 * min(xs) else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / 1000:g}k" if x >= 1000 else f"{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _label(text: str) -> str:
    text = printable(text.strip())
    return text if len(text) <= _LONGEST_LABEL else f"{text[:12]}…{text[13 - _LONGEST_LABEL :]}"
