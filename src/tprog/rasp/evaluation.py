"""Running an expression or a selector on one example, through the interpreter."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich.cells import cell_len

from tprog.errors import TprogError, printable
from tprog.notebook import Drawable
from tprog.program import TOKENS, Copy, Layout, Mark, Program
from tprog.program.interpreter import closest_keys, execute, make_batch, matching_keys, output_column
from tprog.program.program import Tokens
from tprog.program.values import token_of, value_of
from tprog.rasp.lowering import Cells, Lowering, refusing_deep_nesting
from tprog.rasp.nodes import ExpressionTree, SelectorTree


@dataclass(frozen=True, repr=False)
class SelectorGrid(Drawable):
    """`rows[query][key]` is true where the selector matches."""

    keys: list[str]
    queries: list[str]
    rows: list[list[bool]]

    def __repr__(self) -> str:
        lines = [["", *self.keys]]
        lines += [[query, *("1" if on else "." for on in row)] for query, row in zip(self.queries, self.rows)]
        cells = [[printable(cell) for cell in line] for line in lines]
        widths = [max(map(cell_len, column)) for column in zip(*cells)]
        return "\n".join(" ".join(" " * (n - cell_len(cell)) + cell for cell, n in zip(line, widths)) for line in cells)


@refusing_deep_nesting()
def values_on(expression: ExpressionTree, tokens: Tokens | str) -> list[Any]:
    """The value at each output slot, with None for marks."""
    if not (example := _read(tokens)):
        return []
    layout = expression.layout or Layout()
    if layout.generates:
        raise TprogError("A generator reads back what it writes, so it runs as a program. Use rasp.to_program first.")
    lowering = lowering_for(example, layout)
    output, lowered = lowering.output(expression)
    program, batch = lowering.program(output), make_batch(layout, [example])
    lowering.translation(program).check([example])
    slots = output_column(output, execute(program.operations, batch), batch).row(0)[1 : layout.slots(len(example)) + 1]
    values = [None if isinstance(value, Mark) else lowered.shown(value) for value in slots]
    layout.refuse_overflow([None if value is None else "" for value in values])
    return values[-1:] if layout.gives_label else values


def grid_on(selector: SelectorTree, tokens: Tokens | str) -> SelectorGrid:
    if not (example := _read(tokens)):
        return SelectorGrid([], [], [])
    lowering = lowering_for(example, Layout())
    head = Copy("a selector", lowering.selector(selector), TOKENS, selector.sees_start)
    program, batch = lowering.program(), make_batch(Layout(), [example])
    program = replace(program, operations=(*program.operations, head))
    lowering.translation(program).check([example])
    matches = matching_keys(head, execute(program.operations, batch), batch)
    if selector.closest:
        matches &= closest_keys(matches)[:, :, None] == range(len(example) + 1)
    labels = [str(token) for token in example]
    first = int(not selector.sees_start)
    return SelectorGrid([Mark.START.value, *labels][first:], labels, matches[0, 1:, first:].tolist())


def _read(tokens: Tokens | str) -> list[str | int]:
    """A whole float is its integer, as in a tensor of tokens."""
    items = [token.tolist() if hasattr(token, "tolist") else token for token in tokens]
    return [value_of(token_of(int(item) if isinstance(item, float) and item.is_integer() else item)) for item in items]


def lowering_for(example: Sequence[str | int], layout: Layout) -> Lowering:
    """A lowering that calls Python functions on just the values that this example gives them."""

    def cells(program: Program, names: Sequence[str], same_position: bool) -> Cells:
        columns = execute(program.operations, make_batch(layout, [example]))
        rows = [columns[name].row(0) for name in names]
        if same_position:
            return {tuple(row[at] for row in rows): at > 0 for at in range(layout.size(len(example)))}
        every = dict.fromkeys(itertools.product(*map(dict.fromkeys, rows)), False)
        return every | dict.fromkeys(itertools.product(*(dict.fromkeys(row[1:]) for row in rows)), True)

    return Lowering(Program((), TOKENS, tuple(dict.fromkeys(example)), len(example)), layout, cells, {})
