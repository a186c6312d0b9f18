"""Inverses of tests and logic: a flag that holds in some cells and not in others."""

from collections.abc import Iterator

import numpy as np

from tprog.search.codes import BLANK, Bits, Indices, Mask, pack_cells
from tprog.search.language.arithmetic import AND, AT_MOST, BELOW, EQUAL, NOT, OR, UNEQUAL
from tprog.search.language.leaves import literal_bits
from tprog.search.language.terms import Operator, build
from tprog.search.solvers.inverses.aligned import Column, Columns, cheapest, combined
from tprog.search.term_types import FLAG, NUMBER

_COMPARED = 600  # the cheapest columns, which are compared with any constant
_FIRST_CONJUNCTS, _SECOND_CONJUNCTS = 24, 3000


class FlagSolver:
    """Flag 2i is the i-th flag among the columns, and 2i + 1 is its negation."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._indices = columns, np.flatnonzero(columns.types == FLAG)
        held = pack_cells(columns.values[self._indices] == 1)
        self._sets = np.stack([held, ~held], axis=1).reshape(2 * len(held), held.shape[1])
        self._costs = (columns.costs[self._indices, None] + [0, 1]).ravel()

    def solve(self, true: Mask, false: Mask, count: int, bound: float) -> Column | None:
        """The cheapest flag found among the first `count` columns, their comparisons, and their pairs."""
        count = min(count, self._columns.count_below(bound))
        sets, wanted, unwanted = self._first(count), pack_cells(true), pack_cells(false)
        covers, avoids = ~(wanted & ~sets).any(axis=1), ~(unwanted & sets).any(axis=1)
        options = [*map(self._flag, np.flatnonzero(covers & avoids)[:2]), *self._comparisons(true, false, count)]
        for op, usable, strays in ((AND, covers, sets & unwanted), (OR, avoids, ~sets & wanted)):
            options += self._pair(op, np.flatnonzero(usable)[:_SECOND_CONJUNCTS], strays)
        return cheapest(options, bound)

    def covering(self, true: Mask, cared: Mask, count: int) -> list[Column]:
        """Flags that hold in the `true` cells, and for their cost in few of the others."""
        sets = self._first(count)
        covers = np.flatnonzero(~(pack_cells(true) & ~sets).any(axis=1))
        spared = np.bitwise_count(~sets[covers] & pack_cells(cared)).sum(axis=1) / max(1, (cared & ~true).sum())
        covers, spared = covers[spared > 0], spared[spared > 0]
        best = [covers[(self._costs[covers] - worth * spared).argmin()] for worth in (12, 40) if len(covers)]
        return list(map(self._flag, dict.fromkeys(best)))

    def _first(self, count: int) -> Bits:
        return self._sets[: 2 * np.searchsorted(self._indices, count)]

    def _flag(self, number: int) -> Column:
        flag = self._columns.column(self._indices[number // 2])
        if number % 2 == 0:
            return flag
        return Column(build(NOT, flag.term.type, 1, flag.term), 1 - flag.values)

    def _pair(self, op: Operator, usable: Indices, strays: Bits) -> Iterator[Column]:
        """The cheapest two usable flags that stray in no cell together."""
        first = usable[:_FIRST_CONJUNCTS]
        apart = ~(strays[first, None] & strays[usable]).any(axis=2)
        if apart.any():
            prices = np.where(apart, self._costs[first, None] + self._costs[usable], np.inf)
            i, j = np.unravel_index(prices.argmin(), prices.shape)
            left, right = self._flag(first[i]), self._flag(usable[j])
            values = left.values & right.values if op == AND else left.values | right.values
            yield combined(op, FLAG, values, left, right)

    def _comparisons(self, true: Mask, false: Mask, count: int) -> Iterator[Column]:
        columns, count = self._columns, min(count, _COMPARED)
        if not true.any() or not false.any():
            return
        sides = [columns.values[:count, cells] for cells in (true, false)]
        lows, highs = ([reduce(side, axis=1) for side in sides] for reduce in (np.min, np.max))
        numeric = (columns.types[:count] == NUMBER) & (np.minimum(*lows) > BLANK)
        for own, other in ((0, 1), (1, 0)):
            alone = (lows[own] == highs[own]) & (lows[own] > BLANK) & (sides[other] != lows[own][:, None]).all(axis=1)
            for index in np.flatnonzero(alone)[:1].tolist():
                column, fixed = columns.column(index), columns.constant(lows[own][index])
                yield combined(UNEQUAL if own else EQUAL, FLAG, (column.values == fixed.values) != own, column, fixed)
            for index in np.flatnonzero(numeric & (highs[other] < lows[own]))[:1].tolist():
                yield self._threshold(columns.column(index), int(highs[other][index]), int(lows[own][index]), not own)

    def _threshold(self, column: Column, low: int, high: int, above: bool) -> Column:
        """A test that parts the values up to `low` from those from `high`, by the simplest number that does."""
        bounds = range(low, min(high, low + 1000) + 1)
        limit = self._columns.constant(min(bounds, key=lambda n: (literal_bits(n), abs(2 * n - low - high))))
        sides = (limit, column) if above else (column, limit)
        if (limit.term.parameter == high) if above else (limit.term.parameter == low):
            return combined(AT_MOST, FLAG, sides[0].values <= sides[1].values, *sides)
        return combined(BELOW, FLAG, sides[0].values < sides[1].values, *sides)
