"""What each operator computes, on columns laid out as [position, example] and flattened.

A head visits one distance between query and key at a time, so its inner loop is one long run over all positions and
examples, which vectorises. `width` is the number of examples. The results equal the interpreter's on what
`lower` makes of the same term, except that a number past `LARGEST_NUMBER` becomes a blank.
"""

from typing import Any

import numpy as np

from tprog.search.codes import BLANK, PAD
from tprog.search.kernels.itemwise import ITEMWISE, compute, less, number
from tprog.search.kernels.registry import inlined, inner, kernel

# Heads. `language.heads` says what their arguments are.
OFFSET, TOTAL, MATCHES, GROUP_TOTAL, FETCH, NEAREST, BEST, RANK = range(ITEMWISE, ITEMWISE + 8)

# A head's mode: the keys that it may see, how they must compare to the query, and how ties fall.
BEFORE, SELF, AFTER = 1, 2, 4
SAME, LESS, MORE, DIFFERENT = 8, 16, 32, 64
LATER_WINS, FARTHEST, EXTREME = 128, 256, 512
UP_TO, ONWARD, ALL = BEFORE | SELF, SELF | AFTER, BEFORE | SELF | AFTER


@inner
def _holds(mode: int, key: Any, query: Any) -> Any:
    return (
        ((key == query) & (mode & SAME != 0))
        | (less(key, query) & (mode & LESS != 0))
        | (less(query, key) & (mode & MORE != 0))
        | ((key != query) & (key != PAD) & (mode & DIFFERENT != 0))
    )


@inner
def _reach(mode: int, distance: int, size: int, width: int) -> tuple[int, int, int]:
    """The first query cell, the first key cell and the number of cells, for keys this far after their query."""
    if not mode & (BEFORE if distance < 0 else AFTER if distance > 0 else SELF):
        return 0, 0, 0
    first = max(0, 1 - distance)
    return first * width, (first + distance) * width, max(0, min(size, size - distance) - first) * width


@inner
def _fill(out: Any, value: int) -> None:
    for i in range(len(out)):
        out[i] = value


@inner
def _copy(source: Any, out: Any) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@inner
def _repeat_row(row: Any, out: Any, width: int) -> None:
    for start in range(0, len(out), width):
        _copy(row, out[start : start + width])


@inner
def _add_matches(mode: int, amounts: Any, keys: Any, queries: Any, out: Any, width: int) -> None:
    size = len(out) // width
    _fill(out, 0)
    for distance in range(1 - size, size):
        q, k, cells = _reach(mode, distance, size, width)
        amount, key, query, total = amounts[k:], keys[k:], queries[q:], out[q:]
        if mode & ~ALL == SAME:
            for i in range(cells):
                total[i] += amount[i] * (key[i] == query[i])
        else:
            for i in range(cells):
                total[i] += amount[i] * _holds(mode, key[i], query[i])


@inner
def _find(mode: int, values: Any, keys: Any, queries: Any, out: Any, width: int) -> None:
    """Keys are visited from the least preferred to the most, each overwriting the last."""
    size = len(out) // width
    _repeat_row(values, out, width)
    for step in range(2 * size - 1):
        far = (step + 1) // 2 if mode & FARTHEST else size - (step + 1) // 2
        q, k, cells = _reach(mode, 0 if step == 0 else far if step & 1 else -far, size, width)
        value, key, query, found = values[k:], keys[k:], queries[q:], out[q:]
        if mode & SAME:
            for i in range(cells):
                new, old = value[i], found[i]
                found[i] = new if key[i] == query[i] else old
        else:
            for i in range(cells):
                new, old = value[i], found[i]
                found[i] = new if _holds(mode, key[i], query[i]) else old


@inner
def _extreme(mode: int, values: Any, keys: Any, queries: Any, out: Any, width: int) -> None:
    """A mark is on neither side of any key, so for such a query every key counts."""
    size = len(out) // width
    opposite = (mode ^ (LESS | MORE)) & (LESS | MORE)
    _fill(out, BLANK)
    for distance in range(1 - size, size):
        q, k, cells = _reach(mode, distance, size, width)
        value, key, query, found = values[k:], keys[k:], queries[q:], out[q:]
        for i in range(cells):
            new, old = value[i], found[i]
            excluded = _holds(opposite, key[i], query[i]) | ((key[i] == query[i]) & (key[i] > BLANK))
            found[i] = new if (not excluded) & (new > BLANK) & ((old == BLANK) | _holds(opposite, new, old)) else old


