"""What each list operator computes, on all examples of a sample.

A *row* holds one value for n examples: n + 1 bounds, and then the items of each example, end to end. A single value has
one item for each example, which is `BLANK` if it is missing. A list of fields has its items, then for each twice the
number of its field (and 1 more in a gap), and then the count of fields.
"""

from typing import Any

import numpy as np

from tprog.search.codes import BLANK, START
from tprog.search.kernels.heads import HEADS, attend
from tprog.search.kernels.itemwise import ITEMWISE, compute, number
from tprog.search.kernels.registry import inlined, inner, kernel, wide
from tprog.search.term_types import SINGLE, SYMBOL

# The kernel of each operator of that name. Their order matters, as a group is known by its ends.
(
    SPLIT, WORDS, FILTER, REPEAT, INTERLEAVE, SORT_BY, SORT_BY_FALLING, LATEST, SOONEST, REVERSE_RUNS, SORT_RUNS,
    RUN_SUM, INDEX, INDEX_FROM_END, COUNT, COUNT_SO_FAR, COUNT_BELOW, IS_FIRST, IS_LAST, IS_MAX, IS_MIN, RUN_STARTS,
    RUN_ENDS, RUN_LENGTH, RUN_OFFSET, SUM_SO_FAR, PRODUCT_SO_FAR, MAX_SO_FAR, MIN_SO_FAR, ANY_SO_FAR, ANY_BEFORE,
    ANY_ONWARD, ANY_AFTER, UNCLOSED, NEIGHBOUR_MAX, NEIGHBOUR_MIN, WINDOW_SUM, SHIFT, SHIFT_LEFT, REFLECT, ROTATE,
    ROTATE_RIGHT, TAKE, DROP, TAKE_LAST, DROP_LAST, TILE, KEEP_ABOVE, KEEP_BELOW, WITHOUT, EVERY, KEEP_ODD, KEEP_EVEN,
    REVERSE, SORT, UNIQUE, RUNS, CONCAT, RANGE, GATHER, OCCURRENCES, FIRST, LAST, LENGTH, SUM, MAX, MIN, MODE, FIND,
    FIND_LAST, ANY, ALL, FIELD, FROM_FIELD, UP_TO_FIELD, SAME, LEAF,
) = range(HEADS, HEADS + 77)  # fmt: skip

FAILED = -1
"""In place of a length: the result is undefined, or too long."""


@inner
def _run_around(x: Any, i: int) -> tuple[int, int]:
    start, end = i, i + 1
    while start > 0 and x[start - 1] == x[i]:
        start -= 1
    while end < len(x) and x[end] == x[i]:
        end += 1
    return start, end


@inner
def _count(x: Any, value: Any) -> int:
    count = 0
    for i in range(len(x)):
        count += x[i] == value
    return count


@inner
def _total(x: Any) -> int:
    total = 0
    for i in range(len(x)):
        total += x[i]
    return total


@inner
def _extreme(x: Any, sign: int) -> int:
    best = wide(x[0])
    for i in range(len(x)):
        best = wide(x[i]) if sign * x[i] > sign * best else best
    return best


@inner
def _sort(x: Any, keys: Any, sign: int, out: Any) -> None:
    for i in range(len(x)):
        place, own = 0, sign * keys[i]
        for j in range(len(x)):
            place += sign * keys[j] < own + (j < i)
        out[place] = x[i]


