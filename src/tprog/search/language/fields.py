"""The operators that divide a list into fields, and choose, change and join those.

Fields are numbered from 1, or from -1 at the end. What lies between two fields is a *gap*, and has the number of the
field before it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tprog import program as p
from tprog.program import Constant, Expression, Variable, call
from tprog.program.expressions import substitute
from tprog.program.operations import Head
from tprog.program.states import STATE
from tprog.program.variables import needed_operations
from tprog.search.language.characters import is_among
from tprog.search.language.draft import POSITION, TRUE, ZERO, both, choose, every, minus, plus
from tprog.search.language.room import Room
from tprog.search.language.terms import Operator
from tprog.search.language.writer import Writer, Written, first_positions, frame_of, single
from tprog.search.term_types import SYMBOL

_BLANK = Constant(p.BLANK)


@dataclass(frozen=True, kw_only=True)
class Divided(Written):
    """A list with the `number` of each item's field, whether the item is `inside` that, and the `count` of fields."""

    number: Expression
    inside: Expression
    count: Callable[[], Expression]


def _split(w: Writer, x: Written, separator: Written) -> Divided:
    """As in Python, two separators in a row have an empty field between them."""
    gaps = both(frame_of(x).present, call("==", x.value, separator.value))
    number, inside = plus(w.total(w.where(frame_of(x).order, "<"), gaps), 1), call("!=", x.value, separator.value)
    return Divided(**vars(x), number=number, inside=inside, count=lambda: plus(w.total(p.EVERYTHING, gaps), 1))


def _starting(w: Writer, x: Written, starts: Expression, inside: Expression) -> Divided:
    starts = both(frame_of(x).present, starts)
    number = w.total(w.where(POSITION, "<="), starts)
    return Divided(**vars(x), number=number, inside=inside, count=lambda: w.total(p.EVERYTHING, starts))


def _words(w: Writer, x: Written, flags: Written) -> Divided:
    """A field for each run of flagged items."""
    x, flags = w.aligned(x, flags, packed=True)
    return _starting(w, x, both(flags.value, call("not", w.at_or_missing(flags, minus(POSITION, 1)))), flags.value)


def _pieces(w: Writer, x: Written) -> Divided:
    """A field for each run of one class of characters. A capital may begin a run of lower case, as in `fooBar2`."""
    before = w.at_or_missing(x := w.packed(x), minus(POSITION, 1))
    is_capitalised = both(is_among(("upper",), before), is_among(("lower",), x.value))
    differs = call("!=", call("char_class", x.value), call("char_class", before))
    return _starting(w, x, both(differs, call("not", is_capitalised)), TRUE)


def _selecting(test: Callable[[Divided, Expression], Expression], w: Writer, fields: Divided, n: Written) -> Written:
    """The items that pass a test against the n-th field's number."""
    from_end = plus(plus(fields.count(), 1), n.value)
    match n.value:
        case Constant(int(known)):
            number = from_end if known < 0 else n.value
        case _:
            number = choose(call("<", n.value, ZERO), from_end, n.value)
    return w.kept(_items(fields), test(fields, number))


def _argument(w: Writer, x: Written, separator: Written) -> Written:
    """The field whose number is the term's `parameter`: as tokens, as numbers or as one number, by its type."""
    field = w.kept(x, _is_in(_split(w, x, separator), Constant(w.term.parameter)))
    if w.term.item_type == SYMBOL:
        return field
    numbers = Written(call("as_number", x.value), field.frame, p.BLANK)
    return single(w.copy(w.flagged(frame_of(field).present), numbers.value)) if w.term.is_single else numbers


def _is_in(fields: Divided, number: Expression) -> Expression:
    return both(call("==", fields.number, number), fields.inside)


def _items(fields: Divided) -> Written:
    return Written(fields.value, fields.frame, fields.start, fields.masked)


def _within(w: Writer, fields: Divided) -> tuple[p.Selector, Variable]:
    """What selects the items of an item's own field, and its place there."""
    own = w.where(choose(both(frame_of(fields).present, fields.inside), fields.number, _BLANK), "==")
    return own, w.total(every(own, w.where(POSITION, "<=")))


