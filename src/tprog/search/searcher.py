"""One round: make variables on a small sample, screen them, solve the goals, and judge what the plans assemble."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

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
from tprog.search.core.workers import Workers
from tprog.search.enumeration.bank import Bank
from tprog.search.enumeration.grammar import productions, shaken, starting_variables
from tprog.search.enumeration.proposals import Proposer
from tprog.search.enumeration.screens import Screen, goal_screen, lookalike_screen
from tprog.search.holes.decision_lists import Fitter
from tprog.search.holes.variants import relations, variants
from tprog.search.inverses.arrangement import Arranger
from tprog.search.inverses.plans import first_plans
from tprog.search.polish import polish

_SCREEN_CELLS, _FIT_CELLS, _STATISTICS_CELLS = 1536, 4096, 60_000
_STATISTICS_EXAMPLES = 4000
_PAIRS_PER_CELL = 4000  # long inputs get fewer examples, since a head costs the square of the length
_ALWAYS_OFFERED = 200
_LOOKALIKE_BUDGET = 30_000
_TINY_BITS, _SHORT_BITS, _CLEAN_BITS = 16.0, 65.0, 90.0
_NEARLY_SOLVED = 0.04


@dataclass(frozen=True)
class Recipe:
    """How many variables a round tries, whether it builds on earlier rounds, and whether it varies at random."""

    budget: int
    grow: bool = False
    shake: bool = False


class Searcher:
    def __init__(self, corpus: Corpus, random: np.random.Generator, workers: Workers, monitor: Monitor) -> None:
        self.corpus, self.random, self.workers, self.monitor = corpus, random, workers, monitor
        self.judge = Judge(corpus)
        self.tried = 0
        self.variables: list[Node] = []  # those that the last round offered to its goals
        self._grammar = productions(corpus)
        self._arranger = Arranger(corpus)
        self._first_plans = first_plans(corpus)
        self._plans: dict[Plan, Candidate | None] = dict.fromkeys(self._first_plans)
        examples = min(_STATISTICS_EXAMPLES, max(8, _STATISTICS_CELLS // corpus.pool.size))
        self._proposer = Proposer(corpus, corpus.grid(corpus.pool.examples[:examples]))
        self._polished: Node | None = None

    def run(self, recipe: Recipe) -> None:
        plans = self._studied(recipe)
        focus = (len(plans) == 1 and self._plans[plans[0]]) or self.judge.best
        narrow, wide = self._sample(_SCREEN_CELLS, focus), self._sample(_FIT_CELLS, focus)
        goals = [goal for plan in plans for goal in plan.goals if self._is_open(goal)]
        goals += filter(self._is_open, self._arranger.goals)
        screens = {
            goal: goal_screen(goal, narrow, self._contexts(goal, recipe), self.random, self.workers) for goal in goals
        }
        watching = [*filter(None, screens.values()), *self._arranger.screens(narrow)]
        given = self._given(recipe, focus, goals)
        cheapest, stand_ins = self._enumerate(recipe, given, narrow, watching)
        for goal, screen in screens.items():
            goal.leads = screen.found(3) if screen else []
        found = [node for screen in watching for node in screen.found()]
        solved = nodes.parts(focus.node, *(goal.best for goal in goals if goal.best))
        self.variables = [n for n in dict.fromkeys([*given, *cheapest, *found, *solved]) if n.op != nodes.CONSTANT]
        self._solve(wide, plans)
        best = self.judge.best
        if best.node != self._polished or not recipe.shake or not best.errors:
            self._polished = polish(best, self.judge, wide, stand_ins, self.monitor).node

    def learn_from(self, examples: Indices) -> None:
        """Adds counterexamples to the pool, after which no goal counts as solved until it is fitted again."""
        self.judge.learn_from(examples)
        for goal in (*self._arranger.goals, *(goal for plan in self._plans for goal in plan.goals)):
            goal.error_rate = max(goal.error_rate, 1e-9)

    def _given(self, recipe: Recipe, focus: Candidate, goals: Sequence[Goal]) -> dict[Node, int]:
        given = self._proposer.variables(goals) | starting_variables(self.corpus)
        if recipe.grow:
            for place, node in enumerate(self._footholds(focus, goals, recipe.shake)):
                given[node] = min(2 + (place > 2) + (place > 6), given.get(node, 4))
        return given

    def _studied(self, recipe: Recipe) -> list[Plan]:
        """All plans but the weaker arrangements. A varied round takes just one, most often the leading one."""
        ranked = sorted(self._plans, key=lambda plan: leader.bits if (leader := self._plans[plan]) else np.inf)
        weaker = [plan for plan in ranked if plan not in self._first_plans][2:]
        ranked = [plan for plan in ranked if plan not in weaker]
        return [ranked[(self.random.geometric(0.6) - 1) % len(ranked)]] if recipe.shake else ranked

    def _is_open(self, goal: Goal) -> bool:
        """A goal with a short solution rests until the whole program is right, and one with a tiny one for good."""
        if goal.best is None or goal.error_rate > 0:
            return True
        return nodes.bits(goal.best) > (_SHORT_BITS if self.judge.best.errors else _TINY_BITS)

    def _sample(self, cells: int, focus: Candidate) -> Grid:
        """Random examples, of which up to a quarter are ones that the focus gets wrong."""
        pool = self.corpus.pool
        count = cells * (3 if self.corpus.labelled else 1) // min(pool.size, 24)
        count = min(count, max(2, _PAIRS_PER_CELL * cells // pool.size**2), pool.width + 1)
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

    def _footholds(self, focus: Candidate, goals: Sequence[Goal], shake: bool) -> list[Node]:
        """Variables to build on, the likeliest first: parts of what works, and those that said most about a goal."""
        solved = [(goal.error_rate, goal.best) for plan in self._plans for goal in plan.goals if goal.best]
        solved = [(rate, node) for rate, node in solved if rate < _NEARLY_SOLVED and nodes.bits(node) < _CLEAN_BITS]
        sure = nodes.parts(*(node for _, node in sorted(solved, key=lambda entry: entry[0])[:2]))
        lists = [*self._arranger.leads(), *(goal.leads for goal in goals)]
        leads = [node for rank in itertools.zip_longest(*lists) for node in rank if node]
        groups = [sure, nodes.parts(focus.node), nodes.parts(*leads) if shake else leads]
        groups = [[node for node in group if _is_costly(node)] for group in groups]
        groups[0] = sorted(groups[0][:6], key=lambda node: not k.SHIFT <= node.op <= k.RANK)
        if shake:
            groups[1:] = [[group[i] for i in self.random.permutation(len(group))] for group in groups[1:]]
        shares = self.random.integers([2, 0, 1], [6, 4, 4]) if shake else (4, 4, 4)
        sure, *others = (group[:share] for group, share in zip(groups, shares))
        mixed = [node for rank in itertools.zip_longest(*others[::-1]) for node in rank if node]
        return list(dict.fromkeys([*sure, *mixed]))

    def _contexts(self, goal: Goal, recipe: Recipe) -> list[Node]:
        options = [*goal.leads, *(nodes.parts(goal.best) if goal.best else ())]
        options = [node for node in options if node.op != nodes.CONSTANT]
        if recipe.shake and options:
            return [self.corpus.tokens, options[self.random.integers(len(options))]]
        return [self.corpus.tokens]

    def _enumerate(
        self, recipe: Recipe, given: dict[Node, int], grid: Grid, screens: Sequence[Screen]
    ) -> tuple[list[Node], dict[Node, list[Node]]]:
        """Shows every new variable to the screens. Returns the cheapest, and stand-ins for the best program's parts."""
        grammar = shaken(self._grammar, self.random) if recipe.shake and self.random.random() < 0.5 else self._grammar
        bank = Bank(grid, grammar, self.random, self.workers)
        originals = [part for part in nodes.parts(self.judge.best.node) if part.arguments][-16:] or [self.corpus.tokens]
        bank.watch(originals)
        alike = lookalike_screen(originals, grid)
        cheapest: list[Node] = []
        for batch in bank.batches(given, recipe.budget):
            cheapest += map(batch.node, range(min(len(batch.columns), _ALWAYS_OFFERED - len(cheapest))))
            for screen in (*screens, alike) if bank.tried < _LOOKALIKE_BUDGET else screens:
                screen.see(batch)
            if self.monitor.expired():
                break
        self.tried += bank.tried
        twins = {node: sorted(found, key=nodes.bits)[:6] for node, found in bank.twins.items()}
        return cheapest, {node: [*twins[node], *alike.ranked(index)] for index, node in enumerate(originals)}

    def _solve(self, grid: Grid, studied: Sequence[Plan]) -> None:
        """Arrangements come first. They are quick, and a plan far behind the best program gets only a glance."""
        for variable in self.variables:  # on long inputs this is the slow part, so time is checked throughout
            if self.monitor.expired():
                return
            grid.values(variable)
        for goal in self._arranger.goals:
            self._fit(goal, grid, set(), thorough=self.judge.best.errors > 0)
        if self.monitor.expired():
            return
        leaders = self._plans
        self._plans = {
            plan: leaders.get(plan) for plan in (*self._arranger.plans(self.variables, grid), *self._first_plans)
        }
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
        heads = [part for part in nodes.parts(goal.best) if k.SHIFT <= part.op <= k.RANK] if goal.best else []
        pairs = [(lead, own) for lead in goal.leads[:6]]
        pairs += [pair for group in (goal.leads[:4], heads[-4:]) for pair in itertools.combinations(group, 2)]
        changed += [node for pair in pairs for node in relations(*pair)]
        fitter = Fitter(goal, [*self.variables, *changed], grid, known, self.random)
        goal.choose(
            fitter.solve(self.corpus.pool, self.judge.best.bits, self.workers, thorough=thorough),
            self.corpus.pool,
            known,
        )


def _is_costly(node: Node) -> bool:
    """Whether having it at hand saves much. A test, for one, is quickly made again from what it tests."""
    is_test = node.op in (k.EQ, k.NE, k.LT, k.NOT) and any(part.op == nodes.CONSTANT for part in node.arguments)
    return bool(node.arguments) and node.op != nodes.AS_NUMBER and (not is_test or nodes.bits(node) < _TINY_BITS)
