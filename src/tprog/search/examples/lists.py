"""`Lists`: one list for each example of a sample, which is what a goal wants and what a term gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.search.codes import BLANK, PAD, UNSCORED, Codes, Indices, Mask

Items = list[int]
MOST_EXAMPLES = 62  # a set of examples is the bits of one integer


@dataclass(frozen=True, eq=False)
class Lists:
    """The `items` of all examples, end to end. One that is not `active` has none, and does not count.

    In a goal, an item `UNSCORED` may be anything.
    """

    lengths: Indices
    items: Codes
    active: Mask

    @classmethod
    def of(cls, lists: Sequence[Items | None]) -> "Lists":
        lengths = np.array([len(items or ()) for items in lists], dtype=np.intp)
        items = np.fromiter(chain.from_iterable(filter(None, lists)), np.int16)
        return cls(lengths, items, np.array([items is not None for items in lists], dtype=bool))

    @classmethod
    def of_row(cls, row: Codes, examples: int) -> "Lists":
        lengths = np.subtract(row[1 : examples + 1], row[:examples], dtype=np.intp)
        return cls(lengths, row[examples + 1 :].copy(), np.ones(examples, dtype=bool))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lists) and self.key == other.key

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def bounds(self) -> Indices:
        return np.concatenate([[0], self.lengths.cumsum()])

    @cached_property
    def lists(self) -> list[Items | None]:
        items, spans = self.items.tolist(), pairwise(self.bounds.tolist())
        return [items[start:end] if counts else None for (start, end), counts in zip(spans, self.active.tolist())]

    @cached_property
    def row(self) -> Codes:
        """As the kernels take it."""
        return np.concatenate([self.bounds, self.items]).astype(np.int16)

    @cached_property
    def key(self) -> bytes:
        return self.row.tobytes() + self.active.tobytes()

    @cached_property
    def shape(self) -> bytes:
        return self.lengths.tobytes() + self.active.tobytes()

    @cached_property
    def example(self) -> Indices:
        """That of each item."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def place(self) -> Indices:
        """That of each item in its list, from 0."""
        return np.arange(len(self.items)) - self.bounds[self.example]

    @property
    def is_single(self) -> bool:
        return bool((self.lengths == self.active).all())

    def padded(self, size: int = 0) -> Codes:
        """[position, example], with the items from position 1 on, and `PAD` before and after them."""
        padded = np.full((2 + max(size, self.lengths.max()), len(self)), PAD, dtype=np.int16)
        padded[1 + self.place, self.example] = self.items
        return padded

    def at(self, example: Indices, place: Indices | int) -> Codes:
        """The items at these places, or `BLANK` where there is none."""
        exists = (place >= 0) & (place < self.lengths[example])
        return np.append(self.items, np.int16(BLANK))[np.where(exists, self.bounds[example] + place, -1)]

    def having(self, items: NDArray[Any], scored: Mask | bool = True) -> "Lists":
        """Other items in the same places."""
        return Lists(self.lengths, np.where(scored, items, UNSCORED).astype(np.int16), self.active)

    def constant(self, code: int) -> "Lists":
        """One item for each example that counts."""
        return Lists(self.active.astype(np.intp), np.full(self.active.sum(), code, dtype=np.int16), self.active)

    def singles(self) -> "Lists":
        """The first item of each, or `BLANK`."""
        ones = self.constant(0)
        return ones.having(self.at(ones.example, 0))

    def at_ends_of(self, other: "Lists") -> "Lists":
        """A goal of single values, as one for the last item of each of the other's lists."""
        ends = other.only(self.active)
        return ends.having(self.at(ends.example, 0), ends.place == ends.lengths[ends.example] - 1)

    def filtered(self, kept: Mask) -> "Lists":
        return Lists(np.bincount(self.example[kept], minlength=len(self)), self.items[kept], self.active)

    def only(self, examples: Mask) -> "Lists":
        return Lists(self.lengths * examples, self.items[examples[self.example]], self.active & examples)

    def take(self, examples: Indices) -> "Lists":
        lengths = self.lengths[examples]
        cells = np.arange(lengths.sum()) + (self.bounds[examples + 1] - lengths.cumsum()).repeat(lengths)
        return Lists(lengths, self.items[cells], self.active[examples])

    def first(self, examples: int) -> "Lists":
        return self if examples == len(self) else self.take(np.arange(examples))

    def map(self, change: Callable[[Items], Items]) -> "Lists":
        return Lists.of([None if items is None else change(items) for items in self.lists])

    def beside(self, other: "Lists", change: Callable[[Items, Items], Items]) -> "Lists":
        """`change` of each example's own list and the other's."""
        return Lists.of([None if own is None else change(own, its or []) for own, its in zip(self.lists, other.lists)])

    def wrong(self, other: "Lists") -> Mask:
        """For each item of this goal, whether the other lacks it or has another."""
        given = other.at(self.example, self.place)
        return np.where(self.items == UNSCORED, given == BLANK, given != self.items)

    def errors(self, other: "Lists") -> Indices:
        """For each example, how many items the other has wrong, or too many."""
        surplus = (other.lengths - self.lengths).clip(0) * self.active
        return np.bincount(self.example[self.wrong(other)], minlength=len(self)) + surplus

    def allows(self, other: "Lists") -> bool:
        return not self.errors(other).any()
