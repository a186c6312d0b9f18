"""The values that a variable of the short model can hold, and what its relations and masks say of them.

A value has a *code*: first come the marks, then the input's own symbols in their order, then the numbers from 0. So the
number of codes grows with the length of an input, and never with the vocabulary.
"""

from dataclasses import dataclass
from enum import IntEnum

import torch
from torch import Tensor

from tprog.program import BLANK, END, START

MARKS = (BLANK, START, END)


class Kind(IntEnum):
    """What a slot computes. The first four are attention heads, and the last two are MLPs."""

    COUNT = 0
    NEAREST = 1
    GREATEST = 2
    LEAST = 3
    COMPARISON = 4
    DIFFERENCE = 5


RELATIONS = {
    # Each is a sum of: always, equal, less, greater, equal and ordered, one less, one more, equal and no later.
    "==": (0, 1, 0, 0, 0, 0, 0, 0),
    "!=": (1, -1, 0, 0, 0, 0, 0, 0),
    "<": (0, 0, 1, 0, 0, 0, 0, 0),
    "<=": (0, 0, 1, 0, 1, 0, 0, 0),
    ">": (0, 0, 0, 1, 0, 0, 0, 0),
    ">=": (0, 0, 0, 1, 1, 0, 0, 0),
    "always": (1, 0, 0, 0, 0, 0, 0, 0),
    "one less": (0, 0, 0, 0, 0, 1, 0, 0),
    "one more": (0, 0, 0, 0, 0, 0, 1, 0),
    "< or tied": (0, 0, 1, 0, 0, 0, 0, 1),
    "> or tied": (0, 0, 0, 1, 0, 0, 0, 1),
}
MASKS = {
    # Whether a key is seen before the query, at it, and after it.
    "all": (1, 1, 1),
    "<": (1, 0, 0),
    "<=": (1, 1, 0),
    ">": (0, 0, 1),
    ">=": (0, 1, 1),
    "!=": (1, 0, 1),
}


@dataclass(frozen=True)
class Domain:
    """The codes for inputs of at most so many distinct `symbols`, and numbers below `numbers`."""

    symbols: int
    numbers: int
    orders_symbols: bool  # false where a program could not, as with letters among digits

    @property
    def zero(self) -> int:
        return len(MARKS) + self.symbols

    @property
    def size(self) -> int:
        return self.zero + self.numbers

    @property
    def first_ordered(self) -> int:
        return len(MARKS) if self.orders_symbols else self.zero

    def relations(self, like: Tensor) -> Tensor:
        """[relation, key is later, key, query]: 1 where it holds. Symbols are never ordered against numbers."""
        codes = torch.arange(self.size, device=like.device)
        key, query = codes[:, None], codes[None]
        numbers = (key >= self.zero) & (query >= self.zero)
        ordered = numbers | (
            (key < self.zero) & (query < self.zero) & (torch.minimum(key, query) >= self.first_ordered)
        )
        equal, shifted = key == query, [numbers & (key == query + step) for step in (-1, 1)]
        plain = [equal | True, equal, ordered & (key < query), ordered & (key > query), ordered & equal, *shifted]
        parts = torch.stack([torch.stack([*plain, tied]) for tied in (equal, equal & False)], 1)
        return torch.einsum("rp,plkq->rlkq", like.new_tensor([*RELATIONS.values()]), parts.to(like))

    def truth(self, like: Tensor) -> Tensor:
        """[code]: 0 for the marks and the number 0, and otherwise 1."""
        codes = torch.arange(self.size, device=like.device)
        return ((codes >= len(MARKS)) & (codes != self.zero)).to(like)

    def buckets(self, count: int, like: Tensor) -> Tensor:
        """[code, bucket]: a table's rows are for a mark, for 0, 1, …, and last for any larger number or symbol."""
        codes = torch.arange(self.size, device=like.device)
        rows = torch.where(codes < self.zero, count - 1, (codes - self.zero + 1).clamp(max=count - 1))
        return (torch.where(codes < len(MARKS), 0, rows)[:, None] == torch.arange(count, device=like.device)).to(like)
