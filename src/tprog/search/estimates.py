"""Estimates by counting: a table of some columns, and how well a column equals or predicts the labels."""

import math
from collections.abc import Sequence

import numpy as np

from tprog.search.codes import Codes, Floats, Indices, distinct, frequency_ranks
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
    labels, label, _ = distinct(wanted)
    joint, domains = np.zeros(len(wanted), dtype=np.intp), []
    for column in keys:
        values, index, _ = distinct(column)
        joint = joint * len(values) + index
        domains.append(values)
    pairs, votes = _tally(joint * len(labels) + label)
    cell, result = np.divmod(pairs, len(labels))
    order = np.lexsort((-votes, cell))
    winners = order[np.diff(cell[order], prepend=-1) > 0]
    default = int(np.bincount(result[winners]).argmax())
    listed = winners[result[winners] != default]
    indices = np.unravel_index(cell[listed], [len(values) for values in domains])
    row_keys = zip(*(values[index].tolist() for values, index in zip(domains, indices)))
    row_bits = _ROW_BITS + math.log2(max(1, len(labels) - 1))
    size = choice_bits(len(listed), len(winners)) + len(listed) * row_bits
    rows = tuple(zip(row_keys, labels[result[listed]].tolist()))
    return Table(rows, int(labels[default]), size + 4), len(wanted) - int(votes[winners].sum())


def _tally(numbers: Indices) -> tuple[Indices, Indices]:
    if numbers.max() > 8 * len(numbers):
        return np.unique(numbers, return_counts=True)
    counts = np.bincount(numbers)
    present = np.flatnonzero(counts)
    return present, counts[present]


def joined(columns: Sequence[Codes], cells: int) -> Codes:
    """One column with a code for each distinct combination of these columns' values."""
    joint = np.zeros(cells, dtype=np.intp)
    for column in columns:
        joint = np.unique(joint << 16 | column.view(np.uint16), return_inverse=True)[1]
    return joint.astype(np.int16)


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
