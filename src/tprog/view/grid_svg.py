"""A grid as inline SVG. Cells are drawn in a space of one unit each, which keeps the paths short."""

from collections import defaultdict
from collections.abc import Sequence

from markupsafe import Markup, escape

from tprog.budget import spend
from tprog.view.grid_layout import Text, lay_out
from tprog.view.grids import Grid
from tprog.view.wording import runs


def grid_svg(grid: Grid, description: str, compact: bool = False) -> Markup:
    spend()
    layout = lay_out(grid, compact)
    return Markup(
        f'<svg class="grid" role="img" aria-label="{escape(description)}" width="{layout.width}" '
        f'height="{layout.height}" viewBox="0 0 {layout.width} {layout.height}">'
        f'<g class="cells" data-columns="{len(grid.columns.labels)}" '
        f'transform="translate({layout.left} {layout.top}) scale({layout.cell})">{"".join(_cells(grid))}</g>'
        f"{''.join(map(_text, layout.texts))}</svg>"
    )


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


def _text(text: Text) -> str:
    place = f'transform="translate({text.x} {text.y})rotate(-90)"' if text.turned else f'x="{text.x}" y="{text.y}"'
    whole = "" if text.shown == text.words else f"<title>{escape(text.words)}</title>"
    return f'<text class="{text.kind} {text.anchor}" {place}>{escape(text.shown)}{whole}</text>'