@inner
def _rank(mode: int, amounts: Any, keys: Any, ties: Any, out: Any, width: int) -> None:
    size = len(out) // width
    tie_mode = MORE if mode & LATER_WINS else LESS
    _fill(out, 0)
    for distance in range(1 - size, size):
        q, k, cells = _reach(ALL, distance, size, width)
        amount, key, query, key_tie, query_tie, total = amounts[k:], keys[k:], keys[q:], ties[k:], ties[q:], out[q:]
        order = tie_mode | (SAME if distance <= 0 else 0)
        for i in range(cells):
            tied = (key[i] == query[i]) & _holds(order, key_tie[i], query_tie[i])
            total[i] += amount[i] * (_holds(mode, key[i], query[i]) | tied)


@inner
def _shift(distance: int, values: Any, out: Any, width: int) -> None:
    _repeat_row(values, out, width)
    q, k, cells = _reach(ALL, distance, len(out) // width, width)
    value, found = values[k:], out[q:]
    for i in range(cells):
        new, old = value[i], found[i]
        found[i] = new if new != PAD else old


@inner
def _total(mode: int, amounts: Any, out: Any, running: Any, width: int) -> None:
    size = len(out) // width
    _fill(running[:width], 0)
    for step in range(size):
        position = step if mode & BEFORE else size - 1 - step
        amount, total = amounts[position * width :], out[position * width :]
        for i in range(width):
            added = amount[i] * (position > 0)
            total[i] = running[i] + added * (mode & SELF != 0)
            running[i] += added
    if mode == ALL:
        _repeat_row(running, out, width)


@inner
def _nearest(mode: int, values: Any, flags: Any, out: Any, latest: Any, width: int) -> None:
    size = len(out) // width
    _copy(values, latest[:width])
    for step in range(size):
        position = step if mode & BEFORE else size - 1 - step
        value, flag, found = values[position * width :], flags[position * width :], out[position * width :]
        for i in range(width):
            own, old = value[i], latest[i]
            new = own if flag[i] == 1 else old
            found[i] = new if mode & SELF else old
            latest[i] = new
    if mode & ALL == ALL:
        _repeat_row(latest, out, width)


@inner
def _records(mode: int, keys: Any, out: Any, best: Any, width: int) -> None:
    """Flags the keys that beat all those seen before them, scanning as `_nearest` does."""
    size = len(out) // width
    relation = mode & (LESS | MORE) | (SAME if mode & LATER_WINS else 0)
    _fill(best[:width], PAD)
    for step in range(size):
        position = step if mode & BEFORE else size - 1 - step
        key, record = keys[position * width :], out[position * width :]
        for i in range(width):
            own, old = key[i], best[i]
            wins = (own > BLANK) & ((old == PAD) | _holds(relation, own, old))
            record[i] = wins
            best[i] = own if wins & (position > 0) else old


@inlined
def _head(op: int, mode: int, a: Any, b: Any, c: Any, out: Any, spare: Any, width: int) -> None:
    column, row = spare[: len(out)], spare[len(out) :]
    if op == OFFSET:
        _shift(mode, a, out, width)
    elif op == FETCH and mode & EXTREME:
        _extreme(mode, a, b, c, out, width)
    elif op == FETCH:
        _find(mode, a, b, c, out, width)
    elif op == NEAREST:
        _nearest(mode, a, b, out, row, width)
    elif op == BEST:
        _records(mode, b, column, row, width)
        _nearest(mode, a, column, out, row, width)
    elif op == MATCHES:
        _fill(column, 1)
        _add_matches(mode, column, a, b, out, width)
    else:
        for i in range(len(out)):
            column[i] = a[i] * (a[i] > BLANK)
        if op == TOTAL:
            _total(mode, column, out, row, width)
        elif op == GROUP_TOTAL:
            _add_matches(mode, column, b, b, out, width)
        else:
            _rank(mode, column, b, c, out, width)
        for i in range(len(out)):
            out[i] = number(out[i])


@kernel("void(i4[:, ::1], i2[:, ::1], i2[::1], i2[:, ::1], i2[::1], i8)")
def run_instructions(instructions: Any, columns: Any, tokens: Any, results: Any, spare: Any, width: int) -> None:
    """An instruction is an operation, its mode and three rows of `columns`. `spare` has room for a column and a row."""
    for index in range(len(instructions)):
        op, mode = np.int64(instructions[index, 0]), np.int64(instructions[index, 1])
        a, b, c = columns[instructions[index, 2]], columns[instructions[index, 3]], columns[instructions[index, 4]]
        out = results[index]
        if op < ITEMWISE:
            compute(op, a, b, c, out)
        else:
            _head(op, mode, a, b, c, out, spare, width)
        for i in range(len(out)):
            value = out[i]
            out[i] = np.int16(PAD) if tokens[i] == PAD else value


@kernel("void(u4[:, ::1], u4[::1], u8[::1])")
def fingerprint(columns: Any, multipliers: Any, out: Any) -> None:
    """A 64-bit hash of each column."""
    for index in range(len(columns)):
        column, total = columns[index], np.uint64(0)
        for i in range(len(multipliers)):
            total += np.uint64(column[i]) * np.uint64(multipliers[i])
        out[index] = total
