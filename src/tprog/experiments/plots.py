"""Drawing a plot as SVG. A series has a marker of its own as well as a colour."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from tprog.errors import printable
from tprog.experiments.series import MOST_PANELS, Panel, Plot, Point

_METHODS = {
    "gradient": ("#d55e00", "o"),
    "refined": ("#0072b2", "s"),
    "search": ("#009e73", "^"),
    "transformer": ("#b0559a", "D"),
}
_PUBLISHED = (("x", "--"), ("+", ":"), ("1", "-."), ("2", (0, (1, 3))), ("3", (0, (5, 3))))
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
    bottom = 1.6 if any(_is_crowded(_names(panel)) for panel in panels) else 0.5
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
    levels = {name for panel in panels for name, points in panel.published.items() if points[0].x is None}
    handles = [Line2D([], [], **style | ({} if name in levels else line)) for name, style in styles.items()]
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
    names = _names(panel)
    for name, points in series.items():
        style = styles[name]
        if points[0].x is None:
            axes.axhline(100 * points[0].y, **style).set_marker("none")
            continue
        beside = (list(styles).index(name) - (len(styles) - 1) / 2) * (0.05 if plot.joined else 0.12)
        places: list[Any] = [names.index(p.x) + beside if isinstance(p.x, str) else p.x for p in points]
        style = style | ({"markevery": 1 + len(points) // _MOST_MARKED} if plot.joined else {"linestyle": "none"})
        axes.plot(places, [100 * point.y for point in points], **style)
        _bars(axes, places, points, style["color"])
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


def _names(panel: Panel) -> list[str]:
    """Those along an axis that is not one of numbers."""
    return list(dict.fromkeys(p.x for points in panel.ours.values() for p in points if isinstance(p.x, str)))


def _is_crowded(names: Sequence[str]) -> bool:
    return len(names) * max(map(len, names), default=0) > 110


def _bars(axes: Axes, places: Sequence[float], points: Sequence[Point], colour: str) -> None:
    for place, point in zip(places, points):
        if point.span is not None and point.span[0] < point.span[1]:
            axes.plot([place] * 2, [100 * end for end in point.span], color=colour, linewidth=0.9, alpha=0.7)


def _fit_y(axes: Axes) -> None:
    """At least two points tall, so that a hundredth of a point does not look like a gulf."""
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
