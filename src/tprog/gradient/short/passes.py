# mypy: ignore-errors
"""A pass of one example through sixteen short models and back, and their steps of Adam."""

import numpy as np

from tprog.gradient.cpu.autodiff import differentiable
from tprog.gradient.cpu.lanes import LANES, Lanes, filled, kernel, log, subroutine
from tprog.gradient.cpu.matrices import gradient, lanes_in, shaped, with_gradient
from tprog.gradient.cpu.operations import adam, clear, parameter, sample_choices, sample_choices_backward
from tprog.gradient.short.blueprint import GIVEN, INPUTS, MARK_CODES
from tprog.gradient.short.kernels import OWN_ROWS, Pass, output_table, slot, variable_in
from tprog.gradient.short.model import FLOOR
from tprog.gradient.symbolic import UNSCORED

_SLOT_PARAMETERS = 5


def space_needed(blueprint, positions):
    """The shape of a workspace. Its rows are of odd length, so that they fall in different cache sets."""
    rows, columns, options = blueprint.table_shape
    cells = positions * max(blueprint.domain(positions).size + options, rows * columns, 2 * positions + 2)
    return 2 * (blueprint.variables + 3) + (blueprint.slots + 2) * OWN_ROWS, (cells | 1) * LANES


@differentiable
def _inputs(tokens, words, places, at):
    clear(at.stream[:INPUTS])
    for i in range(at.size):
        given = tokens[i], at.zero + i, at.zero + (0 if at.causal else at.size - max(i, 1))
        for variable in range(GIVEN):
            at.stream[variable, i * at.codes + given[variable]] = 1
        for number in range(INPUTS - GIVEN):
            out, table = variable_in(at.stream, GIVEN + number, at), parameter(at.weights, places, number)
            if words[i] < 0:  # a mark
                out[i, at.zero] = 1
            else:
                for value in range(table.width):
                    out[i, at.zero + value] = table[words[i], value]


@differentiable
def _note_falsity(number, at):
    variable = variable_in(at.stream, number, at)
    for j in range(at.size):
        total: Lanes = variable[j, at.zero]
        for code in range(MARK_CODES):
            total += variable[j, code]
        at.falsity[number, j] = total


@differentiable
def _forward(out, tokens, words, kinds, places, rows, gradients, at):
    """Each slot has `rows` of its own, and all use the same `gradients` for those, so that they stay in cache."""
    first_slot = len(places) - _SLOT_PARAMETERS * len(kinds)
    _inputs(tokens, words, places[first_slot - 2 :], at)
    for number in range(at.stream.height):
        if number >= INPUTS:
            own = with_gradient(rows[(number - INPUTS) * OWN_ROWS :], gradients)
            slot(number, kinds[number - INPUTS], own, places[first_slot + _SLOT_PARAMETERS * (number - INPUTS) :], at)
        _note_falsity(number, at)
    if out.width > at.codes:
        output_table(out, with_gradient(rows[len(kinds) * OWN_ROWS :], gradients), places, at)


_backward = _forward.backward


@subroutine
def _example(model, examples, row, share, weights, space):
    """The labels' summed loss times `share`, whose gradient it adds to the weights'. With no share, their chances."""
    kinds, places, constants, zero, first_ordered, fewest_numbers, causal = model
    tokens, words, targets, meanings, sizes = examples
    size, variables, total = sizes[row], INPUTS + len(kinds), filled(0)
    codes, gradients = zero + max(size, fewest_numbers), space[space.height - variables - 3 - OWN_ROWS :]
    rows = with_gradient(space, gradients)[:, : size * codes]
    falsity, scratch = shaped(rows, variables + 1, variables, size), shaped(rows, variables + 2, codes, size + 1)
    at = Pass(weights, rows[:variables], falsity, scratch, size, codes, zero, first_ordered, causal)
    out = shaped(rows, variables - (not constants), size, codes + constants)
    arguments = out, tokens[row], words[row], kinds, places, rows[variables + 3 :], gradients[variables + 3 :], at
    _forward(*arguments)
    for i in range(size):
        if targets[row, i] != UNSCORED:
            chance = filled(0)
            for code in range(out.width):
                if meanings[row, code if code < codes else code - out.width] == targets[row, i]:
                    chance += out[i, code]
            total += 0 - share * log(chance + FLOOR) if share else chance
            for code in range(out.width):
                if meanings[row, code if code < codes else code - out.width] == targets[row, i]:
                    gradient(out)[i, code] = -share / (chance + FLOOR)
    if share:
        _backward(*arguments)
    return total


@kernel
def take_steps(model, choices, state, sampled, space, totals, examples, batches, schedule, optimiser):
    """Updates `state`, the weights and Adam's two moments, and adds each step's mean loss to `totals`.

    At a learning rate of 0 it only adds the chances of the labels.
    """
    weights = with_gradient(lanes_in(sampled[0]), lanes_in(sampled[1]))
    rows = shaped(lanes_in(space), 0, len(space), space.shape[1] // LANES)
    for step in range(len(batches)):
        noise, is_training, taken = (0, 0.0, float(schedule[step, 0])), schedule[step, 3] > 0, batches[step]
        for i in range(state.shape[1]):
            sampled[0, i], sampled[1, i] = state[0, i], 0
        sample_choices(weights, choices, noise)
        count = np.count_nonzero(taken >= 0)
        for row in taken[:count]:
            share = is_training / (count * max(1, np.count_nonzero(examples[2][row] != UNSCORED)))
            lanes_in(totals)[0, 0] += _example(model, examples, row, share, weights, rows)
        if is_training:
            sample_choices_backward(weights, choices, noise)
            adam(state, sampled[1], *optimiser, schedule[step, 3:])
