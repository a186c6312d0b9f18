"""The state of a scan: how a transition names it, and which states can be reached.

A state has one or more *parts*, each of which is a value. Most have one.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

from tprog.budget import spend
from tprog.program.expressions import Expression, Variable, evaluate
from tprog.program.values import Cell as Cell
from tprog.program.values import Value

_LONGEST_PART = 200  # characters

MAX_PARTS = 8
PART_NAMES = ("<state>", *(f"<state {number}>" for number in range(2, MAX_PARTS + 1)))
"""What a transition calls the parts of the state before it. No operation may have one of these names."""

STATE = Variable(PART_NAMES[0])

State = Cell
Machine = Mapping[State, Mapping[Cell, State]]
"""The next state, for each state and cell. The initial state comes first."""


def next_state(transition: Sequence[Expression], state: State, inputs: Mapping[str, Value]) -> State:
    variables = dict(zip(PART_NAMES, state), **inputs)
    return tuple(evaluate(part, variables) for part in transition)


def is_outsized(state: Sequence[object]) -> bool:
    """Whether a state has grown past any in a finite machine. One that squares itself would soon fill the memory."""
    return any(len(str(part)) > _LONGEST_PART for part in state)


@lru_cache(maxsize=64)
def explore(
    transition: tuple[Expression, ...],
    initial: State,
    inputs: tuple[tuple[str, Cell], ...],
    steps: int | None,
    most_moves: int,
) -> Machine | None:
    """The states within so many steps, given each input's name and values; None if they have too many moves.

    A state that only the last step reaches has no moves.
    """
    axes = dict(inputs)
    cell_count = math.prod(map(len, axes.values()))
    machine: dict[State, Mapping[Cell, State]] = {initial: {}}
    newest = [initial]
    for _ in itertools.count() if steps is None else range(steps):
        if len(machine) * cell_count > most_moves:
            return None
        for state in newest:
            spend(5e-6 * cell_count * len(transition))
            cells = itertools.product(*axes.values())
            machine[state] = {cell: next_state(transition, state, dict(zip(axes, cell))) for cell in cells}
        reached = dict.fromkeys(after for state in newest for after in machine[state].values())
        if not (newest := [state for state in reached if state not in machine]):
            break
        if any(map(is_outsized, newest)):
            return None
        machine |= {state: {} for state in newest}
    return machine
