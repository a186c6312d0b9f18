"""Solves a goal from a few hundred variables, as a decision list that ends in a variable, a sum or a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.codes import (
    BLANK,
    FIRST_SYMBOL,
    UNSCORED,
    Codes,
    Floats,
    Indices,
    Mask,
    commonest,
    distinct,
    is_number,
)
from tprog.search.core.goals import Goal
from tprog.search.core.grid import Grid
from tprog.search.core.nodes import Node, constant, make
from tprog.search.core.score_kernels import best_tests
from tprog.search.core.tables import TableScorer, error_bits, joined, surprise, tabulate
from tprog.search.core.workers import Workers
from tprog.search.enumeration.screens import matches
from tprog.search.holes.linear import linear_fits

Bits = NDArray[np.uint64]
"""Sets of cells, 64 to a word."""

_CELLS, _TABLE_CELLS = 2048, 1024
_MOST_RULES, _MOST_CONJUNCTS, _BEAM = 6, 3, 3
_MISTAKE_BITS = 6.0
_EASY_BITS = 25.0  # an exact solution this short is not worth a search for another


@dataclass(frozen=True)
class _List:
    """Rules, as (condition, result), and the cells that none of them takes."""

    rules: tuple[tuple[Node, Node], ...]
    remaining: Mask
    errors: int

    def ending_in(self, last: Node) -> Node:
        for condition, result in reversed(self.rules):
            last = nodes.choose(condition, result, last)
        return last


@dataclass(frozen=True)
class _Solution:
    start: _List
    last: Node
    errors: int
    bits: float


def _pack(masks: Mask) -> Bits:
    packed = np.packbits(masks, axis=-1)
    padded = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8) * 8), dtype=np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view(np.uint64)


class Fitter:
    def __init__(
        self, goal: Goal, variables: Sequence[Node], grid: Grid, known: set[Node], random: np.random.Generator
    ) -> None:
        self.goal, self.known, self.random = goal, known, random
        cells, self.wanted = goal.sample(grid, _CELLS, random)
        self.labels = len(distinct(self.wanted)[0])
        constants = [constant(label) for label in commonest(self.wanted, 8)]
        priced = sorted(((nodes.bits(node, known), node) for node in [*constants, *variables]), key=lambda p: p[0])
        kept: dict[tuple[bytes, int], tuple[float, Node]] = {}
        for price, node in priced:
            kept.setdefault((grid.values(node).take(cells).tobytes(), node.traits), (price, node))
        self.variables = [node for _, node in kept.values()]
        self.prices = np.array([price for price, _ in kept.values()])
        self.traits = np.array([node.traits for node in self.variables])
        self.is_constant = np.array([node.op == nodes.CONSTANT for node in self.variables])
        self.columns = np.frombuffer(bytearray().join(data for data, _ in kept), np.int16).reshape(len(kept), -1)

    def solve(self, pool: Grid, longest: float, workers: Workers, *, thorough: bool) -> list[Node]:
        """The most promising solutions, of up to about `longest` bits, with their tables fitted to the pool."""
        beam = [_List((), np.ones(len(self.wanted), dtype=bool), 0)]
        solutions = [self._end_plainly(beam[0])]
        for depth in range(_MOST_RULES + 1 if thorough else 1):
            if solutions[0].errors == 0 and solutions[0].bits < _EASY_BITS:
                break
            for start in beam[: 2 if depth == 1 else 1 if depth < 4 else 0]:
                solutions += [*self._end_in_tables(start, workers), *self._end_in_sums(start)]
            bound = min(longest, *(solution.bits for solution in solutions))
            longer = [self._end_plainly(grown) for start in beam for grown in self._extend(start, bound)]
            solutions = sorted(solutions + longer, key=lambda solution: solution.bits)
            different = {grown.start.remaining.tobytes(): grown for grown in sorted(longer, key=self._promise)[::-1]}
            beam = [grown.start for grown in sorted(different.values(), key=self._promise) if grown.errors][:_BEAM]
        fewest_errors = min(solutions, key=lambda solution: solution.errors)
        chosen = {(s.start.rules, s.last): s for s in ([*solutions[:3], fewest_errors] if thorough else solutions[:1])}
        return [self._refit(solution, pool) for solution in chosen.values()]

    def _solution(self, start: _List, last: Node, errors: int) -> _Solution:
        errors += start.errors
        size = nodes.bits(start.ending_in(last), self.known)
        return _Solution(start, last, errors, size + error_bits(errors, len(self.wanted), self.labels))

    def _promise(self, solution: _Solution) -> float:
        """Mistakes that a rule has made are final, while those of the ending may yet be mended."""
        return solution.bits + _MISTAKE_BITS * solution.start.errors

    def _end_plainly(self, start: _List) -> _Solution:
        wrong = start.remaining.sum() - matches(self.columns, self.wanted, start.remaining[None].astype(np.int16))[:, 0]
        best = int((self.prices + _MISTAKE_BITS * wrong).argmin())
        return self._solution(start, self.variables[best], int(wrong[best]))

    def _end_in_sums(self, start: _List) -> Iterator[_Solution]:
        cells = self.random.permutation(np.flatnonzero(start.remaining))
        if self.labels > 2 and is_number(self.wanted[cells]).all():
            rows = np.flatnonzero((self.traits & (nodes.NUMBER | nodes.FLAG) > 0) & ~self.is_constant)
            rows = rows[(self.columns[rows] > BLANK).all(axis=1, where=start.remaining)]
            variables, columns = [self.variables[row] for row in rows], self.columns[rows].take(cells, axis=1)
            for formula, errors in linear_fits(variables, columns, self.wanted[cells]) if variables else ():
                yield self._solution(start, formula, errors)

    def _end_in_tables(self, start: _List, workers: Workers) -> Iterator[_Solution]:
        """Keys are added one at a time, to the best single keys and to the tokens."""
        everywhere = np.flatnonzero(start.remaining)
        cells = self.random.permutation(everywhere)[:_TABLE_CELLS]
        wanted = self.wanted[cells]
        prices = self.prices + nodes.LENGTH_BOUND_BITS * (self.traits & nodes.UNBOUNDED > 0)
        prices[self.is_constant] = np.inf
        tokens = [(index,) for index, node in enumerate(self.variables) if node.op == nodes.TOKENS]
        contexts: list[tuple[int, ...]] = [()]
        for size in (1, 2, 3):
            questions = [(joined([self.columns[key, cells] for key in keys], len(cells)), wanted) for keys in contexts]
            scores = TableScorer(cells, questions)(self.columns, workers) + prices[:, None]
            scores += [prices[list(keys)].sum() for keys in contexts]
            ranked = [np.unravel_index(place, scores.shape) for place in np.argsort(scores, axis=None)[:3]]
            grown = [tuple(dict.fromkeys((*contexts[context], int(key)))) for key, context in ranked]
            for keys in grown:
                if np.isfinite(prices[list(keys)].sum()):
                    table, errors = tabulate([self.columns[key, everywhere] for key in keys], self.wanted[everywhere])
                    yield self._solution(start, nodes.lookup(tuple(self.variables[key] for key in keys), table), errors)
            contexts = list(dict.fromkeys([*grown[:2], *tokens])) if size == 1 else grown[:1]

    def _refit(self, solution: _Solution, pool: Grid) -> Node:
        last = solution.last
        if last.op == nodes.TABLE and last not in self.variables:
            target = self.goal.target(pool)
            remaining = target > UNSCORED
            for condition, _ in solution.start.rules:
                remaining &= pool.values(condition) != 1
            if remaining.any():
                keys = [pool.values(key)[remaining] for key in last.arguments]
                last = nodes.lookup(last.arguments, tabulate(keys, target[remaining])[0])
        return solution.start.ending_in(last)

    def _extend(self, start: _List, bound: float) -> Iterator[_List]:
        if start.rules and self._solution(start, start.rules[0][1], 0).bits + 12 > bound:
            return
        worth = np.zeros(len(self.wanted))
        worth[start.remaining] = surprise(self.wanted[start.remaining])
        for result in self._results(start.remaining, worth):
            right = np.maximum(self.columns[result], BLANK) == self.wanted
            if not (good := start.remaining & right).any() or not (bad := start.remaining & ~right).any():
                continue
            for condition, holds in self._tests.conditions(good, bad, max(0.3, float(worth[good].mean()))):
                rules = (*start.rules, (condition, self.variables[result]))
                if (start.remaining & ~holds).any():
                    yield _List(rules, start.remaining & ~holds, start.errors + int((bad & holds).sum()))

    def _results(self, remaining: Mask, worth: Floats) -> list[int]:
        """The commonest labels, and variables that are often right, each where those before it are not."""
        weights = np.ceil(4 * worth + remaining).astype(np.int16)[None]
        gains = matches(self.columns, self.wanted, weights)[:, 0] / 4
        chosen = [index for index in np.argsort(-gains, kind="stable").tolist() if self.is_constant[index]][:3]
        if self.labels > 2:
            prices = np.where(self.is_constant, np.inf, self.prices)
            chosen += [int((gains - 10 * prices).argmax()), *np.argsort(prices - gains)[:2].tolist()]
            for _ in range(2):
                weights[0, np.maximum(self.columns[chosen[-1]], BLANK) == self.wanted] = 0
                chosen.append(int((matches(self.columns, self.wanted, weights)[:, 0] / 4 - prices).argmax()))
        return list(dict.fromkeys(chosen))

    @cached_property
    def _tests(self) -> "_Tests":
        return _Tests(self.variables, self.columns, self.traits, self.prices)


class _Tests:
    """Every flag, and every other variable compared with the constants that it takes, as bit sets."""

    def __init__(self, variables: Sequence[Node], columns: Codes, traits: Indices, prices: Floats) -> None:
        self._variables, self._cells = variables, columns.shape[1]
        flags = np.flatnonzero(traits & nodes.FLAG)
        others = np.flatnonzero(traits & nodes.FLAG == 0)
        numbers = np.flatnonzero(traits & nodes.NUMBER)
        groups = [(-1, 0, flags, _pack(columns[flags] == 1))]
        compared, ordered = columns[others], columns[numbers]
        for code in commonest(compared[:, ::8].ravel(), 48):
            groups.append((k.EQ, code, others, _pack(compared == code)))
            if BLANK < code < FIRST_SYMBOL:
                groups.append((k.LT, code, numbers, _pack(ordered > code)))
        groups = [(op, code, rows[used], sets[used]) for op, code, rows, sets in groups for used in [sets.any(axis=1)]]
        self._sets = np.concatenate([sets for *_, sets in groups])
        self._recipes = np.concatenate([np.column_stack(np.broadcast_arrays(*group[:3])) for group in groups])
        self._prices = np.concatenate(
            [prices[rows] + (5.5 + nodes.constant_bits(code)) * (op >= 0) for op, code, rows, _ in groups]
        )

    def conditions(self, good: Mask, bad: Mask, worth: float) -> Iterator[tuple[Node, Mask]]:
        """Conditions that hold on good cells and hardly on bad ones: the best single test, and a conjunction."""
        if not len(self._sets):
            return
        wanted, unwanted = _pack(good), _pack(bad)
        condition: Node | None = None
        holds = np.ones(self._cells, dtype=bool)
        for _ in range(_MOST_CONJUNCTS):
            final, narrowing = best_tests(self._sets, self._prices, wanted, unwanted, worth, _MISTAKE_BITS)
            if final >= 0:
                yield self._narrow(condition, holds, final)
            if narrowing < 0:
                return
            condition, holds = self._narrow(condition, holds, narrowing)
            wanted, unwanted = wanted & _pack(holds), unwanted & _pack(holds)

    def _narrow(self, condition: Node | None, holds: Mask, place: int) -> tuple[Node, Mask]:
        index, negated = divmod(place, 2)
        op, code, row = self._recipes[index].tolist()
        test = self._variables[row] if op < 0 else _compare(self._variables[row], op, code, bool(negated))
        test = nodes.negate(test) if negated and op < 0 else test
        members = np.unpackbits(self._sets[index].view(np.uint8), count=self._cells) != negated
        return test if condition is None else make(k.AND, condition, test), holds & members


def _compare(variable: Node, op: int, code: int, negated: bool) -> Node:
    test = make(op, variable, constant(code)) if op == k.EQ else make(op, constant(code), variable)
    return nodes.negate(test) if negated else test
