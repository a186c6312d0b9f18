"""The operators that attend from each item to others, as one head does. What finds no item gives 0, or `START`.

at(x, indices), recall(x, indices)     the items at these places; `recall` sees none after its own
earlier(x, n), later(x, n)             the item so many places away
nearest_below_before(x), and so on     the place of the nearest item on one side that compares so with each
count_same_after(x), and so on         how many there are
match(keys, queries)                   the place of the nearest earlier key that equals each query
depth(opens)                           the depth of nesting after each item, where flags open and other items close
mode_so_far(x)                         the commonest item so far, or the least of those
first_same(x)                          the first place of each item
sum_by_key(amounts, keys)              the sum so far over the items with the same key
next_above(x), next_below(x)           the next value in order among the items so far, or `END`; after a mark, the first
"""

from functools import partial
from itertools import cycle

from tprog import program as p
from tprog.program import Constant, Expression, Variable, call
from tprog.program.expressions import Comparison
from tprog.search.kernels.heads import SEARCH_NAMES
from tprog.search.language.arithmetic import signed
from tprog.search.language.counts import for_each_packed
from tprog.search.language.draft import POSITION, ZERO, choose, every, plus
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, frame_of
from tprog.search.term_types import SYMBOL

_COMPARISONS: dict[str, Comparison] = {
    "same": "==", "other": "!=", "below": "<", "above": ">", "before": "<", "after": ">",
}  # fmt: skip


def _fetch(sign: int, w: Writer, x: Written, places: Written) -> Written:
    """With a `sign`, the places count from each item. Those that a head has found are read by a head like it."""
    x, places = w.aligned(x, places, packed=True)
    index, frame = plus(POSITION, places.value, sign) if sign else places.value, frame_of(x)
    selector = w.selector_of(index) or every(w.where(POSITION, "==", index), w.flagged(frame.present))
    if w.term.item_type != SYMBOL:
        return Written(w.copy(selector, w.starting_with(0, x.value)), frame)
    return Written(w.copy(selector, w.starting_with(p.START, x.value)), frame, p.START)


def _search(name: str, w: Writer, keys: Written, queries: Written | None = None) -> Expression:
    result, relation, side = name.split("_")
    related = w.where(keys.value, _COMPARISONS[relation], w.aligned(keys, queries or keys)[1].value)
    selector = every(related, w.where(POSITION, _COMPARISONS[side]))
    selector = every(selector, w.flagged(frame_of(keys).present)) if side == "after" else selector
    return w.copy(selector, POSITION) if result == "nearest" else w.total(selector)


def _depth(w: Writer, opens: Written) -> Expression:
    return w.total(w.where(POSITION, "<="), signed(opens.value))


def _mode_so_far(w: Writer, x: Written) -> Expression:
    so_far, times = w.where(POSITION, "<="), w.count(x, "==", "<=")
    most = Variable(w.add(p.Extreme("", so_far, w.name(times), greatest=True)))
    return Variable(w.add(p.Extreme("", every(w.where(times, "==", most), so_far), w.name(w.masked(x)))))


def _first_same(w: Writer, x: Written) -> Expression:
    return w.copy(every(w.where(x.value, "=="), w.where(w.count(x, "==", "<"), "==", ZERO)), POSITION)


def _sum_by_key(w: Writer, amounts: Written, keys: Written) -> Expression:
    return w.total(every(w.where(w.packed(keys).value, "=="), w.where(POSITION, "<=")), amounts.value)


def _next(short_of: Comparison, w: Writer, x: Written) -> Expression:
    selector = every(p.Not(w.where(x.value, short_of)), w.where(POSITION, "<="))
    found = Variable(w.add(p.Extreme("", selector, w.name(x.value), greatest=short_of == ">=")))
    # To a generator any mark is the end.
    return found if w.layout.generates else choose(call("==", found, Constant(p.BLANK)), Constant(p.END), found)


_BY_PLACE, _BY_DISTANCE = {"VN>V": 1, "FN>F": 5}, {"Vn>V": 1, "Fn>F": 2}
AT, RECALL = (Operator(name, _BY_PLACE, partial(_fetch, 0)) for name in ("at", "recall"))
EARLIER = Operator("earlier", _BY_DISTANCE, partial(_fetch, -1))
LATER = Operator("later", _BY_DISTANCE, partial(_fetch, 1))
SEARCHES = [
    for_each_packed(name, {signature: price + ("after" in name)}, partial(_search, name))
    for name, (signature, price) in zip(SEARCH_NAMES, cycle([("V>N", 3), ("V>N", 4), ("O>N", 5), ("O>N", 5)]))
]
MATCH = for_each_packed("match", {"VV>N": 3}, partial(_search, SEARCH_NAMES[0]))
DEPTH = for_each_packed("depth", {"F>N": 3}, _depth)
MODE_SO_FAR = for_each_packed("mode_so_far", {"O>O": 8}, _mode_so_far)
FIRST_SAME = for_each_packed("first_same", {"V>N": 6}, _first_same)
SUM_BY_KEY = for_each_packed("sum_by_key", {"NV>N": 3, "FV>N": 6}, _sum_by_key)
NEXT_ABOVE = for_each_packed("next_above", {"O>O": 5}, partial(_next, "<="))
NEXT_BELOW = for_each_packed("next_below", {"O>O": 5}, partial(_next, ">="))
