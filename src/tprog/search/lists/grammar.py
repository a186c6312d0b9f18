"""The ways to make a term from cheaper ones, with their costs. With few examples, these costs decide between programs.

A signature reads `arguments > result`. Capitals are lists and small letters single values: N a number, F a flag, V a
number or a symbol (the same throughout), O a V that can be ordered, and X a V or a flag.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from tprog.search.core.codes import Indices
from tprog.search.lists.terms import FLAG, NUMBER, SINGLE, SYMBOL, Op

_SYMMETRIC = (Op.ADD, Op.MULTIPLY, Op.LESSER, Op.GREATER, Op.EQUAL, Op.UNEQUAL, Op.AND, Op.OR)
_THRESHOLDS, _THRESHOLD_COST = (Op.BELOW, Op.AT_MOST, Op.KEEP_ABOVE, Op.KEEP_BELOW), 3

# A bank that runs out of room has applied the earlier rules of its last cost, so the likeliest come first.
_RULES: dict[Op, dict[str, int]] = {
    Op.FIRST: {"V>v": 2},
    Op.LAST: {"V>v": 3},
    Op.LENGTH: {"V>n": 2},
    Op.SUM: {"N>n": 3, "F>n": 3},
    Op.MAX: {"O>o": 3},
    Op.MIN: {"O>o": 3},
    Op.MODE: {"V>v": 5},
    Op.FIND: {"F>n": 3},
    Op.FIND_LAST: {"F>n": 4},
    Op.ANY: {"F>f": 3},
    Op.ALL: {"F>f": 4},
    Op.REVERSE: {"V>V": 3},
    Op.SORT: {"O>O": 3},
    Op.UNIQUE: {"V>V": 4},
    Op.RUNS: {"V>V": 5},
    Op.TAKE: {"Vn>V": 2},
    Op.DROP: {"Vn>V": 2},
    Op.TAKE_LAST: {"Vn>V": 4},
    Op.DROP_LAST: {"Vn>V": 3},
    Op.GATHER: {"Vn>v": 1, "VN>V": 5},
    Op.FILTER: {"VF>V": 2},
    Op.INDEX: {"V>N": 2},
    Op.INDEX_FROM_END: {"V>N": 4},
    Op.COUNT: {"V>N": 4},
    Op.COUNT_SO_FAR: {"V>N": 6},
    Op.COUNT_BELOW: {"O>N": 6},
    Op.IS_FIRST: {"V>F": 5},
    Op.IS_LAST: {"V>F": 6},
    Op.IS_MAX: {"O>F": 5},
    Op.IS_MIN: {"O>F": 5},
    Op.RUN_STARTS: {"V>F": 5, "F>F": 7},
    Op.RUN_ENDS: {"V>F": 6, "F>F": 8},
    Op.RUN_LENGTH: {"X>N": 4},
    Op.RUN_OFFSET: {"X>N": 6},
    Op.RUN_NUMBER: {"V>N": 6},
    Op.SUM_SO_FAR: {"N>N": 4, "F>N": 3},
    Op.MAX_SO_FAR: {"O>O": 5},
    Op.MIN_SO_FAR: {"O>O": 5},
    Op.ANY_SO_FAR: {"F>F": 3},
    Op.ANY_BEFORE: {"F>F": 4},
    Op.ANY_ONWARD: {"F>F": 4},
    Op.ANY_AFTER: {"F>F": 4},
    Op.UNCLOSED: {"F>F": 5},
    Op.NEIGHBOUR_MAX: {"O>O": 7, "F>F": 7},
    Op.NEIGHBOUR_MIN: {"O>O": 7, "F>F": 7},
    Op.ODD: {"N>F": 4, "n>f": 6},
    Op.EVEN: {"N>F": 4, "n>f": 6},
    Op.NOT: {"F>F": 2},
    Op.ABS: {"N>N": 4, "n>n": 4},
    Op.EQUAL: {"Vv>F": 2, "vv>f": 1, "VV>F": 3},
    Op.UNEQUAL: {"Vv>F": 2, "VV>F": 4},
    Op.BELOW: {"Oo>F": 3, "oO>F": 3, "oo>f": 2, "OO>F": 4},
    Op.AT_MOST: {"Oo>F": 4, "oO>F": 4, "OO>F": 5},
    Op.ADD: {"Nn>N": 3, "nn>n": 3, "NN>N": 3, "NF>N": 6},
    Op.SUBTRACT: {"Nn>N": 3, "nN>N": 5, "nn>n": 3, "NN>N": 4, "FF>N": 5},
    Op.MULTIPLY: {"Nn>N": 4, "nn>n": 4, "NN>N": 4, "NF>N": 3},
    Op.DIVIDE: {"Nn>N": 4, "nn>n": 4, "NN>N": 7},
    Op.MODULO: {"Nn>N": 4, "nn>n": 5, "NN>N": 7},
    Op.LESSER: {"Nn>N": 6, "nn>n": 6, "OO>O": 6},
    Op.GREATER: {"Nn>N": 6, "nn>n": 6, "OO>O": 6},
    Op.KEEP_ABOVE: {"Oo>O": 5},
    Op.KEEP_BELOW: {"Oo>O": 5},
    Op.WITHOUT: {"Vv>V": 4},
    Op.EVERY: {"Vn>V": 5},
    Op.KEEP_ODD: {"N>N": 6},
    Op.KEEP_EVEN: {"N>N": 6},
    Op.AND: {"FF>F": 3},
    Op.OR: {"FF>F": 4},
    Op.SORT_BY: {"VN>V": 4, "VF>V": 6},
    Op.SORT_BY_FALLING: {"VN>V": 6},
    Op.ROTATE: {"Vn>V": 4},
    Op.ROTATE_RIGHT: {"Vn>V": 4},
    Op.SHIFT: {"Vn>V": 4},
    Op.SHIFT_LEFT: {"Vn>V": 4},
    Op.REFLECT: {"Vn>V": 5},
    Op.WINDOW_SUM: {"Nn>N": 6, "Fn>N": 7},
    Op.LATEST: {"VF>V": 4},
    Op.SOONEST: {"VF>V": 5},
    Op.REVERSE_RUNS: {"VF>V": 5, "VN>V": 7},
    Op.SORT_RUNS: {"OF>O": 6},
    Op.RUN_SUM: {"NF>N": 7, "NN>N": 8},
    Op.OCCURRENCES: {"Vv>n": 4, "VV>N": 5},
    Op.RANGE: {"nn>N": 5},
    Op.REPEAT: {"vn>V": 4, "Vn>V": 5, "VN>V": 5},
    Op.EACH: {"Vv>V": 5},
    Op.TILE: {"Vn>V": 6},
    Op.INTERLEAVE: {"VV>V": 6},
    Op.CONCAT: {"VV>V": 6, "vV>V": 7, "Vv>V": 7},
}

# Steps from one list to another. With constants as their only other arguments, they make so few terms that a bank of
# them alone reaches about two steps further.
_STEPS = (
    Op.REVERSE, Op.SORT, Op.UNIQUE, Op.RUNS, Op.TAKE, Op.DROP, Op.TAKE_LAST, Op.DROP_LAST, Op.KEEP_ABOVE, Op.KEEP_BELOW,
    Op.WITHOUT, Op.EVERY, Op.KEEP_ODD, Op.KEEP_EVEN, Op.SUM_SO_FAR, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE,
    Op.MODULO, Op.ROTATE, Op.ROTATE_RIGHT, Op.REPEAT, Op.TILE, Op.CONCAT,
)  # fmt: skip


def least_cost(op: Op) -> int:
    return min(_RULES[op].values())


@cache
def rules(*, symbols: bool, ordered: bool, steps_only: bool) -> Indices:
    """The rules as `next_recipes` takes them, for tokens that are `symbols` or numbers, and are `ordered` or not."""
    every = np.array(list(_expanded([NUMBER, SYMBOL] if symbols else [NUMBER], ordered)), dtype=np.intp)
    op, _, _, first, second = every.T[:5]
    lists = (first < SINGLE).astype(int) + ((second >= 0) & (second < SINGLE))
    return every[np.isin(op, _STEPS) & (lists == 1)] if steps_only else every


def _expanded(values: list[int], ordered: bool) -> Iterator[tuple[int, ...]]:
    choices = {"V": values, "O": values if ordered else [NUMBER], "X": [*values, FLAG]}
    for op, signatures in _RULES.items():
        for signature, cost in signatures.items():
            variable = next((letter for letter in signature.upper() if letter in choices), "")
            for chosen in choices.get(variable, [NUMBER]):
                meanings = {"N": NUMBER, "F": FLAG, variable: chosen}
                *arguments, result = (
                    meanings[letter.upper()] + SINGLE * letter.islower() for letter in signature.replace(">", "")
                )
                first, second = (*arguments, -1)[:2]
                aligned = op <= Op.RUN_SUM and max(first, second) < SINGLE and second >= 0
                # To compare names with one name says less than it seems to: `< "c"` mostly stands for "a or b".
                is_threshold = op in _THRESHOLDS and chosen == SYMBOL and (first >= SINGLE) != (second >= SINGLE)
                yield (
                    op,
                    cost + _THRESHOLD_COST * is_threshold,
                    result,
                    first,
                    second,
                    aligned,
                    op in _SYMMETRIC and first == second,
                )
