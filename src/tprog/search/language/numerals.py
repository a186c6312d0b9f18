"""The operators that write numerals as one does on paper: one above the other, with zeros where one is shorter.

Each gives a value for every output slot. The numerals are lined up at the left, or at the right.
"""

from functools import partial

from tprog import program as p
from tprog.program import Constant, Expression, call
from tprog.search.language.draft import POSITION, TRUE, ZERO, choose, plus
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Frame, Writer, Written, frame_of

_SLOTS = Frame(TRUE, POSITION, POSITION)
_on_slots = partial(Operator, signatures={}, room=lambda term, rooms, limits: limits.slots)


def _lined_up(at_right: bool, is_second: bool, w: Writer, digits: Written, sign: Written | None = None) -> Written:
    """The numeral before or after the sign, or without one the whole input."""

    def moved(value: Expression, direction: int, over: Expression, more: int = 0) -> Expression:
        return w.copy(
            w.where(POSITION, "==", plus(plus(POSITION, more), w.total(p.EVERYTHING, over), direction)), value
        )

    value, present = digits.value, frame_of(w.input).present
    if sign:
        past = w.total(w.where(POSITION, "<="), call("==", w.input.value, sign.value))
        value = choose(past, value, ZERO) if is_second else choose(past, ZERO, value)
        if at_right != is_second:
            return Written(moved(value, -1, past) if at_right else moved(value, 1, call("not", past), 1), _SLOTS)
    return Written(moved(value, -1, call("not", present)) if at_right and present != TRUE else value, _SLOTS)


def _trimmed(at_right: bool, w: Writer, digits: Written) -> Written:
    """Without the zeros at the far end, but with one for the number zero."""
    begun = w.total(w.where(POSITION, "<=" if at_right else ">="), digits.value)
    is_units = call("==", POSITION, w.total(p.EVERYTHING) if at_right else Constant(1))
    return w.kept(digits, call("or", begun, is_units))


FIRST_AT_LEFT, SECOND_AT_LEFT, FIRST_AT_RIGHT, SECOND_AT_RIGHT = (
    _on_slots(f"{which}_at_{side}", lower=partial(_lined_up, side == "right", which == "second"))
    for side in ("left", "right")
    for which in ("first", "second")
)
TRIM_LEFT = Operator("trim_left", {}, partial(_trimmed, True))
TRIM_RIGHT = Operator("trim_right", {}, partial(_trimmed, False))
