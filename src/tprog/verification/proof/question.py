"""`Question`: what is to be proved, and how the interpreter decides it on given inputs."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from typing import Any

from tprog.budget import spend
from tprog.program import BLANK, Operation, Program, Value
from tprog.program.columns import Column, encode
from tprog.program.generation import DEFAULT_LIMIT
from tprog.program.interpreter import Slots, apply, batches_by_length, output_column, read_slots, without_blanks
from tprog.program.values import meaning_of, value_of
from tprog.program.variables import needed_operations
from tprog.rasp.nodes import OUTPUT

Input = tuple[str | int, ...]

DEFAULT_LENGTH = 32

_SECONDS_AN_INPUT, _SECONDS_A_TOKEN = 1e-5, 1e-6
_FRACTION = re.compile("-?[1-9][0-9]*/[1-9][0-9]*")


class GaveUp(Exception):
    """A method of proof cannot decide the question. The text says why, as a clause."""


@dataclass(frozen=True)
class Question:
    """Do `first` and `second` give the same output on every input over the vocabulary that the assumption admits?

    If `second` is a property, then is it true in every slot? It reads `first`'s output in its variable `OUTPUT`.
    """

    first: Program
    second: Program
    vocabulary: Input
    longest: int = DEFAULT_LENGTH  # the most tokens in an input
    tries_all_lengths: bool = False  # then `longest` holds only where automata cannot decide it
    assumption: Program | None = None
    is_property: bool = False
    symbols: Container[str] = ()  # that the vocabulary or the property spells out

    @property
    def programs(self) -> list[Program]:
        return [*filter(None, (self.first, self.second, self.assumption))]

    @cached_property
    def compared_as(self) -> Callable[[str | None], str | None]:
        """`True` equals `true`, and `0.5` equals `1/2`, unless an input can tell the two apart."""
        is_ambiguous = len({meaning_of(str(token)) for token in self.vocabulary}) < len(self.vocabulary)
        return (lambda token: token) if is_ambiguous or self.first.layout.generates else meaning_of

    def outputs(self, inputs: Sequence[Input], limit: int = DEFAULT_LIMIT) -> tuple[list[Slots], list[Slots]]:
        def run(program: Program) -> list[Slots]:
            return program.output_slots(inputs, limit=limit) if program.layout.generates else program.slots(inputs)

        first = run(self.first)
        return first, self._property_slots(inputs, first) if self.is_property else run(self.second)

    def mismatches(self, ours: Slots, theirs: Slots) -> list[bool]:
        """For each token of two outputs, whether they differ there. For each slot of a property, whether it fails."""
        if self.is_property:
            return [not is_true(token) for token in theirs]
        pairs = () if ours == theirs else zip_longest(without_blanks(ours), without_blanks(theirs))
        return [self.compared_as(our) != self.compared_as(their) for our, their in pairs]

    def counterexample(self, inputs: Sequence[Input]) -> Input | None:
        """Of inputs of one length, the first on which the answer is no, or for whose output a program has no room."""
        spend(len(inputs) * (_SECONDS_AN_INPUT + _SECONDS_A_TOKEN * len(inputs[0])))
        limit, is_endless, ours, theirs = compared_steps(len(inputs[0])), False, self.first.layout, self.second.layout
        if self.assumption:  # the empty input has no slot in which one could hold
            inputs = [x for x, slots in zip(inputs, self.assumption.slots(inputs)) if x and all(map(is_true, slots))]
        for tokens, first, second in zip(inputs, *self.outputs(inputs, limit)):
            if any(self.mismatches(first, second)) or ours.overflows(first) or theirs.overflows(second):
                return tokens
            is_endless |= ours.generates and any(len(s) == limit and None not in s for s in (first, second))
        if is_endless:
            raise endless(limit)
        return None

    def value_held(self, token: str | None) -> Value:
        """What `OUTPUT` holds for an output token. A truth value or a fraction is one again, unless it is a symbol."""
        if token is None:
            return BLANK
        for truth_values in (("False", "True"), ("false", "true")):
            if token in truth_values and not any(spelling in self.symbols for spelling in truth_values):
                return truth_values.index(token)
        is_fraction = _FRACTION.fullmatch(token) and token not in self.symbols and str(Fraction(token)) == token
        return Fraction(token) if is_fraction else value_of(token)

    def as_variable(self, held: list[Any], blank: Any, size: int) -> list[Any]:
        """What `OUTPUT` holds at so many positions, from its slots. A label stands at every position."""
        return [blank, *held * (size if self.first.layout.gives_label else 1), *[blank] * size][:size]

    def _property_slots(self, inputs: Sequence[Input], outputs: Sequence[Slots]) -> list[Slots]:
        program, found = self.second, dict[int, Slots]()
        for indices, batch in batches_by_length(program.layout, inputs):
            rows = (self.as_variable(outputs[index], None, batch.shape[1]) for index in indices)
            codes, values = encode(self.value_held(token) for row in rows for token in row)
            columns = batch.input_columns() | {OUTPUT: Column(codes.reshape(batch.shape), values)}
            for operation in steps_of(program, columns):
                columns[operation.name] = apply(operation, columns, batch)
            found.update(zip(indices, read_slots(output_column(program.output, columns, batch), batch)))
        return [found[index] for index in range(len(inputs))]


def steps_of(program: Program, given: Container[object]) -> list[Operation]:
    """The operations that its output needs, apart from those whose variables are given."""
    return [step for step in needed_operations(program.operations, program.output_variables) if step.name not in given]


def is_true(token: object) -> bool:
    return token in ("True", "true", "1")


def compared_steps(length: int) -> int:
    """How far generators are followed on prompts of this length."""
    return min(DEFAULT_LIMIT, 200 + 4 * length)


def endless(steps: int) -> GaveUp:
    return GaveUp(f"some prompt has no end within {steps} tokens, which --assume could leave out")
