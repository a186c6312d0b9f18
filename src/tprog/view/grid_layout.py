"""Where a grid's cells and labels go, in pixels, for SVG and Matplotlib alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rich.cells import cell_len

from tprog.program import Mark
from tprog.view.grids import Axis, Grid
from tprog.view.wording import shortened

_CHARACTER, _MARK_CHARACTER = 6.7, 5.4  # the width of one, in the fonts of labels and of marks
_TITLE, _NUMBERS, _GAP = 20, 15, 6
_LONGEST_LABEL = 24

Anchor = Literal["start", "middle", "end"]


class Text(NamedTuple):
    """`anchor` is the part of it that lies at (x, y). A `turned` text reads upwards."""

    words: str
    kind: Literal["label", "mark", "number", "title"]
    x: int
    y: int
    anchor: Anchor
    turned: bool = False

    @property
    def shown(self) -> str:
        return self.words if self.kind == "title" else shortened(self.words, _LONGEST_LABEL)


@dataclass(frozen=True)
class GridLayout:
    left: int  # of the cells
    top: int
    cell: int
    width: int
    height: int
    texts: list[Text]


def lay_out(grid: Grid, compact: bool = False, characters: Callable[[str], int] = cell_len) -> GridLayout:
    """`compact` grids stand side by side with their rows level, so their columns' labels hang below."""

    def width_of(label: str) -> float:
        size = _MARK_CHARACTER if label in Mark.__members__ else _CHARACTER
        return size * characters(shortened(label, _LONGEST_LABEL))

    def extent(axis: Axis, upright_within: int = 0) -> int:
        widest = max(map(width_of, axis.labels), default=0)
        return round(widest if widest > upright_within else 12) + _GAP if widest else 0

    rows, columns = len(grid.rows.labels), len(grid.columns.labels)
    size = max(rows, columns)
    cell = (18 if rows <= 12 else 16) if compact else 24 if size <= 10 else 18 if size <= 20 else 16
    numbers = round(_CHARACTER * len(str(rows - 1))) + _GAP + 3 * (not compact) if grid.rows.numbered else 0
    left, labels = _TITLE * bool(grid.rows.title) + extent(grid.rows) + numbers, extent(grid.columns, cell)
    top = 0 if compact else _TITLE * bool(grid.columns.title) + labels + _NUMBERS * grid.columns.numbered
    upright = _upright(grid.columns, lambda label: width_of(label) <= cell)
    texts = [
        Text(grid.rows.title, "title", 7, top, "end", turned=True),
        Text(grid.columns.title, "title", left, 7, "start"),
        Text("pos" * (grid.rows.numbered and grid.columns.numbered), "number", left - 5, top - 9, "end"),
        *_row_texts(grid.rows, left - 5, top, cell, numbers),
        *_column_texts(grid.columns, upright, left, top + rows * cell if compact else top, cell, compact),
    ]
    width = left + max(columns * cell, round(_CHARACTER * characters(grid.columns.title))) + 2
    height = top + max(rows * cell, round(_CHARACTER * characters(grid.rows.title))) + labels * compact + 2
    return GridLayout(left, top, cell, width, height, [text for text in texts if text.words])


def _upright(axis: Axis, fits: Callable[[str], bool]) -> list[bool]:
    """Which columns' labels need no turning. Words are turned together, which is easier to read than a mix."""
    all_fit = all(fits(label) for label in axis.labels if label not in Mark.__members__)
    return [fits(label) and (all_fit or len(label) == 1) for label in axis.labels]


def _row_texts(axis: Axis, right: int, top: int, cell: int, numbers: int) -> Iterator[Text]:
    for index, label in enumerate(axis.labels):
        y = top + index * cell + cell // 2
        if axis.numbered:
            yield Text(str(index), "number", right, y, "end")
        yield _label(label, right - numbers, y, "end")


def _column_texts(axis: Axis, upright: list[bool], left: int, edge: int, cell: int, below: bool) -> Iterator[Text]:
    near = edge + 4 if below else edge - 4 - _NUMBERS * axis.numbered
    for index, label in enumerate(axis.labels):
        x = left + index * cell + cell // 2
        if axis.numbered and (index < 100 or index % 2 == 0):
            yield Text(str(index), "number", x, edge - 9, "middle")
        if upright[index]:
            yield _label(label, x, near + 6 if below else near - 6, "middle")
        else:
            yield _label(label, x, near, "end" if below else "start", turned=True)


def _label(label: str, x: int, y: int, anchor: Anchor, turned: bool = False) -> Text:
    return Text(label, "mark" if label in Mark.__members__ else "label", x, y, anchor, turned)
