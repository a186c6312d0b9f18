"""Which cells of a map can be reached at a position where its result is read."""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tprog.program import POSITIONS, Map, Operation, Program, Value
from tprog.program.columns import Column, Mask, joint_codes
from tprog.program.domains import Domain
from tprog.program.interpreter import Batch, apply, make_batch
from tprog.simplify.facts import MAX_CELLS, Facts

_MAX_SIZE = 100


def distinct_cells(columns: Sequence[Column], where: Mask) -> list[tuple[Value, ...]]:
    """The combinations of values that the columns have at the masked positions."""
    masked = [Column(column.codes[where], column.values) for column in columns]
    return joint_codes(masked, masked[0].codes.shape)[1] if where.any() else []


def existing_positions(batch: Batch) -> Mask:
    return np.arange(batch.shape[1]) < batch.sizes[:, None]


class Reach:
    """The values that can matter to each operation.

    Variables that do not depend on the tokens are run at every length, so facts such as `position <= length` count.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.facts = Facts.of(program)

    def domain_for(self, operation: Operation, name: str) -> Domain:
        """A variable's values at the positions where the operation's result is read."""
        return self.facts.domains[name] if operation.name in self._read_elsewhere else self.facts.slot_domain(name)

    def cells(self, operation: Map) -> list[tuple[Value, ...]]:
        """Every combination of the map's inputs that can matter, and perhaps more; none if they are too many."""
        names, slots_only = operation.inputs, operation.name not in self._read_elsewhere
        if self._token_free is not None and set(names) <= set(self._token_free[1]):
            batch, columns = self._token_free
            where = batch.slot_mask if slots_only else existing_positions(batch)
            return distinct_cells([columns[name] for name in names], where)
        domains = [self.domain_for(operation, name) for name in names]
        known = [domain for domain in domains if domain is not None]
        if len(known) < len(names) or math.prod(map(len, known)) > MAX_CELLS:
            return []
        return list(itertools.product(*known))

    @cached_property
    def _read_elsewhere(self) -> set[str]:
        """The variables whose values outside the output slots can matter."""
        needed: set[str] = set()
        for operation in reversed(self.program.operations):
            anywhere = operation.name in needed
            needed.update(read.variable for read in operation.reads if anywhere or read.where != "same position")
        return needed

    @cached_property
    def _token_free(self) -> tuple[Batch, dict[str, Column]] | None:
        program = self.program
        if program.max_length is None or program.layout.size(program.max_length) > _MAX_SIZE:
            return None
        batch = make_batch(program.layout, [[0] * length for length in range(1, program.max_length + 1)])
        columns = {POSITIONS: batch.input_columns()[POSITIONS]}
        for operation in program.operations:
            if set(operation.inputs) <= set(columns):
                columns[operation.name] = apply(operation, columns, batch)
        return batch, columns
