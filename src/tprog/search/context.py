"""What a solver is, and what the solvers of one search share."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tprog.progress import Monitor
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.examples.corpus import Corpus
from tprog.search.judge import Judge
from tprog.search.language.terms import Term
from tprog.search.settings import SearchSettings
from tprog.search.workers import Workers


@dataclass(frozen=True)
class Round:
    number: int  # from 1
    budget: int  # the terms to enumerate on a wide sample, to which the other solvers scale their work
    builds_on_best: bool = False  # whether parts of earlier solutions are cheap leaves
    randomized: bool = False  # whether it picks those parts and its operators at random


@dataclass
class Context:
    """The last fields are what one solver leaves for the others to build on."""

    corpus: Corpus
    judge: Judge
    settings: SearchSettings
    workers: Workers
    monitor: Monitor
    closing: contextlib.ExitStack  # for what a solver holds until the search ends
    guess: Sequence[Term] = ()  # a list for each variable of the user's program, with its output last
    tried: int = 0  # terms computed on a sample
    reach: float = 0.0  # every cheaper list was enumerated
    rivals: Callable[[Sequence[Sequence[str]]], list[Term]] = lambda probes: []  # of the cheapest list that fits
    aligned_lists: Sequence[Term] = ()  # that are as long as the outputs, and predict them best
    token_tables: Sequence[Term] = ()  # the likeliest classes, weights and orders of tokens
    variables: Sequence[Term] = ()  # that the last round offered to its goals, those that predict them first
    wide_sample: WideSample | None = None  # on which it computed them

    @property
    def has_short_fit(self) -> bool:
        """Whether a term fits, and is shorter than the outputs, which one that spells them out is not."""
        return any(fit.size < max(self.judge.label_bits / 2, 2 * self.reach) for fit in self.judge.fits.values())


class Solver(Protocol):
    """It is made from a `Context` and a random generator of its own."""

    def solve(self, round: Round) -> None:
        """Does a round's work, counts it with `spend`, and gives the judge whatever terms it finds."""
