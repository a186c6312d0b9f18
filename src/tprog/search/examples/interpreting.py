"""Running a `Program` on a grid, by the interpreter, without a detour through tokens."""

from collections.abc import Iterator

import numpy as np

from tprog.program import Program
from tprog.program.columns import Column
from tprog.program.interpreter import Batch, execute
from tprog.search.codes import BLANK, LAST_SYMBOL, PAD, Codebook, Codes, Indices, distinct
from tprog.search.examples.grid import Grid

_PAIRS_AT_A_TIME = 1 << 20


def outputs_on(program: Program, grid: Grid, codebook: Codebook) -> Codes:
    """A list's outputs as the grid's target spells them, whatever its own layout. Cut ones end in a stranger."""
    layout, lengths = program.layout, grid.has_token.sum(axis=0)
    outputs = np.where(grid.target == PAD, np.int16(PAD), np.int16(BLANK))
    for chosen, values in _batches(program, grid, codebook):
        slots, position = layout.stretch * lengths[chosen, None] + layout.extra, np.arange(values.shape[1])
        is_written = (values > BLANK) & (position <= slots) & (position >= (slots if layout.gives_label else 1))
        example, slot = np.nonzero(is_written)
        last = grid.size - 1 - (grid.target[::-1, chosen] != PAD).argmax(axis=0)[example]
        place = last if layout.gives_label else np.cumsum(is_written, axis=1)[example, slot]
        outputs[np.minimum(place, last), chosen[example]] = np.where(place > last, LAST_SYMBOL, values[example, slot])
    return outputs


def column_on(program: Program, grid: Grid, codebook: Codebook) -> Codes:
    """The output variable at every position, marks included, for a program that has the grid's layout."""
    column = np.full_like(grid.tokens, BLANK)
    for chosen, values in _batches(program, grid, codebook):
        column[: values.shape[1], chosen] = values.T[: grid.size]
    return column


def _batches(program: Program, grid: Grid, codebook: Codebook) -> Iterator[tuple[Indices, Codes]]:
    """Examples of similar lengths, and the output variable on them as [example, position]."""
    layout, lengths = program.layout, grid.is_input.sum(axis=0)
    sizes = (grid.tokens != PAD).sum(axis=0) if layout.generates else np.array(list(map(layout.size, lengths)))
    order, done = np.argsort(-sizes, kind="stable"), 0
    while done < len(order):
        size = int(sizes[order[done]])
        chosen = order[done : (done := done + max(1, _PAIRS_AT_A_TIME // size**2))]
        tokens = np.full((len(chosen), size), BLANK, dtype=np.int16)
        tokens[:, : grid.size] = np.where(grid.tokens[:size, chosen] == PAD, BLANK, grid.tokens[:size, chosen]).T
        codes, index, _ = distinct(tokens.ravel())
        column = Column(index.reshape(tokens.shape), tuple(map(codebook.value, codes.tolist())))
        output = execute(program.operations, Batch(layout, column, lengths[chosen], sizes[chosen]))[str(program.output)]
        yield chosen, np.array(list(map(codebook.code, output.values)), dtype=np.int16)[output.codes]
