"""Constant folding of each kind of operation."""

from dataclasses import replace
from typing import assert_never

from tprog.program import BLANK, Constant, Copy, Extreme, Map, Mark, Mean, Operation, Scan, Sum, Value, WordClass
from tprog.program.selectors import NOTHING
from tprog.program.states import STATE
from tprog.simplify.facts import AT_START, Facts
from tprog.simplify.fold import fold_expression, fold_selector


def fold_operation(operation: Operation, facts: Facts) -> Operation:
    """The same results on every admitted input, without the parts that cannot matter."""
    match operation:
        case Map(name, expression):
            return Map(name, fold_expression(expression, facts))
        case WordClass():
            return operation
        case Copy(name, selector, values, sees_start):
            selector, only = fold_selector(selector, sees_start, facts), _only_value(values, facts)
            only = AT_START.get(values, only) if selector == NOTHING else only
            return replace(operation, selector=selector) if only is None else Map(name, Constant(only))
        case Sum(name, selector, values, sees_start):
            selector, only = fold_selector(selector, sees_start, facts), _only_value(values, facts)
            if selector == NOTHING or only == 0 or isinstance(only, Mark):
                return Map(name, Constant(0))
            return Sum(name, selector, None if only == 1 else values, sees_start)
        case Mean(name, selector, _, default, sees_start):
            selector = fold_selector(selector, sees_start, facts)
            return Map(name, Constant(default)) if selector == NOTHING else replace(operation, selector=selector)
        case Extreme(name, selector, sees_start=sees_start):
            selector = fold_selector(selector, sees_start, facts)
            return Map(name, Constant(BLANK)) if selector == NOTHING else replace(operation, selector=selector)
        case Scan(name, transition, initial):
            inside = facts.inside(operation)
            if inside.domains[STATE.name] == initial[:1]:
                return Map(name, Constant(initial[0]))
            return replace(operation, transition=tuple(fold_expression(part, inside) for part in transition))
        case _:
            assert_never(operation)


def _only_value(name: str | None, facts: Facts) -> Value | None:
    domain = None if name is None else facts.domains[name]
    return domain[0] if domain is not None and len(domain) == 1 else None
