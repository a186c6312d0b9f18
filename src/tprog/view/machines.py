"""A scan's machine as tables of its moves, and the moves that it makes on one input."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tprog.program import POSITIONS, TOKENS, Mark, Program, Scan, Value
from tprog.program.domains import Domain, domain_of
from tprog.program.states import Cell, Machine, State, next_state
from tprog.program.trace import Trace
from tprog.program.variables import variable_domains
from tprog.view.examples import harmless_tokens
from tprog.view.grids import drawn_size
from tprog.view.state_diagram import Diagram, diagram_of
from tprog.view.wording import ranges, show_all, visible

_MOST_STATES_DRAWN = 20
_MOST_CELLS = 2_000
_UNSTATED_LENGTH = 64

Move = tuple[State, Cell]


@dataclass(frozen=True)
class MoveTable:
    """Next states, each with its cell's number. The columns are the values of the scan's last input."""

    caption: str
    row_title: str
    columns: list[str]
    rows: list[tuple[str, list[tuple[int, str]]]]


@dataclass(frozen=True)
class MachineView:
    tables: list[MoveTable]
    numbers: dict[Move, int]  # of the cell that shows each move
    diagram: Diagram | None
    is_partial: bool  # it may read values that are not listed


def moves_of(scan: Scan, program: Program, traces: Sequence[Trace]) -> MachineView | None:
    """They include those of the traces. None if they are too many to list, even for the traces' values alone."""
    traced = {name: [value for each in traces for value in each.variables[name][1:]] for name in (TOKENS, *scan.inputs)}
    tokens = [token for token in traced[TOKENS] if isinstance(token, str | int)]
    vocabulary = tuple(dict.fromkeys([*tokens, *harmless_tokens(program)]))
    length = program.max_length or max([_UNSTATED_LENGTH, *(len(each.variables[TOKENS]) for each in traces)])
    possible = variable_domains(replace(program, vocabulary=vocabulary or None, max_length=length))
    for is_wide in (True, False):
        domains: dict[str, Domain] = {POSITIONS: possible[POSITIONS]}
        for name in set(scan.inputs) - {POSITIONS}:
            untraced = [value for value in possible[name] or () if is_wide and not isinstance(value, Mark)]
            domains[name] = domain_of([*traced[name], *untraced])
        machine = scan.machine(domains)
        if machine and machine[scan.initial] and (program.max_length or all(machine.values())):
            groups = [_alike(machine, index) for index in range(len(scan.inputs))]
            if len(machine) * len(list(itertools.product(*groups))) <= _MOST_CELLS:
                is_whole = is_wide and all(possible[name] for name in scan.inputs)
                is_partial = not is_whole or set(vocabulary) != set(program.vocabulary or ())
                return MachineView(*_tables(scan, machine, groups), _diagram(machine), is_partial)
    return None


def moves_made(scan: Scan, trace: Trace) -> dict[int, tuple[Move, State]]:
    """By position, the move and the state that it leads to. A trace holds only a state's first part."""
    positions, state, made = range(1, len(trace.variables[TOKENS])), scan.initial, {}
    for at in reversed(positions) if scan.backward else positions:
        read = {name: trace.variables[name][at] for name in scan.inputs}
        made[at] = (state, tuple(read.values())), (state := next_state(scan.transition, state, read))
    return {at: made[at] for at in range(1, drawn_size(trace))}


def _alike(machine: Machine, index: int) -> list[list[Value]]:
    """One input's values, in groups that always make the same move."""
    effects: dict[Value, list[State]] = defaultdict(list)
    for row in machine.values():
        for cell, after in row.items():
            effects[cell[index]].append(after)
    groups = defaultdict(list)
    for value, effect in effects.items():
        groups[tuple(effect)].append(value)
    return list(groups.values())


def _tables(scan: Scan, machine: Machine, groups: list[list[list[Value]]]) -> tuple[list[MoveTable], dict[Move, int]]:
    """With one input, a row for each state. With more, a table for each state."""
    numbers: dict[Move, int] = {}
    last: list[list[list[Value]]] = [[group] for group in groups[-1]] if groups else [[]]

    def cells(state: State, first: Sequence[Sequence[Value]]) -> Iterator[tuple[int, str]]:
        for column in last:
            number, members = len(numbers), list(itertools.product(*first, *column))
            numbers.update(((state, cell), number) for cell in members)
            yield number, show_all(machine[state][members[0]], ",")

    columns = ["".join(map(_values_text, column)) for column in last]
    states = {show_all(state, ","): state for state, row in machine.items() if row}
    if len(groups) < 2:
        return [
            MoveTable("", "state", columns, [(text, [*cells(state, ())]) for text, state in states.items()])
        ], numbers
    title, firsts = "; ".join(map(visible, scan.inputs[:-1])), list(itertools.product(*groups[:-1]))
    return [
        MoveTable(
            f"From state {text}",
            title,
            columns,
            [("; ".join(map(_values_text, first)), [*cells(state, first)]) for first in firsts],
        )
        for text, state in states.items()
    ], numbers


def _diagram(machine: Machine) -> Diagram | None:
    if len(machine) > _MOST_STATES_DRAWN:
        return None
    arrows = defaultdict(list)
    for before, row in machine.items():
        for cell, after in row.items():
            arrows[before, after].append(cell)
    return diagram_of(list(machine), {pair: _cells_text(cells) for pair, cells in arrows.items()})


def _cells_text(cells: Sequence[Cell]) -> str:
    if len(cells[0]) > 1:
        return " ".join(f"({show_all(cell)})" for cell in cells)
    return _values_text([value for cell in cells for value in cell])


def _values_text(values: Sequence[Value]) -> str:
    numbers = [value for value in values if isinstance(value, int) and value >= 0]
    return ranges(numbers) if len(numbers) == len(values) > 2 else show_all(values, ", ")
