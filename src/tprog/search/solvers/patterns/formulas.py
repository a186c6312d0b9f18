"""Boolean formulas over patterns, their edits, and the terms that they stand for.

Here each token is a letter, and a pattern is a string of letters, with `~` for a gap and `^` and `$` for the ends.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from tprog.search.language import patterns
from tprog.search.language.arithmetic import AT_MOST, EQUAL, MODULO, NOT
from tprog.search.language.leaves import input_list, literal, symbol
from tprog.search.language.terms import Operator, Term, build
from tprog.search.term_types import FLAG, NUMBER, SINGLE, SYMBOL


class Literal(NamedTuple):
    """Whether a pattern occurs at least so many `times`, or with a `modulus`, so many times modulo that."""

    pattern: str
    times: int = 1
    modulus: int = 0
    negated: bool = False


Formula = Any
"""A `Literal`, or a tuple of `AND` or `OR` and two formulas."""
Hole = Callable[[Formula], Formula]
"""A formula that lacks one part."""
Skipped = frozenset[str]
"""The letters that are off the tier. No pattern skips its own."""


@lru_cache(1_000)
def edits(original: Literal, letters: str) -> list[Literal]:
    """With one letter, gap or end put in, left out or replaced, or if it is a count, with another number."""
    pattern, times, modulus, _ = original
    edited = dict.fromkeys(
        (pattern[:place] + piece + pattern[place + cut :]).strip("~")
        for piece in ("", *"~^$", *letters, *map("~".__add__, letters))
        for place in range(len(pattern) + 1)
        for cut in (0, 1)
    )
    found = [Literal(each, times, modulus) for each in edited if re.fullmatch(r"\^?\w+(~\w+)*\$?", each)]
    numbers = range(modulus) or range(1, 2 * times + (len(pattern) > 1))
    return found + [Literal(pattern, number, modulus) for number in numbers]


def parts_of(formula: Formula, hole: Hole = lambda part: part) -> Iterator[tuple[Formula, Hole]]:
    """Each part, and the formula without it."""
    yield formula, hole
    if type(formula) is tuple:
        connective, left, right = formula
        yield from parts_of(left, lambda part: hole((connective, part, right)))
        yield from parts_of(right, lambda part: hole((connective, left, part)))


def as_term(formula: Formula, skipped: Skipped, codes: dict[str, int]) -> Term:
    """A single flag. `codes` has those of the letters and the two ends."""
    if not isinstance(formula, Literal):
        return _single(formula[0], *(as_term(side, skipped, codes) for side in formula[1:]))
    pattern, times, modulus, negated = formula
    items, skipped = input_list(SYMBOL), skipped.difference(pattern)
    if skipped and re.search("[^~]{2}", pattern):  # to a subsequence no tier matters
        tier = sorted(codes[letter] for letter in codes.keys() - skipped if letter.isalpha())
        items = build(patterns.ONLY, SYMBOL, 2, items, *(symbol(code, 2) for code in tier))
    steps = [symbol(codes[step], 3) if step in codes else _single(patterns.GAP) for step in pattern]
    count = _single(patterns.COUNT_PATTERN, items, *steps, type=NUMBER)
    if modulus:
        test = _single(EQUAL, _single(MODULO, count, literal(modulus), type=NUMBER), literal(times))
    else:
        test = _single(AT_MOST, literal(times), count) if times > 1 else _single(patterns.CONTAINS, items, *steps)
    return _single(NOT, test) if negated else test


def _single(op: Operator, *arguments: Term, type: int = FLAG) -> Term:
    return build(op, SINGLE + type, 2, *arguments)
