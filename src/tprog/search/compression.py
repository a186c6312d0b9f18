"""The one test of whether a program is a rule, and has not merely memorised its examples."""

import math

from tprog.program import Program
from tprog.program.variables import program_size

FEWEST_EXAMPLES = 10  # distinct training inputs; fewer are no evidence of a rule
_OPERATION_BITS = 15
_TABLE_FACTOR = 3  # a table's entries must explain so many times their own bits
_ENTRY_BITS = 1.5  # beyond those of its result
_SPARE_BITS = 20  # so that a tiny program does not pass by luck


def is_trivial(program: Program) -> bool:
    """Whether it is a constant, or the input itself."""
    return program_size(program) == len(program.operations) and not any(each.inputs for each in program.operations)


def compresses(program: Program, explained: float, classes: int) -> bool:
    """Whether it takes far fewer bits than it has `explained` of outputs that have so many classes."""
    entries = program_size(program) - len(program.operations)
    tables = entries * (_ENTRY_BITS + math.log2(max(1, classes - 1)))
    return is_trivial(program) or _OPERATION_BITS * len(program.operations) + beyond_doubt(tables) < explained


def beyond_doubt(table_bits: float) -> float:
    """The bits that tables of this size must explain."""
    return _TABLE_FACTOR * table_bits + _SPARE_BITS
