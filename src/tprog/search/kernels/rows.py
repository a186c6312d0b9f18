"""Kernels that look through a bank for rows that could be part of a goal, in the examples that are `active`."""

from typing import Any

import numpy as np

from tprog.search.codes import BLANK, UNSCORED
from tprog.search.kernels.registry import inner, kernel
from tprog.search.term_types import FIELDS, SINGLE

# How a row relates to a goal in every example.
SAME, ALIGNED, PIECE, SOURCE, AS_LONG = range(5)
"""It is the goal; is a single value or has the goal's lengths; is a slice of it; has all its items; has its lengths."""


@inner
def _span(row: Any, examples: int, example: int) -> slice:
    """Where a row has one example's items. A missing value has none."""
    start, end = examples + 1 + row[example], examples + 1 + row[example + 1]
    return slice(start, start if end == start + 1 and row[start] == BLANK else end)


@inner
def _occurs_at(items: Any, wanted: Any, start: int) -> bool:
    if start < 0 or start + len(items) > len(wanted):
        return False
    for i in range(len(items)):  # noqa: SIM110
        if wanted[start + i] != items[i] and wanted[start + i] != UNSCORED:
            return False
    return True


@inner
def _relates(relation: int, items: Any, wanted: Any) -> bool:
    if relation == SOURCE:
        for j in range(len(wanted)):
            found = wanted[j] == UNSCORED
            for i in range(len(items)):
                found |= items[i] == wanted[j]
            if not found:
                return False
        return True
    if relation == PIECE:
        for start in range(len(wanted) - len(items) + 1):  # noqa: SIM110
            if _occurs_at(items, wanted, start):
                return True
        return False
    return len(items) == len(wanted) and (relation != SAME or _occurs_at(items, wanted, 0))


@kernel("i8(i8, i2[::1], b1[::1], i2[::1], i8[::1], i4[:, ::1], i8, i8[::1])")
def related_rows(relation: int, goal: Any, active: Any, pool: Any, starts: Any, made: Any, rows: int, out: Any) -> int:
    """Writes as many of the first rows that relate to the goal as fit, and returns how many."""
    count, examples = 0, len(active)
    for index in range(rows):
        row, single = pool[starts[index] :], made[index, 1] >= SINGLE
        related = made[index, 1] != FIELDS and not (single and relation >= SOURCE)
        for example in range(0 if single and relation == ALIGNED else examples):
            if not related:
                break
            if active[example]:
                related = _relates(relation, row[_span(row, examples, example)], goal[_span(goal, examples, example)])
        if related:
            out[count] = index
            count += 1
            if count == len(out):
                break
    return count


@kernel("void(i8[::1], i2[::1], i8, i2[::1], i8[::1], b1[:, ::1])")
def same_by_example(rows: Any, goal: Any, examples: int, pool: Any, starts: Any, out: Any) -> None:
    """out[row, example]: whether the row is the goal there."""
    for index in range(len(rows)):
        row = pool[starts[rows[index]] :]
        for example in range(examples):
            items, wanted = row[_span(row, examples, example)], goal[_span(goal, examples, example)]
            out[index, example] = len(items) == len(wanted) and _occurs_at(items, wanted, 0)


@kernel("void(i8[::1], i2[::1], i8, i2[::1], i8[::1], i4[:, ::1], i2[:, ::1])")
def aligned_items(rows: Any, goal: Any, examples: int, pool: Any, starts: Any, made: Any, out: Any) -> None:
    """out[row, item of the goal]: the value there of each row that is `ALIGNED` with the goal."""
    for index in range(len(rows)):
        row, step = pool[starts[rows[index]] :], made[rows[index], 1] < SINGLE
        for example in range(examples):
            first = examples + 1 + row[example]
            for i in range(goal[example + 1] - goal[example]):
                out[index, goal[example] + i] = row[first + i * step]


@kernel("i8(i8[::1], i2[::1], b1[::1], i2[::1], b1, i2[::1], i8[::1], i2[:, ::1], i8[::1])")
def next_pieces(
    rows: Any, goal: Any, active: Any, done: Any, backward: bool, pool: Any, starts: Any, ends: Any, out: Any
) -> int:
    """Finds the rows that continue a goal of which `done[example]` items are covered, from its start or `backward`.

    Writes each to `out` and what is then covered to `ends`, unless an earlier row covers the same. Returns how many.
    """
    count, examples = 0, len(active)
    for index in range(len(rows)):
        row, end, fits = pool[starts[rows[index]] :], ends[count], True
        for example in range(examples):
            items, wanted = row[_span(row, examples, example)], goal[_span(goal, examples, example)]
            end[example] = done[example] + len(items) * active[example]
            start = len(wanted) - end[example] if backward else np.int64(done[example])
            if active[example] and not _occurs_at(items, wanted, start):
                fits = False
                break
        for earlier in range(count if fits else 0):
            fits &= not _occurs_at(ends[earlier], end, 0)
        if fits:
            out[count] = rows[index]
            count += 1
            if count == len(out):
                break
    return count
