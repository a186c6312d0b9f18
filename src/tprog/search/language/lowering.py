"""Writes a term as a `Program`, whose heads, maps and scans are all that an operator comes down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tprog import program as p
from tprog.program import Constant, Layout, Program, Value, call
from tprog.program.interpreter import execute, make_batch
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.search.language.draft import TRUE, ZERO, choose
from tprog.search.language.room import Limits, Room, rooms_of, shown_whole, with_slots
from tprog.search.language.summaries import LAST
from tprog.search.language.terms import Operator, Term
from tprog.search.language.writer import Writer, Written, frame_of, single


def _own_last(w: Writer, x: Written) -> Written:
    frame = frame_of(x)
    return single(x.value) if frame.is_packed and frame.present == TRUE else LAST.lower(w, x)


_OWN_LAST = Operator("own_last", {}, _own_last)


def _at_last_slot(term: Term) -> Term:
    """A label is read at the last slot. So a formula of last items needs no head to fetch them."""
    if term.op is LAST:
        return replace(term, op=_OWN_LAST)
    is_formula = term.is_single and (term.op.formula or term.table)
    return replace(term, arguments=tuple(map(_at_last_slot, term.arguments))) if is_formula else term


@dataclass(frozen=True)
class Lowering:
    """`blank` is a program without operations, in the data's layout. `value` gives a code's value."""

    blank: Program
    limits: Limits
    value: Callable[[int], Value]

    def __call__(self, term: Term) -> Program:
        """Raises `TprogError` if the term's types are wrong, as in a sum of symbols, or if it is too large."""
        if self.blank.layout.generates:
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
        w = Writer(term := _at_last_slot(term) if layout.gives_label else term, layout, self.value)
        result = w.write(term)
        if layout.gives_label:
            value, overflowing, shown = w.item(result).value if result.frame else result.value, Constant(p.BLANK), set()
        else:
            value, overflowing, shown = w.masked(w.in_order(result)), ZERO, shown_whole(term)
        for hidden in (part for part in open_ended if part not in shown):
            value = choose(call(">=", w.length(w.write(hidden)), w.total(p.EVERYTHING)), overflowing, value)
        output = w.name(value)
        return {"operations": needed_operations(w.operations, [output]), "output": output}
