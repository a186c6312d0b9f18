# mypy: ignore-errors
"""A pass through the short model and back, and steps of Adam, for sixteen models at once.

Weights are [weight, lane]. `wiring` is made by `engine.py`, and has the place of every parameter among them. `model` is
(the choices' probabilities, the variables, spare room, whether it is causal, the `at` of `kernels.py`). `gradients` is
those of the first two, and room for a slot's own.
"""

import numpy as np

from tprog.gradient.cpu.lanes import (
    LANES,
    add_to,
    called,
    corner,
    equals,
    exceeds,
    exp,
    filled,
    inlined,
    kernel,
    lanes_in,
    larger,
    log,
    restrided,
    root,
    transposed,
)  # fmt: skip
from tprog.gradient.plan import BETA1
from tprog.gradient.short import kernels as k
from tprog.gradient.short.blueprint import GIVEN, INPUTS, MASKS, RELATION_PARTS, Kind, bucket_of
from tprog.gradient.short.model import FLOOR
from tprog.gradient.symbolic import UNSCORED

_COUNT, _NEAREST, _GREATEST, _LEAST, _COMPARISON, _DIFFERENCE = map(int, Kind)
_RELATIONS, _MASKS = np.float32(RELATION_PARTS), np.float32([*MASKS.values()])
_PARTS, _SIDES = len(_RELATIONS[0]), len(_MASKS[0])
_SLOT_ROWS, _SPARE_ROWS = 7, 3  # of the workspace, each large enough for a variable

_bucket = inlined(bucket_of)


def space_needed(variables, slots, positions, codes):
    """The shape of a workspace. Its rows are of odd length, so that they fall in different cache sets."""
    cells = max(positions * codes, positions + _PARTS + _SIDES)
    return 2 * variables + _SPARE_ROWS + (slots + 2) * _SLOT_ROWS, (cells | 1) * LANES


@inlined
def _matrix(rows, row, at):
    """That row of the workspace, as [position, code]."""
    return restrided(corner(rows, row, 0), at[1] * LANES)


@inlined
def _slot_rows(own, at):
    """The query, key, value, `wanted`, `holds` and `match`; the chance of passing the filter; and the summed parts."""
    variables = _matrix(own, 0, at), _matrix(own, 1, at), _matrix(own, 2, at)
    return (
        *variables,
        _matrix(own, 3, at),
        _matrix(own, 4, at),
        _matrix(own, 5, at),
        corner(own, 6, 0),
        corner(own, 6, at[0]),
    )


@inlined
def _read(own, place, count, variables, model):
    """The first `count` rows of `own` become the mixtures of variables that the choices at `place` make."""
    chosen, stream, _, _, at = model
    k.multiply(own, _reads(chosen, place, variables), stream, (count, variables, at[0] * at[1]), False)


@inlined
def _read_backward(place, count, variables, model, gradients):
    (chosen, stream, _, _, at), (d_chosen, d_stream, d_read) = model, gradients
    cells, learned = at[0] * at[1], corner(transposed(_reads(chosen, place, variables)), GIVEN, 0)
    k.multiply(_reads(d_chosen, place, variables), d_read, transposed(stream), (count, cells, variables), True)
    k.multiply(corner(d_stream, GIVEN, 0), learned, d_read, (variables - GIVEN, count, cells), True)


@inlined
def _reads(chosen, place, variables):
    return restrided(corner(chosen, 0, place), variables * LANES)


@inlined
def _summed(out, first, chosen, place, table):
    """From `first` on, the sum of a constant table's rows, weighted by the choice at `place`."""
    for column in range(table.shape[1]):
        out[0, first + column] = 0
        for row in range(len(table)):
            add_to(out, 0, first + column, chosen[0, place + row] * table[row, column])


@inlined
def _summed_backward(d_out, first, d_chosen, place, table):
    for row in range(len(table)):
        for column in range(table.shape[1]):
            add_to(d_chosen, 0, place + row, d_out[0, first + column] * table[row, column])


@inlined
def _side(i, j):
    return _PARTS + (j >= i) + (j > i)


