"""The terms of one bank that are worth a bank of their own, in which they cost no more than the input."""

import itertools
from collections.abc import Callable

from tprog.search.lists import scans
from tprog.search.lists.bank import TermBank
from tprog.search.lists.rows import Lists
from tprog.search.lists.terms import FLAG, SINGLE, Op, Term
from tprog.search.settings import SETTINGS


def promising_terms(bank: TermBank, goal: Lists) -> list[Term]:
    """By turns: lists as long as the goal, lists with its items, its longest pieces, and simply the cheapest lists."""
    most = SETTINGS.inspected_foci

    def best(relation: int, merit: Callable[[Lists], float]) -> list[int]:
        rows = bank.related(relation, goal, bank.count, most).tolist()
        return sorted(rows, key=lambda row: bank.costs[row] - merit(bank.value(row)))

    size = max(1, len(goal.items))
    groups = [
        best(scans.AS_LONG, lambda value: 12 * _predictiveness(value, goal)),
        best(scans.SOURCE, lambda value: 12 * min(1, size / max(1, len(value.items)))),
        best(scans.PIECE, lambda value: 12 * len(value.items) / size),
        [row for row in range(min(bank.count, 10 * most)) if bank.made[row, 1] < SINGLE and bank.made[row, 1] != FLAG],
    ]
    turns = (row for rank in itertools.zip_longest(*groups) for row in rank if row is not None)
    terms = (bank.term(row) for row in dict.fromkeys(turns))
    useful = (term for term in terms if term.op not in (Op.INPUT, Op.CONSTANT))
    return list(itertools.islice(useful, SETTINGS.most_foci))


def _predictiveness(value: Lists, goal: Lists) -> float:
    """How far equal items of the value go with equal items of the goal, and the reverse, from 0 to 1."""
    items, wanted = value.items.tolist(), goal.items.tolist()
    pairs = len(set(zip(items, wanted)))
    return (len(wanted) - pairs) / max(1, len(wanted) - min(len(set(items)), len(set(wanted))))
