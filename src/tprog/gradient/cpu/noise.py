# mypy: ignore-errors
"""Gumbel-softmax samples in a kernel. Noise is read from a table, at a place that a counter alone decides."""

import numpy as np

from tprog.gradient.cpu.lanes import LANES, exp, filled, larger
from tprog.gradient.cpu.matrices import inlined

MASKED = -1e30
TINY = 1e-20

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
    start, top, mass = place_of(counter), filled(MASKED), filled(TINY)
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
