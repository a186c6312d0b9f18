"""The heads that give a value for each item of a list: its counts, ranks, runs and neighbours."""

from collections.abc import Callable

from tprog import program as p
from tprog.program import BLANK, Constant, Expression, call
from tprog.program.expressions import Comparison, Function
from tprog.search.lists.draft import POSITION, TRUE, ZERO, choose, every, minus, plus
from tprog.search.lists.frames import Mover, Written, frame_of
from tprog.search.lists.terms import Op

_SCOPES: dict[Op, Comparison] = {Op.ANY_SO_FAR: "<=", Op.ANY_BEFORE: "<", Op.ANY_ONWARD: ">=", Op.ANY_AFTER: ">"}


class Counting(Mover):
    def count(self, items: Written, comparison: Comparison, scope: Comparison | None = None) -> Expression:
        """How many items compare so with each, among those that are in `scope` by their order."""
        among = p.EVERYTHING if scope is None else self.draft.where(frame_of(items).order, scope)
        return self.draft.total(every(self.draft.where(self.masked(items), comparison), among))

    def is_first(self, items: Written, scope: Comparison) -> Expression:
        return call("==", self.count(items, "==", scope), ZERO)

    def rank(self, keys: Written, ahead: Comparison, among: p.Selector) -> Expression:
        draft, frame = self.draft, frame_of(keys)
        tied = every(draft.where(keys.value, "=="), draft.where(frame.order, "<="))
        return draft.total(every(among, p.Or((draft.where(keys.value, ahead), tied))), frame.present)

    def counted(self, op: Op, x: Written) -> Expression:
        draft, frame = self.draft, frame_of(x)
        if op in _SCOPES:
            return call(">", draft.total(draft.where(frame.order, _SCOPES[op]), self.holding(x)), ZERO)
        ways: dict[Op, Callable[[], Expression]] = {
            Op.INDEX: lambda: self.place(frame),
            Op.INDEX_FROM_END: lambda: self.place_from_end(frame),
            Op.COUNT: lambda: self.count(x, "=="),
            Op.COUNT_SO_FAR: lambda: self.count(x, "==", "<="),
            Op.COUNT_BELOW: lambda: self.count(x, "<"),
            Op.IS_FIRST: lambda: self.is_first(x, "<"),
            Op.IS_LAST: lambda: self.is_first(x, ">"),
            Op.IS_MAX: lambda: call("==", self.count(x, ">"), ZERO),
            Op.IS_MIN: lambda: call("==", self.count(x, "<"), ZERO),
            Op.SUM_SO_FAR: lambda: draft.total(draft.where(frame.order, "<="), self.masked(x)),
            Op.UNCLOSED: lambda: self._unclosed(x),
        }
        return ways[op]()

    def _unclosed(self, opens: Written) -> Expression:
        """The openings after which the depth never falls below their own."""
        steps = Written(choose(opens.value, TRUE, Constant(-1)), opens.frame)
        depths = Written(self.counted(Op.SUM_SO_FAR, steps), opens.frame)
        return call("and", opens.value, call("==", self.count(depths, "<", ">"), ZERO))

    def nearest(self, source: Expression, flags: Written, side: Comparison, own: Expression) -> Expression:
        draft, flag = self.draft, self.holding(flags)
        return choose(flag, own, draft.copy(every(draft.flagged(flag), draft.where(POSITION, side)), source))

    def _before_run(self, x: Written) -> Expression:
        """The position just before each item's run, which the items of one run share."""
        return self.draft.copy(every(self.draft.where(self.masked(x), "!="), self.draft.where(POSITION, "<")), POSITION)

    def run_starts(self, x: Written) -> Expression:
        return call("==", self._before_run(x), minus(POSITION, 1))

    def from_neighbours(self, op: Op, x: Written, number: Expression) -> Expression:
        draft = self.draft
        if op == Op.RUN_STARTS:
            return self.run_starts(x)
        if op == Op.RUN_NUMBER:
            return draft.total(draft.where(POSITION, "<="), self.run_starts(x))
        if op == Op.RUN_OFFSET:
            return minus(POSITION, self._before_run(x))
        if op == Op.RUN_LENGTH:
            return draft.total(draft.where(self._before_run(x), "=="))
        if op == Op.WINDOW_SUM:
            return draft.total(
                every(draft.where(POSITION, "<="), draft.where(POSITION, ">", minus(POSITION, number))), x.value
            )
        if op == Op.RUN_ENDS:
            return call("!=", x.value, self.at_or_missing(x, plus(POSITION, 1)))
        if op in (Op.SHIFT, Op.SHIFT_LEFT, Op.REFLECT):
            mirrored = minus(call("*", Constant(2), number), POSITION)
            source = mirrored if op == Op.REFLECT else plus(POSITION, number, -1 if op == Op.SHIFT else 1)
            moved = self.at(marked := self.marked(x), source)
            return choose(call("==", moved, Constant(BLANK if marked.start is None else marked.start)), ZERO, moved)
        function: Function = "max" if op == Op.NEIGHBOUR_MAX else "min"
        before, after = (self.at_or_missing(x, plus(POSITION, step)) for step in (-1, 1))
        return call(function, call(function, x.value, before), after)

    def within_runs(self, op: Op, x: Written, keys: Written) -> Written:
        draft, before = self.draft, self._before_run(keys)
        run = draft.where(before, "==")
        if op == Op.RUN_SUM:
            return Written(draft.total(run, x.value), x.frame)
        inside = self.rank(x, "<", run) if op == Op.SORT_RUNS else draft.total(every(run, draft.where(POSITION, ">=")))
        return self.reordered(x, plus(before, inside))
