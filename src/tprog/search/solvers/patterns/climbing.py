"""`Climbs`: local search for a formula and its tier."""

import itertools
from collections.abc import Callable

import numpy as np

from tprog.budget import Budget, spend
from tprog.search.language.arithmetic import AND, OR
from tprog.search.solvers.patterns.formulas import Formula, Literal, Skipped, edits, parts_of
from tprog.search.solvers.patterns.strings import Strings

Rule = tuple[Formula, Skipped]

_IDLE_STEPS, _BEAM_WIDTH, _SHORT_PATTERNS = 7, 3, 340
_COUNTS = [(1, 0), (2, 0), (4, 0), (8, 0), *((0, modulus) for modulus in range(2, 8))]
_PATIENCE = 0.3  # seconds of counted work, or more for a formula that is nearly right, and more again if it is long,
_GREAT_GAIN = 30  # in which the cost must fall by so many bits
_FEW_ERRORS = 20  # past which literals are chosen by information


class Climbs(dict[Rule, float]):
    """The cost of each rule that has been tried. A step adds a literal, and then makes whatever small edits pay."""

    def __init__(self, strings: Strings, alphabet: list[str], random: np.random.Generator) -> None:
        self.strings, self.alphabet, self.random = strings, alphabet, random

    def __missing__(self, rule: Rule) -> float:
        return self.setdefault(rule, self.strings.cost(*rule))

    def best(self, best: Rule | None, monitor: Budget) -> Rule:
        """The cheapest rule that is found, or else the one that is given.

        Climbs start by turns from nothing with every letter on the tier, from nothing with none, and from the best less
        a part. Most do without counts, which stand in for a pattern well enough to hide it.
        """
        number, patience = 0, Budget().within(_PATIENCE)
        while True:
            rule: Rule = (0, Skipped(self.alphabet * (number % 3)))
            if best and number % 3 == 2:
                rule = (cuts := [best, *_cuts(*best)])[self.random.integers(len(cuts))]
            counts, number, idle = _COUNTS * (number % 5 in (0, 2)), number + 1, 0
            while idle < _IDLE_STEPS:
                new = self._grown(*rule, counts)
                rule, idle = (rule, idle + 1) if rule[0] and self[rule] <= self[new] else (new, 0)
                size = len(_cuts(*rule))
                if not best or self[rule] < self[best] - _GREAT_GAIN:
                    patience = Budget().within(_PATIENCE * (1 + self.strings.is_nearly_right(*rule) * (2 + size / 2)))
                best = min(best or rule, rule, key=self.__getitem__)
                if patience.expired() or monitor.expired():
                    return best
                if size > len(_cuts(*best)) + 4:  # it is piling up patches
                    break

    def _grown(self, formula: Formula, skipped: Skipped, counts: list[tuple[int, int]]) -> Rule:
        """With a literal beside one of its parts, or in place of the formula 0, which holds nowhere.

        Patterns are spelled with the formula's letters, and the few whose counts tell most about its errors.
        """
        random, strings, parts = self.random, self.strings, list(parts_of(formula))
        part, around = parts[random.integers(len(parts)) * random.integers(2)]  # the whole, more often than not
        connective, link = (AND, OR)[random.integers(2)], random.choice(["", "~"])

        def hole(new: Formula) -> Formula:
            return around((connective, part, new) if part else new)

        told = strings.scorer(hole, skipped, by_information=True)
        ranked = sorted(self.alphabet, key=lambda letter: min(told(Literal(letter, *count)) for count in _COUNTS))
        telling = ranked[: random.integers(2, 5)]
        known = "".join(each.pattern for each, _ in parts if isinstance(each, Literal))
        letters = "".join(sorted({*telling, *filter(str.isalpha, known)}))
        is_poor = strings.examples_among(strings.wrong(formula, skipped)) > _FEW_ERRORS * random.random()
        words = (itertools.product(telling if is_poor else letters, repeat=size) for size in range(1, 9))
        seeds = [
            *map(Literal, map(link.join, itertools.islice(itertools.chain(*words), _SHORT_PATTERNS))),
            *(Literal(pattern) for letter in letters for pattern in (f"^{letter}", f"{letter}$")),
            *(Literal(letter, *count) for letter in telling for count in counts),
        ]
        found = _beam(told if is_poor else strings.scorer(hole, skipped), seeds, letters, _BEAM_WIDTH)
        return self._polished(min(((hole(each), skipped) for each in found), key=self.__getitem__), letters)

    def _polished(self, rule: Rule, letters: str) -> Rule:
        """Leaves out parts and edits literals, and only when neither pays, moves letters on or off the tier."""
        formula, skipped = rule
        edited = (
            (hole(each), skipped)
            for part, hole in parts_of(formula)
            if isinstance(part, Literal)
            for each in _beam(self.strings.scorer(hole, skipped), [part], letters, 1)
        )
        if (better := min(rule, *_cuts(*rule), *edited, key=self.__getitem__)) == rule:
            for letter in self.alphabet:
                better = min(better, (formula, better[1] ^ {letter}), key=self.__getitem__)
        return rule if better == rule else self._polished(better, letters)


def _beam(score: Callable[[Literal], float], seeds: list[Literal], letters: str, width: int) -> list[Literal]:
    """The best that edits lead to, each with its negation."""
    scores: dict[Literal, float] = {}
    while new := {seed: score(seed) for seed in seeds if seed not in scores}:
        spend(6e-6 * len(new))
        scores |= new
        best = sorted(scores, key=scores.__getitem__)[:width]
        seeds = [edit for each in best if each in new for edit in edits(each, letters)]
    return [each._replace(negated=sign) for each in best for sign in (False, True)]


def _cuts(formula: Formula, skipped: Skipped) -> list[Rule]:
    """The rule without each of its parts."""
    return [(hole(side), skipped) for part, hole in parts_of(formula) if type(part) is tuple for side in part[1:]]
