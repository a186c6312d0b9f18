"""The terms of one bank that are worth a bank of their own, in which they cost no more than the input."""

import itertools

import numpy as np

from tprog.search.core.turns import by_turns
from tprog.search.lists import scans
from tprog.search.lists.bank import TermBank
from tprog.search.lists.rows import Lists
from tprog.search.lists.terms import FLAG, SINGLE, Op, Term, without_given
from tprog.search.settings import SETTINGS


def promising_terms(bank: TermBank, goal: Lists, most: int) -> list[Term]:
    """By turns: lists with the goal's items and few others, lists as long, its longest pieces, and the cheapest."""

    def by_size(relation: int) -> list[int]:
        rows = bank.related(relation, goal, bank.count, 30 * SETTINGS.inspected_foci)
        ratios = (bank.starts[rows + 1] - bank.starts[rows] - bank.examples) / (1 + len(goal.items))
        scores = bank.costs[rows] - SETTINGS.likeness_cost * np.minimum(ratios, 1 / ratios)
        return list(rows[np.argsort(scores, kind="stable")[:most]].tolist())

    def by_prediction(row: int) -> float:
        return float(bank.costs[row]) - SETTINGS.likeness_cost / 2 * _predictiveness(bank.value(row), goal)

    as_long = sorted(bank.related(scans.AS_LONG, goal, bank.count, SETTINGS.inspected_foci).tolist(), key=by_prediction)
    kinds = bank.made[: min(bank.count, 10 * most), 1]
    cheapest = np.flatnonzero((kinds < SINGLE) & (kinds != FLAG)).tolist()
    terms = map(bank.term, by_turns([by_size(scans.SOURCE), as_long, by_size(scans.PIECE), cheapest]))
    useful = (without_given(term) for term in terms if term.op not in (Op.INPUT, Op.CONSTANT, Op.GIVEN))
    return list(itertools.islice(useful, most))


def _predictiveness(value: Lists, goal: Lists) -> float:
    """How far equal items of the value go with equal items of the goal, and the reverse, from 0 to 1."""
    items, wanted = value.items.tolist(), goal.items.tolist()
    pairs = len(set(zip(items, wanted)))
    return (len(wanted) - pairs) / max(1, len(wanted) - min(len(set(items)), len(set(wanted))))
