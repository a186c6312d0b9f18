"""Estimates by counting: a table of some columns, and how well a column equals or predicts the labels."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from tprog.search.codes import Codes, Floats, Indices, commonest, frequency_ranks
from tprog.search.cost import choice_bits
from tprog.search.kernels.scores import MAX_VALUES, matched_weight, table_bits
from tprog.search.language.terms import Table
from tprog.search.workers import Workers

_ROW_BITS = 1.5  # for each table row, beyond its information, since it takes a reader's time
_MOST_CONTEXTS = 64  # distinct values of a context that an estimate separates,
_MOST_LABELS = 48  # and of the labels, which keeps its counts in the processor's cache
_PRIOR_COUNT = 0.5  # observations that the labels' overall frequencies are worth in one row of that estimate


def tabulate(keys: Sequence[Codes], wanted: Codes) -> tuple[Table, int]:
    """The commonest label for each combination of keys, and how many cells that gets wrong."""
    pairs, first, votes = np.unique(packed([*keys, wanted]), return_index=True, return_counts=True)
    order = np.lexsort((-votes, pairs >> 16))
    winners = order[np.unique(pairs[order] >> 16, return_index=True)[1]]
    default = commonest(wanted[first[winners]], 1)[0]
    listed = first[winners][wanted[first[winners]] != default]
    rows = tuple(zip(zip(*(column[listed].tolist() for column in keys)), wanted[listed].tolist()))
    row_bits = _ROW_BITS + math.log2(max(1, len(np.unique(wanted[first])) - 1))
    size = 4 + choice_bits(len(rows), len(winners)) + len(rows) * row_bits
    return Table(rows, default, size), len(wanted) - int(votes[winners].sum())


def looked_up(table: Table, keys: Sequence[Codes]) -> Codes:
    _, first, index = np.unique(packed(keys), return_index=True, return_inverse=True)
    rows, seen = dict(table.rows), zip(*(column[first].tolist() for column in keys))
    return np.array([rows.get(key, table.default) for key in seen], dtype=np.int16)[index]


def packed(columns: Sequence[Codes]) -> Indices:
    """One number for each combination of the values of up to four columns."""
    return reduce(lambda joint, column: joint << 16 | column.view(np.uint16), columns, np.zeros(1, dtype=np.intp))


def matches(columns: Codes, target: Codes, weights: Codes) -> Floats:
    """[column, weighting]: the total weight of the cells in which the column equals the target."""
    out = np.empty((len(columns), len(weights)))
    matched_weight(columns, target, weights, out)
    return out


class TableScorer:
    """Estimates the bits that labels take given a column and a context, as if coded with a table of the two.

    Each *question* is a pair (context, labels) of arrays over `cells`.
    """

    def __init__(self, cells: Indices, questions: Sequence[tuple[Codes, Codes]]) -> None:
        self._cells = cells.astype(np.uint32)
        self._offsets = np.empty((len(questions), 2, len(cells)), dtype=np.uint32)
        self._strides = np.empty(len(questions), dtype=np.int64)
        self._priors = np.empty((len(questions), len(cells)), dtype=np.float32)
        for index, (contexts, labels) in enumerate(questions):
            context = frequency_ranks(contexts, _MOST_CONTEXTS)
            label = frequency_ranks(labels, _MOST_LABELS)
            block = label.max() + 2
            self._offsets[index] = context * block, context * block + 1 + label
            self._strides[index] = (context.max() + 1) * block
            self._priors[index] = np.log2(_PRIOR_COUNT * np.bincount(label)[label] / len(cells))
        visits = np.arange(len(cells) + 1)
        self._logs = np.log2([visits + _PRIOR_COUNT, visits + 1e-9]).astype(np.float32)

    def __call__(self, columns: Codes, workers: Workers) -> Floats:
        """Bits, as [column, question]."""
        out = np.empty((len(columns), len(self._strides)))
        room = (1 << 16) + MAX_VALUES * (1 + int(self._strides.max())) + len(self._cells)

        def score(part: slice) -> None:
            scratch = np.zeros(room, dtype=np.uint16)
            arrays = self._cells, self._offsets, self._strides, self._priors, self._logs
            table_bits(columns[part], *arrays, scratch, out[part])

        workers.share(len(columns), score)
        return out
