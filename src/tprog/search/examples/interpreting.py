"""Running a `Program` on lists of codes, by the interpreter, without a detour through tokens."""

from collections.abc import Callable

import numpy as np

from tprog.program import Layout, Program, Value
from tprog.program.columns import Column
from tprog.program.interpreter import Batch, execute
from tprog.program.kinds import misfit, require
from tprog.search.codes import BLANK, END, START, Codebook, distinct
from tprog.search.examples.lists import Lists

_PAIRS_AT_A_TIME = 1 << 20


def interpreted(program: Program, inputs: Lists, codebook: Codebook, code: Callable[[Value], int]) -> Lists:
    """What it gives at each output slot, marks included. A generator gives a value at each position."""
    layout, order, done = program.layout, np.argsort(-inputs.lengths, kind="stable"), 0
    ends = layout.end_marker and not layout.generates
    slots = layout.stretch * inputs.lengths + layout.extra
    sizes, items = 1 + np.maximum(slots, inputs.lengths + ends), [inputs.items[:0]]
    while done < len(order):
        position = np.arange(sizes[order[done]])
        chosen = order[done : (done := done + max(1, _PAIRS_AT_A_TIME // len(position) ** 2))]
        tokens, last = inputs.at(chosen[:, None], position - 1), slots[chosen, None]
        tokens[:, 0], tokens[ends & (position == 1 + inputs.lengths[chosen, None])] = START, END
        codes, index, _ = distinct(tokens.ravel())
        column = Column(index.reshape(tokens.shape), tuple(map(codebook.value, codes.tolist())))
        if program.vocabulary is None:
            read = [value for value in column.values if isinstance(value, str | int)]
            require(misfit(read, program.token_kinds) is None, "it does not take these tokens")
        batch = Batch(layout, column, inputs.lengths[chosen], sizes[chosen])
        output = execute(program.operations, batch)[str(program.output)]
        is_read = (position >= (last if layout.gives_label else 1)) & (position <= last)
        items.append(np.array(list(map(code, output.values)), dtype=np.int16)[output.codes[is_read]])
    lengths = np.ones_like(slots) if layout.gives_label else slots[order]
    return Lists(lengths, np.concatenate(items), inputs.active).take(order.argsort())


def as_outputs(slots: Lists, layout: Layout) -> Lists:
    """As a target spells them: without marks, except that any mark is a generator's `END`."""
    is_token = slots.items > BLANK
    return slots.having(np.where(is_token, slots.items, END)) if layout.generates else slots.filtered(is_token)
