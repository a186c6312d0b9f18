"""A superset of the values that each variable can take, found without running the program."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import cast

from tprog.program.definition import Program
from tprog.program.expressions import (
    ARITHMETIC,
    COMPARISONS,
    Call,
    Expression,
    Lookup,
    evaluate,
    variables_in,
)
from tprog.program.operations import POSITIONS, TOKENS, Copy, Map, Mean, Operation, Sum, WordClass
from tprog.program.values import Mark, Value, sort_key

Domain = tuple[Value, ...] | None
"""Sorted values, or None where they are unbounded or too many to list."""

MAX_VALUES = 100_000
MAX_COMBINATIONS = 300_000


def variable_domains(program: Program) -> dict[str, Domain]:
    layout, vocabulary = program.layout, program.vocabulary
    size = None if program.max_length is None else layout.size(program.max_length)
    domains = {
        TOKENS: None if vocabulary is None else _listed([*layout.marks, *vocabulary]),
        POSITIONS: None if size is None or size > MAX_VALUES else tuple(range(size)),
    }
    for operation in program.operations:
        domains[operation.name] = operation_domain(operation, domains, layout.marks)
    return domains


def operation_domain(operation: Operation, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
    match operation:
        case Map(_, expression):
            return expression_domain(expression, domains)
        case WordClass(_, _, classes, default):
            if (tokens := domains[TOKENS]) is not None:
                return _listed(map(operation.classify, tokens))
            return _listed([*marks, default, *(number for number, members in enumerate(classes) if members)])
        case Copy(_, _, values):
            return domains[values]
    added = (1,) if operation.values is None else domains[operation.values]
    positions = domains[POSITIONS]
    if added is None or positions is None:
        return None
    return _aggregate_domain(operation, added, len(positions) - (not operation.sees_start))


def expression_domain(expression: Expression, domains: Mapping[str, Domain]) -> Domain:
    names = variables_in(expression)
    if isinstance(expression, Lookup) and sum(len(variables_in(key)) for key in expression.keys) == len(names):
        return _table_domain(expression, [expression_domain(key, domains) for key in expression.keys])
    inputs = [domain for name in names if (domain := domains[name]) is not None]
    if len(inputs) == len(names) and math.prod(map(len, inputs)) <= MAX_COMBINATIONS:
        return _listed(evaluate(expression, dict(zip(names, values))) for values in itertools.product(*inputs))
    match expression:
        case Lookup(_, rows, default):
            return _listed([default, *(result for _, result in rows)])
        case Call(function) if function in COMPARISONS or function in ("and", "or", "not"):
            return (0, 1)
        case Call("if", (_, then, otherwise)):
            first, second = expression_domain(then, domains), expression_domain(otherwise, domains)
            return None if first is None or second is None else _listed(first + second)
    return None


def _table_domain(table: Lookup, keys: Sequence[Domain]) -> Domain:
    """For keys that share no variable, so that every combination of their values can occur."""
    allowed = [None if domain is None else set(domain) for domain in keys]
    results = [
        result
        for row, result in table.rows
        if all(values is None or value in values for value, values in zip(row, allowed))
    ]
    covered = None not in allowed and len(results) == math.prod(len(values or ()) for values in allowed)
    return _listed(results if covered else [*results, table.default])


def _aggregate_domain(head: Sum | Mean, added: tuple[Value, ...], keys: int) -> Domain:
    numbers = {0 if isinstance(value, Mark) else value for value in added if not isinstance(value, str)}
    if isinstance(head, Sum) and all(isinstance(number, int) for number in numbers):
        step = math.gcd(*cast(set[int], numbers)) or 1
        low, high = int(min(0, *numbers)) * keys, int(max(0, *numbers)) * keys
        if (high - low) // step <= min(MAX_VALUES, 2 * keys * len(numbers)):
            return tuple(range(low, high + 1, step))
    totals: set[int | Fraction] = {0}
    reached: set[Value] = {head.default} if isinstance(head, Mean) else {0}
    for count in range(1, keys + 1):
        if len(totals) * len(numbers) > MAX_COMBINATIONS or len(reached) > MAX_VALUES:
            return None
        totals = {total + number for total in totals for number in numbers}
        reached.update(ARITHMETIC["/"](total, count if isinstance(head, Mean) else 1) for total in totals)
    return _listed(reached)


def _listed(values: Iterable[Value]) -> Domain:
    distinct = set(values)
    return tuple(sorted(distinct, key=sort_key)) if len(distinct) <= MAX_VALUES else None
