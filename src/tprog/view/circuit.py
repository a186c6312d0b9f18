"""A program as a graph laid out by layer, from the input at the top to the output at the bottom."""

import itertools
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from rich.cells import cell_len

from tprog.errors import counted
from tprog.program import POSITIONS, TOKENS, Operation, Program, Readout
from tprog.view.operations import caption_of
from tprog.view.stages import Kind, StreamStage, stages_of
from tprog.view.wording import shortened, visible

NODE_HEIGHT = 40
_HALF = NODE_HEIGHT / 2
_MARGIN = 78  # for the stages' titles
_CHARACTER = 7.3
_WIRE = 7
_NODE_GAP = 12
_MOST_READOUT_EDGES = 6

Point = tuple[float, float]
_Item = str | None
"""A variable, or None for the output."""


@dataclass(frozen=True)
class Node:
    variable: _Item
    kind: Kind
    label: str
    caption: str
    description: str
    x: float  # of the centre
    y: float
    width: float


@dataclass(frozen=True)
class Edge:
    """Each of `curves` is the four points of a cubic curve between two rows. Vertical lines join them."""

    source: str
    target: _Item
    carries: bool  # false where the target only selects by the source
    curves: list[list[Point]]


@dataclass(frozen=True)
class CircuitDiagram:
    stages: list[tuple[StreamStage, float]]  # each with the height of its row
    nodes: list[Node]
    edges: list[Edge]
    width: float
    height: float


def circuit_of(program: Program) -> CircuitDiagram:
    """The graph with its coordinates, in pixels, for SVG and Matplotlib alike."""
    stages = [*stages_of(program), StreamStage("output", -1, ())]
    operations = {operation.name: operation for operation in program.operations}
    # These are marked, in place of an edge from each.
    scored = program.output_variables if len(program.output_variables) > _MOST_READOUT_EDGES else ()
    reads: dict[_Item, tuple[str, ...]] = {name: operation.inputs for name, operation in operations.items()}
    reads |= {TOKENS: (), POSITIONS: (), None: () if scored else program.output_variables}
    row_of: dict[_Item, int] = {name: row for row, stage in enumerate(stages) for name in stage.variables}
    row_of[None] = len(stages) - 1
    words = {name: _words(program, name, operations.get(name or ""), scored) for name in row_of}
    widths = {name: max(_CHARACTER * cell_len(a), 6 * len(b), 40) + 18 for name, (a, b, _) in words.items()}
    places, span = _arrange(reads, row_of, widths)
    pitch = NODE_HEIGHT + (30 if len(row_of) <= 14 else 58)
    heights = [_HALF + 8 + row * pitch for row in range(len(stages))]
    nodes = [
        Node(name, stages[row].kind, *words[name], places[row][name], heights[row], widths[name])
        for name, row in row_of.items()
    ]
    edges = []
    for target, sources in reads.items():
        last = row_of[target]
        for port, source in enumerate(sorted(sources, key=lambda name: places[last - 1][name])):
            across = [places[row][source] for row in range(row_of[source], last)]
            across.append(places[last][target] + (port - (len(sources) - 1) / 2) * min(14, 44 / len(sources)))
            curves = []
            for y, (upper, lower) in zip(heights[row_of[source] :], itertools.pairwise(across)):
                middle = y + pitch / 2
                curves.append([(upper, y + _HALF), (upper, middle), (lower, middle), (lower, y + pitch - _HALF)])
            carries = target is None or any(r.carried for r in operations[target].reads if r.variable == source)
            edges.append(Edge(source, target, carries, curves))
    return CircuitDiagram(list(zip(stages, heights)), nodes, edges, _MARGIN + span + 8, heights[-1] + _HALF + 8)


def _words(program: Program, name: _Item, operation: Operation | None, scored: tuple[str, ...]) -> tuple[str, str, str]:
    """A node's label, its caption and its longer description."""
    if name is None:
        if not isinstance(program.output, Readout):
            return "return", "", f"the output is {visible(program.output)}"
        variables = counted(len(program.output_variables), "variable")
        caption = f"scores the {variables} marked Σ" if scored else "readout"
        return "return", caption, f"the class with the highest score, from {variables}"
    caption = (caption_of(operation).kind if operation else "") + " Σ" * (name in scored)
    description = f"{visible(name)}: {caption_of(operation).text}" if operation else name
    return shortened(visible(name), 28), caption.strip(), description


def _arrange(
    reads: dict[_Item, tuple[str, ...]], row_of: dict[_Item, int], widths: dict[_Item, float]
) -> tuple[list[dict[_Item, float]], float]:
    """Where each row has its nodes, and the wires of the variables that pass through it on their way down."""
    needed_until = dict(row_of)
    for target, sources in reads.items():
        for source in sources:
            needed_until[source] = max(needed_until[source], row_of[target] - 1)
    rows = [
        {name: widths[name] + _NODE_GAP if row_of[name] == row else _WIRE for name in row_of
         if row_of[name] <= row <= needed_until[name]}
        for row in range(row_of[None] + 1)
    ]  # fmt: skip
    span = max(sum(row.values()) for row in rows) + 24
    places: list[dict[_Item, float]] = []
    for row, rooms in enumerate(rows):
        above = [(name, reads[name] if row_of[name] == row else (name,)) for name in rooms]
        wishes = {name: fmean([places[-1][s] for s in sources] or [_MARGIN + span / 2]) for name, sources in above}
        places.append(_spread(wishes, rooms, span))
    return places, span


def _spread(wishes: dict[_Item, float], rooms: dict[_Item, float], span: float) -> dict[_Item, float]:
    """Centres near to those wished for, without overlap: halfway between pushing neighbours right, and left."""
    names = sorted(wishes, key=wishes.__getitem__)
    wished, widths = np.array([(wishes[name], rooms[name]) for name in names]).T
    packed = widths.cumsum() - widths / 2
    shifts = np.clip(wished - packed, _MARGIN, _MARGIN + span - widths.sum())
    shifts = (np.maximum.accumulate(shifts) + np.minimum.accumulate(shifts[::-1])[::-1]) / 2
    return dict(zip(names, (packed + shifts).round(1).tolist()))
