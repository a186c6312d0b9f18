"""Attention matrices and one-hot blocks as labelled grids, ready to be drawn as SVG or by Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass

from tprog.program import POSITIONS, TOKENS, Head, Pairs, Value
from tprog.program.operations import reads_one_key
from tprog.program.trace import Trace
from tprog.program.values import sort_key
from tprog.view.wording import show, show_all, visible

DRAWN_POSITIONS = 128


@dataclass(frozen=True)
class Axis:
    title: str
    labels: list[str]
    numbered: bool = True  # each label has its position beside it


@dataclass(frozen=True)
class Grid:
    """A labelled matrix. `filled`, `dotted` and `crossed` list, for each row, the columns that are drawn that way."""

    rows: Axis
    columns: Axis
    filled: Sequence[Sequence[int]]
    dotted: Sequence[Sequence[int]] = ()  # a key that matches, where a closer one is read
    crossed: Sequence[Sequence[int]] = ()  # position 0, read because no key matches
    causal: bool = False
    shades: Sequence[Sequence[float]] = ()  # from 0 to 1 for every cell, as for a trained head's attention


def drawn_size(trace: Trace) -> int:
    return min(len(trace.variables[TOKENS]), DRAWN_POSITIONS)


def attention_grid(trace: Trace, head: Head) -> Grid:
    """One row for each query, and one column for each key."""
    size, attention = drawn_size(trace), trace.attention[head.name]
    matches, reads = attention.matches[:size], attention.reads[:size]
    copies, predicates = reads_one_key(head), head.parts
    return Grid(
        _axis(trace, "query", [predicate.queries for predicate in predicates]),
        _axis(trace, "key", [predicate.keys for predicate in predicates]),
        [[key for key in read if key < size and matched] for matched, read in zip(matches, reads)],
        [[key for key in matched if key < size and key != read[0]] for matched, read in zip(matches, reads)]
        if copies
        else (),
        [[0] if copies and not matched else [] for matched in matches],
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
