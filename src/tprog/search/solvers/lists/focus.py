"""The terms of one bank that are worth a bank of their own, in which they cost no more than the input."""

import itertools

import numpy as np

from tprog.search.enumeration.bank import Bank
from tprog.search.examples.lists import Lists
from tprog.search.kernels import rows as bank_rows
from tprog.search.language.leaves import CONSTANT, GIVEN, INPUT, without_given
from tprog.search.language.terms import Term
from tprog.search.term_types import FLAG
from tprog.search.turns import by_turns

_INSPECTED_FOCI = 150  # terms of each sort from which they are chosen
_LIKENESS_COST = 24.0  # what it is worth in a term to be just like the goal


def promising_terms(bank: Bank, goal: Lists, most: int) -> list[Term]:
    """By turns: lists with the goal's items and few others, lists as long, its longest pieces, and the cheapest."""

    def by_size(relation: int) -> list[int]:
        rows = bank.related(relation, goal, bank.count, 30 * _INSPECTED_FOCI)
        ratios = (bank.starts[rows + 1] - bank.starts[rows] - bank.examples) / (1 + len(goal.items))
        scores = bank.costs[rows] - _LIKENESS_COST * np.minimum(ratios, 1 / ratios)
        return list(rows[np.argsort(scores, kind="stable")[:most]].tolist())

    types = bank.made[: min(bank.count, 10 * most), 1]
    cheapest = np.flatnonzero(types < FLAG).tolist()
    terms = map(
        bank.term, by_turns([by_size(bank_rows.SOURCE), as_long(bank, goal), by_size(bank_rows.PIECE), cheapest])
    )
    useful = (without_given(term) for term in terms if term.op not in (INPUT, CONSTANT, GIVEN))
    return list(itertools.islice(useful, most))


def as_long(bank: Bank, goal: Lists) -> list[int]:
    """The rows that have the goal's lengths, with the cheapest and most predictive first."""

    def by_prediction(row: int) -> float:
        return float(bank.costs[row]) - _LIKENESS_COST / 2 * _predictiveness(bank.value(row), goal)

    return sorted(bank.related(bank_rows.AS_LONG, goal, bank.count, _INSPECTED_FOCI).tolist(), key=by_prediction)


def _predictiveness(value: Lists, goal: Lists) -> float:
    """How far equal items of the value go with equal items of the goal, and the reverse, from 0 to 1."""
    items, wanted = value.items.tolist(), goal.items.tolist()
    pairs = len(set(zip(items, wanted)))
    return (len(wanted) - pairs) / max(1, len(wanted) - min(len(set(items)), len(set(wanted))))
