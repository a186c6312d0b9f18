"""Draws grids and circuits with Matplotlib, in pixels from the top left. No pyplot state is read or changed."""

import io
import textwrap
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox

from tprog.program import Head, Mark, Pairs
from tprog.program.trace import Trace
from tprog.view.circuit import NODE_HEIGHT, CircuitDiagram
from tprog.view.grids import Grid, attention_grid, residual_grid, table_rows
from tprog.view.operations import caption_of
from tprog.view.stages import layered_heads, stages_of
from tprog.view.wording import shortened, show_all, visible

INK, SOFT = "#1e242c", "#5c6673"
_POINTS_PER_PIXEL = 0.72
_ROW_WIDTH, _GAP = 1100, 22
_PLAIN: dict[str, Any] = {
    "color": INK,
    "va": "center_baseline",
    "rotation_mode": "anchor",
    "parse_math": False,
    "usetex": False,
}
_MONO, _SANS = "DejaVu Sans Mono", "DejaVu Sans"  # Matplotlib ships both

_GROUND, _WIRE, _BLUE = "#eef0f3", "#8a94a1", "#2a5fc4"
_TONES = {
    "input": (SOFT, _GROUND),
    "embedding": ("#17724a", "#e4f4eb"),
    "attention": (_BLUE, "#e9f0fd"),
    "mlp": ("#7a48b8", "#f3edfb"),
    "output": (INK, "white"),
}


class _Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


class Canvas:
    """Each panel is drawn around its own origin. `finish` sets them side by side, by the room that they took."""

    def __init__(self) -> None:
        self.figure = _Picture((1, 1), 100, facecolor="white")
        self.figure.set_layout_engine("none")
        FigureCanvasAgg(self.figure)  # which measures text
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(100, 0))
        self.axes.set_axis_off()
        self._panels: list[tuple[Affine2D, Bbox]] = []

    def start_panel(self, width: float, height: float) -> None:
        """Its `box` starts at this size and grows with its text. `place` is the transform to draw in it with."""
        shift, self.box = Affine2D(), Bbox.from_bounds(0, 0, width, height)
        self.place = shift + self.axes.transData
        self._panels.append((shift, self.box))

    def draw(self, patch: Patch) -> None:
        self.axes.add_artist(patch).set_transform(self.place)

    def write(self, x: float, y: float, text: str, size: float = 11, *, mono: bool = True, **style: Any) -> None:
        """A character that no installed font holds is spelled out, not lost."""
        fonts = {char: _family_with(char) for char in text if not char.isascii()}
        text = "".join(char if fonts.get(char, _MONO) else ascii(char)[1:-1] for char in text)
        style |= {"family": [_MONO if mono else _SANS, *filter(None, dict.fromkeys(fonts.values()))]}
        if text:
            drawn = self.axes.text(x, y, text, size=size * _POINTS_PER_PIXEL, transform=self.place, **_PLAIN | style)
            self.box.set(Bbox.union([self.box, drawn.get_window_extent().transformed(self.place.inverted())]))

    def finish(self, legend: str = "", colour: str = SOFT) -> Figure:
        self.start_panel(0, 0)
        self.write(0, 0, legend, mono=False, color=colour)
        x = y = right = bottom = 0.0
        for shift, box in self._panels:
            if x and (x + box.width > _ROW_WIDTH or box is self.box):
                x, y = 0, bottom + _GAP * bool(box.height)
            shift.translate(x - box.xmin, y - box.ymin)
            right, bottom, x = max(right, x + box.width), max(bottom, y + box.height), x + box.width + _GAP
        self.axes.set(xlim=(-_GAP, right + _GAP), ylim=(bottom + _GAP, -_GAP))
        self.figure.set_size_inches((right + 2 * _GAP) / 100, (bottom + 2 * _GAP) / 100)
        return self.figure


@cache
def _family_with(char: str) -> str | None:
    regular = [font for font in font_manager.fontManager.ttflist if (font.weight, font.style) == (400, "normal")]
    regular.sort(key=lambda font: (font.name != _MONO, font.name != _SANS, font.name))
    # The "Last Resort" font has a placeholder for every character.
    return next((f.name for f in regular if "Last Resort" not in f.name and ord(char) in _glyphs(f.fname)), None)


@cache
def _glyphs(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):
        return frozenset()


def plot_attention(trace: Trace, titles: Mapping[str, str]) -> Figure:
    """`titles` has the heads to draw, by name."""
    canvas, heads = Canvas(), {head.name: (layer, head) for layer, head in layered_heads(trace.program)}
    captions = {name: _caption(trace, heads[name][1]) for name in titles}
    for name, title in titles.items():
        layer, head = heads[name]
        _grid(canvas, grid := attention_grid(trace, head), _BLUE, width=280)
        canvas.write(0, canvas.box.ymin - 10, grid.columns.title, color=SOFT)
        canvas.write(canvas.box.xmin - 12, 0, grid.rows.title, color=SOFT, ha="right", rotation=90)
        left, top = canvas.box.xmin, canvas.box.ymin - 16 * max(map(len, captions.values())) - 24
        canvas.write(left, top, shortened(f"Layer {layer}: {visible(title)}", 56), 13, weight="bold")
        for number, line in enumerate(captions[name]):
            canvas.write(left, top + 20 + 16 * number, line)
    return canvas.finish("■ read    • matches, not closest    × no match: position 0", _BLUE)


