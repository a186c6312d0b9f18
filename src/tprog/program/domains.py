"""Supersets of the values that expressions and heads can give, found without running a program."""

import itertools
import math
from collections.abc import Container, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import assert_never, cast

from tprog.budget import spend
from tprog.program.expressions import (
    ARITHMETIC,
    TESTS,
    Call,
    Constant,
    Expression,
    Lookup,
    Variable,
    evaluate,
    variables_in,
)
from tprog.program.values import BLANK, CHAR_CLASSES, Mark, Value, sort_key

Domain = tuple[Value, ...] | None
"""Sorted values, or None where they are unbounded or too many to list."""

MAX_VALUES = 100_000
MAX_COMBINATIONS = 300_000
_MOST_BRANCHED = 4_000  # combinations; past these, an `if` gets the values of both its branches
LARGEST_CAP = 4  # `min(count, 4)` is part of a rule, while `min(count, 64)` only keeps a table finite


def domain_of(values: Iterable[Value]) -> Domain:
    distinct = set(values)
    return tuple(sorted(distinct, key=sort_key)) if len(distinct) <= MAX_VALUES else None


def expression_domain(expression: Expression, domains: Mapping[str, Domain]) -> Domain:
    names = variables_in(expression)
    if isinstance(expression, Lookup) and sum(len(variables_in(key)) for key in expression.keys) == len(names):
        return _table_domain(expression, [expression_domain(key, domains) for key in expression.keys])
    inputs = [domain for name in names if (domain := domains[name]) is not None]
    most = _MOST_BRANCHED if isinstance(expression, Call) and expression.function == "if" else MAX_COMBINATIONS
    if len(inputs) == len(names) and (cells := math.prod(map(len, inputs))) <= most:
        spend(3e-6 * cells)
        return domain_of(evaluate(expression, dict(zip(names, values))) for values in itertools.product(*inputs))
    match expression:
        case Lookup(_, rows, default):
            return domain_of([default, *(result for _, result in rows)])
        case Call(function) if function in TESTS:
            return (0, 1)
        case Call("char_class"):
            return domain_of([BLANK, *CHAR_CLASSES])
        case Call("if", (_, then, otherwise)):
            first, second = expression_domain(then, domains), expression_domain(otherwise, domains)
            return None if first is None or second is None else domain_of(first + second)
        case Variable() | Constant() | Call():
            return None
        case _:
            assert_never(expression)


def _table_domain(table: Lookup, keys: Sequence[Domain]) -> Domain:
    """The domain of a table whose keys share no variable, so that every combination of their values can occur."""
    spend(1e-6 * len(table.rows))
    allowed = [None if domain is None else set(domain) for domain in keys]
    results = [
        result
        for row, result in table.rows
        if all(values is None or value in values for value, values in zip(row, allowed))
    ]
    covered = None not in allowed and len(results) == math.prod(len(values or ()) for values in allowed)
    return domain_of(results if covered else [*results, table.default])


def sum_domain(added: Iterable[Value], keys: int) -> Domain:
    """Of a sum of up to `keys` of these values."""
    numbers = _numbers(added)
    if all(isinstance(number, int) for number in numbers):
        step = math.gcd(*cast(set[int], numbers)) or 1
        low, high = int(min(0, *numbers)) * keys, int(max(0, *numbers)) * keys
        if (high - low) // step <= min(MAX_VALUES, 2 * keys * len(numbers)):
            return tuple(range(low, high + 1, step))
    return _enumerated_totals(numbers, keys, 0, averaged=False)


def mean_domain(added: Iterable[Value], keys: int, default: Value) -> Domain:
    """Of a mean of up to `keys` of these values, which is `default` for none."""
    return _enumerated_totals(_numbers(added), keys, default, averaged=True)


def _numbers(values: Iterable[Value]) -> set[int | Fraction]:
    return {0 if isinstance(value, Mark) else value for value in values if not isinstance(value, str)}


def _enumerated_totals(numbers: set[int | Fraction], keys: int, of_none: Value, *, averaged: bool) -> Domain:
    totals: set[int | Fraction] = {0}
    reached = {of_none}
    for count in range(1, keys + 1):
        if len(totals) * len(numbers) > MAX_COMBINATIONS or len(reached) > MAX_VALUES:
            return None
        spend(len(totals) * (3e-6 + 1e-7 * len(numbers)))
        totals = {total + number for total in totals for number in numbers}
        reached.update(ARITHMETIC["/"](total, count if averaged else 1) for total in totals)
    return domain_of(reached)


def expression_grows(expression: Expression, growing: Container[str]) -> bool:
    """Whether longer inputs give it ever more distinct values, given the variables of which that is true."""
    match expression:
        case Variable(name):
            return name in growing
        case Constant() | Lookup() | Call("char_class"):
            return False
        case Call("%" | "min", (_, Constant(int(cap)))) if cap <= LARGEST_CAP:
            return False
        case Call(function, arguments):
            results = arguments[1:] if function == "if" else arguments
            return function not in TESTS and any(expression_grows(argument, growing) for argument in results)
        case _:
            assert_never(expression)
