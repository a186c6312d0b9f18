"""A scan's machine as tables of its moves and as a diagram, and the moves that it makes on one input."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product, starmap
from types import SimpleNamespace

from rich.cells import cell_len

from tprog.program import POSITIONS, TOKENS, Mark, Program, Scan, Value
from tprog.program.domains import Domain, domain_of
from tprog.program.states import Cell, Machine, State, next_state
from tprog.program.trace import Trace
from tprog.program.variables import variable_domains
from tprog.view.examples import harmless_tokens
from tprog.view.grids import drawn_size
from tprog.view.wording import ranges, shortened, show_all, visible

_MOST_STATES_DRAWN = 20
_MOST_CELLS = 2_000
_UNSTATED_LENGTH = 64

Move = tuple[State, Cell]
Group = Sequence[Value]  # values of one input that always make the same move

RADIUS = 19
_SPACING = 125  # between neighbouring states
_MARGIN = 3.2 * RADIUS
_BEND = 0.16  # of an arrow's length, which parts it from the one that comes back
_LONGEST_LABEL = 12
_LONGEST_LEGEND, _STYLES = 40, 4
_CHARACTER, _LINE = 7.3, 13  # the size of one in a label

Curve = tuple[complex, complex, complex, complex]


def moves_of(scan: Scan, program: Program, traces: Sequence[Trace]) -> SimpleNamespace | None:
    """Its `tables` and `diagram`, and the `numbers` of the cells that show each move. They include the traces' moves.

    It `is_partial` if it may read values that are not listed, and None if even the traced ones are too many.
    """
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
            if len(machine) * math.prod(map(len, groups)) <= _MOST_CELLS:
                is_whole = is_wide and all(possible[name] for name in scan.inputs)
                is_partial = not is_whole or set(vocabulary) != set(program.vocabulary or ())
                tables, numbers = _tables(scan, machine, groups)
                return SimpleNamespace(tables=tables, numbers=numbers, diagram=_diagram(machine), is_partial=is_partial)
    return None


def moves_made(scan: Scan, trace: Trace) -> dict[int, tuple[Move, State]]:
    """By position, the move and the state that it leads to. A trace holds only a state's first part."""
    positions, state, made = range(1, len(trace.variables[TOKENS])), scan.initial, {}
    for at in reversed(positions) if scan.backward else positions:
        read = {name: trace.variables[name][at] for name in scan.inputs}
        made[at] = (state, tuple(read.values())), (state := next_state(scan.transition, state, read))
    return {at: made[at] for at in range(1, drawn_size(trace))}


def _alike(machine: Machine, index: int) -> list[Group]:
    effects = defaultdict(list)
    for row in machine.values():
        for cell, after in row.items():
            effects[cell[index]].append(after)
    groups = defaultdict(list)
    for value, effect in effects.items():
        groups[tuple(effect)].append(value)
    return list(groups.values())


def _tables(scan: Scan, machine: Machine, groups: list[list[Group]]) -> tuple[list[SimpleNamespace], dict[Move, int]]:
    """With one input, a row for each state. With more, a table for each state. The last input has the columns."""
    numbers: dict[Move, int] = {}
    columns = list(product(*groups[-1:]))

    def cells(state: State, first: Sequence[Group]) -> Iterator[tuple[int, str]]:
        for column in columns:
            number, members = len(numbers), list(product(*first, *column))
            numbers.update(((state, cell), number) for cell in members)
            yield number, show_all(machine[state][members[0]], ",")

    table = partial(SimpleNamespace, columns=list(map(_groups_text, columns)))
    states = {show_all(state, ","): state for state, row in machine.items() if row}
    if len(groups) < 2:
        rows = [(text, [*cells(state, ())]) for text, state in states.items()]
        return [table(caption="", row_title="state", rows=rows)], numbers
    title, tables = "; ".join(map(visible, scan.inputs[:-1])), []
    for text, state in states.items():
        rows = [(_groups_text(first), [*cells(state, first)]) for first in product(*groups[:-1])]
        tables.append(table(caption=f"From state {text}", row_title=title, rows=rows))
    return tables, numbers


