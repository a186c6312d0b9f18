"""A batch of encoded examples, which evaluates terms and caches their values."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from tprog.search.codes import BLANK, END, PAD, UNSCORED, Codes, Indices, Mask
from tprog.search.kernels import columns, itemwise
from tprog.search.kernels.columns import run_instructions
from tprog.search.kernels.scores import mark_errors
from tprog.search.language import OPERATORS
from tprog.search.language.leaves import AS_COLUMN, INPUT, POSITIONS, TEMPLATE
from tprog.search.language.terms import Table, Term

_CACHE_BYTES = 48 << 20
_DENSE_LIMIT = 1 << 18

COLUMN_NUMBERS = {op: (vars(itemwise) | vars(columns))[op.name.upper()] for op in OPERATORS if op.on_columns}
"""The kernel of each operator on columns."""


class Grid:
    """Every array is [position, example]. `examples` are indices into the corpus.

    A column that has no kernel is `interpreted`.
    """

    def __init__(
        self, tokens: Codes, target: Codes, examples: Indices, interpreted: Callable[[Term, "Grid"], Codes]
    ) -> None:
        self._interpreted = interpreted
        self.tokens, self.target, self.examples = tokens, target, examples
        self.size, self.width = tokens.shape  # positions, examples
        self._cache: dict[Term, Codes] = {}

    @cached_property
    def has_token(self) -> Mask:
        return self.tokens > BLANK

    @cached_property
    def is_input(self) -> Mask:
        """True at each token, except those of a generator's completion."""
        return self.has_token & ~np.logical_or.accumulate(self.tokens == END)

    @cached_property
    def scored(self) -> int:
        return int((self.target > UNSCORED).sum())

    @cached_property
    def output_lengths(self) -> Indices:
        return (self.target > BLANK).sum(axis=0)

    def values(self, term: Term) -> Codes:
        found = self._cache.get(term)
        if found is None:
            found = self._compute(term)
            if len(self._cache) * (found.nbytes + 1000) > _CACHE_BYTES:
                self._cache = {}
            self._cache[term] = found
        return found

    def outputs(self, term: Term) -> Codes:
        """The term's values as a target spells them: every mark is a blank."""
        return np.maximum(self.values(term), BLANK)

    def wrong(self, term: Term, target: Codes) -> Mask:
        return (target > UNSCORED) & (self.outputs(term) != target)

    def errors_of(self, values: Codes) -> Indices:
        """For each example, the number of slots that an output gets wrong."""
        errors = np.empty(self.width, dtype=np.intp)
        mark_errors(values, self.target, errors)
        return errors

    def scratch(self) -> Codes:
        """Working memory for `run_instructions`."""
        return np.empty(self.tokens.size + self.width, dtype=np.int16)

    def _compute(self, term: Term) -> Codes:
        if term.op in (TEMPLATE, AS_COLUMN):
            return np.where(self.tokens == PAD, np.int16(PAD), self._interpreted(term, self))
        arguments = list(map(self.values, term.arguments))
        if term.op.on_columns:
            last = len(arguments) - 1
            instruction = np.array([[COLUMN_NUMBERS[term.op], term.parameter, 0, min(1, last), last]], dtype=np.int32)
            rows = np.concatenate(arguments).reshape(len(arguments), -1)
            result = np.empty((1, self.tokens.size), dtype=np.int16)
            run_instructions(instruction, rows, self.tokens.ravel(), result, self.scratch(), self.width)
            return result.reshape(self.tokens.shape)
        if term.op is INPUT:
            return self.tokens
        if term.table is not None:
            values = _look_up(term.table, arguments)
        else:
            values = np.array(np.arange(self.size)[:, None] if term.op is POSITIONS else term.parameter, np.int16)
        return np.where(self.tokens == PAD, np.int16(PAD), values)


def _places(listed: Indices, numbers: Indices, limit: int) -> Indices:
    """Each number's place in a sorted list, counting from 1, or 0. All are below the limit."""
    if limit > _DENSE_LIMIT:
        places = np.searchsorted(listed, numbers, side="right")
        return places * (listed[places - 1] == numbers)
    places = np.zeros(limit, dtype=np.intp)
    places[listed] = np.arange(1, len(listed) + 1)
    return places[numbers]


def _look_up(table: Table, keyed: list[Codes]) -> Codes:
    """The table's results. Keys are numbered a column at a time, to avoid an array as large as their product."""
    keys = np.array([key for key, _ in table.rows], dtype=np.int16).reshape(-1, len(keyed))
    rows, cells = np.zeros(len(keys), dtype=np.intp), np.zeros(keyed[0].shape, dtype=np.intp)
    count = 0
    for key, column in zip(keys.T, keyed):
        known, index = np.unique(key, return_inverse=True)
        numbering = np.zeros(1 << 16, dtype=np.uint16)
        numbering[known.view(np.uint16)] = np.arange(1, len(known) + 1)
        base = len(known) + 1
        joint, rows = np.unique(rows * base + index + 1, return_inverse=True)
        cells = _places(joint, cells * base + numbering[column.view(np.uint16)], (count + 1) * base)
        rows, count = rows + 1, len(joint)
    results = np.full(len(keys) + 1, table.default, dtype=np.int16)
    results[rows] = [result for _, result in table.rows]
    return results[cells]
