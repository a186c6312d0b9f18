"""Interchange interventions: a program run with some of a variable's values taken from other inputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tprog.program.columns import Column, Integers, Mask
from tprog.program.interpreter import Batch, apply
from tprog.program.program import Program


@dataclass(frozen=True)
class Swap:
    """For each [example, position]: whether it is replaced, and by the value at which example and position."""

    where: Mask
    examples: Integers
    positions: Integers

    @classmethod
    def draw(cls, random: np.random.Generator, batch: Batch, allowed: Mask, moves: bool) -> "Swap":
        """Some `allowed` positions of each input get another's value at that position, or if it `moves`, at any."""
        size = batch.shape[1]
        examples, positions = np.nonzero(allowed.T)[::-1]
        counts = allowed.sum(axis=0)
        first, choices = (0, len(examples)) if moves else (np.cumsum(counts) - counts, counts)
        picked = np.minimum(first + (random.random(batch.shape) * choices).astype(np.intp), len(examples) - 1)
        draws = np.where(allowed, random.random(batch.shape), 1)
        share = random.choice([0, 2 / size], size=(len(draws), 1))
        where = allowed & ((draws == draws.min(axis=1, keepdims=True)) | (draws < share))
        return cls(where, examples[picked], positions[picked])

    def of(self, column: Column) -> Column:
        return Column(np.where(self.where, column.codes[self.examples, self.positions], column.codes), column.values)


def after_start(batch: Batch) -> Mask:
    """[example, position]: the positions that exist, apart from position 0."""
    positions = np.arange(batch.shape[1])
    return (positions > 0) & (positions < batch.sizes[:, None])


def answer_slots(program: Program, batch: Batch) -> Mask:
    """[example, position]: where the output is read, which for a label is the last slot alone."""
    slots = batch.slot_mask.copy()
    if program.layout.gives_label:
        slots[:, :-1] &= ~slots[:, 1:]
    return slots


def counterfactual(
    program: Program, batch: Batch, columns: Mapping[str, Column], name: str, swap: Swap
) -> dict[str, Column]:
    """The program's variables, given the `columns` of its own run, if that one were swapped."""
    changed = {name: swap.of(columns[name])}
    for operation in program.operations:
        if not changed.keys().isdisjoint(operation.inputs):
            changed[operation.name] = apply(operation, {**columns, **changed}, batch)
    return {**columns, **changed}
