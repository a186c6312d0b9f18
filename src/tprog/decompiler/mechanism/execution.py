"""`Execution`: a program run on a batch, as both tests of variables look at it."""

from dataclasses import replace

from tprog.program import Head, Program
from tprog.program.columns import Column, Mask
from tprog.program.interpreter import Batch, closest_keys, execute, matching_keys, output_column
from tprog.program.interventions import Swap, after_start, answer_slots, counterfactual
from tprog.program.operations import reads_one_key
from tprog.program.variables import read_elsewhere


class Execution:
    """Arrays are [input, position], where position 0 is `START`."""

    def __init__(self, program: Program, batch: Batch) -> None:
        self.program, self.batch = program, replace(batch, layout=program.layout)
        self.columns = execute(program.operations, self.batch)
        self.output = output_column(program.output, self.columns, self.batch)
        self.exists, self.scored = after_start(self.batch), answer_slots(program, self.batch)
        self.read_elsewhere = read_elsewhere(program)

    def queries(self, name: str) -> Mask:
        """Where a variable can reach the answer."""
        return self.exists if name in self.read_elsewhere else self.scored

    def matches(self, head: Head) -> Mask:
        """[input, query, key]: what a head's selector picks at its `queries`."""
        return matching_keys(head, self.columns, self.batch) & self.queries(head.name)[..., None]

    def keys(self, head: Head) -> Mask:
        """Those of its `matches` that it reads. One that copies reads only the closest."""
        matches = self.matches(head)
        if reads_one_key(head):
            matches &= closest_keys(matches)[..., None] == range(self.batch.shape[1])
        return matches

    def output_after(self, name: str, swap: Swap) -> Column:
        """The output if that variable were swapped."""
        columns = counterfactual(self.program, self.batch, self.columns, name, swap)
        return output_column(self.program.output, columns, self.batch)
