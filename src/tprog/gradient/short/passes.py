# mypy: ignore-errors
"""The kernels that Python calls: steps of Adam, and scoring, for sixteen short models at once.

Weights are [weight, lane]. `wiring` is made by `engine.py`, and has the place of every parameter among them.
"""

from functools import partial

import numpy as np

from tprog.gradient.cpu.lanes import LANES, equals, exceeds, exp, filled, larger, log, root
from tprog.gradient.cpu.matrices import add_to, called, corner, inlined, lanes_in, restrided, transposed
from tprog.gradient.encoding import UNSCORED
from tprog.gradient.engine import BETA1
from tprog.gradient.short import kernels as k
from tprog.gradient.short.blueprint import GIVEN
from tprog.gradient.short.domain import MARKS, MASKS, RELATIONS, Kind
from tprog.jit import cached_jit

_kernel = partial(cached_jit, nogil=True, error_model="numpy")

_COUNT, _NEAREST, _GREATEST, _LEAST, _COMPARISON, _DIFFERENCE = map(int, Kind)
_MARKS = len(MARKS)
_RELATIONS, _MASKS = (np.array([*table.values()], np.float32) for table in (RELATIONS, MASKS))
_PARTS, _SIDES = len(_RELATIONS[0]), len(_MASKS[0])

# The rows that a slot has in the workspace, each large enough for a variable.
_QUERY, _KEY, _VALUE, _WANTED, _HOLDS, _MATCH, _KEPT, _SLOT_ROWS = range(8)
_SPARE_ROWS = 3


def space_needed(variables, slots, positions, codes):
    """The shape of a workspace. Its rows are of odd length, so that they fall in different cache sets."""
    cells = max(positions * codes, positions + _PARTS + _SIDES)
    return 2 * variables + _SPARE_ROWS + (slots + 2) * _SLOT_ROWS, (cells | 1) * LANES


@inlined
def _matrix(rows, row, at):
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
def _slot(kind, chosen, places, stream, variables, own, spare, causal, at):
    """Writes the variable of that number, and in `own` what its gradient needs."""
    size, codes, zero = at[0], at[1], at[2]
    keep, parts = corner(chosen, 0, places[4]), corner(own, _KEPT, size)
    query, key, value = _matrix(own, _QUERY, at), _matrix(own, _KEY, at), _matrix(own, _VALUE, at)
    holds, match = _matrix(own, _HOLDS, at), _matrix(own, _MATCH, at)
    reads = restrided(corner(chosen, 0, places[1]), variables * LANES)
    k.multiply(own, reads, stream, (_reads_used(kind), variables, size * codes), False)
    _summed(parts, corner(chosen, 0, places[2]), _RELATIONS)
    _summed(corner(parts, 0, _PARTS), corner(chosen, 0, places[3]), _MASKS)
    k.compare(holds, _matrix(own, _WANTED, at), query, key, parts, at)
    for j in range(1, size):
        kept = keep[0, 0]
        for variable in range(variables):
            true = k.truth(_matrix(stream, variable, at), j, at)
            kept += keep[0, 2 * variable + 1] * true + keep[0, 2 * variable + 2] * (1 - true)
        own[_KEPT, j] = kept
        for i in range(size):
            match[i, j] = holds[i, j] * parts[0, _side(i, j)] * kept * (j <= i or not causal)
    out = _matrix(stream, variables, at)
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
def _slot_backward(kind, chosen, places, stream, variables, own, spare, causal, at, d_chosen, d_stream, d_own):
    size, codes, zero = at[0], at[1], at[2]
    keep, parts = corner(chosen, 0, places[4]), corner(own, _KEPT, size)
    query, key, value = _matrix(own, _QUERY, at), _matrix(own, _KEY, at), _matrix(own, _VALUE, at)
    d_query, d_key, d_value = _matrix(d_own, _QUERY, at), _matrix(d_own, _KEY, at), _matrix(d_own, _VALUE, at)
    holds, match = _matrix(own, _HOLDS, at), _matrix(own, _MATCH, at)
    d_holds, d_match, d_out = _matrix(d_own, _HOLDS, at), _matrix(d_own, _MATCH, at), _matrix(d_stream, variables, at)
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
            true, if_false = k.truth(_matrix(stream, variable, at), j, at), 2 * variable + 2
            add_to(d_keep, 0, if_false - 1, d_kept * true)
            add_to(d_keep, 0, if_false, d_kept * (1 - true))
            k.truth_backward(
                _matrix(d_stream, variable, at), j, d_kept * (keep[0, if_false - 1] - keep[0, if_false]), at
            )
    k.compare_backward(d_holds, _matrix(own, _WANTED, at), query, key, parts, d_query, d_key, d_parts, spare, at)
    _summed_backward(d_parts, corner(d_chosen, 0, places[2]), _RELATIONS)
    _summed_backward(corner(d_parts, 0, _PARTS), corner(d_chosen, 0, places[3]), _MASKS)
    _read_backward(chosen, places[1], _reads_used(kind), stream, variables, at, d_chosen, d_stream, d_own)


