"""`Strings`: on which examples a formula holds, and what it costs.

Where members of a language are rare among random strings, a part of its pattern tells the examples apart as well as the
whole does, and is shorter. But then it would be a coincidence that every member has the rest. So each example has
*neighbours*, one edit away, and a formula gains for each whose label it changes: the fewer strings it leaves to a
label, the likelier are those that were seen. That is a rough, sampled form of the pseudo-likelihood.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from tprog.budget import spend
from tprog.search.codes import Indices, Mask
from tprog.search.cost import choice_bits, error_bits
from tprog.search.examples.corpus import Corpus
from tprog.search.language.arithmetic import AND
from tprog.search.solvers.patterns.formulas import Formula, Hole, Literal, Skipped

_NEIGHBOURS, _CHANGE_BITS = 6, 2  # of each example, and the gain for each whose label changes
_ERROR_WEIGHT, _LITERAL_BITS = 1.2, 14  # enough that a literal seldom pays by luck


def as_set(members: Mask) -> int:
    return int.from_bytes(np.packbits(members, bitorder="little").data, "little")


class Strings:
    """A set of strings is an integer with a bit for each, the examples first.

    Positions are an array with an integer for each string, and in it a bit for each position. It is a machine word if
    that has room, and otherwise one of Python's.
    """

    def __init__(self, corpus: Corpus, examples: Indices, codes: dict[str, int], random: np.random.Generator) -> None:
        _, inputs, self.targets = corpus.subset(np.tile(examples, 1 + _NEIGHBOURS))
        count, lengths, labels, items = len(examples), inputs.lengths, self.targets.singles().items, inputs.items
        # The last neighbour gains a first token and loses its last, which shows whether a pattern is tied to an end.
        items[inputs.bounds[-count - 1] + 1 :] = items[inputs.bounds[-count - 1] : -1]
        places = np.append(random.integers(lengths[count:-count]), [0] * count)
        items[inputs.bounds[count:-1] + places] = random.choice(corpus.common_tokens, len(places))
        self.inputs, tokens = inputs, inputs.padded()
        self._examples, self._everything = 2**count - 1, 2 ** len(inputs) - 1
        self._members, self._symbols = as_set(labels == labels.max()), len(corpus.common_tokens)
        bits = np.array([2**place for place in range(len(tokens))], np.min_scalar_type(2 ** (len(tokens) - 1)))
        self._at = {letter: bits @ (tokens == code) for letter, code in codes.items()}
        self._at["^"], self._at["$"] = bits[0 * lengths], bits[lengths + 1]
        self._off_tier = lru_cache(lambda skipped: sum(self._at[letter] for letter in skipped))
        self._ends, self._found = lru_cache(1_000)(self._find_ends), lru_cache(50_000)(self._find)
        self._error_bits = [  # the neighbours of an example that is wrong are too, and gain nothing by that
            _ERROR_WEIGHT * error_bits(errors, count, 2) + _CHANGE_BITS * (1 + _NEIGHBOURS) * errors
            for errors in range(count + 1)
        ]

    def _find_ends(self, pattern: str, skipped: Skipped) -> Any:
        """A gap allows every position past the first match, and a carry runs over the letters that are skipped."""
        if len(pattern) == 1:
            return self._at[pattern]
        before = self._ends(pattern[:-1].rstrip("~"), skipped)
        allowed = before ^ -before if pattern[-2] == "~" else before + before + self._off_tier(skipped)
        return allowed & self._at[pattern[-1]]

    def _find(self, literal: Literal, skipped: Skipped) -> int:
        spend(3e-10 * len(self.inputs.items))
        pattern, times, modulus, negated = literal
        ends = self._ends(pattern, skipped.difference(pattern))
        counts = np.bitwise_count(ends) if modulus or times > 1 else ends
        return as_set((counts % modulus == times if modulus else counts >= times) != negated)

    def _holding(self, formula: Formula, skipped: Skipped) -> int:
        """The strings on which it holds. A part of it may be such a set itself."""
        if type(formula) is not tuple:
            return formula if isinstance(formula, int) else self._found(formula, skipped)
        left, right = (self._holding(side, skipped) for side in formula[1:])
        return left & right if formula[0] is AND else left | right

    def wrong(self, formula: Formula, skipped: Skipped) -> int:
        """Where its label is not that of the example, or of the example that a neighbour was made from."""
        return self._holding(formula, skipped) ^ self._members

    def examples_among(self, strings: int) -> int:
        return (strings & self._examples).bit_count()

    def is_nearly_right(self, formula: Formula, skipped: Skipped) -> bool:
        return 5 * self.examples_among(self.wrong(formula, skipped)) < len(self._error_bits)

    def misfit(self, wrong: int) -> float:
        """The bits of the errors, less the gain from the neighbours."""
        return self._error_bits[self.examples_among(wrong)] - _CHANGE_BITS * wrong.bit_count()

    def cost(self, formula: Formula, skipped: Skipped) -> float:
        tier_bits = choice_bits(len(skipped), self._symbols) + 8 * bool(skipped)
        return tier_bits + _bits(formula, self._symbols) + self.misfit(self.wrong(formula, skipped))

    def scorer(self, hole: Hole, skipped: Skipped, *, by_information: bool = False) -> Callable[[Literal], float]:
        """The cost with a literal, or its negation, in the hole. Information also values one that leads to a gain."""
        without = self.wrong(hole(0), skipped)
        matters = without ^ self.wrong(hole(self._everything), skipped)
        scored = matters & self._examples

        def entropy(among: int) -> float:
            return choice_bits((among & scored & without).bit_count(), (among & scored).bit_count())

        def score(literal: Literal) -> float:
            holds, bits = self._found(literal, skipped), _bits(literal, self._symbols)
            size = len(literal.pattern.replace("~", ""))
            # One that is too rare memorises wrong labels, and one that always holds describes the inputs.
            if not size <= self.examples_among(holds) < len(self._error_bits) - 1:
                return math.inf
            if by_information:  # of patterns that tell as much, the longest, since edits would not lead to it
                return bits + entropy(holds) + entropy(~holds) - 3.5 * size
            wrong = without ^ holds & matters
            return bits + min(self.misfit(wrong), self.misfit(wrong ^ matters))

        return score


@lru_cache(50_000)
def _bits(formula: Formula, symbols: int) -> float:
    """A letter that occurs again is cheap, and a gap nearly free."""
    if not isinstance(formula, Literal):
        return sum(_bits(side, symbols) for side in formula[1:])
    pattern, times, modulus, _ = formula
    spelling = 3 * len(pattern) - 2.8 * pattern.count("~") + math.log2(symbols) * len(set(pattern) - set("~^$"))
    return _LITERAL_BITS + spelling + (6 + 2 * (modulus or times)) * (modulus + times > 1)
