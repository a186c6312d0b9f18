"""`PrefixTree`: what a machine reads in some examples and what it must answer, with shared beginnings stored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.program import Value
from tprog.program.states import Cell
from tprog.search.codes import PAD, UNSCORED, Codebook, Codes

Numbers = NDArray[np.int32]

NONE = -1
_SECONDS_A_CELL = 1e-7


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
    def of(
        cls, inputs: Sequence[Codes], target: Codes, codebook: Codebook, *, backward: bool = False, noise: float = 0
    ) -> Self | None:
        """From arrays of [position, example]. A prefix gets the label that most of its examples want.

        None if more than the share `noise` of the labels are outvoted.
        """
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

        at, count, spare = np.zeros(target.shape[1], dtype=np.int64), 1, noise * (labels != NONE).sum()
        spend(_SECONDS_A_CELL * target.size)
        levels = [np.array([[NONE], [NONE], [NONE], [target.shape[1]]])]
        for reads, symbol, label in zip(exists, symbols, labels):
            edges, node, weights = np.unique(
                at[reads] * len(cells) + symbol[reads], return_inverse=True, return_counts=True
            )
            pairs, votes = np.unique((node * len(wanted) + label[reads])[label[reads] != NONE], return_counts=True)
            voted, choice = np.divmod(pairs[np.argsort(votes, kind="stable")], len(wanted))
            commonest = np.full(len(edges), NONE)
            commonest[voted] = choice  # the last one to be assigned stays
            if (spare := spare - ((label[reads] != NONE) & (label[reads] != commonest[node])).sum()) < 0:
                return None
            levels.append(np.array([*np.divmod(edges, len(cells)), commonest, weights]))
            at[reads], count = count + node, count + len(edges)
        parents, last, known, passing = np.hstack(levels).astype(np.int32)
        return cls(parents, last, known, passing, cells, list(map(codebook.value, wanted.tolist())))
