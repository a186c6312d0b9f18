"""What a short model is made of: its kinds of slot, its relations and masks, its values, and its sizes.

A value has a *code*: first come the marks, then the input's own symbols in their order, then the numbers from 0. So the
number of codes grows with the length of an input, and never with the vocabulary.
"""

from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tprog.data.examples import Dataset
from tprog.gradient.symbolic import Signature
from tprog.program import BLANK, END, START, Value
from tprog.program.expressions import COMPARISONS
from tprog.program.kinds import can_order, kinds_of
from tprog.program.values import sort_key, value_of

GIVEN = 3  # variables: the token, its position, and that from the end, which in a causal layout is always 0
INPUTS = GIVEN + 2  # with the two that it learns for each token
_SMALL = 32  # numerals below this are numbers, and at most so many tokens get a rank or are constants
_FEW_CLASSES = 4
TABLE_COLUMNS = 4
MARKS = BLANK, START, END
MARK_CODES = len(MARKS)


class Kind(IntEnum):
    """What a slot computes. The first four are attention heads, and the last two are MLPs."""

    COUNT, NEAREST, GREATEST, LEAST, COMPARISON, DIFFERENCE = range(6)


# How a key can stand to a query. "Same" is equal with no order. A tie is an equal key that is no later.
APART, SAME, LESS, ONE_LESS, EQUAL, ONE_MORE, MORE, TIE = CASES = range(8)
RELATIONS = {
    "==": (SAME, EQUAL),
    "!=": (APART, LESS, ONE_LESS, ONE_MORE, MORE),
    "<": (LESS, ONE_LESS),
    "<=": (LESS, ONE_LESS, EQUAL),
    ">": (MORE, ONE_MORE),
    ">=": (MORE, ONE_MORE, EQUAL),
    "always": range(TIE),
    "one less": (ONE_LESS,),
    "one more": (ONE_MORE,),
    "< or tied": (LESS, ONE_LESS, TIE),
    "> or tied": (MORE, ONE_MORE, TIE),
}
ALWAYS = list(RELATIONS).index("always")
MASKS = {
    # Whether a key is seen before the query, at it, and after it.
    "all": (1, 1, 1),
    "<": (1, 0, 0),
    "<=": (1, 1, 0),
    ">": (0, 0, 1),
    ">=": (0, 1, 1),
    "!=": (1, 0, 1),
}
HOLDS = np.array([np.isin(CASES, cases) for cases in RELATIONS.values()], np.float32)  # [relation, case]
SEES = np.array([*MASKS.values()], np.float32)  # [mask, side]


class Domain(NamedTuple):
    """The codes for inputs of some length."""

    size: int
    zero: int  # the code of the number 0
    first_ordered: int  # symbols are unordered where a program could not order them, as with letters among digits


@dataclass(frozen=True)
class ShortBlueprint(Signature):
    """`constants` are the outputs that are neither small numbers nor copies, and so need the output's table."""

    slots: int
    constants: tuple[Value, ...]
    length_limit = None

    @classmethod
    def of(cls, dataset: Dataset, slots: int) -> Self:
        new = (token for example in dataset.train for token in example.output if token and token not in example.tokens)
        counts = Counter(value for value in map(value_of, new) if not _is_small(value))
        constants: list[Value] = sorted((value for value, _ in counts.most_common(_SMALL)), key=sort_key)
        blank = [BLANK] * (bool(constants) and BLANK in dataset.classes)
        layout = replace(dataset.layout, end_marker=dataset.layout.generates)  # it has the position from the end
        classes = replace(dataset, train=(*dataset.train, *dataset.validation)).classes  # it can copy or count to any
        signature = dataset.vocabulary or (), classes, dataset.max_length, layout, dataset.tokenizer
        return cls(*signature, slots, (*blank, *constants))

    @cached_property
    def numbers(self) -> tuple[int, ...]:
        """The tokens if all are small numbers, which can be compared with counts. Otherwise none is."""
        return tuple(map(int, self.vocabulary)) if all(map(_is_small, self.vocabulary)) else ()

    @cached_property
    def orders_symbols(self) -> bool:
        return can_order(kinds_of(self.vocabulary)) and all(map(COMPARISONS["<"], self.vocabulary, self.vocabulary[1:]))

    @property
    def table_widths(self) -> tuple[int, int]:
        """The values of the two variables that it learns for each token: a flag, and a class or a rank."""
        return 2, max(2, len(self.vocabulary)) if len(self.vocabulary) <= _SMALL else _FEW_CLASSES

    @property
    def table_shape(self) -> tuple[int, int, int]:
        """Of the output's table: the buckets of its two keys, and its options."""
        return 1 + max(3, *self.table_widths), TABLE_COLUMNS, 1 + len(self.constants)

    @property
    def variables(self) -> int:
        return INPUTS + self.slots

    def domain(self, positions: int) -> Domain:
        numbers = max(positions, *self.table_widths, max(self.numbers, default=0) + 1)
        zero = MARK_CODES + (0 if self.numbers else min(positions, len(self.vocabulary)))
        return Domain(zero + numbers, zero, MARK_CODES if self.orders_symbols else zero)


def bucket_of(code: int, rows: int, zero: int) -> int:
    """The output's table has a row for a mark, one each for 0, 1, …, and a last for any larger number or symbol."""
    return 0 if code < MARK_CODES else rows - 1 if code < zero else min(code - zero + 1, rows - 1)


def _is_small(value: Value) -> bool:
    return isinstance(value, int) and 0 <= value < _SMALL
