"""Solves a goal from a few hundred variables, as a decision list that ends in a variable, a sum or a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tprog.search.codes import BLANK, UNSCORED, Floats, Mask, commonest, distinct, is_number
from tprog.search.cost import error_bits, surprise
from tprog.search.estimates import TableScorer, joined, matches, tabulate
from tprog.search.examples.grid import Grid
from tprog.search.goals import Goal
from tprog.search.language.columns import LENGTH_BOUND_BITS, constant, lookup, where
from tprog.search.language.leaves import CONSTANT, INPUT, TABLE
from tprog.search.language.terms import Term, bits
from tprog.search.solvers.tables.conditions import MISTAKE_BITS, Conditions
from tprog.search.solvers.tables.weighted_sums import weighted_sums
from tprog.search.term_types import FLAG, GROWS, NUMBER, TOKEN
from tprog.search.workers import Workers

_LIST_CELLS = 2048  # to choose the rules of a decision list
_MOST_RULES = 6  # in a decision list; a longer one reads worse than a table
_EASY_BITS = 25.0  # with an exact solution this short, no longer decision list is tried
_BEAM_WIDTH = 3  # partial lists kept, as the best first rule may not start the best list
_TABLE_CELLS = 1024  # to choose a table's keys; its rows are then fitted to the pool


@dataclass(frozen=True)
class _List:
    """Rules, as (condition, result), and the cells that none of them takes."""

    rules: tuple[tuple[Term, Term], ...]
    remaining: Mask
    errors: int

    def ending_in(self, last: Term) -> Term:
        for condition, result in reversed(self.rules):
            last = where(condition, result, last)
        return last


@dataclass(frozen=True)
class _Solution:
    """A list of rules, and the `last` result, for the cells that they leave."""

    start: _List
    last: Term
    errors: int
    bits: float


class DecisionListSolver:
    """A beam search that adds one rule at a time. Nodes in `known` are free: other goals' solutions use them."""

    def __init__(
        self, goal: Goal, variables: Sequence[Term], grid: Grid, known: set[Term], random: np.random.Generator
    ) -> None:
        self.goal, self.known, self.random = goal, known, random
        cells, self.wanted = goal.sample(grid, _LIST_CELLS, random)
        self.labels = len(distinct(self.wanted)[0])
        constants = [constant(label) for label in commonest(self.wanted, 8)]
        priced = sorted(((bits(term, known), term) for term in [*constants, *variables]), key=lambda p: p[0])
        kept: dict[tuple[bytes, int], tuple[float, Term]] = {}
        for price, term in priced:
            kept.setdefault((grid.values(term).take(cells).tobytes(), term.type), (price, term))
        self.variables = [term for _, term in kept.values()]
        self.prices = np.array([price for price, _ in kept.values()])
        self.types = np.array([term.type for term in self.variables])
        self.is_constant = np.array([term.op is CONSTANT for term in self.variables])
        self.columns = np.frombuffer(bytearray().join(data for data, _ in kept), np.int16).reshape(len(kept), -1)

    def solve(self, pool: Grid, longest: float, workers: Workers, *, thorough: bool) -> list[Term]:
        """The most promising solutions, of up to about `longest` bits, with their tables fitted to the pool."""
        beam = [_List((), np.ones(len(self.wanted), dtype=bool), 0)]
        solutions = [self._end_in_variable(beam[0])]
        for depth in range(_MOST_RULES + 1 if thorough else 1):
            if solutions[0].errors == 0 and solutions[0].bits < _EASY_BITS:
                break
            for start in beam[: 2 if depth == 1 else 1 if depth < 4 else 0]:
                solutions += [*self._end_in_tables(start, workers), *self._end_in_sums(start)]
            bound = min(longest, *(solution.bits for solution in solutions))
            longer = [self._end_in_variable(grown) for start in beam for grown in self._extend(start, bound)]
            solutions = sorted(solutions + longer, key=lambda solution: solution.bits)
            different = {grown.start.remaining.tobytes(): grown for grown in sorted(longer, key=self._beam_score)[::-1]}
            beam = [grown.start for grown in sorted(different.values(), key=self._beam_score) if grown.errors]
            del beam[_BEAM_WIDTH:]
        fewest_errors = min(solutions, key=lambda solution: solution.errors)
        chosen = {(s.start.rules, s.last): s for s in ([*solutions[:3], fewest_errors] if thorough else solutions[:1])}
        return [self._refit(solution, pool) for solution in chosen.values()]

    def _solution(self, start: _List, last: Term, errors: int) -> _Solution:
        errors += start.errors
        size = bits(start.ending_in(last), self.known)
        return _Solution(start, last, errors, size + error_bits(errors, len(self.wanted), self.labels))

    def _beam_score(self, solution: _Solution) -> float:
        """Its rank in the beam. A rule's mistakes count extra, since further rules cannot mend them."""
        return solution.bits + MISTAKE_BITS * solution.start.errors

    def _end_in_variable(self, start: _List) -> _Solution:
        wrong = start.remaining.sum() - matches(self.columns, self.wanted, start.remaining[None].astype(np.int16))[:, 0]
        best = int((self.prices + MISTAKE_BITS * wrong).argmin())
        return self._solution(start, self.variables[best], int(wrong[best]))

    def _end_in_sums(self, start: _List) -> Iterator[_Solution]:
        cells = self.random.permutation(np.flatnonzero(start.remaining))
        if self.labels > 2 and is_number(self.wanted[cells]).all():
            rows = np.flatnonzero((self.types & (NUMBER | FLAG) > 0) & ~self.is_constant)
            rows = rows[(self.columns[rows] > BLANK).all(axis=1, where=start.remaining)]
            variables, columns = [self.variables[row] for row in rows], self.columns[rows].take(cells, axis=1)
            for formula, errors in weighted_sums(variables, columns, self.wanted[cells]) if variables else ():
                yield self._solution(start, formula, errors)

    def _end_in_tables(self, start: _List, workers: Workers) -> Iterator[_Solution]:
        """Tables of up to three keys, chosen greedily, the tokens always being tried as a first key."""
        everywhere = np.flatnonzero(start.remaining)
        cells = self.random.permutation(everywhere)[:_TABLE_CELLS]
        wanted = self.wanted[cells]
        prices = self.prices + LENGTH_BOUND_BITS * (self.types & GROWS > 0)
        prices[self.is_constant] = np.inf
        tokens = [(index,) for index, term in enumerate(self.variables) if term.op is INPUT and term.type & TOKEN]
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
                    yield self._solution(start, lookup(tuple(self.variables[key] for key in keys), table), errors)
            contexts = list(dict.fromkeys([*grown[:2], *tokens])) if size == 1 else grown[:1]

    def _refit(self, solution: _Solution, pool: Grid) -> Term:
        """The solution as a term, with its final table fitted to the whole pool."""
        last = solution.last
        if last.op is TABLE and last not in self.variables:
            target = self.goal.target(pool)
            remaining = target > UNSCORED
            for condition, _ in solution.start.rules:
                remaining &= pool.values(condition) != 1
            if remaining.any():
                keys = [pool.values(key)[remaining] for key in last.arguments]
                last = lookup(last.arguments, tabulate(keys, target[remaining])[0])
        return solution.start.ending_in(last)

    def _extend(self, start: _List, bound: float) -> Iterator[_List]:
        """The list with one more rule, in several ways, unless that must take more than `bound` bits."""
        if start.rules and self._solution(start, start.rules[0][1], 0).bits + 12 > bound:
            return
        worth = np.zeros(len(self.wanted))
        worth[start.remaining] = surprise(self.wanted[start.remaining])
        for result in self._results(start.remaining, worth):
            right = np.maximum(self.columns[result], BLANK) == self.wanted
            if not (good := start.remaining & right).any() or not (bad := start.remaining & ~right).any():
                continue
            for condition, holds in self._conditions.separating(good, bad, max(0.3, float(worth[good].mean()))):
                rules = (*start.rules, (condition, self.variables[result]))
                if (start.remaining & ~holds).any():
                    yield _List(rules, start.remaining & ~holds, start.errors + int((bad & holds).sum()))

    def _results(self, remaining: Mask, worth: Floats) -> list[int]:
        """Results to try for the next rule: the commonest labels, and variables that are right on many cells."""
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
    def _conditions(self) -> Conditions:
        return Conditions(self.variables, self.columns, self.types, self.prices)
