"""The operators that move a list's items, work within its runs, or filter it by a common test.

Those filters are macros of `filter`. They name their list only once, so an enumerator reaches them sooner.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tprog import program as p
from tprog.program import Constant, Expression, call
from tprog.program.expressions import Comparison
from tprog.search.language.arithmetic import has_parity
from tprog.search.language.counts import for_each_packed
from tprog.search.language.draft import POSITION, ZERO, choose, every, minus, plus
from tprog.search.language.slices import sorted_by, step
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, first_positions, frame_of


def _keeping(test: Callable[..., Expression]) -> Callable[..., Written]:
    return lambda w, x, *others: w.kept(x, test(x.value, *(other.value for other in others)))


def _every(w: Writer, x: Written, n: Written) -> Written:
    """Every n-th item, from the first on."""
    return w.kept(x, call("==", call("%", minus(w.place(x), 1), n.value), ZERO))


def cycled(w: Writer, x: Written, index: Expression) -> Expression:
    return w.at(x, plus(call("%", minus(index, 1), w.length(x)), 1))


def _rotate(sign: int, w: Writer, x: Written, n: Written) -> Written:
    value = cycled(w, x, plus(POSITION, n.value, sign))
    return Written(value, x.frame if frame_of(x).is_packed else first_positions(w.length(x)))


def _moved(w: Writer, x: Written, source: Expression) -> Expression:
    """0 moves in from outside."""
    moved = w.at(marked := w.marked(x), source)
    return choose(call("==", moved, Constant(p.BLANK if marked.start is None else marked.start)), ZERO, moved)


def _reflect(w: Writer, x: Written, centre: Written) -> Expression:
    return _moved(w, x, minus(call("*", Constant(2), centre.value), POSITION))


def _window_sum(w: Writer, x: Written, n: Written) -> Expression:
    return w.total(every(w.where(POSITION, "<="), w.where(POSITION, ">", minus(POSITION, n.value))), x.value)


def _at_nearest_flag(side: Comparison, w: Writer, x: Written, flags: Written) -> Written:
    """Or 0, if there is none on that side."""
    x, flags = w.aligned(*map(w.in_order, w.aligned(x, flags)))
    return Written(w.nearest(choose(call(">", POSITION, ZERO), x.value, ZERO), flags, side, x.value), x.frame)


def _reorder_runs(place: Callable[..., Expression], w: Writer, x: Written, keys: Written) -> Written:
    x, keys = w.aligned(x, keys, packed=True)
    before = w.before_run(keys)
    return w.reordered(x, plus(before, place(w, x, w.where(before, "=="))))


def _run_sum(w: Writer, x: Written, keys: Written) -> Written:
    x, keys = w.aligned(x, keys, packed=True)
    return Written(w.total(w.where(w.before_run(keys), "=="), x.value), x.frame)


def _occurrences(w: Writer, x: Written, wanted: Written) -> Written:
    """How often each wanted item, or one value, occurs in the list."""
    x, wanted = w.comparable(x, wanted)
    count = w.total(w.where(x.value, "==", wanted.value), frame_of(x).present)
    return replace(wanted, value=count, start=None, masked=False)


KEEP_ABOVE = step("keep_above", {"Oo>O": 5}, _keeping(partial(call, ">")))
KEEP_BELOW = step("keep_below", {"Oo>O": 5}, _keeping(partial(call, "<")))
WITHOUT = step("without", {"Vv>V": 4}, _keeping(partial(call, "!=")))
EVERY = step("every", {"Vn>V": 5}, _every)
KEEP_ODD = step("keep_odd", {"N>N": 6}, _keeping(partial(has_parity, 1)))
KEEP_EVEN = step("keep_even", {"N>N": 6}, _keeping(partial(has_parity, 0)))
SORT_BY = Operator("sort_by", {"VN>V": 4, "VF>V": 6}, partial(sorted_by, "<"))
SORT_BY_FALLING = Operator("sort_by_falling", {"VN>V": 6}, partial(sorted_by, ">"))
ROTATE = step("rotate", {"Vn>V": 4}, partial(_rotate, 1))
ROTATE_RIGHT = step("rotate_right", {"Vn>V": 4}, partial(_rotate, -1))
SHIFT = for_each_packed("shift", {"Vn>V": 4}, lambda w, x, n: _moved(w, x, minus(POSITION, n.value)))
SHIFT_LEFT = for_each_packed("shift_left", {"Vn>V": 4}, lambda w, x, n: _moved(w, x, plus(POSITION, n.value)))
REFLECT = for_each_packed("reflect", {"Vn>V": 5}, _reflect)
WINDOW_SUM = for_each_packed("window_sum", {"Nn>N": 6, "Fn>N": 7}, _window_sum)
LATEST = Operator("latest", {"VF>V": 4}, partial(_at_nearest_flag, "<"))
SOONEST = Operator("soonest", {"VF>V": 5}, partial(_at_nearest_flag, ">"))
REVERSE_RUNS = Operator(
    "reverse_runs",
    {"VF>V": 5, "VN>V": 7},
    partial(_reorder_runs, lambda w, x, run: w.total(every(run, w.where(POSITION, ">=")))),
)
SORT_RUNS = Operator("sort_runs", {"OF>O": 6}, partial(_reorder_runs, lambda w, x, run: w.rank(x, "<", run)))
RUN_SUM = Operator("run_sum", {"NF>N": 7, "NN>N": 8}, _run_sum)
OCCURRENCES = Operator("occurrences", {"Vv>n": 4, "VV>N": 5}, _occurrences)
