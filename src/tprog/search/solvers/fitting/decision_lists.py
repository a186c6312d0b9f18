"""Solves a goal from a few hundred variables, as a decision list that ends in a variable or a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tprog.search.codes import UNSCORED, Floats, Indices, Mask, commonest, distinct
from tprog.search.cost import error_bits, reading_bits, surprise
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.estimates import TableScorer, matches, packed, tabulate
from tprog.search.examples.lists import Lists
from tprog.search.language.arithmetic import where
from tprog.search.language.growth import LENGTH_BOUND_BITS, grows
from tprog.search.language.leaves import CONSTANT, X, literal, lookup
from tprog.search.language.terms import Table, Term, type_of_codes
from tprog.search.solvers.fitting.conditions import MISTAKE_BITS, Conditions
from tprog.search.term_types import FLAG, SINGLE
from tprog.search.workers import Workers

_MOST_RULES = 6  # in a decision list; a longer one reads worse than a table
EASY_BITS = 20.0  # with an exact solution this short, no longer decision list is tried
_BEAM_WIDTH = 3  # partial lists kept, as the best first rule may not start the best list
_TABLE_CELLS = 1024  # to choose a table's keys; its rows are then fitted to the whole sample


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


def _table_of(table: Table, *keys: Term) -> Term:
    return lookup(replace(table, bits=table.bits + LENGTH_BOUND_BITS * any(map(grows, keys))), *keys)


class DecisionLists:
    """A beam search that adds one rule at a time, on some `cells` of the goal."""

    def __init__(self, sample: WideSample, goal: Lists, cells: Indices, variables: Sequence[Term]) -> None:
        self.sample, self.goal, self.wanted = sample, goal, goal.items[cells]
        self.labels = len(distinct(self.wanted)[0])
        constants = list(map(literal, commonest(self.wanted, 8)))
        if type_of_codes(constant.parameter for constant in constants) == FLAG:
            constants = [replace(constant, type=SINGLE + FLAG) for constant in constants]
        priced = sorted(((reading_bits(term), term) for term in [*constants, *variables]), key=lambda pair: pair[0])
        kept: dict[tuple[bytes, int], tuple[float, Term]] = {}
        for price, term in priced:
            kept.setdefault((sample.column(term, goal, cells).tobytes(), term.item_type), (price, term))
        self.variables = [term for _, term in kept.values()]
        self.prices = np.array([price for price, _ in kept.values()])
        self.types = np.array([term.item_type for term in self.variables])
        self.is_constant = np.array([term.op is CONSTANT for term in self.variables])
        self.columns = np.frombuffer(bytearray().join(data for data, _ in kept), np.int16).reshape(len(kept), -1)

    def solve(self, workers: Workers) -> list[Term]:
        """The most promising solutions."""
        beam = [_List((), np.ones(len(self.wanted), dtype=bool), 0)]
        solutions = [self._end_in_variable(beam[0])]
        for depth in range(_MOST_RULES + 1):
            if solutions[0].errors == 0 and solutions[0].bits < EASY_BITS:
                break
            for start in beam[: 2 if depth == 1 else 1 if depth < 4 else 0]:
                solutions += self._end_in_tables(start, workers)
            bound = min(solution.bits for solution in solutions)
            longer = [self._end_in_variable(grown) for start in beam for grown in self._extend(start, bound)]
            solutions = sorted(solutions + longer, key=lambda solution: solution.bits)
            different = {grown.start.remaining.tobytes(): grown for grown in sorted(longer, key=self._beam_score)[::-1]}
            beam = [grown.start for grown in sorted(different.values(), key=self._beam_score) if grown.errors]
            del beam[_BEAM_WIDTH:]
        fewest_errors = min(solutions, key=lambda solution: solution.errors)
        chosen = {(s.start.rules, s.last): s for s in (*solutions[:3], fewest_errors)}
        return list(map(self._refit, chosen.values()))

    def _solution(self, start: _List, last: Term, errors: int) -> _Solution:
        errors += start.errors
        size = reading_bits(start.ending_in(last))
        return _Solution(start, last, errors, size + error_bits(errors, len(self.wanted), self.labels))

    def _beam_score(self, solution: _Solution) -> float:
        """Its rank in the beam. A rule's mistakes count extra, since further rules cannot mend them."""
        return solution.bits + MISTAKE_BITS * solution.start.errors

    def _end_in_variable(self, start: _List) -> _Solution:
        wrong = start.remaining.sum() - matches(self.columns, self.wanted, start.remaining[None].astype(np.int16))[:, 0]
        best = int((self.prices + MISTAKE_BITS * wrong).argmin())
        return self._solution(start, self.variables[best], int(wrong[best]))

    def _end_in_tables(self, start: _List, workers: Workers) -> Iterator[_Solution]:
        """Tables of up to three keys, chosen greedily, the tokens always being tried as a first key."""
        everywhere = np.flatnonzero(start.remaining)
        cells = everywhere[:: -(-len(everywhere) // _TABLE_CELLS)]
        wanted = self.wanted[cells]
        prices = self.prices + LENGTH_BOUND_BITS * np.array(list(map(grows, self.variables)))
        prices[self.is_constant] = np.inf
        tokens = [(index,) for index, term in enumerate(self.variables) if term == X]
        contexts: list[tuple[int, ...]] = [()]
        for size in (1, 2, 3):
            joints = (packed([0 * wanted, *self.columns[list(keys)][:, cells]]) for keys in contexts)
            questions = [(np.unique(joint, return_inverse=True)[1].astype(np.int16), wanted) for joint in joints]
            scores = TableScorer(cells, questions)(self.columns, workers) + prices[:, None]
            scores += [prices[list(keys)].sum() for keys in contexts]
            ranked = [np.unravel_index(place, scores.shape) for place in np.argsort(scores, axis=None)[:3]]
            grown = [tuple(dict.fromkeys((*contexts[context], int(key)))) for key, context in ranked]
            for keys in grown:
                if np.isfinite(prices[list(keys)].sum()):
                    table, errors = tabulate([self.columns[key, everywhere] for key in keys], self.wanted[everywhere])
                    yield self._solution(start, _table_of(table, *(self.variables[key] for key in keys)), errors)
            contexts = list(dict.fromkeys([*grown[:2], *tokens])) if size == 1 else grown[:1]

    def _refit(self, solution: _Solution) -> Term:
        """The solution as a term, with its final table fitted to the whole sample."""
        last, goal = solution.last, self.goal
        if last.table and last not in self.variables:
            cells = np.flatnonzero(goal.items != UNSCORED)
            for condition, _ in solution.start.rules:
                cells = cells[self.sample.column(condition, goal, cells) != 1]
            if len(cells):
                keys = [self.sample.column(key, goal, cells) for key in last.arguments]
                last = _table_of(tabulate(keys, goal.items[cells])[0], *last.arguments)
        return solution.start.ending_in(last)

    def _extend(self, start: _List, bound: float) -> Iterator[_List]:
        """The list with one more rule, in several ways, unless that must take more than `bound` bits."""
        if start.rules and self._solution(start, start.rules[0][1], 0).bits + 7 > bound:
            return
        worth = np.zeros(len(self.wanted))
        worth[start.remaining] = surprise(self.wanted[start.remaining])
        for result in self._results(start.remaining, worth):
            right = self.columns[result] == self.wanted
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
                weights[0, self.columns[chosen[-1]] == self.wanted] = 0
                chosen.append(int((matches(self.columns, self.wanted, weights)[:, 0] / 4 - prices).argmax()))
        return list(dict.fromkeys(chosen))

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self.variables, self.columns, self.types, self.prices)
