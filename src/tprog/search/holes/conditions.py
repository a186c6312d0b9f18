"""Finds the condition for one rule of a decision list, as a conjunction of simple tests."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import BLANK, FIRST_SYMBOL, Codes, Floats, Indices, Mask, commonest
from tprog.search.core.nodes import Node, constant, make
from tprog.search.core.score_kernels import best_tests
from tprog.search.settings import SETTINGS

Bits = NDArray[np.uint64]
"""Sets of cells, 64 to a word."""
_ITSELF = -1  # in place of a comparison, for a flag


def pack_cells(masks: Mask) -> Bits:
    packed = np.packbits(masks, axis=-1)
    padded = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), dtype=np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.uint64)


class Conditions:
    """The cells in which each test holds. A test is a flag, or a variable compared with a common constant."""

    def __init__(self, variables: Sequence[Node], columns: Codes, traits: Indices, prices: Floats) -> None:
        self._variables, self._cells = variables, columns.shape[1]
        flags = np.flatnonzero(traits & nodes.FLAG)
        others = np.flatnonzero(traits & nodes.FLAG == 0)
        numbers = np.flatnonzero(traits & nodes.NUMBER)
        groups = [(_ITSELF, 0, flags, pack_cells(columns[flags] == 1))]
        compared, ordered = columns[others], columns[numbers]
        for code in commonest(compared[:, ::8].ravel(), 48):
            groups.append((k.EQ, code, others, pack_cells(compared == code)))
            if BLANK < code < FIRST_SYMBOL:
                groups.append((k.LT, code, numbers, pack_cells(ordered > code)))
        groups = [(op, code, rows[used], sets[used]) for op, code, rows, sets in groups for used in [sets.any(axis=1)]]
        self._sets = np.concatenate([sets for *_, sets in groups])
        self._tests = np.concatenate([np.column_stack(np.broadcast_arrays(*group[:3])) for group in groups])
        self._prices = np.concatenate(
            [prices[rows] + (5.5 + nodes.constant_bits(code)) * (op != _ITSELF) for op, code, rows, _ in groups]
        )

    def separating(self, good: Mask, bad: Mask, worth: float) -> Iterator[tuple[Node, Mask]]:
        """Conditions that hold on good cells and hardly on bad ones: the best single test, and a conjunction."""
        if not len(self._sets):
            return
        wanted, unwanted = pack_cells(good), pack_cells(bad)
        condition: Node | None = None
        holds = np.ones(self._cells, dtype=bool)
        for _ in range(SETTINGS.most_conjuncts):
            final, narrowing = best_tests(self._sets, self._prices, wanted, unwanted, worth, SETTINGS.mistake_bits)
            if final >= 0:
                yield self._narrow(condition, holds, final)
            if narrowing < 0:
                return
            condition, holds = self._narrow(condition, holds, narrowing)
            wanted, unwanted = wanted & pack_cells(holds), unwanted & pack_cells(holds)

    def _narrow(self, condition: Node | None, holds: Mask, place: int) -> tuple[Node, Mask]:
        index, negated = divmod(place, 2)
        op, code, row = self._tests[index].tolist()
        test = self._variables[row]
        if op != _ITSELF:
            test = make(op, test, constant(code)) if op == k.EQ else make(op, constant(code), test)
        test = nodes.negate(test) if negated else test
        members = np.unpackbits(self._sets[index].view(np.uint8), count=self._cells) != negated
        return test if condition is None else make(k.AND, condition, test), holds & members
