"""A selector as terms that never match the same key, each of which one softmax head can test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, assert_never

import numpy as np

from tprog.compiler.circuit import too_large
from tprog.compiler.signals import Signal, by_encoding, join
from tprog.program import And, Not, Or, Pairs, Relation, Selector
from tprog.program.columns import Mask, encode
from tprog.program.selectors import Predicate, predicates_in
from tprog.program.spans import spans_of

MAX_TERMS = 64
MAX_PAIRS = 1 << 23


@dataclass(frozen=True, eq=False)
class Condition:
    """A test of one signal at the key against one at the query."""

    keys: Signal
    queries: Signal
    holds: Mask  # [key, query], by distinct value


Conjunction = tuple[Condition, ...]
"""Conditions that must all hold."""

_Tables = dict[tuple[Signal, Signal], Mask]


def disjoint_terms(name: str, selector: Selector, signals: Mapping[str, Signal]) -> list[Conjunction]:
    """The selector as a union of terms, no two of which match the same key."""
    predicates = list(predicates_in(selector))
    keys = _joint([signals[predicate.keys] for predicate in predicates])
    queries = _joint([signals[predicate.queries] for predicate in predicates])

    @cache
    def expand(part: Selector, wanted: bool) -> list[_Tables]:
        """The terms of the part, or of its negation if it is not `wanted`."""
        match part:
            case Not(inner):
                return expand(inner, not wanted)
            case Relation() | Pairs():
                (key, key_values), (query, query_values) = keys[signals[part.keys]], queries[signals[part.queries]]
                if len(key_values) * len(query_values) > MAX_PAIRS:
                    raise too_large(name, f"compares {len(key_values):,} values with {len(query_values):,}")
                return _both([{}], [{(key, query): _matrix(part, key_values, query_values) == wanted}], name)
            case And(parts) | Or(parts):
                # The first part that is true decides an Or, and the first that is false an And.
                deciding = isinstance(part, Or)
                decided: list[_Tables] = []
                undecided: list[_Tables] = [{}]
                for inner in parts:
                    if wanted == deciding:
                        decided += _both(undecided, expand(inner, deciding), name)
                    undecided = _both(undecided, expand(inner, not deciding), name)
                return _merged(decided if wanted == deciding else undecided)
            case _:
                assert_never(part)

    return [tuple(_reduced(*pair, holds) for pair, holds in tables.items()) for tables in expand(selector, True)]


def _joint(signals: Sequence[Signal]) -> dict[Signal, tuple[Signal, tuple[Any, ...]]]:
    """For each signal: the join of all those that share its encoding, and its own value in each joint value."""
    joints = {}
    for group in by_encoding(signals):
        joint = join(group)
        joints.update({signal: (joint, values) for signal, values in zip(group, zip(*joint.distinct))})
    return joints


def _matrix(predicate: Predicate, keys: Sequence[Any], queries: Sequence[Any]) -> Mask:
    """[key, query]: where the predicate holds."""
    (rows, key_values), (columns, query_values) = encode(keys), encode(queries)
    ranks, bounds = spans_of(predicate, key_values, query_values)
    key = ranks[rows, None]
    return reduce(np.logical_or, ((low <= key) & (key < high) for low, high in bounds[..., columns]))


def _both(firsts: list[_Tables], seconds: list[_Tables], name: str) -> list[_Tables]:
    """The conjunction of two unions of terms."""
    terms = []
    for first in firsts:
        for second in seconds:
            tables = first | {pair: holds & first.get(pair, True) for pair, holds in second.items()}
            if all(holds.any() for holds in tables.values()):
                terms.append({pair: holds for pair, holds in tables.items() if not holds.all()})
    if len(terms) > MAX_TERMS:
        raise too_large(name, f"has a selector that needs over {MAX_TERMS} heads")
    return terms


def _merged(terms: list[_Tables]) -> list[_Tables]:
    """The terms, with any two that differ in only one table joined."""
    merged: list[_Tables] = []
    for term in terms:
        for index, other in enumerate(merged):
            differing = [pair for pair in term | other if not np.array_equal(term.get(pair, ()), other.get(pair, ()))]
            if len(differing) == 1:
                either = term[differing[0]] | other[differing[0]]
                merged[index] = {
                    pair: holds for pair, holds in (term | {differing[0]: either}).items() if not holds.all()
                }
                break
        else:
            merged.append(term)
    return merged


def _reduced(keys: Signal, queries: Signal, holds: Mask) -> Condition:
    """The condition, with the values that it treats alike grouped, so that it takes fewer dimensions."""
    (keys, rows), (queries, columns) = _alike(keys, holds), _alike(queries, holds.T)
    return Condition(keys, queries, holds[np.ix_(rows, columns)])


def _alike(signal: Signal, rows: Mask) -> tuple[Signal, list[int]]:
    index = {value: number for number, value in enumerate(signal.distinct)}
    grouped = signal.grouped(lambda value: rows[index[value]].tobytes())
    return grouped, [index[next(iter(group))] for group in grouped.distinct]
