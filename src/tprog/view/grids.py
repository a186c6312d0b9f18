"""Attention matrices and one-hot blocks as labelled grids, ready to be drawn as SVG or by Matplotlib."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.cells import cell_len

from tprog.budget import spend
from tprog.program import POSITIONS, TOKENS, Head, Mark, Pairs, Value
from tprog.program.operations import reads_one_key
from tprog.program.trace import Trace
from tprog.program.values import sort_key
from tprog.view.wording import runs, show, show_all, visible

DRAWN_POSITIONS = 128


@dataclass(frozen=True)
class Axis:
    title: str
    labels: list[str]
    numbered: bool = True  # each label has its position beside it

    def is_turned(self, label: str) -> bool:
        """Whether a column's label reads upwards. Words are turned together, which is easier to read than a mix."""
        return cell_len(label) > self._widest_upright

    @cached_property
    def _widest_upright(self) -> int:
        return 1 if any(cell_len(label) > 2 for label in self.labels if label not in Mark.__members__) else 2


@dataclass(frozen=True)
class Grid:
    """A labelled matrix. `filled` and `dotted` list, for each row, the columns that are drawn that way."""

    rows: Axis
    columns: Axis
    filled: Sequence[Sequence[int]]
    dotted: Sequence[Sequence[int]] = ()  # a key that matches, where a closer one is read
    crossed: Sequence[int] = ()  # the rows that read position 0, because no key matches
    causal: bool = False
    shades: Sequence[Sequence[float]] = ()  # from 0 to 1 for every cell, as for a trained head's attention

    @property
    def cell(self) -> int:
        """The side of one, in pixels."""
        size = max(len(self.rows.labels), len(self.columns.labels))
        return 24 if size <= 10 and self.rows.title else 18 if size <= 20 else 16


def token_axes(*labels: Sequence[Value]) -> tuple[Axis, Axis]:
    """For the queries and the keys of a matrix that comes from no trace."""
    queries, keys = (
        Axis(role, list(map(show, each[:DRAWN_POSITIONS])), numbered=False)
        for role, each in zip(("query", "key"), labels)
    )
    return queries, keys


def drawn_size(trace: Trace) -> int:
    return min(len(trace.variables[TOKENS]), DRAWN_POSITIONS)


def attention_grid(trace: Trace, head: Head) -> Grid:
    """One row for each query, and one column for each key."""
    size, attention = drawn_size(trace), trace.attention[head.name]
    rows = list(zip(attention.matches[:size], attention.reads))
    copied = rows if reads_one_key(head) else []
    return Grid(
        _axis(trace, "query", [predicate.queries for predicate in head.parts]),
        _axis(trace, "key", [predicate.keys for predicate in head.parts]),
        [[key for key in read if key < size and matched] for matched, read in rows],
        [[key for key in matched if key < size and key not in read] for matched, read in copied],
        [query for query, (matched, _) in enumerate(copied) if not matched],
        trace.program.layout.causal,
    )


def _axis(trace: Trace, role: str, compared: list[str]) -> Axis:
    """An axis labelled with the compared variables' values, or with the tokens if only positions are compared."""
    names = list(dict.fromkeys(name for name in compared if name != POSITIONS))
    columns = [trace.variables[name][: drawn_size(trace)] for name in names or [TOKENS]]
    title = f"{role}: {', '.join(map(visible, names))}" if names else f"{role}'s token"
    return Axis(title, [show_all(values, ",") if len(values) > 1 else show(values[0]) for values in zip(*columns)])


def residual_grid(trace: Trace, name: str) -> Grid:
    """One row a position, and one column for each value that the variable takes on this input."""
    size = drawn_size(trace)
    row = trace.variables[name][:size]
    columns = {value: index for index, value in enumerate(sorted(set(row), key=sort_key))}
    return Grid(
        Axis("", [""] * size),
        Axis("", [show(value) for value in columns], numbered=False),
        [[columns[value]] for value in row],
    )


def table_rows(trace: Trace, table: Pairs) -> list[tuple[Value, list[Value]]]:
    """The rows of a predicate's table that this input uses: a query value, and the key values that it matches."""
    used = sorted(set(trace.variables[table.queries][: drawn_size(trace)]), key=sort_key)
    rows: dict[Value, list[Value]] = {query: [] for query in used}
    for key, query in table.pairs:
        if query in rows:
            rows[query].append(key)
    return list(rows.items())


def cell_paths(grid: Grid) -> list[tuple[str, float, str]]:
    """The cells as SVG paths, one unit to a cell: each path's class, opacity and outline.

    Neighbouring cells are drawn as one, which keeps a page small. The browser lays out the labels.
    """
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
