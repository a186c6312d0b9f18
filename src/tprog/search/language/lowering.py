"""Writes a term as a `Program`, whose heads, maps and scans are all that an operator comes down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tprog import program as p
from tprog.program import Constant, Layout, Program, Value, call
from tprog.program.interpreter import execute, make_batch
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.search.language.draft import ZERO, choose
from tprog.search.language.room import Limits, Room, rooms_of, shown_whole, with_slots
from tprog.search.language.terms import Term
from tprog.search.language.writer import Writer


@dataclass(frozen=True)
class Lowering:
    """`blank` is a program without operations, whose layout is that of a column. `Writer` describes the functions."""

    blank: Program
    limits: Limits
    value: Callable[[int], Value]
    has_marks: Callable[[Term, int], bool]

    def __call__(self, term: Term) -> Program:
        """Raises `TprogError` if the term's types are wrong, as in a sum of symbols, or if it is too large."""
        if term.is_column:
            return replace(self.blank, **self._written(term, self.blank.layout, []))
        rooms = rooms_of(term, self.limits)
        open_ended = [part for part, room in rooms.items() if room.is_open]
        needed = [*rooms.values(), *[Room(0, 1)] * term.is_single]
        layout, bare = (with_slots(self.blank.layout, needed, shortest) for shortest in (1, 0))
        program = replace(self.blank, layout=layout, **self._written(term, layout, open_ended))
        if not bare.extra:
            return program
        written = self._written(term, bare, open_ended)
        values = execute(written["operations"], make_batch(bare, [[]]))[written["output"]].row(0)
        slots = map(spell, values[-1 if layout.gives_label else 1 :])
        return replace(program, layout=replace(layout, when_empty=tuple(token for token in slots if token is not None)))

    def _written(self, term: Term, layout: Layout, open_ended: Sequence[Term]) -> dict[str, Any]:
        """The operations and the output. If a list overflows unseen, the output shows that as the layout says."""
        w = Writer(term, layout, self.value, self.has_marks)
        result = w.write(term)
        if term.is_column or layout.gives_label:
            value, overflowing, shown = w.item(result).value if result.frame else result.value, Constant(p.BLANK), set()
        else:
            value, overflowing, shown = w.masked(w.in_order(result)), ZERO, shown_whole(term)
        for hidden in (part for part in open_ended if part not in shown):
            value = choose(call(">=", w.length(w.write(hidden)), w.total(p.EVERYTHING)), overflowing, value)
        output = w.name(value)
        return {"operations": needed_operations(w.operations, [output]), "output": output}
