"""A circuit as a program: with a sparse integer readout, or with one table in its place."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tprog.program import Program, Value
from tprog.search.local.cells import Array
from tprog.search.local.circuit import ONE, Circuit, State
from tprog.search.local.conversion import integer_readout, plain_table, rounded, to_program
from tprog.search.local.grower import class_counts
from tprog.simplify.prune import prune

_SCALES = (0.5, 1, 2, 4, 8, 16, 32)  # integer steps for each nat of score
_ROUNDING_LOSS = 0.005  # the share of further errors that rounding may bring
_TABLES_CHECKED = 4


@dataclass(frozen=True)
class PlainAnswer:
    """The class as a table of two variables."""

    first: int
    second: int
    table: Array
    error: float


def best_plain_answer(sample: State, whole: State) -> PlainAnswer:
    """Pairs are ranked on the sample, and the best few are counted on all examples."""
    pairs = itertools.combinations(range(len(sample.circuit)), 2)
    ranked = sorted(pairs, key=lambda pair: (round(_plain_answer(sample, *pair).error, 9), pair[0] != ONE))
    return min(
        (_plain_answer(whole, *pair) for pair in ranked[:_TABLES_CHECKED]), key=lambda answer: round(answer.error, 9)
    )


def _plain_answer(state: State, first: int, second: int) -> PlainAnswer:
    counts = class_counts(state, first, second)
    return PlainAnswer(first, second, counts.argmax(axis=2), float((counts.sum(axis=2) - counts.max(axis=2)).sum()))


def with_plain_answer(whole: State, answer: PlainAnswer, classes: Sequence[Value], template: Program) -> Program:
    table = plain_table(whole, answer.first, answer.second, answer.table, classes, whole.scored_values)
    return prune(to_program(whole, table, template))


def with_readout(whole: State, classes: Sequence[Value], template: Program) -> Program:
    """With the smallest integer scores that do about as well."""
    for scale in _SCALES:
        circuit = tuple(replace(node, scores=rounded(node.scores, scale) / scale) for node in whole.circuit)
        if State(_with_first_winning_ties(circuit), whole.cells, whole.values).error <= whole.error * (
            1 + _ROUNDING_LOSS
        ):
            break
    return prune(to_program(whole, integer_readout(whole, scale, classes), template))


def _with_first_winning_ties(circuit: Circuit) -> Circuit:
    bias = circuit[ONE].scores
    return (replace(circuit[ONE], scores=bias - 1e-6 * np.arange(bias.shape[1])), *circuit[1:])
