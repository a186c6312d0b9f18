# mypy: ignore-errors
"""The steps of a pass through the model. `f_backward` takes the gradient `dy` of f's result to those of its inputs.

A matrix has a row for each number in a variable, and a column for each position of each *tile* of sixteen examples.
Tile t has the columns from `tiles[t]` up to `tiles[t + 1]`, and `n` is the number of all columns.
"""

from tprog.gradient.cpu.lanes import exceeds, filled, larger, log
from tprog.gradient.cpu.matrices import add_to, called, corner, multiply, transposed
from tprog.gradient.cpu.noise import MASKED, TINY, sample, sample_backward

_NEGLIGIBLE = 1e-5  # a variable that a sample gives less weight is not read, and nearly all are as training cools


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


@called
def attend(y, wanted, keys, values, kept, k, tile, style, noise, counter):
    """A categorical head on one tile, as `Heads._attention` defines it.

    `kept` gets the matches [key, query], then the attention [key, query], then how far each query lacks a match.
    """
    size, seen, causal = tile
    bias, sharpness, published = style
    matches, attention, lack = kept, corner(kept, size, 0), corner(kept, 2 * size, 0)
    multiply(matches, transposed(keys), wanted, (size, k, size), False)
    for q in range(size):
        count, found = q + 1 if causal else size, filled(0)
        for s in range(count):
            found += matches[s, q] * seen[0, s]
            matches[s, q] = matches[s, q] * seen[0, s] + TINY
        lack[0, q] = 1e-10 / (found + 1e-10) if published else larger(1 - found, 0)
        add_to(matches, 0, q, lack[0, q])
        for s in range(count):
            attention[s, q] = (log(matches[s, q]) + bias[q, s]) * sharpness + (1 - seen[0, s]) * MASKED
        sample(attention, count, q, noise, counter + q)
        for s in range(count, size):
            attention[s, q] = 0
    multiply(y, values, attention, (k, size, size), False)


@called
def attend_backward(dy, inputs, dinputs, kept, scratch, k, tile, style, coldness):
    (wanted, keys, values), (dwanted, dkeys, dvalues) = inputs, dinputs
    size, seen, causal = tile
    _, sharpness, published = style
    matches, attention, lack = kept, corner(kept, size, 0), corner(kept, 2 * size, 0)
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
def sum_matches(y, wanted, keys, values, totals, k, tile):
    """A numerical head on one tile. `totals` get the sums by key value, over the keys that a query sees."""
    size, seen, causal = tile
    for q in range(size):
        y[0, q], values[0, q] = 0, values[0, q] * seen[0, q]
    for i in range(k):
        running = filled(0)
        for q in range(size):
            running += keys[i, q] * values[0, q]
            if causal:
                totals[i, q] = running
        if not causal:
            totals[i, 0] = running
        for q in range(size):
            add_to(y, 0, q, wanted[i, q] * totals[i, q if causal else 0])


@called
def sum_matches_backward(dy, inputs, dinputs, totals, k, tile):
    (wanted, keys, values), (dwanted, dkeys, dvalues) = inputs, dinputs
    size, seen, causal = tile
    for s in range(size):
        dvalues[0, s] = 0
    for i in range(k):
        asking = filled(0)  # the gradient from all queries that see this key and want value i
        for q in range(size):
            dwanted[i, q] = dy[0, q] * totals[i, q if causal else 0]
            if not causal:
                asking += dy[0, q] * wanted[i, q]
        for s in range(size - 1, -1, -1):
            if causal:
                asking += dy[0, s] * wanted[i, s]
            dkeys[i, s] = asking * values[0, s]
            add_to(dvalues, 0, s, asking * keys[i, s] * seen[0, s])
