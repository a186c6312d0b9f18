"""A job is one bank of terms and the inverses on it. Jobs share nothing, so any number of threads gives one result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tprog.search.core.code_lengths import surprise
from tprog.search.core.turns import by_turns
from tprog.search.inverses.problem import Effort, Problem, Workshop
from tprog.search.inverses.solver import INVERSES
from tprog.search.lists.focus import promising_terms
from tprog.search.lists.sample import Sample
from tprog.search.lists.terms import NUMBER, Term, without_given
from tprog.search.settings import SETTINGS


@dataclass(frozen=True)
class Job:
    budget: int
    kind: int  # of the tokens
    focus: tuple[Term, ...] = ()
    steps_only: bool = False


@dataclass(frozen=True)
class Harvest:
    terms: list[Term]  # that are right on the sample
    promising: list[Term]
    tried: int
    reach: float  # every cheaper term was enumerated


def run_job(job: Job, sample: Sample, bound: float, has_more_examples: bool, expired: Callable[[], bool]) -> Harvest:
    """Looks for terms that cost less than `bound`."""
    bank = sample.bank(job.budget, job.focus, expired, job.steps_only)
    effort = SETTINGS.least_effort + job.budget // SETTINGS.terms_for_a_step // (3 if has_more_examples else 1)
    bound = min(bound, SETTINGS.least_bound + SETTINGS.sample_share * float(surprise(sample.goal.items).sum()))
    bound -= sum(term.cost - 1 for term in job.focus) + SETTINGS.arithmetic_cost * (job.kind == NUMBER)
    workshop = Workshop(bank, Effort(effort, expired).is_spent, sample.halves, sample.between)
    problem = Problem(workshop, INVERSES, sample.goal, bound, bank.count, 2 + (job.budget > SETTINGS.deep_budget))
    terms = [without_given(term) for term in problem.solutions(SETTINGS.rival_cost)]
    promising = promising_terms(bank, sample.goal, SETTINGS.later_foci if job.focus else SETTINGS.most_foci)
    return Harvest(terms, promising, bank.tried, float(bank.costs[bank.count - 1]))


class JobPlanner:
    """Chooses each round's jobs from the promising terms of earlier ones. With `one_sample`, none is run twice."""

    def __init__(self, kinds: Sequence[int], one_sample: bool) -> None:
        self.kinds, self._one_sample = kinds, one_sample
        self._promising: dict[tuple[int, str], list[Term]] = {}  # by the tokens' kind, and the sort of job
        self._focused: dict[Term, int] = {}  # the budget that each has had
        self._largest_budget = 0

    def jobs(self, budget: int) -> list[Job]:
        """Plain banks that share the budget, and as much again for the promising terms that have had the least."""
        foci = max(2, round(budget**0.5 / SETTINGS.focus_spread / len(self.kinds)))
        repeats = self._one_sample and budget <= self._largest_budget
        self._largest_budget = max(budget, self._largest_budget)
        share, plain = (1 + repeats) * budget // foci // len(self.kinds), budget // len(self.kinds)
        jobs = [*(Job(plain, kind) for kind in self.kinds), Job(budget // 3, self.kinds[-1], steps_only=True)]
        jobs = [] if repeats else jobs
        for kind in self.kinds:
            terms = by_turns(terms for (own, _), terms in self._promising.items() if own == kind)
            chosen = sorted(terms, key=lambda term: 2 * self._focused.get(term, 0) > share)[:foci]
            self._focused |= dict.fromkeys(chosen, share)
            jobs += [Job(share, kind, (term,)) for term in chosen]
        return jobs

    def note(self, jobs: Sequence[Job], harvests: Sequence[Harvest]) -> None:
        found: dict[tuple[int, str], list[list[Term]]] = {}
        for job, harvest in zip(jobs, harvests):
            sort = "focus" if job.focus else "steps" if job.steps_only else "plain"
            found.setdefault((job.kind, sort), []).append(harvest.promising)
        self._promising |= {key: by_turns(rankings) for key, rankings in found.items()}
