# mypy: ignore-errors
"""What the kernels of both models are built from: matrix products, Gumbel-softmax samples and Adam.

Products and samples work in registers and in place, which `autodiff` cannot follow, so their `backward` is written out.
"""

import numpy as np
from numba import prange

from tprog.gradient.cpu.autodiff import differentiable
from tprog.gradient.cpu.lanes import LANES, exp, filled, inlined, larger, subroutine
from tprog.gradient.cpu.matrices import column_in, gradient, shaped
from tprog.gradient.model import MASKED
from tprog.gradient.plan import BETA1

ARGMAX = 0, 0.0, 1e-20
"""The `noise` at which a sample is the argmax. Noise is a seed, the scale of the Gumbel draws, and a temperature."""

# Gumbel noise is read from a table, at a place that a counter alone decides.
_DRAWS = 1 << 13
_QUANTILES = -np.log(-np.log((np.arange(_DRAWS) + 0.5) / _DRAWS))
_GUMBEL_DRAWS = np.resize(np.random.default_rng(0).permutation(_QUANTILES), _DRAWS + LANES).astype(np.float32)


@inlined
def parameter(weights, places, number):
    """One parameter among the flat weights. Each row of `places` is a start, a height and a width."""
    return shaped(weights, places[number, 0], places[number, 1], places[number, 2])


@differentiable
def clear(matrix):
    for i in prange(matrix.height):
        for j in prange(matrix.width):
            matrix[i, j] = 0


@subroutine
def multiply(out, left, right, adds):
    """Puts left @ right in `out`, or adds it. The sums of a block of four by four stay in registers."""
    for i in range(0, out.height, 4):
        a, b, c, d = _four_from(i, out.height)
        for j in range(0, out.width, 4):
            columns = _four_from(j, out.width)
            first, second = _row(out, a, columns, adds), _row(out, b, columns, adds)
            third, fourth = _row(out, c, columns, adds), _row(out, d, columns, adds)
            for r in range(left.width):
                row = _row(right, r, columns, True)
                first, second = _plus_times(first, left[a, r], row), _plus_times(second, left[b, r], row)
                if c > b:
                    third, fourth = _plus_times(third, left[c, r], row), _plus_times(fourth, left[d, r], row)
            for n in range(4):
                at = columns[n]
                out[d, at], out[c, at], out[b, at], out[a, at] = fourth[n], third[n], second[n], first[n]


@inlined
def _four_from(first, end):
    """At the end the last one repeats. A block's rows are stored last to first, so a repeat needs no right sum."""
    return first, min(first + 1, end - 1), min(first + 2, end - 1), min(first + 3, end - 1)


@inlined
def _row(matrix, row, columns, reads):
    (w, x, y, z), zero = columns, filled(0)
    if reads:
        return filled(matrix[row, w]), filled(matrix[row, x]), filled(matrix[row, y]), filled(matrix[row, z])
    return zero, zero, zero, zero


@inlined
def _plus_times(sums, factor, row):
    a, b, c, d = row
    return sums[0] + factor * a, sums[1] + factor * b, sums[2] + factor * c, sums[3] + factor * d


@subroutine(inline="always")
def _multiply_backward(out, left, right, adds):
    multiply(gradient(left), gradient(out), right.T, True)
    multiply(gradient(right), left.T, gradient(out), True)
    if not adds:
        clear(gradient(out))


@inlined
def _hashed(counter):
    """By the finaliser of SplitMix64."""
    bits = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.intp(bits >> np.uint64(40))


@inlined
def sample(x, column, noise, counter):
    """Turns a column of logits into a Gumbel-softmax sample. Each sample of one seed needs a counter of its own."""
    seed, scale, temperature = noise
    start, top, mass = _hashed(seed + counter), filled(MASKED), filled(0)
    for i in range(x.height):
        draws = column_in(_GUMBEL_DRAWS[(start + LANES * i) & (_DRAWS - 1) :], x)
        x[i, column] = x[i, column] + scale * draws[0, 0]
        top = larger(top, x[i, column])
    for i in range(x.height):
        x[i, column] = odds = exp((x[i, column] - top) * (1 / temperature))
        mass += odds
    share = 1 / mass
    for i in range(x.height):
        x[i, column] = x[i, column] * share


@inlined
def _sample_backward(y, column, noise, counter):
    dy, mean = gradient(y), filled(0)
    for i in range(y.height):
        mean += y[i, column] * dy[i, column]
    for i in range(y.height):
        dy[i, column] = y[i, column] * (dy[i, column] - mean) * (1 / noise[2])


multiply.backward, sample.backward = _multiply_backward, _sample_backward


@differentiable
def sample_choices(weights, choices, noise):
    """Turns the logits of each choice, a span (start, end) of the flat weights, into a sample."""
    for number in range(len(choices)):
        sample(weights[choices[number, 0] : choices[number, 1]], 0, noise, number)


sample_choices_backward = sample_choices.backward  # a kernel cannot look up an attribute of a function


@subroutine
def adam(state, gradients, rate_factors, decays, beta2, settings):
    """One step of AdamW on `state`, the flat weights and their two moments."""
    rate, first_correction, second_correction = settings
    weights, first, second = state[0], state[1], state[2]
    for i in range(len(weights)):
        first[i] += np.float32(1 - BETA1) * (gradients[i] - first[i])
        second[i] += np.float32(1 - beta2) * (gradients[i] * gradients[i] - second[i])
        scale = np.sqrt(second[i] * second_correction) + np.float32(1e-8)
        weights[i] -= rate * (first[i] * first_correction * rate_factors[i] / scale + decays[i] * weights[i])
