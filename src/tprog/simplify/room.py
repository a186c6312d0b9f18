"""`with_enough_slots`: enough output slots for the inputs like those checked, and a refusal where others need more."""

import math
from dataclasses import replace
from random import Random

from tprog.data.examples import Dataset
from tprog.program import Program
from tprog.program.interpreter import without_blanks
from tprog.program.kinds import misfit
from tprog.program.validation import MAX_SLOTS_ADDED
from tprog.sampling import draw_inputs, spread_over

_PROBES, _FARTHER_PROBES = 300, 30
_EXAMPLES_COMPARED = 300
_MOST_POSITIONS = 2_000

Inputs = list[tuple[str | int, ...]]


def with_enough_slots(program: Program, dataset: Dataset) -> Program:
    """The program with more slots for each token, if it then writes more on some inputs and the same on examples.

    A layout is fitted to the examples, which need not show the longest output that the rule can give.
    """
    layout, symbols = program.layout, program.vocabulary
    if layout.gives_label or layout.slots(1) == 1 or program.max_length is not None or not symbols:
        return program
    known: Inputs = [example.tokens for example in dataset.train[:_EXAMPLES_COMPARED]]
    lengths, random = range(1, dataset.max_length + 1), Random(0)
    runs = [(symbol,) * length for symbol in {*symbols[:30], *symbols[-30:]} for length in spread_over(lengths, 3)]
    inputs = [*known, *runs, *draw_inputs(symbols, spread_over(lengths, _PROBES), random)]
    most = min(MAX_SLOTS_ADDED, _MOST_POSITIONS // dataset.max_length)
    outputs = first = _outputs(program, layout.stretch, inputs)
    stretch = layout.stretch
    while (stretch := 2 * stretch) <= most and (longer := _outputs(program, stretch, inputs)) != outputs:
        if longer[: len(known)] != first[: len(known)]:
            return program  # the number of slots is part of its rule
        outputs = longer
    if outputs != first:
        needed = max(math.ceil((len(output) - layout.extra) / len(row)) for row, output in zip(inputs, outputs) if row)
        needed = needed if needed > layout.stretch and _outputs(program, needed, inputs) == outputs else stretch // 2
        program = replace(program, layout=replace(layout, stretch=needed))
    if 2 * layout.stretch > most or not _needs_more_elsewhere(program, dataset.max_length, random):
        return program
    spare = replace(program.layout, extra=min(MAX_SLOTS_ADDED, layout.extra + 1), may_overflow=True)
    slots = replace(program, layout=spare).output_slots(inputs)
    is_same = list(map(without_blanks, slots)) == outputs and not any(map(spare.overflows, slots))
    return replace(program, layout=spare) if is_same else program


def _needs_more_elsewhere(program: Program, longest: int, random: Random) -> bool:
    """Whether more slots change its output on longer inputs, or on larger numbers."""
    general, symbols = replace(program, vocabulary=None), list(program.vocabulary or ())
    if misfit(symbols, general.token_kinds) is None and all(isinstance(symbol, int) for symbol in symbols):
        program, symbols = general, [*symbols[-3:], MAX_SLOTS_ADDED]
    inputs, stretch = draw_inputs(symbols, [4 * longest] * _FARTHER_PROBES, random), program.layout.stretch
    return _outputs(program, stretch, inputs) != _outputs(program, min(2 * stretch, MAX_SLOTS_ADDED), inputs)


def _outputs(program: Program, stretch: int, inputs: Inputs) -> list[list[str]]:
    wider = replace(program, layout=replace(program.layout, stretch=stretch))
    return list(map(without_blanks, wider.output_slots(inputs)))
