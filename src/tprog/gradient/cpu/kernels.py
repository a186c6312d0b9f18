# mypy: ignore-errors
"""The Numba kernels of a training pass. `f_backward` takes the gradient `dy` of f's result to those of its inputs.

A *cell* is one position of one example, and the last axis of an array runs over cells. Examples come in *tiles* of
sixteen, whose cells at one position are adjacent and make one `Lanes` item. Tile t has the items from `tiles[t]` up
to `tiles[t + 1]`.
"""

import math
from functools import partial

from numba import njit

from tprog.gradient.cpu.lanes import exceeds, exp, filled, in_lanes, larger, log, total, uniform
from tprog.jit import cached_jit

_kernel = partial(cached_jit, nogil=True, error_model="numpy")

_TINY = 1e-20
_MASKED = -1e30


@_kernel
def matmul(weights, inputs, outputs, adds):
    """Puts weights[group] @ inputs[group] in outputs[group], or adds it, four rows at a time."""
    x, y = in_lanes(inputs), in_lanes(outputs)
    groups, rows, columns = weights.shape
    for g in range(groups):
        for n in range(x.shape[2]):
            for a in range(0, rows, 4):
                b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
                ya = yb = yc = yd = filled(0)
                if adds:
                    ya, yb, yc, yd = y[g, a, n], y[g, b, n], y[g, c, n], y[g, d, n]
                for j in range(columns):
                    value = x[g, j, n]
                    ya += weights[g, a, j] * value
                    yb += weights[g, b, j] * value
                    yc += weights[g, c, j] * value
                    yd += weights[g, d, j] * value
                y[g, a, n], y[g, b, n], y[g, c, n], y[g, d, n] = ya, yb, yc, yd


@_kernel
def weight_gradient(doutputs, inputs, dweights):
    """dweights[group] = doutputs[group] @ inputs[group].T, in blocks of four rows and two columns."""
    dy, x = in_lanes(doutputs), in_lanes(inputs)
    groups, rows, columns = dweights.shape
    for g in range(groups):
        for a in range(0, rows, 4):
            b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
            for i in range(0, columns, 2):
                j = min(i + 1, columns - 1)
                ai = bi = ci = di = aj = bj = cj = dj = filled(0)
                for n in range(x.shape[2]):
                    xi, xj = x[g, i, n], x[g, j, n]
                    ya, yb, yc, yd = dy[g, a, n], dy[g, b, n], dy[g, c, n], dy[g, d, n]
                    ai, bi, ci, di = ai + ya * xi, bi + yb * xi, ci + yc * xi, di + yd * xi
                    aj, bj, cj, dj = aj + ya * xj, bj + yb * xj, cj + yc * xj, dj + yd * xj
                dweights[g, a, i], dweights[g, a, j] = total(ai), total(aj)
                dweights[g, b, i], dweights[g, b, j] = total(bi), total(bj)
                dweights[g, c, i], dweights[g, c, j] = total(ci), total(cj)
                dweights[g, d, i], dweights[g, d, j] = total(di), total(dj)


@njit(error_model="numpy")
def _sample(x, g, count, n, noise):
    """Turns the logits x[g, :count, n] into a Gumbel-softmax sample."""
    seed, scale, temperature = noise
    counter, top, mass = seed + (g * x.shape[2] + n) * x.shape[1], filled(_MASKED), filled(_TINY)
    for i in range(count):
        x[g, i, n] -= scale * log(_TINY - log(uniform(counter + i)))
        top = larger(top, x[g, i, n])
    for i in range(count):
        x[g, i, n] = exp((x[g, i, n] - top) * (1 / temperature))
        mass += x[g, i, n]
    share = 1 / mass
    for i in range(count):
        x[g, i, n] *= share


@njit(error_model="numpy")
def _sample_backward(y, dy, g, count, n, temperature):
    mean = filled(0)
    for i in range(count):
        mean += y[g, i, n] * dy[g, i, n]
    for i in range(count):
        dy[g, i, n] = y[g, i, n] * (dy[g, i, n] - mean) * (1 / temperature)


@_kernel
def sample(logits, noise):
    """Replaces logits [group, choice, cell] with samples. `noise` is a seed, a scale and a temperature."""
    x = in_lanes(logits)
    for g in range(x.shape[0]):
        for n in range(x.shape[2]):
            _sample(x, g, x.shape[1], n, noise)


@_kernel
def sample_backward(samples, dsamples, temperature):
    y, dy = in_lanes(samples), in_lanes(dsamples)
    for g in range(y.shape[0]):
        for n in range(y.shape[2]):
            _sample_backward(y, dy, g, y.shape[1], n, temperature)


@_kernel
def choose(logits, gumbel, temperature):
    """A Gumbel-softmax sample for each row of a parameter."""
    chances = logits + gumbel
    for row in chances:
        top, mass = row[0], 0.0
        for value in row:
            top = max(top, value)
        for i in range(len(row)):
            row[i] = math.exp((row[i] - top) / temperature)
            mass += row[i]
        for i in range(len(row)):
            row[i] /= mass
    return chances


@_kernel
def choose_backward(chances, dchances, temperature, dlogits):
    for r in range(len(chances)):
        mean = 0.0
        for i in range(chances.shape[1]):
            mean += chances[r, i] * dchances[r, i]
        for i in range(chances.shape[1]):
            dlogits[r, i] = chances[r, i] * (dchances[r, i] - mean) / temperature