def _caption(trace: Trace, head: Head) -> list[str]:
    caption, room = caption_of(head), 44
    lines = textwrap.wrap(caption.action, room) + textwrap.wrap(caption.predicate, room)
    for table in head.parts:
        if isinstance(table, Pairs):
            rows = [f"{show_all([query])}→{show_all(keys, ',') or '∅'}" for query, keys in table_rows(trace, table)]
            lines += textwrap.wrap(f"table: {'  '.join(rows)}", room, max_lines=4, placeholder=" …")
    return lines


def plot_residual(trace: Trace) -> Figure:
    canvas = Canvas()
    for stage in stages_of(trace.program):
        for index, name in enumerate(stage.variables):
            _grid(canvas, residual_grid(trace, name), tone := _TONES[stage.kind][0])
            canvas.write(left := canvas.box.xmin, -12, shortened(visible(name), 28), 12)
            canvas.write(left, -36, " " if index else stage.title, mono=False, color=SOFT)
            canvas.axes.plot([left, canvas.box.xmax], [-24, -24], color=tone, linewidth=1.2, transform=canvas.place)
    return canvas.finish()


def _grid(canvas: Canvas, grid: Grid, tone: str, width: float = 0) -> None:
    """Starts a panel, whose origin is the top left corner of the cells."""
    rows, columns, cell = len(grid.rows.labels), len(grid.columns.labels), grid.cell
    canvas.start_panel(max(width, columns * cell), rows * cell)
    unseen = ~np.tri(rows, columns, dtype=bool) & grid.causal
    filled = np.ma.array([np.isin(range(columns), row) for row in grid.filled], mask=unseen)
    edges, colours = (cell * np.arange(count + 1) for count in (columns, rows)), ListedColormap([_GROUND, tone])
    canvas.axes.pcolormesh(*edges, filled, cmap=colours, vmin=0, vmax=1, ec="white", lw=0.5, transform=canvas.place)
    dots = [(column, row) for row, chosen in enumerate(grid.dotted) for column in chosen]
    for marker, places in ((".", dots), ("x", [(0, row) for row in grid.crossed])):
        canvas.axes.plot(*(np.reshape(places, (-1, 2)).T + 0.5) * cell, marker, color=tone, transform=canvas.place)

    def label(x: float, y: float, text: str, **style: Any) -> None:
        canvas.write(x, y, shortened(text, 24), 8.5 if text in Mark.__members__ else 11, **style)

    for row, text in enumerate(grid.rows.labels):
        canvas.write(-5, y := (row + 0.5) * cell, str(row), 9, color=SOFT, style="italic", ha="right")
        label(-14 - 6 * len(str(rows)), y, text, ha="right")
    for column, text in enumerate(grid.columns.labels):
        x, (y, outward) = (column + 0.5) * cell, (-19, -1) if grid.columns.title else (rows * cell + 4, 1)
        if grid.columns.numbered:
            canvas.write(x, -9, str(column), 9 if column < 100 else 7, color=SOFT, style="italic", ha="center")
        if grid.columns.is_turned(text):
            label(x, y, text, ha="left" if outward < 0 else "right", rotation=90)
        else:
            label(x, y + 6 * outward, text, ha="center")


def plot_circuit(circuit: CircuitDiagram) -> Figure:
    (canvas := Canvas()).start_panel(circuit.width, circuit.height)
    for stage, y in circuit.stages:
        canvas.write(0, y, "\n".join(stage.title.rsplit(" ", 1)), mono=False, color=SOFT, va="center")
    for edge in circuit.edges:
        codes = [Path.LINETO, *[Path.CURVE4] * 3] * len(edge.curves)
        path = Path(np.concatenate(edge.curves), [Path.MOVETO, *codes[1:]])
        canvas.draw(PathPatch(path, fill=False, ec=_WIRE, lw=0.9, ls="solid" if edge.carries else "dashed"))
    for node in circuit.nodes:
        tone, wash = _TONES[node.kind]
        corner = (node.x - node.width / 2, node.y - NODE_HEIGHT / 2)
        shape = f"round,pad=0,rounding_size={18 if node.kind == 'attention' else 6}"
        canvas.draw(FancyBboxPatch(corner, node.width, NODE_HEIGHT, shape, fc=wash, ec=tone, lw=0.8))
        canvas.write(node.x, node.y - 7 * bool(node.caption), node.label, 12, ha="center")
        canvas.write(node.x, node.y + 9, node.caption, 10, mono=False, color=SOFT, ha="center")
    return canvas.finish("solid: value    dashed: key or query" * any(not edge.carries for edge in circuit.edges))
