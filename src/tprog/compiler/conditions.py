"""A selector as terms that never match the same key, each of which one softmax head can test."""

from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import product
from typing import Any, NamedTuple, assert_never

import numpy as np

from tprog.compiler.circuit import too_large
from tprog.compiler.signals import OfValue, Signal, Signals, by_encoding, constant, join
from tprog.program import And, Head, Not, Or, Pairs, Relation, Selector
from tprog.program.columns import Mask, encode
from tprog.program.spans import spans_of

MAX_TERMS = 64
MAX_PAIRS = 1 << 23


class Condition(NamedTuple):
    """A test of one signal at the key against one at the query."""

    keys: Signal
    queries: Signal
    holds: Mask  # [key, query], by distinct value


Conjunction = tuple[Condition, ...]
"""Conditions that must all hold."""

_Term = dict[tuple[Signal, Signal], Mask]


def keys_where(signal: Signal, test: OfValue) -> Condition:
    """A condition on the key alone."""
    return _reduced(signal, constant(0), np.array([[test(value)] for value in signal.distinct]))


def disjoint_terms(head: Head, signals: Signals) -> list[Conjunction]:
    """Its selector as a union of terms, no two of which match the same key."""
    keys = _joint(signals[predicate.keys] for predicate in head.parts)
    queries = _joint(signals[predicate.queries] for predicate in head.parts)

    def both(firsts: list[_Term], seconds: list[_Term]) -> list[_Term]:
        """The conjunction of two unions of terms."""
        joined = (
            a | {pair: holds & a.get(pair, True) for pair, holds in b.items()} for a, b in product(firsts, seconds)
        )
        terms = [_informative(term) for term in joined if all(map(np.any, term.values()))]
        if len(terms) > MAX_TERMS:
            raise too_large(head.name, f"has a selector that needs over {MAX_TERMS} heads")
        return terms

    @cache
    def expand(part: Selector, wanted: bool) -> list[_Term]:
        """The terms of the part, or of its negation if it is not `wanted`."""
        match part:
            case Not(inner):
                return expand(inner, not wanted)
            case Relation() | Pairs():
                (key, key_values), (query, query_values) = keys[signals[part.keys]], queries[signals[part.queries]]
                if len(key_values) * len(query_values) > MAX_PAIRS:
                    raise too_large(head.name, f"compares {len(key_values):,} values with {len(query_values):,}")
                return both([{}], [{(key, query): _matrix(part, key_values, query_values) == wanted}])
            case And(parts) | Or(parts):
                # The first part that is true decides an Or, and the first that is false an And.
                deciding, decided, undecided = isinstance(part, Or), [], [_Term()]
                for inner in parts:
                    if wanted == deciding:
                        decided += both(undecided, expand(inner, deciding))
                    undecided = both(undecided, expand(inner, not deciding))
                return _merged(decided if wanted == deciding else undecided)
            case _:
                assert_never(part)

    return [tuple(_reduced(*pair, holds) for pair, holds in term.items()) for term in expand(head.selector, True)]


def _joint(signals: Iterable[Signal]) -> dict[Signal, Any]:
    """For each signal: the join of all those that share its encoding, and its own value in each joint value."""
    joints = ((group, join(group)) for group in by_encoding(signals))
    return {signal: (joint, own) for group, joint in joints for signal, own in zip(group, zip(*joint.distinct))}


def _matrix(predicate: Relation | Pairs, keys: Sequence[Any], queries: Sequence[Any]) -> Mask:
    """[key, query]: where the predicate holds."""
    (rows, key_values), (columns, query_values) = encode(keys), encode(queries)
    ranks, bounds = spans_of(predicate, key_values, query_values)
    key = ranks[rows, None]
    return reduce(np.logical_or, ((low <= key) & (key < high) for low, high in bounds[..., columns]))


def _informative(term: _Term) -> _Term:
    return {pair: holds for pair, holds in term.items() if not holds.all()}


def _merged(terms: list[_Term]) -> list[_Term]:
    """The terms, with any two that differ in only one table joined."""
    merged: list[_Term] = []
    for term in terms:
        for index, other in enumerate(merged):
            match [pair for pair in term | other if not np.array_equal(term.get(pair, ()), other.get(pair, ()))]:
                case [pair]:
                    merged[index] = _informative(term | {pair: term[pair] | other[pair]})
                    break
        else:
            merged.append(term)
    return merged


def _reduced(keys: Signal, queries: Signal, holds: Mask) -> Condition:
    """The condition, with the values that it treats alike grouped, so that it takes fewer dimensions."""
    (keys, rows), (queries, columns) = _alike(keys, holds), _alike(queries, holds.T)
    return Condition(keys, queries, holds[rows][:, columns])


def _alike(signal: Signal, rows: Mask) -> tuple[Signal, list[int]]:
    grouped = signal.grouped(lambda value: rows[signal.code[value]].tobytes())
    return grouped, [signal.code[member] for member, *_ in grouped.distinct]
