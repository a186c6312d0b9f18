"""The operators with which a generator finds its way. Its `x` is the prompt, `END`, and what it has written."""

from functools import partial

from tprog import program as p
from tprog.program import Constant, Expression, call
from tprog.search.language.draft import POSITION, TRUE, ZERO, both, choose, minus, plus
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written


def _end(w: Writer) -> Expression:
    """The position of `END`, and 0 before it."""
    return w.copy(w.flagged(call("==", w.input.value, Constant(p.END))), POSITION)


def _read(backward: bool, w: Writer, values: Written, kept: Written | None = None) -> Written:
    """At each step the next of the prompt's values, or of those that are kept, and then a mark."""
    written, in_prompt = minus(POSITION, _end(w)), call("==", _end(w), ZERO)
    flag = both(kept.value if kept else TRUE, in_prompt)
    count = w.total(p.EVERYTHING, flag) if kept else minus(_end(w), 1)
    keys = choose(flag, count, Constant(p.BLANK)) if kept else POSITION
    # Position 0 and `END` lie just beyond the prompt, where the tokens are marks already.
    is_marked = values.value == w.input.value or kept or backward
    source = w.starting_with(p.START, values.value) if is_marked else choose(in_prompt, values.value, Constant(p.END))
    step = minus(count, written) if backward else plus(written, 1)
    return Written(w.copy(w.where(keys, "==", step), source), values.frame)


END_PLACE = Operator("end", {}, lambda w: Written(_end(w), w.input.frame))
READ = Operator("read", {}, partial(_read, False))
READ_BACKWARD = Operator("read_backward", {}, partial(_read, True))
