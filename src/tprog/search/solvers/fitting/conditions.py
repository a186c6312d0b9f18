"""Finds the condition for one rule of a decision list, as a conjunction of simple tests."""

from collections.abc import Iterator, Sequence

import numpy as np

from tprog.search.codes import BLANK, FIRST_SYMBOL, Codes, Floats, Indices, Mask, commonest, pack_cells
from tprog.search.kernels.scores import best_tests
from tprog.search.language.arithmetic import AND, BELOW, EQUAL, NOT, UNEQUAL
from tprog.search.language.leaves import literal, literal_bits
from tprog.search.language.terms import Term, elementwise
from tprog.search.term_types import FLAG, NUMBER

_MOST_CONJUNCTS = 3  # tests in a rule's condition
MISTAKE_BITS = 6.0  # a quick estimate of one wrong cell, for ranking the rules of a decision list
_ITSELF, _EQUAL, _ABOVE = range(3)  # a flag, or a comparison with a constant


class Conditions:
    """The cells in which each test holds. A test is a flag, or a variable compared with a common constant."""

    def __init__(self, variables: Sequence[Term], columns: Codes, types: Indices, prices: Floats) -> None:
        self._variables, self._cells = variables, columns.shape[1]
        flags = np.flatnonzero(types == FLAG)
        others = np.flatnonzero(types != FLAG)
        numbers = np.flatnonzero(types == NUMBER)
        groups = [(_ITSELF, 0, flags, pack_cells(columns[flags] == 1))]
        compared, ordered = columns[others], columns[numbers]
        for code in commonest(compared[:, ::8].ravel(), 48):
            groups.append((_EQUAL, code, others, pack_cells(compared == code)))
            if BLANK < code < FIRST_SYMBOL:
                groups.append((_ABOVE, code, numbers, pack_cells(ordered > code)))
        groups = [(op, code, rows[used], sets[used]) for op, code, rows, sets in groups for used in [sets.any(axis=1)]]
        self._sets = np.concatenate([sets for *_, sets in groups])
        self._tests = np.concatenate([np.column_stack(np.broadcast_arrays(*group[:3])) for group in groups])
        self._prices = np.concatenate(
            [prices[rows] + (3 + literal_bits(code)) * (op != _ITSELF) for op, code, rows, _ in groups]
        )

    def separating(self, good: Mask, bad: Mask, worth: float) -> Iterator[tuple[Term, Mask]]:
        """Conditions that hold on good cells and hardly on bad ones: the best single test, and a conjunction."""
        if not len(self._sets):
            return
        wanted, unwanted = pack_cells(good), pack_cells(bad)
        condition: Term | None = None
        holds = np.ones(self._cells, dtype=bool)
        for _ in range(_MOST_CONJUNCTS):
            final, narrowing = best_tests(self._sets, self._prices, wanted, unwanted, worth, MISTAKE_BITS)
            if final >= 0:
                yield self._narrow(condition, holds, final)
            if narrowing < 0:
                return
            condition, holds = self._narrow(condition, holds, narrowing)
            wanted, unwanted = wanted & pack_cells(holds), unwanted & pack_cells(holds)

    def _narrow(self, condition: Term | None, holds: Mask, place: int) -> tuple[Term, Mask]:
        index, negated = divmod(place, 2)
        op, code, row = self._tests[index].tolist()
        test = self._variables[row]
        if op == _EQUAL:
            test = elementwise(UNEQUAL if negated else EQUAL, FLAG, test, literal(code))
        elif op == _ABOVE:
            test = elementwise(BELOW, FLAG, *((test, literal(code + 1)) if negated else (literal(code), test)))
        elif negated:
            test = elementwise(NOT, FLAG, test)
        members = np.unpackbits(self._sets[index].view(np.uint8), count=self._cells) != negated
        return test if condition is None else elementwise(AND, FLAG, condition, test), holds & members
