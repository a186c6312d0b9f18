"""Draws grids and circuits with Matplotlib. No pyplot state is read or changed."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from tprog.program import Head, Pairs
from tprog.program.trace import Trace
from tprog.view.canvas import INK, SOFT, Canvas, characters
from tprog.view.circuit import NODE_HEIGHT, Circuit, Edge
from tprog.view.grid_layout import GridLayout, lay_out
from tprog.view.grids import Grid, attention_grid, residual_grid, table_rows
from tprog.view.operations import caption_of
from tprog.view.stages import stages_of
from tprog.view.wording import shortened, show_all, visible

_TONES = {
    "input": (SOFT, "#eef0f3"),
    "embedding": ("#17724a", "#e4f4eb"),
    "attention": ("#2a5fc4", "#e9f0fd"),
    "mlp": ("#7a48b8", "#f3edfb"),
    "output": (INK, "white"),
}
_GROUND, _WIRE = "#eef0f3", "#8a94a1"
_ROW_WIDTH = 1100
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_FONTS: dict[str, dict[str, Any]] = {
    "label": {},
    "mark": {"size": 8.5, "color": SOFT},
    "number": {"size": 9, "color": SOFT, "mono": False, "style": "italic"},
    "title": {"color": SOFT},
}


def plot_attention(trace: Trace, titles: Mapping[str, str]) -> Figure:
    """`titles` has the heads to draw, by name."""
    operations = {operation.name: operation for operation in trace.program.operations}
    layers = {name: stage.layer for stage in stages_of(trace.program) for name in stage.variables}
    heads = [head for name in titles if isinstance(head := operations[name], Head)]
    headings = [shortened(f"Layer {layers[name]}: {visible(title)}", 56) for name, title in titles.items()]
    grids = [attention_grid(trace, head) for head in heads]
    layouts = [lay_out(grid, False, characters) for grid in grids]
    width = max(300, *(layout.width for layout in layouts), *(8 * characters(heading) for heading in headings))
    captions = [_caption(trace, head, int(width / 6.8)) for head in heads]
    top = 28 + 16 * max(map(len, captions)) + max(layout.top for layout in layouts)
    across = min(len(heads), max(1, int(_ROW_WIDTH // width)))
    canvas, pitch = Canvas(), top + max(layout.height - layout.top for layout in layouts) + 30
    for index, (heading, grid, layout, caption) in enumerate(zip(headings, grids, layouts, captions)):
        x, y = index % across * (width + 30), index // across * pitch
        canvas.write(x, y + 7, heading, 13, weight="bold")
        for number, line in enumerate(caption):
            canvas.write(x, y + 27 + 16 * number, line)
        _grid(canvas, grid, layout, x, y + top - layout.top, _TONES["attention"][0])
    height = -(-len(heads) // across) * pitch - 12
    canvas.write(0, height, _legend(grids), mono=False, color=_TONES["attention"][0])
    return canvas.finish(max(across * (width + 30) - 30, 6 * len(_legend(grids))), height + 4)


def _caption(trace: Trace, head: Head, room: int) -> list[str]:
    caption = caption_of(head)
    lines = [line for words in (caption.action, caption.predicate) for line in textwrap.wrap(words, room)]
    for table in head.parts:
        if isinstance(table, Pairs):
            rows = [f"{show_all([query])}→{show_all(keys, ',') or '∅'}" for query, keys in table_rows(trace, table)]
            lines += textwrap.wrap(f"table: {'  '.join(rows)}", room, max_lines=4, placeholder=" …")
    return lines


def _legend(grids: Sequence[Grid]) -> str:
    parts = ["■ read"]
    parts += ["• matches, not closest"] * any(any(grid.dotted) for grid in grids)
    parts += ["× no match: position 0"] * any(any(grid.crossed) for grid in grids)
    return "    ".join(parts)


def plot_residual(trace: Trace) -> Figure:
    canvas = Canvas()
    x = y = widest = tallest = 0.0
    for stage in stages_of(trace.program):
        for index, name in enumerate(stage.variables):
            grid, title = residual_grid(trace, name), "" if index else stage.title
            layout, label = lay_out(grid, True, characters), shortened(visible(name), 28)
            width, tone = max(layout.width, 7.4 * characters(label), 6 * len(title)), _TONES[stage.kind][0]
            if x and x + width > _ROW_WIDTH:
                x, y, tallest = 0, y + tallest + 24, 0
            canvas.write(x, y + 6, title, mono=False, color=SOFT)
            canvas.axes.plot([x, x + width], [y + 18] * 2, color=tone, linewidth=1.2, solid_capstyle="butt")
            canvas.write(x, y + 30, label, 12)
            _grid(canvas, grid, layout, x, y + 42, tone)
            widest, tallest = max(widest, x + width), max(tallest, 42 + layout.height)
            x += width + 16
    return canvas.finish(widest, y + tallest)


def _grid(canvas: Canvas, grid: Grid, layout: GridLayout, x: float, y: float, tone: str) -> None:
    left, top, cell = x + layout.left, y + layout.top, layout.cell
    for text in layout.texts:
        style: dict[str, Any] = _FONTS[text.kind] | {"ha": _ALIGNMENTS[text.anchor], "rotation": 90 * text.turned}
        canvas.write(x + text.x, y + text.y, text.shown, **style)

    def boxes(chosen: Sequence[Sequence[int]], low: float, high: float) -> list[list[tuple[float, float]]]:
        corners = ((low, low), (high, low), (high, high), (low, high))
        return [
            [(left + (column + dx) * cell, top + (row + dy) * cell) for dx, dy in corners]
            for row, columns in enumerate(chosen)
            for column in columns
        ]

    ground = [range(row + 1 if grid.causal else len(grid.columns.labels)) for row in range(len(grid.filled))]
    for chosen, colour in ((ground, _GROUND), (grid.filled, tone)):
        canvas.axes.add_collection(PolyCollection(boxes(chosen, 0.04, 0.96), facecolors=colour, linewidths=0))
    crosses = [line for a, b, c, d in boxes(grid.crossed, 0.3, 0.7) for line in ((a, c), (b, d))]
    canvas.axes.add_collection(LineCollection(crosses, colors=tone, linewidths=1.3))
    if dots := [corners[0] for corners in boxes(grid.dotted, 0.5, 0.5)]:
        canvas.axes.plot(*zip(*dots), marker="o", linestyle="none", color=tone, markersize=0.18 * cell)


def plot_circuit(circuit: Circuit) -> Figure:
    canvas = Canvas()
    for stage, y in circuit.stages:
        title = "\n".join(stage.title.rsplit(" ", 1))
        canvas.write(0, y, title, mono=False, color=SOFT, va="center")
    for edge in circuit.edges:
        dashes = "solid" if edge.carries else "dashed"
        canvas.axes.add_patch(PathPatch(_curve(edge), fill=False, edgecolor=_WIRE, linewidth=0.9, linestyle=dashes))
    for node in circuit.nodes:
        tone, wash = _TONES[node.kind]
        corner = (node.x - node.width / 2, node.y - NODE_HEIGHT / 2)
        shape = f"round,pad=0,rounding_size={18 if node.kind == 'attention' else 6}"
        canvas.axes.add_patch(FancyBboxPatch(corner, node.width, NODE_HEIGHT, shape, fc=wash, ec=tone, linewidth=0.8))
        canvas.write(node.x, node.y - 7 * bool(node.caption), node.label, 12, ha="center")
        canvas.write(node.x, node.y + 9, node.caption, 10, mono=False, color=SOFT, ha="center")
    if all(edge.carries for edge in circuit.edges):
        return canvas.finish(circuit.width, circuit.height)
    canvas.write(0, circuit.height + 12, "solid: value    dashed: key or query", mono=False, color=SOFT)
    return canvas.finish(circuit.width, circuit.height + 16)


def _curve(edge: Edge) -> Path:
    vertices, codes = [], []
    for (x1, y1), (x2, y2) in zip(edge.points[::2], edge.points[1::2]):
        vertices += [(x1, y1), (x1, (y1 + y2) / 2), (x2, (y1 + y2) / 2), (x2, y2)]
        codes += [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4]
    return Path(vertices, [Path.MOVETO, *codes[1:]])
