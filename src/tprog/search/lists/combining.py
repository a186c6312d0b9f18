"""The heads that make a list of another length: by joining, interleaving, repeating or choosing between lists."""

from collections.abc import Sequence
from itertools import groupby

from tprog import program as p
from tprog.program import BLANK, Constant, Expression, call
from tprog.search.lists.draft import POSITION, ZERO, choose, every, minus, plus
from tprog.search.lists.frames import Frame, Mover, Written, first_positions, frame_of
from tprog.search.lists.terms import Op

_FEWEST_TABLE_ROWS = 3  # so many constants in a row are written as a table


class Combining(Mover):
    def cycled(self, op: Op, x: Written, number: Expression) -> Written:
        length = self.length(frame_of(x))
        turned = POSITION if op == Op.TILE else plus(POSITION, number, 1 if op == Op.ROTATE else -1)
        value = self.at(x, plus(call("%", minus(turned, 1), length), 1))
        if op != Op.TILE and frame_of(x).is_packed:
            return Written(value, x.frame)
        return Written(value, first_positions(call("*", length, number) if op == Op.TILE else length))

    def range_length(self, low: Written, high: Written) -> Expression:
        return call("max", ZERO, plus(minus(high.value, low.value), 1))

    def repeated(self, x: Written, times: Written) -> Written:
        draft = self.draft
        if x.frame is None:
            return Written(x.value, first_positions(times.value), uniform=True)
        if times.uniform:
            value = self.at(x, call("//", plus(POSITION, minus(times.value, 1)), times.value))
            frame = first_positions(call("*", self.length(x.frame), times.value))
            return Written(value, frame, masked=self.misses_as_marks(x))
        amounts = self.masked(times)
        ends = draft.total(draft.where(x.frame.order, "<="), amounts)
        covers = every(draft.where(ends, ">=", POSITION), draft.where(minus(ends, amounts), "<", POSITION))
        frame = first_positions(draft.total(p.EVERYTHING, amounts))
        return Written(draft.copy(covers, x.value), frame, x.start, x.start is not None)

    def interleaved(self, lists: Sequence[Written]) -> Written:
        width = Constant(len(lists))
        item = call("//", plus(POSITION, len(lists) - 1), width)
        values = [self.at(each, item) for each in lists]
        value = values[-1]
        for turn in range(len(lists) - 1, 0, -1):
            value = choose(call("==", call("%", POSITION, width), Constant(turn)), values[turn - 1], value)
        lead = next((index for index, each in enumerate(lists) if each.start is not None and not each.uniform), 0)
        frame, start = frame_of(lists[lead]), lists[lead].start

        def length() -> Expression:
            return call("*", width, self.length(frame))

        if start is None or frame.is_packed:
            return Written(value, first_positions(length()))
        present = call("!=", values[lead], Constant(start))
        return Written(value, Frame(present, POSITION, POSITION, length))

    def concatenated(self, pieces: Sequence[Written]) -> Written:
        end: Expression = ZERO
        cases: list[tuple[Expression, Expression]] = []
        for constants, group in groupby(
            pieces, lambda piece: piece.frame is None and isinstance(piece.value, Constant)
        ):
            run = list(group)
            if constants and len(run) >= _FEWEST_TABLE_ROWS:
                rows = tuple(
                    ((index,), piece.value.value)
                    for index, piece in enumerate(run, 1)
                    if isinstance(piece.value, Constant)
                )
                cases.append((p.Lookup((minus(POSITION, end),), rows, BLANK), end := plus(end, len(run))))
                continue
            for piece in run:
                value = self.at(piece, minus(POSITION, end))
                cases.append((value, end := self.draft.short(plus(end, self.length(frame_of(piece))))))
        last, value = pieces[-1], cases[-1][0]
        masked = isinstance(value, p.Lookup) or self.misses_as_marks(last)
        for piece_value, piece_end in reversed(cases[:-1]):
            value = self.draft.short(choose(call("<=", POSITION, piece_end), piece_value, value))
        return Written(value, first_positions(end), masked=masked)

    def branch(self, flag: Expression, then: Written, otherwise: Written) -> Written:
        then, otherwise = self.in_order(then), self.in_order(otherwise)
        first, second = frame_of(then), frame_of(otherwise)
        place = POSITION if first.is_packed and second.is_packed else None
        frame = Frame(self.draft.short(choose(flag, first.present, second.present)), POSITION, place)
        return Written(choose(flag, then.value, otherwise.value), frame, masked=then.masked and otherwise.masked)
