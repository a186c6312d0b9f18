"""The commonest operators from a list to some of its items, or to all in another order."""

from dataclasses import replace
from functools import partial

from tprog.program import call
from tprog.program.expressions import Comparison
from tprog.search.language.draft import minus
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, frame_of


def sorted_by(ahead: Comparison, w: Writer, x: Written, keys: Written | None = None) -> Written:
    x, keys = w.aligned(x, keys or x)
    return w.reordered(x, w.rank(keys, ahead))


def _runs(w: Writer, x: Written) -> Written:
    """One item for each run of equal ones."""
    return w.kept(x := w.packed(x), w.run_starts(x))


def _take(w: Writer, x: Written, n: Written) -> Written:
    return w.kept(x, call("<=", w.place(x), n.value), w.place(x))


def _drop(w: Writer, x: Written, n: Written) -> Written:
    return w.kept(x, call(">", w.place(x), n.value), minus(w.place(x), n.value))


def _take_last(w: Writer, x: Written, n: Written) -> Written:
    return w.kept(x, call("<=", w.place_from_end(x), n.value))


def _drop_last(w: Writer, x: Written, n: Written) -> Written:
    return w.kept(x, call(">", w.place_from_end(x), n.value), frame_of(x).place)


def _gather(w: Writer, x: Written, indices: Written) -> Written:
    """The items at some indices, or at one."""
    return replace(indices, value=w.at_or_missing(x, indices.value), start=None, masked=False)


def _filter(w: Writer, x: Written, flags: Written) -> Written:
    x, flags = w.aligned(x, flags)
    return w.kept(x, flags.value)


step = partial(Operator, is_step=True)

REVERSE = step("reverse", {"V>V": 3}, lambda w, x: w.reordered(x, w.place_from_end(x)), keeps_all=True)
SORT = step("sort", {"O>O": 3}, partial(sorted_by, "<"), keeps_all=True)
UNIQUE = step("unique", {"V>V": 4}, lambda w, x: w.kept(x, w.has_none(x, "==", "<")))
RUNS = step("runs", {"V>V": 5}, _runs)
TAKE = step("take", {"Vn>V": 2}, _take)
DROP = step("drop", {"Vn>V": 2}, _drop)
TAKE_LAST = step("take_last", {"Vn>V": 4}, _take_last)
DROP_LAST = step("drop_last", {"Vn>V": 3}, _drop_last)
GATHER = Operator("gather", {"Vn>v": 1, "VN>V": 5}, _gather, is_partial=True)
FILTER = Operator("filter", {"VF>V": 2}, _filter)
