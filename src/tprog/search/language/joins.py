"""The operators that make a list of another length: by joining, interleaving, repeating or choosing between lists."""

from collections.abc import Sequence
from itertools import groupby

from tprog import program as p
from tprog.program import Constant, Expression, call
from tprog.search.language.draft import POSITION, ZERO, choose, every, minus, plus
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.moves import cycled
from tprog.search.language.room import Limits, Room, widest
from tprog.search.language.slices import step
from tprog.search.language.terms import Operator, Term
from tprog.search.language.writer import Frame, Writer, Written, first_positions, frame_of

_FEWEST_TABLE_ROWS = 3  # so many constants in a row are written as a table


def _range(w: Writer, low: Written, high: Written) -> Written:
    """Both ends are included."""
    length = call("max", ZERO, plus(minus(high.value, low.value), 1))
    return Written(plus(POSITION, minus(low.value, 1)), first_positions(length))


def _tile(w: Writer, x: Written, times: Written) -> Written:
    return Written(cycled(w, x, POSITION), first_positions(call("*", w.length(x), times.value)))


def _repeat(w: Writer, x: Written, times: Written) -> Written:
    x, times = w.aligned(x, times)
    if x.frame is None:
        return Written(x.value, first_positions(times.value), uniform=True)
    if times.uniform:
        value = w.at(x, call("//", plus(POSITION, minus(times.value, 1)), times.value))
        frame = first_positions(call("*", w.length(x), times.value))
        return Written(value, frame, masked=w.misses_as_marks(x))
    amounts = w.masked(times)
    ends = w.total(w.where(x.frame.order, "<="), amounts)
    covers = every(w.where(ends, ">=", POSITION), w.where(minus(ends, amounts), "<", POSITION))
    frame = first_positions(w.total(p.EVERYTHING, amounts))
    return Written(w.copy(covers, x.value), frame, x.start, x.start is not None)


def _interleave(w: Writer, *lists: Written) -> Written:
    width = Constant(len(lists))
    item = call("//", plus(POSITION, len(lists) - 1), width)
    values = [w.at(each, item) for each in lists]
    value = values[-1]
    for turn in range(len(lists) - 1, 0, -1):
        value = choose(call("==", call("%", POSITION, width), Constant(turn)), values[turn - 1], value)
    lead = next((index for index, each in enumerate(lists) if each.start is not None and not each.uniform), 0)
    frame, start = frame_of(lists[lead]), lists[lead].start

    def length() -> Expression:
        return call("*", width, w.length(lists[lead]))

    if start is None or frame.is_packed:
        return Written(value, first_positions(length()))
    present = call("!=", values[lead], Constant(start))
    return Written(value, Frame(present, POSITION, POSITION, length))


def _concat(w: Writer, *pieces: Written) -> Written:
    end: Expression = ZERO
    cases: list[tuple[Expression, Expression]] = []
    for constants, group in groupby(pieces, lambda piece: piece.frame is None and isinstance(piece.value, Constant)):
        run = list(group)
        if constants and len(run) >= _FEWEST_TABLE_ROWS:
            rows = tuple(
                ((index,), piece.value.value) for index, piece in enumerate(run, 1) if isinstance(piece.value, Constant)
            )
            cases.append((p.Lookup((minus(POSITION, end),), rows, p.BLANK), end := plus(end, len(run))))
            continue
        for piece in run:
            value = w.at(piece, minus(POSITION, end))
            cases.append((value, end := w.short(plus(end, w.length(piece)))))
    last, value = pieces[-1], cases[-1][0]
    masked = isinstance(value, p.Lookup) or w.misses_as_marks(last)
    for piece_value, piece_end in reversed(cases[:-1]):
        value = w.short(choose(call("<=", POSITION, piece_end), piece_value, value))
    return Written(value, first_positions(end), masked=masked)


def _branch(w: Writer, test: Written, then: Written, otherwise: Written) -> Written:
    """One flag chooses between two whole lists."""
    flag, then, otherwise = test.value, w.in_order(then), w.in_order(otherwise)
    first, second = frame_of(then), frame_of(otherwise)
    place = POSITION if first.is_packed and second.is_packed else None
    frame = Frame(w.short(choose(flag, first.present, second.present)), POSITION, place)
    return Written(choose(flag, then.value, otherwise.value), frame, masked=then.masked and otherwise.masked)


def _room_of_all(term: Term, rooms: Sequence[Room], limits: Limits) -> Room:
    return Room(sum(room.stretch for room in rooms), sum(room.extra for room in rooms))


def _room_of_range(term: Term, rooms: Sequence[Room], limits: Limits) -> Room:
    return Room(1, limits.largest, is_open=True)


def _room_of_copies(term: Term, rooms: Sequence[Room], limits: Limits) -> Room:
    (stretch, extra, _), (x, times) = rooms[0], term.arguments
    if times.op is CONSTANT:
        return Room(stretch * max(0, times.parameter), extra * max(0, times.parameter))
    if x.is_single:
        return _room_of_range(term, rooms, limits)
    return Room(stretch * limits.most_times, extra * limits.most_times + limits.largest, is_open=True)


RANGE = Operator("range", {"nn>N": 5}, _range, room=_room_of_range)
REPEAT = step("repeat", {"vn>V": 4, "Vn>V": 5, "VN>V": 5}, _repeat, room=_room_of_copies)
EACH = Operator("each", {"Vv>V": 5}, lambda w, x, value: Written(value.value, x.frame, uniform=True))
TILE = step("tile", {"Vn>V": 6}, _tile, room=_room_of_copies)
INTERLEAVE = Operator("interleave", {"VV>V": 6}, _interleave, room=_room_of_all, keeps_all=True)
CONCAT = step("concat", {"VV>V": 6, "vV>V": 7, "Vv>V": 7}, _concat, room=_room_of_all, keeps_all=True)
BRANCH = Operator("branch", {}, _branch, room=lambda term, rooms, limits: widest(rooms))
