"""A program's variables on some examples, which are computed again only where a removal changes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.data.metrics import rows_of
from tprog.program import Constant, Map, Program, Value
from tprog.program.columns import Column, encode
from tprog.program.interpreter import Batch, apply, batches_by_length, execute
from tprog.program.variables import needed_operations


@dataclass(frozen=True, eq=False)
class Sample:
    program: Program
    examples: Sequence[Example]  # in the order of the batches
    batches: Sequence[Batch]
    columns: Sequence[dict[str, Column]]  # for each batch

    @classmethod
    def of(cls, program: Program, examples: Sequence[Example]) -> Self:
        indices, batches = zip(*batches_by_length(program.layout, rows_of(program, examples)))
        ordered = [examples[index] for part in indices for index in part]
        return cls(program, ordered, batches, [execute(program.operations, batch) for batch in batches])

    def at_slots(self, name: str) -> Column:
        """The variable at all output slots, end to end."""
        codes, values = encode(value for columns in self.columns for value in columns[name].values)
        parts = []
        for batch, columns in zip(self.batches, self.columns):
            parts.append(codes[columns[name].codes[batch.slot_mask]])
            codes = codes[len(columns[name].values) :]
        return Column(np.concatenate(parts), values)

    def commonest(self, name: str) -> Value:
        column = self.at_slots(name)
        return column.values[np.bincount(column.codes, minlength=1).argmax()]

    def without(self, name: str) -> tuple[Self, set[str]]:
        """The sample with this variable always at its commonest value, and the variables that may have changed."""
        constant = Map(name, Constant(self.commonest(name)))
        operations = [constant if operation.name == name else operation for operation in self.program.operations]
        program = replace(self.program, operations=needed_operations(operations, self.program.output_variables))
        changed, parts = {name}, [dict(columns) for columns in self.columns]
        for operation in program.operations:
            if not changed.isdisjoint([operation.name, *operation.inputs]):
                changed.add(operation.name)
                for batch, columns in zip(self.batches, parts):
                    spend(1e-4 + 3e-8 * batch.tokens.codes.size)
                    columns[operation.name] = apply(operation, columns, batch)
        return replace(self, program=program, columns=parts), changed
