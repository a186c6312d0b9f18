"""`ColumnSolver`: enumerates columns on a small sample, screens them, solves the goals, and polishes the best."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from tprog.budget import spend
from tprog.search.codes import Indices
from tprog.search.context import Context, Round
from tprog.search.examples.grid import Grid
from tprog.search.goals import Goal, Plan
from tprog.search.judge import Candidate
from tprog.search.language import OPERATORS
from tprog.search.language.arithmetic import BELOW, EQUAL, NOT, UNEQUAL
from tprog.search.language.columns import column_parts, is_compiled
from tprog.search.language.leaves import CONSTANT, as_column, input_list
from tprog.search.language.terms import Term, applied, bits
from tprog.search.solvers.columns.edits import polish, rewritings
from tprog.search.solvers.columns.plans import plans
from tprog.search.solvers.columns.screens import Screen, goal_screen, lookalike_screen
from tprog.search.solvers.enumeration.column_bank import ColumnBank
from tprog.search.solvers.enumeration.column_grammar import productions, starting_variables, with_random_costs
from tprog.search.solvers.tables.decision_lists import DecisionListSolver
from tprog.search.solvers.tables.token_tables import TokenTables
from tprog.search.solvers.tables.variants import relations, variants
from tprog.search.term_types import SYMBOL
from tprog.search.turns import by_turns

_STATISTICS_EXAMPLES = 4000  # from which classes, weights and orders of tokens are estimated,
_STATISTICS_CELLS = 60_000  # unless they have more cells than this
_SHORT_BITS = 65.0  # a goal with an exact solution this short is set aside until the whole program is right,
_TINY_BITS = 16.0  # and with one this short it is done
_PAIRS_PER_CELL = 4000  # so that long inputs get fewer examples in a sample
_REUSABLE_ERROR_RATE = 0.04  # later rounds build on the parts of a solution this nearly right,
_REUSABLE_BITS = 90.0  # if it is this short
_ALWAYS_OFFERED = 200  # the cheapest variables reach every goal, since some are useful only in combination
_LOOKALIKE_BUDGET = 30_000  # variables past this many are too costly to replace a part of the best program
_FIRST_NESTING_ROUND, _FIRST_ROUND_WITH_LISTS = 3, 5
_SECONDS_A_ROUND, _SECONDS_A_GOAL = 0.05, 0.03


class ColumnSolver:
    """It keeps its own `_best` term, and each plan's, called its *leader*."""

    def __init__(self, context: Context, random: np.random.Generator) -> None:
        self.context, self.corpus, self.judge, self.random = context, context.corpus, context.judge, random
        self._grammar = productions(self.corpus)
        starts = map(self.judge.consider, (self.judge.filler, self.corpus.tokens, *context.guess[-1:]))
        self._best = min(filter(None, starts), key=lambda start: start.bits)
        self._plans: dict[Plan, Candidate | None] = {}
        self._depth, self._pool, self._polished = 0, self.corpus.pool, self._best.term

    @cached_property
    def _token_tables(self) -> TokenTables:
        examples = min(_STATISTICS_EXAMPLES, max(8, _STATISTICS_CELLS // self.corpus.pool.size))
        return TokenTables(self.corpus, self.corpus.grid(self.corpus.pool.examples[:examples]))

    def solve(self, round: Round) -> None:
        context, settings = self.context, self.context.settings
        is_for_lists = self.judge.has_few_examples and context.reach and not context.guess
        if is_for_lists and (round.number < _FIRST_NESTING_ROUND or context.has_short_fit):
            return
        if self.judge.is_done_with(columns=True):
            return
        if self.judge.general_fits:
            round = replace(round, budget=min(round.budget, settings.shrinking_columns))
        self._update_plans(2 if round.number >= _FIRST_NESTING_ROUND and not self.judge.general_fits else 1)
        studied = self._plans_to_study(round)
        focus = (len(studied) == 1 and self._plans[studied[0]]) or self._best
        narrow, wide = self._sample(settings.enumeration_cells, focus), self._sample(settings.fit_cells, focus)
        goals = [goal for plan in studied for goal in plan.goals if self._is_open(goal)]
        screens = {
            goal: goal_screen(goal, narrow, self._contexts(goal, round), self.random, context.workers) for goal in goals
        }
        watching = list(filter(None, screens.values()))
        given = self._given(round, focus, goals)
        cheapest, lookalikes = self._enumerate(round, given, narrow, watching)
        for goal, screen in screens.items():
            goal.leads = screen.found(3) if screen else []
        found = [term for screen in watching for term in screen.found()]
        solved = column_parts(focus.term, *(goal.best for goal in goals if goal.best))
        offered = dict.fromkeys([*given, *cheapest, *found, *solved])
        context.variables = [term for term in offered if term.op is not CONSTANT]
        self._solve(wide, studied)
        is_stale = self._best.term == self._polished and round.randomized and self._best.errors
        if not is_stale and (is_compiled(self._best.term) or not self.judge.fits):  # the interpreter's edits are slow
            self._best = polish(self._best, context, wide, lookalikes)
            self._polished = self._best.term
        if context.guess and not self.judge.fits and round.number == 1:
            self._repair(narrow)
        spend(_SECONDS_A_ROUND + _SECONDS_A_GOAL * len(goals))

    def _consider(self, term: Term) -> Candidate | None:
        if (candidate := self.judge.consider(term)) and candidate.bits < self._best.bits:
            self._best = candidate
        return candidate

    def _repair(self, sample: Grid) -> None:
        """Tries other steps in the place of each of the guess's, and a step on the input before them all."""
        guess, tokens = self.context.guess, self.corpus.tokens
        others = {step: rewritings(step, self._grammar, sample) for step in (*guess, tokens)}
        if not self.corpus.layout.causal:
            steps = (op for op in OPERATORS if op.is_step and {"V>V", "O>O"} & op.signatures.keys())
            others[tokens][:0] = (as_column(applied(op, SYMBOL, input_list(SYMBOL))) for op in steps)
        if start := self.judge.consider(guess[-1]):
            self._consider(polish(start, self.context, sample, others).term)

    def _update_plans(self, depth: int) -> None:
        """Adds those that nest so many inverses. If the pool has grown, no goal counts as solved until refitted."""
        while self._depth < depth:
            self._depth += 1
            self._plans |= dict.fromkeys(plans(self.corpus, self._depth))
        self.context.plans = list(self._plans)
        if self._pool is not self.corpus.pool:
            self._pool, self._best = self.corpus.pool, self.judge.consider(self._best.term) or self._best
            for goal in (goal for plan in self._plans for goal in plan.goals):
                goal.error_rate = max(goal.error_rate, 1e-9)

    def _given(self, round: Round, focus: Candidate, goals: Sequence[Goal]) -> dict[Term, int]:
        """The leaves that the round starts from, with their costs."""
        context, tables = self.context, self._token_tables.variables(goals)
        context.token_tables = list(tables)
        given = tables | starting_variables(self.corpus) | dict.fromkeys(context.guess, 2)
        if round.number >= _FIRST_ROUND_WITH_LISTS and not self.corpus.labelled:
            given |= dict.fromkeys(map(as_column, context.aligned_lists), 2)
        if round.builds_on_best:
            for place, term in enumerate(self._building_blocks(focus, goals, round.randomized)):
                given[term] = min(2 + (place > 2) + (place > 6), given.get(term, 4))
        return given

    def _plans_to_study(self, round: Round) -> list[Plan]:
        """All plans, best first. A randomized round takes just one, most often the leading one."""
        ranked = sorted(self._plans, key=lambda plan: leader.bits if (leader := self._plans[plan]) else np.inf)
        return [ranked[(self.random.geometric(0.6) - 1) % len(ranked)]] if round.randomized else ranked

    def _is_open(self, goal: Goal) -> bool:
        """Whether it is worth solving again: its solution is wrong, or long enough that a shorter one may exist."""
        if goal.best is None or goal.error_rate > 0:
            return True
        return bits(goal.best) > (_SHORT_BITS if self._best.errors else _TINY_BITS)

    def _sample(self, cells: int, focus: Candidate) -> Grid:
        """Random examples, of which up to a quarter are ones that `focus` gets wrong."""
        pool = self.corpus.pool
        count = cells * (3 if self.corpus.labelled else 1) // min(pool.size, 24)
        count = min(count, max(2, _PAIRS_PER_CELL * cells // pool.size**2), pool.width + 1)
        count -= count % (32 if count > 64 and count < pool.width else 2)
        failures = self.random.permutation(np.flatnonzero(pool.errors_of(pool.values(focus.term))))
        repeats = 3 if count < pool.width else 0
        chosen = np.concatenate([np.tile(failures, repeats)[: count // 4], self._balanced(pool)])
        return self.corpus.grid(pool.examples[np.resize(chosen, count)])

    def _balanced(self, pool: Grid) -> Indices:
        """The pool in a random order that, with one label an example, favours the rare labels."""
        keys = self.random.exponential(np.ones(pool.width))
        if self.corpus.labelled:
            _, label, counts = np.unique(pool.target.max(axis=0), return_inverse=True, return_counts=True)
            return np.argsort(keys * np.sqrt(counts[label]))
        return np.argsort(keys)

    def _building_blocks(self, focus: Candidate, goals: Sequence[Goal], randomized: bool) -> list[Term]:
        """Variables to build on, the likeliest first: parts of good solutions, and the goals' best predictors."""
        solved = [goal for plan in self._plans for goal in plan.goals if goal.error_rate < _REUSABLE_ERROR_RATE]
        solved.sort(key=lambda goal: goal.error_rate)
        short = [goal.best for goal in solved if goal.best and bits(goal.best) < _REUSABLE_BITS]
        leads = by_turns([goal.leads for goal in goals])
        groups = [column_parts(*short[:2]), column_parts(focus.term), column_parts(*leads) if randomized else leads]
        groups = [[term for term in group if _is_costly(term)] for group in groups]
        groups[0] = sorted(groups[0][:6], key=lambda term: not term.is_head)
        if randomized:
            groups[1:] = [[group[i] for i in self.random.permutation(len(group))] for group in groups[1:]]
        shares = self.random.integers([2, 0, 1], [6, 4, 4]) if randomized else (4, 4, 4)
        sure, *others = (group[:share] for group, share in zip(groups, shares))
        return list(dict.fromkeys([*sure, *by_turns(others[::-1])]))

    def _contexts(self, goal: Goal, round: Round) -> list[Term]:
        """Variables in combination with which a new one may predict the goal."""
        options = [*goal.leads, *(column_parts(goal.best) if goal.best else ())]
        options = [term for term in options if term.op is not CONSTANT]
        if round.randomized and options:
            return [self.corpus.tokens, options[self.random.integers(len(options))]]
        return [self.corpus.tokens]

    def _enumerate(
        self, round: Round, given: dict[Term, int], grid: Grid, screens: Sequence[Screen]
    ) -> tuple[list[Term], dict[Term, list[Term]]]:
        """Shows each new variable to the screens. Returns the cheapest, and lookalikes of the best program's parts."""
        reprice = round.randomized and self.random.random() < 0.5
        grammar = with_random_costs(self._grammar, self.random) if reprice else self._grammar
        bank = ColumnBank(grid, grammar, self.random, self.context.workers)
        originals = [part for part in column_parts(self._best.term) if part.arguments][-16:] or [self.corpus.tokens]
        bank.watch(originals)
        alike = lookalike_screen(originals, grid)
        cheapest: list[Term] = []
        for batch in bank.batches(given, round.budget):
            cheapest += map(batch.term, range(min(len(batch.columns), _ALWAYS_OFFERED - len(cheapest))))
            for screen in (*screens, alike) if bank.tried < _LOOKALIKE_BUDGET else screens:
                screen.see(batch)
            if self.context.monitor.expired():
                break
        self.context.tried += bank.tried
        equivalents = {term: sorted(found, key=bits)[:6] for term, found in bank.equivalents.items()}
        return cheapest, {term: [*equivalents[term], *alike.ranked(index)] for index, term in enumerate(originals)}

    def _solve(self, grid: Grid, studied: Sequence[Plan]) -> None:
        """Solves the studied plans' goals and judges their programs. A plan far behind the best gets less effort."""
        for variable in self.context.variables:  # on long inputs this is the slow part, so time is checked throughout
            if self.context.monitor.expired():
                return
            grid.values(variable)
        for plan, leader in self._plans.items():
            best = self._best
            behind = leader.bits > 3 * best.bits or leader.errors > 2 * best.errors if leader else not best.errors
            thorough = not behind or (best.errors > 0 and len(studied) == 1)
            for goal in plan.goals if plan in studied or not leader else ():
                others = [other.best for other in plan.goals if other is not goal and other.best]
                self._fit(goal, grid, set(column_parts(*others)), thorough=thorough)
            rivals = map(self._consider, [*([leader.term] if leader else []), *plan.outputs()])
            self._plans[plan] = min(filter(None, rivals), key=lambda rival: rival.bits, default=None)

    def _fit(self, goal: Goal, grid: Grid, known: set[Term], *, thorough: bool) -> None:
        cells, wanted = goal.sample(grid, 1000, self.random)
        if self.context.monitor.expired() or not self._is_open(goal) or not len(cells):
            return
        changed = [
            variant
            for lead in goal.leads[: 8 if thorough else 3]
            for variant in variants(lead, grid.values(lead).take(cells), wanted)
        ]
        own = self.corpus.numeric or self.corpus.tokens
        heads = [part for part in column_parts(goal.best) if part.is_head] if goal.best else []
        pairs = [(lead, own) for lead in goal.leads[:6]]
        pairs += [pair for group in (goal.leads[:4], heads[-4:]) for pair in itertools.combinations(group, 2)]
        changed += [term for pair in pairs for term in relations(*pair)]
        solver = DecisionListSolver(goal, [*self.context.variables, *changed], grid, known, self.random)
        solutions = solver.solve(self.corpus.pool, self._best.bits, self.context.workers, thorough=thorough)
        goal.choose(solutions, self.corpus.pool, known)


def _is_costly(term: Term) -> bool:
    """Whether starting from it saves much enumeration. A test against a constant is quickly made again."""
    is_test = term.op in (EQUAL, UNEQUAL, BELOW, NOT) and any(part.op is CONSTANT for part in term.arguments)
    is_long_test = is_test and bits(term) >= _TINY_BITS
    return bool(term.arguments) and not is_long_test
