"""The operators that read other positions of a column. A term's `parameter` is the head's mode, from `kernels.columns`.

offset(value)                  the value `mode` positions away
total(amount)                  the sum over a scope
matches(key, query)            how many keys in a scope stand in a relation to the query
group_total(amount, group)     the sum over the positions of the same group
fetch(value, key, query)       the value at the closest key in a relation to the query, or the `FARTHEST` equal one; or
                               the `EXTREME` value: the least at greater keys, or the greatest at smaller ones
nearest(value, flag)           the value at the nearest flagged position on one side
best(value, key)               the value at the least or greatest key
rank(amount, key, tie)         the sum over all positions up to this one, in a stable order by key and then tie
"""

from collections.abc import Callable, Sequence
from typing import Any

from tprog import program as p
from tprog.program import Expression, Variable, call
from tprog.program.expressions import Comparison
from tprog.search.kernels import columns as k
from tprog.search.language.draft import POSITION, TRUE, ZERO, every
from tprog.search.language.leaves import CONSTANT, POSITIONS
from tprog.search.language.terms import OnColumns, Operator, Term
from tprog.search.language.writer import Writer, Written
from tprog.search.term_types import GROWS, INTEGER

RELATIONS: dict[int, Comparison] = {k.SAME: "==", k.LESS: "<", k.MORE: ">", k.DIFFERENT: "!="}
_SCOPES: dict[int, Comparison] = {k.BEFORE: "<", k.UP_TO: "<=", k.AFTER: ">", k.ONWARD: ">="}


def _head(name: str, bits: float, result: int, write: Callable[..., Expression], surcharge: Any) -> Operator:
    def lower(w: Writer, *arguments: Written) -> Written:
        return Written(Variable(w.name(write(w, w.term.parameter, *(argument.value for argument in arguments)))))

    return Operator(name, {}, lower, OnColumns(bits, result, surcharge=surcharge, is_head=True))


def _order(greater: int, *, or_equal: bool = False) -> Comparison:
    return (">=" if or_equal else ">") if greater else ("<=" if or_equal else "<")


def _scope(w: Writer, mode: int) -> p.Selector:
    is_implied = mode & k.ALL == k.ALL or (mode & k.ALL == k.UP_TO and w.layout.causal)
    return p.EVERYTHING if is_implied else w.where(POSITION, _SCOPES[mode & k.ALL])


def _matching(w: Writer, mode: int, key: Expression, query: Expression) -> p.Selector:
    return every(w.where(key, RELATIONS[mode & sum(RELATIONS)], query), _scope(w, mode))


def _fetch(w: Writer, mode: int, value: Expression, key: Expression, query: Expression) -> Expression:
    if mode & k.FARTHEST:  # the matching key that has no equal key beyond it
        beyond = w.total(_matching(w, mode & ~k.SELF, key, key))
        scope = p.EVERYTHING if key == query == w.input.value else _scope(w, mode)
        return w.copy(every(w.where(key, "==", query), w.where(beyond, "==", ZERO), scope), value)
    if mode & k.EXTREME:
        selector = every(p.Not(w.where(key, _order(mode & k.LESS, or_equal=True), query)), _scope(w, mode))
        return Variable(w.add(p.Extreme("", selector, w.name(value), greatest=bool(mode & k.LESS))))
    return w.copy(_matching(w, mode, key, query), value)


def _nearest(w: Writer, mode: int, value: Expression, flags: Expression, wanted: Expression = TRUE) -> Expression:
    flagged = w.where(flags, "==", wanted)
    if mode & k.ALL == k.ALL:
        return w.copy(flagged, value)
    other = w.copy(every(flagged, _scope(w, mode & ~k.SELF)), value)
    return call("if", call("==", flags, wanted), value, other) if mode & k.SELF else other


def _best(w: Writer, mode: int, value: Expression, key: Expression) -> Expression:
    """Counts the keys that beat each key, and copies from the nearest position where that count is 0."""
    rivals = w.where(key, _order(mode & k.MORE))
    if mode & k.ALL != k.ALL:
        ties_beat = value != key and not mode & k.LATER_WINS
        rivals = every(w.where(key, _order(mode & k.MORE, or_equal=ties_beat)), _scope(w, mode & ~k.SELF))
    elif value != key:
        rivals = p.Or((rivals, every(w.where(key, "=="), w.where(POSITION, _order(mode & k.LATER_WINS)))))
    beaten: Expression = w.total(rivals)
    if w.has_marks(w.term.arguments[1], 1 if mode & k.BEFORE else 0):  # nothing beats a mark, yet it must not win
        beaten = call("if", call("<=", key, key), beaten, TRUE)
    return _nearest(w, mode, value, beaten, ZERO)


def _rank(w: Writer, mode: int, amount: Expression, key: Expression, tie: Expression) -> Expression:
    def no_later(key: Expression, falling: int, among_equals: p.Selector) -> p.Selector:
        if key == POSITION:
            return w.where(key, _order(falling, or_equal=True))
        return p.Or((w.where(key, _order(falling)), every(w.where(key, "=="), among_equals)))

    return w.total(no_later(key, mode & k.MORE, no_later(tie, mode & k.LATER_WINS, w.where(POSITION, "<="))), amount)


def _is_positional(term: Term) -> bool:
    """Whether it depends on the position alone. A head over it costs more, since arithmetic says the same plainly."""
    is_formula = term.op.on_columns is not None and not term.is_head
    return term.op in (POSITIONS, CONSTANT) or (is_formula and all(map(_is_positional, term.arguments)))


def _total_bits(mode: int, arguments: Sequence[Term]) -> float:
    return (mode != k.ALL) + (-3 if arguments[0].op is CONSTANT else 10 * _is_positional(arguments[0]))


def _matching_bits(mode: int, arguments: Sequence[Term]) -> float:
    """Examples seldom show whether a fetched key may be the query itself. Leaving it out is the further claim."""
    skips_self = len(arguments) == 3 and mode & k.ALL == k.BEFORE and arguments[1] != arguments[2]
    return skips_self / 2 + 2 * (mode & k.ALL != k.ALL) + 2 * (not mode & k.SAME) + 12 * bool(mode & k.FARTHEST)


_COUNTS = INTEGER | GROWS

OFFSET = _head(
    "offset", 12, 0,
    lambda w, mode, value: w.copy(p.Relation(p.POSITIONS, p.POSITIONS, "==", mode), value),
    lambda mode, arguments: abs(mode) - 1 + 12 * _is_positional(arguments[0]),
)  # fmt: skip
TOTAL = _head("total", 12, _COUNTS, lambda w, mode, amount: w.total(_scope(w, mode), amount), _total_bits)
MATCHES = _head("matches", 12, _COUNTS, lambda w, mode, *pair: w.total(_matching(w, mode, *pair)), _matching_bits)
GROUP_TOTAL = _head(
    "group_total",
    14,
    _COUNTS,
    lambda w, mode, amount, key: w.total(_matching(w, mode, key, key), amount),
    _matching_bits,
)
FETCH = _head("fetch", 12, 0, _fetch, _matching_bits)
NEAREST = _head("nearest", 12, 0, _nearest, lambda mode, arguments: 10 if mode & k.SELF else 6)
BEST = _head("best", 21, 0, _best, lambda mode, pair: 7 * (mode & k.ALL != k.ALL) + 4 * (pair[0] != pair[1]))
RANK = _head(
    "rank", 14, _COUNTS, _rank, lambda mode, arguments: 14 * sum(key.op is not POSITIONS for key in arguments[1:])
)
