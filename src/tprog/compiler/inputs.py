"""The random inputs that weights are trained and measured on."""

from random import Random

from tprog.program import END, Program, Value
from tprog.program.values import value_of
from tprog.sampling import draw_inputs

Row = tuple[Value, ...]


def random_rows(program: Program, count: int, seed: int) -> list[Row]:
    """Inputs of all lengths, of which the first is the longest. A generator's go on with `END` and its completion."""
    random, longest = Random(seed), program.max_length or 1
    draws = range(1 if program.layout.generates else 2)  # the longer of two
    lengths = (max(random.randint(1, longest) for _ in draws) if number else longest for number in range(count))
    inputs = draw_inputs(program.vocabulary or (), lengths, random)
    if not program.layout.generates:
        return [*inputs]
    return [(*prompt, END, *map(value_of, slots[:-1])) for prompt, slots in zip(inputs, program.output_slots(inputs))]
