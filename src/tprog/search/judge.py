"""`Judge`: what each term that a solver offers costs on the examples, and which of them leads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tprog.data.metrics import score_program
from tprog.errors import TprogError
from tprog.front import pareto_front
from tprog.program import Program
from tprog.program.expressions import tables_in
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.search.codes import BLANK, UNSCORED, Indices, commonest, distinct
from tprog.search.compression import FEWEST_EXAMPLES, compresses
from tprog.search.cost import description_bits, error_bits, surprise, total_bits
from tprog.search.examples.corpus import Corpus, Subset
from tprog.search.examples.interpreting import as_outputs, interpreted
from tprog.search.examples.lists import Lists
from tprog.search.language.fields import ARGUMENT
from tprog.search.language.joins import EACH
from tprog.search.language.leaves import X, literal
from tprog.search.language.summaries import LAST
from tprog.search.language.terms import Term, applied, parts
from tprog.search.settings import SearchSettings
from tprog.search.term_types import SINGLE
from tprog.simplify.simplify import simplify

_CACHED = 2000
_FIRST_CHECKED = 400  # examples, on which most terms have already failed
_FED_BACK = 64  # examples that join the pool when a term fails outside it
_LONGEST_PLAIN_RULE = 300.0  # a term of more bits could memorise validation examples, so it gets none
SHORT_BITS = 30.0  # a fit this cheap ends the search with its round
_SCAN_SIZE = 4  # operations that a scan with a formula is as hard to follow as


class Shape(NamedTuple):
    """Fits of different shapes cannot be compared by their bits alone."""

    carries_state: bool
    has_length_limit: bool


@dataclass(frozen=True)
class Candidate:
    """A term for the whole output, with its score."""

    term: Term
    size: float  # bits of the term
    errors: int  # wrong tokens, in proportion to the pool
    bits: float  # of the term and of its errors
    failing: float  # the share of the examples that it gets wrong
    failures: Indices = field(compare=False)  # those


def listed_states(program: Program) -> int:
    """Those that its scans' tables lead to. Such a machine can be a count that ends where the examples do."""
    tables = (table for scan in program.scans for part in scan.transition for table in tables_in(part))
    return len({state for table in tables for _, state in table.rows})


