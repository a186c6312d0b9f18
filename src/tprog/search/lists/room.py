"""How many output slots a term needs, so that none of its lists is cut short."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from tprog.program import Layout
from tprog.search.lists.terms import Op, Term, subterms

_LENGTHENING = (Op.CONCAT, Op.INTERLEAVE, Op.RANGE, Op.REPEAT, Op.TILE, Op.BRANCH)
_KEEPING_ALL = (Op.CONCAT, Op.INTERLEAVE, Op.REVERSE, Op.SORT, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.GIVEN)


class Room(NamedTuple):
    """For an input of n tokens, `stretch * n + extra` items."""

    stretch: int
    extra: int


def room_for(term: Term, most_times: int, largest: int) -> set[Room]:
    """What its lists need. Where tokens decide that, an item is written `most_times`, and a number is `largest`."""
    rooms: dict[Term, Room] = {}
    for part in subterms(term):
        rooms[part] = _room(part, [rooms[argument] for argument in part.arguments], most_times, largest)
    return {room for part, room in rooms.items() if part.op in _LENGTHENING or (part is term and term.is_single)} | {
        Room(1, 0)
    }


def open_ended(term: Term) -> list[Term]:
    """Its lists whose length the tokens decide, so that no room is enough for every input."""

    def is_open(part: Term) -> bool:
        return part.op == Op.RANGE or (part.op in (Op.REPEAT, Op.TILE) and part.arguments[-1].op != Op.CONSTANT)

    return [part for part in subterms(term) if part.op in _LENGTHENING and any(map(is_open, subterms(part)))]


def shown_whole(term: Term) -> set[Term]:
    """The lists of which every item takes a slot of the term's own."""
    return {term}.union(*map(shown_whole, term.arguments if term.op in _KEEPING_ALL else ()))


def with_slots(layout: Layout, rooms: Collection[Room], shortest: int) -> Layout:
    """The layout with room for all of these lists, on inputs of at least `shortest` tokens."""
    stretch = max(1, *(room.stretch for room in rooms))
    extra = max(0, *(room.extra - shortest * (stretch - room.stretch) for room in rooms))
    return replace(layout, stretch=stretch, extra=extra + layout.may_overflow)


def _room(term: Term, arguments: list[Room], most_times: int, largest: int) -> Room:
    if term.is_single or term.op == Op.INPUT:
        return Room(0, 1) if term.is_single else Room(1, 0)
    first, last = arguments[0], term.arguments[-1]
    fixed = max(0, last.code) if last.op == Op.CONSTANT else None
    if term.op in (Op.CONCAT, Op.INTERLEAVE):
        return Room(sum(room.stretch for room in arguments), sum(room.extra for room in arguments))
    if term.op == Op.RANGE or (term.op == Op.REPEAT and term.arguments[0].is_single):
        return Room(1, largest) if fixed is None or term.op == Op.RANGE else Room(0, fixed)
    if term.op in (Op.REPEAT, Op.TILE):
        times, spare = (most_times, largest) if fixed is None else (fixed, 0)
        return Room(first.stretch * times, first.extra * times + spare)
    if term.op in (Op.TAKE, Op.TAKE_LAST) and fixed is not None and fixed <= 4:
        return Room(0, fixed)
    if term.op in (Op.GATHER, Op.OCCURRENCES):
        return arguments[1]
    lists = [
        room for room, argument in zip(arguments, term.arguments) if term.op == Op.BRANCH or not argument.is_single
    ]
    return Room(max(room.stretch for room in lists), max(room.extra for room in lists))