def _map(w: Writer, fields: Divided, _: Written, *separator: Written) -> Written:
    """The second argument, which may lengthen nothing, with each field as its `x`. Gaps go, or become `separator`."""
    inner = Writer(term := w.term.arguments[1], p.Layout(), w.value)
    result = inner.name(inner.masked(inner.in_order(inner.write(term))))
    own, place = _within(w, fields)
    names = {p.TOKENS: w.name(fields.value), p.POSITIONS: place.name}
    for operation in needed_operations(inner.operations, [result]):
        moved = operation.with_inputs(names)
        if isinstance(moved, Head):
            moved = replace(moved, selector=every(moved.selector, own))
        elif isinstance(moved, p.Scan):
            restart = {STATE.name: choose(call("==", place, TRUE), Constant(moved.initial[0]), STATE)}
            moved = replace(moved, transition=(substitute(moved.transition[0], restart),))
        names[operation.name] = w.add(moved)
    value = Variable(
        w.name(choose(fields.inside, Variable(names[result]), separator[0].value if separator else _BLANK))
    )
    return w.kept(Written(value, fields.frame), both(call("!=", value, _BLANK), call("!=", value, Constant(p.START))))


def _pick(w: Writer, fields: Divided, numbers: Written, *separator: Written) -> Written:
    """The fields with these numbers, in that order, with any separator between them."""
    turns = w.marked(Written(w.place(numbers), frame_of(numbers)))
    turn = w.copy(w.where(w.masked(numbers), "==", fields.number), turns.value)
    items = w.kept(_items(fields), both(fields.inside, call(">", turn, ZERO)))
    place = w.rank(Written(turn, items.frame), "<")
    if not separator:
        return w.reordered(items, place)
    item = w.at_or_missing(w.reordered(items, minus(plus(place, turn), 1)), POSITION)
    value = choose(call("==", item, _BLANK if items.start is None else Constant(items.start)), separator[0].value, item)
    return Written(value, first_positions(minus(plus(w.length(items), w.length(numbers)), 1)))


def _as_fractions(w: Writer, fields: Divided) -> Written:
    """A number that orders each field as a dictionary would: the ranks of its items, as digits after the point."""
    digit, base = plus(w.count(fields, "<"), 1), plus(w.length(fields), 1)
    step = choose(both(frame_of(fields).present, fields.inside), call("/", plus(STATE, digit), base), ZERO)
    fraction = Written(Variable(w.add(p.Scan("", (step,), (0,), backward=True))), fields.frame)
    return w.kept(fraction, both(fields.inside, call("==", _within(w, fields)[1], TRUE)))


def _same(w: Writer, *lists: Written) -> Written:
    first, second = w.aligned(*lists, packed=True)
    differences = w.total(p.EVERYTHING, both(frame_of(first).present, call("!=", first.value, second.value)))
    return single(both(call("==", *map(w.length, lists)), call("==", differences, ZERO)))


SPLIT = Operator("split", {"Tt>S": 1}, _split)
WORDS = Operator("words", {"TF>S": 1}, _words)
PIECES = Operator("pieces", {}, _pieces)
FIELD = Operator("field", {"Sn>T": 1}, partial(_selecting, _is_in))
FROM_FIELD = Operator("from_field", {"Sn>T": 2}, partial(_selecting, lambda fields, n: call(">=", fields.number, n)))
UP_TO_FIELD = Operator(
    "up_to_field",
    {"Sn>T": 2},
    partial(_selecting, lambda fields, n: call("or", call("<", fields.number, n), _is_in(fields, n))),
)
ARGUMENT = Operator("argument", {}, _argument)
MAP = Operator("map", {}, _map)
PICK = Operator("pick", {}, _pick, room=lambda term, rooms, limits: Room(1 + (term.arguments[0].op is PIECES), 0))
DICTIONARY_KEY = Operator("dictionary_key", {}, _as_fractions)
SAME = Operator("same", {"VV>f": 3}, _same, is_symmetric=True)