def _groups_text(groups: Sequence[Group]) -> str:
    return "; ".join(map(_values_text, groups))


def _diagram(machine: Machine) -> SimpleNamespace | None:
    if len(machine) > _MOST_STATES_DRAWN:
        return None
    arrows = defaultdict(list)
    for before, row in machine.items():
        for cell, after in row.items():
            arrows[before, after].append(cell)
    return _diagram_of(list(machine), {pair: _cells_text(cells) for pair, cells in arrows.items()})


def _cells_text(cells: Sequence[Cell]) -> str:
    if len(cells[0]) > 1:
        return " ".join(f"({show_all(cell)})" for cell in cells)
    return _values_text([value for cell in cells for value in cell])


def _values_text(values: Group) -> str:
    numbers = [value for value in values if isinstance(value, int) and value >= 0]
    return ranges(numbers) if len(numbers) == len(values) > 2 else show_all(values, ", ")


def _diagram_of(states: Sequence[State], inputs: Mapping[tuple[State, State], str]) -> SimpleNamespace:
    """Circles on a ring, and an arrow for each pair of states in `inputs`, which has the words for that arrow.

    All arrows have `labels`, unless one could be mistaken. Then a `legend` of a few styles may take their place.
    """
    ring = _SPACING / (2 * math.sin(math.pi / max(2, len(states))))
    centres = {state: cmath.rect(ring, math.pi + math.tau * at / len(states)) for at, state in enumerate(states)}
    curves = [_curve(centres[before], centres[after]) for before, after in inputs]
    neighbours = all(abs(centres[before] - centres[after]) < _SPACING + 1 for before, after in inputs)
    labels = [(text, _beside(curve, text)) for text, curve in zip(inputs.values(), curves)]
    if (
        not neighbours
        or max(map(cell_len, inputs.values())) > _LONGEST_LABEL
        or any(starmap(_overlap, combinations(labels, 2)))
    ):
        labels = []
    boxes = [*((at, _MARGIN * (1 + 1j)) for at in centres.values()), *((at, _half_size(text)) for text, at in labels)]
    points = [at + side * half for at, half in boxes for side in (-1, 1)]
    corner, opposite = (complex(end(at.real for at in points), end(at.imag for at in points)) for end in (min, max))
    kinds = list(dict.fromkeys(inputs.values()))
    has_legend = not labels and len(kinds) <= _STYLES and max(map(cell_len, kinds)) <= _LONGEST_LEGEND
    circles = [(shortened(show_all(state, ","), 5), at) for state, at in centres.items()]
    arrows = list(zip(curves, inputs.values()))
    return SimpleNamespace(
        circles=circles, arrows=arrows, labels=labels, legend=kinds * has_legend, size=opposite - corner, corner=corner
    )


def _curve(start: complex, end: complex) -> Curve:
    """A loop points away from the middle of the ring."""
    if start == end:
        first, second = (start + _unit(start) * cmath.rect(3.6 * RADIUS, angle) for angle in (-0.6, 0.6))
    else:
        first, second = (start + (end - start) * (share - 1j * _BEND) for share in (1 / 3, 2 / 3))
    return start + RADIUS * _unit(first - start), first, second, end + RADIUS * _unit(second - end)


def _beside(curve: Curve, text: str) -> complex:
    """The centre of a label that touches the outside of the bend."""
    start, first, second, end = curve
    outward, half = _unit(first + second - start - end), _half_size(text)
    return (start + 3 * (first + second) + end) / 8 + outward * (
        abs(outward.real) * half.real + abs(outward.imag) * half.imag
    )


def _half_size(text: str) -> complex:
    return complex(_CHARACTER * cell_len(text) + 4, _LINE + 4) / 2


def _overlap(first: tuple[str, complex], second: tuple[str, complex]) -> bool:
    apart, room = first[1] - second[1], _half_size(first[0]) + _half_size(second[0])
    return abs(apart.real) < room.real and abs(apart.imag) < room.imag


def _unit(direction: complex) -> complex:
    return direction / abs(direction)