class Judge:
    """Keeps the `best` candidate by bits, the `front` of size against bits, and the `fit`, which is never wrong."""

    def __init__(self, corpus: Corpus, settings: SearchSettings, monitor: Monitor) -> None:
        self.corpus, self._settings, self._monitor = corpus, settings, monitor
        pool = corpus.pool
        wanted = pool.targets.items[pool.targets.items != UNSCORED]
        self.labels = len(distinct(wanted)[0])
        lengths = (pool.targets.lengths - pool.inputs.lengths * factor for factor in (0, 1))
        # Of the outputs with no program.
        self.label_bits = float(surprise(wanted).sum() + min(surprise(each.astype(np.int16)).sum() for each in lengths))
        self.has_few_examples = len(corpus.examples) <= settings.sample_examples
        self.filler = literal([*commonest(wanted[wanted > BLANK], 1), 0][0])
        self._first = corpus.subset(pool.examples[:_FIRST_CHECKED])
        self.program = lru_cache(_CACHED)(corpus.program)
        self.simplified = lru_cache(_CACHED)(lambda term: simplify(self.program(term)))
        self.accuracy = lru_cache(_CACHED)(self._accuracy)
        self._scores: dict[Term, Candidate] = {}
        self.fits: dict[Shape, Candidate] = {}  # the best of each shape
        self.front: list[Candidate] = []
        self._is_unlikely: Callable[[Term], bool] = lambda term: False
        self._constant = self.filler if corpus.labelled else applied(EACH, self.filler.item_type, X, self.filler)
        self.best = self._leader = self.measure(self._constant, pool)
        for term in (self._constant, applied(LAST, SINGLE, X) if corpus.labelled else X):
            self.consider(term)

    @property
    def fit(self) -> Candidate | None:
        fits = list(self.fits.values())
        return min(fits, key=self._preference) if len(fits) > 1 else next(iter(fits), None)

    @property
    def general_fits(self) -> list[Candidate]:
        """Those that are rules of fixed depth, and take inputs of any length."""
        plain = (fit for shape, fit in self.fits.items() if not shape.carries_state and not shape.has_length_limit)
        return list(filter(self.is_rule, plain))

    def has_rule_of(self, size: int) -> bool:
        """Whether a general fit makes so small a program, and hides no long formula in it."""
        plain = (fit.term for fit in self.general_fits if fit.size < SHORT_BITS)
        return any(program_size(self.simplified(term)) <= size for term in plain)

    def near_fits(self, bits: float) -> list[Term]:
        """The terms that are right on the pool and at most so much dearer than the leader, the cheapest first."""
        right = [each for each in self._scores.values() if not each.errors and each.size <= self.leader.size + bits]
        return [each.term for each in sorted(right, key=lambda each: each.size)]

    @property
    def leader(self) -> Candidate:
        """What a stop would deliver: the fit, or else the best, unless that is no rule and another is more accurate."""
        if not self.fits and not (self.has_few_errors(self.best) and self.is_rule(self.best)):
            self._leader = max([self.best, *self.front, self._leader], key=lambda each: self.accuracy(each.term))
            return self._leader
        return self.fit or self.best

    def consider(self, term: Term) -> Candidate | None:
        """Scores a term on the pool, and keeps it if it is good. None if it makes no valid program."""
        if term not in self._scores:
            if len(self._scores) > _CACHED:
                self._scores.clear()
            try:
                if self.program(term).scans and not self._settings.machine_rounds:
                    return None
                self._scores[term] = self._admit(term)
            except TprogError:
                return None
        return self._scores[term]

    def rule_out(self, is_unlikely: Callable[[Term], bool]) -> None:
        """From now on such terms neither fit nor lead, however short. A solver may know that from the inputs."""
        self._is_unlikely, self._scores = is_unlikely, {}
        self.fits = {shape: fit for shape, fit in self.fits.items() if not is_unlikely(fit.term)}
        if is_unlikely(self.best.term):
            self.best = self.measure(self._constant, self.corpus.pool)

    def measure(self, term: Term, subset: Subset, scale: float = 1) -> Candidate:
        """As if the subset had `scale` times the examples. Raises `TprogError` if it makes no valid program."""
        wrong = subset.targets.errors(self.outputs(term, subset.inputs))
        errors, failures = round(scale * int(wrong.sum())), subset.examples[wrong > 0]
        cost = total_bits(term, errors, round(scale * subset.scored), self.labels)
        return Candidate(term, description_bits(term), errors, cost, len(failures) / len(wrong), failures)

    def outputs(self, term: Term, inputs: Lists) -> Lists:
        codebook = self.corpus.codebook
        return as_outputs(interpreted(self.program(term), inputs, codebook, codebook.code), self.corpus.layout)

    def failures(self, term: Term, examples: Indices) -> Indices | None:
        """The examples that it gets wrong, or None if time ran out first."""
        failed = [examples[:0]]
        for index, subset in enumerate(self.corpus.subsets(examples)):
            if index > 3 and self._monitor.expired():
                return None
            failed.append(self.measure(term, subset).failures)
        return np.sort(np.concatenate(failed))

    def is_rule(self, candidate: Candidate) -> bool:
        explained = self.label_bits - error_bits(candidate.errors, self.corpus.pool.scored, self.labels)
        return len(self.corpus.train) >= FEWEST_EXAMPLES and compresses(
            self.program(candidate.term), explained, self.labels
        )

    def has_few_errors(self, candidate: Candidate) -> bool:
        """Whether it is wrong so seldom that the labels may be to blame."""
        cells, settings = self.corpus.pool.scored, self._settings
        is_seldom = (
            candidate.failing < settings.most_wrong_examples or candidate.errors < settings.most_wrong_tokens * cells
        )
        return is_seldom and error_bits(candidate.errors, cells, self.labels) <= self.label_bits / 2

    def _admit(self, term: Term) -> Candidate:
        pool, first = self.corpus.pool, self._first
        candidate = self.measure(term, first, pool.scored / first.scored)
        if len(first.examples) < len(pool.examples) and self.has_few_errors(candidate):
            candidate = self.measure(term, pool)
        if (not candidate.errors or candidate.bits < self.best.bits) and self._is_unlikely(term):
            return candidate
        if not candidate.errors and self._refutes(candidate):
            candidate = self.measure(term, self.corpus.pool)
        self.best = min(self.best, candidate, key=lambda each: each.bits)
        self.front = pareto_front([*self.front, candidate], lambda c: (c.size, c.errors), lambda c: c.bits)
        return candidate

    def _refutes(self, candidate: Candidate) -> bool:
        """Checks one that is right on the pool. Either it fits, or examples that it fails may join the pool."""
        corpus, term, program = self.corpus, candidate.term, self.program(candidate.term)
        shape = Shape(bool(program.scans), program.max_length is not None)
        has_table = any(part.table for part in parts(term)) and not self.has_few_examples
        can_memorise = (program.scans or has_table) and len(corpus.train) >= FEWEST_EXAMPLES
        held = self.fits.get(shape)
        # Idle steps around a fit can shorten its program by luck, but make no better rule.
        is_beaten = held and (held.term in parts(term) or self._preference(held) <= self._preference(candidate))
        if is_beaten or (can_memorise and not self.is_rule(candidate)):
            return False
        failed = self.failures(term, np.setdiff1d(np.arange(len(corpus.examples)), corpus.pool.examples))
        if failed is None or not len(failed):
            self.fits |= {} if failed is None else {shape: candidate}
            return False
        failed = failed if candidate.size < _LONGEST_PLAIN_RULE else failed[failed < len(corpus.train)]
        if len(failed):
            corpus.pool = corpus.subset(np.append(corpus.pool.examples, corpus.shortest_first(failed)[:_FED_BACK]))
            self.best, self._scores = self.measure(self.best.term, corpus.pool), {}
        return bool(len(failed))

    def _preference(self, fit: Candidate) -> tuple[float, ...]:
        """A few examples call for the likeliest fit. Many leave little doubt, so the one that reads best is taken.

        The heads that find arguments do not count against a label, for which a shorter trick often fits as well.
        """
        program = self.program(fit.term)
        is_likeliest = self.has_few_examples or (
            self.corpus.labelled and ARGUMENT in {part.op for part in parts(fit.term)}
        )
        size = 0 if is_likeliest else program_size(self.simplified(fit.term)) + _SCAN_SIZE * bool(program.scans)
        return program.max_length is not None, listed_states(program) > 0, size, fit.size

    def _accuracy(self, term: Term) -> float:
        return score_program(self.program(term), self.corpus.held_out).token_accuracy
