"""Code lengths in bits: of a program's errors, of a table fitted by counting, and of labels given a variable."""

import math
from collections.abc import Container, Sequence

import numpy as np

from tprog.search.core.codes import Codes, Floats, Indices, distinct, frequency_ranks
from tprog.search.core.nodes import Node, Table, parts
from tprog.search.core.score_kernels import MAX_VALUES, matched_weight, table_bits
from tprog.search.core.workers import Workers
from tprog.search.settings import SETTINGS


def choice_bits(chosen: int, among: int) -> float:
    """log2 of the binomial coefficient."""
    return (math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)) / math.log(2)


def error_bits(errors: int, cells: int, labels: int) -> float:
    """The bits that say how many cells are wrong, which, and what they should be."""
    errors = min(errors, cells)
    if errors > cells * (1 - 1 / max(2, labels)):  # worse than guessing, which the code must not reward
        return cells * math.log2(max(2, labels)) + errors - cells * (1 - 1 / max(2, labels)) + 20
    return choice_bits(errors, cells) + errors * math.log2(max(1, labels - 1)) + 8 * (errors > 0)


def total_bits(node: Node, errors: int, cells: int, labels: int, known: Container[Node] = ()) -> float:
    """The description length that the search minimises: the node's bits plus those that correct its errors.

    While far more is wrong than noise would explain, an operation has to remove a share of the errors, not just a
    number of them. With many examples, any patch would otherwise pay, and the best guess would be unreadable.
    """
    sizes = [part.own_bits for part in parts(node) if part not in known]
    mistakes = error_bits(errors, cells, labels)
    excess = max(0.0, mistakes - error_bits(round(SETTINGS.noise_rate * cells), cells, labels))
    doublings = sum(min(size, SETTINGS.most_operation_bits) for size in sizes) / SETTINGS.doubling_bits
    return sum(sizes) + mistakes + excess * (2**doublings - 1)


def surprise(labels: Codes) -> Floats:
    """The bits of each cell's label under the labels' own frequencies."""
    _, index, counts = distinct(labels)
    return -np.log2(counts / len(labels))[index]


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
    row_bits = SETTINGS.row_bits + math.log2(max(1, len(labels) - 1))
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
            context = frequency_ranks(contexts, SETTINGS.most_contexts)
            label = frequency_ranks(labels, SETTINGS.most_labels)
            block = label.max() + 2
            self._offsets[index] = context * block, context * block + 1 + label
            self._strides[index] = (context.max() + 1) * block
            self._priors[index] = np.log2(SETTINGS.prior_count * np.bincount(label)[label] / len(cells))
        visits = np.arange(len(cells) + 1)
        self._logs = np.log2([visits + SETTINGS.prior_count, visits + 1e-9]).astype(np.float32)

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
