"""Supersets of the values that expressions and operations can give, found without running a program."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, assert_never

from tprog.budget import spend
from tprog.program.expressions import (
    ARITHMETIC,
    TESTS,
    Call,
    Expression,
    Lookup,
    tabulate_expression,
    variables_in,
)
from tprog.program.operations import POSITIONS, TOKENS, Copy, Extreme, Map, Mean, Operation, Scan, Sum, WordClass
from tprog.program.states import PART_NAMES, STATE
from tprog.program.values import BLANK, CHAR_CLASSES, Cell, Value, sort_key

Domain = tuple[Value, ...] | None
"""Sorted values, or None where they are unbounded or too many to list."""
Domains = Mapping[str, Domain]

MAX_VALUES = 100_000
MAX_COMBINATIONS = 300_000
_MOST_BRANCHED = 4_000  # combinations; past these, an `if` gets the values of both its branches
LARGEST_CAP = 4  # `min(count, 4)` is part of a rule, while `min(count, 64)` only keeps a table finite


def domain_of(values: Iterable[Value]) -> Domain:
    distinct = set(values)
    return tuple(sorted(distinct, key=sort_key)) if len(distinct) <= MAX_VALUES else None


def count_cells(domains: Iterable[Domain]) -> float:
    return math.prod(math.inf if domain is None else len(domain) for domain in domains)


def cells_of(domains: Iterable[Any], most: int = MAX_COMBINATIONS) -> list[Cell]:
    """Every combination of their values, or none if those are too many."""
    return list(itertools.product(*listed)) if count_cells(listed := list(domains)) <= most else []


def operation_domain(operation: Operation, domains: Domains, marks: Iterable[Value]) -> Domain:
    """Given the domains of its inputs, and the marks that can occur among the tokens."""
    match operation:
        case Map(_, expression):
            return expression_domain(expression, domains)
        case WordClass(_, _, classes, default):
            listed = [*marks, default, *(number for number, members in enumerate(classes) if members)]
            return domain_of(map(operation.classify, tokens) if (tokens := domains[TOKENS]) else listed)
        case Scan():
            return state_domains(operation, domains)[STATE.name]
        case Copy():
            return domains[operation.values]
        case Extreme():
            return (values := domains[operation.values]) and domain_of(operation.by_preference(values))
        case Sum() | Mean():
            added, positions = (1,) if operation.values is None else domains[operation.values], domains[POSITIONS]
            return added and positions and _totals(operation, added, len(positions) - (not operation.sees_start))
    assert_never(operation)


def state_domains(scan: Scan, domains: Domains) -> dict[str, Domain]:
    """Of each part of its state."""
    if machine := scan.machine(domains):
        return dict(zip(PART_NAMES, map(domain_of, zip(*machine))))
    results = (expression_domain(part, {**domains, **dict.fromkeys(PART_NAMES)}) for part in scan.transition)
    return {name: rest and domain_of([first, *rest]) for name, first, rest in zip(PART_NAMES, scan.initial, results)}


def expression_domain(expression: Expression, domains: Domains) -> Domain:
    names = variables_in(expression)
    if isinstance(expression, Lookup) and sum(len(variables_in(key)) for key in expression.keys) == len(names):
        return _table_domain(expression, [expression_domain(key, domains) for key in expression.keys])
    most = _MOST_BRANCHED if isinstance(expression, Call) and expression.function == "if" else MAX_COMBINATIONS
    if cells := cells_of([domains[name] for name in names], most):
        spend(3e-6 * len(cells))
        return domain_of(tabulate_expression(expression, names, cells).values())
    match expression:
        case Lookup():
            return domain_of(expression.outcomes)
        case Call(function) if function in TESTS:
            return (0, 1)
        case Call("char_class"):
            return domain_of([BLANK, *CHAR_CLASSES])
        case Call("if", (_, then, otherwise)):
            first, second = expression_domain(then, domains), expression_domain(otherwise, domains)
            return first and second and domain_of(first + second)
    return None


def _table_domain(table: Lookup, keys: Sequence[Domain]) -> Domain:
    """The domain of a table whose keys share no variable, so that every combination of their values can occur."""
    spend(1e-6 * len(table.rows))
    allowed = [None if domain is None else set(domain) for domain in keys]
    results = [
        result
        for row, result in table.rows
        if all(values is None or value in values for value, values in zip(row, allowed))
    ]
    return domain_of(results if len(results) == count_cells(keys) else [*results, table.default])


def _totals(head: Sum | Mean, added: Iterable[Value], keys: int) -> Domain:
    """Of a sum or a mean of up to `keys` of these values."""
    numbers: set[Any] = {value or 0 for value in added if not isinstance(value, str)}  # a mark adds nothing
    if isinstance(head, Sum) and Fraction not in map(type, numbers):
        step, low, high = math.gcd(*numbers) or 1, min(0, *numbers) * keys, max(0, *numbers) * keys
        if (high - low) // step <= min(MAX_VALUES, 2 * keys * len(numbers)):
            return tuple(range(low, high + 1, step))
    totals, reached = {0}, {head.default if isinstance(head, Mean) else 0}
    for count in range(1, keys + 1):
        if len(totals) * len(numbers) > MAX_COMBINATIONS or len(reached) > MAX_VALUES:
            return None
        spend(len(totals) * (3e-6 + 1e-7 * len(numbers)))
        totals = {total + number for total in totals for number in numbers}
        reached.update(ARITHMETIC["/"](total, count if isinstance(head, Mean) else 1) for total in totals)
    return domain_of(reached)
