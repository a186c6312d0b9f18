"""A round on whole lists: enumerate terms on a few examples, work back from their outputs, and check what is found."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tprog.data.examples import Example
from tprog.deadline import cut_off_at
from tprog.errors import TprogError
from tprog.program import TOKENS, Program
from tprog.program.lengths import is_length_bound
from tprog.progress import Monitor, Stage
from tprog.search.core.code_lengths import surprise
from tprog.search.core.codes import Indices
from tprog.search.core.corpus import Corpus
from tprog.search.core.nodes import AS_NUMBER, Node
from tprog.search.core.program_outputs import outputs_on
from tprog.search.core.workers import Workers
from tprog.search.inverses.halves import halves_by_label
from tprog.search.inverses.problem import Problem, Workshop
from tprog.search.inverses.solver import INVERSES
from tprog.search.lists.focus import promising_terms
from tprog.search.lists.program_writer import write_program
from tprog.search.lists.room import room_for
from tprog.search.lists.rows import MOST_EXAMPLES
from tprog.search.lists.sample import Sample
from tprog.search.lists.terms import NUMBER, SYMBOL, Op, Term, description_cost, subterms, without_given
from tprog.search.settings import SETTINGS
from tprog.search.verdict import failures, token_accuracy


@dataclass(frozen=True)
class Attempt:
    """A term that is right on a sample, and how its program does on the examples that it was checked on."""

    term: Term
    cost: float
    program: Program
    accuracy: float  # for each token
    failures: tuple[Example, ...]  # the shortest first

    @property
    def rank(self) -> tuple[float, float]:
        return 1 - self.accuracy if self.failures else -1, self.cost


@dataclass(frozen=True)
class _Job:
    budget: int
    kind: int  # of the tokens
    focus: tuple[Term, ...] = ()


@dataclass(frozen=True)
class _Yield:
    terms: list[Term]
    promising: list[Term]
    tried: int
    reach: float  # every cheaper term was enumerated


class ListSearcher:
    """Runs rounds, and keeps the `attempts`, best first. `tables` are classes, weights and orders of the tokens."""

    def __init__(self, corpus: Corpus, random: np.random.Generator, workers: Workers, monitor: Monitor) -> None:
        self.corpus, self.random, self.workers, self.monitor = corpus, random, workers, monitor
        self.tables: Sequence[Node] = ()
        self.attempts: list[Attempt] = []
        self.tried, self.reach = 0, 0.0
        self._train = [corpus.examples[index] for index in corpus.train if _is_small(corpus.examples[index])]
        self.sees_all = len(corpus.examples) <= SETTINGS.sample_examples
        is_numeric = corpus.numeric is not None and corpus.numeric.op == AS_NUMBER
        self._kinds = (SYMBOL, NUMBER) if is_numeric else (SYMBOL,)
        self._promising: dict[int, list[Term]] = {kind: [] for kind in self._kinds}
        self._focused: dict[Term, int] = {}  # the largest budget that each has had
        self._examples: list[Example] = []
        self._largest_budget = 0
        self._first_checked = corpus.grid(corpus.pool.examples[: SETTINGS.first_checked])

    @property
    def best(self) -> Attempt | None:
        return self.attempts[0] if self.attempts else None

    @property
    def fits(self) -> bool:
        return self.best is not None and not self.best.failures

    @property
    def applies(self) -> bool:
        return bool(self._train) and not self.corpus.layout.causal

    def run(
        self,
        budget: int,
        beside: Sequence[Callable[[], None]] = (),
        outrun: Callable[[], bool] = bool,
        retries: int = SETTINGS.retries,
    ) -> None:
        """Tries `budget` terms, and as many again around promising ones. The work `beside` it shares the threads.

        What the cheapest term fails on joins the sample, and its job runs again, while that helps and is not `outrun`.
        """
        examples = self._examples if self.fits else self._draw()
        cells = sum(len(example.tokens) for example in examples)
        jobs = self._jobs(budget * SETTINGS.sample_cells // max(SETTINGS.sample_cells, cells))
        accuracies = [0.0, 0.0]
        for _ in range(1 + retries):
            tasks: list[Callable[[], _Yield | None]] = [*beside, *(partial(self._solve, examples, job) for job in jobs)]
            done: list[_Yield | None] = self.workers.each(operator.call, tasks)
            results, beside = [result for result in done if result], ()
            self.tried += sum(result.tried for result in results)
            for job, result in zip(jobs, results):
                if not job.focus:
                    self._promising[job.kind], self.reach = result.promising, result.reach
            origins = {term: job for job, result in reversed([*zip(jobs, results)]) for term in result.terms}
            self._examples, failed = examples, None
            with cut_off_at(self.monitor.deadline_of(Stage.LEARNING) if self.sees_all else self.monitor.deadline + 1):
                failed = self._consider(origins)
            if failed is None or failed.accuracy <= max(accuracies[-2], SETTINGS.hopeful_accuracy):
                return
            news = [example for example in failed.failures if _is_small(example) and example not in examples]
            if (
                not news
                or len(examples) + SETTINGS.added_examples > MOST_EXAMPLES
                or self.monitor.expired()
                or outrun()
            ):
                return
            examples, jobs = [*examples, *news[:: -(-len(news) // SETTINGS.added_examples)]], [origins[failed.term]]
            accuracies.append(failed.accuracy)

    def rivals(self, probes: Sequence[Sequence[str]]) -> list[Program]:
        """Programs that are nearly as cheap as the best. Terms that differ only on the probes are told apart."""
        if self.best is None or not self.fits or self.monitor.expired():
            return []
        probes = probes[: MOST_EXAMPLES - len(self._examples)]
        jobs = [_Job(SETTINGS.rival_budget, kind) for kind in self._kinds]
        terms = [term for job in jobs for term in self._solve(self._examples, job, probes).terms]
        terms += [attempt.term for attempt in self.attempts if not attempt.failures]
        costs = {term: _cost(term) for term in terms}
        close = sorted(
            (term for term in costs if costs[term] <= self.best.cost + SETTINGS.rival_cost), key=costs.__getitem__
        )
        return list(filter(None, map(self._program, close)))

    def _draw(self) -> list[Example]:
        """Examples that tell enough, and are few enough that wrong labels are often missed."""
        if self.sees_all:
            return self._train
        drawn = (self._train[index] for index in self.random.permutation(len(self._train))[: 3 * MOST_EXAMPLES])
        ranked = sorted(drawn, key=lambda example: len(example.tokens) > SETTINGS.usual_length)
        items = itertools.accumulate(len(example.output) for example in ranked)
        enough = sum(total < SETTINGS.sample_items for total in items) + 1
        return ranked[: min(max(enough, SETTINGS.fewest_sampled), SETTINGS.sample_examples)]

    def _jobs(self, budget: int) -> list[_Job]:
        """A plain bank for each kind of token, and banks for the promising terms that have had the least."""
        foci = len(self._kinds) * max(2, round(budget**0.5 / SETTINGS.focus_spread / len(self._kinds)))
        repeats = self.sees_all and budget <= self._largest_budget
        share, self._largest_budget = (1 + repeats) * budget // foci, max(budget, self._largest_budget)
        jobs = [] if repeats else [_Job(budget // len(self._kinds), kind) for kind in self._kinds]
        for kind, terms in self._promising.items():
            chosen = sorted(terms, key=lambda term: 2 * self._focused.get(term, 0) > share)[: foci // len(self._kinds)]
            self._focused |= dict.fromkeys(chosen, share)
            jobs += [_Job(share, kind, (term,)) for term in chosen]
        return jobs

    def _solve(self, examples: Sequence[Example], job: _Job, probes: Sequence[Sequence[str]] = ()) -> _Yield:
        sample = Sample(self.corpus, examples, job.kind, self.tables, probes)
        bank = sample.bank(job.budget, job.focus, self.monitor.expired)
        bound = self.best.cost + SETTINGS.rival_cost if self.best and self.fits else SETTINGS.dearest_term
        if not self.sees_all:  # there are examples enough to wait for a term that does not just spell these out
            bound = min(bound, SETTINGS.least_bound + SETTINGS.sample_share * float(surprise(sample.goal.items).sum()))
        bound -= sum(term.cost - 1 for term in job.focus) + SETTINGS.arithmetic_cost * (job.kind == NUMBER)
        between = self.corpus.codebook.code(self.corpus.compound_labels.between) if self.corpus.compound_labels else 0
        effort = SETTINGS.least_effort + job.budget // SETTINGS.terms_for_a_step // (1 if self.sees_all else 3)
        workshop = Workshop(bank, self.monitor.expired, effort, halves_by_label(self.corpus), between)
        problem = Problem(workshop, INVERSES, sample.goal, bound, bank.count, 2 + (job.budget > SETTINGS.deep_budget))
        terms = [without_given(term) for term in problem.solutions(SETTINGS.rival_cost)]
        promising = [] if job.focus else promising_terms(bank, sample.goal)
        return _Yield(terms, promising, bank.tried, bank.costs[bank.count - 1] if bank.count else 0)

    def _consider(self, terms: Iterable[Term]) -> Attempt | None:
        """Checks the cheapest terms. Returns the cheapest that fails, unless one is right or it could not lead."""
        known = {attempt.term: attempt for attempt in self.attempts}
        failed: Attempt | None = None
        for term in sorted(terms, key=_cost)[: SETTINGS.checked_terms]:
            dearer = self.fits and self.best is not None and _cost(term) >= self.best.cost
            if (dearer and not self.sees_all) or not (attempt := known.get(term) or self._attempt(term)):
                continue
            known[term] = attempt
            self.attempts = sorted(known.values(), key=lambda attempt: attempt.rank)[: SETTINGS.kept_attempts]
            failed = None if dearer or not attempt.failures else failed or attempt
        return failed

    def _attempt(self, term: Term) -> Attempt | None:
        """It is checked on all examples only if it is right on the first few hundred. Time may run out before."""
        if (program := self._program(term)) is None:
            return None
        corpus, grid = self.corpus, self._first_checked
        outputs = outputs_on(program, grid, corpus)
        failed: Indices | None = grid.examples[grid.errors_of(outputs) > 0]
        if failed is not None and not len(failed):
            failed = failures(
                program, corpus, np.setdiff1d(np.arange(len(corpus.examples)), grid.examples), self.monitor
            )
        if failed is None:
            return None
        shortest = failed[np.argsort(corpus.sizes[failed], kind="stable")][: SETTINGS.first_checked]
        cost = _cost(term) + SETTINGS.length_bound_bits / SETTINGS.bits_for_a_cost * (program.max_length is not None)
        return Attempt(term, cost, program, token_accuracy(outputs, grid), tuple(corpus.examples[i] for i in shortest))

    def _program(self, term: Term) -> Program | None:
        corpus, dataset = self.corpus, self.corpus.dataset
        blank = Program((), TOKENS, dataset.vocabulary, None, corpus.layout, dataset.tokenizer)
        with contextlib.suppress(TprogError):
            program = write_program(term, blank, room_for(term, *corpus.growth_limits), corpus.codebook.value)
            # Of a few examples nothing is claimed, and a guess at a longer input is worth more than a refusal.
            has_table = any(part.op == Op.TABLE for part in subterms(term))
            is_bound = has_table and len(corpus.train) >= SETTINGS.fewest_examples and is_length_bound(program)
            return replace(program, max_length=dataset.max_length) if is_bound else program
        return None


def _cost(term: Term) -> float:
    as_numbers = any(part.op == Op.INPUT and part.kind == NUMBER for part in subterms(term))
    return description_cost(term) + SETTINGS.arithmetic_cost * as_numbers


def _is_small(example: Example) -> bool:
    return max(len(example.tokens), len(example.output)) <= SETTINGS.longest_sampled
