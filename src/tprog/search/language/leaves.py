"""The operators that no enumerator tries: leaves, what solvers fit, and those between lists and columns."""

import math
from dataclasses import replace

from tprog import program as p
from tprog.program import Constant, Expression, Variable, call
from tprog.program.states import STATE
from tprog.search.codes import BLANK, FIRST_SYMBOL
from tprog.search.language.draft import POSITION, both
from tprog.search.language.terms import Operator, Template, Term, build
from tprog.search.language.writer import Frame, Writer, Written, single
from tprog.search.term_types import COLUMN, FLAG, INTEGER, NUMBER, SINGLE, SYMBOL, TOKEN


def _table(w: Writer, *keys: Written) -> Written:
    assert w.term.table is not None
    rows = tuple((tuple(map(w.value, key)), w.value(result)) for key, result in w.term.table.rows)
    default = w.value(w.term.table.default)
    return w.item_by_item(lambda *values: p.Lookup(values, rows, default), *keys)


def _join(w: Writer, *halves: Written) -> Written:
    between = w.value(w.term.parameter)

    def joined(head: Expression, tail: Expression) -> Expression:
        return call("join", call("join", head, Constant(between)) if between else head, tail)

    return w.item_by_item(joined, *halves, keeps_marks=True)


def _template(w: Writer, *arguments: Written) -> Written:
    assert w.term.template is not None
    aligned = w.aligned(*arguments, packed=True)
    names = {Template.argument(number): w.name(each.value) for number, each in enumerate(aligned)}
    for operation in w.term.template.operations:
        names[operation.name] = w.add(operation.with_inputs(names), w.term.template.name)
    return Written(Variable(names[operation.name]), aligned[0].frame if aligned else None)


def _as_column(w: Writer, x: Written) -> Written:
    return Written(w.marked(w.packed(x)).value)


def _as_list(w: Writer, column: Written) -> Written:
    return Written(column.value, w.input.frame)


def _as_output(w: Writer, column: Written) -> Written:
    value = Variable(w.name(column.value))
    return Written(value, Frame(both(*(call("!=", value, Constant(mark)) for mark in (p.BLANK, p.START)))), masked=True)


INPUT = Operator("x", {}, lambda w: Written(w.input.value) if w.term.is_column else w.input)
POSITIONS = Operator("position", {}, lambda w: Written(POSITION))
CONSTANT = Operator("constant", {}, lambda w: single(Constant(w.value(w.term.parameter))))
TABLE = Operator("table", {}, _table)
JOIN = Operator("join", {}, _join)
TEMPLATE = Operator("template", {}, _template)
AS_COLUMN = Operator("as_column", {}, _as_column)
AS_LIST = Operator("as_list", {}, _as_list)
AS_OUTPUT = Operator("as_output", {}, _as_output, room=lambda term, rooms, limits: limits.slots)
PREVIOUS = Operator("previous", {}, lambda w: Written(STATE))  # a goal's own item before each
GIVEN = Operator("given", {}, lambda w, x: x, keeps_all=True)


def input_list(type: int) -> Term:
    return build(INPUT, type, 1)


def literal(code: int, price: float | None = None) -> Term:
    """A constant as a single value."""
    type = NUMBER if BLANK < code < FIRST_SYMBOL else SYMBOL
    return Term(CONSTANT, (), SINGLE + type, literal_bits(int(code)) if price is None else price, int(code))


def symbol(code: int, price: float) -> Term:
    """A token as a constant that is only a name, even if it spells a number."""
    return Term(CONSTANT, (), SINGLE + SYMBOL, price, code)


def literal_bits(code: int) -> int:
    """Small and round numbers are the likeliest."""
    if not BLANK < code < FIRST_SYMBOL:
        return 5
    size = abs(code)
    plain = 2 if size < 2 else size + 1 if size < 4 else round(2.6 + 1.2 * math.log2(size))
    return plain - 2 * (size > 0 and size % 10 == 0) - 2 * (size > 0 and size % 100 == 0) + 2 * (code < 0)


def filled(template: Template, type: int, *arguments: Term) -> Term:
    """The template on columns, or on lists of one length, which a scan must read forwards."""
    return Term(TEMPLATE, arguments, type, template.bits, template=template)


def as_column(items: Term) -> Term:
    """Its items at positions 1 and up, with blanks around them."""
    return build(AS_COLUMN, COLUMN | {SYMBOL: TOKEN, NUMBER: INTEGER, FLAG: 0}[items.item_type], 0, items)


def as_list(column: Term, *, as_output: bool = False) -> Term:
    """Its values at the input's tokens, or `as_output` all those that `run` would give."""
    return build(AS_OUTPUT if as_output else AS_LIST, column.item_type, 0, column)


def given(term: Term, cost: float = 1) -> Term:
    """The same term, for an enumerator to use as a leaf of this cost."""
    return build(GIVEN, term.type, cost - term.cost, term)


def without_given(term: Term) -> Term:
    """The same term, with each `given` part in its own place and at its own cost."""
    if term.op is GIVEN:
        return without_given(term.arguments[0])
    return term if term.is_column else replace(term, arguments=tuple(map(without_given, term.arguments)))