@inner
def _paired(op: int, x: Any, y: Any, out: Any) -> int:
    n, size = len(x), 0
    if op <= REPEAT:
        for i in range(n):
            if y[i] < 0 or size + y[i] > len(out):
                return FAILED
            for _ in range(y[i]):
                out[size] = x[i]
                size += 1
        return size
    if op == INTERLEAVE:
        if 2 * n > len(out):
            return FAILED
        for i in range(2 * n):
            out[i] = y[i // 2] if i & 1 else x[i // 2]
        return 2 * n
    if op <= SORT_BY_FALLING:
        _sort(x, y, 1 if op == SORT_BY else -1, out)
    elif op <= SOONEST:
        for step in range(n):
            i = step if op == LATEST else n - 1 - step
            size = wide(x[i]) if y[i] else size
            out[i] = size
    else:
        while size < n:
            start, size = _run_around(y, size)
            run = x[start:size]
            total = number(_total(run))
            for i in range(len(run)):
                out[start + i] = total if op == RUN_SUM else run[len(run) - 1 - i]
            if op == SORT_RUNS:
                _sort(run, run, 1, out[start:])
    return n


@inner
def _describe(op: int, x: Any, out: Any) -> None:
    """The operators that give a value for each item."""
    n, state = len(x), 0
    if op <= INDEX_FROM_END:
        for i in range(n):
            out[i] = i + 1 if op == INDEX else n - i
    elif op == COUNT_BELOW:
        for i in range(n):
            state = 0
            for j in range(n):
                state += x[j] < x[i]
            out[i] = state
    elif op <= IS_LAST:
        for i in range(n):
            count = _count(x[i if op == IS_LAST else 0 : i + 1 if op in (COUNT_SO_FAR, IS_FIRST) else n], x[i])
            out[i] = count if op < IS_FIRST else count == 1
    elif op <= IS_MIN:
        state = _extreme(x, 1 if op == IS_MAX else -1) if n else 0
        for i in range(n):
            out[i] = x[i] == state
    elif op <= RUN_OFFSET:
        end = 0
        while end < n:
            start, end = _run_around(x, end)
            for i in range(start, end):
                size = end - start if op == RUN_LENGTH else i - start + 1
                out[i] = size if op > RUN_ENDS else i == (start if op == RUN_STARTS else end - 1)
    elif op <= MIN_SO_FAR:
        for i in range(n):
            own = wide(x[i]) if x[i] > BLANK or op > SUM_SO_FAR else 0
            extreme = max(state, own) if op == MAX_SO_FAR else min(state, own)
            state = own if not i else state + own if op == SUM_SO_FAR else state * own if op < MAX_SO_FAR else extreme
            out[i] = number(state) if op < MAX_SO_FAR else state
    elif op <= ANY_AFTER:
        for step in range(n):
            i = step if op <= ANY_BEFORE else n - 1 - step
            out[i] = state | x[i] if op in (ANY_SO_FAR, ANY_ONWARD) else state
            state |= x[i]
    elif op == UNCLOSED:
        for i in range(n - 1, -1, -1):
            out[i] = x[i] and not state
            state = max(0, state + 1 - 2 * x[i])
    else:
        for i in range(n):
            out[i] = _extreme(x[max(0, i - 1) : i + 2], 1 if op == NEIGHBOUR_MAX else -1)


@inner
def _with_number(op: int, x: Any, k: int, out: Any) -> int:
    n, size = len(x), len(x)
    if k == BLANK or (k < 0 and not SHIFT <= op <= ROTATE_RIGHT):
        return FAILED
    if op == WINDOW_SUM:
        for i in range(n):
            out[i] = number(_total(x[max(0, i + 1 - k) : i + 1]))
    elif op <= REFLECT:
        for i in range(n):
            j = i - k if op == SHIFT else i + k if op == SHIFT_LEFT else 2 * k - 2 - i
            out[i] = x[j] if 0 <= j < n else 0
    elif n:
        if op >= TAKE:
            size = n * k if op == TILE else min(n, k) if op in (TAKE, TAKE_LAST) else max(0, n - k)
        if size > len(out):
            return FAILED
        j = (k if op in (ROTATE, DROP) else -k if op == ROTATE_RIGHT else n - size if op == TAKE_LAST else 0) % n
        for i in range(size):
            out[i] = x[j]
            j = j + 1 if j + 1 < n else 0
    return size


@inner
def _filtered(op: int, x: Any, k: int, out: Any) -> int:
    size = 0
    if op <= EVERY and (k == BLANK or (op == EVERY and k < 1)):
        return FAILED
    for i in range(len(x)):
        out[size] = x[i]
        if op <= WITHOUT:
            size += x[i] > k if op == KEEP_ABOVE else x[i] < k if op == KEEP_BELOW else x[i] != k
        else:
            size += i % k == 0 if op == EVERY else x[i] & 1 == (op == KEEP_ODD)
    return size


@inner
def _rearranged(op: int, x: Any, y: Any, out: Any) -> int:
    n, size = len(x), 0
    if op == REVERSE:
        for i in range(n):
            out[i] = x[n - 1 - i]
        return n
    if op == SORT:
        _sort(x, x, 1, out)
        return n
    if op <= RUNS:
        for i in range(n):
            if not _count(x[0 if op == UNIQUE else max(0, i - 1) : i], x[i]):
                out[size] = x[i]
                size += 1
        return size
    size = n + len(y) if op == CONCAT else max(0, wide(y[0]) - x[0] + 1) if op == RANGE else len(y)
    if size > len(out) or (op == RANGE and min(x[0], y[0]) == BLANK):
        return FAILED
    for i in range(size):
        if op == CONCAT:
            out[i] = x[i] if i < n else y[i - n]
        elif op == RANGE:
            out[i] = x[0] + i
        else:
            out[i] = _count(x, y[i]) if op == OCCURRENCES else x[y[i] - 1] if 1 <= y[i] <= n else BLANK
    return size


@inner
def _summary(op: int, x: Any) -> int:
    n, best, most = len(x), wide(BLANK), 0
    if op == LENGTH:
        return n
    if op == SUM or op >= ANY:
        total = _total(x)
        return wide(number(total)) if op == SUM else wide(total > 0 if op == ANY else total == n)
    if n and op <= MIN:
        return wide(x[0 if op == FIRST else n - 1]) if op <= LAST else _extreme(x, 1 if op == MAX else -1)
    for i in range(n):
        merit = _count(x, x[i]) if op == MODE else x[i] * (1 if op == FIND else i + 1)
        if merit > most:
            best, most = wide(x[i]) if op == MODE else i + 1, merit
    return best


@inner
def _fields(op: int, x: Any, y: Any, out: Any) -> int:
    n, size = len(x), 0
    if op == SAME:
        for i in range(min(n, len(y))):
            size += x[i] == y[i]
        out[0] = size == n == len(y)
        return 1
    if op <= WORDS:
        if 2 * n >= len(out):
            return FAILED
        count = wide(op == SPLIT)
        for i in range(n):
            inside = x[i] != y[i] if op == SPLIT else y[i] == 1
            count += op == WORDS and inside and (i == 0 or y[i - 1] == 0)
            out[i], out[n + i] = x[i], 2 * count + 1 - inside
            count += op == SPLIT and not inside
        out[2 * n] = count
        return 2 * n + 1
    wanted = 2 * (y[0] + (x[n - 1] + 1) * (y[0] < 0))
    for i in range(n // 2):
        out[size], place = x[i], x[n // 2 + i]
        size += place == wanted if op == FIELD else place >= wanted if op == FROM_FIELD else place <= wanted
    return FAILED if y[0] == BLANK else size


@inner
def _spread(single: Any, like: Any, examples: int, out: Any) -> Any:
    """A single value as a list with the lengths of another."""
    items = out[examples + 1 :]
    for example in range(examples):
        out[example + 1] = like[example + 1]
        for i in range(like[example], like[example + 1]):
            items[i] = single[examples + 1 + example]
    return out


@inlined
def _apply(op: int, fill: int, a: Any, b: Any, tables: Any, examples: int, out: Any) -> int:
    """Writes a row and returns its number of items, or `FAILED`."""
    first, second, items = a[examples + 1 :], b[examples + 1 :], out[examples + 1 :]
    if op < ITEMWISE or op > LEAF:
        for example in range(examples + 1):
            out[example] = a[example]
        if op < ITEMWISE:
            compute(op, first, second, items[: a[examples]])
        for i in range(a[examples] * (op > LEAF)):
            items[i] = tables[op - LEAF, np.uint16(first[i])]
        return wide(a[examples])
    out[0] = total = 0
    for example in range(examples):
        x, y, room = first[a[example] : a[example + 1]], second[b[example] : b[example + 1]], items[total:]
        size = len(x)
        if len(room) <= size:
            return FAILED
        if op < HEADS:
            attend(op, x, y, fill, room)
        elif op <= WORDS or op >= FIELD:
            size = _fields(op, x, y, room)
        elif op <= RUN_SUM:
            size = _paired(op, x, y, room)
        elif op <= NEIGHBOUR_MIN:
            _describe(op, x, room)
        elif op <= TILE:
            size = _with_number(op, x, wide(y[0]), room)
        elif op <= KEEP_EVEN:
            size = _filtered(op, x, wide(y[0]) if len(y) else 0, room)
        elif op <= OCCURRENCES:
            size = _rearranged(op, x, y, room)
        else:
            room[0], size = _summary(op, x), 1
        if size == FAILED:
            return FAILED
        total += size
        out[example + 1] = total
    return total


@inner
def _digest(row: Any, multipliers: Any) -> Any:
    total = np.uint64(0)
    for i in range(len(row)):
        total += np.uint64(np.uint16(row[i])) * np.uint64(multipliers[i])
    return total


@inner
def _is_new(digest: Any, seen: Any) -> bool:
    """Adds the digest to a hash set, whose size is a power of two."""
    last = np.uint64(len(seen) - 1)
    slot = ((digest * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & last
    while seen[slot] and seen[slot] != digest:
        slot = (slot + np.uint64(1)) & last
    new = not seen[slot]
    seen[slot] = digest
    return new


@kernel("i8(i4[:, ::1], i8, i2[::1], i8[::1], i4[:, ::1], i4[::1], u8[::1], u4[::1], i2[::1], i2[:, ::1], i8, i8, b1)")
def run_recipes(
    recipes: Any,
    count: int,
    pool: Any,
    starts: Any,
    made: Any,
    shapes: Any,
    seen: Any,
    multipliers: Any,
    spare: Any,
    tables: Any,
    examples: int,
    most_missing: int,
    always: bool,
) -> int:
    """Appends to a bank of `count` rows the results that are new, or `always`, and returns the new count.

    A recipe is an operator, the result's type and two rows. That of a leaf finds its row already in place. `spare` has
    room for the longest row allowed. An operator past `LEAF` has a row of `tables`, with its result for each code.
    """
    for index in range(len(recipes)):
        if count + 1 >= len(starts) or starts[count] + len(spare) > len(pool):
            break
        op, type, left, right = wide(recipes[index, 0]), recipes[index, 1], recipes[index, 2], recipes[index, 3]
        a, b, out = pool[starts[left] :], pool[starts[right] :], pool[starts[count] : starts[count] + len(spare)]
        if op <= RUN_SUM and (made[left, 1] >= SINGLE) != (made[right, 1] >= SINGLE):
            if made[left, 1] >= SINGLE:
                a = _spread(a, b, examples, spare)
            else:
                b = _spread(b, a, examples, spare)
        size = wide(out[examples]) if op == LEAF else _apply(op, START * (type == SYMBOL), a, b, tables, examples, out)
        if size == FAILED:
            continue
        missing = _count(out[examples + 1 : examples + 1 + size], BLANK)
        if not always and (missing == size or (missing > most_missing and type < SINGLE and op != LEAF)):
            continue
        digest = _digest(out[: examples + 1 + size], multipliers) * np.uint64(8) + np.uint64(type + 1)
        if always or _is_new(digest, seen):
            shapes[count] = np.int32(_digest(out[: examples + 1], multipliers))
            for column in range(4):
                made[count, column] = recipes[index, column]
            count += 1
            starts[count] = starts[count - 1] + examples + 1 + size
    return count


@kernel("i8(i8[:, ::1], i8, i4[::1], i4[::1], i8[:, ::1], i8[::1], i4[:, ::1])")
def next_recipes(rules: Any, cost: int, members: Any, shapes: Any, bounds: Any, cursor: Any, out: Any) -> int:
    """Writes recipes of this cost and returns how many; 0 once the `cursor` has passed them all.

    A rule is an operator, its cost, the types of its result and of two arguments (-1 for none), whether those must
    have the same lengths, and whether they may be swapped. `members[bounds[cost, type] : bounds[cost, type + 1]]` are
    the rows of one cost and type, and `shapes` are digests of their lengths.
    """
    count = 0
    for index in range(cursor[0], len(rules)):
        rule = rules[index]
        left, unary = cost - rule[1], rule[4] < 0
        for first in range(max(cursor[1], left if unary else 1, 1), left + unary):
            low, high = (0, 1) if unary else (bounds[left - first, rule[4]], bounds[left - first, rule[4] + 1])
            for i in range(max(cursor[2], bounds[first, rule[3]]), bounds[first, rule[3] + 1]):
                for j in range(max(cursor[3], low, i + 1 if rule[6] else 0), high):
                    if rule[5] and shapes[i] != shapes[j]:
                        continue
                    if count == len(out):
                        cursor[0], cursor[1], cursor[2], cursor[3] = index, first, i, j
                        return count
                    out[count, 0], out[count, 1] = rule[0], rule[2]
                    out[count, 2], out[count, 3] = members[i], members[i if unary else j]
                    count += 1
                cursor[3] = 0
            cursor[2] = 0
        cursor[1] = 0
    cursor[0] = len(rules)
    return count
