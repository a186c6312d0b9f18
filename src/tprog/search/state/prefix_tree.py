"""`PrefixTree`: what a machine reads in some examples and what it must answer, with shared beginnings stored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tprog.program import Value
from tprog.program.states import Cell
from tprog.search.core.codes import PAD, UNSCORED, Codebook, Codes

Numbers = NDArray[np.int32]

NONE = -1


@dataclass(frozen=True)
class PrefixTree:
    """Node 0 is the empty prefix, and nodes are in order of length. Each array has an entry for each node."""

    parents: Numbers
    symbols: Numbers  # the last one read, as an index into `cells`
    labels: Numbers  # an index into `answers`, or `NONE`
    weights: Numbers  # how many examples pass through
    cells: list[Cell]
    answers: list[Value]

    @classmethod
    def of(cls, inputs: Sequence[Codes], target: Codes, codebook: Codebook, *, backward: bool) -> Self | None:
        """From arrays of [position, example]. None if two examples want different labels after the same prefix."""
        exists = inputs[0][1:] != PAD
        if backward:
            mirror = (exists.sum(axis=0) + 1 - np.arange(len(target))[:, None]).clip(0, len(target) - 1)
            *inputs, target = (np.take_along_axis(column, mirror, axis=0) for column in (*inputs, target))
        joint = np.zeros(exists.shape, dtype=np.int64)
        for column in inputs:
            joint = (joint << 16) + column[1:]
        distinct, first = np.unique(joint[exists], return_index=True)
        cells = list(zip(*(map(codebook.value, column[1:][exists][first].tolist()) for column in inputs)))
        wanted = np.unique(target[target > UNSCORED])
        symbols = np.searchsorted(distinct, joint)
        labels = np.where(target[1:] > UNSCORED, np.searchsorted(wanted, target[1:]), NONE)

        at, count = np.zeros(target.shape[1], dtype=np.int64), 1
        levels = [np.array([[NONE], [NONE], [NONE], [target.shape[1]]])]
        for reads, symbol, label in zip(exists, symbols, labels):
            edges, node, weights = np.unique(
                at[reads] * len(cells) + symbol[reads], return_inverse=True, return_counts=True
            )
            highest = np.full(len(edges), NONE)
            np.maximum.at(highest, node, label[reads])
            if ((label[reads] != NONE) & (label[reads] != highest[node])).any():
                return None
            levels.append(np.array([*np.divmod(edges, len(cells)), highest, weights]))
            at[reads], count = count + node, count + len(edges)
        parents, last, known, passing = np.hstack(levels).astype(np.int32)
        return cls(parents, last, known, passing, cells, list(map(codebook.value, wanted.tolist())))
