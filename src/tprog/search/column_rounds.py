"""A round on columns: enumerate variables on a small sample, screen them, solve the goals, and judge the programs."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tprog.progress import Monitor
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import Indices
from tprog.search.core.corpus import Corpus
from tprog.search.core.goals import Goal, Plan
from tprog.search.core.grid import Grid
from tprog.search.core.judge import Candidate, Judge
from tprog.search.core.nodes import Node
from tprog.search.core.turns import by_turns
from tprog.search.core.workers import Workers
from tprog.search.edits import polish
from tprog.search.enumeration.bank import Bank
from tprog.search.enumeration.grammar import productions, starting_variables, with_random_costs
from tprog.search.enumeration.screens import Screen, goal_screen, lookalike_screen
from tprog.search.enumeration.token_tables import TokenTables
from tprog.search.holes.decision_lists import DecisionListSolver
from tprog.search.holes.variants import relations, variants
from tprog.search.inverses.heads import plans
from tprog.search.settings import SETTINGS


@dataclass(frozen=True)
class RoundSpec:
    budget: int  # the number of variables to enumerate
    builds_on_best: bool = False  # whether parts of earlier solutions are cheap starting variables
    randomized: bool = False  # whether it picks its plan, those parts and the grammar's costs at random


class ColumnSearcher:
    """Runs rounds, and keeps what they share: the judge, and each plan's best program, called its *leader*."""

    def __init__(self, corpus: Corpus, random: np.random.Generator, workers: Workers, monitor: Monitor) -> None:
        self.corpus, self.random, self.workers, self.monitor = corpus, random, workers, monitor
        self.judge = Judge(corpus)
        self.tried = 0  # variables enumerated so far
        self.variables: list[Node] = []  # those that the last round offered to its goals
        self._grammar = productions(corpus)
        self._polished: Node | None = None
        self._is_nested = False

    @cached_property
    def _plans(self) -> dict[Plan, Candidate | None]:
        return dict.fromkeys(plans(self.corpus, 1))

    @property
    def plans(self) -> list[Plan]:
        return list(self._plans)

    def nest_inverses(self) -> None:
        """Adds the plans in which one inverse works on the goal of another. Each makes a round slower."""
        if not self._is_nested:
            self._plans |= dict.fromkeys(
                plan for depth in range(2, SETTINGS.deepest_heads + 1) for plan in plans(self.corpus, depth)
            )
            self._is_nested = True

    @cached_property
    def _token_tables(self) -> TokenTables:
        examples = min(SETTINGS.statistics_examples, max(8, SETTINGS.statistics_cells // self.corpus.pool.size))
        return TokenTables(self.corpus, self.corpus.grid(self.corpus.pool.examples[:examples]))

    def token_tables(self) -> list[Node]:
        """The likeliest classes, weights and orders of tokens."""
        return list(self._token_tables.variables([goal for plan in self._plans for goal in plan.goals]))

    def run(self, spec: RoundSpec) -> None:
        studied = self._plans_to_study(spec)
        focus = (len(studied) == 1 and self._plans[studied[0]]) or self.judge.best
        narrow, wide = self._sample(SETTINGS.enumeration_cells, focus), self._sample(SETTINGS.fit_cells, focus)
        goals = [goal for plan in studied for goal in plan.goals if self._is_open(goal)]
        screens = {
            goal: goal_screen(goal, narrow, self._contexts(goal, spec), self.random, self.workers) for goal in goals
        }
        watching = list(filter(None, screens.values()))
        given = self._given(spec, focus, goals)
        cheapest, lookalikes = self._enumerate(spec, given, narrow, watching)
        for goal, screen in screens.items():
            goal.leads = screen.found(3) if screen else []
        found = [node for screen in watching for node in screen.found()]
        solved = nodes.parts(focus.node, *(goal.best for goal in goals if goal.best))
        self.variables = [n for n in dict.fromkeys([*given, *cheapest, *found, *solved]) if n.op != nodes.CONSTANT]
        self._solve(wide, studied)
        best = self.judge.best
        if best.node != self._polished or not spec.randomized or not best.errors:
            self._polished = polish(best, self.judge, wide, lookalikes, self.monitor).node

    def learn_from(self, examples: Indices) -> None:
        """Adds counterexamples to the pool, after which no goal counts as solved until it is fitted again."""
        self.judge.learn_from(examples)
        for goal in (goal for plan in self._plans for goal in plan.goals):
            goal.error_rate = max(goal.error_rate, 1e-9)

    def _given(self, spec: RoundSpec, focus: Candidate, goals: Sequence[Goal]) -> dict[Node, int]:
        """The variables that the round starts from, with their costs."""
        given = self._token_tables.variables(goals) | starting_variables(self.corpus)
        if spec.builds_on_best:
            for place, node in enumerate(self._building_blocks(focus, goals, spec.randomized)):
                given[node] = min(2 + (place > 2) + (place > 6), given.get(node, 4))
        return given

    def _plans_to_study(self, spec: RoundSpec) -> list[Plan]:
        """All plans, best first. A randomized round takes just one, most often the leading one."""
        ranked = sorted(self._plans, key=lambda plan: leader.bits if (leader := self._plans[plan]) else np.inf)
        return [ranked[(self.random.geometric(0.6) - 1) % len(ranked)]] if spec.randomized else ranked

    def _is_open(self, goal: Goal) -> bool:
        """Whether it is worth solving again: its solution is wrong, or long enough that a shorter one may exist."""
        if goal.best is None or goal.error_rate > 0:
            return True
        return nodes.bits(goal.best) > (SETTINGS.short_bits if self.judge.best.errors else SETTINGS.tiny_bits)

    def _sample(self, cells: int, focus: Candidate) -> Grid:
        """Random examples, of which up to a quarter are ones that `focus` gets wrong."""
        pool = self.corpus.pool
        count = cells * (3 if self.corpus.labelled else 1) // min(pool.size, 24)
        count = min(count, max(2, SETTINGS.pairs_per_cell * cells // pool.size**2), pool.width + 1)
        count -= count % (32 if count > 64 and count < pool.width else 2)
        failures = self.random.permutation(np.flatnonzero(pool.errors(focus.node)))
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

    def _building_blocks(self, focus: Candidate, goals: Sequence[Goal], randomized: bool) -> list[Node]:
        """Variables to build on, the likeliest first: parts of good solutions, and the goals' best predictors."""
        solved = [goal for plan in self._plans for goal in plan.goals if goal.error_rate < SETTINGS.reusable_error_rate]
        solved.sort(key=lambda goal: goal.error_rate)
        short = [goal.best for goal in solved if goal.best and nodes.bits(goal.best) < SETTINGS.reusable_bits]
        leads = by_turns([goal.leads for goal in goals])
        groups = [nodes.parts(*short[:2]), nodes.parts(focus.node), nodes.parts(*leads) if randomized else leads]
        groups = [[node for node in group if _is_costly(node)] for group in groups]
        groups[0] = sorted(groups[0][:6], key=lambda node: not node.is_head)
        if randomized:
            groups[1:] = [[group[i] for i in self.random.permutation(len(group))] for group in groups[1:]]
        shares = self.random.integers([2, 0, 1], [6, 4, 4]) if randomized else (4, 4, 4)
        sure, *others = (group[:share] for group, share in zip(groups, shares))
        return list(dict.fromkeys([*sure, *by_turns(others[::-1])]))

    def _contexts(self, goal: Goal, spec: RoundSpec) -> list[Node]:
        """Variables in combination with which a new one may predict the goal."""
        options = [*goal.leads, *(nodes.parts(goal.best) if goal.best else ())]
        options = [node for node in options if node.op != nodes.CONSTANT]
        if spec.randomized and options:
            return [self.corpus.tokens, options[self.random.integers(len(options))]]
        return [self.corpus.tokens]

    def _enumerate(
        self, spec: RoundSpec, given: dict[Node, int], grid: Grid, screens: Sequence[Screen]
    ) -> tuple[list[Node], dict[Node, list[Node]]]:
        """Shows each new variable to the screens. Returns the cheapest, and lookalikes of the best program's parts."""
        reprice = spec.randomized and self.random.random() < 0.5
        grammar = with_random_costs(self._grammar, self.random) if reprice else self._grammar
        bank = Bank(grid, grammar, self.random, self.workers)
        originals = [part for part in nodes.parts(self.judge.best.node) if part.arguments][-16:] or [self.corpus.tokens]
        bank.watch(originals)
        alike = lookalike_screen(originals, grid)
        cheapest: list[Node] = []
        for batch in bank.batches(given, spec.budget):
            cheapest += map(batch.node, range(min(len(batch.columns), SETTINGS.always_offered - len(cheapest))))
            for screen in (*screens, alike) if bank.tried < SETTINGS.lookalike_budget else screens:
                screen.see(batch)
            if self.monitor.expired():
                break
        self.tried += bank.tried
        equivalents = {node: sorted(found, key=nodes.bits)[:6] for node, found in bank.equivalents.items()}
        return cheapest, {node: [*equivalents[node], *alike.ranked(index)] for index, node in enumerate(originals)}

    def _solve(self, grid: Grid, studied: Sequence[Plan]) -> None:
        """Solves the studied plans' goals and judges their programs. A plan far behind the best gets less effort."""
        for variable in self.variables:  # on long inputs this is the slow part, so time is checked throughout
            if self.monitor.expired():
                return
            grid.values(variable)
        for plan, leader in self._plans.items():
            best = self.judge.best
            behind = leader.bits > 3 * best.bits or leader.errors > 2 * best.errors if leader else not best.errors
            thorough = not behind or (best.errors > 0 and len(studied) == 1)
            for goal in plan.goals if plan in studied or not leader else ():
                others = [other.best for other in plan.goals if other is not goal and other.best]
                self._fit(goal, grid, set(nodes.parts(*others)), thorough=thorough)
            rivals = map(self.judge.consider, [*([leader.node] if leader else []), *plan.outputs()])
            self._plans[plan] = min(filter(None, rivals), key=lambda rival: rival.bits, default=None)

    def _fit(self, goal: Goal, grid: Grid, known: set[Node], *, thorough: bool) -> None:
        cells, wanted = goal.sample(grid, 1000, self.random)
        if self.monitor.expired() or not self._is_open(goal) or not len(cells):
            return
        changed = [
            variant
            for lead in goal.leads[: 8 if thorough else 3]
            for variant in variants(lead, grid.values(lead).take(cells), wanted)
        ]
        own = self.corpus.numeric or self.corpus.tokens
        heads = [part for part in nodes.parts(goal.best) if part.is_head] if goal.best else []
        pairs = [(lead, own) for lead in goal.leads[:6]]
        pairs += [pair for group in (goal.leads[:4], heads[-4:]) for pair in itertools.combinations(group, 2)]
        changed += [node for pair in pairs for node in relations(*pair)]
        solver = DecisionListSolver(goal, [*self.variables, *changed], grid, known, self.random)
        solutions = solver.solve(self.corpus.pool, self.judge.best.bits, self.workers, thorough=thorough)
        goal.choose(solutions, self.corpus.pool, known)


def _is_costly(node: Node) -> bool:
    """Whether starting from it saves much enumeration. A test against a constant is quickly made again."""
    is_test = node.op in (k.EQ, k.NE, k.LT, k.NOT) and any(part.op == nodes.CONSTANT for part in node.arguments)
    is_long_test = is_test and nodes.bits(node) >= SETTINGS.tiny_bits
    return bool(node.arguments) and node.op != nodes.AS_NUMBER and not is_long_test
