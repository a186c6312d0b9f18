"""Constant folding of expressions, selectors and operations."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import assert_never

from tprog.program import (
    BLANK,
    EVERYTHING,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Extreme,
    Head,
    Lookup,
    Map,
    Mark,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Relation,
    Scan,
    Selector,
    Sum,
    Value,
    WordClass,
    call,
)  # fmt: skip
from tprog.program.domains import MAX_COMBINATIONS, cells_of
from tprog.program.expressions import children, table_of, with_children
from tprog.program.selectors import NOTHING, Predicate, flattened
from tprog.program.states import STATE
from tprog.program.values import Cell
from tprog.simplify.facts import AT_START, Facts

Cells = Mapping[Cell, Value]

_MOST_STAND_INS = 64


def fold_expression(expression: Expression, facts: Facts) -> Expression:
    """The same values, without unreachable table rows, keys that change nothing, or constant parts."""
    if isinstance(expression, Lookup):
        return _fold_lookup(expression, facts)
    expression = _fold_call(with_children(expression, (fold_expression(x, facts) for x in children(expression))), facts)
    domain = facts.domain_of(expression)
    return Constant(domain[0]) if domain is not None and len(domain) == 1 else expression


def _fold_call(expression: Expression, facts: Facts) -> Expression:
    match expression:
        case Call("if", (Constant(condition), then, otherwise)):
            return then if condition else otherwise
        case Call("if", (_, then, otherwise)) if then == otherwise:
            return then
        case Call("if", (condition, Constant(1), flag)) if _is_flag(flag, facts):
            return call("or", condition, flag)
        case Call("if", (first, then, Call("if", (second, same, otherwise)))) if then == same:
            return call("if", call("or", first, second), then, otherwise)
        case Call("==", (flag, Constant(1))) if _is_flag(flag, facts):
            return flag
        case Call("-", (Call("*", (Constant(2), flag)), Constant(1))) if _is_flag(flag, facts):
            return call("if", flag, Constant(1), Constant(-1))
    return expression


def _is_flag(expression: Expression, facts: Facts) -> bool:
    return facts.kinds_of(expression) == {int} and facts.domain_of(expression) == (0, 1)


def _fold_lookup(lookup: Lookup, facts: Facts) -> Expression:
    folded = [fold_expression(key, facts) for key in lookup.keys]
    keys = list(dict.fromkeys(key for key in folded if not isinstance(key, Constant)))
    listed = _reachable_rows(replace(lookup, keys=tuple(folded)), keys, facts)
    if not listed:
        return Constant(lookup.default)
    cells: Cells = {cell: listed.get(cell, lookup.default) for cell in cells_of(map(facts.domain_of, keys))}
    if not cells:
        return Lookup(tuple(keys), tuple(listed.items()), lookup.default)
    for index in reversed(range(len(keys))):
        if (narrower := _without_key(cells, index)) is not None:
            cells = narrower
            del keys[index]
    if not keys:
        return Constant(cells[()])
    table = table_of(keys, cells)
    is_identity = all(cell == (result,) for cell, result in cells.items())
    if is_identity and facts.kinds_of(keys[0]) <= facts.kinds_of(table):
        return keys[0]
    if len(keys) == 1 and _is_flag(keys[0], facts):
        return call("if", keys[0], Constant(cells[(1,)]), Constant(cells[(0,)]))
    return table


def _reachable_rows(lookup: Lookup, kept: Sequence[Expression], facts: Facts) -> Cells:
    """The rows that can be reached and differ from the default, over the keys that are kept."""
    rows = [row for row in lookup.rows if row[1] != lookup.default]
    for index, key in enumerate(lookup.keys):
        first, possible = lookup.keys.index(key), set(facts.domain_of(key) or (cell[index] for cell, _ in rows))
        rows = [(cell, result) for cell, result in rows if cell[first] == cell[index] in possible]
    places = list(map(lookup.keys.index, kept))
    return {tuple(cell[index] for index in places): result for cell, result in rows}


def _without_key(cells: Cells, index: int) -> Cells | None:
    narrower: dict[Cell, Value] = {}
    for cell, result in cells.items():
        if narrower.setdefault(cell[:index] + cell[index + 1 :], result) != result:
            return None
    return narrower


def fold_selector(selector: Selector, sees_start: bool, facts: Facts) -> Selector:
    """The same matches, without parts that always or never hold."""
    match selector:
        case Not(part):
            part = fold_selector(part, sees_start, facts)
            if part in (EVERYTHING, NOTHING):
                return NOTHING if part == EVERYTHING else EVERYTHING
            return part.part if isinstance(part, Not) else Not(part)
        case And(parts) | Or(parts):
            kind = type(selector)
            flat = flattened(kind, (fold_selector(part, sees_start, facts) for part in parts))
            if (decisive := NOTHING if kind is And else EVERYTHING) in flat:
                return decisive
            distinct = tuple(dict.fromkeys(flat))
            return distinct[0] if len(distinct) == 1 else kind(distinct)
        case Relation() | Pairs():
            return _fold_predicate(selector, sees_start, facts)
    assert_never(selector)


def _fold_predicate(predicate: Predicate, sees_start: bool, facts: Facts) -> Selector:
    keys, queries = facts.key_domain(predicate.keys, sees_start), facts.domains[predicate.queries]
    if isinstance(predicate, Relation) and queries is not None and len(queries) == 1:
        predicate = _without_constant_query(predicate, queries[0], facts)
        queries = facts.domains[predicate.queries]
    if keys is None or queries is None or len(keys) * len(queries) > MAX_COMBINATIONS:
        return predicate
    if not any(itertools.starmap(predicate.holds, itertools.product(keys, queries))):
        return NOTHING
    if all(itertools.starmap(predicate.holds, itertools.product(keys, queries))):
        return EVERYTHING
    if not isinstance(predicate, Pairs):
        return predicate
    pairs = tuple((key, query) for query in queries for key in keys if predicate.holds(key, query))
    wanted_keys, asking = list(dict.fromkeys(k for k, _ in pairs)), list(dict.fromkeys(q for _, q in pairs))
    # A side that makes no difference reads the tokens or the other side instead, which may free a variable.
    if len(pairs) == len(wanted_keys) * len(queries):
        name = _stand_in(predicate.keys, facts)
        return Pairs(predicate.keys, name, tuple((k, q) for q in facts.domains[name] or () for k in wanted_keys))
    if len(pairs) == len(keys) * len(asking):
        name = _stand_in(predicate.queries, facts)
        values = facts.key_domain(name, sees_start) or ()
        return Pairs(name, predicate.queries, tuple((k, q) for q in asking for k in values))
    return Pairs(predicate.keys, predicate.queries, pairs)


def _without_constant_query(relation: Relation, query: Value, facts: Facts) -> Predicate:
    """`key == constant` as pairs that hold for every value of some query, so that the constant needs no variable."""
    for name in (relation.keys, TOKENS) if (relation.comparison, relation.offset) == ("==", 0) else ():
        if (values := facts.domains[name]) is not None and len(values) <= _MOST_STAND_INS:
            return Pairs(relation.keys, name, tuple((query, value) for value in values))
    return relation


def _stand_in(other_side: str, facts: Facts) -> str:
    tokens, others = facts.domains[TOKENS], facts.domains[other_side] or ()
    return TOKENS if tokens is not None and len(tokens) < len(others) else other_side


def fold_operation(operation: Operation, facts: Facts) -> Operation:
    """The same results on every admitted input, without the parts that cannot matter."""
    if isinstance(operation, Head):
        operation = replace(operation, selector=fold_selector(operation.selector, operation.sees_start, facts))
    match operation:
        case Map(name, expression):
            return Map(name, fold_expression(expression, facts))
        case Copy(name, selector, values):
            only = _only_value(values, facts)
            only = AT_START.get(values, only) if selector == NOTHING else only
            return operation if only is None else Map(name, Constant(only))
        case Sum(name, selector, values):
            if selector == NOTHING or (only := _only_value(values, facts)) in (0, *Mark):
                return Map(name, Constant(0))
            return replace(operation, values=None) if only == 1 else operation
        case Mean(name, selector) | Extreme(name, selector) if selector == NOTHING:
            return Map(name, Constant(operation.default if isinstance(operation, Mean) else BLANK))
        case Mean() | Extreme() | WordClass():
            return operation
        case Scan(name, _, initial):
            inside = facts.inside(operation)
            if inside.domains[STATE.name] == initial[:1]:
                return Map(name, Constant(initial[0]))
            return operation.with_parts(lambda part: fold_expression(part, inside))
    assert_never(operation)


def _only_value(name: str | None, facts: Facts) -> Value | None:
    domain = name and facts.domains[name]
    return domain[0] if domain and len(domain) == 1 else None
