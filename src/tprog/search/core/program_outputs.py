"""Running a `Program` on a grid, by the interpreter, without a detour through tokens."""

import numpy as np

from tprog.program import BLANK as BLANK_VALUE
from tprog.program import Mark, Program
from tprog.program.columns import Column
from tprog.program.interpreter import Batch, execute
from tprog.search.core.codes import BLANK, LAST_SYMBOL, PAD, Codes, distinct
from tprog.search.core.corpus import Corpus
from tprog.search.core.grid import Grid

_PAIRS_AT_A_TIME = 1 << 20


def outputs_on(program: Program, grid: Grid, corpus: Corpus) -> Codes:
    """The outputs as the grid's target spells them, whatever the program's own layout. Cut ones end in a stranger."""
    layout, lengths = program.layout, grid.has_token.sum(axis=0)
    if layout.generates:
        batch = Batch(layout, _column(grid.tokens.T, corpus), grid.is_input.sum(axis=0), lengths + 2)
        return np.where(grid.target == PAD, np.int16(PAD), _output(program, batch, corpus).T).copy()
    outputs = np.where(grid.target == PAD, np.int16(PAD), np.int16(BLANK))
    order, done = np.argsort(-lengths, kind="stable"), 0
    while done < len(order):
        size = layout.size(int(lengths[order[done]]))
        chosen = order[done : (done := done + max(1, _PAIRS_AT_A_TIME // size**2))]
        written = _slots(program, grid.tokens[:size, chosen].T, size, corpus)
        example, slot = np.nonzero(written > BLANK)
        if corpus.labelled:
            outputs[corpus.layout.stretch * lengths[chosen[example]] + corpus.layout.extra, chosen[example]] = written[
                example, slot
            ]
            continue
        place = np.cumsum(written > BLANK, axis=1)[example, slot]
        room = (grid.target[:, chosen] != PAD).sum(axis=0)[example]
        outputs[np.minimum(place, room), chosen[example]] = np.where(place > room, LAST_SYMBOL, written[example, slot])
    return outputs


def _slots(program: Program, tokens: Codes, size: int, corpus: Corpus) -> Codes:
    """[example, position]: the output where it is read, and `BLANK` elsewhere."""
    layout, lengths = program.layout, (tokens > BLANK).sum(axis=1)
    padded = np.full((len(tokens), size), BLANK, dtype=np.int16)
    padded[:, : tokens.shape[1]] = tokens
    slots = layout.stretch * lengths + layout.extra
    batch = Batch(layout, _column(padded, corpus), lengths, 1 + slots)
    written = _output(program, batch, corpus)
    return np.where(np.arange(size) == slots[:, None] if corpus.labelled else batch.slot_mask, written, np.int16(BLANK))


def _column(tokens: Codes, corpus: Corpus) -> Column:
    codes, index, _ = distinct(np.where(tokens == PAD, np.int16(BLANK), tokens).ravel())
    return Column(index.reshape(tokens.shape), tuple(map(corpus.codebook.value, codes.tolist())))


def _output(program: Program, batch: Batch, corpus: Corpus) -> Codes:
    output = execute(program.operations, batch)[str(program.output)]
    values = (BLANK_VALUE if isinstance(value, Mark) else value for value in output.values)
    return np.array(list(map(corpus.codebook.code, values)), dtype=np.int16)[output.codes]
