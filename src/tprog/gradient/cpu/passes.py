# mypy: ignore-errors
"""The kernels that Python calls: sample the weights, pass examples through the wiring, and take a step of Adam."""

import math

import numpy as np

from tprog.gradient.cpu import kernels
from tprog.gradient.cpu.lanes import (
    LANES,
    called,
    corner,
    equals,
    exceeds,
    exp,
    filled,
    floats_in,
    kernel,
    lanes_in,
    larger,
    log,
    restrided,
    total,
    transposed,
)  # fmt: skip
from tprog.gradient.cpu.wiring import ATTEND, CLIP, MULTIPLY, READ, SAMPLE, SHIFT
from tprog.gradient.model import MASKED
from tprog.gradient.symbolic import UNSCORED


@kernel
def sample_weights(weights, scales, choices, draws, noise, sampled):
    """The weights times their `scales`, with a Gumbel-softmax sample in each span (start, end) of `choices`."""
    seed, scale, temperature = noise
    for i in range(len(weights)):
        sampled[i] = weights[i] * scales[i]
    for start, end in choices:
        top, mass = MASKED, 0.0
        for i in range(start, end):
            sampled[i] += scale * draws[kernels.place_of(seed + i)]
            top = max(top, sampled[i])
        for i in range(start, end):
            logit = (sampled[i] - top) / temperature
            sampled[i] = math.exp(np.float32(logit)) if not logit < -40 else 0.0
            mass += sampled[i]
        for i in range(start, end):
            sampled[i] /= mass


@kernel
def update(state, gradients, sampled, scales, choices, temperature, factors, decays, adam):
    """One step of Adam on `state`, the weights and their two moments, from each part's gradient of the sample."""
    rate, beta1, beta2, first_correction, second_correction = adam
    weights, first, second, gradient = state[0], state[1], state[2], gradients[0]
    for part in range(1, len(gradients)):
        for i in range(len(gradient)):
            gradient[i] += gradients[part, i]
    for start, end in choices:
        mean = 0.0
        for i in range(start, end):
            mean += sampled[i] * gradient[i]
        for i in range(start, end):
            gradient[i] = sampled[i] * (gradient[i] - mean) / temperature
    one, epsilon = np.float32(1), np.float32(1e-8)
    for i in range(len(weights)):
        change = gradient[i] * scales[i]
        first[i] = beta1 * first[i] + (one - beta1) * change
        second[i] = beta2 * second[i] + (one - beta2) * change * change
        step = first[i] * first_correction * factors[i] / (np.sqrt(second[i] * second_correction) + epsilon)
        weights[i] -= rate * (step + decays[i] * weights[i])


@kernel
def run(circuit, style, examples, rows, share, weights, dweights, noise, draws, space, stop):
    """The summed loss of these rows, which come longest first. `dweights` gets the gradient of `share` times that.

    If `dweights` is empty, the result is how many targets get the top score. It gives up once `stop[0]` is set.
    `style` is the heads' distance bias, the factor of their logits, and whether they are the paper's. `examples` is
    tokens, targets and sizes.
    """
    forward, backward, k, ones, labels, causal = circuit
    seed, scale, temperature = noise
    cells, columns = lanes_in(space, space.shape[1], LANES), space.shape[1] // LANES
    attention = floats_in(style[0], style[0].shape[1], 1), style[1], style[2]
    sampling = lanes_in(draws, 0, 1), scale, 1 / temperature
    w, dw, scored = floats_in(weights, 0, 1), floats_in(dweights, 0, 1), np.zeros(2)
    tiles, done = np.zeros(columns + 1, np.intp), 0
    dweights.fill(0)
    while done < len(rows) and not stop[0]:
        count = 0
        while done + count * LANES < len(rows):
            end = tiles[count] + examples[2][rows[done + count * LANES]]
            if end > columns:
                break
            count += 1
            tiles[count] = end
        batch = tiles, count, corner(cells, labels, 0), causal
        _load(space, cells, examples, rows[done : done + count * LANES], batch, k, ones, labels)
        counter = seed + (done * len(forward) << 16)
        _take(forward, cells, w, dw, batch, attention, sampling, counter, stop)
        _score(forward[-1], cells, batch, share, scored)
        if len(dweights):
            _take(backward, cells, w, dw, batch, attention, sampling, counter, stop)
        done += count * LANES
    return scored[0] if len(dweights) else scored[1]


