# mypy: ignore-errors
"""A whole slot and its gradient, in the terms of `kernels.py`.

`model` is (the choices' probabilities, the variables, spare room, whether it is causal, `at`). `gradients` is those of
the first two, and room for a slot's own.
"""

import numpy as np

from tprog.gradient.cpu.lanes import LANES, filled
from tprog.gradient.cpu.matrices import add_to, called, corner, inlined, restrided, transposed
from tprog.gradient.short import kernels as k
from tprog.gradient.short.blueprint import GIVEN
from tprog.gradient.short.domain import MASKS, RELATIONS, Kind

_COUNT, _NEAREST, _GREATEST, _LEAST, _COMPARISON, _DIFFERENCE = map(int, Kind)
_RELATIONS, _MASKS = (np.array([*table.values()], np.float32) for table in (RELATIONS, MASKS))
_PARTS, _SIDES = len(_RELATIONS[0]), len(_MASKS[0])

# The rows that a slot has in the workspace, each large enough for a variable.
_QUERY, _KEY, _VALUE, _WANTED, _HOLDS, _MATCH, _KEPT, SLOT_ROWS = range(8)
SPARE_ROWS = 3


def space_needed(variables, slots, positions, codes):
    """The shape of a workspace. Its rows are of odd length, so that they fall in different cache sets."""
    cells = max(positions * codes, positions + _PARTS + _SIDES)
    return 2 * variables + SPARE_ROWS + (slots + 2) * SLOT_ROWS, (cells | 1) * LANES


@inlined
def matrix_at(rows, row, at):
    """That row of the workspace, as [position, code]."""
    return restrided(corner(rows, row, 0), at[1] * LANES)


@inlined
def _summed(out, choice, table):
    """The sum of a constant table's rows, weighted by the choice."""
    for column in range(table.shape[1]):
        out[0, column] = 0
        for row in range(len(table)):
            add_to(out, 0, column, choice[0, row] * table[row, column])


@inlined
def _summed_backward(d_out, d_choice, table):
    for row in range(len(table)):
        for column in range(table.shape[1]):
            add_to(d_choice, 0, row, d_out[0, column] * table[row, column])


@inlined
def _side(i, j):
    return _PARTS + (j >= i) + (j > i)


@inlined
def _reads_used(kind):
    return 2 + (_NEAREST <= kind <= _LEAST)


@called
def slot_forward(kind, places, variables, own, model):
    """Writes the variable of that number, and in `own` what its gradient needs."""
    chosen, stream, spare, causal, at = model
    size, codes, zero = at[0], at[1], at[2]
    keep, parts = corner(chosen, 0, places[4]), corner(own, _KEPT, size)
    query, key, value = matrix_at(own, _QUERY, at), matrix_at(own, _KEY, at), matrix_at(own, _VALUE, at)
    holds, match = matrix_at(own, _HOLDS, at), matrix_at(own, _MATCH, at)
    read(own, places[1], _reads_used(kind), variables, model)
    _summed(parts, corner(chosen, 0, places[2]), _RELATIONS)
    _summed(corner(parts, 0, _PARTS), corner(chosen, 0, places[3]), _MASKS)
    k.compare(holds, matrix_at(own, _WANTED, at), query, key, parts, at)
    for j in range(1, size):
        kept = keep[0, 0]
        for variable in range(variables):
            true = k.truth(matrix_at(stream, variable, at), j, at)
            kept += keep[0, 2 * variable + 1] * true + keep[0, 2 * variable + 2] * (1 - true)
        own[_KEPT, j] = kept
        for i in range(size):
            match[i, j] = holds[i, j] * parts[0, _side(i, j)] * kept * (j <= i or not causal)
    out = matrix_at(stream, variables, at)
    k.clear(out, size, codes)
    if kind == _COUNT:
        k.count(out, match, spare, at)
    elif kind == _NEAREST:
        k.nearest(out, match, value, spare, at)
    elif kind == _DIFFERENCE:
        k.difference(out, query, key, at)
    elif kind == _COMPARISON:
        for i in range(size):
            out[i, zero], out[i, zero + 1] = 1 - holds[i, i], holds[i, i]
    else:
        k.extreme(out, match, value, kind == _GREATEST, spare, at)


