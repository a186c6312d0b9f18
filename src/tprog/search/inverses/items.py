"""Inverses of the operations that work item by item: arithmetic, tables, and a choice between two values."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from tprog.search.core.codes import UNSCORED, Codes
from tprog.search.inverses.arithmetic import arithmetic
from tprog.search.inverses.columns import WORTH_UNIT, Column, Columns, Comparison, Wish, cheapest, first_true
from tprog.search.inverses.flags import FlagSolver
from tprog.search.inverses.kernels import TABLE_ROWS
from tprog.search.lists import scans
from tprog.search.lists.bank import TermBank
from tprog.search.lists.rows import Lists
from tprog.search.lists.terms import FLAG, SINGLE, Op, Term, build, constant, constant_cost, shared_kind
from tprog.search.settings import SETTINGS

_WHERE_COST, _TABLE_COST, _ROW_COST, _EACH_COST = 3, 4, 4, 2


class ItemSolver:
    """Solves goals that have the lengths of `like`, from the bank's single values and its lists of those lengths."""

    def __init__(self, bank: TermBank, like: Lists, rows: int, expired: Callable[[], bool]) -> None:
        self.rows, self._expired = rows, expired
        found = bank.related(scans.ALIGNED, like, rows, SETTINGS.column_cells // max(16, len(like.items)))
        is_list = bank.made[found, 1] < SINGLE
        self._single = bool((like.lengths[like.active] == 1).all())
        self._frame = bank.term(int(found[is_list.argmax()])) if is_list.any() else None
        found = found[~is_list] if self._single else found if self._frame else found[:0]
        self.columns = Columns(bank, found, bank.aligned(found, like))

    @cached_property
    def _flags(self) -> FlagSolver:
        return FlagSolver(self.columns)

    def solve(self, wanted: Codes, bound: float, rows: int, depth: int) -> Column | None:
        """The cheapest term found with these items, except where they are `UNSCORED`."""
        cared, count = wanted != UNSCORED, int(np.searchsorted(self.columns.rows, rows))
        found = self._best(Wish(wanted, cared, bound, count, depth)) if count and cared.any() else None
        if found is None or self._single or not found.term.is_single:
            return found
        assert self._frame is not None
        return Column(build(Op.EACH, found.term.item_kind, _EACH_COST, self._frame, found.term), found.values)

    def flag(self, wanted: Codes, bound: float, rows: int) -> Column | None:
        """The cheapest flag found that holds where `wanted` is 1 and fails where it is 0."""
        count = int(np.searchsorted(self.columns.rows, rows))
        return self._flags.solve(wanted == 1, wanted == 0, count, bound) if count else None

    def _best(self, wish: Wish) -> Column | None:
        compared = Comparison(self.columns, wish)
        wanted, count = compared.wanted, len(compared.gains)
        best = cheapest(map(self.columns.column, first_true(compared.gains == compared.worth)), wish.bound)
        low, high = int(wanted.min()), int(wanted.max())
        if low == high:
            return cheapest([self.columns.constant(low), best], wish.bound)
        if not count or (best.term.cost if best else wish.bound) <= SETTINGS.least_inverse_cost:
            return best
        if (low, high) == (0, 1):
            true, false = wish.cared & (wish.wanted == 1), wish.cared & (wish.wanted == 0)
            best = cheapest([best, self._flags.solve(true, false, count, wish.bound)], wish.bound)
        best = cheapest([best, *arithmetic(compared), self._table(compared)], wish.bound)
        if wish.depth and (low, high) != (0, 1):
            for usual in self._partial_solutions(compared)[: 2 + 2 * wish.depth]:
                if not self._expired():
                    cheaper = replace(wish, bound=best.term.cost) if best else wish
                    best = cheapest([best, *self._choices(cheaper, usual)], wish.bound)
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
        rows = tuple(sorted(row for row in cells.items() if row[1] != default))
        cost = _TABLE_COST + constant_cost(default) + sum(_ROW_COST + constant_cost(result) for _, result in rows)
        kind = shared_kind(*map(constant, cells.values())) + SINGLE * key.term.is_single
        results = np.array([cells.get(code, default) for code in key.values.tolist()], dtype=np.int16)
        return Column(Term(Op.TABLE, (key.term,), kind, key.term.cost + cost, default, rows), results)

    def _partial_solutions(self, compared: Comparison) -> list[Column]:
        """Columns and constants that are right in many cells for their cost, each in other cells than the rest."""
        count = len(compared.gains)
        usable = (self.columns.kinds[:count] != FLAG) & (compared.gains > 0) & (compared.gains < compared.worth)
        chosen: list[Column] = []
        for price in SETTINGS.cost_prices:
            merits = np.where(usable, compared.gains / WORTH_UNIT - price * self.columns.costs[:count], -np.inf)
            if usable[index := int(merits.argmax())]:
                chosen.append(self.columns.column(index))
                usable &= compared.gains != compared.gains[index]
        counts = Counter(compared.wanted.tolist()).most_common(2)
        common = [self.columns.constant(code) for code, times in counts if times > 1]
        return [*chosen[:1], *common[:1], *chosen[1:3], *common[1:], *chosen[3:]]

    def _choices(self, wish: Wish, usual: Column) -> Iterator[Column]:
        """Terms that give `usual` but for some exceptions. Either those or the flag that marks them is found first."""
        wrong, left = wish.cared & (usual.values != wish.wanted), wish.bound - usual.term.cost - _WHERE_COST
        smaller = replace(wish, count=max(min(wish.count, 200), wish.count // 3), depth=wish.depth - 1)
        if left <= 5:
            return
        if other := self._best(replace(smaller, cared=wrong, bound=left - 3, count=wish.count, depth=0)):
            needs_usual = wish.cared & (other.values != wish.wanted)
            if needs_usual.any() and (
                flag := self._flags.solve(wrong, needs_usual, wish.count, left - other.term.cost)
            ):
                left = flag.term.cost + other.term.cost
                yield _where(flag, other, usual)
        for flag in self._flags.covering(wrong, wish.cared, wish.count):
            cared = wish.cared & (flag.values == 1)
            if left > flag.term.cost + 1 and (
                other := self._best(replace(smaller, cared=cared, bound=left - flag.term.cost))
            ):
                left = flag.term.cost + other.term.cost
                yield _where(flag, other, usual)


def _where(flag: Column, then: Column, otherwise: Column) -> Column:
    values = np.where(flag.values == 1, then.values, otherwise.values)
    terms = flag.term, then.term, otherwise.term
    kind = shared_kind(*terms[1:]) + SINGLE * all(term.is_single for term in terms)
    # Two lists may be equally long on the sample alone.
    is_whole = flag.term.is_single and not then.term.is_single and not otherwise.term.is_single
    return Column(build(Op.BRANCH if is_whole else Op.WHERE, kind, _WHERE_COST, *terms), values)
