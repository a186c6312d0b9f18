"""The reference semantics, run over a batch of inputs at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import accumulate
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.errors import TprogError
from tprog.program.columns import (
    Column,
    Integers,
    Mask,
    column_of,
    combine,
    either,
    encode,
    exact_array,
    joint_codes,
)
from tprog.program.expressions import ARITHMETIC, FUNCTIONS, Call, Expression, Variable, evaluate, variables_in
from tprog.program.layout import Layout
from tprog.program.matches import Matches
from tprog.program.operations import (
    POSITIONS,
    TOKENS,
    Copy,
    Extreme,
    Head,
    Map,
    Mean,
    Operation,
    Scan,
    Sum,
    WordClass,
    closeness_rank,
)
from tprog.program.readout import Readout, Slope, Votes
from tprog.program.states import next_state
from tprog.program.values import BLANK, END, Value, spell

Columns = Mapping[str, Column]
Slots = list[str | None]
"""An output before its blanks, shown as None, are dropped."""

MAX_POSITIONS = 100_000
MAX_GRID_POSITIONS = 10_000  # where every pair of a query and a key is listed, as in a trace
_LARGEST_GRID = 48  # positions; batches up to here are small enough to list every pair of a query and a key
_MOST_COMBINED = 2  # variables
_PAIRS_PER_BATCH = 1 << 20
_POSITIONS_PER_BATCH = 1 << 15
_SECONDS_AN_OPERATION, _SECONDS_A_CELL, _SECONDS_A_PAIR = 1.5e-4, 1e-7, 3e-9


@dataclass(frozen=True, eq=False)
class Batch:
    """Inputs padded to one size. Padding is never a key, so what variables hold there means nothing."""

    layout: Layout
    tokens: Column
    lengths: Integers  # tokens in each input; of a generator's, those before `END`
    sizes: Integers  # positions of each input

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tokens.codes.shape

    def input_columns(self) -> dict[str, Column]:
        size = self.shape[1]
        positions = Column(np.broadcast_to(np.arange(size), self.shape), tuple(range(size)))
        return {TOKENS: self.tokens, POSITIONS: positions}

    @cached_property
    def visible(self) -> Mask:
        """[example, query, key]: the keys that exist and, in a causal layout, do not follow the query."""
        size = self.shape[1]
        exists = np.arange(size) < self.sizes[:, None, None]
        return exists & (np.tri(size, dtype=bool) | (not self.layout.causal))

    @cached_property
    def slot_mask(self) -> Mask:
        """[example, position]: true at the output slots."""
        positions = np.arange(self.shape[1])
        if self.layout.generates:
            return (positions > self.lengths[:, None]) & (positions < self.sizes[:, None])
        return (positions >= 1) & (positions <= self.layout.stretch * self.lengths[:, None] + self.layout.extra)


def make_batch(layout: Layout, inputs: Sequence[Sequence[Value]]) -> Batch:
    rows = [layout.arrange(values) for values in inputs]
    size = max(map(len, rows))
    if size > MAX_POSITIONS:
        raise TprogError(f"An input takes {size:,} positions, and the limit is {MAX_POSITIONS:,}. Split it.")
    spend(2 * _SECONDS_A_CELL * size * len(rows))
    codes, values = encode(value for row in rows for value in row + [BLANK] * (size - len(row)))
    tokens = Column(codes.reshape(len(rows), size), values)
    lengths = [row.index(END) - 1 for row in rows] if layout.generates else list(map(len, inputs))
    return Batch(layout, tokens, np.array(lengths), np.array(list(map(len, rows))))


def execute(operations: Iterable[Operation], batch: Batch) -> dict[str, Column]:
    """The input variables, and the variable that each operation writes."""
    columns = batch.input_columns()
    for operation in operations:
        spend(_SECONDS_AN_OPERATION + _SECONDS_A_CELL * batch.tokens.codes.size)
        columns[operation.name] = apply(operation, columns, batch)
    return columns


def apply(operation: Operation, columns: Columns, batch: Batch) -> Column:
    """The variable that one operation writes. Every other form of a program is tested against this."""
    match operation:
        case Map(_, expression):
            return _evaluate_column(expression, columns, batch.shape)
        case WordClass():
            return combine([columns[TOKENS]], batch.shape, operation.classify)
        case Scan():
            return _scanned(operation, columns, batch)
    matches = Matches(operation, columns, batch.sizes, batch.layout.causal)
    if operation.values is None:
        return column_of(matches.counts())
    source = columns[operation.values]
    match operation:
        case Copy():
            return Column(np.take_along_axis(source.codes, matches.closest(), axis=1), source.values)
        case Sum():
            return column_of(matches.totals(source.numbers()))
        case Mean(default=default):
            totals, counts = column_of(matches.totals(source.numbers())), column_of(matches.counts())
            return combine([totals, counts], batch.shape, lambda total, n: ARITHMETIC["/"](total, n) if n else default)
        case Extreme():
            results = {value: rank for rank, value in enumerate(operation.by_preference(source.values))}
            ranks = np.array([results.get(value, results[BLANK]) for value in source.values])[source.codes]
            return Column(matches.least(ranks, results[BLANK]), tuple(results))
    assert_never(operation)


def _scanned(scan: Scan, columns: Columns, batch: Batch) -> Column:
    """States and cells are numbered, so that each move is worked out once."""
    cell_codes, combinations = joint_codes([columns[name] for name in scan.inputs], batch.shape)
    cells = [dict(zip(scan.inputs, values)) for values in combinations]
    states, numbers = [scan.initial], {scan.initial: 0}

    @cache
    def move(state: int, cell: int) -> int:
        after = next_state(scan.transition, states[state], cells[cell])
        if after not in numbers:
            numbers[after] = len(states)
            states.append(after)
        return numbers[after]

    visited, order = np.zeros(batch.shape, dtype=np.intp), -1 if scan.backward else 1
    for row, read, size in zip(visited, cell_codes.tolist(), batch.sizes.tolist()):
        row[1:size] = list(accumulate(read[1:size][::order], move, initial=0))[1:][::order]
    codes, values = encode(state[0] for state in states)
    return Column(codes[visited], values)


def _evaluate_column(expression: Expression, columns: Columns, shape: tuple[int, ...]) -> Column:
    """Several variables take too many combinations of values to try each, so such a formula goes a call at a time."""
    if isinstance(expression, Variable):
        return columns[expression.name]
    names = variables_in(expression)
    if len(names) <= _MOST_COMBINED or not isinstance(expression, Call):
        inputs = [columns[name] for name in names]
        return combine(inputs, shape, lambda *values: evaluate(expression, dict(zip(names, values))))
    arguments = [_evaluate_column(argument, columns, shape) for argument in expression.arguments]
    return (
        either(*arguments) if expression.function == "if" else combine(arguments, shape, FUNCTIONS[expression.function])
    )


def matching_keys(head: Head, columns: Columns, batch: Batch) -> Mask:
    """[example, query, key]: true where the query can see the key and the head's selector matches it."""
    if (size := batch.shape[1]) > MAX_GRID_POSITIONS:
        raise TprogError(
            f"The input takes {size:,} positions, and attention is shown for up to {MAX_GRID_POSITIONS:,}. Shorten it."
        )
    spend(_SECONDS_A_PAIR * batch.tokens.codes.size * size)
    return Matches(head, columns, batch.sizes, batch.layout.causal).grid()


