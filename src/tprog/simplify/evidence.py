"""What a program does on some examples, for checking rewrites that hold only there."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tprog.data.examples import Example
from tprog.data.metrics import rows_of
from tprog.program import Operation, Program
from tprog.program.columns import Column, Mask, joint_codes
from tprog.program.interpreter import Batch, batches_by_length, execute, output_column
from tprog.program.interventions import after_start, answer_slots
from tprog.program.values import Cell, sort_key, spell
from tprog.program.variables import needed_operations, with_operations

_FIRST_CHECK = 200  # most wrong rewrites fail on these few


class Reached(NamedTuple):
    """The combinations of values that some variables take on the examples, at more and more positions."""

    scored: list[Cell]
    after_start: list[Cell]
    anywhere: list[Cell]


class ExampleBatches:
    """The examples in batches, with the answers that the original program gives on them."""

    def __init__(self, program: Program, examples: Sequence[Example]) -> None:
        self._original, self._examples = program, examples

    @cached_property
    def batches(self) -> list[tuple[Batch, Mask]]:
        """Each with its scored slots."""
        return [
            (batch, _scored(self._original, batch, [part[index] for index in indices]))
            for part in (self._examples[:_FIRST_CHECK], self._examples[_FIRST_CHECK:])
            for indices, batch in batches_by_length(self._original.layout, rows_of(self._original, part))
        ]

    @cached_property
    def answers(self) -> list[np.ndarray]:
        return [_answers(self._original, *batch) for batch in self.batches]

    def agrees(self, program: Program) -> bool:
        return all((_answers(program, *batch) == answers).all() for batch, answers in zip(self.batches, self.answers))

    def first_agreeing(self, program: Program, name: str, rewrites: Iterable[Sequence[Operation]]) -> Program:
        """The program with the first rewrite of the named operation that changes no answer, or else the same one."""
        candidates = (with_operations(program, name, *operations) for operations in rewrites)
        return next(filter(self.agrees, filter(None, candidates)), program)

    def cells(self, program: Program, names: Sequence[str]) -> Reached:
        found: list[set[Cell]] = [set(), set(), set()]
        operations = needed_operations(program.operations, names)
        for batch, scored in self.batches:
            columns = execute(operations, batch)
            for cells, where in zip(
                found, (scored, after_start(batch), np.arange(batch.shape[1]) < batch.sizes[:, None])
            ):
                masked = [Column(columns[name].codes[where], columns[name].values) for name in names]
                cells.update(joint_codes(masked, (where.sum(),))[1] if where.any() else ())
        return Reached(*(sorted(cells, key=lambda cell: list(map(sort_key, cell))) for cells in found))


def _scored(program: Program, batch: Batch, examples: Sequence[Example]) -> Mask:
    scored = answer_slots(program, batch)
    for row, example in enumerate(examples):
        if None in example.output and not batch.layout.gives_label:
            scored[row, 1 : 1 + len(example.output)] &= np.array([token is not None for token in example.output])
    return scored


def _answers(program: Program, batch: Batch, scored: Mask) -> np.ndarray:
    """The scored slots' outputs. Of the other slots only the blanks count, since `run` drops those."""
    output = output_column(program.output, execute(program.operations, batch), batch)
    spelled = np.array([spell(value) for value in output.values], dtype=object)
    blank = np.array([token is None for token in spelled])
    others = batch.slot_mask & ~scored & (not batch.layout.gives_label)
    return np.concatenate([spelled[output.codes[scored]], blank[output.codes[others]]])
