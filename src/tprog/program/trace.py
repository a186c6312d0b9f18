"""Everything that the interpreter computes for one input, as plain Python values."""

from dataclasses import dataclass

from tprog.notebook import Drawable
from tprog.program.generation import note_on_stop
from tprog.program.interpreter import (
    Slots,
    closest_keys,
    execute,
    make_batch,
    matching_keys,
    output_column,
    read_slots,
    readout_scores,
    term_scores,
)
from tprog.program.layout import NO_ROOM
from tprog.program.operations import TOKENS, Head, reads_one_key
from tprog.program.program import Program, Tokens
from tprog.program.readout import Readout
from tprog.program.values import END, Value, value_of

TRACED_LIMIT = 300


@dataclass(frozen=True)
class Attention:
    """For each query position, the keys that match, and those that the head reads."""

    matches: list[list[int]]
    reads: list[list[int]]


@dataclass(frozen=True)
class Trace(Drawable):
    """One run of a program, with every intermediate value."""

    program: Program
    variables: dict[str, list[Value]]  # by position, from position 0
    attention: dict[str, Attention]
    term_scores: list[list[list[int]]]  # [readout term, position, class]
    scores: list[list[int]]  # [position, class], with the bias; empty without a readout
    slots: Slots

    @property
    def input(self) -> list[Value]:
        """Its tokens, without marks or a completion."""
        row = self.variables[TOKENS]
        return [token for token in row[: row.index(END) if END in row else None] if isinstance(token, str | int)]

    @property
    def notes(self) -> list[str]:
        if self.program.layout.generates and len(self.slots) == TRACED_LIMIT and self.slots[-1] is not None:
            return [f"Only the first {TRACED_LIMIT} steps are traced. `tprog run` goes on."]
        if self.program.layout.overflows(self.slots):
            return [NO_ROOM]
        return note_on_stop(self.program, self.input, self.slots)


def trace(program: Program, tokens: Tokens | str, limit: int = TRACED_LIMIT) -> Trace:
    """A generator is causal, so the trace of its last step holds every step before it."""
    row: list[Value] = [*program.read(tokens)]
    completion = program.output_slots([list(map(str, row))], limit=limit)[0] if program.layout.generates else None
    if completion is not None:
        row += [END, *map(value_of, completion[:-1])]
    batch = make_batch(program.layout, [row])
    columns = execute(program.operations, batch)
    attention = {}
    for head in program.operations:
        if isinstance(head, Head):
            matrix = matching_keys(head, columns, batch)
            matches = [row.nonzero()[0].tolist() for row in matrix[0]]
            reads = closest_keys(matrix)[0, :, None].tolist() if reads_one_key(head) else matches
            attention[head.name] = Attention(matches, reads)
    terms, scores = [], []
    if isinstance(readout := program.output, Readout):
        classes = len(readout.classes)
        terms = [term_scores(term, columns[term.variable], classes)[0].tolist() for term in readout.terms]
        scores = readout_scores(readout, columns, batch)[0].tolist()
    variables = {name: column.row(0) for name, column in columns.items()}
    slots = read_slots(output_column(program.output, columns, batch), batch)[0]
    return Trace(program, variables, attention, terms, scores, slots if completion is None else completion)
