"""A scan as a diagram of states: circles on a ring, and an arrow for all the inputs that lead from one to another."""

import cmath
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tprog.program import Mark, Program, Scan
from tprog.program.states import Cell, Machine, State
from tprog.program.variables import variable_domains
from tprog.view.wording import isolated, ranges, shortened, show, show_all

MOST_STATES = 20
RADIUS = 19
_SPACING = 125  # between neighbouring states
_MARGIN = 120
_BEND = 0.16  # of an arrow's length, which parts it from the one that comes back
_LONGEST_LABEL, _MOST_LABELS = 18, 24
_UNSTATED_LENGTH = 64


@dataclass(frozen=True)
class Circle:
    label: str
    centre: complex
    is_initial: bool


@dataclass(frozen=True)
class Arrow:
    points: tuple[complex, complex, complex, complex]  # of a cubic curve
    head: tuple[complex, complex, complex]
    label: str
    description: str
    label_at: complex


@dataclass(frozen=True)
class Diagram:
    circles: list[Circle]
    arrows: list[Arrow]
    corner: complex
    size: complex
    rows: list[tuple[str, list[tuple[str, str]]]]  # each state's moves, where arrows are too many to carry labels


def diagram_of(scan: Scan, program: Program) -> Diagram | None:
    """Over the tokens that the program knows. None if the states are too many to draw."""
    known = replace(program, vocabulary=program.known_tokens or None, max_length=program.max_length or _UNSTATED_LENGTH)
    domains = {
        name: values and (tuple(value for value in values if not isinstance(value, Mark)) or values)
        for name, values in variable_domains(known).items()
    }
    machine = scan.machine(domains)
    if machine is None or len(machine) > MOST_STATES:
        return None
    count = len(machine)
    ring = _SPACING / (2 * math.sin(math.pi / max(2, count)))
    centres = {state: cmath.rect(ring, math.pi + math.tau * number / count) for number, state in enumerate(machine)}
    circles = [Circle(shortened(show_all(state, ","), 5), at, state == scan.initial) for state, at in centres.items()]
    moves = _moves(machine)
    arrows = [_arrow(centres[before], centres[after], cells) for (before, after), cells in moves.items()]
    xs, ys = [at.real for at in centres.values()], [at.imag for at in centres.values()]
    corner = complex(min(xs) - _MARGIN, min(ys) - 0.7 * _MARGIN)
    rows = [
        (
            circle.label,
            [(_inputs_text(cells), show_all(after, ",")) for (start, after), cells in moves.items() if start == state],
        )
        for state, circle in zip(centres, circles)
    ]
    size = complex(max(xs) + _MARGIN, max(ys) + 0.7 * _MARGIN) - corner
    return Diagram(circles, arrows, corner, size, rows if len(arrows) > _MOST_LABELS else [])


def _moves(machine: Machine) -> dict[tuple[State, State], list[Cell]]:
    moves: dict[tuple[State, State], list[Cell]] = {}
    for before, row in machine.items():
        for cell, after in row.items():
            moves.setdefault((before, after), []).append(cell)
    return moves


def _arrow(start: complex, end: complex, cells: Sequence[Cell]) -> Arrow:
    """A loop points away from the middle of the ring."""
    if start == end:
        outward = start / abs(start)
        first, second = (start + outward * cmath.rect(3.6 * RADIUS, angle) for angle in (-0.6, 0.6))
        label_at = start + outward * (3.1 * RADIUS + 22 * abs(outward.real))
    else:
        aside = (end - start) * -1j * _BEND
        first, second = (start + (end - start) * share + aside for share in (1 / 3, 2 / 3))
        share = min(0.45, 0.5 * _SPACING / abs(end - start))  # long arrows cross in the middle of the ring
        label_at = start + share * (end - start) + 3 * share * (1 - share) * aside
    leaving, arriving = (first - start) / abs(first - start), (second - end) / abs(second - end)
    tip = end + RADIUS * arriving
    head = tip, tip + arriving * (8 + 3.5j), tip + arriving * (8 - 3.5j)
    text = _inputs_text(cells)
    label = text if text == shortened(text, _LONGEST_LABEL) else f"{len(cells):,} inputs"
    return Arrow((start + RADIUS * leaving, first, second, tip), head, label, shortened(text, 400), label_at)


def _inputs_text(cells: Sequence[Cell]) -> str:
    numbers = [cell[0] for cell in cells if len(cell) == 1 and isinstance(cell[0], int)]
    return ranges(numbers) if len(numbers) == len(cells) > 2 else ", ".join(_cells_text(cells))


def _cells_text(cells: Sequence[Cell]) -> Iterable[str]:
    return (isolated(show(cell[0])) if len(cell) == 1 else f"({show_all(cell)})" for cell in cells)