@called
def _slot(kind, places, variables, own, model):
    """Writes the variable of that number, and in `own` what its gradient needs."""
    (chosen, stream, spare, causal, at), (_, reads, relation, mask, keep) = model, places
    query, key, value, wanted, holds, match, kept, parts = _slot_rows(own, at)
    (size, codes, zero, _), out = at, _matrix(stream, variables, at)
    _read(own, reads, 2 + (_NEAREST <= kind <= _LEAST), variables, model)
    _summed(parts, 0, chosen, relation, _RELATIONS)
    _summed(parts, _PARTS, chosen, mask, _MASKS)
    k.compare(holds, wanted, query, key, parts, at)
    for j in range(1, size):
        passes = chosen[0, keep]
        for variable in range(variables):
            true, if_true = k.truth(_matrix(stream, variable, at), j, zero), keep + 2 * variable + 1
            passes += chosen[0, if_true] * true + chosen[0, if_true + 1] * (1 - true)
        kept[0, j] = passes
        for i in range(size):
            match[i, j] = holds[i, j] * parts[0, _side(i, j)] * passes * (j <= i or not causal)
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
def _slot_backward(kind, places, variables, own, model, gradients):
    (chosen, stream, spare, causal, at), (d_chosen, d_stream, d_own) = model, gradients
    (size, codes, zero, _), (_, reads, relation, mask, keep) = at, places
    query, key, value, wanted, holds, match, kept, parts = _slot_rows(own, at)
    d_query, d_key, d_value, _, d_holds, d_match, _, d_parts = _slot_rows(d_own, at)
    d_out, used = _matrix(d_stream, variables, at), 2 + (_NEAREST <= kind <= _LEAST)
    k.clear(d_own, used, size * codes)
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
        for i in range(j * causal, size):
            side, d_pair = _side(i, j), d_match[i, j]
            add_to(d_holds, i, j, d_pair * parts[0, side] * kept[0, j])
            add_to(d_parts, 0, side, d_pair * holds[i, j] * kept[0, j])
            d_kept += d_pair * holds[i, j] * parts[0, side]
        add_to(d_chosen, 0, keep, d_kept)
        for variable in range(variables):
            true, if_true = k.truth(_matrix(stream, variable, at), j, zero), keep + 2 * variable + 1
            add_to(d_chosen, 0, if_true, d_kept * true)
            add_to(d_chosen, 0, if_true + 1, d_kept * (1 - true))
            d_false = d_kept * (chosen[0, if_true + 1] - chosen[0, if_true])
            k.truth_backward(_matrix(d_stream, variable, at), j, d_false, zero)
    k.compare_backward(d_holds, wanted, query, key, parts, d_query, d_key, d_parts, spare, at)
    _summed_backward(d_parts, 0, d_chosen, relation, _RELATIONS)
    _summed_backward(d_parts, _PARTS, d_chosen, mask, _MASKS)
    _read_backward(reads, used, variables, model, gradients)


@called
def _output(table, variables, own, targets, meanings, share, model, gradients):
    """The labels' summed loss, whose gradient `share` weights. With no share, their summed chance."""
    (chosen, stream, first, _, at), (d_chosen, d_stream, d_own) = model, gradients
    (size, codes, zero, _), (reads, cells, rows, columns, options) = at, table
    last, d_last, total = _matrix(stream, variables - 1, at), _matrix(d_stream, variables - 1, at), filled(0)
    second, d_first, d_second = (
        corner(first, 0, rows),
        corner(first, 0, rows + columns),
        corner(first, 0, 2 * rows + columns),
    )
    has_table = options > 1
    if has_table:
        _read(own, reads, 2, variables, model)
        k.clear(d_own, 2, size * codes)
    for i in range(1, size):
        target = targets[i]
        if target == UNSCORED:
            continue
        direct, passed, chance, constant = filled(0), filled(not has_table), filled(0), 0
        for code in range(codes):
            direct += last[i, code] * (meanings[code] == target)
        if has_table:
            for option in range(1, options):
                constant = option if meanings[option - options] == target else constant
            k.clear(first, 1, 2 * (rows + columns))
            for code in range(codes):
                add_to(first, 0, _bucket(code, rows, zero), own[0, i * codes + code])
                add_to(second, 0, _bucket(code, columns, zero), own[1, i * codes + code])
            for a in range(rows):
                for b in range(columns):
                    cell, weight = cells + (a * columns + b) * options, first[0, a] * second[0, b]
                    passed += weight * chosen[0, cell]
                    chance += weight * chosen[0, cell + constant] * (constant > 0)
        chance += passed * direct
        total, d_chance = total - log(chance + FLOOR) if share else total + chance, -share / (chance + FLOOR)
        for code in range(codes):
            add_to(d_last, i, code, d_chance * passed * (meanings[code] == target))
        if has_table:
            for a in range(rows):
                for b in range(columns):
                    cell, weight = cells + (a * columns + b) * options, d_chance * first[0, a] * second[0, b]
                    add_to(d_chosen, 0, cell, weight * direct)
                    add_to(d_chosen, 0, cell + constant, weight * (constant > 0))
                    d_weight = d_chance * (chosen[0, cell] * direct + chosen[0, cell + constant] * (constant > 0))
                    add_to(d_first, 0, a, d_weight * second[0, b])
                    add_to(d_second, 0, b, d_weight * first[0, a])
            for code in range(codes):
                d_own[0, i * codes + code] = d_first[0, _bucket(code, rows, zero)]
                d_own[1, i * codes + code] = d_second[0, _bucket(code, columns, zero)]
    if has_table and share:
        _read_backward(reads, 2, variables, model, gradients)
    return total


