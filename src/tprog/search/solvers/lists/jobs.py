"""A job is one bank of terms and the inverses on it. Jobs share nothing, so any number of threads gives one result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tprog.search.cost import ARITHMETIC_BITS, surprise
from tprog.search.language.leaves import without_given
from tprog.search.language.terms import Term
from tprog.search.solvers.enumeration.sample import Sample
from tprog.search.solvers.inverses.order import INVERSES
from tprog.search.solvers.inverses.problem import BankSearch, Effort, Problem
from tprog.search.solvers.lists.focus import as_long, promising_terms
from tprog.search.term_types import NUMBER
from tprog.search.turns import by_turns

_LEAST_BOUND, _SAMPLE_SHARE = 30.0, 0.6  # a term may cost this, and this share of the outputs, or it just spells them
_LEAST_STEPS, _TERMS_FOR_A_STEP = 120, 100  # of the inverses on one bank; with many examples, a third as many
_DEEP_BUDGET = 100_000  # a bank with more terms than this gets a third level of inverses
_FOCUS_SPREAD = 120.0  # the square root of a round's budget over this is its number of promising terms
_MOST_FOCI, _LATER_FOCI = 200, 3  # promising terms of a plain bank, and of one around such a term
_SECONDS_A_JOB, _SECONDS_AN_ITEM, _SECONDS_A_STEP = 0.005, 3e-9, 1.5e-4


@dataclass(frozen=True)
class Job:
    budget: int
    type: int  # of the tokens
    focus: tuple[Term, ...] = ()
    steps_only: bool = False


class JobLimits(NamedTuple):
    bound: float  # that a term must cost less than
    slack: float  # by which it may cost more than the cheapest
    has_more_examples: bool


@dataclass(frozen=True)
class JobResult:
    terms: list[Term]  # that are right on the sample
    promising: list[Term]
    aligned: list[Term]  # of those, the best that are as long as the outputs, unless the inputs are
    tried: int
    reach: float  # every cheaper term was enumerated
    seconds: float  # of counted work, when two cores share a round's jobs


def run_job(job: Job, sample: Sample, limits: JobLimits, expired: Callable[[], bool]) -> JobResult:
    bank, goal = sample.bank(job.budget, job.focus, expired, job.steps_only), sample.goal
    steps = _LEAST_STEPS + job.budget // _TERMS_FOR_A_STEP // (3 if limits.has_more_examples else 1)
    bound = min(limits.bound, _LEAST_BOUND + _SAMPLE_SHARE * float(surprise(goal.items).sum()))
    bound -= sum(term.cost - 1 for term in job.focus) + ARITHMETIC_BITS * (job.type == NUMBER)
    effort = Effort(steps, expired)
    search = BankSearch(bank, effort.is_spent, sample.halves, sample.between)
    problem = Problem(search, INVERSES, goal, bound, bank.count, 2 + (job.budget > _DEEP_BUDGET))
    terms = [without_given(term) for term in problem.solutions(limits.slack)]
    promising = promising_terms(bank, goal, _LATER_FOCI if job.focus else _MOST_FOCI)
    is_moved = limits.has_more_examples and not job.focus and (goal.lengths != sample.inputs.lengths).any()
    aligned = [without_given(bank.term(row)) for row in as_long(bank, goal)[:2]] if is_moved else []
    seconds = _SECONDS_A_JOB + _SECONDS_AN_ITEM * bank.tried * (50 + len(sample.inputs.row))
    seconds += _SECONDS_A_STEP * (steps - max(0, effort.steps))
    return JobResult(terms, promising, aligned, bank.tried, float(bank.costs[bank.count - 1]), seconds)


class JobPlanner:
    """Chooses each round's jobs from the promising terms of earlier ones. With `one_sample`, none is run twice."""

    def __init__(self, types: Sequence[int], one_sample: bool) -> None:
        self.types, self._one_sample = types, one_sample
        self._promising: dict[tuple[int, str], list[Term]] = {}  # by the tokens' type, and the sort of job
        self._focused: dict[Term, int] = {}  # the budget that each has had
        self._largest_budget = 0

    def jobs(self, budget: int) -> list[Job]:
        """Plain banks that share the budget, and as much again for the promising terms that have had the least."""
        foci = max(2, round(budget**0.5 / _FOCUS_SPREAD / len(self.types)))
        repeats = self._one_sample and budget <= self._largest_budget
        self._largest_budget = max(budget, self._largest_budget)
        share, plain = (1 + repeats) * budget // foci // len(self.types), budget // len(self.types)
        jobs = [*(Job(plain, type) for type in self.types), Job(budget // 3, self.types[-1], steps_only=True)]
        jobs = [] if repeats else jobs
        for type in self.types:
            terms = by_turns(terms for (own, _), terms in self._promising.items() if own == type)
            chosen = sorted(terms, key=lambda term: 2 * self._focused.get(term, 0) > share)[:foci]
            self._focused |= dict.fromkeys(chosen, share)
            jobs += [Job(share, type, (term,)) for term in chosen]
        return jobs

    def note(self, jobs: Sequence[Job], results: Sequence[JobResult]) -> None:
        found: dict[tuple[int, str], list[list[Term]]] = {}
        for job, result in zip(jobs, results):
            sort = "focus" if job.focus else "steps" if job.steps_only else "plain"
            found.setdefault((job.type, sort), []).append(result.promising)
        self._promising |= {key: by_turns(rankings) for key, rankings in found.items()}
