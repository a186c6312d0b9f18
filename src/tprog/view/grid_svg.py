"""A grid as inline SVG. Cells are drawn in a space of one unit each, which keeps the paths short."""

from collections import defaultdict
from collections.abc import Sequence

from markupsafe import Markup, escape
from rich.cells import cell_len

from tprog.budget import spend
from tprog.program import Mark
from tprog.view.grids import Axis, Grid
from tprog.view.wording import runs, shortened

_CHARACTER = 6.7  # the width of one, in the labels' monospaced font
_TITLE = 20
_GAP = 6
_LONGEST_LABEL = 24


def grid_svg(grid: Grid, description: str, compact: bool = False) -> Markup:
    rows, columns = len(grid.rows.labels), len(grid.columns.labels)
    size = max(rows, columns)
    spend()
    cell = (18 if rows <= 12 else 16) if compact else 24 if size <= 10 else 18 if size <= 20 else 16
    numbers = round(_CHARACTER * len(str(rows - 1))) + _GAP + 3 * (not compact) if grid.rows.numbered else 0
    left = _TITLE * bool(grid.rows.title) + _extent(grid.rows) + numbers
    # Blocks that stand side by side keep their rows level, so their labels hang below.
    top = 0 if compact else _TITLE * bool(grid.columns.title) + _extent(grid.columns, cell) + 15 * grid.columns.numbered
    below = _extent(grid.columns, cell) if compact else 0
    width = left + max(columns * cell, round(_CHARACTER * cell_len(grid.columns.title))) + 2
    height = top + max(rows * cell, round(_CHARACTER * cell_len(grid.rows.title))) + below + 2
    parts = [
        f'<g class="cells" data-columns="{columns}" transform="translate({left} {top}) scale({cell})">',
        *_cells(grid),
        "</g>",
        *_row_labels(grid.rows, left, top, cell, numbers),
        *_column_labels(grid.columns, left, top + rows * cell if compact else top, cell, compact),
    ]
    if grid.rows.numbered and grid.columns.numbered:
        parts.append(f'<text class="n end" x="{left - 5}" y="{top - 9}">pos</text>')
    return Markup(
        f'<svg class="grid" role="img" aria-label="{escape(description)}" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}">{"".join(parts)}</svg>'
    )


def _extent(axis: Axis, upright_within: int = 0) -> int:
    widest = max((_width(label) for label in axis.labels), default=0)
    return round(widest if widest > upright_within else 12) + _GAP if widest else 0


def _width(label: str) -> float:
    if label in Mark.__members__:
        return 5.4 * len(label)
    return _CHARACTER * min(cell_len(label), _LONGEST_LABEL)


def _cells(grid: Grid) -> list[str]:
    rows, columns = len(grid.rows.labels), len(grid.columns.labels)
    ground = "M0 0" + "h1v1" * rows + "H0z" if grid.causal else f"M0 0h{columns}v{rows}H0z"
    filled = "".join(
        f"M{first} {row}h{last - first + 1}v1H{first}z"
        for row, chosen in enumerate(grid.filled)
        for first, last in runs(chosen)
    )
    lines = "".join(f"M0 {row}h{columns}" for row in range(1, rows))
    lines += "".join(f"M{column} 0v{rows}" for column in range(1, columns))
    paths = {
        "ground": ground,
        "filled": filled,
        "lines": lines,
        "dotted": _dots(grid.dotted),
        "crossed": "".join(f"M.3 {row}.3l.4.4m0-.4l-.4.4" for row, chosen in enumerate(grid.crossed) if chosen),
    }
    drawn = [f'<path class="{kind}" d="{path}"/>' for kind, path in paths.items() if path]
    return [drawn[0], *_shaded(grid.shades), *drawn[1:]]


def _shaded(shades: Sequence[Sequence[float]]) -> list[str]:
    """One path for each twentieth of full colour."""
    paths = defaultdict[int, str](str)
    for row, cells in enumerate(shades):
        for column, shade in enumerate(cells):
            paths[round(20 * shade)] += f"M{column} {row}h1v1H{column}z"
    return [f'<path class="filled" fill-opacity="{level / 20}" d="{path}"/>' for level, path in paths.items() if level]


def _dots(dotted: Sequence[Sequence[int]]) -> str:
    """A line through each run of cells, which the style sheet dashes into one dot a cell."""
    return "".join(f"M{first}.5 {row}.5H{last}.6" for row, chosen in enumerate(dotted) for first, last in runs(chosen))


def _row_labels(axis: Axis, left: int, top: int, cell: int, numbers: int) -> list[str]:
    parts = ['<g class="ends">']
    for index, label in enumerate(axis.labels):
        y = top + index * cell + cell // 2
        if axis.numbered:
            parts.append(f'<text class="n" x="{left - 5}" y="{y}">{index}</text>')
        parts.append(_label(label, f'x="{left - numbers - 5}" y="{y}"'))
    title = f'<text class="title" transform="translate(7 {top})rotate(-90)">{escape(axis.title)}</text>'
    return [*parts, title if axis.title else "", "</g>"]


def _column_labels(axis: Axis, left: int, edge: int, cell: int, below: bool) -> list[str]:
    parts = [f'<text class="title" x="{left}" y="7">{escape(axis.title)}</text>' if axis.title else ""]
    parts.append('<g class="middles">')
    near = edge + 4 if below else edge - 4 - 15 * axis.numbered
    upright = axis.upright(lambda label: _width(label) <= cell)
    for index, label in enumerate(axis.labels):
        x = left + index * cell + cell // 2
        if axis.numbered and (index < 100 or index % 2 == 0):
            parts.append(f'<text class="n" x="{x}" y="{edge - 9}">{index}</text>')
        if upright[index]:
            parts.append(_label(label, f'x="{x}" y="{near + 6 if below else near - 6}"'))
        else:
            parts.append(_label(label, f'transform="translate({x} {near})rotate(-90)"', "end" if below else "start"))
    return [*parts, "</g>"]


def _label(label: str, place: str, anchor: str = "") -> str:
    if not label:
        return ""
    classes = f"{anchor} {'mark' if label in Mark.__members__ else ''}".strip()
    short = shortened(label, _LONGEST_LABEL)
    whole = "" if short == label else f"<title>{escape(label)}</title>"
    style = f' class="{classes}"' if classes else ""
    return f"<text{style} {place}>{escape(short)}{whole}</text>"
