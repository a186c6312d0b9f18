"""Linear recurrences: each output is a weighted sum of the last few outputs and inputs, which start at 0.

A token may be several numbers, such as `3,-1`. The weights come from least squares, and must then be whole and exact.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from tprog.data.examples import Example
from tprog.program import BLANK, Constant, Expression, Lookup, Map, Operation, Scan, Variable, call
from tprog.program.states import MAX_PARTS, PART_NAMES
from tprog.program.values import value_of
from tprog.search.language.terms import Template
from tprog.search.solvers.machines.templates import FORMULA_PART_BITS, OPERATION_BITS
from tprog.simplify.sums import linear_formula

_NUMBER = r"(-?\d{1,12})"
_MOST_LAGS = 3
_FITTED_EXAMPLES, _FITTED_POSITIONS = 100, 12

Source = tuple[bool, int, int]
"""Whether it is an output or an input, which of a token's numbers, and how many positions back."""


@dataclass(frozen=True)
class _Spelling:
    """The text between the numbers of a token."""

    gaps: tuple[str, ...]

    def numbers(self, token: str | None) -> list[int] | None:
        match = re.fullmatch(_NUMBER + "".join(re.escape(gap) + _NUMBER for gap in self.gaps), token or "")
        return None if match is None else list(map(int, match.groups()))


def recurrence_template(examples: Sequence[Example], tokens: Sequence[str], *, backward: bool) -> Template | None:
    """Over the tokens, with the fewest lags that fit the start of some examples. `tokens` are all that can occur.

    None if nothing fits, or if no earlier output is needed, as heads can then fetch the inputs.
    """
    order, some = slice(None, None, -1 if backward else 1), examples[:_FITTED_EXAMPLES]
    if any(len(example.tokens) != len(example.output) for example in some):
        return None
    reading, writing = (
        _Spelling(tuple(re.split(_NUMBER, row[0] or "")[2:-1:2])) for row in (some[0].tokens, some[0].output)
    )
    inputs = [list(map(reading.numbers, example.tokens[order][:_FITTED_POSITIONS])) for example in some]
    outputs = [list(map(writing.numbers, example.output[order][:_FITTED_POSITIONS])) for example in some]
    if any(None in row for row in (*inputs, *outputs)) or not all(map(reading.numbers, tokens)):
        return None
    series = {False: list(map(np.array, inputs)), True: list(map(np.array, outputs))}
    widths = {False: len(reading.gaps) + 1, True: len(writing.gaps) + 1}
    for lags in sorted(itertools.product(range(_MOST_LAGS), range(1, _MOST_LAGS + 1)), key=sum):
        sources = [
            (is_output, number, lag)
            for is_output in (True, False)
            for lag in range(is_output, lags[is_output] + 1)
            for number in range(widths[is_output])
        ]
        if sum(lag > 0 for *_, lag in sources) <= MAX_PARTS and (weights := _fitted(series, sources)) is not None:
            feeds_back = any(factor for row in weights for factor, source in zip(row, sources) if source[0])
            return _written(sources, weights, _splitting(reading, tokens), writing, backward) if feeds_back else None
    return None


def _fitted(series: dict[bool, list[NDArray[np.int64]]], sources: Sequence[Source]) -> list[list[int]] | None:
    """For each number of the output, a weight for each source and then a constant."""
    columns = [
        np.concatenate([np.pad(row[:, number], (lag, 0))[: len(row)] for row in series[is_output]])
        for is_output, number, lag in sources
    ]
    known, wanted = np.array([*columns, np.ones_like(columns[0])]).T, np.concatenate(series[True])
    weights = np.linalg.lstsq(known, wanted, rcond=None)[0].round().astype(np.int64)
    return weights.T.tolist() if (known @ weights == wanted).all() else None


def _splitting(reading: _Spelling, tokens: Sequence[str]) -> list[Operation]:
    """For each number of a token, an operation that gives it."""
    token = Variable(Template.argument(0))
    if not reading.gaps:
        return [Map("number 0", token)]
    cells, columns = [(value_of(text),) for text in tokens], zip(*(reading.numbers(text) or () for text in tokens))
    return [Map(f"number {n}", Lookup((token,), tuple(zip(cells, column)), BLANK)) for n, column in enumerate(columns)]


def _written(
    sources: Sequence[Source], weights: list[list[int]], numbers: list[Operation], writing: _Spelling, backward: bool
) -> Template:
    """A scan for each number of the output, which it has as the first part of its state."""
    operations = list(numbers)
    for first in range(len(weights)):
        kept = sorted((source for source in sources if source[2]), key=lambda source: source != (True, first, 1))
        value: dict[Source, Expression] = {source: Variable(name) for source, name in zip(kept, PART_NAMES)}
        value |= {(False, number, 0): Variable(operation.name) for number, operation in enumerate(numbers)}
        for number, (*factors, constant) in enumerate(weights):
            terms = [(factor, value[source]) for factor, source in zip(factors, sources) if factor]
            value[True, number, 0] = linear_formula(terms, constant)
        transition = tuple(value[is_output, number, lag - 1] for is_output, number, lag in kept)
        operations.append(Scan(f"output {first}", transition, (0,) * len(kept), backward))
    pieces: list[Expression] = [Variable("output 0")]
    for number, gap in enumerate(writing.gaps, 1):
        pieces += [Constant(gap), Variable(f"output {number}")]
    operations.append(Map("answer", reduce(lambda left, right: call("join", left, right), pieces)))
    bits = 2 * FORMULA_PART_BITS * np.count_nonzero(weights) + OPERATION_BITS * len(weights)
    return Template(tuple(operations), float(bits))
