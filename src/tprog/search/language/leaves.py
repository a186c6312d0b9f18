"""The operators that no enumerator tries: leaves, and what solvers fit."""

import math
from dataclasses import replace

from tprog import program as p
from tprog.program import Constant, Expression, Variable, call
from tprog.program.states import STATE
from tprog.search.codes import BLANK, FIRST_SYMBOL
from tprog.search.language.draft import both, choose
from tprog.search.language.terms import Operator, Table, Template, Term, build, type_of_codes
from tprog.search.language.writer import Frame, Writer, Written, frame_of, missing_as_blank, single
from tprog.search.term_types import NUMBER, SINGLE, SYMBOL


def _table(w: Writer, *keys: Written) -> Written:
    assert w.term.table is not None
    rows = tuple((tuple(map(w.value, key)), w.value(result)) for key, result in w.term.table.rows)
    default = w.value(w.term.table.default)
    may_miss = any(p.BLANK in key for key, _ in rows)
    keys = tuple(missing_as_blank(key) if may_miss and key.uniform else key for key in keys)
    if len(rows) == len(keys) == 1:  # a test, which unlike a table of counts holds at any length
        [((only,), result)] = rows
        return w.item_by_item(
            lambda key: choose(call("==", key, Constant(only)), *map(Constant, (result, default))), *keys
        )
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
    return Written(Variable(names[operation.name]), aligned[0].frame)


def _shown(w: Writer, x: Written) -> Written:
    """With a blank just where the list has no item."""
    x, blank = w.in_order(x), Constant(p.BLANK)
    item = choose(call("==", x.value, blank), Constant(p.START), x.value)
    return Written(choose(frame_of(x).present, item, blank), x.frame, masked=True)


def _as_output(w: Writer, variable: Written) -> Written:
    """What `run` gives of a guess's variable, which is all but the marks at any slot."""
    value = Variable(w.name(variable.value))
    return Written(value, Frame(both(*(call("!=", value, Constant(mark)) for mark in (p.BLANK, p.START)))), masked=True)


INPUT = Operator("x", {}, lambda w: w.input)
CONSTANT = Operator("constant", {}, lambda w: single(Constant(w.value(w.term.parameter))))
TABLE = Operator("table", {}, _table)
JOIN = Operator("join", {}, _join)
TEMPLATE = Operator("template", {}, _template)
SHOWN = Operator("shown", {}, _shown, keeps_all=True)
AS_OUTPUT = Operator("as_output", {}, _as_output, room=lambda term, rooms, limits: limits.slots)
PREVIOUS = Operator("previous", {}, lambda w: Written(STATE))  # a goal's own item before each
GIVEN = Operator("given", {}, lambda w, x: x, keeps_all=True)


def input_list(type: int) -> Term:
    return build(INPUT, type, 1)


X = input_list(SYMBOL)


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
    """The template on lists of one length."""
    return Term(TEMPLATE, arguments, type, template.bits, template=template)


def lookup(table: Table, *keys: Term) -> Term:
    type = type_of_codes([table.default, *(result for _, result in table.rows)])
    return Term(TABLE, keys, type + SINGLE * all(key.is_single for key in keys), table.bits, table=table)


def as_output(variable: Term) -> Term:
    return build(AS_OUTPUT, variable.type, 0, variable)


def given(term: Term, cost: float = 1) -> Term:
    """The same term, for an enumerator to use as a leaf of this cost."""
    return build(GIVEN, term.type, cost - term.cost, term)


def without_given(term: Term) -> Term:
    """The same term, with each `given` part in its own place and at its own cost."""
    if term.op is GIVEN:
        return without_given(term.arguments[0])
    return replace(term, arguments=tuple(map(without_given, term.arguments)))
