"""One round: make variables on a small sample, screen them, solve the goals, and judge what the plans assemble."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tprog.progress import Monitor
from tprog.search import kernels as k
from tprog.search import nodes
from tprog.search.arrangement import Arranger
from tprog.search.bank import Bank
from tprog.search.codes import Indices
from tprog.search.corpus import Corpus
from tprog.search.goals import Goal, Plan
from tprog.search.grammar import productions, shaken, starting_variables
from tprog.search.grid import Grid
from tprog.search.judge import Candidate, Judge
from tprog.search.nodes import Node
from tprog.search.plans import first_plans
from tprog.search.polish import polish
from tprog.search.proposals import Proposer
from tprog.search.rules import Fitter
from tprog.search.screens import Screen, goal_screen, lookalike_screen
from tprog.search.variants import relations, variants
from tprog.search.workers import Workers

_SCREEN_CELLS, _FIT_CELLS, _STATISTICS_CELLS = 1536, 4096, 60_000
_ALWAYS_OFFERED = 200
_LOOKALIKE_BUDGET = 30_000
_MOST_GROWN_FROM = 10
_NEARLY_SOLVED = 0.04


@dataclass(frozen=True)
class Recipe:
    """How many variables a round tries, and whether it builds on what earlier rounds found."""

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
        self._proposer = Proposer(
            corpus, corpus.grid(corpus.pool.examples[: max(8, _STATISTICS_CELLS // corpus.pool.size)])
        )
        self._polished: set[Node] = set()

    def run(self, recipe: Recipe) -> None:
        focus = self._focus(recipe)
        narrow, wide = self._sample(_SCREEN_CELLS, focus), self._sample(_FIT_CELLS, focus)
        goals = self._open_goals()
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
        self._solve(wide, recipe)
        self._polish(wide, stand_ins)

    def _given(self, recipe: Recipe, focus: Candidate, goals: Sequence[Goal]) -> dict[Node, int]:
        given = self._proposer.variables(goals) | starting_variables(self.corpus)
        if recipe.grow:
            given |= {node: min(2, given.get(node, 2)) for node in self._footholds(focus, goals, recipe.shake)}
        return given

    def _focus(self, recipe: Recipe) -> Candidate:
        """The program whose mistakes this round studies: the best, or now and then another plan's."""
        leaders = [leader for leader in self._plans.values() if leader]
        if recipe.shake and leaders and self.random.random() < 0.4:
            return leaders[self.random.integers(len(leaders))]
        return self.judge.best

    def _sample(self, cells: int, focus: Candidate) -> Grid:
        """Random examples, of which up to a quarter are ones that the focus gets wrong."""
        pool = self.corpus.pool
        count = cells * (3 if self.corpus.labelled else 1) // min(pool.size, 24)
        count = min(count, max(2, 8 * cells // pool.size), pool.width + 1)
        count -= count % (32 if count > 64 and count < pool.width else 2)
        failures = self.random.permutation(np.flatnonzero(pool.errors(focus.node)))
        repeats = 3 if count < pool.width else 0
        chosen = np.concatenate([np.tile(failures, repeats)[: count // 4], self._balanced(pool)])
        return self.corpus.grid(pool.examples[np.resize(chosen, count)])

    def _balanced(self, pool: Grid) -> Indices:
        """The pool in a random order that, with one label an example, favours the rare labels."""
        keys = self.random.exponential(size=pool.width)
        if self.corpus.labelled:
            _, label, counts = np.unique(pool.target.max(axis=0), return_inverse=True, return_counts=True)
            keys *= np.sqrt(counts[label])
        return np.argsort(keys)

    def _open_goals(self) -> list[Goal]:
        arranged = [plan for plan in self._plans if plan not in self._first_plans]
        arranged.sort(key=lambda plan: leader.bits if (leader := self._plans[plan]) else np.inf)
        goals = [goal for plan in (*self._first_plans, *arranged[:2]) for goal in plan.goals]
        return [goal for goal in (*goals, *self._arranger.goals) if not _settled(goal)]

    def _footholds(self, focus: Candidate, goals: Sequence[Goal], shake: bool) -> list[Node]:
        """Variables to build on: parts of what works, and those that said most about a goal."""
        every_goal = [goal for plan in self._plans for goal in plan.goals]
        sure = nodes.parts(*(goal.best for goal in every_goal if goal.best and goal.error_rate < _NEARLY_SOLVED))
        lists = [*self._arranger.leads(), *(goal.leads for goal in goals)]
        leads = [node for rank in itertools.zip_longest(*lists) for node in rank if node]
        groups = [sure, nodes.parts(focus.node), nodes.parts(*leads) if shake else leads]
        groups = [[node for node in group if node.arguments and node.op != nodes.AS_NUMBER] for group in groups]
        if shake:
            groups = [[group[i] for i in self.random.permutation(len(group))] for group in groups]
            shares = self.random.integers(0, 5, size=3) + np.array([1, 0, 1])
        else:
            shares = np.array([6, 6, 4])
        chosen = dict.fromkeys(node for group, share in zip(groups, shares) for node in group[:share])
        return list(chosen)[-_MOST_GROWN_FROM - 4 :]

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
        grammar = shaken(self._grammar, self.random) if recipe.shake else self._grammar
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

    def _solve(self, grid: Grid, recipe: Recipe) -> None:
        """Arrangements come first. They are quick, and a plan far behind the best program gets only a glance."""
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
            behind = leader.bits > 3 * best.bits if leader else not best.errors
            thorough = not behind or (best.errors > 0 and recipe.shake and self.random.random() < 0.5)
            for goal in plan.goals:
                others = [other.best for other in plan.goals if other is not goal and other.best]
                self._fit(goal, grid, set(nodes.parts(*others)), thorough=thorough)
            rivals = map(self.judge.consider, [*([leader.node] if leader else []), *plan.outputs()])
            self._plans[plan] = min(filter(None, rivals), key=lambda rival: rival.bits, default=None)

    def _fit(self, goal: Goal, grid: Grid, known: set[Node], *, thorough: bool) -> None:
        cells, wanted = goal.sample(grid, 1000, self.random)
        if self.monitor.expired() or _settled(goal) or not len(cells):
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

    def _polish(self, grid: Grid, lookalikes: dict[Node, list[Node]]) -> None:
        best = self.judge.best
        if best.node not in self._polished or best.errors == 0:
            self._polished.add(polish(best, self.judge, grid, lookalikes, self.monitor).node)


def _settled(goal: Goal) -> bool:
    return goal.best is not None and goal.error_rate == 0 and nodes.bits(goal.best) < 16
