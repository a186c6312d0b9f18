"""The signatures of the list operators, as the rules that the enumerator's kernel applies."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from tprog.search.codes import Indices
from tprog.search.kernels import lists as list_kernels
from tprog.search.language import OPERATORS
from tprog.search.language.arithmetic import AT_MOST, BELOW
from tprog.search.language.moves import KEEP_ABOVE, KEEP_BELOW
from tprog.search.language.terms import Operator
from tprog.search.term_types import FLAG, NUMBER, SINGLE, SYMBOL

# To compare names with one name says less than it seems to: `< "c"` mostly stands for "a or b".
_THRESHOLDS, _THRESHOLD_BITS = (BELOW, AT_MOST, KEEP_ABOVE, KEEP_BELOW), 3

LIST_OPERATORS = {
    getattr(list_kernels, op.name.upper()) if op.run is None else list_kernels.LEAF + number: op
    for number, op in enumerate(OPERATORS, 1)
    if op.signatures
}
"""By their numbers in a rule, which are past `LEAF` for those that have no compiled kernel."""

LIST_NUMBERS = {op: number for number, op in LIST_OPERATORS.items()}


@cache
def rules(*, symbols: bool, ordered: bool, steps_only: bool) -> Indices:
    """As `next_recipes` takes them, for tokens that are `symbols` or numbers, and are `ordered` or not.

    Steps from one list to another, with constants as their only other arguments, make so few terms that a bank of them
    alone reaches about two steps further.
    """
    operators = [op for op in LIST_NUMBERS if op.is_step or not steps_only]
    values = [NUMBER, SYMBOL] if symbols else [NUMBER]
    every = np.array([rule for op in operators for rule in _expanded(op, values, ordered)], dtype=np.intp)
    first, second = every.T[3:5]
    return every[(first < SINGLE) != ((second >= 0) & (second < SINGLE))] if steps_only else every


def _expanded(op: Operator, values: list[int], ordered: bool) -> Iterator[tuple[int, ...]]:
    choices, number = {"V": values, "O": values if ordered else [NUMBER], "X": [*values, FLAG]}, LIST_NUMBERS[op]
    for signature, price in op.signatures.items():
        variable = next((letter for letter in signature.upper() if letter in choices), "")
        for chosen in choices.get(variable, [NUMBER]):
            meanings = {"N": NUMBER, "F": FLAG, variable: chosen}
            *arguments, result = (
                meanings[each.upper()] + SINGLE * each.islower() for each in signature.replace(">", "")
            )
            first, second = (*arguments, -1)[:2]
            aligned = number <= list_kernels.RUN_SUM and max(first, second) < SINGLE and second >= 0
            is_threshold = op in _THRESHOLDS and chosen == SYMBOL and (first >= SINGLE) != (second >= SINGLE)
            symmetric = op.is_symmetric and first == second
            yield number, price + _THRESHOLD_BITS * is_threshold, result, first, second, aligned, symmetric
