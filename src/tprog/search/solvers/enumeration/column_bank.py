"""Enumerates variables in order of cost, each built from cheaper ones, and drops those equal on the sample."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.search.codes import Codes, Indices
from tprog.search.examples.grid import COLUMN_NUMBERS, Grid
from tprog.search.kernels.columns import fingerprint, run_instructions
from tprog.search.language.columns import make, result_type
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.terms import Term
from tprog.search.solvers.enumeration.column_grammar import AGAIN, Production
from tprog.search.term_types import TOKEN
from tprog.search.workers import Workers

_BANK_BYTES = 250 << 20  # of stored variables, which bounds the search's memory
_MOST_EQUIVALENTS = 40  # other ways to compute a watched column that are collected
Instructions = NDArray[np.int32]
"""[variable, (operation, mode, three rows of the bank, number of arguments)]"""

_BATCH_BYTES, _BATCH_PAIRS = 8 << 20, 1 << 28
_HIGHEST_COST = 40
_SECONDS_A_CELL = 1e-9
_OPERATORS = {number: op for op, number in COLUMN_NUMBERS.items()}


@dataclass(frozen=True)
class Batch:
    """New variables of one cost. `columns` is [variable, cell], and `term` builds the term for one of its rows."""

    columns: Codes
    types: Indices
    cost: int
    term: Callable[[int], Term]


class ColumnBank:
    """The values of the variables made so far. Once full, it still makes new ones from those, but stores no more."""

    def __init__(
        self, grid: Grid, grammar: Sequence[Production], random: np.random.Generator, workers: Workers
    ) -> None:
        self.grid, self.grammar, self.random, self.workers = grid, grammar, random, workers
        self.tried = 0
        self.equivalents: dict[Term, list[Term]] = {}
        self._watched: dict[int, Term] = {}
        self._multipliers = np.random.default_rng(0).integers(1 << 32, size=grid.tokens.size // 2, dtype=np.uint32)
        self._multipliers[: grid.width // 2] = 0  # variables that differ only at position 0 count as alike
        self._seen: set[int] = set()
        self._terms: dict[int, Term] = {}
        self._levels: dict[int, Indices] = {}  # the rows of each cost
        self._members: dict[tuple[int, int], Indices] = {}
        self._count = 0

    def watch(self, originals: Sequence[Term]) -> None:
        """Collects in `equivalents` other ways to make these variables. Batches leave them out as repeats."""
        prints = self._fingerprints(np.stack([self.grid.values(term).ravel() for term in originals]))
        self._watched = dict(zip(prints.tolist(), originals))
        self.equivalents = {term: [] for term in originals}

    def batches(self, given: Mapping[Term, int], budget: int) -> Iterator[Batch]:
        """The given variables at their costs, and what `budget` instructions make of them."""
        fixed = [argument for rule in self.grammar for argument in rule.arguments if isinstance(argument, Term)]
        self._allocate(list(dict.fromkeys([*fixed, *given])), budget)
        constants = [self._rows[term] for term in fixed if term.op is CONSTANT]
        self._fresh(self._fingerprints(self._columns[constants]), 0)
        cells = self.grid.tokens.size
        step = max(2, min(_BATCH_BYTES // (2 * cells), _BATCH_PAIRS // (cells * self.grid.size)))
        for cost in range(1, _HIGHEST_COST):
            first = self._count
            rows = np.array([self._rows[term] for term in given if given[term] == cost], dtype=np.intp)
            rows = rows[self._fresh(self._fingerprints(self._columns[rows]), self._types[rows])]
            if len(rows):
                yield Batch(self._columns[rows], self._types[rows], cost, partial(self._term_among, rows))
            instructions, is_whole = self._instructions_costing(cost, budget - self.tried)
            for start in range(0, len(instructions), step):
                yield self._run(instructions[start : start + step], cost)
            self._levels[cost] = np.concatenate([rows, np.arange(first, self._count)])
            if self.tried >= budget or not is_whole:
                return

    def _allocate(self, first: list[Term], budget: int) -> None:
        cells = self.grid.tokens.size
        capacity = len(first) + min(budget // 4, _BANK_BYTES // (2 * cells))
        self._columns = np.empty((capacity, cells), dtype=np.int16)
        self._types = np.zeros(capacity, dtype=np.intp)
        self._instructions = np.zeros((capacity, 6), dtype=np.int32)
        self._rows = {term: row for row, term in enumerate(first)}
        for row, term in enumerate(first):
            self._columns[row], self._types[row], self._terms[row] = self.grid.values(term).ravel(), term.type, term
        self._count = len(first)

    def _run(self, instructions: Instructions, cost: int) -> Batch:
        grid, tokens = self.grid, self.grid.tokens.ravel()
        results = np.empty((len(instructions), len(tokens)), dtype=np.int16)

        def run(part: slice) -> None:
            run_instructions(instructions[part], self._columns, tokens, results[part], grid.scratch(), grid.width)

        self.workers.share(len(instructions), run)
        self.tried += len(instructions)
        spend(_SECONDS_A_CELL * results.size)
        types = self._result_types(instructions)
        prints = self._fingerprints(results)
        for index in np.flatnonzero(np.isin(prints, list(self._watched))).tolist():
            if len(equivalents := self.equivalents[self._watched[prints[index]]]) < _MOST_EQUIVALENTS:
                equivalents.append(self._build(instructions[index]))
        fresh = self._fresh(prints, types)
        results, types, instructions = results[fresh], types[fresh], instructions[fresh]
        kept = min(len(fresh), len(self._columns) - self._count)
        rows = slice(self._count, self._count + kept)
        self._columns[rows], self._types[rows] = results[:kept], types[:kept]
        self._instructions[rows] = instructions[:kept]
        self._count += kept
        return Batch(results, types, cost, lambda index: self._build(instructions[index]))

    def _result_types(self, instructions: Instructions) -> Indices:
        types = np.empty(len(instructions), dtype=np.intp)
        for number in np.unique(instructions[:, 0]).tolist():
            rows = instructions[:, 0] == number
            types[rows] = result_type(_OPERATORS[number], *self._types[instructions[rows, 2:4]].T)
        return types

    def _fingerprints(self, columns: Codes) -> Indices:
        prints = np.empty(len(columns), dtype=np.uint64)
        fingerprint(columns.view(np.uint32), self._multipliers, prints)
        return prints.view(np.int64)

    def _fresh(self, prints: Indices, types: Indices | int) -> Indices:
        """The columns not seen before. Tokens that spell numbers are not the same variable as those numbers."""
        seen, fresh = self._seen, []
        for index, mark in enumerate((prints ^ (types & TOKEN)).tolist()):
            if mark not in seen:
                seen.add(mark)
                fresh.append(index)
        return np.array(fresh, dtype=np.intp)

    def _term_among(self, rows: Indices, index: int) -> Term:
        return self._term(int(rows[index]))

    def _term(self, row: int) -> Term:
        if row not in self._terms:
            self._terms[row] = self._build(self._instructions[row])
        return self._terms[row]

    def _build(self, instruction: Instructions) -> Term:
        op, mode, *rows, arity = instruction.tolist()
        return make(_OPERATORS[op], *map(self._term, rows[:arity]), mode=mode)

    def _having(self, types: int, cost: int) -> Indices:
        """The rows of this cost with any of these types."""
        if (types, cost) not in self._members:
            rows = self._levels[cost]
            self._members[types, cost] = rows[self._types[rows] & types != 0]
        return self._members[types, cost]

    def _instructions_costing(self, cost: int, most: int) -> tuple[Instructions, bool]:
        """All of them, or an even sample of up to `most`, and whether that is all. There can be 10⁸ to choose from."""
        families = list(self._families(cost))
        ends = np.cumsum([0, *(math.prod(map(len, choices)) for _, choices, _ in families)])
        chosen = np.arange(min(most, ends[-1]))
        if ends[-1] > most:
            chosen = np.unique(((chosen + self.random.random(most)) * (ends[-1] / most)).astype(np.intp))
        blocks, bounds = [np.empty((0, 6), dtype=np.int32)], np.searchsorted(chosen, ends)
        for (rule, choices, has_mirrors), start, (low, high) in zip(families, ends, itertools.pairwise(bounds)):
            block = self._combine(rule, choices, chosen[low:high] - start)
            blocks.append(block[block[:, 2] < block[:, 3]] if has_mirrors else block)
        return np.concatenate(blocks), ends[-1] <= most

    def _families(self, cost: int) -> Iterator[tuple[Production, list[Indices], bool]]:
        """Each rule with the rows that its free arguments may be, and whether swapping two gives the same family."""
        for rule in self.grammar:
            free = [types for types in rule.arguments if isinstance(types, int) and types != AGAIN]
            for costs in _splits(cost - rule.cost, len(free)):
                choices = [self._having(types, part) for types, part in zip(free, costs)]
                if all(map(len, choices)) and not (rule.symmetric and costs[0] > costs[1]):
                    yield rule, choices, rule.symmetric and costs[0] == costs[1]

    def _combine(self, rule: Production, choices: list[Indices], numbers: Indices) -> Instructions:
        """The instructions with these numbers among all combinations of the choices."""
        block = np.empty((len(numbers), 6), dtype=np.int32)
        block[:] = COLUMN_NUMBERS[rule.op], rule.mode, 0, 0, 0, len(rule.arguments)
        free = map(np.take, choices, np.unravel_index(numbers, tuple(map(len, choices))))
        for column, argument in enumerate((*rule.arguments, AGAIN, AGAIN)[:3], start=2):
            if isinstance(argument, Term):
                block[:, column] = self._rows[argument]
            else:
                block[:, column] = block[:, column - 1] if argument == AGAIN else next(free)
        return block


def _splits(total: int, count: int) -> Iterator[tuple[int, ...]]:
    """Every way to write the total as `count` positive terms."""
    if total >= count:
        for cuts in itertools.combinations(range(1, total), count - 1):
            yield tuple(high - low for low, high in itertools.pairwise((0, *cuts, total)))
