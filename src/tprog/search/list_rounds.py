"""A round on whole lists: enumerate terms on a few examples, work back from their outputs, and check what is found."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tprog.budget import Stage
from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.program import TOKENS, Program
from tprog.program.lengths import is_length_bound
from tprog.progress import Monitor
from tprog.search.core.codes import Indices
from tprog.search.core.corpus import Corpus
from tprog.search.core.nodes import Node
from tprog.search.core.program_outputs import outputs_on
from tprog.search.core.workers import Workers
from tprog.search.job_processes import JobProcesses
from tprog.search.list_jobs import Harvest, Job, JobPlanner
from tprog.search.lists.program_writer import write_program
from tprog.search.lists.room import room_for
from tprog.search.lists.rows import MOST_EXAMPLES
from tprog.search.lists.sample import Sample
from tprog.search.lists.terms import NUMBER, SYMBOL, Op, Term, description_cost, subterms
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


class ListSearcher:
    """Runs rounds, and keeps the `attempts`, best first. `tables` are classes, weights and orders of the tokens."""

    def __init__(
        self, corpus: Corpus, random: np.random.Generator, workers: Workers, processes: JobProcesses, monitor: Monitor
    ) -> None:
        self._processes = processes
        self.corpus, self.random, self.workers, self.monitor = corpus, random, workers, monitor
        self.tables: Sequence[Node] = ()
        self.attempts: list[Attempt] = []
        self.tried, self.reach = 0, 0.0
        self._train = [corpus.examples[index] for index in corpus.train if _is_small(corpus.examples[index])]
        self.sees_all = len(corpus.examples) <= SETTINGS.sample_examples
        self._planner = JobPlanner((SYMBOL, NUMBER) if corpus.has_arithmetic else (SYMBOL,), self.sees_all)
        self._examples: list[Example] = []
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
        self._processes.start_if_worthwhile()
        examples = self._examples if self.fits else self._draw()
        cells = sum(len(example.tokens) for example in examples)
        jobs = self._planner.jobs(budget * SETTINGS.sample_cells // max(SETTINGS.sample_cells, cells))
        accuracies = [0.0, 0.0]
        for _ in range(1 + retries):
            origins, failed = self._harvest(examples, jobs, beside), None
            with (self.monitor.until(Stage.LEARNING) if self.sees_all else self.monitor.extended(1)).enforced():
                failed = self._consider(origins)
            if failed is None or failed.accuracy <= max(accuracies[-2], SETTINGS.hopeful_accuracy) or outrun():
                return
            news = [example for example in failed.failures if _is_small(example) and example not in examples]
            if not news or len(examples) + SETTINGS.added_examples > MOST_EXAMPLES or self.monitor.expired():
                return
            examples = [*examples, *news[:: -(-len(news) // SETTINGS.added_examples)]]
            jobs, beside = [origins[failed.term]], ()
            accuracies.append(failed.accuracy)

    def _harvest(
        self, examples: list[Example], jobs: Sequence[Job], beside: Sequence[Callable[[], None]]
    ) -> dict[Term, Job]:
        """The terms that the jobs find, each with the first job that does."""
        tasks: list[Callable[[], Harvest | None]] = [*beside, *(partial(self._solve, examples, job) for job in jobs)]
        done: list[Harvest | None] = self.workers.each(operator.call, tasks)
        harvests = [harvest for harvest in done if harvest]
        self._planner.note(jobs, harvests)
        self._examples, self.tried = examples, self.tried + sum(harvest.tried for harvest in harvests)
        plain = [harvest.reach for job, harvest in zip(jobs, harvests) if not job.focus and not job.steps_only]
        self.reach = max(self.reach, min(plain, default=0))
        return {term: job for job, harvest in reversed([*zip(jobs, harvests)]) for term in harvest.terms}

    def rivals(self, probes: Sequence[Sequence[str]]) -> list[Program]:
        """Programs that are nearly as cheap as the best. Terms that differ only on the probes are told apart."""
        if self.best is None or not self.fits or self.monitor.expired():
            return []
        probes = probes[: MOST_EXAMPLES - len(self._examples)]
        jobs = [Job(SETTINGS.rival_budget, kind) for kind in self._planner.kinds]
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

    def _solve(self, examples: Sequence[Example], job: Job, probes: Sequence[Sequence[str]] = ()) -> Harvest:
        sample = Sample(self.corpus, examples, job.kind, self.tables, probes)
        best, bound = self.best, SETTINGS.dearest_term
        if best is not None and (self.fits or best.accuracy > 1 - SETTINGS.most_wrong_tokens):
            bound = best.cost + (SETTINGS.rival_cost if self.fits else SETTINGS.mending_cost)
        return self._processes.run(job, sample, bound, not self.sees_all)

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
            if corpus.labelled and not self.sees_all:  # among so many, an empty input would occur if it had a label
                program = replace(program, layout=replace(program.layout, when_empty=()))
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