@_kernel
def attend(queries, batch, style, wanted, keys, values, matches, attention, unmatched, copied):
    """Categorical heads, as `Heads._attention` defines them. `wanted`, `keys` and `values` are [head, k, cell].

    It keeps `matches` and `attention` [head, key position, query cell] and `unmatched` for the backward pass.
    `queries` are the first and the end of the vectors of cells that this call covers.
    """
    tiles, exists, causal = batch
    bias, weight, published, noise = style
    seen, w, k, v = in_lanes(exists), in_lanes(wanted), in_lanes(keys), in_lanes(values)
    m, a, lack, out = in_lanes(matches), in_lanes(attention), in_lanes(unmatched), in_lanes(copied)
    for h in range(w.shape[0]):
        for t in range(len(tiles) - 1):
            first, end = tiles[t], tiles[t + 1]
            for q in range(max(first, queries[0]), min(end, queries[1])):
                count, found = (q + 1 if causal else end) - first, filled(0)
                for s in range(count):
                    match = filled(0)
                    for j in range(w.shape[1]):
                        match += w[h, j, q] * k[h, j, first + s]
                    found += match * seen[first + s]
                    m[h, s, q] = match * seen[first + s] + _TINY
                lack[h, q] = 1e-10 / (found + 1e-10) if published else larger(1 - found, 0)
                m[h, 0, q] += lack[h, q]
                for s in range(count):
                    a[h, s, q] = (log(m[h, s, q]) + bias[q - first, s]) * weight + (1 - seen[first + s]) * _MASKED
                _sample(a, h, count, q, noise)
                for j in range(w.shape[1]):
                    value = filled(0)
                    for s in range(count):
                        value += a[h, s, q] * v[h, j, first + s]
                    out[h, j, q] = value


@_kernel
def attend_backward(
    queries, batch, style, wanted, keys, values, matches, attention, unmatched, dcopied, scratch, gradients
):
    tiles, exists, causal = batch
    _, weight, published, (_, _, temperature) = style
    seen, w, k, v, dout = in_lanes(exists), in_lanes(wanted), in_lanes(keys), in_lanes(values), in_lanes(dcopied)
    m, a, lack, da = in_lanes(matches), in_lanes(attention), in_lanes(unmatched), in_lanes(scratch)
    dw, dk, dv = in_lanes(gradients[0]), in_lanes(gradients[1]), in_lanes(gradients[2])
    for h in range(w.shape[0]):
        for t in range(len(tiles) - 1):
            first, end = tiles[t], tiles[t + 1]
            for q in range(max(first, queries[0]), min(end, queries[1])):
                count = (q + 1 if causal else end) - first
                for s in range(count):
                    change, share = filled(0), a[h, s, q]
                    for j in range(w.shape[1]):
                        change += dout[h, j, q] * v[h, j, first + s]
                        dv[h, j, first + s] += share * dout[h, j, q]
                    da[h, s, q] = change
                _sample_backward(a, da, h, count, q, temperature)
                dlack = filled(0) if published else exceeds(lack[h, q], 0) * da[h, 0, q] / m[h, 0, q]
                for s in range(count):
                    da[h, s, q] = (da[h, s, q] / m[h, s, q] - dlack) * weight * seen[first + s]
                for j in range(w.shape[1]):
                    change, asked = filled(0), w[h, j, q]
                    for s in range(count):
                        change += da[h, s, q] * k[h, j, first + s]
                        dk[h, j, first + s] += da[h, s, q] * asked
                    dw[h, j, q] = change


@_kernel
def sum_matches(batch, wanted, keys, values, totals, sums):
    """Numerical heads. `values` are 0 on padding. `totals` get their sums by key value, over the keys a query sees."""
    tiles, _, causal = batch
    w, k, v, by_key, out = in_lanes(wanted), in_lanes(keys), in_lanes(values), in_lanes(totals), in_lanes(sums)
    for h in range(w.shape[0]):
        for t in range(len(tiles) - 1):
            for j in range(w.shape[1]):
                running = filled(0)
                for q in range(tiles[t], tiles[t + 1]):
                    running += k[h, j, q] * v[h, q]
                    by_key[h, j, q] = running
                for q in range(tiles[t], tiles[t + 1]):
                    if not causal:
                        by_key[h, j, q] = running
                    out[h, q] += w[h, j, q] * by_key[h, j, q]


@_kernel
def sum_matches_backward(batch, wanted, keys, values, totals, dsums, dwanted, dkeys, dvalues):
    tiles, _, causal = batch
    w, k, v, by_key, dout = in_lanes(wanted), in_lanes(keys), in_lanes(values), in_lanes(totals), in_lanes(dsums)
    dw, dk, dv = in_lanes(dwanted), in_lanes(dkeys), in_lanes(dvalues)
    for h in range(w.shape[0]):
        for t in range(len(tiles) - 1):
            for j in range(w.shape[1]):
                asking = filled(0)  # the gradient from all queries that see this key and want value j
                for q in range(tiles[t], tiles[t + 1]):
                    dw[h, j, q] = dout[h, q] * by_key[h, j, q]
                    if not causal:
                        asking += dout[h, q] * w[h, j, q]
                for s in range(tiles[t + 1] - 1, tiles[t] - 1, -1):
                    if causal:
                        asking += dout[h, s] * w[h, j, s]
                    dk[h, j, s] = asking * v[h, s]
                    dv[h, s] += asking * k[h, j, s]
