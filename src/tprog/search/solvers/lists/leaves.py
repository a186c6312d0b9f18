"""`Leaves`: the terms that lists are built from, which are the input, its arguments, and what its fields hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from tprog.program.values import value_of
from tprog.search.examples.corpus import Corpus
from tprog.search.language.characters import AS_NUMBER, LOWER, TITLE, UPPER
from tprog.search.language.counts import COUNT_BELOW
from tprog.search.language.fields import ARGUMENT, DICTIONARY_KEY, MAP, PIECES, SPLIT
from tprog.search.language.folds import NUMBER_OF
from tprog.search.language.leaves import X, given, input_list, literal, symbol
from tprog.search.language.summaries import FIRST, LAST, LENGTH, MAX, MIN, SUM
from tprog.search.language.terms import Term, applied, build
from tprog.search.term_types import FIELDS, NUMBER, SINGLE, SYMBOL

_MOST_ARGUMENTS = 6
_WHOLE_BITS = 8  # of reading numeric arguments as one list, with their separators
_SUMMARY_COST, _MAP_BITS = 4, 2

_Token = TypeVar("_Token")
AS_DIGITS = applied(AS_NUMBER, NUMBER, X)


def fields_of(tokens: Sequence[_Token], separator: str) -> list[tuple[_Token, ...]]:
    ends = [-1, *(place for place, token in enumerate(tokens) if token == separator), len(tokens)]
    return [tuple(tokens[before + 1 : end]) for before, end in pairwise(ends)]


def are_numbers(tokens: Sequence[str | None]) -> bool:
    return all(token is not None and isinstance(value_of(token), int) for token in tokens)


class Leaves:
    """The input has *arguments* if one separator divides every example into the same number of fields."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, inputs = corpus, [example.tokens for example in corpus.inspected]
        counts = {token: {tokens.count(token) for tokens in inputs} for token in corpus.separators}
        fixed = (token for token, seen in counts.items() if len(seen) == 1 and max(seen) < _MOST_ARGUMENTS)
        self.separator = next(fixed, None)
        self.titled = [build(TITLE, SYMBOL, 4, X)] * (
            UPPER in corpus.token_functions or LOWER in corpus.token_functions
        )
        self.arguments: list[Term] = []  # as symbols
        self.numbers: dict[Term, Term] = {}  # those of them that hold numbers, as lists or single values
        divided = zip(*(fields_of(tokens, self.separator) for tokens in inputs)) if self.separator else ()
        for number, values in enumerate(divided, 1):
            self.arguments.append(
                argument := Term(ARGUMENT, (X, self.token(self.separator or "", 0)), SYMBOL, 0, number)
            )
            if all(map(are_numbers, values)):
                self.numbers[argument] = replace(argument, type=NUMBER + SINGLE * (set(map(len, values)) == {1}))

    @cached_property
    def as_numbers(self) -> list[Term]:
        """The input or its arguments, if those hold nothing but numbers."""
        if self.corpus.has_arithmetic:
            return [input_list(NUMBER)]
        return list(self.numbers.values()) if len(self.numbers) == len(self.arguments) else []

    @cached_property
    def as_symbols(self) -> list[Term]:
        whole = replace(X, price=_WHOLE_BITS) if self.arguments and self.as_numbers else X
        return [whole, *(given(each, 3) for each in (*self.arguments, *self.numbers.values())), *self.titled]

    def split(self, separator: str | None) -> Term:
        """The input's fields at a separator, or between classes of characters."""
        if separator is None:
            return build(PIECES, FIELDS, 6, X)
        return build(SPLIT, FIELDS, 0, X, self.token(separator))

    def token(self, token: str, bits: float = 3) -> Term:
        return symbol(self.corpus.codebook.code(value_of(token)), bits)

    def summaries(self, separator: str | None, *, with_scans: bool) -> Iterator[Term]:
        """Lists with one value for each field."""
        fields = self.split(separator)
        each = [applied(LENGTH, NUMBER, X), applied(FIRST, SYMBOL, X), applied(LAST, SYMBOL, X)]
        has_numbers = any(isinstance(value, int) for value in self.corpus.token_values)
        each += [applied(op, NUMBER, AS_DIGITS) for op in (SUM, MAX, MIN) if has_numbers]
        each += [build(NUMBER_OF, NUMBER, 2, AS_DIGITS, literal(10))] * (has_numbers and with_scans)
        lists = [mapped(fields, replace(term, type=SINGLE + term.type)) for term in each]
        # Ranks stand in for what is too large for the kernels.
        keys = [build(DICTIONARY_KEY, NUMBER, 2, fields)] * (separator is not None) + lists[-1:] * has_numbers
        lists += [applied(COUNT_BELOW, NUMBER, key) for key in keys if with_scans]
        return (given(term, _SUMMARY_COST) for term in lists)


def mapped(fields: Term, each: Term, *separator: Term) -> Term:
    return build(MAP, SYMBOL if separator else each.item_type, _MAP_BITS, fields, each, *separator)