def closest_keys(matches: Mask) -> Integers:
    """[example, query]: the key that `Copy` reads. A row with no match is all zeros, so its argmax is position 0."""
    return (matches * closeness(matches.shape[-1])).argmax(axis=-1)


@lru_cache(maxsize=64)
def closeness(size: int) -> NDArray[np.int16]:
    """[query, key]: a positive score, which is higher for a key that `Copy` tries sooner."""
    by_offset = np.array([closeness_rank(0, offset, size) for offset in range(1 - size, size)], dtype=np.int16)
    return np.lib.stride_tricks.sliding_window_view(2 * size + 1 - by_offset, size)[::-1]


def term_scores(term: Votes | Slope, column: Column, classes: int) -> NDArray[Any]:
    """[example, position, class]: what one term adds to a readout's scores."""
    return exact_array(term.scores_for(column.values, classes))[column.codes]


def readout_scores(readout: Readout, columns: Columns, batch: Batch) -> NDArray[Any]:
    """[example, position, class]: the bias plus all terms."""
    totals = np.broadcast_to(exact_array(readout.bias), (*batch.shape, len(readout.classes)))
    for term in readout.terms:
        totals = totals + term_scores(term, columns[term.variable], len(readout.classes))
    return totals


def output_column(output: str | Readout, columns: Columns, batch: Batch) -> Column:
    """The output at every position. A pooled answer is repeated at all of them."""
    if isinstance(output, str):
        return columns[output]
    scores = readout_scores(output, columns, batch)
    if batch.layout.answer == "pooled":
        scores = (scores * batch.slot_mask[:, :, None]).sum(axis=1, keepdims=True)
    return Column(np.broadcast_to(scores.argmax(axis=2), batch.shape), output.classes)


def read_slots(output: Column, batch: Batch) -> list[Slots]:
    """Each input's output slots, spelled as tokens."""
    spelled = np.array([spell(value) for value in output.values], dtype=object)[output.codes].tolist()
    if batch.layout.generates:
        return [row[length + 1 : size] for row, length, size in zip(spelled, batch.lengths, batch.sizes)]
    slots = [batch.layout.slots(length) if length else 0 for length in batch.lengths.tolist()]
    if not batch.layout.gives_label:
        return [row[1 : count + 1] for row, count in zip(spelled, slots)]
    return [[row[count]] if count else [] for row, count in zip(spelled, slots)]


def without_blanks(slots: Slots) -> list[str]:
    """The output as `run` returns it."""
    return [token for token in slots if token is not None]


def batches_by_length(layout: Layout, inputs: Sequence[Sequence[Value]]) -> Iterator[tuple[list[int], Batch]]:
    """Batches of bounded memory and little padding, each with the indices of its inputs."""
    order = sorted(range(len(inputs)), key=lambda index: -len(inputs[index]))
    done = 0
    while done < len(order):
        size = max(8, layout.size(len(inputs[order[done]])))
        count = _PAIRS_PER_BATCH // size**2 if size <= _LARGEST_GRID else _POSITIONS_PER_BATCH // size
        chosen = order[done : done + max(1, count)]
        yield chosen, make_batch(layout, [inputs[index] for index in chosen])
        done += len(chosen)
