"""The one cost that the search minimises: the bits of a term, and those that correct its errors."""

import math

import numpy as np

from tprog.search.codes import Codes, Floats, distinct
from tprog.search.language.leaves import input_list
from tprog.search.language.terms import Term, bits, parts
from tprog.search.term_types import NUMBER

ARITHMETIC_BITS = 4.0  # of treating a list's tokens as numbers, since digits are often only names
_HEAD_BITS = 6.0
_NOISE_RATE = 0.03  # above this rate of errors,
_DOUBLING_BITS = 200.0  # so many bits of operators must halve them,
_MOST_OPERATOR_BITS = 20.0  # and a large table counts as no more than this


def description_bits(term: Term) -> float:
    return bits(term) + ARITHMETIC_BITS * (input_list(NUMBER) in parts(term))


def reading_bits(term: Term) -> float:
    """More for each head, which is a line of the program however cheap its operator."""
    return bits(term) + _HEAD_BITS * sum(not (part.op.formula or part.table) for part in parts(term) if part.arguments)


def choice_bits(chosen: int, among: int) -> float:
    """log2 of the binomial coefficient."""
    return (math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)) / math.log(2)


def error_bits(errors: int, cells: int, labels: int) -> float:
    """The bits that say how many cells are wrong, which, and what they should be."""
    errors = min(errors, cells)
    if errors > cells * (1 - 1 / max(2, labels)):  # worse than guessing, which the code must not reward
        return cells * math.log2(max(2, labels)) + errors - cells * (1 - 1 / max(2, labels)) + 20
    return choice_bits(errors, cells) + errors * math.log2(max(1, labels - 1)) + 8 * (errors > 0)


def total_bits(term: Term, errors: int, cells: int, labels: int) -> float:
    """The description length that the search minimises: the term's bits plus those that correct its errors.

    While far more is wrong than noise would explain, an operator has to remove a share of the errors, not just a
    number of them. With many examples, any patch would otherwise pay, and the best guess would be unreadable.
    """
    mistakes = error_bits(errors, cells, labels)
    excess = max(0.0, mistakes - error_bits(round(_NOISE_RATE * cells), cells, labels))
    doublings = sum(min(part.price, _MOST_OPERATOR_BITS) for part in parts(term)) / _DOUBLING_BITS
    return description_bits(term) + mistakes + excess * (2**doublings - 1)


def surprise(labels: Codes) -> Floats:
    """The bits of each cell's label under the labels' own frequencies."""
    _, index, counts = distinct(labels)
    return -np.log2(counts / len(labels))[index]