@inlined
def _read_backward(chosen, place, count, stream, variables, at, d_chosen, d_stream, d_read):
    reads, d_reads = (
        restrided(corner(chosen, 0, place), variables * LANES),
        restrided(corner(d_chosen, 0, place), variables * LANES),
    )
    k.multiply(d_reads, d_read, transposed(stream), (count, at[0] * at[1], variables), True)
    k.multiply(
        corner(d_stream, GIVEN, 0),
        corner(transposed(reads), GIVEN, 0),
        d_read,
        (variables - GIVEN, count, at[0] * at[1]),
        True,
    )


@inlined
def _bucket(code, rows, zero):
    return 0 if code < _MARKS else rows - 1 if code < zero else min(code - zero + 1, rows - 1)


@called
def _output(
    chosen, table, stream, variables, own, spare, targets, meanings, share, floor, at, d_chosen, d_stream, d_own
):
    """The sum over scored positions of the label's chance and of its loss. `share` weights the loss's gradient."""
    size, codes, zero = at[0], at[1], at[2]
    reads, cells, first_rows, second_rows, options = table[0], table[1], table[2], table[3], table[4]
    last, d_last = _matrix(stream, variables - 1, at), _matrix(d_stream, variables - 1, at)
    right = loss = filled(0)
    if options:
        k.multiply(
            own, restrided(corner(chosen, 0, reads), variables * LANES), stream, (2, variables, size * codes), False
        )
        k.clear(d_own, 2, size * codes)
    for i in range(1, size):
        if targets[i] == UNSCORED:
            continue
        direct, passed, chance, constant = filled(0), filled(1), filled(0), 0
        for code in range(codes):
            direct += last[i, code] * (meanings[code] == targets[i])
        if options:
            for option in range(1, options):
                constant = option if meanings[len(meanings) - options + option] == targets[i] else constant
            passed, first, second = filled(0), spare, corner(spare, 0, first_rows)
            d_first, d_second = corner(second, 0, second_rows), corner(second, 0, second_rows + first_rows)
            k.clear(spare, 1, 2 * (first_rows + second_rows))
            for code in range(codes):
                add_to(first, 0, _bucket(code, first_rows, zero), own[0, i * codes + code])
                add_to(second, 0, _bucket(code, second_rows, zero), own[1, i * codes + code])
            for a in range(first_rows):
                for b in range(second_rows):
                    cell, weight = cells + (a * second_rows + b) * options, first[0, a] * second[0, b]
                    passed += weight * chosen[0, cell]
                    chance += weight * chosen[0, cell + constant] * (constant > 0)
        chance += passed * direct
        right, loss, d_chance = right + chance, loss - log(chance + floor), (0 - share) / (chance + floor)
        for code in range(codes):
            add_to(d_last, i, code, d_chance * passed * (meanings[code] == targets[i]))
        if options:
            for a in range(first_rows):
                for b in range(second_rows):
                    cell, weight = cells + (a * second_rows + b) * options, d_chance * first[0, a] * second[0, b]
                    add_to(d_chosen, 0, cell, weight * direct)
                    add_to(d_chosen, 0, cell + constant, weight * (constant > 0))
                    d_weight = d_chance * (chosen[0, cell] * direct + chosen[0, cell + constant] * (constant > 0))
                    add_to(d_first, 0, a, d_weight * second[0, b])
                    add_to(d_second, 0, b, d_weight * first[0, a])
            for code in range(codes):
                d_own[0, i * codes + code] = d_first[0, _bucket(code, first_rows, zero)]
                d_own[1, i * codes + code] = d_second[0, _bucket(code, second_rows, zero)]
    if options and share:
        _read_backward(chosen, reads, 2, stream, variables, at, d_chosen, d_stream, d_own)
    return right, loss


