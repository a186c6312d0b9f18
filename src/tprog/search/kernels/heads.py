"""What the operators that attend to other items compute. `language.heads` says what their arguments are."""

from typing import Any

from tprog.search.codes import BLANK, END
from tprog.search.kernels.itemwise import ITEMWISE, less, number
from tprog.search.kernels.registry import inner

# The kernel of each operator of that name. Their order matters, as a group is known by its ends.
(
    AT, LATER, RECALL, EARLIER, DEPTH, MODE_SO_FAR, FIRST_SAME, SUM_BY_KEY, NEXT_ABOVE, NEXT_BELOW, SEARCHES,
) = range(ITEMWISE, ITEMWISE + 11)  # fmt: skip
SEARCH_NAMES = [
    f"{result}_{relation}_{side}"
    for result in ("nearest", "count")
    for side in ("before", "after")
    for relation in ("same", "other", "below", "above")
]
"""The kernels from `SEARCHES` on. The bits of a place in this list give the relation, the side and the result."""
MATCH, HEADS = SEARCHES + 16, SEARCHES + 17


@inner
def _search(mode: int, keys: Any, query: Any, i: int) -> int:
    relation, count = mode & 3, 0
    for j in range(i + 1, len(keys)) if mode & 4 else range(i - 1, -1, -1):
        key = keys[j]
        if (key == query) != relation if relation < 2 else less(key, query) if relation == 2 else less(query, key):
            if not mode & 8:
                return j + 1
            count += 1
    return count


@inner
def attend(op: int, x: Any, y: Any, fill: int, out: Any) -> None:
    """An operator of one argument is given it twice."""
    for i in range(len(x)):
        if op <= EARLIER:
            j = i - y[i] if op == EARLIER else i + y[i] if op == LATER else y[i] - 1
            out[i] = x[j] if 0 <= j < (len(x) if op <= LATER else i + 1) else fill
        elif op == DEPTH:
            out[i] = (out[i - 1] if i else 0) + 2 * x[i] - 1
        elif op == MODE_SO_FAR:
            held, lead = out[i - 1] if i else x[0], 0
            for j in range(i + 1):
                lead += int(x[j] == x[i]) - int(x[j] == held)
            out[i] = x[i] if lead > 0 or (lead == 0 and x[i] < held) else held
        elif op >= SEARCHES:
            out[i] = _search(op - SEARCHES, x, y[i], i)
        elif op <= SUM_BY_KEY:
            found = 0
            for j in range(i, -1, -1):
                if y[j] == y[i]:
                    found = j + 1 if op == FIRST_SAME else found + x[j]
            out[i] = number(found)
        else:
            sign, found = 1 if op == NEXT_ABOVE else -1, END
            for j in range(i + 1):
                is_beyond = x[j] > BLANK and (x[i] <= BLANK or sign * x[j] > sign * x[i])
                found = x[j] if is_beyond and (found == END or sign * x[j] < sign * found) else found
            out[i] = found
