"""Variables in order of cost, each built from cheaper ones, with no two alike on the sample."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tprog.search.core import nodes
from tprog.search.core.codes import Codes, Indices
from tprog.search.core.grid import Grid
from tprog.search.core.kernels import fingerprint, run_recipes
from tprog.search.core.nodes import Node
from tprog.search.core.workers import Workers
from tprog.search.enumeration.grammar import AGAIN, Production

Recipes = NDArray[np.int32]
"""[variable, (operation, mode, three rows of the bank, number of arguments)]"""

BANK_BYTES = 400 << 20
_BATCH_BYTES, _BATCH_PAIRS = 8 << 20, 1 << 28
_HIGHEST_COST = 40
_MOST_TWINS = 40


@dataclass(frozen=True)
class Batch:
    """New variables of one cost. `columns` is [variable, cell]."""

    columns: Codes
    traits: Indices
    cost: int
    node: Callable[[int], Node]


class Bank:
    """Once full, it goes on making variables from those that it holds, and keeps no more."""

    def __init__(
        self, grid: Grid, grammar: Sequence[Production], random: np.random.Generator, workers: Workers
    ) -> None:
        self.grid, self.grammar, self.random, self.workers = grid, grammar, random, workers
        self.tried = 0
        self.twins: dict[Node, list[Node]] = {}
        self._watched: dict[int, Node] = {}
        self._multipliers = np.random.default_rng(0).integers(1 << 32, size=grid.tokens.size // 2, dtype=np.uint32)
        self._multipliers[: grid.width // 2] = 0  # variables that differ only at position 0 count as alike
        self._seen: set[int] = set()
        self._nodes: dict[int, Node] = {}
        self._levels: dict[int, Indices] = {}
        self._members: dict[tuple[int, int], Indices] = {}
        self._count = 0

    def watch(self, originals: Sequence[Node]) -> None:
        """Collects in `twins` other ways to make these variables. Batches leave them out as repeats."""
        prints = self._fingerprints(np.stack([self.grid.values(node).ravel() for node in originals]))
        self._watched = dict(zip(prints.tolist(), originals))
        self.twins = {node: [] for node in originals}

    def batches(self, given: Mapping[Node, int], budget: int) -> Iterator[Batch]:
        """The given variables at their costs, and what `budget` recipes make of them."""
        fixed = [argument for rule in self.grammar for argument in rule.arguments if isinstance(argument, Node)]
        self._allocate(list(dict.fromkeys([*fixed, *given])), budget)
        constants = [self._rows[node] for node in fixed if node.op == nodes.CONSTANT]
        self._fresh(self._fingerprints(self._columns[constants]), 0)
        cells = self.grid.tokens.size
        step = max(2, min(_BATCH_BYTES // (2 * cells), _BATCH_PAIRS // (cells * self.grid.size)))
        for cost in range(1, _HIGHEST_COST):
            first = self._count
            rows = np.array([self._rows[node] for node in given if given[node] == cost], dtype=np.intp)
            rows = rows[self._fresh(self._fingerprints(self._columns[rows]), self._traits[rows])]
            if len(rows):
                yield Batch(self._columns[rows], self._traits[rows], cost, self._getter(rows))
            recipes = self._recipes_costing(cost)
            if len(recipes) > budget - self.tried:
                recipes = recipes[np.sort(self.random.choice(len(recipes), budget - self.tried, replace=False))]
            for start in range(0, len(recipes), step):
                yield self._run(recipes[start : start + step], cost)
            self._levels[cost] = np.concatenate([rows, np.arange(first, self._count)])
            if self.tried >= budget:
                return

    def _allocate(self, first: list[Node], budget: int) -> None:
        cells = self.grid.tokens.size
        capacity = len(first) + min(budget // 4, BANK_BYTES // (2 * cells))
        self._columns = np.empty((capacity, cells), dtype=np.int16)
        self._traits = np.zeros(capacity, dtype=np.intp)
        self._recipes = np.zeros((capacity, 6), dtype=np.int32)
        self._rows = {node: row for row, node in enumerate(first)}
        for row, node in enumerate(first):
            self._columns[row], self._traits[row], self._nodes[row] = self.grid.values(node).ravel(), node.traits, node
        self._count = len(first)

    def _run(self, recipes: Recipes, cost: int) -> Batch:
        grid = self.grid
        results = np.empty((len(recipes), grid.tokens.size), dtype=np.int16)
        tokens = grid.tokens.ravel()
        self.workers.share(
            len(recipes),
            lambda part: run_recipes(recipes[part], self._columns, tokens, results[part], grid.spare(), grid.width),
        )
        self.tried += len(recipes)
        traits = nodes.result_traits(recipes[:, 0], self._traits[recipes[:, 2]], self._traits[recipes[:, 3]])
        prints = self._fingerprints(results)
        for index in np.flatnonzero(np.isin(prints, list(self._watched))).tolist():
            if len(twins := self.twins[self._watched[prints[index]]]) < _MOST_TWINS:
                twins.append(self._build(recipes[index]))
        fresh = self._fresh(prints, traits)
        results, traits, recipes = results[fresh], traits[fresh], recipes[fresh]
        kept = min(len(fresh), len(self._columns) - self._count)
        rows = slice(self._count, self._count + kept)
        self._columns[rows], self._traits[rows], self._recipes[rows] = results[:kept], traits[:kept], recipes[:kept]
        self._count += kept
        return Batch(results, traits, cost, lambda index: self._build(recipes[index]))

    def _fingerprints(self, columns: Codes) -> Indices:
        prints = np.empty(len(columns), dtype=np.uint64)
        fingerprint(columns.view(np.uint32), self._multipliers, prints)
        return prints.view(np.int64)

    def _fresh(self, prints: Indices, traits: Indices | int) -> Indices:
        """The columns not seen before. Tokens that spell numbers are not the same variable as those numbers."""
        seen, fresh = self._seen, []
        for index, mark in enumerate((prints ^ (traits & nodes.TOKEN)).tolist()):
            if mark not in seen:
                seen.add(mark)
                fresh.append(index)
        return np.array(fresh, dtype=np.intp)

    def _getter(self, rows: Indices) -> Callable[[int], Node]:
        return lambda index: self._node(int(rows[index]))

    def _node(self, row: int) -> Node:
        if row not in self._nodes:
            self._nodes[row] = self._build(self._recipes[row])
        return self._nodes[row]

    def _build(self, recipe: Recipes) -> Node:
        op, mode, *rows, arity = recipe.tolist()
        return nodes.make(op, *map(self._node, rows[:arity]), mode=mode)

    def _having(self, traits: int, cost: int) -> Indices:
        if (traits, cost) not in self._members:
            rows = self._levels[cost]
            self._members[traits, cost] = rows[self._traits[rows] & traits != 0]
        return self._members[traits, cost]

    def _recipes_costing(self, cost: int) -> Recipes:
        blocks = [np.empty((0, 6), dtype=np.int32)]
        for rule in self.grammar:
            free = [traits for traits in rule.arguments if isinstance(traits, int) and traits != AGAIN]
            for costs in _splits(cost - rule.cost, len(free)):
                choices = [self._having(traits, part) for traits, part in zip(free, costs)]
                if all(map(len, choices)) and not (rule.symmetric and costs[0] > costs[1]):
                    block = self._combine(rule, choices)
                    blocks.append(
                        block[block[:, 2] < block[:, 3]] if rule.symmetric and costs[0] == costs[1] else block
                    )
        return np.concatenate(blocks)

    def _combine(self, rule: Production, choices: list[Indices]) -> Recipes:
        block = np.empty((*map(len, choices), 6), dtype=np.int32)
        block[...] = rule.op, rule.mode, 0, 0, 0, len(rule.arguments)
        axes = iter(np.ix_(*choices))
        for column, argument in enumerate((*rule.arguments, AGAIN, AGAIN)[:3], start=2):
            if isinstance(argument, Node):
                block[..., column] = self._rows[argument]
            else:
                block[..., column] = block[..., column - 1] if argument == AGAIN else next(axes)
        return block.reshape(-1, 6)


def _splits(total: int, count: int) -> Iterator[tuple[int, ...]]:
    """Every way to write the total as `count` positive terms."""
    if total >= count:
        for cuts in itertools.combinations(range(1, total), count - 1):
            yield tuple(high - low for low, high in itertools.pairwise((0, *cuts, total)))
