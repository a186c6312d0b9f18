"""A machine as a diagram: circles on a ring, and an arrow for all the inputs that lead from one state to another."""

import cmath
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, starmap

from rich.cells import cell_len

from tprog.program.states import State
from tprog.view.wording import shortened, show_all

RADIUS = 19
_SPACING = 125  # between neighbouring states
_MARGIN = 3.2 * RADIUS
_BEND = 0.16  # of an arrow's length, which parts it from the one that comes back
_LONGEST_LABEL = 12
_LONGEST_LEGEND, _STYLES = 40, 4
_CHARACTER, _LINE = 7.3, 13  # the size of one in a label

Curve = tuple[complex, complex, complex, complex]


@dataclass(frozen=True)
class Diagram:
    circles: list[tuple[str, complex]]  # the initial state first
    arrows: list[tuple[Curve, str]]  # a cubic curve, and the words for its inputs
    labels: list[tuple[str, complex]]  # for every arrow, or for none if any could be mistaken
    legend: list[str]  # what each style of arrow stands for, where a few styles can take the labels' place
    size: complex
    corner: complex


def diagram_of(states: Sequence[State], inputs: Mapping[tuple[State, State], str]) -> Diagram:
    """`inputs` has the words for what leads from one state to another."""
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
    return Diagram(circles, list(zip(curves, inputs.values())), labels, kinds * has_legend, opposite - corner, corner)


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
