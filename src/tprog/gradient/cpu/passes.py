# mypy: ignore-errors
"""The kernels that Python calls: sample the weights, pass examples through the wiring, and take a step of Adam."""

import math
from functools import partial

import numpy as np

from tprog.gradient.cpu import kernels
from tprog.gradient.cpu.lanes import LANES, equals, exceeds, exp, filled, larger, log, total
from tprog.gradient.cpu.matrices import called, corner, floats_in, lanes_in, multiply, restrided, transposed
from tprog.gradient.cpu.noise import MASKED, place_of, sample, sample_backward
from tprog.gradient.cpu.wiring import Step
from tprog.gradient.encoding import UNSCORED
from tprog.jit import cached_jit

_kernel = partial(cached_jit, nogil=True, error_model="numpy")

_READ, _MULTIPLY, _SHIFT, _CLIP, _SAMPLE, _ATTEND, _SUM = map(int, Step)


@_kernel
def sample_weights(weights, scales, choices, draws, noise, sampled):
    """The weights times their `scales`, with a Gumbel-softmax sample in each span (start, end) of `choices`."""
    seed, scale, temperature = noise
    for i in range(len(weights)):
        sampled[i] = weights[i] * scales[i]
    for number in range(len(choices)):
        start, end, top, mass = choices[number, 0], choices[number, 1], MASKED, 0.0
        for i in range(start, end):
            sampled[i] += scale * draws[place_of(seed + i)]
            top = max(top, sampled[i])
        for i in range(start, end):
            logit = (sampled[i] - top) / temperature
            sampled[i] = math.exp(np.float32(logit)) if not logit < -40 else 0.0
            mass += sampled[i]
        for i in range(start, end):
            sampled[i] /= mass


@_kernel
def update(state, gradients, sampled, scales, choices, temperature, factors, decays, adam):
    """One step of Adam on `state`, the weights and their two moments, from each part's gradient of the sample."""
    rate, beta1, beta2, first_correction, second_correction = adam[0], adam[1], adam[2], adam[3], adam[4]
    weights, first, second, gradient = state[0], state[1], state[2], gradients[0]
    for part in range(1, len(gradients)):
        for i in range(len(gradient)):
            gradient[i] += gradients[part, i]
    for number in range(len(choices)):
        mean = 0.0
        for i in range(choices[number, 0], choices[number, 1]):
            mean += sampled[i] * gradient[i]
        for i in range(choices[number, 0], choices[number, 1]):
            gradient[i] = sampled[i] * (gradient[i] - mean) / temperature
    one, epsilon = np.float32(1), np.float32(1e-8)
    for i in range(len(weights)):
        change = gradient[i] * scales[i]
        first[i] = beta1 * first[i] + (one - beta1) * change
        second[i] = beta2 * second[i] + (one - beta2) * change * change
        step = first[i] * first_correction * factors[i] / (np.sqrt(second[i] * second_correction) + epsilon)
        weights[i] -= rate * (step + decays[i] * weights[i])


@_kernel
def run(circuit, style, examples, rows, share, weights, dweights, noise, draws, space, stop):
    """The summed loss of these rows, which come longest first. `dweights` gets the gradient of `share` times that.

    If `dweights` is empty, the result is how many targets get the top score. It gives up once `stop[0]` is set.
    `style` is the heads' distance bias, the factor of their logits, and whether they are the paper's. `examples` is
    tokens, targets and sizes.
    """
    steps, k, ones, labels, causal = circuit
    seed, scale, temperature = noise
    cells, columns = lanes_in(space, space.shape[1], LANES), space.shape[1] // LANES
    attention = floats_in(style[0], style[0].shape[1], 1), style[1], style[2]
    sampling = lanes_in(draws, 0, 1), scale, 1 / temperature
    w, dw, scored = floats_in(weights, 0, 1), floats_in(dweights, 0, 1), np.zeros(2)
    tiles, done = np.zeros(columns + 1, np.intp), 0
    for i in range(len(dweights)):
        dweights[i] = 0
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
        counter = seed + (done * len(steps) << 16)
        _forward_all(steps, np.intp(0), len(steps), cells, w, batch, attention, sampling, counter, stop)
        _score(steps[-1], cells, batch, share, scored)
        for end in range(len(steps) if len(dweights) else 0, 0, -1):
            _forward_all(steps, end - steps[end - 1, 8], end, cells, w, batch, attention, sampling, counter, stop)
            if not stop[0]:
                _backward(steps[end - 1], cells, w, dw, batch, attention, sampling[2])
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
def _forward_all(steps, first, end, cells, w, batch, attention, sampling, counter, stop):
    for number in range(first, end):
        if not stop[0]:
            _forward(steps[number], cells, w, batch, attention, sampling, counter + (number << 16))


