"""A sweep's plots: the points that each shows, and its drawing as SVG."""

import io
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from tprog.errors import printable
from tprog.experiments.comparison import Panel, Problem, data_axes
from tprog.experiments.records import Record
from tprog.experiments.tables import MEANS, shown

MOST_PANELS = 24

# Each series has its own marker as well as its colour, so that a plot reads in greyscale.
_METHODS = {
    "gradient": ("#d55e00", "o"),
    "refined": ("#0072b2", "s"),
    "search": ("#009e73", "^"),
    "transformer": ("#b0559a", "D"),
}
_DASHES = ("--", ":", "-.")
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.2,
    "lines.markerfacecolor": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tprog",
}
_LONGEST_LABEL, _MOST_MARKED, _MOST_UPRIGHT = 40, 20, 4


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    x_title: str
    panels: Sequence[Panel]
    note: str = MEANS
    scale: str = "categories"  # or "linear", or "log" for points that no line joins


def further_plots(problems: Sequence[Problem], records: Mapping[str, Record]) -> list[Plot]:
    """Those that are not along a setting, where there is anything to show. `records` are by folder name."""
    axes, lengths, lines, seconds = data_axes(problems), [], [], []
    for problem in {problem.name: problem for problem in problems}.values():  # the last is the largest
        lines.append(Panel(title := problem.title(axes)).add(problem, "lines"))
        seconds.append(Panel(title).add(problem, "cpu_seconds"))
        lengths.append(panel := Panel(title))
        for method, runs in problem.by_method.items():
            if len(shares := records[runs.best["folder"]]["by_length"]) > 1:
                panel.series[method] = [(int(length), [share]) for length, share in shares.items()]
    largest = " Each data set is at its largest size."
    plots = [
        Plot("length", "By input length", "tokens in the input", lengths, "The best run." + largest, "linear"),
        Plot("program-size", "By program size", "lines", lines, "Every run." + largest, "log"),
        Plot("time", "By time", "processor seconds", seconds, "Every run." + largest, "log"),
    ]
    return [replace(plot, panels=kept) for plot in plots if (kept := [panel for panel in plot.panels if panel.values])]


def plot_svg(plot: Plot) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text stays text, for the browser's fonts to draw
        text = io.StringIO()
        _figure(plot).savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()


def _figure(plot: Plot) -> Figure:
    panels = plot.panels[:MOST_PANELS]
    across = min(3, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure((9, 2.1 * down + 1), layout="constrained")
    styles, handles = _styles(name for panel in panels for name in panel.series), dict[str, Any]()
    for number, panel in enumerate(panels):
        handles |= _draw(figure.add_subplot(down, across, number + 1), plot, panel, styles)
    figure.supxlabel(plot.x_title, size=9)
    figure.supylabel("test, %", size=9)
    figure.legend(handles.values(), handles.keys(), loc="outside upper center", ncols=5, frameon=False)
    return figure


def _styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A method keeps its colour under every recipe, and published figures are black."""
    styles = {}
    for number, name in enumerate(dict.fromkeys(names)):
        colour, marker = _METHODS.get(name.split(",")[0], ("black", "x+1234"[number % 6]))
        styles[name] = {
            "color": colour,
            "marker": marker,
            "linestyle": "-" if name in _METHODS else _DASHES[number % 3],
        }
    return styles


def _draw(axes: Axes, plot: Plot, panel: Panel, styles: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Returns a line of each series, for the legend. A bar runs from the least of the seeds to the most."""
    values, lines = panel.values, {}
    for number, (name, points) in enumerate(panel.series.items()):
        style, found = styles[name], []
        for value, seeds in points:
            if value is None:
                lines[name] = axes.axhline(100 * fmean(seeds), color=style["color"], linestyle=style["linestyle"])
            else:
                beside = 0.04 * (number - (len(panel.series) - 1) / 2)
                place = values.index(value) + beside if plot.scale == "categories" else value
                found.append((place, 100 * fmean(seeds), 100 * min(seeds), 100 * max(seeds)))
        if found:
            places, means, least, most = zip(*sorted(found))
            style = style | (
                {"linestyle": ""} if plot.scale == "log" else {"markevery": 1 + len(found) // _MOST_MARKED}
            )
            [lines[name]] = axes.plot(places, means, **style)
            axes.vlines(places, least, most, style["color"], alpha=0.6)
    axes.set_title(_label(panel.title))
    low, high = axes.dataLim.intervaly
    low = min(low, high - 2)  # so that a tiny difference does not look large
    axes.set_ylim(low - 0.06 * (high - low), high + 0.06 * (high - low))
    if plot.scale == "categories":
        tilt = 30 if len(values) > _MOST_UPRIGHT else 0
        axes.set_xticks(range(len(values)), [_label(shown(value)) for value in values], rotation=tilt)
        axes.set_xlim(-0.5, len(values) - 0.5)
    elif plot.scale == "log":
        axes.set(xscale="log", xlim=(max(values[0], 0.01) / 1.6, values[-1] * 1.6 + 0.01))
        axes.xaxis.set(major_formatter="{x:,g}", minor_formatter=NullFormatter())
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if values[-1] < 30 * values[0] else (1,)))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return lines


def _label(text: str) -> str:
    text = printable(text.strip())
    return text if len(text) <= _LONGEST_LABEL else f"{text[:12]}…{text[13 - _LONGEST_LABEL :]}"
