# mypy: ignore-errors
"""The modules of the paper's model, as `model.py` defines them, with an example in each lane.

A matrix has a row for each number in a variable, and a column for each position of each *tile* of sixteen examples.
A module writes `out`, and keeps what its gradient needs in the rows of `own`. `places` says where its parameters are.
"""

from typing import Any, NamedTuple

from numba import prange

from tprog.gradient.cpu.autodiff import differentiable
from tprog.gradient.cpu.lanes import Lanes, clamp, filled, inlined, log, relu
from tprog.gradient.cpu.operations import clear, multiply, parameter, sample
from tprog.gradient.model import MASKED, NO_MATCH, RAW_NUMBER_LIMIT

_NEGLIGIBLE = 1e-5  # a variable that a sample gives less weight is not read, and nearly all are as training cools


class Pass(NamedTuple):
    """What all modules share in one pass."""

    weights: Any  # with a sample in place of each choice's logits
    categorical: Any  # the variables of the residual stream
    numerical: Any
    exists: Any  # one row, which is 0 on padding
    tiles: Any  # tile t has the columns from `tiles[t]` up to `tiles[t + 1]`
    distance_bias: Any
    causal: bool
    published: bool


@inlined
def _first_read(choice):
    number = 0
    while choice[0, number] < _NEGLIGIBLE:
        number += 1
    return number


@differentiable
def _read(out, variables, choice):
    """The mixture of the variables that a choice weights."""
    first = _first_read(choice)
    for number in range(first, choice.width):
        if not choice[0, number] < _NEGLIGIBLE:
            variable = variables[number * out.height :]
            weight: Lanes = choice[0, number]
            for i in prange(out.height):
                for j in prange(out.width):
                    if number == first:
                        out[i, j] = weight * variable[i, j]
                    else:
                        out[i, j] += weight * variable[i, j]


@differentiable
def _attend(out, inputs, scratch, at, noise, counter):
    (wanted, keys, values, exists), size = inputs, out.width
    totals, matches, attention = scratch, scratch[1 : 1 + size], scratch[1 + size : 1 + 2 * size]  # [key, query]
    sharpness = keys.height**-0.5 if at.published else 1.0
    multiply(matches, keys.T, wanted, False)
    for q in range(size):
        visible = q + 1 if at.causal else size
        total: Lanes = filled(0)
        for s in range(visible):
            is_key = exists[0, s]
            total += matches[s, q] * is_key
        totals[0, q] = total
        detached = 1e-10 / (totals[0, q] + 1e-10)
        unmatched: Lanes = detached * at.published + relu(1 - totals[0, q]) * (not at.published)
        for s in range(visible):
            is_key = exists[0, s]
            bias = at.distance_bias[q, s] * sharpness + (1 - is_key) * MASKED
            attention[s, q] = log(matches[s, q] * is_key + NO_MATCH + unmatched * (s == 0)) * sharpness + bias
        sample(attention[:visible], q, noise, counter + q)
        for s in range(visible, size):
            attention[s, q] = 0
    multiply(out, values, attention, False)


@differentiable
def _sum_matches(out, inputs, totals, causal):
    """`totals` gets the sums by key value, over the keys that a query sees."""
    wanted, keys, values, exists = inputs
    clear(out)
    for i in range(keys.height):
        total: Lanes = filled(0)
        for s in range(out.width):
            is_key = exists[0, s]
            total += keys[i, s] * values[0, s] * is_key
            totals[i, s * causal] = total
        for q in range(out.width):
            out[0, q] += wanted[i, q] * totals[i, q * causal]


@differentiable
def head(out, own, places, numerical, at, noise):
    """Its parameters are the choices of query, key and value, and the predicate."""
    k, weights = places[3, 1], at.weights
    queries, wanted, keys, values = own[:k], own[k : 2 * k], own[2 * k : 3 * k], own[3 * k : 3 * k + out.height]
    _read(queries, at.categorical, parameter(weights, places, 0))
    _read(keys, at.categorical, parameter(weights, places, 1))
    _read(values, at.numerical if numerical else at.categorical, parameter(weights, places, 2))
    multiply(wanted, parameter(weights, places, 3).T, queries, False)
    for number in range(len(at.tiles) - 1):
        tile = slice(at.tiles[number], at.tiles[number + 1])
        inputs = wanted[:, tile], keys[:, tile], values[:, tile], at.exists[:, tile]
        scratch = own[3 * k + out.height :, tile]
        if numerical:
            _sum_matches(out[:, tile], inputs, scratch, at.causal)
        else:
            _attend(out[:, tile], inputs, scratch, at, noise, tile.start)


@differentiable
def _linear(out, inputs, weights, biases, rectifies):
    multiply(out, weights.T, inputs, False)
    for i in prange(out.height):
        bias: Lanes = biases[0, i]
        for j in prange(out.width):
            out[i, j] += bias
            if rectifies:  # safe in place, since the result is positive just where the argument was
                out[i, j] = relu(out[i, j])


@differentiable
def mlp(out, own, places, numerical, at, noise):
    """Its parameters are the choices of its two inputs, and the weights and biases of its two layers."""
    weights, (_, width, units) = at.weights, places[2]
    numbers, inputs, hidden = own[:2], own[2 : 2 + width], own[2 + width : 2 + width + units]
    for side in range(2):
        half, choice = inputs[side * width // 2 : (side + 1) * width // 2], parameter(weights, places, side)
        if numerical:
            _read(numbers[side : side + 1], at.numerical, choice)
            limit = RAW_NUMBER_LIMIT if half.height == 1 else 1  # the number itself, or its thermometer code
            for i in range(half.height):
                for j in range(half.width):
                    half[i, j] = clamp(numbers[side, j] - i, limit)
        else:
            _read(half, at.categorical, choice)
    _linear(hidden, inputs, parameter(weights, places, 2), parameter(weights, places, 3), True)
    _linear(out, hidden, parameter(weights, places, 4), parameter(weights, places, 5), False)
    for j in prange(out.width):
        sample(out, j, noise, j)