@called
def _forward(step, cells, w, batch, attention, sampling, counter):
    y, x = corner(cells, step[1], 0), corner(cells, step[3], 0)
    kind, w, width, size = step[0], corner(w, 0, step[5]), step[6], step[7]
    tiles, count, seen, causal = batch
    n = tiles[count]
    if kind == _READ:
        kernels.read(y, x, w, size, width, n)
    elif kind == _MULTIPLY:
        multiply(y, transposed(restrided(w, width)), x, (width, size, n), False)
    elif kind == _SHIFT:
        kernels.shift(y, w, size, width, n)
    elif kind == _CLIP:
        kernels.clip(y, x, width, size, n)
    elif kind == _SAMPLE:
        for j in range(n):
            sample(y, width, j, sampling, counter + j)
    else:
        for t in range(count):
            first = tiles[t]
            out, tile = corner(y, 0, first), (tiles[t + 1] - first, corner(seen, 0, first), causal)
            wanted, keys, values = _head_inputs(x, width, first)
            if kind == _ATTEND:
                kept = corner(values, width, 0)
                kernels.attend(out, wanted, keys, values, kept, width, tile, attention, sampling, counter + first)
            else:
                kernels.sum_matches(out, wanted, keys, values, corner(values, 1, 0), width, tile)


@called
def _backward(step, cells, w, dw, batch, attention, coldness):
    y, dy = corner(cells, step[1], 0), corner(cells, step[2], 0)
    x, dx = corner(cells, step[3], 0), corner(cells, step[4], 0)
    kind, w, dw, width, size = step[0], corner(w, 0, step[5]), corner(dw, 0, step[5]), step[6], step[7]
    tiles, count, seen, causal = batch
    n = tiles[count]
    if kind == _READ:
        kernels.read_backward(dy, x, dx, w, dw, size, width, n)
    elif kind == _MULTIPLY:
        multiply(restrided(dw, width), x, transposed(dy), (size, n, width), True)
        multiply(dx, restrided(w, width), dy, (size, width, n), False)
    elif kind == _SHIFT:
        kernels.shift_backward(y, dy, dw, size, width, n)
    elif kind == _CLIP:
        kernels.clip_backward(y, dy, dx, width, size, n)
    elif kind == _SAMPLE:
        for j in range(n):
            sample_backward(y, dy, width, j, coldness)
    else:
        for t in range(count):
            first = tiles[t]
            dout, tile = corner(dy, 0, first), (tiles[t + 1] - first, corner(seen, 0, first), causal)
            inputs, dinputs = _head_inputs(x, width, first), _head_inputs(dx, width, first)
            if kind == _ATTEND:
                kept, scratch = corner(inputs[2], width, 0), corner(dinputs[2], width, 0)
                kernels.attend_backward(dout, inputs, dinputs, kept, scratch, width, tile, attention, coldness)
            else:
                kernels.sum_matches_backward(dout, inputs, dinputs, corner(inputs[2], 1, 0), width, tile)


@called
def _head_inputs(x, k, column):
    return corner(x, 0, column), corner(x, k, column), corner(x, 2 * k, column)
