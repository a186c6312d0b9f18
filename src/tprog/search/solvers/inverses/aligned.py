"""Terms with their value at each item of a goal, and how they compare with the values that are wanted there."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tprog.search.codes import BLANK, Codes, Indices, Mask
from tprog.search.enumeration.bank import Bank
from tprog.search.kernels.items import relate_columns, weigh_columns
from tprog.search.language.leaves import literal
from tprog.search.language.terms import Operator, Term, elementwise
from tprog.search.term_types import SINGLE

_RELATED_COLUMNS = 1500  # the cheapest, which may be a table's key, a factor or a dividend
WORTH_UNIT = 4  # worth is counted in quarters of a bit


class Column(NamedTuple):
    term: Term
    values: Codes


class Columns:
    """Some `rows` of a bank, cheapest first. `values` is [column, cell], and `types` are those of the items."""

    def __init__(self, bank: Bank, rows: Indices, values: Codes) -> None:
        self._bank, self.rows, self.values = bank, rows, values
        self.costs, self.types = bank.costs[rows], bank.made[rows, 1] % SINGLE

    @cached_property
    def scratch(self) -> Codes:
        return np.full(1 << 16, BLANK - 1, dtype=np.int16)

    def count_below(self, cost: float) -> int:
        return int(self.costs.searchsorted(cost))

    def column(self, index: int) -> Column:
        return Column(self._bank.term(int(self.rows[index])), self.values[index])

    def constant(self, code: int) -> Column:
        return Column(literal(code), np.full(self.values.shape[1], code, dtype=np.int16))


@dataclass(frozen=True)
class ItemGoal:
    """The `wanted` values in the cells that are `cared` for, from the first `count` columns, for less than `bound`."""

    wanted: Codes
    cared: Mask
    bound: float
    count: int
    depth: int


class Comparison:
    """How each column that a goal may use compares with it.

    A column's gain is the `worth` of the cells where it is right, which is higher for rarer values. Its digest is
    linear in its values and blind to a literal, so the digest of a sum is the sum of the digests.
    """

    def __init__(self, columns: Columns, goal: ItemGoal) -> None:
        self.columns, self.goal, self.cells = columns, goal, goal.cared.nonzero()[0]
        self.wanted, count = goal.wanted[self.cells], min(goal.count, columns.count_below(goal.bound))
        ordered = np.sort(self.wanted)
        times = ordered.searchsorted(self.wanted, "right") - ordered.searchsorted(self.wanted)
        worth, weights = np.zeros(len(goal.wanted), np.int16), np.zeros(len(goal.wanted), np.int32)
        worth[self.cells] = WORTH_UNIT * (0.5 + np.log2(len(ordered) / times))
        weights[self.cells] = _balanced_weights(len(ordered))
        self.gains, self.digests = np.empty(count, np.intp), np.empty(count, np.intp)
        weigh_columns(columns.values, goal.wanted, worth, weights, self.gains, self.digests)
        self.worth, self.digest = int(worth.sum()), int(goal.wanted @ weights.astype(np.intp))

    @cached_property
    def relations(self) -> Indices:
        """What `relate_columns` says of the cheapest columns."""
        out = np.empty((min(len(self.gains), _RELATED_COLUMNS), 4), dtype=np.intp)
        relate_columns(self.columns.values, self.goal.wanted, self.cells, self.columns.scratch, out)
        return out


@lru_cache(maxsize=1024)
def _balanced_weights(cells: int) -> Indices:
    weights = np.random.default_rng(0).integers(1 << 30, size=cells)
    return weights - np.roll(weights, 1)


def combined(op: Operator, type: int, values: NDArray[Any], *parts: Column) -> Column:
    """The operator on these columns, given the values that it has."""
    return Column(elementwise(op, type, *(part.term for part in parts)), values.astype(np.int16))


def cheapest(options: Iterable[Column | None], bound: float) -> Column | None:
    affordable = (option for option in options if option is not None and option.term.cost < bound)
    return min(affordable, key=lambda option: option.term.cost, default=None)


def first_true(mask: Mask, most: int = 1) -> list[int]:
    return list(mask.nonzero()[0][:most].tolist())
