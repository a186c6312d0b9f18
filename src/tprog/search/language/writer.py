"""`Writer`: how a list lies in a program's positions, and the heads that move and count it.

Filtering and reordering only change a list's `Frame`. Its items move when something needs them *packed*, at positions
1, 2, 3 and so on, and never at the end of a program that only filters, since `run` drops blanks.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from tprog import program as p
from tprog.program import Constant, Expression, Layout, Mark, Value, Variable, call
from tprog.program.expressions import Comparison, children, evaluate, variables_in
from tprog.search.codes import BLANK
from tprog.search.language.draft import POSITION, TRUE, ZERO, Draft, both, choose, every, minus
from tprog.search.language.terms import Term, parts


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


def missing_as_blank(items: Written) -> Written:
    value = choose(call("==", items.value, Constant(p.START)), Constant(p.BLANK), items.value)
    return replace(items, value=value, start=None if items.start is None else p.BLANK)


def first_positions(length: Expression) -> Frame:
    return Frame(call("<=", POSITION, length), POSITION, POSITION, lambda: length)


def frame_of(items: Written) -> Frame:
    """A single value counts as a list of one."""
    return items.frame or Frame(call("==", POSITION, TRUE), POSITION, POSITION, lambda: TRUE, may_be_empty=False)


class Writer(Draft):
    """What an operator's `lower` writes with. `term` is the one that is being written, and `value` decodes."""

    def __init__(self, root: Term, layout: Layout, value: Callable[[int], Value]) -> None:
        super().__init__()
        self.term, self.layout, self.value = root, layout, value
        self._written: dict[Term, Written] = {}
        self._uses = Counter(argument for part in parts(root) for argument in part.arguments)
        tokens = Variable(p.TOKENS)
        tests: list[Expression] = [call("!=", tokens, Constant(mark)) for mark in layout.marks[1:]]
        present = reduce(both, tests) if tests and not layout.generates else TRUE
        self.input = Written(tokens, Frame(present, POSITION, POSITION, may_be_empty=False), p.START, masked=True)

    def write(self, term: Term) -> Written:
        if term not in self._written:
            arguments = list(map(self.write, term.arguments))
            self.term = term
            result = term.op.lower(self, *arguments)
            if children(result.value) and self._uses[term] > 1:
                result = replace(result, value=Variable(self.name(result.value)))
            self._written[term] = replace(result, value=self.short(result.value))
        return self._written[term]

    def where(self, key: Expression, comparison: Comparison, query: Expression | None = None) -> p.Selector:
        is_implied = self.layout.causal and (key, comparison, query) == (POSITION, "<=", None)
        return p.EVERYTHING if is_implied else super().where(key, comparison, query)

    def comparable(self, *arguments: Written) -> Sequence[Written]:
        """The arguments such that any two missing values are equal, though a copy that finds nothing gives `START`."""
        return (
            list(map(missing_as_blank, arguments)) if all(map(self._may_be_missing, self.term.arguments)) else arguments
        )

    def _may_be_missing(self, term: Term) -> bool:
        return term.parameter == BLANK or any(
            part.op.is_partial or (part.op.picks and frame_of(self._written[part.arguments[0]]).may_be_empty)
            for part in parts(term)
        )

    def item_by_item(
        self, formula: Callable[..., Expression], *arguments: Written, keeps_marks: bool = False
    ) -> Written:
        """The formula of each item. A single value stands for a list of its copies."""
        aligned = self.aligned(*arguments)
        start = p.BLANK if keeps_marks and any(each.start is not None for each in aligned) else None
        masked, uniform = keeps_marks and any(each.masked for each in aligned), all(each.uniform for each in aligned)
        return Written(formula(*(each.value for each in aligned)), aligned[0].frame, start, masked, uniform)

    def place(self, items: Written) -> Expression:
        frame = frame_of(items)
        return frame.place or self.total(self.where(frame.order, "<="), frame.present)

    def place_from_end(self, items: Written) -> Expression:
        frame = frame_of(items)
        return self.total(self.where(frame.order, ">="), frame.present)

    def length(self, items: Written) -> Expression:
        frame = frame_of(items)
        return frame.length() if frame.length else self.total(p.EVERYTHING, frame.present)

    def masked(self, items: Written) -> Expression:
        """Its value with a mark where it is not present, so that no head counts, adds or orders those positions."""
        return items.value if items.masked else choose(frame_of(items).present, items.value, Constant(p.BLANK))

    def holding(self, flags: Written) -> Expression:
        return both(frame_of(flags).present, flags.value)

    def marked(self, items: Written) -> Written:
        """The same list, with one and the same mark at position 0 and wherever else it is not present."""
        frame = frame_of(items)
        if items.start is not None and frame.present == TRUE:
            return items
        inside = both(call(">", POSITION, Constant(0)), frame.present)
        return Written(choose(inside, items.value, Constant(p.BLANK)), frame, p.BLANK, masked=True)

    def starting_with(self, value: Value, expression: Expression) -> Expression:
        """The expression, with this value at position 0, which a copy reads if it finds nothing."""
        is_so = self._at_start(expression) == value
        return expression if is_so else choose(call(">", POSITION, ZERO), expression, Constant(value))

    def _at_start(self, expression: Expression) -> Value | None:
        """Its value at position 0, if that is the same for all inputs."""
        match self.named(expression):
            case p.Map(_, formula):
                return self._at_start(formula)
            case p.Copy(_, selector, source) if self._sees_nothing_at_start(selector):
                return self._at_start(Variable(source))
            case p.Sum(_, selector) if self._sees_nothing_at_start(selector):
                return 0
        if isinstance(expression, Variable):
            return p.START if expression.name == p.TOKENS else 0 if expression == POSITION else None
        names = variables_in(expression)
        known = {name: value for name in names if (value := self._at_start(Variable(name))) is not None}
        return evaluate(expression, known) if len(known) == len(names) else None

    def _sees_nothing_at_start(self, selector: p.Selector) -> bool:
        match selector:
            case p.And(parts):
                return self.layout.causal or any(map(self._sees_nothing_at_start, parts))
            case p.Relation(p.POSITIONS, query, "<" | "<=" | "==", 0):
                return self.layout.causal or self._at_start(Variable(query)) in range(-9, 1)
        return self.layout.causal

    def at(self, items: Written, index: Expression) -> Expression:
        """The item at this place. If there is none, it is a mark if the list `misses_as_marks`, and else anything."""
        frame = frame_of(items)
        if items.uniform or (frame.is_packed and index == POSITION):
            return items.value
        placed = self.where(self.place(items), "==", index)
        return self.copy(placed if frame.is_packed else every(placed, self.flagged(frame.present)), items.value)

    def misses_as_marks(self, items: Written) -> bool:
        return items.start is not None and not items.uniform and (items.masked or not frame_of(items).is_packed)

    def at_or_missing(self, items: Written, index: Expression) -> Expression:
        return self.at(items if self.misses_as_marks(items) else self.marked(items), index)

    def packed(self, items: Written) -> Written:
        frame = frame_of(items)
        if frame.is_packed:
            return replace(items, frame=frame)
        value, length = self.at(items, POSITION), lambda: self.length(items)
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
        present = self.short(both(frame.present, flag))
        return replace(items, frame=Frame(present, frame.order, place), masked=False)

    def reordered(self, items: Written, place: Expression) -> Written:
        frame = frame_of(items)
        order = choose(frame.present, place, Constant(p.BLANK))
        return replace(items, frame=replace(frame, order=order, place=place, length=lambda: self.length(items)))

    def item(self, items: Written, index: Expression = TRUE) -> Written:
        """The first or the last item."""
        return single((self.at_or_missing if frame_of(items).may_be_empty else self.at)(items, index))

    def count(self, items: Written, comparison: Comparison, scope: Comparison | None = None) -> Expression:
        """How many items compare so with each, among those that are in `scope` by their order."""
        among = p.EVERYTHING if scope is None else self.where(frame_of(items).order, scope)
        return self.total(every(self.where(self.masked(items), comparison), among))

    def has_none(self, items: Written, comparison: Comparison, scope: Comparison | None = None) -> Expression:
        return call("==", self.count(items, comparison, scope), ZERO)

    def rank(self, keys: Written, ahead: Comparison, among: p.Selector = p.EVERYTHING) -> Expression:
        frame = frame_of(keys)
        tied = every(self.where(keys.value, "=="), self.where(frame.order, "<="))
        return self.total(every(among, p.Or((self.where(keys.value, ahead), tied))), frame.present)

    def nearest(self, source: Expression, flags: Written, side: Comparison, own: Expression) -> Expression:
        flag = self.holding(flags)
        return choose(flag, own, self.copy(every(self.flagged(flag), self.where(POSITION, side)), source))

    def before_run(self, items: Written) -> Expression:
        """For a packed list, the position just before each item's run, which the items of one run share."""
        return self.copy(every(self.where(self.masked(items), "!="), self.where(POSITION, "<")), POSITION)

    def run_starts(self, items: Written) -> Expression:
        return call("==", self.before_run(items), minus(POSITION, 1))
