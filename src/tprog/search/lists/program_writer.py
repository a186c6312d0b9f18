"""Writes a term as a `Program`, whose heads and maps are all that a list operation comes down to."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import assert_never

from tprog import program as p
from tprog.program import BLANK, START, Constant, Expression, Layout, Program, Value, Variable, call
from tprog.program.expressions import ARITHMETIC, Function, children
from tprog.program.interpreter import execute, make_batch
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.search.lists.combining import Combining
from tprog.search.lists.counting import Counting
from tprog.search.lists.draft import POSITION, TRUE, ZERO, Draft, both, choose, minus, plus
from tprog.search.lists.frames import Frame, Written, first_positions, frame_of, single
from tprog.search.lists.room import Room, open_ended, shown_whole, with_slots
from tprog.search.lists.terms import FLAG, Op, Term, subterms

_FUNCTIONS: dict[Op, Function] = {
    Op.ADD: "+", Op.SUBTRACT: "-", Op.MULTIPLY: "*", Op.DIVIDE: "//", Op.MODULO: "%", Op.LESSER: "min",
    Op.GREATER: "max", Op.EQUAL: "==", Op.UNEQUAL: "!=", Op.BELOW: "<", Op.AT_MOST: "<=", Op.AND: "and", Op.OR: "or",
    Op.NOT: "not", Op.ABS: "abs", Op.WHERE: "if", Op.KEEP_ABOVE: ">", Op.KEEP_BELOW: "<",
    Op.WITHOUT: "!=",
}  # fmt: skip
_PARTIAL = (Op.DIVIDE, Op.MODULO, Op.GATHER, Op.FIND, Op.FIND_LAST)
_PICKING = (Op.FIRST, Op.LAST, Op.MAX, Op.MIN, Op.MODE)


def write_program(term: Term, blank: Program, rooms: Collection[Room], value_of: Callable[[int], Value]) -> Program:
    """`blank` with the term's operations, and room for its lists. Raises if the types are wrong or it is too large."""
    plain = replace(blank.layout, may_overflow=bool(open_ended(term)))
    layout, bare = with_slots(plain, rooms, 1), with_slots(plain, rooms, 0)
    operations, output = _operations(term, layout, value_of)
    program = replace(blank, operations=operations, output=output, layout=layout)
    if not bare.extra:
        return program
    operations, output = _operations(term, bare, value_of)
    slots = map(spell, execute(operations, make_batch(bare, [[]]))[output].row(0)[-1 if layout.gives_label else 1 :])
    return replace(program, layout=replace(layout, when_empty=tuple(token for token in slots if token is not None)))


def _operations(term: Term, layout: Layout, value_of: Callable[[int], Value]) -> tuple[tuple[p.Operation, ...], str]:
    writer = _Writer(term, layout, value_of)
    result = writer.write(term)
    if not layout.gives_label:
        value, overflowing, shown = writer.masked(writer.in_order(result)), ZERO, shown_whole(term)
    else:
        value, overflowing, shown = writer.first(result).value if result.frame else result.value, Constant(BLANK), set()
    for hidden in (part for part in open_ended(term) if part not in shown):
        fills_all = call(">=", writer.length(frame_of(writer.write(hidden))), writer.draft.total(p.EVERYTHING))
        value = choose(fills_all, overflowing, value)
    output = writer.draft.name(value)
    return needed_operations(writer.draft.operations, [output]), output


def _missing_as_blank(items: Written) -> Written:
    """Any two missing values are equal, though a copy that finds nothing gives `START`."""
    value = choose(call("==", items.value, Constant(START)), Constant(BLANK), items.value)
    return replace(items, value=value, start=None if items.start is None else BLANK)


def _has_parity(number: Expression, *, odd: bool) -> Expression:
    return call("==", call("%", number, Constant(2)), Constant(int(odd)))


