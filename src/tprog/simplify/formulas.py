"""Finding a short formula that gives a table's results.

A formula is a few `term if test else ...` steps. A set of cells is one integer, with a bit for each cell.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from tprog.budget import spend
from tprog.program import Call, Constant, Expression, Value, Variable, call
from tprog.program.expressions import FUNCTIONS, Comparison
from tprog.program.kinds import Kinds, kinds_of
from tprog.simplify.facts import MAX_CELLS
from tprog.simplify.fold import Cells
from tprog.simplify.sums import linear_formula, wrapped_sums

MAX_KEYS = 4
_MAX_TESTS = 3
_CELLS_PER_TEST = 2  # with fewer, a formula only recites the table
_MAX_CONSTANTS = 40
_LARGEST_NUMBER = 1 << 20
_COMPARISONS: tuple[Comparison, ...] = ("==", "!=", "<", ">", "<=", ">=")  # in order of preference


def simplest_formula(
    names: Sequence[str], cells: Cells, kinds: Mapping[str, Kinds] | None = None, *, wraps: bool = False
) -> Expression | None:
    """The simplest expression of the named variables that gives every cell's result, or None if no short one does.

    A cell holds one value for each variable. `kinds` are their types, where they can hold more than the cells show.
    `wraps` also tries what machines need: remainders, quotients and bounds of sums, such as `(2 * state + token) % 7`.
    """
    if not 0 < len(cells) <= MAX_CELLS or not 0 < len(names) <= MAX_KEYS:
        return None
    return FormulaSearch(names, cells, kinds or dict(zip(names, map(kinds_of, zip(*cells)))), wraps).exact()


class FormulaSearch:
    """Searches for formulas of the named variables that give the results in `cells`."""

    def __init__(self, names: Sequence[str], cells: Cells, kinds: Mapping[str, Kinds], wraps: bool = False) -> None:
        self.keys, self.results, self.wraps = list(map(Variable, names)), list(cells.values()), wraps
        self.numbers = [key for key in self.keys if kinds[key.name] <= {int}]
        self._columns: dict[Expression, list[Value]] = dict(zip(self.keys, map(list, zip(*cells))))

    def exact(self) -> Expression | None:
        """The formula with the fewest tests that gives every cell's result."""
        most, every_cell = min(_MAX_TESTS, (len(self.results) - 1) // _CELLS_PER_TEST), (1 << len(self.results)) - 1
        return next(filter(None, (self._cover(every_cell, tests) for tests in range(most + 1))), None)

    def nearest(self) -> Expression:
        """The single term that gives the most cells' results."""
        return max(self._terms, key=lambda term: term[1].bit_count())[0]

    def _cover(self, cells: int, tests: int) -> Expression | None:
        """The simplest formula with this many tests that is right on these cells."""
        if not tests:
            return next((term for term, right in self._terms if not cells & ~right), None)
        steps = []
        for passing, test in self._tests.items():
            if (taken := passing & cells) not in (0, cells) and (term := self._cover(taken, 0)):
                steps.append((test, term, cells & ~taken))
        if tests > 1:
            steps = sorted(steps, key=lambda step: step[2].bit_count())[:4]
        formulas = [
            _choice(test, term, rest)
            for test, term, left in steps
            if (rest := self._cover(left, tests - 1)) is not None
        ]
        return min(formulas, key=_complexity, default=None)

    @cached_property
    def _terms(self) -> list[tuple[Expression, int]]:
        """Each term with the cells where it is right, simplest first, leaving out any that a simpler one covers."""
        constants = [Constant(value) for value, _ in Counter(self.results).most_common(_MAX_CONSTANTS)]
        terms: list[tuple[Expression, int]] = []
        joins = [call("join", *pair) for pair in itertools.permutations(self.keys, 2) if str in map(type, self.results)]
        for term in sorted([*constants, *self.keys, *self._arithmetic(), *joins], key=_complexity):
            right = _bits(value == result for value, result in zip(self._column(term), self.results))
            enough = not isinstance(term, Call) or right.bit_count() > min(2, len(self.results) - 1)
            if enough and all(right & ~other for _, other in terms):
                terms.append((term, right))
        return terms

    @cached_property
    def _tests(self) -> dict[int, Expression]:
        """The simplest test that holds on each set of cells."""
        tests: dict[int, Expression] = {}
        for test in sorted(self._comparisons(), key=_complexity):
            tests.setdefault(_bits(map(bool, self._column(test))), test)
        return tests

    def _comparisons(self) -> Iterator[Expression]:
        for key in self.keys:
            values = sorted(dict.fromkeys(self._columns[key]), key=lambda value: _complexity(Constant(value)))
            for value in values[:_MAX_CONSTANTS]:
                ordered = key in self.numbers and isinstance(value, int)
                yield from (call(symbol, key, Constant(value)) for symbol in _COMPARISONS[: 4 if ordered else 2])
        for key in self.numbers:
            yield from (call("==", call("%", key, Constant(2)), Constant(parity)) for parity in (0, 1))
        for left, right in itertools.combinations(self.keys, 2):
            if left in self.numbers and right in self.numbers:
                sides = ((left, 1, right), (left, 2, right), (right, 2, left))
                for symbol, offset, (key, factor, other) in itertools.product(_COMPARISONS, (0, 1, -1), sides):
                    yield call(symbol, key, linear_formula([(factor, other)], offset))
            else:
                yield from (call(symbol, left, right) for symbol in _COMPARISONS[:2])

    def _arithmetic(self) -> Iterator[Expression]:
        """Small combinations of the integer keys, each plus the constant that makes it right most often."""
        results = _integers(self.results)
        if np.isnan(results).all():
            return
        columns = np.array([_integers(self._columns[key]) for key in self.numbers]).reshape(-1, len(results))
        factors = (0, 1, -1, 2, -2) if len(self.numbers) <= 2 else (0, 1, -1)
        for choice in itertools.product(factors, repeat=len(self.numbers)):
            if len(used := np.flatnonzero(choice)):
                for constant in _commonest(results - np.array(choice)[used] @ columns[used]):
                    yield linear_formula(list(zip(choice, self.numbers)), constant)
        for base in self._nonlinear():
            for constant in _commonest(results - _integers(self._column(base)))[:1]:
                yield linear_formula([(1, base)], constant)
        if self.wraps:
            yield from wrapped_sums(self.numbers, columns, results)

    def _nonlinear(self) -> Iterator[Expression]:
        for key in self.numbers:
            yield from (call("abs", key), call("//", linear_formula([(1, key)], 1), Constant(2)))
            yield from (call(symbol, key, Constant(divisor)) for symbol in ("//", "%") for divisor in (2, 3))
        for left, right in itertools.permutations(self.numbers, 2):
            yield from (call(symbol, left, right) for symbol in ("//", "%"))
        for left, right in itertools.combinations(self.numbers, 2):
            yield from (call(symbol, left, right) for symbol in ("*", "min", "max"))
            yield call("abs", call("-", left, right))

    def _column(self, expression: Expression) -> list[Value]:
        if expression not in self._columns:
            spend(2e-5 + 3e-7 * len(self.results))
            if isinstance(expression, Constant):
                return [expression.value] * len(self.results)
            assert isinstance(expression, Call)
            arguments = list(zip(*map(self._column, expression.arguments)))
            results = {case: FUNCTIONS[expression.function](*case) for case in set(arguments)}
            self._columns[expression] = [results[case] for case in arguments]
        return self._columns[expression]


def _choice(test: Expression, then: Expression, otherwise: Expression) -> Expression:
    return test if (then, otherwise) == (Constant(1), Constant(0)) else call("if", test, then, otherwise)


def _complexity(expression: Expression) -> float:
    """Its size, with large constants costing more: they are likelier to belong to one length only."""
    match expression:
        case Constant(int(value)):
            return 1 + min(abs(value), 20) / 4
        case Call(function, arguments):
            return (2 if function in ("%", "//") else 1.1 if function == "!=" else 1) + sum(map(_complexity, arguments))
    return 1


def _integers(values: Sequence[Value]) -> np.ndarray:
    return np.array([v if isinstance(v, int) and abs(v) < _LARGEST_NUMBER else np.nan for v in values], dtype=float)


def _commonest(numbers: np.ndarray) -> list[int]:
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    return [int(values[index]) for index in np.argsort(-counts, kind="stable")[:2] if counts[index] > 1]


def _bits(flags: Iterable[bool]) -> int:
    return int.from_bytes(np.packbits(np.fromiter(flags, dtype=bool), bitorder="little").tobytes(), "little")