@called
def _example(wiring, examples, row, share, chosen, d_chosen, stream):
    """As `_output`, times any `share`. With one, it adds the gradient to `d_chosen`."""
    kinds, slots, token_tables, table, (zero, ordered, numbers, causal) = wiring
    tokens, words, targets, meanings, sizes = examples
    size, variables = sizes[row], INPUTS + len(slots)
    codes = zero + max(size, numbers)
    at = size, codes, zero, ordered
    d_stream, d_own = corner(stream, variables, 0), corner(stream, 2 * variables, 0)
    owns = corner(d_own, _SLOT_ROWS + _SPARE_ROWS, 0)
    k.clear(stream, INPUTS, size * codes)
    k.clear(d_stream, variables, size * codes)
    for i in range(size):
        from_end, word = 0 if causal else size - max(i, 1), words[row, i]
        for variable, code in enumerate((tokens[row, i], zero + i, zero + from_end)):
            stream[variable, i * codes + code] = 1
        for variable, (place, width) in enumerate(token_tables, GIVEN):
            for c in range(width):
                stream[variable, i * codes + zero + c] = (
                    filled(c == 0) if word < 0 else chosen[0, place + word * width + c]
                )
    model, gradients = (chosen, stream, _matrix(d_own, _SLOT_ROWS, at), causal, at), (d_chosen, d_stream, d_own)
    for slot in range(len(slots)):
        _slot(kinds[slot], slots[slot], INPUTS + slot, corner(owns, slot * _SLOT_ROWS, 0), model)
    own = corner(owns, len(slots) * _SLOT_ROWS, 0)
    total = _output(table, variables, own, targets[row], meanings[row], share, model, gradients)
    if not share:
        return total
    for slot in range(len(slots) - 1, -1, -1):
        _slot_backward(kinds[slot], slots[slot], INPUTS + slot, corner(owns, slot * _SLOT_ROWS, 0), model, gradients)
    for variable, (place, width) in enumerate(token_tables, GIVEN):
        for i in range(size):
            for c in range(width * (words[row, i] >= 0)):
                add_to(d_chosen, 0, place + words[row, i] * width + c, d_stream[variable, i * codes + zero + c])
    return share * total


@kernel
def take_steps(wiring, choices, state, scratch, space, totals, examples, batches, schedule, beta2):
    """Updates `state`, the weights and Adam's two moments, and adds each step's mean loss to `totals`.

    At a temperature of 0 each choice is the first of the largest, and it only adds the positions that are right.
    """
    count, rows, sums = state.shape[1], lanes_in(space, space.shape[1], LANES), lanes_in(totals, 0, LANES)
    weights, chosen = lanes_in(state, count * LANES, LANES), lanes_in(scratch, count * LANES, LANES)
    d_chosen = corner(chosen, 1, 0)
    for batch, (temperature, _, _, rate, first_correction, second_correction) in zip(batches, schedule):
        for first, end in choices:
            top, mass = weights[0, first], filled(0)
            for i in range(first, end):
                top = larger(top, weights[0, i])
            for i in range(first, end):
                logit = weights[0, i] - top
                chosen[0, i] = exp(logit * (1 / temperature)) if temperature else equals(logit, 0) * exceeds(1, mass)
                mass += chosen[0, i]
            mass = 1 / mass
            for i in range(first, end):
                chosen[0, i] *= mass
        k.clear(d_chosen, 1, count)
        taken = batch[batch >= 0]
        for row in taken:
            share = 1 / (len(taken) * max(1, (examples[2][row] != UNSCORED).sum())) if temperature else 0.0
            add_to(sums, 0, 0, _example(wiring, examples, row, share, chosen, d_chosen, rows))
        if not temperature:
            return
        for first, end in choices:
            mean = k.dot(chosen, 0, d_chosen, 0, first, end)
            for i in range(first, end):
                gradient = chosen[0, i] * (d_chosen[0, i] - mean) * (1 / temperature)
                weights[1, i] += (1 - BETA1) * (gradient - weights[1, i])
                weights[2, i] += (1 - beta2) * (gradient * gradient - weights[2, i])
                scale = root(weights[2, i] * second_correction) + 1e-8
                weights[0, i] -= weights[1, i] * (rate * first_correction) / scale
