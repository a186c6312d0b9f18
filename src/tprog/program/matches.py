"""The keys that a head matches. They are taken 64 at a time, as a word of bits for each query, so memory is linear."""

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.program.columns import Column, Integers, Mask
from tprog.program.operations import Head
from tprog.program.selectors import Predicate, combine_matches
from tprog.program.spans import spans_of

Words = NDArray[np.uint64]
"""[example, query]: a bit for each of up to 64 consecutive keys, of which the first is the lowest."""

_WORD = 64
_SECONDS_A_WORD = 2e-8
_BITS = 1 << np.arange(_WORD, dtype=np.uint64)
_BELOW = np.append(_BITS - 1, _BITS.sum())  # the lowest 0 to 64 bits
_DIGITS_AT_ONCE = 40  # a sum of such numbers over all positions fits a machine integer
_MOST_VALUES_A_POSITION = 4  # past this, most of a batch's values are absent from any one example


class Matches:
    """The keys that a head's queries can see and match. `sizes` are the positions of each input."""

    def __init__(self, head: Head, columns: Mapping[str, Column], sizes: Integers, causal: bool) -> None:
        self.causal, self.selector = causal, head.selector
        self.matchers = {id(part): _matcher(part, columns[part.keys], columns[part.queries]) for part in head.parts}
        self.positions = np.arange(sizes.max())
        self.candidates = self.positions < sizes[:, None]
        self.candidates[:, 0] = head.sees_start
        self.shape = self.candidates.shape

    def grid(self) -> Mask:
        """[example, query, key]"""
        octets = np.stack([words for _, words in self._words()], axis=2, dtype="<u8").view(np.uint8)
        return np.unpackbits(octets, axis=2, count=self.shape[1], bitorder="little").view(bool)

    def counts(self) -> Any:
        """[example, query]: the number of matches."""
        return sum(np.bitwise_count(words).astype(np.int64) for _, words in self._words())

    def totals(self, added: Any) -> Any:
        """[example, query]: the exact sum of `added` over the matches. That is a count for each binary digit."""
        if added.dtype == object:
            return self._long_totals(added)
        totals, least = np.zeros(self.shape, np.int64), added.min()
        for keys, words in self._words():
            totals += least * np.bitwise_count(words)
            rest = added[:, keys] - least
            for digit in range(int(rest.max()).bit_length()):
                totals += np.int64(1 << digit) * np.bitwise_count(words & _pack(rest >> digit & 1))
        return totals

    def _long_totals(self, added: Any) -> Any:
        """Of fractions, or of integers that the machine's cannot hold."""
        scale = math.lcm(*{number.denominator for number in added.flat})
        whole = added * scale // 1
        rest, totals = whole - whole.min(), self.counts().astype(object) * whole.min()
        for shift in range(0, rest.max().bit_length(), _DIGITS_AT_ONCE):
            digits = (rest >> shift) % (1 << _DIGITS_AT_ONCE)
            totals += self.totals(digits.astype(np.int64)).astype(object) << shift
        return totals * Fraction(1, scale)

    def least(self, ranks: Integers, none: int) -> Integers:
        """[example, query]: the least of `ranks` over the matches, found a binary digit at a time."""
        least = np.full(self.shape, none)
        for keys, words in self._words():
            found = np.where(words, 0, none)
            for digit in reversed(range(none.bit_length())):
                lower = words & ~_pack(ranks[:, keys] >> digit & 1)
                found |= (lower == 0) << digit
                np.copyto(words, lower, where=lower != 0)
            least = np.minimum(least, found)
        return least

    def closest(self) -> Integers:
        """[example, query]: the key that `Copy` reads."""
        # On each side of a query: the nearest word that has a match, and the position of that word's first key.
        before, after, itself = np.zeros((3, *self.shape), np.uint64)
        left, right = np.zeros((2, *self.shape), np.intp)
        for keys, words in self._words():
            earlier, later = words & self._keys_before(keys, 0), words & ~self._keys_before(keys, 1)
            itself |= words
            for nearest, start, word, is_nearer in (
                (before, left, earlier, earlier != 0),
                (after, right, later, after == 0),
            ):
                np.copyto(nearest, word, where=is_nearer)
                np.copyto(start, keys.start, where=is_nearer)
        left += _highest_bit(before)
        right += _highest_bit(after & -after)
        left_wins = (before != 0) & ((after == 0) | (left + right >= 2 * self.positions))
        return np.where(left_wins, left, np.where(after, right, self.positions * (itself != 0)))

    def _keys_before(self, keys: slice, offset: int) -> Words:
        """[query]: those of these keys that come before the query's position plus the offset."""
        return _BELOW.take(self.positions + (offset - keys.start), mode="clip")

    def _words(self) -> Iterator[tuple[slice, Words]]:
        everything = np.full(self.shape, _BELOW[-1])
        for first in range(0, self.shape[1], _WORD):
            spend(_SECONDS_A_WORD * everything.size)
            keys = slice(first, first + _WORD)
            words = combine_matches(self.selector, lambda part: self.matchers[id(part)](keys), everything)  # noqa: B023
            words = words & _pack(self.candidates[:, keys])
            yield keys, words & self._keys_before(keys, 1) if self.causal else words


def _pack(flags: Any) -> Words:
    """From [example, key] to one word for each example, which broadcasts over its queries."""
    return flags.astype(np.uint64) @ _BITS[: flags.shape[1], None]


def _highest_bit(words: Words) -> Integers:
    """Without neighbouring ones, a word cannot round up to the next power of two as a float."""
    return np.frexp(words & ~(words >> 1))[1] - 1


def _matcher(predicate: Predicate, keys: Column, queries: Column) -> Callable[[slice], Words]:
    """With the keys' bits added up in the order of their values, a span's matches are a difference of two sums."""
    ranks, spans = spans_of(predicate, keys.values, queries.values)
    examples, size = keys.codes.shape
    base = np.arange(examples)[:, None] * len(ranks)  # keeps each example's values apart
    slots, bounds, count = base + ranks[keys.codes], base + spans.take(queries.codes, axis=2), examples * len(ranks)
    if len(ranks) > _MOST_VALUES_A_POSITION * size:
        distinct, slots = np.unique(slots, return_inverse=True)
        bounds, count = distinct.searchsorted(bounds), len(distinct)

    def matches(chosen: slice) -> Words:
        bits, listed = np.zeros(count + 1, np.uint64), slots[:, chosen]
        np.add.at(bits[1:], listed.T.ravel(), _BITS[: listed.shape[1]].repeat(examples))
        sums = bits.cumsum().take(bounds)  # it wraps around, which differences undo
        return (sums[:, 1] - sums[:, 0]).sum(axis=0)

    return matches