@called
def _load(space, cells, examples, rows, batch, k, ones, labels):
    """Writes the input variables and the labels. An example's weight is shared among its scored positions."""
    (tokens, targets, sizes), (tiles, count, _, _) = examples, batch
    for n in range(tiles[count]):
        for i in range(2 * k):
            cells[i, n] = 0
        cells[ones, n], cells[labels, n], cells[labels + 1, n], cells[labels + 2, n] = 1, 0, UNSCORED, 0
    for number in range(len(rows)):
        row, first, scored = rows[number], tiles[number // LANES] * LANES + number % LANES, 0
        for position in range(sizes[row]):
            scored += targets[row, position] != UNSCORED
        for position in range(sizes[row]):
            cell, target = first + position * LANES, targets[row, position]
            space[tokens[row, position], cell] = space[k + position, cell] = space[labels, cell] = 1
            space[labels + 1, cell], space[labels + 2, cell] = target, (target != UNSCORED) / max(1, scored)


@called
def _score(readout, cells, batch, share, scored):
    """Adds the loss and the right answers to `scored`, and writes the gradient of the class scores."""
    scores, dscores, classes = corner(cells, readout[1], 0), corner(cells, readout[2], 0), readout[6]
    tiles, count, labels, _ = batch
    for n in range(tiles[count]):
        top, best, mass, wanted = filled(MASKED), filled(0), filled(0), filled(0)
        for i in range(classes):
            best += exceeds(scores[i, n], top) * (i - best)
            top = larger(top, scores[i, n])
        for i in range(classes):
            dscores[i, n] = exp(scores[i, n] - top)
            mass += dscores[i, n]
            wanted += equals(labels[1, n], i) * scores[i, n]
        for i in range(classes):
            dscores[i, n] = (dscores[i, n] / mass - equals(labels[1, n], i)) * labels[2, n] * share
        scored[0] += total((log(mass) + top - wanted) * labels[2, n])
        scored[1] += total(equals(labels[1, n], best))


@called
def _take(steps, cells, weights, dweights, batch, style, noise, counter, stop):
    tiles, count, seen, causal = batch
    n, coldness = tiles[count], noise[2]
    for kind, out, dout, source, dsource, place, width, size, number, is_backward in steps:
        if stop[0]:
            return
        y, dy, x, dx = (
            corner(cells, out, 0),
            corner(cells, dout, 0),
            corner(cells, source, 0),
            corner(cells, dsource, 0),
        )
        w, dw, draw = corner(weights, 0, place), corner(dweights, 0, place), counter + (number << 16)
        if kind == READ and is_backward:
            kernels.read_backward(dy, x, dx, w, dw, size, width, n)
        elif kind == READ:
            kernels.read(y, x, w, size, width, n)
        elif kind == MULTIPLY and is_backward:
            kernels.multiply(restrided(dw, width), x, transposed(dy), (size, n, width), True)
            kernels.multiply(dx, restrided(w, width), dy, (size, width, n), False)
        elif kind == MULTIPLY:
            kernels.multiply(y, transposed(restrided(w, width)), x, (width, size, n), False)
        elif kind == SHIFT and is_backward:
            kernels.shift_backward(y, dy, dw, size, width, n)
        elif kind == SHIFT:
            kernels.shift(y, w, size, width, n)
        elif kind == CLIP and is_backward:
            kernels.clip_backward(y, dy, dx, width, size, n)
        elif kind == CLIP:
            kernels.clip(y, x, width, size, n)
        elif kind == SAMPLE:
            for j in range(n):
                if is_backward:
                    kernels.sample_backward(y, dy, width, j, coldness)
                else:
                    kernels.sample(y, width, j, noise, draw + j)
        else:  # a head, which takes a tile at a time
            for t in range(count):
                first = tiles[t]
                tile, inputs = (tiles[t + 1] - first, corner(seen, 0, first), causal), corner(x, 0, first)
                if kind == ATTEND and is_backward:
                    kernels.attend_backward(
                        corner(dy, 0, first), inputs, corner(dx, 0, first), width, tile, style, coldness
                    )
                elif kind == ATTEND:
                    kernels.attend(corner(y, 0, first), inputs, width, tile, style, noise, draw + first)
                elif is_backward:
                    kernels.sum_matches_backward(corner(dy, 0, first), inputs, corner(dx, 0, first), width, tile)
                else:
                    kernels.sum_matches(corner(y, 0, first), inputs, width, tile)
