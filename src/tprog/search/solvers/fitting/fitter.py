"""`Fitter`: solves a goal on a wide sample, as a decision list of the terms that a bank offers."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from tprog.budget import spend
from tprog.search.codes import UNSCORED, commonest, distinct
from tprog.search.cost import reading_bits, total_bits
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.examples.lists import Lists
from tprog.search.kernels.rows import ALIGNED
from tprog.search.language.arithmetic import MODULO
from tprog.search.language.growth import grows
from tprog.search.language.joins import EACH
from tprog.search.language.leaves import X, given, literal, without_given
from tprog.search.language.terms import Term, applied, bits, elementwise, parts
from tprog.search.solvers.fitting.decision_lists import EASY_BITS, DecisionLists
from tprog.search.solvers.fitting.screens import screened
from tprog.search.solvers.inverses.problem import Problem
from tprog.search.solvers.inverses.tolerant import SHAPE_SHARE
from tprog.search.term_types import NUMBER
from tprog.search.workers import Workers

_ALWAYS_OFFERED = 150  # the cheapest terms reach every goal, since some are useful only in combination
_LIST_CELLS = 2048  # on which the rules of a decision list are chosen
_CLEAN_CELLS = 40  # so few that they often hold no wrong label
_FORMULA_BITS = 40.0
_MODULI = range(2, 8)
_SECONDS_A_GOAL = 0.03


class Fitter:
    """It notes each goal's `leads`, which are the terms that predict it best, and its solution and error rate."""

    def __init__(self, sample: WideSample, offered: Sequence[Term], workers: Workers) -> None:
        self._sample, self._offered, self._workers = sample, offered, workers
        self.leads: list[list[Term]] = []
        self.solved: dict[Term, float] = {}
        self.variables: dict[Term, None] = {}

    def __call__(self, problem: Problem) -> Iterator[Term]:
        """Terms whose cost is their own bits and their errors'. A second pass looks for what the first overlooked."""
        sample, goal = self._sample, problem.goal
        frames = (
            leaf
            for leaf, value in sample.leaves.items()
            if (value.lengths == goal.lengths)[goal.active].mean() > SHAPE_SHARE
        )
        frame = X if goal.is_single else next(frames, None)
        scored = np.flatnonzero(goal.items != UNSCORED)
        if frame is None or not len(scored):
            return
        goal = goal if goal.is_single else goal.only(sample.values(frame).lengths == goal.lengths)
        narrow, scored = goal.first(problem.bank.examples), np.flatnonzero(goal.items != UNSCORED)
        beside, labels = slice(len(narrow.items)), len(distinct(goal.items[scored])[0])
        rows = problem.bank.related(ALIGNED, narrow, problem.rows, 20 * _ALWAYS_OFFERED)
        of_input = rows[~problem.bank.made[rows, 2:].any(axis=1)]
        cheapest = map(problem.bank.term, np.union1d(rows[:_ALWAYS_OFFERED], of_input).tolist())
        formulas = list(_formulas(problem, narrow))
        variables = [*formulas, *map(without_given, cheapest), *self._offered]
        contexts = [0 * narrow.items, *[sample.column(without_given(frame), goal, beside)] * (not goal.is_single)]
        costs, errors, leads = dict[Term, float](), dict[Term, np.ndarray](), list[Term]()
        wrong, cells = None, scored[:_LIST_CELLS]
        for _ in range(2):
            spend(_SECONDS_A_GOAL)
            easy = (each for each in formulas if wrong is None and reading_bits(each) < EASY_BITS)
            is_easy = any((sample.column(each, goal) == goal.items)[scored].all() for each in easy)
            found = [] if is_easy else screened(problem, narrow, contexts, wrong, self._workers)
            leads, variables = [*found[:6], *leads, *found[6:]], [*variables, *found]
            # A remainder predicts no better than its count does, so no screen would show it.
            counts = islice(filter(grows, found), 2)
            variables += (elementwise(MODULO, NUMBER, count, literal(m)) for count in counts for m in _MODULI)
            usable = [term for term in dict.fromkeys(variables) if term.is_single or not goal.is_single]
            for term in DecisionLists(sample, goal, cells, usable).solve(self._workers):
                errors[term] = (sample.column(term, goal) != goal.items) & (goal.items != UNSCORED)
                costs[term] = total_bits(term, int(errors[term].sum()), len(scored), labels)
            best = min(costs, key=costs.__getitem__)
            if not errors[best].any() or problem.search.expired():
                break
            few_labels = labels <= 4 and len(commonest(sample.column(best, goal), 2)) > 1
            contexts = [sample.column(term, goal, beside) for term in (*leads[2:3], *[best] * few_labels)]
            wrong, variables = errors[best][beside].astype(np.int16), [*variables, *parts(best)]
            cells = np.union1d(cells[: 3 * _LIST_CELLS // 4], np.flatnonzero(errors[best])[: _LIST_CELLS // 4])
        self.leads.append(leads)
        self.solved[best] = errors[best].sum() / len(scored)
        self.variables |= dict.fromkeys(variables)
        for term in sorted(costs, key=costs.__getitem__)[:3]:
            whole = applied(EACH, term.item_type, frame, term) if term.is_single and not goal.is_single else term
            yield given(whole, costs[term] + bits(whole) - bits(term))


def _formulas(problem: Problem, goal: Lists) -> Iterator[Term]:
    """What the exact inverses of arithmetic and logic make of all the bank's examples, or else of a few items."""
    solver, scored = problem.items(goal), goal.items != UNSCORED
    step = max(1, scored.sum() // _CLEAN_CELLS)
    for cared in (scored, scored & (scored.cumsum() % step == 0)):
        if found := solver.solve(goal.having(goal.items, cared).items, _FORMULA_BITS, problem.rows, 1):
            yield without_given(found.term)
            return
