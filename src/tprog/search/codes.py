"""Values as 16-bit codes: marks lowest, then small integers as themselves, then all other symbols in order."""

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from tprog.program import Mark, Value
from tprog.program.values import sort_key

Codes = NDArray[np.int16]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Bits = NDArray[np.uint64]  # sets of cells, 64 to a word

PAD, START, END, BLANK = -32768, -32767, -32766, -32765
"""`PAD` fills a table's cells past an example's end. Every code up to `BLANK` is a mark."""
UNSCORED = START
"""In a goal: an item that may be anything."""
_MARKS = {START: Mark.START, END: Mark.END, BLANK: Mark.BLANK}

LARGEST_NUMBER = 15_000
FIRST_SYMBOL, LAST_SYMBOL = 16_000, 32_767


class Codebook:
    """Translates between values and codes. With too many symbols, the last share a code and it is not `lossless`.

    The `ranked` tokens are symbols even if they are small integers, so that their codes are in order with numerals such
    as `07` and `9.5`. In outputs they are too if those are `copied`, and otherwise they are numbers there.
    """

    def __init__(self, values: Iterable[Value], ranked: Collection[Value] = (), *, copied: bool = False) -> None:
        self.symbols = sorted({*ranked, *(value for value in values if not is_small(value))}, key=sort_key)
        self._copied = copied
        self.lossless = FIRST_SYMBOL + len(self.symbols) <= LAST_SYMBOL
        self._codes: dict[Value | None, int] = {mark: code for code, mark in _MARKS.items()}
        self._codes[None] = UNSCORED
        self._codes |= {value: min(code, LAST_SYMBOL) for code, value in enumerate(self.symbols, FIRST_SYMBOL)}

    def code(self, value: Value | None) -> int:
        """Of an output, and `LAST_SYMBOL` for one that no example has."""
        return value if isinstance(value, int) and is_small(value) and not self._copied else self.token_code(value)

    def token_code(self, value: Value | None) -> int:
        return self._codes.get(value, value if isinstance(value, int) and is_small(value) else LAST_SYMBOL)

    def value(self, code: int) -> Value:
        if not BLANK < code < FIRST_SYMBOL + len(self.symbols):
            return _MARKS.get(code, Mark.BLANK)
        return code if code < FIRST_SYMBOL else self.symbols[code - FIRST_SYMBOL]


def is_small(value: Value) -> bool:
    return isinstance(value, int) and abs(value) <= LARGEST_NUMBER


def is_number(codes: Codes) -> Mask:
    return (codes > BLANK) & (codes < FIRST_SYMBOL)


def pack_cells(masks: Mask) -> Bits:
    packed = np.packbits(masks, axis=-1)
    padded = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), dtype=np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.uint64)


def distinct(codes: Codes) -> tuple[Codes, Indices, Indices]:
    """The distinct codes in order, each cell's index among them, and how often each occurs."""
    if codes.size < 4096:
        return np.unique(codes, return_inverse=True, return_counts=True)
    shifted = codes.astype(np.intp) - PAD
    counts = np.bincount(shifted.ravel())
    present = np.flatnonzero(counts)
    index = np.empty(len(counts), dtype=np.intp)
    index[present] = np.arange(len(present))
    return (present + PAD).astype(np.int16), index[shifted], counts[present]


def commonest(codes: Codes, most: int) -> list[int]:
    """Up to `most` codes, by falling frequency."""
    values, _, counts = distinct(codes)
    return values[np.argsort(-counts, kind="stable")[:most]].tolist()


def frequency_ranks(codes: Codes, most: int) -> Indices:
    """0 for the commonest code, 1 for the next, and so on; the rarest share `most - 1`."""
    _, index, counts = distinct(codes)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most - 1)[index]
