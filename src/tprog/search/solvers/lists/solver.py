"""`ListSolver`: enumerates lists on a few examples, works back from their outputs, and learns from its failures."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from tprog.budget import Stage, spend, uncounted
from tprog.data.examples import Example
from tprog.search.context import Context, Round
from tprog.search.cost import description_bits
from tprog.search.enumeration.grammar import Grammar
from tprog.search.enumeration.sample import Sample
from tprog.search.examples.lists import MOST_EXAMPLES
from tprog.search.judge import Candidate
from tprog.search.language.leaves import as_output, given
from tprog.search.language.terms import Term
from tprog.search.solvers.lists.jobs import Job, JobLimits, JobPlanner, JobResult
from tprog.search.solvers.lists.leaves import Leaves
from tprog.search.solvers.lists.processes import JobProcesses
from tprog.search.solvers.lists.reductions import Reduced, reductions

_FEWEST_SAMPLED, _SAMPLE_ITEMS = 6, 50  # outputs of so many items leave a third of the samples clean at 2% of noise
_USUAL_LENGTH, _LONGEST_SAMPLED = 24, 256  # longer examples are sampled only for want of others, or never
_SAMPLE_CELLS = 120  # a sample of more tokens gets fewer terms in proportion
_RETRIES, _ADDED_EXAMPLES = 5, 4  # of a job whose term failed, each with so many more examples that it failed on
_MOST_WRONG = 0.4  # the share of the tokens that such a term may have had wrong
_CHECKED_TERMS = 6  # the cheapest that a round finds
_DEAREST_TERM, _MENDING_BITS = 200.0, 20.0  # a term this much dearer may mend one that is wrong on a few tokens
_RIVAL_BUDGET = 60_000
_FIRST_ROUND_WITH_SCANS, _SUMMARISED_SEPARATORS = 3, 2
_GUESS_COST, _TOKEN_TABLE_COST = 2, 5


class ListSolver:
    def __init__(self, context: Context, random: np.random.Generator) -> None:
        self._context, self._random, corpus = context, random, context.corpus
        self._processes = context.closing.enter_context(JobProcesses(context.workers.threads, context.monitor))
        self._train = [corpus.examples[index] for index in corpus.train if _is_small(corpus.examples[index])]
        self._leaves = leaves = Leaves(corpus)
        roots = [(leaves.as_symbols, Grammar.PLAIN)]
        if leaves.as_numbers:
            roots.append((leaves.as_numbers, Grammar.PLAIN))
        elif corpus.separators or corpus.token_functions:
            roots.append((leaves.as_symbols, Grammar.TEXT))
        self._planner = JobPlanner(
            [(partial(self._as_they_are, own), grammar) for own, grammar in roots], context.judge.has_few_examples
        )
        self._summaries: list[Term] = []
        self._probes: Sequence[Sequence[str]] = ()
        self._examples: list[Example] = []
        self._found: dict[Term, float] = {}  # that are right on those, with their bits
        self._best: Candidate | None = None
        context.rivals = self._rivals

    @property
    def _fit(self) -> Candidate | None:
        return self._best if self._best and not self._best.errors else None

    def solve(self, round: Round) -> None:
        """What the cheapest term fails on joins the sample, and its job runs again, while that helps."""
        context, corpus = self._context, self._context.corpus
        if not self._train or corpus.layout.causal or not self._may_improve():
            return
        self._processes.start_if_worthwhile()
        examples = self._examples if self._fit else self._draw()
        cells = sum(len(example.tokens) for example in examples)
        # A scan comes after the terms of fixed depth, and after the finite machines, which can be proved and compiled.
        with_scans = round.number >= (2 if context.judge.has_few_examples else _FIRST_ROUND_WITH_SCANS)
        separators = corpus.separators[:_SUMMARISED_SEPARATORS] * (round.number > 1)
        self._summaries = [term for each in separators for term in self._leaves.summaries(each, with_scans=with_scans)]
        budget = self._budget(round) * _SAMPLE_CELLS // max(_SAMPLE_CELLS, cells)
        jobs = self._planner.jobs(budget, reductions(self._leaves, with_scans=with_scans))
        errors = [_MOST_WRONG * corpus.pool.scored] * 2
        for _ in range(1 + min(_RETRIES, 2 * round.number)):
            origins, failed = self._run(examples, jobs), None
            few, monitor = context.judge.has_few_examples, context.monitor
            with (monitor.until(Stage.LEARNING) if few else monitor.extended(1)).enforced():
                failed = self._consider(origins)
            if failed is None or failed.errors >= min(errors[0], errors[-2]) or monitor.expired():
                return
            failures = (corpus.examples[index] for index in corpus.shortest_first(failed.failures))
            news = [example for example in failures if _is_small(example) and example not in examples]
            if not news or len(examples) + _ADDED_EXAMPLES > MOST_EXAMPLES:
                return
            examples, jobs = [*examples, *news[:: -(-len(news) // _ADDED_EXAMPLES)]], [origins[failed.term]]
            errors.append(failed.errors)

    def _may_improve(self) -> bool:
        """Once a rule fits, only a list that is well past the enumerator's reach is worth more rounds."""
        judge, fit = self._context.judge, self._fit
        if not self._examples or judge.has_few_examples:
            return True
        if judge.general_fits:
            return fit is not None and fit.size > 2 * self._context.reach
        return True

    def _budget(self, round: Round) -> int:
        settings, opening = self._context.settings, self._context.settings.opening_terms
        if round.number == 1 or self._context.judge.has_few_examples:
            return opening[round.number - 1] if round.number <= len(opening) else settings.most_terms
        return min(round.budget * settings.list_terms_factor // (1 + round.randomized), settings.most_terms)

    def _draw(self) -> list[Example]:
        """Examples that tell enough, and are few enough that wrong labels are often missed."""
        if self._context.judge.has_few_examples:
            return self._train
        drawn = (self._train[index] for index in self._random.permutation(len(self._train))[: 3 * MOST_EXAMPLES])
        ranked = sorted(drawn, key=lambda example: len(example.tokens) > _USUAL_LENGTH)
        enough = sum(total < _SAMPLE_ITEMS for total in accumulate(len(example.output) for example in ranked)) + 1
        return ranked[: min(max(enough, _FEWEST_SAMPLED), self._context.settings.sample_examples)]

    def _as_they_are(self, own: Sequence[Term], examples: Sequence[Example]) -> Reduced:
        """With the leaves that the guess and the other solvers offer too."""
        context = self._context
        leaves = [*own, *self._summaries, *(given(step, _GUESS_COST) for step in context.guess)]
        leaves += [given(as_output(step)) for step in context.guess[-1:]]
        leaves += [given(table, _TOKEN_TABLE_COST) for table in context.token_tables]
        return Reduced(Sample(context.corpus, examples, leaves, self._probes))

    def _run(self, examples: list[Example], jobs: Sequence[Job]) -> dict[Term, Job]:
        """The terms that the jobs find, each with the first job that does."""
        context, results = self._context, self._results(examples, jobs)
        self._planner.note(results)
        self._examples = examples
        roots = [
            result
            for job, result in results.items()
            if (job.reduction, job.grammar) in self._planner.roots and not job.focus
        ]
        context.reach = max(context.reach, min((result.reach for result in roots), default=0))
        context.aligned_lists = roots[-1].aligned if roots else context.aligned_lists
        return {term: job for job, result in reversed(results.items()) for term in result.terms}

    def _results(self, examples: list[Example], jobs: Sequence[Job]) -> dict[Job, JobResult]:
        """Of the jobs whose reductions apply and leave an example, with terms for the examples as they are."""
        context, best, slack = self._context, self._best, self._context.settings.rival_bits
        made: dict[object, Reduced | None] = {
            each: each(examples) for each in dict.fromkeys(job.reduction for job in jobs) if each
        }
        reduced = {job: each for job in jobs if (each := made.get(job.reduction)) and len(each.sample.inputs)}
        is_close = best is not None and best.errors < context.settings.most_wrong_tokens * context.corpus.pool.scored
        bound = best.size + (_MENDING_BITS if best.errors else slack) if best and is_close else _DEAREST_TERM
        limits = JobLimits(bound, slack, not context.judge.has_few_examples)
        with uncounted():
            results = context.workers.each(
                lambda job: self._processes.run(job, reduced[job].sample, limits), list(reduced)
            )
        context.tried += sum(result.tried for result in results)
        spend(sum(result.seconds for result in results))
        return {
            job: replace(result, terms=[whole for term in result.terms for whole in reduced[job].restore(term)])
            for job, result in zip(reduced, results)
        }

    def _consider(self, terms: Iterable[Term]) -> Candidate | None:
        """Has the cheapest terms judged. Returns the cheapest that fails, unless one is right or it could not lead."""
        failed: Candidate | None = None
        for term in sorted(terms, key=description_bits)[:_CHECKED_TERMS]:
            self._found[term] = description_bits(term)
            if self._fit and self._found[term] >= self._fit.size and self._context.judge.has_few_examples:
                continue
            if candidate := self._context.judge.consider(term):
                self._best = min(self._best or candidate, candidate, key=lambda each: (each.errors, each.size))
                failed = (failed or candidate) if candidate.errors else None
        return failed

    def _rivals(self, probes: Sequence[Sequence[str]]) -> list[Term]:
        """Terms that are nearly as cheap as the fit. Those that differ only on the probes are told apart."""
        if self._fit is None or self._context.monitor.expired():
            return []
        self._probes = probes[: MOST_EXAMPLES - len(self._examples)]
        jobs = [Job(_RIVAL_BUDGET, grammar, (), root, is_final=True) for root, grammar in self._planner.roots]
        results = self._results(self._examples, jobs).values()
        costs = {term: description_bits(term) for result in results for term in result.terms} | self._found
        most = self._fit.size + self._context.settings.rival_bits
        return sorted((term for term in costs if costs[term] <= most), key=costs.__getitem__)


def _is_small(example: Example) -> bool:
    return max(len(example.tokens), len(example.output)) <= _LONGEST_SAMPLED