class _Writer(Counting, Combining):
    def __init__(self, root: Term, layout: Layout, value_of_code: Callable[[int], Value]) -> None:
        super().__init__(Draft())
        self._value, self._written = value_of_code, dict[Term, Written]()
        self._uses = Counter(argument for part in set(subterms(root)) for argument in part.arguments)
        tokens = Variable(p.TOKENS)
        present = call("!=", tokens, Constant(BLANK)) if BLANK in layout.marks else TRUE
        self._input = Written(tokens, Frame(present, POSITION, POSITION, may_be_empty=False), START, masked=True)

    def write(self, term: Term) -> Written:
        if term not in self._written:
            arguments = list(map(self.write, term.arguments))
            if term.op in (Op.EQUAL, Op.UNEQUAL, Op.OCCURRENCES) and all(map(self._may_be_missing, term.arguments)):
                arguments = list(map(_missing_as_blank, arguments))
            result = self._operation(term, arguments)
            shared = self._uses[term] > 1 and children(result.value)
            value = Variable(self.draft.name(result.value)) if shared else self.draft.short(result.value)
            self._written[term] = replace(result, value=value)
        return self._written[term]

    def _may_be_missing(self, term: Term) -> bool:
        return any(
            part.op in _PARTIAL or (part.op in _PICKING and frame_of(self.write(part.arguments[0])).may_be_empty)
            for part in subterms(term)
        )

    def _operation(self, term: Term, arguments: Sequence[Written]) -> Written:
        op, draft = term.op, self.draft
        x, y = (*arguments, self._input, self._input)[:2]
        match op:
            case Op.INPUT | Op.GIVEN:
                return x
            case Op.CONSTANT:
                return single(Constant(self._value(term.code)))
            case (
                Op.ADD | Op.SUBTRACT | Op.MULTIPLY | Op.DIVIDE | Op.MODULO | Op.LESSER | Op.GREATER | Op.EQUAL
                | Op.UNEQUAL | Op.BELOW | Op.AT_MOST | Op.AND | Op.OR | Op.NOT | Op.ODD | Op.EVEN | Op.ABS | Op.WHERE
                | Op.TABLE | Op.JOIN
            ):  # fmt: skip
                return self._item_by_item(term, self.aligned(*arguments))
            case Op.EACH:
                return Written(y.value, x.frame, uniform=True)
            case Op.FILTER:
                x, y = self.aligned(x, y)
                return self.kept(x, y.value)
            case Op.KEEP_ABOVE | Op.KEEP_BELOW | Op.WITHOUT:
                return self.kept(x, call(_FUNCTIONS[op], x.value, y.value))
            case Op.KEEP_ODD | Op.KEEP_EVEN:
                return self.kept(x, _has_parity(x.value, odd=op == Op.KEEP_ODD))
            case Op.EVERY:
                return self.kept(x, call("==", call("%", minus(self.place(frame_of(x)), 1), y.value), ZERO))
            case Op.UNIQUE:
                return self.kept(x, self.is_first(x, "<"))
            case Op.RUNS:
                return self.kept(x := self.packed(x), self.run_starts(x))
            case Op.TAKE:
                return self.kept(x, call("<=", place := self.place(frame_of(x)), y.value), place)
            case Op.DROP:
                return self.kept(x, call(">", place := self.place(frame_of(x)), y.value), minus(place, y.value))
            case Op.TAKE_LAST:
                return self.kept(x, call("<=", self.place_from_end(frame_of(x)), y.value))
            case Op.DROP_LAST:
                return self.kept(x, call(">", self.place_from_end(frame_of(x)), y.value), frame_of(x).place)
            case Op.REVERSE:
                return self.reordered(x, self.place_from_end(frame_of(x)))
            case Op.SORT | Op.SORT_BY | Op.SORT_BY_FALLING:
                x, y = self.aligned(x, arguments[-1])
                return self.reordered(x, self.rank(y, ">" if op == Op.SORT_BY_FALLING else "<", p.EVERYTHING))
            case Op.REVERSE_RUNS | Op.SORT_RUNS | Op.RUN_SUM:
                return self.within_runs(op, *self.aligned(x, y, packed=True))
            case Op.LATEST | Op.SOONEST:
                x, y = self.aligned(*map(self.in_order, self.aligned(x, y)))
                elsewhere = choose(call(">", POSITION, ZERO), x.value, ZERO)
                return Written(self.nearest(elsewhere, y, "<" if op == Op.LATEST else ">", x.value), x.frame)
            case Op.MAX_SO_FAR | Op.MIN_SO_FAR:
                x = self.in_order(x)
                beaten = self.count(x, ">" if op == Op.MAX_SO_FAR else "<", "<")
                return Written(self.nearest(x.value, Written(call("==", beaten, ZERO), x.frame), "<", x.value), x.frame)
            case (
                Op.INDEX | Op.INDEX_FROM_END | Op.COUNT | Op.COUNT_SO_FAR | Op.COUNT_BELOW | Op.IS_FIRST | Op.IS_LAST
                | Op.IS_MAX | Op.IS_MIN | Op.SUM_SO_FAR | Op.ANY_SO_FAR | Op.ANY_BEFORE | Op.ANY_ONWARD | Op.ANY_AFTER
                | Op.UNCLOSED
            ):  # fmt: skip
                return Written(self.counted(op, x), x.frame)
            case (
                Op.RUN_STARTS | Op.RUN_ENDS | Op.RUN_LENGTH | Op.RUN_OFFSET | Op.RUN_NUMBER | Op.NEIGHBOUR_MAX
                | Op.NEIGHBOUR_MIN | Op.WINDOW_SUM | Op.SHIFT | Op.SHIFT_LEFT | Op.REFLECT
            ):  # fmt: skip
                return Written(self.from_neighbours(op, x := self.packed(x), y.value), x.frame)
            case Op.ROTATE | Op.ROTATE_RIGHT | Op.TILE:
                return self.cycled(op, x, y.value)
            case Op.REPEAT:
                return self.repeated(*self.aligned(x, y))
            case Op.INTERLEAVE:
                return self.interleaved(arguments)
            case Op.CONCAT:
                return self.concatenated(arguments)
            case Op.BRANCH:
                return self.branch(x.value, y, arguments[2])
            case Op.RANGE:
                return Written(plus(POSITION, minus(x.value, 1)), first_positions(self.range_length(x, y)))
            case Op.GATHER:
                return replace(y, value=self.at_or_missing(x, y.value), start=None, masked=False)
            case Op.OCCURRENCES:
                count = draft.total(draft.where(x.value, "==", y.value), frame_of(x).present)
                return replace(y, value=count, start=None, masked=False)
            case Op.FIRST:
                return self.first(x)
            case Op.LAST:
                return self._item(x, self.length(frame_of(x)))
            case Op.LENGTH:
                return single(self.length(frame_of(x)))
            case Op.SUM:
                amounts = self.holding(x) if term.arguments[0].item_kind == FLAG else self.masked(x)
                return single(draft.total(p.EVERYTHING, amounts))
            case Op.ANY:
                return single(call(">", draft.total(p.EVERYTHING, self.holding(x)), ZERO))
            case Op.ALL:
                failing = both(frame_of(x).present, call("not", x.value))
                return single(call("==", draft.total(p.EVERYTHING, failing), ZERO))
            case Op.MAX | Op.MIN:
                extreme = self.counted(Op.IS_MAX if op == Op.MAX else Op.IS_MIN, x)
                source = self.marked(x) if frame_of(x).may_be_empty and x.start is None else x
                return single(draft.copy(draft.flagged(both(frame_of(x).present, extreme)), source.value))
            case Op.MODE:
                return self.first(
                    self.reordered(x, self.rank(Written(self.count(x, "=="), x.frame), ">", p.EVERYTHING))
                )
            case Op.FIND | Op.FIND_LAST:
                places = self.kept(Written(self.place(frame_of(x)), x.frame), x.value)
                return self._item(places, TRUE if op == Op.FIND else self.length(frame_of(places)))
            case _:
                assert_never(op)

    def _item_by_item(self, term: Term, arguments: Sequence[Written]) -> Written:
        op, values = term.op, [argument.value for argument in arguments]
        if op == Op.TABLE:
            rows = tuple(((self._value(key),), self._value(result)) for key, result in term.rows)
            value: Expression = p.Lookup(tuple(values), rows, self._value(term.code))
        elif op == Op.JOIN:
            between = self._value(term.code)
            value = call("join", call("join", values[0], Constant(between)) if between else values[0], values[1])
        elif op in (Op.ODD, Op.EVEN):
            value = _has_parity(values[0], odd=op == Op.ODD)
        elif op in (Op.BELOW, Op.AT_MOST) and term.arguments[0].is_single and term.arguments[1].op != Op.CONSTANT:
            value = call(">" if op == Op.BELOW else ">=", *values[::-1])
        else:
            value = call(_FUNCTIONS[op], *values)
        keeps_marks = op == Op.JOIN or _FUNCTIONS.get(op) in ARITHMETIC
        start = BLANK if keeps_marks and any(argument.start is not None for argument in arguments) else None
        masked = keeps_marks and any(argument.masked for argument in arguments)
        return Written(value, arguments[0].frame, start, masked, all(argument.uniform for argument in arguments))

    def first(self, items: Written) -> Written:
        return self._item(items, TRUE)

    def _item(self, items: Written, index: Expression) -> Written:
        """The first or the last item."""
        return single((self.at_or_missing if frame_of(items).may_be_empty else self.at)(items, index))
