"""Kernels that compare many columns with the wanted values. `values` is [column, cell]."""

from typing import Any

import numpy as np

from tprog.search.codes import BLANK
from tprog.search.kernels.registry import kernel, wide

DIVIDES, REMAINDER, DIVISOR, TABLE_ROWS = range(4)
"""What `relate_columns` tells of a column."""


@kernel("void(i2[:, ::1], i2[::1], i2[::1], i4[::1], i8[::1], i8[::1])")
def weigh_columns(values: Any, wanted: Any, worth: Any, weights: Any, gains: Any, digests: Any) -> None:
    """For each column, the `worth` of the cells where it is right, and its weighted sum."""
    for index in range(len(gains)):
        column, gain, digest = values[index], np.int32(0), 0
        for i in range(len(wanted)):
            gain = np.int32(gain + worth[i] * (column[i] == wanted[i]))
            digest += wide(column[i]) * wide(weights[i])
        gains[index], digests[index] = gain, digest


@kernel("void(i2[:, ::1], i2[::1], i8[::1], i2[::1], i8[:, ::1])")
def relate_columns(values: Any, wanted: Any, cells: Any, table: Any, out: Any) -> None:
    """For each column, in these cells: whether it divides what is wanted, whether that is its remainder by the largest
    wanted number plus 1, by what divisor it is its quotient, and how many rows a table of it takes. 0 stands for no.

    `table` has an entry of `BLANK` - 1 for each code.
    """
    top = cells[0]
    for cell in cells:
        top = cell if wanted[cell] > wanted[top] else top
    modulus = max(1, wide(wanted[top]) + 1)
    for index in range(len(out)):
        column = values[index]
        divisor, rows, seen = max(2, column[top] // max(1, modulus - 1)), 0, 0
        divides = remainder = quotient = tabled = True
        while seen < len(cells) and (divides or remainder or quotient or tabled):
            value, want = wide(column[cells[seen]]), wide(wanted[cells[seen]])
            divides = divides and (want % value if value else want) == 0
            remainder = remainder and value % modulus == want
            quotient = quotient and value // divisor == want
            if table[np.uint16(value)] < BLANK:
                table[np.uint16(value)] = want
                rows += 1
            tabled = tabled and table[np.uint16(value)] == want and value > BLANK and 2 * rows <= len(cells)
            seen += 1
        for i in range(seen):
            table[np.uint16(column[cells[i]])] = BLANK - 1
        out[index, DIVIDES], out[index, REMAINDER] = divides, remainder
        out[index, DIVISOR], out[index, TABLE_ROWS] = divisor * quotient, rows * tabled


@kernel("i8(i8[::1], i8, i8[::1], i8[::1], i4[::1], i8[:, ::1])")
def find_sums(digests: Any, wanted: int, factors: Any, counts: Any, slots: Any, out: Any) -> int:
    """Writes (i, factor, j, sign) where `factor * digests[i] + sign * digests[j]` is wanted, and returns how many.

    Each factor is tried on so many first digests as its count. `slots` is zeroed, and its size is a power of two.
    """
    last, found = len(slots) - 1, 0
    for j in range(len(digests)):
        slot = (digests[j] >> 3) & last
        while slots[slot] and digests[slots[slot] - 1] != digests[j]:
            slot = (slot + 1) & last
        slots[slot] = slots[slot] or j + 1
    for i in range(min(len(digests), counts[0])):
        for turn in range(2 * len(factors) * (digests[i] != 0)):
            factor, sign = factors[turn // 2], 1 - 2 * (turn & 1)
            if i >= counts[turn // 2]:
                break
            needed = sign * (wanted - factor * digests[i])
            slot = (needed >> 3) & last
            while slots[slot] and digests[slots[slot] - 1] != needed:
                slot = (slot + 1) & last
            if slots[slot] and needed and found < len(out):
                out[found, 0], out[found, 1], out[found, 2], out[found, 3] = i, factor, slots[slot] - 1, sign
                found += 1
    return found
