"""What the operators that work item by item compute."""

from typing import Any

import numpy as np

from tprog.search.codes import BLANK, LARGEST_NUMBER
from tprog.search.kernels.registry import inner

# The kernel of each operator of that name. Their order matters, as a group is known by its ends.
(
    EQUAL, UNEQUAL, BELOW, AT_MOST, AND, OR, NOT, ODD, EVEN, EACH, ADD, SUBTRACT, MULTIPLY, ABS, SIGN,
    DIVIDE, MODULO, LESSER, GREATER, ITEMWISE,
) = range(20)  # fmt: skip


@inner
def less(x: Any, y: Any) -> Any:
    return (x < y) & (x > BLANK)


@inner
def number(result: Any) -> Any:
    """A larger one would pass for a symbol."""
    return np.int16(result) if -LARGEST_NUMBER <= result <= LARGEST_NUMBER else np.int16(BLANK)


@inner
def _true(x: Any) -> Any:
    return (x != 0) & (x > BLANK)


@inner
def compute(op: int, a: Any, b: Any, out: Any) -> None:
    """An operator of one argument is given it twice."""
    cells = range(len(out))
    if op <= AT_MOST:
        for i in cells:
            x, y = a[i], b[i]
            out[i] = (x == y) == (op == EQUAL) if op < BELOW else less(x, y) | ((x == y) & (x > BLANK) & (op > BELOW))
    elif op <= NOT:
        for i in cells:
            x, y = _true(a[i]), _true(b[i])
            out[i] = x & y if op == AND else x | y if op == OR else not x
    elif op <= EVEN:
        for i in cells:
            out[i] = (a[i] > BLANK) & ((a[i] & 1) == (op == ODD))
    elif op == EACH:
        for i in cells:
            out[i] = b[i]
    elif op <= MULTIPLY:
        for i in cells:
            x, y = a[i], b[i]
            z = number(np.int32(x + y if op == ADD else x - y if op == SUBTRACT else x * y))
            out[i] = z if min(x, y) > BLANK else BLANK
    elif op <= SIGN:
        for i in cells:
            x = a[i]
            out[i] = (abs(x) if op == ABS else 2 * x - 1) if x > BLANK else BLANK
    elif op <= MODULO:
        for i in cells:
            x, y = a[i], b[i]
            times = np.int32(np.floor(np.float32(x) / np.float32(y if y else 1)))
            out[i] = (times if op == DIVIDE else x - times * y) if (min(x, y) > BLANK) & (y != 0) else BLANK
    else:
        for i in cells:
            x, y = a[i], b[i]
            out[i] = y if (less(y, x) if op == LESSER else less(x, y)) else x
