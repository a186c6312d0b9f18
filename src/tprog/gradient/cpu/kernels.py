# mypy: ignore-errors
"""The steps of a pass through the model. `f_backward` takes the gradient `dy` of f's result to those of its inputs.

A matrix has a row for each number in a variable, and a column for each position of each *tile* of sixteen examples.
Tile t has the columns from `tiles[t]` up to `tiles[t + 1]`, and `n` is the number of all columns.
"""

import numpy as np

from tprog.gradient.cpu.lanes import (
    LANES,
    add_to,
    called,
    corner,
    exceeds,
    exp,
    filled,
    inlined,
    larger,
    load,
    log,
    transposed,
)
from tprog.gradient.model import MASKED, NO_MATCH

_NEGLIGIBLE = 1e-5  # a variable that a sample gives less weight is not read, and nearly all are as training cools

# Gumbel noise is read from a table, at a place that a counter alone decides.
_DRAWS = 1 << 13
_QUANTILES = -np.log(-np.log((np.arange(_DRAWS) + 0.5) / _DRAWS))
GUMBEL_DRAWS = np.resize(np.random.default_rng(0).permutation(_QUANTILES), _DRAWS + LANES).astype(np.float32)


@inlined
def place_of(counter):
    """A place in `GUMBEL_DRAWS`, by the finaliser of SplitMix64."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.intp(bits >> np.uint64(40)) & (_DRAWS - 1)


@inlined
def sample(x, count, n, noise, counter):
    """Turns the logits x[:count, n] into a sample. `noise` is the draws, their scale, and 1 / temperature."""
    draws, scale, coldness = noise
    start, top, mass = place_of(counter), filled(MASKED), filled(NO_MATCH)
    for i in range(count):
        x[i, n] = noisy = x[i, n] + scale * draws[0, (start + LANES * i) & (_DRAWS - 1)]
        top = larger(top, noisy)
    for i in range(count):
        x[i, n] = odds = exp((x[i, n] - top) * coldness)
        mass += odds
    share = 1 / mass
    for i in range(count):
        x[i, n] = x[i, n] * share


@inlined
def sample_backward(y, dy, count, n, coldness):
    """Turns the gradient of a sample into that of its logits."""
    mean = filled(0)
    for i in range(count):
        mean += y[i, n] * dy[i, n]
    for i in range(count):
        dy[i, n] = y[i, n] * (dy[i, n] - mean) * coldness


@called
def multiply(out, left, right, shape, adds):
    """Puts left @ right in `out`, or adds it. `shape` is (rows, depth, columns). Sixteen sums stay in registers."""
    rows, depth, columns = shape
    for i in range(0, rows, 4):
        a, b, c, d = _four_from(i, rows)
        for j in range(0, columns, 4):
            (w, x, y, z), zero = _four_from(j, columns), filled(0)
            first = second = third = fourth = zero, zero, zero, zero
            for r in range(depth):
                items = load(right, r, w), load(right, r, x), load(right, r, y), load(right, r, z)
                first = _plus_times(first, load(left, a, r), items)
                second = _plus_times(second, load(left, b, r), items)
                third = _plus_times(third, load(left, c, r), items)
                fourth = _plus_times(fourth, load(left, d, r), items)
            _put(out, i, j, first, shape, adds)
            _put(out, i + 1, j, second, shape, adds)
            _put(out, i + 2, j, third, shape, adds)
            _put(out, i + 3, j, fourth, shape, adds)


@inlined
def _four_from(first, end):
    return first, min(first + 1, end - 1), min(first + 2, end - 1), min(first + 3, end - 1)


@inlined
def _plus_times(sums, factor, items):
    a, b, c, d = items
    return sums[0] + factor * a, sums[1] + factor * b, sums[2] + factor * c, sums[3] + factor * d


@inlined
def _put(out, row, column, sums, shape, adds):
    for j in range(4):
        if row < shape[0] and column + j < shape[2]:
            if adds:
                add_to(out, row, column + j, sums[j])
            else:
                out[row, column + j] = sums[j]


@called
def read(y, x, weights, variables, width, n):
    """The mixture of so many variables of this width."""
    is_first = True
    for variable in range(variables):
        weight, source = weights[0, variable], corner(x, variable * width, 0)
        if not weight < _NEGLIGIBLE:
            for i in range(width):
                for j in range(n):
                    y[i, j] = weight * source[i, j] if is_first else y[i, j] + weight * source[i, j]
            is_first = False


@called
def read_backward(dy, x, dx, weights, dweights, variables, width, n):
    for variable in range(variables):
        weight, row = weights[0, variable], variable * width
        if not weight < _NEGLIGIBLE:
            for i in range(width):
                change = filled(0)
                for j in range(n):
                    change += dy[i, j] * x[row + i, j]
                    add_to(dx, row + i, j, weight * dy[i, j])
                add_to(dweights, 0, variable, change)


@called
def shift(y, biases, rectifies, width, n):
    """Adds the biases in place, before a ReLU if it `rectifies`."""
    floor = 0.0 if rectifies else MASKED
    for i in range(width):
        bias = filled(biases[0, i])
        for j in range(n):
            y[i, j] = larger(floor, y[i, j] + bias)


@called
def shift_backward(y, dy, dbiases, rectifies, width, n):
    for i in range(width):
        change = filled(0)
        for j in range(n):
            if rectifies:
                dy[i, j] = dy[i, j] * exceeds(y[i, j], 0)
            change += dy[i, j]
        add_to(dbiases, 0, i, change)


@called
def clip(y, x, width, limit, n):
    """How far a number is above 0, 1, …, up to `limit`."""
    for i in range(width):
        for j in range(n):
            y[i, j] = 0 - larger(0 - larger(x[0, j] - i, 0), -limit)


@called
def clip_backward(y, dy, dx, width, limit, n):
    for j in range(n):
        change = filled(0)
        for i in range(width):
            change += dy[i, j] * exceeds(y[i, j], 0) * exceeds(limit, y[i, j])
        dx[0, j] = change


@inlined
def _stacked(x, rows):
    """Four matrices of so many rows, each below the one before."""
    return x, corner(x, rows, 0), corner(x, 2 * rows, 0), corner(x, 3 * rows, 0)


@called
def attend(y, inputs, k, tile, style, noise, counter):
    """A categorical head on one tile, as `Heads._attention` defines it.

    Below its inputs it keeps the matches and the attention, both [key, query], and how far each query lacks a match.
    """
    (size, seen, causal), (bias, sharpness, published) = tile, style
    wanted, keys, values, matches = _stacked(inputs, k)
    _, attention, lack, _ = _stacked(matches, size)
    multiply(matches, transposed(keys), wanted, (size, k, size), False)
    for q in range(size):
        count, found = q + 1 if causal else size, filled(0)
        for s in range(count):
            found += matches[s, q] * seen[0, s]
            matches[s, q] = matches[s, q] * seen[0, s] + NO_MATCH
        lack[0, q] = 1e-10 / (found + 1e-10) if published else larger(1 - found, 0)
        add_to(matches, 0, q, lack[0, q])
        for s in range(count):
            attention[s, q] = (log(matches[s, q]) + bias[q, s]) * sharpness + (1 - seen[0, s]) * MASKED
        sample(attention, count, q, noise, counter + q)
        for s in range(count, size):
            attention[s, q] = 0
    multiply(y, values, attention, (k, size, size), False)


@called
def attend_backward(dy, inputs, dinputs, k, tile, style, coldness):
    (size, seen, causal), (_, sharpness, published) = tile, style
    wanted, keys, values, matches = _stacked(inputs, k)
    dwanted, dkeys, dvalues, scratch = _stacked(dinputs, k)
    _, attention, lack, _ = _stacked(matches, size)
    multiply(dvalues, dy, transposed(attention), (k, size, size), False)
    multiply(scratch, transposed(values), dy, (size, k, size), False)
    for q in range(size):
        count = q + 1 if causal else size
        sample_backward(attention, scratch, count, q, coldness)
        dlack = filled(0) if published else exceeds(lack[0, q], 0) * scratch[0, q] / matches[0, q]
        for s in range(count):
            scratch[s, q] = (scratch[s, q] / matches[s, q] - dlack) * sharpness * seen[0, s]
        for s in range(count, size):
            scratch[s, q] = 0
    multiply(dwanted, keys, scratch, (k, size, size), False)
    multiply(dkeys, wanted, transposed(scratch), (k, size, size), False)


@called
def sum_matches(y, inputs, k, tile):
    """A numerical head on one tile. `totals` get the sums by key value, over the keys that a query sees."""
    (size, seen, causal), (wanted, keys, values, _) = tile, _stacked(inputs, k)
    totals = corner(values, 1, 0)
    for q in range(size):
        y[0, q], values[0, q] = 0, values[0, q] * seen[0, q]
    for i in range(k):
        running = filled(0)
        for q in range(size):
            running += keys[i, q] * values[0, q]
            totals[i, q * causal] = running
        for q in range(size):
            add_to(y, 0, q, wanted[i, q] * totals[i, q * causal])


@called
def sum_matches_backward(dy, inputs, dinputs, k, tile):
    (size, seen, causal), (wanted, keys, values, _) = tile, _stacked(inputs, k)
    dwanted, dkeys, dvalues, _ = _stacked(dinputs, k)
    for s in range(size):
        dvalues[0, s] = 0
    for i in range(k):
        asking = filled(0)  # the gradient from all queries that see this key and want value i
        for q in range(size):
            dwanted[i, q] = dy[0, q] * values[1 + i, q * causal]
            if not causal:
                asking += dy[0, q] * wanted[i, q]
        for s in range(size - 1, -1, -1):
            if causal:
                asking += dy[0, s] * wanted[i, s]
            dkeys[i, s] = asking * values[0, s]
            add_to(dvalues, 0, s, asking * keys[i, s] * seen[0, s])
