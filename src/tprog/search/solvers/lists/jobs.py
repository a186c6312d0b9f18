"""A job is one bank of terms and the inverses on it. Jobs share nothing, so any number of threads gives one result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tprog.search.cost import ARITHMETIC_BITS, surprise
from tprog.search.enumeration.grammar import Grammar
from tprog.search.enumeration.sample import Sample
from tprog.search.language.leaves import input_list, without_given
from tprog.search.language.terms import Term
from tprog.search.solvers.inverses.order import INVERSES, item_by_item
from tprog.search.solvers.inverses.problem import BankSearch, Effort, Problem, enumerated
from tprog.search.solvers.lists.focus import as_long, promising_terms
from tprog.search.solvers.lists.reductions import Reduction
from tprog.search.term_types import NUMBER
from tprog.search.turns import by_turns

_LEAST_BOUND, _SAMPLE_SHARE = 30.0, 0.6  # a term may cost this, and this share of the outputs, or it just spells them
_LEAST_STEPS, _TERMS_FOR_A_STEP = 120, 100  # of the inverses on one bank; with many examples, a third as many
_DEEP_BUDGET = 100_000  # a bank with more terms than this gets a third level of inverses
_FOCUS_SPREAD = 120.0  # the square root of a round's budget over this is its number of promising terms
_REDUCED_SHARE = 6  # a round's budget over this is that of a reduced goal
_MOST_FOCI, _LATER_FOCI = 200, 3  # promising terms of a plain bank, and of one around such a term
_SECONDS_A_JOB, _SECONDS_AN_ITEM, _SECONDS_A_STEP = 0.005, 3e-9, 1.5e-4


@dataclass(frozen=True)
class Job:
    budget: int
    grammar: Grammar = Grammar.PLAIN
    focus: tuple[Term, ...] = ()
    reduction: Reduction | None = None  # that makes its sample
    is_final: bool = False  # no later job builds on its terms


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
    bank, goal = sample.bank(job.budget, job.grammar, expired, job.focus), sample.goal
    steps = _LEAST_STEPS + job.budget // _TERMS_FOR_A_STEP // (3 if limits.has_more_examples else 1)
    bound = min(limits.bound, _LEAST_BOUND + _SAMPLE_SHARE * float(surprise(goal.items).sum()))
    bound -= sum(term.cost - 1 for term in job.focus) + ARITHMETIC_BITS * (input_list(NUMBER) in sample.leaves)
    effort = Effort(steps, expired)
    search = BankSearch(sample, bank, effort.is_spent, [enumerated])
    inverses = (item_by_item,) if job.grammar is Grammar.ITEMWISE else INVERSES
    problem = Problem(search, inverses, goal, bound, bank.count, 2 + (job.budget > _DEEP_BUDGET))
    terms = [without_given(term) for term in problem.solutions(limits.slack)]
    promising = [] if job.is_final else promising_terms(bank, goal, _LATER_FOCI if job.focus else _MOST_FOCI)
    is_moved = limits.has_more_examples and not job.focus and (goal.lengths != sample.inputs.lengths).any()
    aligned = [without_given(bank.term(row)) for row in as_long(bank, goal)[:2]] if is_moved else []
    seconds = _SECONDS_A_JOB + _SECONDS_AN_ITEM * bank.tried * (50 + len(sample.inputs.row))
    seconds += _SECONDS_A_STEP * (steps - max(0, effort.steps))
    return JobResult(terms, promising, aligned, bank.tried, float(bank.costs[bank.count - 1]), seconds)


class JobPlanner:
    """Chooses each round's jobs from the promising terms of earlier ones. With `one_sample`, none is run twice.

    Each of the `roots` gives the examples as they are, and has the operators that suit them.
    """

    def __init__(self, roots: Sequence[tuple[Reduction, Grammar]], one_sample: bool) -> None:
        self.roots, self._one_sample = roots, one_sample
        self._promising: dict[Job, list[Term]] = {}  # by the kind of job
        self._focused: dict[tuple[Term, Grammar], int] = {}  # the budget that each has had
        self._largest_budget = 0

    def jobs(self, budget: int, reductions: Iterable[tuple[Reduction, Grammar]]) -> list[Job]:
        """Plain banks that share the budget, and as much again for the promising terms that have had the least."""
        foci = max(2, round(budget**0.5 / _FOCUS_SPREAD / len(self.roots)))
        repeats = self._one_sample and budget <= self._largest_budget
        self._largest_budget = max(budget, self._largest_budget)
        share = (1 + repeats) * budget // foci // len(self.roots)
        jobs = [Job(budget // len(self.roots), grammar, (), root) for root, grammar in self.roots]
        jobs.append(Job(budget // 3, Grammar.STEPS, (), self.roots[-1][0]))
        jobs += [Job(budget // _REDUCED_SHARE, grammar, (), each, is_final=True) for each, grammar in reductions]
        jobs = [] if repeats else jobs
        for root, grammar in self.roots:
            terms = by_turns(terms for kind, terms in self._promising.items() if kind.reduction is root)
            chosen = sorted(terms, key=lambda term: 2 * self._focused.get((term, grammar), 0) > share)[:foci]
            self._focused |= {(term, grammar): share for term in chosen}
            jobs += [Job(share, grammar, (term,), root) for term in chosen]
        return jobs

    def note(self, results: Mapping[Job, JobResult]) -> None:
        found: dict[Job, list[list[Term]]] = {}
        for job, result in results.items():
            if not job.is_final:
                found.setdefault(Job(len(job.focus), job.grammar, (), job.reduction), []).append(result.promising)
        self._promising |= {kind: by_turns(rankings) for kind, rankings in found.items()}
