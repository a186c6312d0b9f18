"""How a list lies in a program's positions, and the heads that move it.

Filtering and reordering only change a list's `Frame`. Its items move when something needs them *packed*, at positions
1, 2, 3 and so on, and never at the end of a program that only filters, since `run` drops blanks.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tprog import program as p
from tprog.program import BLANK, Constant, Expression, Mark, call
from tprog.search.lists.draft import POSITION, TRUE, Draft, both, choose, every


@dataclass(frozen=True)
class Frame:
    """Which positions are `present` in a list, and a key that gives their `order`. `place` counts them from 1."""

    present: Expression
    order: Expression = POSITION
    place: Expression | None = None  # None until a head has to count it
    length: Callable[[], Expression] | None = field(default=None, compare=False)  # if it need not be counted
    may_be_empty: bool = field(default=True, compare=False)

    @property
    def is_packed(self) -> bool:
        return self.place == POSITION


@dataclass(frozen=True)
class Written:
    """A list, or without a `frame` a single value, which is the same at every position."""

    value: Expression
    frame: Frame | None = None
    start: Mark | None = None  # the mark that the value is known to be at position 0
    masked: bool = False  # whether it is a mark wherever it is not present
    uniform: bool = False  # whether it is the same at every position


def single(value: Expression) -> Written:
    return Written(value, uniform=True)


def first_positions(length: Expression) -> Frame:
    return Frame(call("<=", POSITION, length), POSITION, POSITION, lambda: length)


def frame_of(items: Written) -> Frame:
    """A single value counts as a list of one."""
    return items.frame or Frame(call("==", POSITION, TRUE), POSITION, POSITION, lambda: TRUE, may_be_empty=False)


class Mover:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def place(self, frame: Frame) -> Expression:
        return frame.place or self.draft.total(self.draft.where(frame.order, "<="), frame.present)

    def place_from_end(self, frame: Frame) -> Expression:
        return self.draft.total(self.draft.where(frame.order, ">="), frame.present)

    def length(self, frame: Frame) -> Expression:
        return frame.length() if frame.length else self.draft.total(p.EVERYTHING, frame.present)

    def masked(self, items: Written) -> Expression:
        """Its value with a mark where it is not present, so that no head counts, adds or orders those positions."""
        return items.value if items.masked else choose(frame_of(items).present, items.value, Constant(BLANK))

    def holding(self, flags: Written) -> Expression:
        return both(frame_of(flags).present, flags.value)

    def marked(self, items: Written) -> Written:
        """The same list, with one and the same mark at position 0 and wherever else it is not present."""
        frame = frame_of(items)
        if items.start is not None and frame.present == TRUE:
            return items
        inside = both(call(">", POSITION, Constant(0)), frame.present)
        return Written(choose(inside, items.value, Constant(BLANK)), frame, BLANK, masked=True)

    def at(self, items: Written, index: Expression) -> Expression:
        """The item at this place. If there is none, it is a mark if the list `misses_as_marks`, and else anything."""
        frame, draft = frame_of(items), self.draft
        if items.uniform or (frame.is_packed and index == POSITION):
            return items.value
        placed = draft.where(self.place(frame), "==", index)
        return draft.copy(placed if frame.is_packed else every(placed, draft.flagged(frame.present)), items.value)

    def misses_as_marks(self, items: Written) -> bool:
        return items.start is not None and not items.uniform and (items.masked or not frame_of(items).is_packed)

    def at_or_missing(self, items: Written, index: Expression) -> Expression:
        return self.at(items if self.misses_as_marks(items) else self.marked(items), index)

    def packed(self, items: Written) -> Written:
        frame = frame_of(items)
        if frame.is_packed:
            return replace(items, frame=frame)
        value, length = self.at(items, POSITION), lambda: self.length(frame)
        if frame.present == TRUE:
            present: Expression = TRUE
        else:
            present = (
                call("!=", value, Constant(items.start)) if items.start is not None else call("<=", POSITION, length())
            )
        moved = Frame(present, POSITION, POSITION, length, frame.may_be_empty)
        return Written(value, moved, items.start, items.start is not None, items.uniform)

    def in_order(self, items: Written) -> Written:
        """The list with its items in the order of their positions, though perhaps with gaps between them."""
        return items if frame_of(items).order == POSITION else self.packed(items)

    def aligned(self, *values: Written, packed: bool = False) -> list[Written]:
        """The values in one frame, which is that of the first list among them."""
        frames = [value.frame for value in values if value.frame]
        if frames and (packed or len(set(frames)) > 1):
            values = tuple(self.packed(value) if value.frame else value for value in values)
        frame = next((value.frame for value in values if value.frame), None)
        return [replace(value, frame=frame, masked=value.masked and value.frame == frame) for value in values]

    def kept(self, items: Written, flag: Expression, place: Expression | None = None) -> Written:
        frame = frame_of(items)
        present = self.draft.short(both(frame.present, flag))
        return replace(items, frame=Frame(present, frame.order, place), masked=False)

    def reordered(self, items: Written, place: Expression) -> Written:
        frame = frame_of(items)
        order = choose(frame.present, place, Constant(BLANK))
        return replace(items, frame=replace(frame, order=order, place=place, length=lambda: self.length(frame)))
