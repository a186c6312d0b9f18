# mypy: ignore-errors
"""The kernels that Python calls: steps of Adam, and scoring, for sixteen short models at once.

Weights are [weight, lane]. `wiring` is made by `engine.py`, and has the place of every parameter among them.
"""

from functools import partial

from tprog.gradient.cpu.lanes import LANES, equals, exceeds, exp, filled, larger, log, root
from tprog.gradient.cpu.matrices import add_to, called, corner, inlined, lanes_in
from tprog.gradient.encoding import UNSCORED
from tprog.gradient.engine import BETA1
from tprog.gradient.short import kernels as k
from tprog.gradient.short.blueprint import GIVEN
from tprog.gradient.short.domain import MARKS
from tprog.gradient.short.slot_passes import (
    SLOT_ROWS,
    SPARE_ROWS,
    matrix_at,
    read,
    read_backward,
    slot_backward,
    slot_forward,
)
from tprog.jit import cached_jit

_kernel = partial(cached_jit, nogil=True, error_model="numpy")

_MARKS = len(MARKS)


@inlined
def _bucket(code, rows, zero):
    return 0 if code < _MARKS else rows - 1 if code < zero else min(code - zero + 1, rows - 1)


@called
def _output(table, variables, own, targets, meanings, share, floor, model, gradients):
    """The sum over scored positions of the label's chance and of its loss. `share` weights the loss's gradient."""
    (chosen, stream, spare, _, at), (d_chosen, d_stream, d_own) = model, gradients
    size, codes, zero = at[0], at[1], at[2]
    reads, cells, first_rows, second_rows, options = table[0], table[1], table[2], table[3], table[4]
    last, d_last = matrix_at(stream, variables - 1, at), matrix_at(d_stream, variables - 1, at)
    right = loss = filled(0)
    if options:
        read(own, reads, 2, variables, model)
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
        read_backward(reads, 2, variables, model, gradients)
    return right, loss


@called
def _example(wiring, examples, row, share, chosen, d_chosen, space):
    """As `_output`. With a `share`, adds the gradient to `d_chosen`."""
    kinds, slots, token_tables, table, (zero, ordered, numbers, causal), floor = wiring
    tokens, words, targets, meanings, sizes = examples
    size, inputs = sizes[row], GIVEN + len(token_tables)
    at, variables = (size, zero + max(size, numbers), zero, ordered), inputs + len(slots)
    stream, d_stream, d_own = space, corner(space, variables, 0), corner(space, 2 * variables, 0)
    spare, owns = matrix_at(d_own, SLOT_ROWS, at), corner(d_own, SLOT_ROWS + SPARE_ROWS, 0)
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
    model, gradients = (chosen, stream, spare, causal, at), (d_chosen, d_stream, d_own)
    for number in range(len(slots)):
        slot_forward(kinds[number], slots[number], inputs + number, corner(owns, number * SLOT_ROWS, 0), model)
    own = corner(owns, len(slots) * SLOT_ROWS, 0)
    scores = _output(table, variables, own, targets[row], meanings[row], share, floor, model, gradients)
    if not share:
        return scores
    for number in range(len(slots) - 1, -1, -1):
        own = corner(owns, number * SLOT_ROWS, 0)
        slot_backward(kinds[number], slots[number], inputs + number, own, model, gradients)
    for number in range(len(token_tables)):
        place, width = token_tables[number, 0], token_tables[number, 1]
        d_classes = corner(matrix_at(d_stream, GIVEN + number, at), 0, zero)
        for i in range(size):
            for c in range(width * (words[row, i] >= 0)):
                add_to(d_chosen, 0, place + words[row, i] * width + c, d_classes[i, c])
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
    weights, chosen = lanes_in(state, down, LANES), lanes_in(scratch, down, LANES)
    rows = lanes_in(space, space.shape[1], LANES)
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
                scale = root(weights[2, i] * second_correction) + 1e-8
                weights[0, i] -= weights[1, i] * (rate * first_correction) / scale


@_kernel
def count_right(wiring, choices, state, scratch, space, right, examples):
    """Adds to `right` the scored positions that each discretised model gets right."""
    chosen, rows = lanes_in(scratch, state.shape[1] * LANES, LANES), lanes_in(space, space.shape[1], LANES)
    _choose(chosen, lanes_in(state, 0, LANES), choices, 0.0)
    for row in range(len(examples[0])):
        scores = _example(wiring, examples, row, 0.0, chosen, corner(chosen, 1, 0), rows)
        add_to(lanes_in(right, 0, LANES), 0, 0, scores[0])