@called
def _example(wiring, examples, row, share, chosen, d_chosen, space):
    """As `_output`. With a `share`, adds the gradient to `d_chosen`."""
    kinds, slots, token_tables, table, (zero, ordered, numbers, causal), floor = wiring
    tokens, words, targets, meanings, sizes = examples
    size, inputs = sizes[row], GIVEN + len(token_tables)
    at, variables = (size, zero + max(size, numbers), zero, ordered), inputs + len(slots)
    stream, d_stream, d_own = space, corner(space, variables, 0), corner(space, 2 * variables, 0)
    spare, owns = _matrix(d_own, _SLOT_ROWS, at), corner(d_own, _SLOT_ROWS + _SPARE_ROWS, 0)
    k.clear(stream, inputs, size * at[1])
    k.clear(d_stream, variables, size * at[1])
    for i in range(size):
        from_end = 0 if causal else size - max(i, 1)
        for variable, code in enumerate((tokens[row, i], zero + i, zero + from_end)):
            stream[variable, i * at[1] + code] = 1
        for number in range(len(token_tables)):
            place, width = token_tables[number, 0], token_tables[number, 1]
            for c in range(width):
                chance = filled(c == 0) if words[row, i] < 0 else chosen[0, place + words[row, i] * width + c]
                stream[GIVEN + number, i * at[1] + zero + c] = chance
    for number in range(len(slots)):
        _slot(
            kinds[number],
            chosen,
            slots[number],
            stream,
            inputs + number,
            corner(owns, number * _SLOT_ROWS, 0),
            spare,
            causal,
            at,
        )
    own = corner(owns, len(slots) * _SLOT_ROWS, 0)
    scores = _output(
        chosen,
        table,
        stream,
        variables,
        own,
        spare,
        targets[row],
        meanings[row],
        share,
        floor,
        at,
        d_chosen,
        d_stream,
        d_own,
    )
    if share:
        for number in range(len(slots) - 1, -1, -1):
            own = corner(owns, number * _SLOT_ROWS, 0)
            _slot_backward(
                kinds[number],
                chosen,
                slots[number],
                stream,
                inputs + number,
                own,
                spare,
                causal,
                at,
                d_chosen,
                d_stream,
                d_own,
            )
        for number in range(len(token_tables)):
            place, width = token_tables[number, 0], token_tables[number, 1]
            for i in range(size):
                for c in range(width * (words[row, i] >= 0)):
                    add_to(
                        d_chosen, 0, place + words[row, i] * width + c, d_stream[GIVEN + number, i * at[1] + zero + c]
                    )
    return scores


@called
def _choose(chosen, weights, choices, temperature):
    """A softmax over each span of `choices`; at a temperature of 0, the first of the largest."""
    for number in range(len(choices)):
        first, end = choices[number, 0], choices[number, 1]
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


@_kernel
def take_steps(wiring, choices, state, scratch, space, losses, examples, batches, schedule, beta2):
    """Updates `state`, the weights and Adam's two moments, and adds each step's mean loss to `losses`."""
    count, down = state.shape[1], state.shape[1] * LANES
    weights, chosen, rows = (
        lanes_in(state, down, LANES),
        lanes_in(scratch, down, LANES),
        lanes_in(space, space.shape[1], LANES),
    )
    d_chosen, sums = corner(chosen, 1, 0), lanes_in(losses, 0, LANES)
    for step in range(len(batches)):
        temperature, _, _, rate, first_correction, second_correction = schedule[step]
        _choose(chosen, weights, choices, temperature)
        k.clear(d_chosen, 1, count)
        batch = batches[step][batches[step] >= 0]
        for row in batch:
            share = 1 / (len(batch) * max(1, (examples[2][row] != UNSCORED).sum()))
            add_to(sums, 0, 0, share * _example(wiring, examples, row, share, chosen, d_chosen, rows)[1])
        for number in range(len(choices)):
            mean = k.dot(chosen, 0, d_chosen, 0, choices[number, 0], choices[number, 1])
            for i in range(choices[number, 0], choices[number, 1]):
                gradient = chosen[0, i] * (d_chosen[0, i] - mean) * (1 / temperature)
                weights[1, i] += (1 - BETA1) * (gradient - weights[1, i])
                weights[2, i] += (1 - beta2) * (gradient * gradient - weights[2, i])
                weights[0, i] -= (
                    weights[1, i] * (rate * first_correction) / (root(weights[2, i] * second_correction) + 1e-8)
                )


@_kernel
def count_right(wiring, choices, state, scratch, space, right, examples):
    """Adds to `right` the scored positions that each discretised model gets right."""
    chosen, rows = lanes_in(scratch, state.shape[1] * LANES, LANES), lanes_in(space, space.shape[1], LANES)
    _choose(chosen, lanes_in(state, 0, LANES), choices, 0.0)
    for row in range(len(examples[0])):
        scores = _example(wiring, examples, row, 0.0, chosen, corner(chosen, 1, 0), rows)
        add_to(lanes_in(right, 0, LANES), 0, 0, scores[0])
