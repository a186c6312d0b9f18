"""Inverses of the operators that work item by item: arithmetic, tables, and a choice between two values."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tprog.search.codes import UNSCORED, Codes
from tprog.search.enumeration.bank import Bank
from tprog.search.examples.lists import Lists
from tprog.search.kernels import rows as bank_rows
from tprog.search.kernels.items import TABLE_ROWS
from tprog.search.language.arithmetic import WHERE_BITS, where
from tprog.search.language.joins import BRANCH, EACH
from tprog.search.language.leaves import TABLE, literal, literal_bits
from tprog.search.language.terms import Table, Term, build, shared_type
from tprog.search.solvers.inverses.aligned import (
    WORTH_UNIT,
    Column,
    Columns,
    Comparison,
    ItemGoal,
    cheapest,
    first_true,
)
from tprog.search.solvers.inverses.arithmetic import arithmetic
from tprog.search.solvers.inverses.flags import FlagSolver
from tprog.search.term_types import FLAG, SINGLE

_COLUMN_CELLS = 3_000_000  # of the terms that line up with a goal, which bounds the time for each item goal
LEAST_INVERSE_COST = 6.0  # no inverse builds a cheaper term than the bank holds already
_COST_PRICES = (4, 1, 4, 1)  # at which a term's cost counts, for each tried as a usual case
_TABLE_COST, _ROW_COST, _EACH_COST = 4, 4, 2


class ItemSolver:
    """Solves goals that have the lengths of `like`, from the bank's single values and its lists of those lengths."""

    def __init__(self, bank: Bank, like: Lists, rows: int, expired: Callable[[], bool]) -> None:
        self.rows, self._expired = rows, expired
        found = bank.related(bank_rows.ALIGNED, like, rows, _COLUMN_CELLS // max(16, len(like.items)))
        is_list = bank.made[found, 1] < SINGLE
        self._single = like.is_single
        self._frame = bank.term(int(found[is_list.argmax()])) if is_list.any() else None
        found = found[~is_list] if self._single else found if self._frame else found[:0]
        self.columns = Columns(bank, found, bank.aligned(found, like))

    @cached_property
    def _flags(self) -> FlagSolver:
        return FlagSolver(self.columns)

    def solve(self, wanted: Codes, bound: float, rows: int, depth: int) -> Column | None:
        """The cheapest term found with these items, except where they are `UNSCORED`."""
        cared, count = wanted != UNSCORED, int(np.searchsorted(self.columns.rows, rows))
        found = self._best(ItemGoal(wanted, cared, bound, count, depth)) if count and cared.any() else None
        if found is None or self._single or not found.term.is_single:
            return found
        assert self._frame is not None
        return Column(build(EACH, found.term.item_type, _EACH_COST, self._frame, found.term), found.values)

    def flag(self, wanted: Codes, bound: float, rows: int) -> Column | None:
        """The cheapest flag found that holds where `wanted` is 1 and fails where it is 0."""
        count = int(np.searchsorted(self.columns.rows, rows))
        return self._flags.solve(wanted == 1, wanted == 0, count, bound) if count else None

    def _best(self, goal: ItemGoal) -> Column | None:
        compared = Comparison(self.columns, goal)
        wanted, count = compared.wanted, len(compared.gains)
        best = cheapest(map(self.columns.column, first_true(compared.gains == compared.worth)), goal.bound)
        low, high = int(wanted.min()), int(wanted.max())
        if low == high:
            return cheapest([self.columns.constant(low), best], goal.bound)
        if not count or (best.term.cost if best else goal.bound) <= LEAST_INVERSE_COST:
            return best
        if (low, high) == (0, 1):
            true, false = goal.cared & (goal.wanted == 1), goal.cared & (goal.wanted == 0)
            best = cheapest([best, self._flags.solve(true, false, count, goal.bound)], goal.bound)
        best = cheapest([best, *arithmetic(compared), self._table(compared)], goal.bound)
        if goal.depth and (low, high) != (0, 1):
            for usual in self._partial_solutions(compared)[: 2 + 2 * goal.depth]:
                if not self._expired():
                    cheaper = replace(goal, bound=best.term.cost) if best else goal
                    best = cheapest([best, *self._choices(cheaper, usual)], goal.bound)
        return best

    def _table(self, compared: Comparison) -> Column | None:
        """A table of the column that gives the shortest one, if it has far fewer rows than there are cells."""
        sizes = compared.relations[:, TABLE_ROWS]
        if not sizes.any():
            return None
        index = int(np.where(sizes, self.columns.costs[: len(sizes)] + _ROW_COST * sizes, np.inf).argmin())
        key = self.columns.column(index)
        cells = dict(zip(key.values[compared.cells].tolist(), compared.wanted.tolist()))
        default = Counter(cells.values()).most_common(1)[0][0]
        rows = tuple(sorted(((key,), result) for key, result in cells.items() if result != default))
        cost = _TABLE_COST + literal_bits(default) + sum(_ROW_COST + literal_bits(result) for _, result in rows)
        type = shared_type(*map(literal, cells.values())) + SINGLE * key.term.is_single
        results = np.array([cells.get(code, default) for code in key.values.tolist()], dtype=np.int16)
        return Column(Term(TABLE, (key.term,), type, cost, table=Table(rows, default, cost)), results)

    def _partial_solutions(self, compared: Comparison) -> list[Column]:
        """Columns and constants that are right in many cells for their cost, each in other cells than the rest."""
        count = len(compared.gains)
        usable = (self.columns.types[:count] != FLAG) & (compared.gains > 0) & (compared.gains < compared.worth)
        chosen: list[Column] = []
        for price in _COST_PRICES:
            merits = np.where(usable, compared.gains / WORTH_UNIT - price * self.columns.costs[:count], -np.inf)
            if usable[index := int(merits.argmax())]:
                chosen.append(self.columns.column(index))
                usable &= compared.gains != compared.gains[index]
        counts = Counter(compared.wanted.tolist()).most_common(2)
        common = [self.columns.constant(code) for code, times in counts if times > 1]
        return [*chosen[:1], *common[:1], *chosen[1:3], *common[1:], *chosen[3:]]

    def _choices(self, goal: ItemGoal, usual: Column) -> Iterator[Column]:
        """Terms that give `usual` but for some exceptions. Either those or the flag that marks them is found first."""
        wrong, left = goal.cared & (usual.values != goal.wanted), goal.bound - usual.term.cost - WHERE_BITS
        smaller = replace(goal, count=max(min(goal.count, 200), goal.count // 3), depth=goal.depth - 1)
        if left <= 5:
            return
        if other := self._best(replace(smaller, cared=wrong, bound=left - 3, count=goal.count, depth=0)):
            needs_usual = goal.cared & (other.values != goal.wanted)
            if needs_usual.any() and (
                flag := self._flags.solve(wrong, needs_usual, goal.count, left - other.term.cost)
            ):
                left = flag.term.cost + other.term.cost
                yield _where(flag, other, usual)
        for flag in self._flags.covering(wrong, goal.cared, goal.count):
            cared = goal.cared & (flag.values == 1)
            if left > flag.term.cost + 1 and (
                other := self._best(replace(smaller, cared=cared, bound=left - flag.term.cost))
            ):
                left = flag.term.cost + other.term.cost
                yield _where(flag, other, usual)


def _where(flag: Column, then: Column, otherwise: Column) -> Column:
    values = np.where(flag.values == 1, then.values, otherwise.values)
    terms = flag.term, then.term, otherwise.term
    # Two lists may be equally long on the sample alone.
    is_whole = flag.term.is_single and not then.term.is_single and not otherwise.term.is_single
    return Column(build(BRANCH, shared_type(*terms[1:]), WHERE_BITS, *terms) if is_whole else where(*terms), values)
