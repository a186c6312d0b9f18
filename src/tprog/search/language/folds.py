"""The operators that carry a state along a list, by a fixed formula. Solvers fit other scans as templates."""

from collections.abc import Callable

from tprog import program as p
from tprog.program import Expression, Variable, call
from tprog.program.states import STATE
from tprog.search.language.draft import POSITION, TRUE, choose, plus
from tprog.search.language.slices import REVERSE
from tprog.search.language.summaries import LAST
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Frame, Writer, Written, frame_of


def fold(w: Writer, x: Written, step: Callable[[Expression], Expression], initial: int) -> Written:
    """The state after each item. `step` gives the next state from `STATE` and an item."""
    x = w.in_order(x)
    transition = choose(frame_of(x).present, step(Variable(w.name(x.value))), STATE)
    return Written(Variable(w.add(p.Scan("", (transition,), (initial,)))), x.frame)


def _number(w: Writer, digits: Written, base: Written) -> Written:
    return LAST.lower(w, fold(w, digits, lambda digit: plus(call("*", base.value, STATE), digit), 0))


def _digits(w: Writer, number: Written, base: Written) -> Written:
    power = Variable(w.add(p.Scan("", (call("*", base.value, STATE),), (1,))))
    shifted = Variable(w.name(call("//", call("*", base.value, number.value), power)))
    units_first = Frame(call("or", shifted, call("==", POSITION, TRUE)), POSITION, POSITION)
    return REVERSE.lower(w, Written(call("%", shifted, base.value), units_first))


PRODUCT_SO_FAR = Operator("product_so_far", {"N>N": 7}, lambda w, x: fold(w, x, lambda n: call("*", STATE, n), 1))
NUMBER_OF = Operator("number", {}, _number)
DIGITS = Operator("digits", {}, _digits, room=lambda term, rooms, limits: limits.slots._replace(is_open=True))
