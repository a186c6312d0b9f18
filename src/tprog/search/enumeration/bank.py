"""Enumerates terms in order of cost, each built from cheaper ones, and drops those equal on the sample."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from tprog.search.codes import BLANK, END, Codes, Floats, Indices, Mask
from tprog.search.enumeration.grammar import LIST_NUMBERS, LIST_OPERATORS
from tprog.search.examples.lists import Items, Lists
from tprog.search.kernels import lists as list_kernels
from tprog.search.kernels import rows as bank_rows
from tprog.search.kernels.lists import next_recipes, run_recipes
from tprog.search.language.leaves import CONSTANT, GIVEN
from tprog.search.language.terms import Operator, Term, build
from tprog.search.term_types import NUMBER, SINGLE, TYPES

_HIGHEST_COST = 60
_RECIPES_AT_A_TIME = 1 << 15
_SCRATCH_ROWS = 600
_MOST_RUN = 64  # applications of an operator that has no compiled kernel


class Bank:
    """The values of the terms made so far, as rows in order of cost. `longest` bounds the items in one row."""

    def __init__(
        self,
        inputs: Lists,
        rules: Indices,
        functions: Mapping[Operator, dict[int, int]],
        rows: int,
        longest: int,
        most_bytes: int,
    ) -> None:
        self._tables = np.zeros((max(LIST_OPERATORS) + 1 - list_kernels.LEAF, 1 << 16), dtype=np.int16)
        for op, results in functions.items():
            self._tables[LIST_NUMBERS[op] - list_kernels.LEAF, list(results)] = list(results.values())
        self.inputs, self.examples, self.rules = inputs, len(inputs), rules
        self._most_missing = int((inputs.items == END).sum())  # no number is where a generator's prompt ends
        self.count = self.tried = 0
        self._spare = np.zeros(self.examples + 1 + longest, dtype=np.int16)
        usual = self.examples + 1 + len(inputs.items)
        self._most_rows = rows = min(rows, most_bytes // (2 * usual + 64))
        self._most_items = rows * usual + 64 * len(self._spare)
        self.pool = np.empty(self._most_items + _SCRATCH_ROWS * len(self._spare), dtype=np.int16)
        self.starts = np.zeros(rows + _SCRATCH_ROWS, dtype=np.intp)
        self.made = np.empty((len(self.starts), 4), dtype=np.int32)
        self.costs: Floats = np.empty(rows + 1)
        self._shapes = np.empty(len(self.starts), dtype=np.int32)
        self._seen = np.zeros(1 << (3 * rows // 2).bit_length(), dtype=np.uint64)
        self._multipliers = np.random.default_rng(0).integers(1 << 32, size=len(self._spare), dtype=np.uint32)
        self._terms: dict[int, Term] = {}

    def fill(self, leaves: Mapping[Term, Lists], budget: int, expired: Callable[[], bool]) -> None:
        """Enumerates until `budget` terms have been tried, or the bank is full."""
        members, bounds = np.empty(self._most_rows, np.int32), np.zeros((_HIGHEST_COST, TYPES + 1), np.intp)
        shapes, recipes = np.empty_like(members), np.empty((_RECIPES_AT_A_TIME, 4), np.int32)
        left = {number: _MOST_RUN for number, op in LIST_OPERATORS.items() if op.run}
        compiled = self.rules[~np.isin(self.rules[:, 0], list(left))]
        for cost in range(1, _HIGHEST_COST):
            first, cursor, stop = self.count, np.zeros(4, dtype=np.intp), False
            made = {leaf: value for leaf, value in leaves.items() if round(leaf.cost) == cost}
            for number, most in left.items():
                own = self.rules[self.rules[:, 0] == number]
                ready = next_recipes(own, cost, members, shapes, bounds, cursor.copy(), recipes[:most])
                made |= (self._in_python(cost, recipe) for recipe in recipes[:ready].tolist())
                left[number] -= ready
            for leaf, value in made.items():
                if (count := self._put(leaf, value, self.count, always=False)) > self.count:
                    self._terms[self.count], self.count = leaf, count
            while not stop and (ready := next_recipes(compiled, cost, members, shapes, bounds, cursor, recipes)):
                self.count, self.tried = self._run(recipes[:ready], self.count, always=False), self.tried + ready
                full = self.starts[self.count] + len(self._spare) > self._most_items or self.count + 1 >= len(members)
                stop = full or self.tried >= budget or expired()
            self.costs[first : self.count] = cost
            if stop:
                return
            types = self.made[first : self.count, 1].astype(np.int8)
            members[first : self.count] = order = first + np.argsort(types, kind="stable")
            shapes[first : self.count] = self._shapes[order]
            bounds[cost] = first + np.append(0, np.cumsum(np.bincount(types, minlength=TYPES)))

    def _run(self, recipes: NDArray[np.int32], count: int, *, always: bool) -> int:
        """Rows that are added `always` are scratch, and have room of their own past that of the others."""
        pool, starts = self.pool, self.starts
        if not always:
            pool, starts = pool[: self._most_items], starts[: self._most_rows]
        arrays = pool, starts, self.made, self._shapes, self._seen, self._multipliers, self._spare, self._tables
        return int(run_recipes(recipes, count, *arrays, self.examples, self._most_missing, always))

    def _put(self, term: Term, value: Lists, count: int, *, always: bool) -> int:
        if term.is_single:
            value = value.singles()
        if len(value.row) > len(self._spare):
            return count
        self.pool[self.starts[count] :][: len(value.row)] = value.row
        return self._run(np.array([[list_kernels.LEAF, term.type, 0, 0]], dtype=np.int32), count, always=always)

    def _in_python(self, cost: int, recipe: list[int]) -> tuple[Term, Lists]:
        term = self._built(cost, *recipe)
        assert term.op.run is not None
        return term, _applied(term.op.run, list(map(self.value, recipe[2 : 2 + len(term.arguments)])))

    def term(self, row: int) -> Term:
        if row not in self._terms:
            self._terms[row] = self._built(float(self.costs[row]), *self.made[row].tolist())
        return self._terms[row]

    def _built(self, cost: float, number: int, type: int, *rows: int) -> Term:
        op = LIST_OPERATORS[number]
        arguments = list(map(self.term, rows[: next(iter(op.signatures)).index(">")]))
        return build(op, type, cost - sum(argument.cost for argument in arguments), *arguments)

    def value(self, row: int) -> Lists:
        """A missing single value is an empty list."""
        value = Lists.of_row(self.pool[self.starts[row] : self.starts[row + 1]], self.examples)
        return value.filtered(value.items != BLANK) if self.made[row, 1] >= SINGLE else value

    def rows_below(self, cost: float) -> int:
        return int(np.searchsorted(self.costs[: self.count], cost))

    def related(self, relation: int, goal: Lists, rows: int, most: int) -> Indices:
        """Up to `most` of the first `rows` rows that stand in one of the relations of `kernels.rows` to the goal."""
        out, goal = np.empty(max(1, most), dtype=np.intp), goal.first(self.examples)
        return out[
            : bank_rows.related_rows(relation, goal.row, goal.active, self.pool, self.starts, self.made, rows, out)
        ]

    def aligned(self, rows: Indices, goal: Lists) -> Codes:
        """[row, item of the goal]"""
        out = np.empty((len(rows), len(goal.items)), dtype=np.int16)
        bank_rows.aligned_items(rows, goal.row, self.examples, self.pool, self.starts, self.made, out)
        return out

    def evaluate(
        self, term: Term, known: dict[Term, Lists | None], otherwise: Callable[[Term], Lists | None] = lambda term: None
    ) -> Lists | None:
        """The value of a term that another bank made, or None if it fails here. It is added to the `known` ones."""
        if term in known:
            return known[term]
        if term.op is CONSTANT:
            return self.inputs.constant(term.parameter)
        if term.op is GIVEN:
            return self.evaluate(term.arguments[0], known, otherwise)
        has_kernel = term.op in LIST_NUMBERS and len(term.arguments) < 3
        values = [self.evaluate(argument, known, otherwise) for argument in term.arguments] if has_kernel else [None]
        value = self._result(term, list(filter(None, values))) if all(values) else None
        return known.setdefault(term, value or otherwise(term))

    def _result(self, term: Term, values: list[Lists]) -> Lists | None:
        if term.op.run:
            return _applied(term.op.run, values)
        lists = (value for argument, value in zip(term.arguments, values) if not argument.is_single)
        if LIST_NUMBERS[term.op] <= list_kernels.RUN_SUM and len({value.shape for value in lists}) > 1:
            return None
        count = self.count
        for argument, value in zip(term.arguments, values):
            count = self._put(argument, value, count, always=True)
        recipe = np.array([[LIST_NUMBERS[term.op], term.type, self.count, count - 1]], np.int32)
        is_done = count == self.count + len(values) and self._run(recipe, count, always=True) > count
        return self.value(count) if is_done else None

    def numbers_giving(self, goal: Lists, op: Operator, row: int, numbers: Sequence[int]) -> Mask:
        """[number, example]: whether the operation, given the row and that number, gives the goal there."""
        out, example_bounds = np.zeros((len(numbers), self.examples), dtype=bool), np.arange(self.examples + 1)
        first, width = self.count, 2 * self.examples + 1
        block = self.pool[self.starts[first] :][: len(numbers) * width].reshape(len(numbers), width)
        block[:, : self.examples + 1], block[:, self.examples + 1 :] = example_bounds, np.array(numbers)[:, None]
        recipes = np.tile(np.array([list_kernels.LEAF, SINGLE + NUMBER, 0, 0], dtype=np.int32), (len(numbers), 1))
        middle = self._run(recipes, first, always=True)
        recipes[:, 0], recipes[:, 2], recipes[:, 3] = LIST_NUMBERS[op], row, np.arange(first, middle)
        rows = np.arange(middle, self._run(recipes, middle, always=True))
        same = np.empty((len(rows), self.examples), dtype=bool)
        bank_rows.same_by_example(rows, goal.row, self.examples, self.pool, self.starts, same)
        out[self.made[rows, 3] - first] = same
        return out


def _applied(run: Callable[..., Items], arguments: Sequence[Lists]) -> Lists:
    return Lists.of([run(*each) for each in zip(*(argument.lists for argument in arguments))])
