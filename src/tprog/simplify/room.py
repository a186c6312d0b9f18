"""`with_room`: enough output slots that no input of a checked length has its output cut short."""

import math
from dataclasses import replace
from random import Random

from tprog.data.examples import Dataset
from tprog.program import Program
from tprog.program.interpreter import without_blanks
from tprog.program.validation import MAX_SLOTS_ADDED

_PROBES = 300
_EXAMPLES_COMPARED = 300
_MOST_POSITIONS = 2_000


def with_room(program: Program, dataset: Dataset) -> Program:
    """The program with more slots for each token, if it then writes more on some inputs and the same on examples.

    A layout is fitted to the examples, which need not show the longest output that the rule can give.
    """
    layout = program.layout
    if layout.gives_label or layout.slots(1) == 1 or program.max_length is not None or not program.vocabulary:
        return program
    known = [example.tokens for example in dataset.train[:_EXAMPLES_COMPARED]]
    inputs = [*known, *_probes(program.vocabulary, dataset.max_length)]
    most = min(MAX_SLOTS_ADDED, _MOST_POSITIONS // dataset.max_length)
    outputs = first = _outputs(program, layout.stretch, inputs)
    stretch = layout.stretch
    while (stretch := 2 * stretch) <= most and (longer := _outputs(program, stretch, inputs)) != outputs:
        if longer[: len(known)] != first[: len(known)]:
            return program  # the number of slots is part of its rule
        outputs = longer
    if outputs == first:
        return program
    needed = max(math.ceil((len(output) - layout.extra) / len(row)) for row, output in zip(inputs, outputs) if row)
    needed = needed if needed > layout.stretch and _outputs(program, needed, inputs) == outputs else stretch // 2
    return replace(program, layout=replace(layout, stretch=needed))


def _probes(vocabulary: tuple[str | int, ...], longest: int) -> list[tuple[str, ...]]:
    """Inputs of one, two or three distinct tokens, which reach the extremes that uniform ones seldom do."""
    random, symbols = Random(0), list(map(str, vocabulary))
    lengths = (1, longest // 2 + 1, longest)
    runs = [(symbol,) * length for symbol in dict.fromkeys([*symbols[:30], *symbols[-30:]]) for length in lengths]
    mixed = (random.choices(symbols, k=random.randint(2, 3)) for _ in range(_PROBES))
    return [*runs, *(tuple(random.choices(few, k=random.randint(1, longest))) for few in mixed)]


def _outputs(program: Program, stretch: int, inputs: list[tuple[str, ...]]) -> list[list[str]]:
    wider = replace(program, layout=replace(program.layout, stretch=stretch))
    return list(map(without_blanks, wider.predict(inputs)))
