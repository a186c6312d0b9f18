"""`ShortBlueprint`: the sizes of a short model, which follow from its examples. Importing this does not train."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from tprog.data.examples import Dataset
from tprog.gradient.short.domain import Domain
from tprog.gradient.symbolic import Signature
from tprog.program import BLANK, Value
from tprog.program.expressions import COMPARISONS
from tprog.program.kinds import can_order, kinds_of
from tprog.program.values import sort_key, value_of

GIVEN = 3  # variables: the token, its position, and that from the end, which in a causal layout is always 0
_SMALL = 32  # numerals below this are numbers, and at most so many tokens get a rank or are constants
_FEW_CLASSES = 4


@dataclass(frozen=True)
class ShortBlueprint(Signature):
    """`constants` are the outputs that are neither small numbers nor copies, and so need the output's table."""

    slots: int
    constants: tuple[Value, ...]

    @classmethod
    def of(cls, dataset: Dataset, slots: int) -> Self:
        assert dataset.vocabulary is not None
        new = (token for example in dataset.train for token in example.output if token and token not in example.tokens)
        counts = Counter(value for value in map(value_of, new) if not _is_small(value))
        constants: list[Value] = sorted((value for value, _ in counts.most_common(_SMALL)), key=sort_key)
        blank = [BLANK] * (bool(constants) and BLANK in dataset.classes)
        layout = replace(dataset.layout, end_marker=dataset.layout.generates)  # it has the position from the end
        classes = replace(dataset, train=(*dataset.train, *dataset.validation)).classes  # it can copy or count to any
        signature = dataset.vocabulary, classes, dataset.max_length, layout, dataset.tokenizer
        return cls(*signature, slots, (*blank, *constants))

    @cached_property
    def numbers(self) -> tuple[int, ...]:
        """The tokens if all are small numbers, which can be compared with counts. Otherwise none is."""
        return tuple(map(int, self.vocabulary)) if all(map(_is_small, self.vocabulary)) else ()

    @cached_property
    def orders_symbols(self) -> bool:
        rises = itertools.starmap(COMPARISONS["<"], itertools.pairwise(self.vocabulary))
        return can_order(kinds_of(self.vocabulary)) and all(rises)

    @property
    def table_widths(self) -> tuple[int, int]:
        """The values of the two variables that it learns for each token: a flag, and a class or a rank."""
        return 2, max(2, len(self.vocabulary)) if len(self.vocabulary) <= _SMALL else _FEW_CLASSES

    @property
    def table_shape(self) -> tuple[int, int, int]:
        """Of the output's table: the buckets of its two keys, and its options."""
        return 1 + max(3, *self.table_widths), 4, 1 + len(self.constants)

    @property
    def inputs(self) -> int:
        return GIVEN + len(self.table_widths)

    @property
    def variables(self) -> int:
        return self.inputs + self.slots

    def domain(self, positions: int) -> Domain:
        numbers = max(positions, *self.table_widths, max(self.numbers, default=0) + 1)
        return Domain(0 if self.numbers else min(positions, len(self.vocabulary)), numbers, self.orders_symbols)


def _is_small(value: Value) -> bool:
    return isinstance(value, int) and 0 <= value < _SMALL
