"""Machines among lists: one that reads any list, under any inverses; and lists that are built on a fold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, islice

import numpy as np

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.progress import Monitor
from tprog.search.codes import UNSCORED, Codebook
from tprog.search.enumeration.grammar import Grammar
from tprog.search.enumeration.sample import Sample
from tprog.search.examples.corpus import Corpus
from tprog.search.kernels import rows as bank_rows
from tprog.search.language.leaves import filled, given, input_list, without_given
from tprog.search.language.slices import FILTER, SORT
from tprog.search.language.terms import Term, applied
from tprog.search.solvers.inverses.concatenation import concatenation
from tprog.search.solvers.inverses.order import item_by_item
from tprog.search.solvers.inverses.problem import BankSearch, Effort, Inverse, Problem, enumerated
from tprog.search.solvers.inverses.reversible import accumulation, interleaving, reversal, trimming
from tprog.search.solvers.inverses.selection import sure_times
from tprog.search.solvers.lists.jobs import Job, JobLimits, run_job
from tprog.search.solvers.lists.leaves import Leaves
from tprog.search.solvers.machines.fitting import Machines, scans_giving
from tprog.search.solvers.machines.folds import folds_of
from tprog.search.term_types import NUMBER, SINGLE

_WIDE_ITEMS, _WIDE_TERMS, _WIDE_STEPS = 4000, 15_000, 100  # for each unit of effort
_MOST_ITEMS = 9000  # as a row's bounds are 16-bit
_LONGEST_EXAMPLE = 60
_SOURCES, _MOST_STATES = 60, 16
_LARGEST_FOLD, _MOST_FOLD_STATES = 12, 64  # the states of a fold, unless it shows more; and at most
_DEAREST_TERM = 2000.0
_QUICK_INVERSES = reversal, interleaving, accumulation, concatenation, item_by_item  # even on so many examples
_SECONDS_AN_ITEM, _SECONDS_A_STEP, _SECONDS_A_SOURCE = 3e-9, 3e-3, 5e-4
_FOLD_COST, _TERMS_ON_FOLDS, _USUAL_FOLD_SIZES = 2, 150_000, (3, 4)


def machines_under_inverses(
    corpus: Corpus, examples: Iterable[Example], effort: int, monitor: Monitor
) -> Iterator[Term]:
    """The inverses of the list operators run on a sample that is wide enough to learn a machine from."""
    usable = [e for e in examples if e.output and max(len(e.tokens), len(e.output)) <= _LONGEST_EXAMPLE]
    totals = accumulate(max(len(example.tokens), len(example.output)) for example in usable)
    if not (chosen := usable[: sum(total <= min(_MOST_ITEMS, effort * _WIDE_ITEMS) for total in totals)]):
        return
    leaves = Leaves(corpus)
    sample = Sample(corpus, chosen, leaves.as_numbers or leaves.as_symbols)
    for grammar in (Grammar.PLAIN, Grammar.STEPS)[:effort]:
        machine = partial(_remembered, {}, corpus.codebook)
        inverses: list[Inverse] = [machine, trimming, partial(_selection, machine), *_QUICK_INVERSES]
        bank = sample.bank(_WIDE_TERMS, grammar, monitor.expired)
        spend(_SECONDS_AN_ITEM * bank.tried * len(sample.inputs.row))
        for depth in (2, 3):
            steps = Effort(most := effort * _WIDE_STEPS, monitor.expired)
            problem = Problem(
                BankSearch(sample, bank, steps.is_spent, [enumerated]),
                inverses,
                sample.goal,
                _DEAREST_TERM,
                bank.count,
                depth,
            )
            yield from map(without_given, problem.solutions())
            spend(_SECONDS_A_STEP * (most - max(0, steps.steps)))


def _remembered(known: dict[bytes, list[Term]], codebook: Codebook, problem: Problem) -> Iterator[Term]:
    if (key := problem.goal.key) not in known:
        known[key] = list(islice(_machines(codebook, problem), 1))
    return iter(known[key])


def _machines(codebook: Codebook, problem: Problem) -> Iterator[Term]:
    goal, bank = problem.goal, problem.bank
    lists = np.flatnonzero(bank.made[: problem.rows, 1] < SINGLE)[:_SOURCES].tolist()
    labels = set(goal.items[goal.items > UNSCORED].tolist())
    sizes = range(max(2, len(labels)), 1 + min(_MOST_FOLD_STATES, max(_LARGEST_FOLD, len(labels))))
    for row in lists if goal.is_single else problem.sources(bank_rows.AS_LONG, _SOURCES):
        spend(_SECONDS_A_SOURCE)
        yield from scans_giving(goal, {bank.term(row): bank.value(row)}, codebook, Machines(_MOST_STATES, sizes))


def _selection(machine: Inverse, problem: Problem) -> Iterator[Term]:
    """The items that a machine keeps, perhaps sorted. It is told only of those whose copies all share one fate."""
    goal, bank = problem.goal, problem.bank
    for row in problem.sources(bank_rows.SOURCE, 2) if problem.depth > 1 and UNSCORED not in goal.items else ():
        flags, source = goal.beside(bank.value(row), sure_times), bank.term(row)
        if flags.items.max() == 1 and 0 in flags.items:
            for test in machine(replace(problem, goal=flags)):
                kept = applied(FILTER, source.type, source, test)
                yield applied(SORT, kept.type, kept) if goal.allows(goal.map(sorted)) else kept


def lists_on_folds(corpus: Corpus, examples: Sequence[Example], effort: int, monitor: Monitor) -> list[Term]:
    """No inverse shows the states that a sort or a sum has hidden, so the likeliest folds are tried as leaves."""
    if not corpus.has_arithmetic or not examples:
        return []
    sizes = sorted({*_USUAL_FOLD_SIZES, *(n for n in [corpus.modulus] if n and 1 < n <= _LARGEST_FOLD)})
    templates = [
        folds.template(index)
        for folds in folds_of(sizes, corpus.pool.inputs.items)
        for index in range(len(folds.constants))
    ]
    leaves = [given(filled(template, NUMBER, input_list(NUMBER)), _FOLD_COST) for template in templates]
    sample, limits = (
        Sample(corpus, examples, [input_list(NUMBER), *leaves]),
        JobLimits(_DEAREST_TERM, 0, has_more_examples=True),
    )
    result = run_job(Job(effort * _TERMS_ON_FOLDS), sample, limits, monitor.expired)
    spend(result.seconds)
    return result.terms[::-1]
