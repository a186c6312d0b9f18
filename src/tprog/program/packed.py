"""Heads on long inputs. Keys are taken 64 at a time, as the bits of one word for each query, so memory is linear."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.program.columns import Column, Integers, distinct_codes
from tprog.program.operations import Head
from tprog.program.selectors import Predicate, combine_matches
from tprog.program.spans import spans_of

Words = NDArray[np.uint64]
Matcher = Callable[[slice], Words]
"""Gives [example, query] for up to 64 consecutive keys, the first of which is the lowest bit."""

_WORD = 64
_SECONDS_A_WORD = 2e-8
_BITS = np.uint64(1) << np.arange(_WORD, dtype=np.uint64)
_BELOW = _BITS - np.uint64(1)
_UP_TO = _BELOW | _BITS
_DIGITS_AT_ONCE = 40  # a sum of such numbers over all positions fits a machine integer


class PackedMatches:
    """The keys that a head's queries can see and match. `sizes` are the positions of each input."""

    def __init__(self, head: Head, columns: Mapping[str, Column], sizes: Integers, causal: bool) -> None:
        self.shape = (len(sizes), int(sizes.max()))
        self.causal, self.selector = causal, head.selector
        self.matchers = {id(part): _matcher(part, columns[part.keys], columns[part.queries]) for part in head.parts}
        positions = np.arange(self.shape[1])
        self.candidates = (positions < sizes[:, None]) & (positions >= (not head.sees_start))

    def counts(self) -> NDArray[Any]:
        """[example, query]: the number of matches."""
        counts = np.zeros(self.shape, np.int64)
        for _, words in self._words():
            counts += np.bitwise_count(words)
        return counts

    def totals(self, added: NDArray[Any]) -> NDArray[Any]:
        """[example, query]: the exact sum of `added` over the matches."""
        if added.dtype != object:
            return self._whole_totals(added - added.min()) + (added.min() * self.counts() if added.min() else 0)
        scale = math.lcm(*{number.denominator for number in added.flat})
        whole = np.frompyfunc(int, 1, 1)(added * scale)
        rest, totals = whole - whole.min(), self.counts().astype(object) * whole.min()
        for shift in range(0, rest.max().bit_length(), _DIGITS_AT_ONCE):
            digits = ((rest >> shift) % (1 << _DIGITS_AT_ONCE)).astype(np.int64)
            totals += self._whole_totals(digits).astype(object) << shift
        return totals * Fraction(1, scale)

    def _whole_totals(self, added: NDArray[np.int64]) -> NDArray[np.int64]:
        """A sum of numbers that are not negative is a count for each of their binary digits."""
        totals = np.zeros(self.shape, np.int64)
        for keys, words in self._words():
            for digit in range(int(added[:, keys].max()).bit_length()):
                totals += np.bitwise_count(words & _pack(added[:, keys] >> digit & 1)).astype(np.int64) << digit
        return totals

    def least(self, ranks: Integers, none: int) -> Integers:
        """[example, query]: the least of `ranks` over the matches, found a binary digit at a time."""
        least = np.full(self.shape, none)
        for keys, words in self._words():
            found = np.where(words != 0, 0, none)
            for digit in reversed(range(none.bit_length())):
                lower = words & ~_pack(ranks[:, keys] >> digit & 1)
                found |= (lower == 0).astype(np.intp) << digit
                np.copyto(words, lower, where=lower != 0)
            least = np.minimum(least, found)
        return least

    def closest(self) -> Integers:
        """[example, query]: the key that `Copy` reads."""
        positions = np.arange(self.shape[1])
        # On each side of a query: the nearest word that has a match, and the position of that word's first key.
        before, after = np.zeros((2, *self.shape), np.uint64)
        before_start, after_start, itself = np.zeros((3, *self.shape), np.intp)
        for keys, words in self._words():
            own, width = words[:, keys].copy(), keys.stop - keys.start
            itself[:, keys] = np.where(own & _BITS[:width], positions[keys], 0)
            later, earlier = np.s_[:, keys.start :], np.s_[:, : keys.stop]
            words[:, keys] = own & _BELOW[:width]
            found = words[later] != 0
            np.copyto(before[later], words[later], where=found)
            np.copyto(before_start[later], keys.start, where=found)
            words[:, keys] = own & ~_UP_TO[:width]
            found = (words[earlier] != 0) & (after[earlier] == 0)
            np.copyto(after[earlier], words[earlier], where=found)
            np.copyto(after_start[earlier], keys.start, where=found)
        left, right = before_start + _highest_bit(before), after_start + _highest_bit(after & -after)
        left_wins = (before != 0) & ((after == 0) | (positions - left <= right - positions))
        return np.where(left_wins, left, np.where(after != 0, right, itself))

    def _words(self) -> Iterator[tuple[slice, Words]]:
        everything = ~np.zeros(self.shape, np.uint64)
        for first in range(0, self.shape[1], _WORD):
            spend(_SECONDS_A_WORD * self.candidates.size)
            keys = slice(first, min(first + _WORD, self.shape[1]))
            words = combine_matches(self.selector, lambda part: self.matchers[id(part)](keys), everything)  # noqa: B023
            words = words & _pack(self.candidates[:, keys])
            if self.causal:
                words[:, :first] = 0
                words[:, keys] &= _UP_TO[: keys.stop - first]
            yield keys, words


def _pack(flags: NDArray[Any]) -> Words:
    """From [example, key] to one word for each example, which broadcasts over its queries."""
    return (flags.astype(np.uint64) * _BITS[: flags.shape[1]]).sum(axis=1, keepdims=True)


def _highest_bit(words: Words) -> NDArray[np.intp]:
    for shift in (1, 2, 4, 8, 16, 32):
        words = words | words >> np.uint64(shift)
    return np.bitwise_count(words).astype(np.intp) - 1


def _matcher(predicate: Predicate, keys: Column, queries: Column) -> Matcher:
    """With the keys' bits added up in the order of their values, a span's matches are a difference of two sums."""
    spans = spans_of(predicate, keys.values, queries.values)
    base = np.arange(len(keys.codes))[:, None] * len(keys.values)  # keeps each example's values apart
    distinct, slots = distinct_codes(base + spans.ranks[keys.codes])
    bounds = [np.searchsorted(distinct, base + span[:, queries.codes]) for span in spans.bounds]

    def matches(chosen: slice) -> Words:
        bits = np.zeros(len(distinct) + 1, np.uint64)
        np.add.at(bits, slots[:, chosen].ravel() + 1, np.tile(_BITS[: chosen.stop - chosen.start], len(slots)))
        sums = bits.cumsum()  # it wraps around, which differences undo
        return functools.reduce(operator.or_, (sums.take(high) - sums.take(low) for low, high in bounds))

    return matches
