"""Constant folding of each kind of operation."""

from dataclasses import replace
from typing import assert_never

from tprog.program import BLANK, Constant, Copy, Extreme, Head, Map, Mark, Mean, Operation, Scan, Sum, Value, WordClass
from tprog.program.selectors import NOTHING
from tprog.program.states import STATE
from tprog.simplify.facts import AT_START, Facts
from tprog.simplify.fold import fold_expression, fold_selector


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
