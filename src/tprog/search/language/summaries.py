"""The operators that give a single value for a list."""

from functools import partial

from tprog import program as p
from tprog.program import call
from tprog.program.expressions import Comparison
from tprog.search.language.draft import ZERO, both
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, frame_of, single
from tprog.search.term_types import FLAG


def _sum(w: Writer, x: Written) -> Written:
    return single(w.total(p.EVERYTHING, w.holding(x) if w.term.arguments[0].item_type == FLAG else w.masked(x)))


def _extreme(beats: Comparison, w: Writer, x: Written) -> Written:
    is_extreme = w.has_none(x, beats)
    source = w.marked(x) if frame_of(x).may_be_empty and x.start is None else x
    return single(w.copy(w.flagged(both(frame_of(x).present, is_extreme)), source.value))


def _mode(w: Writer, x: Written) -> Written:
    """The first of the commonest items."""
    return w.item(w.reordered(x, w.rank(Written(w.count(x, "=="), x.frame), ">")))


def _places(w: Writer, flags: Written) -> Written:
    return w.kept(Written(w.place(flags), flags.frame), flags.value)


def _all(w: Writer, x: Written) -> Written:
    return single(call("==", w.total(p.EVERYTHING, both(frame_of(x).present, call("not", x.value))), ZERO))


FIRST = Operator("first", {"V>v": 2}, Writer.item, picks=True)
LAST = Operator("last", {"V>v": 3}, lambda w, x: w.item(x, w.length(x)), picks=True)
LENGTH = Operator("length", {"V>n": 2}, lambda w, x: single(w.length(x)))
SUM = Operator("sum", {"N>n": 3, "F>n": 3}, _sum)
MAX = Operator("max", {"O>o": 3}, partial(_extreme, ">"), picks=True)
MIN = Operator("min", {"O>o": 3}, partial(_extreme, "<"), picks=True)
MODE = Operator("mode", {"V>v": 5}, _mode, picks=True)
FIND = Operator("find", {"F>n": 3}, lambda w, x: w.item(_places(w, x)), is_partial=True)
FIND_LAST = Operator("find_last", {"F>n": 4}, lambda w, x: LAST.lower(w, _places(w, x)), is_partial=True)
ANY = Operator("any", {"F>f": 3}, lambda w, x: single(call(">", w.total(p.EVERYTHING, w.holding(x)), ZERO)))
ALL = Operator("all", {"F>f": 4}, _all)