@called
def slot_backward(kind, places, variables, own, model, gradients):
    (chosen, stream, spare, causal, at), (d_chosen, d_stream, d_own) = model, gradients
    size, codes, zero = at[0], at[1], at[2]
    keep, parts = corner(chosen, 0, places[4]), corner(own, _KEPT, size)
    query, key, value = matrix_at(own, _QUERY, at), matrix_at(own, _KEY, at), matrix_at(own, _VALUE, at)
    d_query, d_key, d_value = matrix_at(d_own, _QUERY, at), matrix_at(d_own, _KEY, at), matrix_at(d_own, _VALUE, at)
    holds, match = matrix_at(own, _HOLDS, at), matrix_at(own, _MATCH, at)
    d_holds, d_match, d_out = (
        matrix_at(d_own, _HOLDS, at),
        matrix_at(d_own, _MATCH, at),
        matrix_at(d_stream, variables, at),
    )
    d_keep, d_parts = corner(d_chosen, 0, places[4]), corner(d_own, _KEPT, 0)
    k.clear(d_own, _reads_used(kind), size * codes)
    k.clear(d_holds, size, size)
    k.clear(d_match, size, size)
    k.clear(d_parts, 1, _PARTS + _SIDES)
    if kind == _COUNT:
        k.count_backward(d_out, match, d_match, spare, at)
    elif kind == _NEAREST:
        k.nearest_backward(d_out, match, value, d_match, d_value, spare, at)
    elif kind == _DIFFERENCE:
        k.difference_backward(d_out, query, key, d_query, d_key, at)
    elif kind == _COMPARISON:
        for i in range(size):
            d_holds[i, i] = d_out[i, zero + 1] - d_out[i, zero]
    else:
        k.extreme_backward(d_out, match, value, kind == _GREATEST, d_match, d_value, spare, at)
    for j in range(1, size):
        d_kept = filled(0)
        for i in range(j if causal else 0, size):
            add_to(d_holds, i, j, d_match[i, j] * parts[0, _side(i, j)] * own[_KEPT, j])
            add_to(d_parts, 0, _side(i, j), d_match[i, j] * holds[i, j] * own[_KEPT, j])
            d_kept += d_match[i, j] * holds[i, j] * parts[0, _side(i, j)]
        add_to(d_keep, 0, 0, d_kept)
        for variable in range(variables):
            true, if_false = k.truth(matrix_at(stream, variable, at), j, at), 2 * variable + 2
            add_to(d_keep, 0, if_false - 1, d_kept * true)
            add_to(d_keep, 0, if_false, d_kept * (1 - true))
            d_true = d_kept * (keep[0, if_false - 1] - keep[0, if_false])
            k.truth_backward(matrix_at(d_stream, variable, at), j, d_true, at)
    k.compare_backward(d_holds, matrix_at(own, _WANTED, at), query, key, parts, d_query, d_key, d_parts, spare, at)
    _summed_backward(d_parts, corner(d_chosen, 0, places[2]), _RELATIONS)
    _summed_backward(corner(d_parts, 0, _PARTS), corner(d_chosen, 0, places[3]), _MASKS)
    read_backward(places[1], _reads_used(kind), variables, model, gradients)


@inlined
def read(own, place, count, variables, model):
    """The first `count` rows of `own` become the mixtures of variables that the choices at `place` make."""
    chosen, stream, _, _, at = model
    k.multiply(own, _reads(chosen, place, variables), stream, (count, variables, at[0] * at[1]), False)


@inlined
def read_backward(place, count, variables, model, gradients):
    (chosen, stream, _, _, at), (d_chosen, d_stream, d_read) = model, gradients
    cells, learned = at[0] * at[1], corner(transposed(_reads(chosen, place, variables)), GIVEN, 0)
    k.multiply(_reads(d_chosen, place, variables), d_read, transposed(stream), (count, cells, variables), True)
    k.multiply(corner(d_stream, GIVEN, 0), learned, d_read, (variables - GIVEN, count, cells), True)


@inlined
def _reads(chosen, place, variables):
    return restrided(corner(chosen, 0, place), variables * LANES)
