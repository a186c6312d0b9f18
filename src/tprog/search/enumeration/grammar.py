"""The signatures of the list operators, as the rules that the enumerator's kernel applies."""

from collections.abc import Iterator
from enum import Enum
from functools import cache

import numpy as np

from tprog.search.codes import Indices
from tprog.search.kernels import heads as head_kernels
from tprog.search.kernels import itemwise, lists
from tprog.search.language import OPERATORS, arithmetic, characters, counts, fields, heads, operators_in, summaries
from tprog.search.language.arithmetic import AT_MOST, BELOW, EQUAL, NOT, OR, SIGN
from tprog.search.language.moves import (
    EVERY,
    KEEP_ABOVE,
    KEEP_BELOW,
    LATEST,
    OCCURRENCES,
    SOONEST,
    SORT_BY,
    SORT_BY_FALLING,
    WITHOUT,
)
from tprog.search.language.slices import DROP, DROP_LAST, FILTER, GATHER, REVERSE, SORT, TAKE, TAKE_LAST
from tprog.search.language.summaries import FIRST, LAST, LENGTH
from tprog.search.language.terms import Operator
from tprog.search.term_types import FIELDS, FLAG, NUMBER, SINGLE, SYMBOL

# To compare names with one name says less than it seems to: `< "c"` mostly stands for "a or b".
_THRESHOLDS, _THRESHOLD_BITS = (BELOW, AT_MOST, KEEP_ABOVE, KEEP_BELOW), 3
_KERNELS = vars(itemwise) | vars(head_kernels) | vars(lists)
_KERNELS |= {name.upper(): number for number, name in enumerate(head_kernels.SEARCH_NAMES, head_kernels.SEARCHES)}
_ENUMERATED = [op for op in OPERATORS if op.signatures]
_WITHOUT_KERNEL = [op for op in _ENUMERATED if op.name.upper() not in _KERNELS]

LIST_NUMBERS = {op: _KERNELS.get(op.name.upper(), 0) for op in _ENUMERATED}
LIST_NUMBERS |= {op: lists.LEAF + number for number, op in enumerate(_WITHOUT_KERNEL, 1)}
LIST_OPERATORS = {number: op for op, number in LIST_NUMBERS.items()}
TABULATED = [op for op in _WITHOUT_KERNEL if op.formula]
"""The operators on one token, for which a kernel looks in a table of their formula."""


class Grammar(Enum):
    """The operators of one bank. Fewer of them make fewer terms of each cost, and so reach deeper."""

    PLAIN = frozenset(_ENUMERATED) - {SIGN, *operators_in(fields, heads)}
    ALIGNED = frozenset(  # that keep a list's length, or sum it up
        [
            *operators_in(arithmetic, characters, counts, heads, summaries),
            *(REVERSE, SORT, SORT_BY, SORT_BY_FALLING, LATEST, SOONEST, GATHER, OCCURRENCES),
        ]
    ) - {heads.RECALL, heads.NEXT_ABOVE, heads.NEXT_BELOW}
    CAUSAL = frozenset(  # that read no later item
        [
            *operators_in(arithmetic, characters),
            *(op for op in OPERATORS if op.name.endswith(("_so_far", "_before"))),
            *(heads.RECALL, heads.EARLIER, heads.MATCH, heads.FIRST_SAME, heads.SUM_BY_KEY, heads.NEXT_ABOVE),
            *(
                heads.NEXT_BELOW,
                counts.INDEX,
                counts.IS_FIRST,
                counts.RUN_STARTS,
                counts.RUN_OFFSET,
            ),
            *(heads.DEPTH, LATEST, FIRST),
        ]
    )
    STEPS = frozenset(op for op in _ENUMERATED if op.is_step)  # from one list to another, by constants
    ITEMWISE = frozenset(op for op in _ENUMERATED if op.formula) - {SIGN}
    TEXT = frozenset(
        [
            *operators_in(characters, fields),
            *(FILTER, WITHOUT, EQUAL, NOT, OR, TAKE, DROP, TAKE_LAST, DROP_LAST, EVERY, REVERSE, FIRST, LAST, LENGTH),
        ]
    )


@cache
def rules(grammar: Grammar, tabulated: frozenset[Operator], *, symbols: bool, ordered: bool) -> Indices:
    """As `next_recipes` takes them, for leaves that hold `symbols` or only numbers, which are `ordered` or not."""
    operators = [op for op in _ENUMERATED if op in grammar.value and (op in tabulated or op not in TABULATED)]
    values = [SYMBOL] if grammar is Grammar.TEXT else [NUMBER, SYMBOL] if symbols else [NUMBER]
    every = np.array([rule for op in operators for rule in _expanded(op, values, ordered)], dtype=np.intp)
    first, second = every.T[3:5]
    return every[(first < SINGLE) != ((second >= 0) & (second < SINGLE))] if grammar is Grammar.STEPS else every


def _expanded(op: Operator, values: list[int], ordered: bool) -> Iterator[tuple[int, ...]]:
    choices, number = {"V": values, "O": values if ordered else [NUMBER], "X": [*values, FLAG]}, LIST_NUMBERS[op]
    for signature, price in op.signatures.items():
        variable = next((letter for letter in signature.upper() if letter in choices), "")
        for chosen in choices.get(variable, [NUMBER]):
            meanings = {"N": NUMBER, "F": FLAG, "T": SYMBOL, "S": FIELDS, variable: chosen}
            *arguments, result = (
                meanings[each.upper()] + SINGLE * each.islower() for each in signature.replace(">", "")
            )
            first, second = (*arguments, -1)[:2]
            aligned = number <= lists.RUN_SUM and max(first, second) < SINGLE and second >= 0
            is_threshold = op in _THRESHOLDS and chosen == SYMBOL and (first >= SINGLE) != (second >= SINGLE)
            symmetric = op.is_symmetric and first == second
            yield number, price + _THRESHOLD_BITS * is_threshold, result, first, second, aligned, symmetric
