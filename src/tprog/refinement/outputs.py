"""The two outputs that a refined program can have: a readout with small integer scores, or one table."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tprog.data.encoding import Array
from tprog.program import Program, Readout, Value, Votes
from tprog.refinement.circuit import ONE, State
from tprog.refinement.conversion import occurring_codes, to_lookup, to_program, variable_name
from tprog.simplify.prune import prune

_SCORE_SCALES = (0.5, 1, 2, 4, 8, 16, 32)  # integer steps for each nat, the most readable first
_ROUNDING_LOSS = 0.005  # the share of further errors that smaller integer scores may bring
_TABLES_CHECKED = 4  # on all examples, of those that could replace the readout


def with_answer_table(
    sample: State, whole: State, classes: Sequence[Value], template: Program
) -> tuple[Program, float]:
    """The program whose answer is the best table of two gates, and its error rate.

    Pairs are ranked on the sample, and the best few are counted on all examples.
    """
    pairs = itertools.combinations(range(len(sample.circuit)), 2)
    ranked = sorted(pairs, key=lambda pair: (round(_table_error(sample, pair), 9), pair[0] != ONE))
    pair = min(ranked[:_TABLES_CHECKED], key=lambda pair: round(_table_error(whole, pair), 9))
    table = to_lookup(whole, *pair, whole.class_counts(*pair).argmax(axis=2), classes, whole.scored_values)
    return prune(to_program(whole, table, template)), _table_error(whole, pair)


def _table_error(state: State, pair: tuple[int, int]) -> float:
    counts = state.class_counts(*pair)
    return float((counts.sum(axis=2) - counts.max(axis=2)).sum())


def with_readout(whole: State, classes: Sequence[Value], template: Program) -> Program:
    """The program whose readout has the smallest integer scores that do about as well as the circuit's."""
    *coarser, finest = _SCORE_SCALES
    scale = next((scale for scale in coarser if _survives_rounding(whole, scale)), finest)
    terms = []
    for index, gate in enumerate(whole.circuit):
        scores, codes = _rounded(gate.scores, scale).astype(int).tolist(), occurring_codes(whole.scored_values[index])
        rows = tuple((gate.domain[code], tuple(scores[code])) for code in codes)
        terms.append(Votes(variable_name(whole, index), rows))
    return prune(to_program(whole, Readout(tuple(classes), (0,) * len(classes), tuple(terms)), template))


def _survives_rounding(state: State, scale: float) -> bool:
    scores = [_rounded(gate.scores, scale) / scale for gate in state.circuit]
    scores[ONE] -= 1e-6 * np.arange(scores[ONE].shape[1])  # a readout gives a tie to the first class
    circuit = tuple(replace(gate, scores=rows) for gate, rows in zip(state.circuit, scores))
    return State(circuit, state.cells, state.values).error <= state.error * (1 + _ROUNDING_LOSS)


def _rounded(scores: Array, scale: float) -> Array:
    """Each row is first shifted by its median, which changes no answer and makes many scores 0."""
    return np.round(scale * (scores - np.quantile(scores, 0.5, axis=1, keepdims=True, method="lower")))
