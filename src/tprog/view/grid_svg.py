"""A grid's cells as the paths of an SVG, in which each cell is one unit. The browser lays out the labels."""

from collections import defaultdict

from tprog.budget import spend
from tprog.view.grids import Grid
from tprog.view.wording import runs


def cell_paths(grid: Grid) -> list[tuple[str, float, str]]:
    """Each path's class, opacity and outline. Neighbouring cells are drawn as one, which keeps a page small."""
    spend()
    rows, columns = len(grid.rows.labels), len(grid.columns.labels)
    paths = defaultdict[tuple[str, float], str](str)
    paths["ground", 1] = "M0 0" + "h1v1" * rows + "H0z" if grid.causal else f"M0 0h{columns}v{rows}H0z"
    for row, shades in enumerate(grid.shades):
        for column, shade in enumerate(shades):
            paths["filled", round(20 * shade) / 20] += f"M{column} {row}h1v1H{column}z"
    for row, chosen in enumerate(grid.filled):
        paths["filled", 1] += "".join(f"M{first} {row}H{last + 1}v1H{first}z" for first, last in runs(chosen))
    paths["lines", 1] = "".join(f"M0 {at}h{columns}M{at} 0v{rows}" for at in range(1, max(rows, columns)))
    for row, chosen in enumerate(grid.dotted):  # the style sheet dashes each line into one dot a cell
        paths["dotted", 1] += "".join(f"M{first}.5 {row}.5H{last}.6" for first, last in runs(chosen))
    paths["crossed", 1] = "".join(f"M.3 {row}.3l.4.4m0-.4l-.4.4" for row in grid.crossed)
    return [(kind, opacity, path) for (kind, opacity), path in paths.items() if path and opacity]
