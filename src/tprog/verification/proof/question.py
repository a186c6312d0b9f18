"""`Question`: what is to be proved, and how the interpreter decides it on given inputs."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

from tprog.budget import spend
from tprog.program import BLANK, Program, Value
from tprog.program.columns import Column, encode
from tprog.program.generation import DEFAULT_LIMIT
from tprog.program.interpreter import (
    Slots,
    apply,
    batches_by_length,
    output_column,
    read_slots,
    without_blanks,
)
from tprog.program.values import meaning_of, value_of
from tprog.rasp.nodes import OUTPUT

Input = tuple[str | int, ...]
Item = TypeVar("Item")
TRUE_TOKENS = ("True", "true", "1")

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
    vocabulary: tuple[str | int, ...]
    is_property: bool = False
    assumption: Program | None = None
    symbols: frozenset[str] = frozenset()  # that the vocabulary or the property spells out

    @property
    def programs(self) -> tuple[Program, ...]:
        return (self.first, self.second, *([self.assumption] if self.assumption else []))

    @cached_property
    def compared_as(self) -> Callable[[str | None], str | None]:
        """`True` equals `true`, and `0.5` equals `1/2`, unless an input can tell the two apart."""
        is_ambiguous = len({meaning_of(str(token)) for token in self.vocabulary}) < len(self.vocabulary)
        return (lambda token: token) if is_ambiguous or self.first.layout.generates else meaning_of

    def compared(self, slots: Slots) -> Slots:
        return list(map(self.compared_as, without_blanks(slots)))

    def admitted(self, inputs: Sequence[Input]) -> Sequence[Input]:
        """The empty input has no slot in which an assumption could hold."""
        if self.assumption is None:
            return inputs
        return [tokens for tokens, slots in zip(inputs, self.assumption.slots(inputs)) if tokens and _all_true(slots)]

    def outputs(self, inputs: Sequence[Input], limit: int = DEFAULT_LIMIT) -> tuple[list[Slots], list[Slots]]:
        first = _run(self.first, inputs, limit)
        return first, self._property_slots(inputs, first) if self.is_property else _run(self.second, inputs, limit)

    def refutation(self, inputs: Sequence[Input]) -> Input | None:
        """The first of the inputs on which the answer is no, or for whose output a program has no room."""
        spend(_SECONDS_AN_INPUT * len(inputs) + _SECONDS_A_TOKEN * sum(map(len, inputs)))
        if not (inputs := self.admitted(inputs)):
            return None
        limit, is_open = compared_steps(len(inputs[0])), False
        for tokens, ours, theirs in zip(inputs, *self.outputs(inputs, limit)):
            if self.fails(ours, theirs) or self.first.layout.overflows(ours) or self.second.layout.overflows(theirs):
                return tokens
            is_open |= self.first.layout.generates and any(len(s) == limit and None not in s for s in (ours, theirs))
        if is_open:
            raise endless(limit)
        return None

    def fails(self, ours: Slots, theirs: Slots) -> bool:
        return (
            not _all_true(theirs)
            if self.is_property
            else ours != theirs and self.compared(ours) != self.compared(theirs)
        )

    def _property_slots(self, inputs: Sequence[Input], outputs: Sequence[Slots]) -> list[Slots]:
        program, found = self.second, [list[str | None]() for _ in inputs]
        for indices, batch in batches_by_length(program.layout, inputs):
            rows = ([value_held(token, self.symbols) for token in outputs[index]] for index in indices)
            codes, values = encode(value for row in rows for value in self.as_variable(row, BLANK, batch.shape[1]))
            columns = batch.input_columns() | {OUTPUT: Column(codes.reshape(batch.shape), values)}
            for operation in program.operations:
                columns.setdefault(operation.name, apply(operation, columns, batch))
            for index, slots in zip(indices, read_slots(output_column(program.output, columns, batch), batch)):
                found[index] = slots
        return found

    def as_variable(self, held: list[Item], blank: Item, size: int) -> list[Item]:
        """What `OUTPUT` holds at so many positions, from its slots. A label stands at every position."""
        return [blank, *held * (size if self.first.layout.gives_label else 1), *[blank] * size][:size]


def value_held(token: str | None, symbols: Container[str]) -> Value:
    """What `OUTPUT` holds for an output token. A truth value or a fraction is one again, unless it is a symbol."""
    if token is None:
        return BLANK
    for truth_values in (("False", "True"), ("false", "true")):
        if token in truth_values and not any(spelling in symbols for spelling in truth_values):
            return truth_values.index(token)
    is_fraction = _FRACTION.fullmatch(token) and token not in symbols and str(Fraction(token)) == token
    return Fraction(token) if is_fraction else value_of(token)


def compared_steps(length: int) -> int:
    """How far generators are followed on prompts of this length."""
    return min(DEFAULT_LIMIT, 200 + 4 * length)


def endless(steps: int) -> GaveUp:
    return GaveUp(f"some prompt has no end within {steps} tokens, which --assume could leave out")


def _run(program: Program, inputs: Sequence[Input], limit: int) -> list[Slots]:
    return program.output_slots(inputs, limit=limit) if program.layout.generates else program.slots(inputs)


def _all_true(slots: Slots) -> bool:
    return all(token in TRUE_TOKENS for token in slots)
