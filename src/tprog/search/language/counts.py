"""The operators that give a value for each item of a list: its counts, ranks, runs and neighbours."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import groupby
from typing import Any

from tprog.program import Constant, Expression, call
from tprog.program.expressions import Comparison, Function
from tprog.search.language.draft import POSITION, TRUE, ZERO, choose, minus, plus
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, frame_of


def for_each(
    name: str, signatures: Mapping[str, int], value: Callable[..., Expression], packed: bool = False, **more: Any
) -> Operator:
    """An operator with a value for each item. A `packed` one needs its items side by side."""
    framed = Writer.packed if packed else lambda w, x: x
    return Operator(name, signatures, lambda w, x, *rest: Written(value(w, x := framed(w, x), *rest), x.frame), **more)


for_each_packed = partial(for_each, packed=True)


def _sum_so_far(w: Writer, x: Written) -> Expression:
    return w.total(w.where(frame_of(x).order, "<="), w.masked(x))


def _extreme_so_far(beats: Comparison, w: Writer, x: Written) -> Written:
    x = w.in_order(x)
    return Written(w.nearest(x.value, Written(w.has_none(x, beats, "<"), x.frame), "<", x.value), x.frame)


def _any(scope: Comparison, w: Writer, x: Written) -> Expression:
    return call(">", w.total(w.where(frame_of(x).order, scope), w.holding(x)), ZERO)


def _unclosed(w: Writer, opens: Written) -> Expression:
    """Where flags open and other items close, as on a stack: the openings below which the depth never falls again."""
    depths = Written(_sum_so_far(w, Written(choose(opens.value, TRUE, Constant(-1)), opens.frame)), opens.frame)
    return call("and", opens.value, w.has_none(depths, "<", ">"))


def _number_runs(items: list[int]) -> list[int]:
    return [number for number, (_, run) in enumerate(groupby(items), 1) for _ in run]


def _of_neighbours(function: Function, w: Writer, x: Written) -> Expression:
    """Of the item and the two beside it."""
    before, after = (w.at_or_missing(x, plus(POSITION, step)) for step in (-1, 1))
    return call(function, call(function, x.value, before), after)


INDEX = for_each("index", {"V>N": 2}, Writer.place)
INDEX_FROM_END = for_each("index_from_end", {"V>N": 4}, Writer.place_from_end)
COUNT = for_each("count", {"V>N": 4}, lambda w, x: w.count(x, "=="))
COUNT_SO_FAR = for_each("count_so_far", {"V>N": 6}, lambda w, x: w.count(x, "==", "<="))
COUNT_BELOW = for_each("count_below", {"O>N": 6}, lambda w, x: w.count(x, "<"))
IS_FIRST = for_each("is_first", {"V>F": 5}, lambda w, x: w.has_none(x, "==", "<"))
IS_LAST = for_each("is_last", {"V>F": 6}, lambda w, x: w.has_none(x, "==", ">"))
IS_MAX = for_each("is_max", {"O>F": 5}, lambda w, x: w.has_none(x, ">"))
IS_MIN = for_each("is_min", {"O>F": 5}, lambda w, x: w.has_none(x, "<"))
RUN_STARTS = for_each_packed("run_starts", {"V>F": 5, "F>F": 7}, Writer.run_starts)
RUN_ENDS = for_each_packed(
    "run_ends", {"V>F": 6, "F>F": 8}, lambda w, x: call("!=", x.value, w.at_or_missing(x, plus(POSITION, 1)))
)
RUN_LENGTH = for_each_packed("run_length", {"X>N": 4}, lambda w, x: w.total(w.where(w.before_run(x), "==")))
RUN_OFFSET = for_each_packed("run_offset", {"X>N": 6}, lambda w, x: minus(POSITION, w.before_run(x)))
RUN_NUMBER = for_each_packed(
    "run_number", {"V>N": 6}, lambda w, x: w.total(w.where(POSITION, "<="), w.run_starts(x)), run=_number_runs
)
SUM_SO_FAR = for_each("sum_so_far", {"N>N": 4, "F>N": 3}, _sum_so_far, is_step=True)
MAX_SO_FAR = Operator("max_so_far", {"O>O": 5}, partial(_extreme_so_far, ">"))
MIN_SO_FAR = Operator("min_so_far", {"O>O": 5}, partial(_extreme_so_far, "<"))
ANY_SO_FAR = for_each("any_so_far", {"F>F": 3}, partial(_any, "<="))
ANY_BEFORE = for_each("any_before", {"F>F": 4}, partial(_any, "<"))
ANY_ONWARD = for_each("any_onward", {"F>F": 4}, partial(_any, ">="))
ANY_AFTER = for_each("any_after", {"F>F": 4}, partial(_any, ">"))
UNCLOSED = for_each("unclosed", {"F>F": 5}, _unclosed)
NEIGHBOUR_MAX = for_each_packed("neighbour_max", {"O>O": 7, "F>F": 7}, partial(_of_neighbours, "max"))
NEIGHBOUR_MIN = for_each_packed("neighbour_min", {"O>O": 7, "F>F": 7}, partial(_of_neighbours, "min"))
