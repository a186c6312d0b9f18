"""`Lists`: one list for each example of a sample, which is what a goal wants and what a term gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from tprog.search.codes import BLANK, PAD, UNSCORED, Codes, Indices, Mask

Items = list[int]
MOST_EXAMPLES = 62  # a set of examples is the bits of one integer


@dataclass(frozen=True, eq=False)
class Lists:
    """A list of None belongs to an example that does not count. An item `UNSCORED` may be anything."""

    lists: Sequence[Items | None]

    @classmethod
    def of_row(cls, row: Codes, examples: int) -> "Lists":
        """A missing single value becomes an empty list."""
        bounds, items = row[: examples + 1].tolist(), row[examples + 1 :].tolist()
        parts = (items[bounds[example] : bounds[example + 1]] for example in range(examples))
        return cls([[] if part == [BLANK] else part for part in parts])

    @cached_property
    def lengths(self) -> Indices:
        return np.array([len(items or ()) for items in self.lists], dtype=np.intp)

    @cached_property
    def active(self) -> Mask:
        return np.array([items is not None for items in self.lists])

    @cached_property
    def items(self) -> Codes:
        return np.fromiter(chain.from_iterable(filter(None, self.lists)), np.int16)

    @cached_property
    def row(self) -> Codes:
        """As the kernels take it."""
        return np.concatenate([[0], np.cumsum(self.lengths), self.items]).astype(np.int16)

    @cached_property
    def padded(self) -> Codes:
        """[position, example], as a grid holds it."""
        position = np.arange(2 + self.lengths.max())
        padded = np.full((len(self.lists), len(position)), PAD, dtype=np.int16)
        padded[(position > 0) & (position <= self.lengths[:, None])] = self.items
        return padded.T

    @cached_property
    def key(self) -> bytes:
        return self.row.tobytes() + self.active.tobytes()

    def map(self, change: Callable[[Items], Items]) -> "Lists":
        return Lists([None if items is None else change(items) for items in self.lists])

    def each(self, change: Callable[[int], int]) -> "Lists":
        return self.map(lambda items: list(map(change, items)))

    def every(self, width: int, first: int) -> "Lists":
        return self.map(lambda items: items[first::width])

    def beside(self, other: "Lists", change: Callable[[Items, Items], Items]) -> "Lists":
        """`change` of each example's own list and the other's."""
        return Lists([None if own is None else change(own, its or []) for own, its in zip(self.lists, other.lists)])

    def only(self, examples: Iterable[bool | np.bool_]) -> "Lists":
        return Lists([items if kept else None for items, kept in zip(self.lists, examples)])

    def allows(self, other: "Lists") -> bool:
        """Whether the other is what this one wants."""
        return all(
            own is None or own == its or (len(own) == len(its or ()) and _agree(own, its or ()))
            for own, its in zip(self.lists, other.lists)
        )


def _agree(wanted: Items, items: Sequence[int]) -> bool:
    return all(want in (UNSCORED, item) for want, item in zip(wanted, items))
