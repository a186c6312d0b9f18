"""Draws grids and circuits with Matplotlib. No pyplot state is read or changed."""

import textwrap
from collections.abc import Sequence

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path

from tprog.program import Head, Mark, Pairs
from tprog.program.trace import Trace
from tprog.view.canvas import INK, SOFT, Canvas, text_width
from tprog.view.circuit import NODE_HEIGHT, Circuit, Edge
from tprog.view.grids import Axis, Grid, attention_grid, residual_grid, table_rows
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
_LONGEST_LABEL = 24


def plot_attention(trace: Trace, names: Sequence[str]) -> Figure:
    operations = {operation.name: operation for operation in trace.program.operations}
    layers = {name: stage.layer for stage in stages_of(trace.program) for name in stage.variables}
    heads = [head for name in names if isinstance(head := operations[name], Head)]
    grids = [attention_grid(trace, head) for head in heads]
    size = len(grids[0].filled)
    cell = 22 if size <= 12 else 16
    left = 42 + max(_extent(grid.rows) for grid in grids)
    width = max(left + size * cell, 300)
    captions = [_caption(trace, head, int(width / 6.8)) for head in heads]
    top = 72 + 16 * max(map(len, captions)) + max(_extent(grid.columns, cell) for grid in grids)
    across = min(len(heads), max(1, int(_ROW_WIDTH // width)))
    tall = max(size * cell, *(text_width(shortened(grid.rows.title, 30)) for grid in grids))
    canvas, pitch = Canvas(), top + tall + 30
    for index, (head, grid, caption) in enumerate(zip(heads, grids, captions)):
        x, y = index % across * (width + 30), index // across * pitch
        canvas.write(x, y + 7, shortened(f"Layer {layers[head.name]}: {visible(head.name)}", 36), 13, weight="bold")
        for number, line in enumerate(caption):
            canvas.write(x, y + 27 + 16 * number, line)
        _cells(canvas, grid, x + left, y + top, cell, _TONES["attention"][0])
        _attention_labels(canvas, grid, x + left, y + top, cell)
    height = -(-len(heads) // across) * pitch - 12
    canvas.write(0, height, _legend(grids), mono=False, color=_TONES["attention"][0])
    return canvas.finish(max(across * (width + 30) - 30, 6 * len(_legend(grids))), height + 4)


def _caption(trace: Trace, head: Head, characters: int) -> list[str]:
    caption = caption_of(head)
    lines = [line for words in (caption.action, caption.predicate) for line in textwrap.wrap(words, characters)]
    for table in head.parts:
        if isinstance(table, Pairs):
            rows = [f"{show_all([query])}→{show_all(keys, ',') or '∅'}" for query, keys in table_rows(trace, table)]
            lines += textwrap.wrap(f"table: {'  '.join(rows)}", characters, max_lines=4, placeholder=" …")
    return lines


def _legend(grids: Sequence[Grid]) -> str:
    parts = ["■ read"]
    parts += ["• matches, not closest"] * any(any(grid.dotted) for grid in grids)
    parts += ["× no match: position 0"] * any(any(grid.crossed) for grid in grids)
    return "    ".join(parts)


def _attention_labels(canvas: Canvas, grid: Grid, left: float, top: float, cell: int) -> None:
    upright = grid.columns.upright(lambda label: _width(label) <= cell)
    for index, (query, key) in enumerate(zip(grid.rows.labels, grid.columns.labels)):
        x, y = left + (index + 0.5) * cell, top + (index + 0.5) * cell
        _number(canvas, left - 5, y, index, "right")
        _number(canvas, x, top - 8, index, "center")
        _label(canvas, left - 24, y, query, ha="right")
        if upright[index]:
            _label(canvas, x, top - 24, key, ha="center")
        else:
            _label(canvas, x, top - 18, key, rotation=90)
    canvas.write(left, top - 32 - _extent(grid.columns, cell), shortened(grid.columns.title, 36), color=SOFT)
    canvas.write(
        left - 36 - _extent(grid.rows), top, shortened(grid.rows.title, 30), color=SOFT, rotation=90, ha="right"
    )


def plot_residual(trace: Trace) -> Figure:
    canvas, cell = Canvas(), 16
    x = y = widest = tallest = 0.0
    for stage in stages_of(trace.program):
        for index, name in enumerate(stage.variables):
            grid, title = residual_grid(trace, name), "" if index else stage.title
            rows, label = len(grid.filled), shortened(visible(name), 28)
            width = max(len(grid.columns.labels) * cell, text_width(label, 12), 6 * len(title))
            if x and x + width > _ROW_WIDTH:
                x, y, tallest = 0, y + tallest + 24, 0
            if not x:
                x = 20
                for row in range(rows):
                    _number(canvas, x - 6, y + 42 + (row + 0.5) * cell, row, "right")
            tone = _TONES[stage.kind][0]
            canvas.write(x, y + 6, title, mono=False, color=SOFT)
            canvas.axes.plot([x, x + width], [y + 18] * 2, color=tone, linewidth=1.2, solid_capstyle="butt")
            canvas.write(x, y + 30, label, 12)
            _cells(canvas, grid, x, y + 42, cell, tone)
            _value_labels(canvas, grid.columns, x, y + 42 + rows * cell, cell)
            widest, tallest = max(widest, x + width), max(tallest, 46 + rows * cell + _extent(grid.columns, cell))
            x += width + 16
    return canvas.finish(widest, y + tallest)


def _value_labels(canvas: Canvas, axis: Axis, left: float, bottom: float, cell: int) -> None:
    upright = axis.upright(lambda label: _width(label) <= cell)
    for index, label in enumerate(axis.labels):
        if upright[index]:
            _label(canvas, left + (index + 0.5) * cell, bottom + 10, label, ha="center")
        else:
            _label(canvas, left + (index + 0.5) * cell, bottom + 4, label, rotation=90, ha="right")


def _cells(canvas: Canvas, grid: Grid, left: float, top: float, cell: int, tone: str) -> None:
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


def _width(label: str) -> float:
    return text_width(shortened(label, _LONGEST_LABEL), 8.5 if label in Mark.__members__ else 11)


def _extent(axis: Axis, upright_within: int = 0) -> float:
    widest = max(map(_width, axis.labels))
    return widest if widest > upright_within else 12


def _label(canvas: Canvas, x: float, y: float, label: str, **style: object) -> None:
    size, colour = (8.5, SOFT) if label in Mark.__members__ else (11, INK)
    canvas.write(x, y, shortened(label, _LONGEST_LABEL), size, mono=True, color=colour, **style)


def _number(canvas: Canvas, x: float, y: float, position: int, align: str) -> None:
    canvas.write(x, y, str(position), 9 if position < 100 else 7, mono=False, color=SOFT, ha=align, style="italic")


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
