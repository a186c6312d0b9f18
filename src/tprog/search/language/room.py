"""How many output slots a term needs, so that none of its lists is cut short."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from tprog.program import Layout
from tprog.search.language.leaves import CONSTANT
from tprog.search.language.moves import OCCURRENCES
from tprog.search.language.slices import GATHER, TAKE, TAKE_LAST
from tprog.search.language.terms import Term, parts

_SHORT_TAKE = 4


class Room(NamedTuple):
    """For an input of n tokens, `stretch * n + extra` items. If the tokens decide the length, no room is enough."""

    stretch: int
    extra: int
    is_open: bool = False


class Limits(NamedTuple):
    """Where tokens decide it, how often an item may be written, and the largest number; and the data's slots."""

    most_times: int
    largest: int
    slots: Room


def rooms_of(term: Term, limits: Limits) -> dict[Term, Room]:
    """What each part that can lengthen a list needs."""
    rooms: dict[Term, Room] = {}
    for part in parts(term):
        arguments = [rooms[argument] for argument in part.arguments]
        room = _room(part, arguments, limits)
        rooms[part] = room._replace(is_open=any(each.is_open for each in (room, *arguments)))
    return {part: room for part, room in rooms.items() if part.op.room}


def widest(rooms: Sequence[Room]) -> Room:
    return Room(max(room.stretch for room in rooms), max(room.extra for room in rooms))


def shown_whole(term: Term) -> set[Term]:
    """The lists of which every item takes a slot of the term's own."""
    return {term}.union(*map(shown_whole, term.arguments if term.op.keeps_all else ()))


def with_slots(layout: Layout, rooms: Collection[Room], shortest: int) -> Layout:
    """The layout with room for all of these lists, on inputs of at least `shortest` tokens."""
    stretch = max([1, *(room.stretch for room in rooms)])
    extra = max([0, *(room.extra - shortest * (stretch - room.stretch) for room in rooms)])
    may_overflow = any(room.is_open for room in rooms)
    return replace(layout, stretch=stretch, extra=extra + may_overflow, may_overflow=may_overflow)


def _room(term: Term, arguments: list[Room], limits: Limits) -> Room:
    if term.is_single or not arguments:
        return Room(0, 1) if term.is_single else Room(1, 0)
    if term.op.room:
        return term.op.room(term, arguments, limits)
    if term.op in (TAKE, TAKE_LAST) and (n := term.arguments[1]).op is CONSTANT and n.parameter <= _SHORT_TAKE:
        return Room(0, max(0, n.parameter))
    if term.op in (GATHER, OCCURRENCES):
        return arguments[1]
    return widest([room for room, argument in zip(arguments, term.arguments) if not argument.is_single])
