"""The random inputs that weights are trained and measured on."""

from collections.abc import Iterable
from random import Random

from tprog.program import END, Program, Value
from tprog.program.values import value_of
from tprog.sampling import draw_inputs, edited

Row = tuple[Value, ...]


def random_rows(program: Program, count: int, seed: int) -> list[Row]:
    """Inputs of all lengths, of which the first is the longest. A generator's go on with `END` and its completion."""
    random, longest = Random(seed), program.max_length or 1
    draws = range(1 if program.layout.generates else 2)  # the longer of two
    lengths = (max(random.randint(1, longest) for _ in draws) if number else longest for number in range(count))
    return _completed(program, [*draw_inputs(program.vocabulary or (), lengths, random)])


def edited_rows(program: Program, rows: Iterable[Row], random: Random) -> list[Row]:
    """Each with one token of its input added, changed or removed."""
    changed = ((edited(input_of(row), program.vocabulary or (), random) or row)[: program.max_length] for row in rows)
    return _completed(program, list(map(input_of, changed)))


def input_of(row: Row) -> Row:
    """Without a generator's `END` and completion."""
    return row[: row.index(END)] if END in row else row


def _completed(program: Program, inputs: list[Row]) -> list[Row]:
    if not program.layout.generates:
        return inputs
    return [(*prompt, END, *map(value_of, slots[:-1])) for prompt, slots in zip(inputs, program.output_slots(inputs))]
