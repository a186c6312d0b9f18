# mypy: ignore-errors
"""The kernels that Python calls for the paper's model: sample the weights, pass examples through, and take a step."""

import numpy as np

from tprog.gradient.cpu.autodiff import differentiable
from tprog.gradient.cpu.kernels import Pass, head, mlp
from tprog.gradient.cpu.lanes import LANES, equals, exceeds, exp, filled, kernel, larger, log, subroutine
from tprog.gradient.cpu.matrices import floats_in, gradient, lanes_in, shaped, with_gradient
from tprog.gradient.cpu.operations import adam, clear, multiply, sample_choices, sample_choices_backward
from tprog.gradient.model import MASKED
from tprog.gradient.symbolic import UNSCORED


@kernel
def sample_weights(weights, scales, choices, noise, sampled):
    for i in range(len(weights)):
        sampled[i] = weights[i] * scales[i]
    sample_choices(floats_in(sampled), choices, noise)


@kernel
def update(state, gradients, sampled, scales, choices, noise, rate_factors, decays, beta2, settings):
    """One step of Adam, from each part's gradient of the sampled weights."""
    total = gradients[0]
    for part in range(1, len(gradients)):
        for i in range(len(total)):
            total[i] += gradients[part, i]
    sample_choices_backward(with_gradient(floats_in(sampled), floats_in(total)), choices, noise)
    for i in range(len(total)):
        total[i] *= scales[i]
    adam(state, total, rate_factors, decays, beta2, settings)


@differentiable
def _module(module, cells, gradients, at, noise):
    """`module` is one of `Wiring.modules`, and `gradients` is the rows for those of its own."""
    (is_head, numerical, own_row), (first, end, number) = module[0], module[1]
    out, own = cells[first:end], with_gradient(cells[own_row:], gradients)
    own_noise = noise[0] + (number << 16), noise[1], noise[2]
    if is_head:
        head(out, own, module[2:], numerical, at, own_noise)
    else:
        mlp(out, own, module[2:], numerical, at, own_noise)


_module_backward = _module.backward


@kernel
def run(wiring, style, examples, rows, share, sampled, gradients, noise, space, stop):
    """The summed loss of these rows, which come longest first. `gradients` gets that of `share` times the loss.

    If `gradients` is empty, the result is how many targets get the top score. It gives up once `stop[0]` is set.
    `style` is the heads' distance bias, whether they are causal, and whether they are the paper's. `examples` is
    tokens, targets and sizes.
    """
    (distance_bias, causal, published), is_training = style, len(gradients) > 0
    heads = shaped(floats_in(distance_bias), 0, *distance_bias.shape), causal, published
    weights, columns = with_gradient(floats_in(sampled), floats_in(gradients)), space.shape[1] // LANES
    tiles, totals, done = np.zeros(columns + 1, np.intp), np.zeros((2, LANES), np.float32), 0
    gradients.fill(0)
    while done < len(rows) and not stop[0]:
        count = 0
        for first in range(done, len(rows), LANES):
            end = tiles[count] + examples[2][rows[first]]
            if end > columns:
                break
            count += 1
            tiles[count] = end
        cells = shaped(lanes_in(space), 0, len(space), columns)[:, : tiles[count]]
        cells = with_gradient(cells, cells[wiring.gradients :])
        _load(wiring, space, cells, examples, rows[done : done + count * LANES], tiles)
        stream, scores, labels = cells[: wiring.scores], cells[wiring.scores : wiring.own], cells[wiring.labels :]
        at = Pass(weights, stream, stream[wiring.numbers :], labels, tiles[: count + 1], *heads)
        shared, own_noise = gradient(cells)[wiring.own :], (noise[0] + (done << 32), noise[1], noise[2])
        for module in wiring.modules:
            if not stop[0]:
                _module(module, cells, shared, at, own_noise)
        readout = shaped(weights, 0, stream.height, scores.height)
        multiply(scores, readout.T, stream, False)
        _score(scores, labels, share, lanes_in(totals))
        if is_training:
            multiply(gradient(readout), stream, gradient(scores).T, True)
            multiply(gradient(stream), readout, gradient(scores), False)  # in place of any that a stop left there
            for module in wiring.modules[::-1]:
                if wiring.recomputes and not stop[0]:
                    _module(module, cells, shared, at, own_noise)
                if not stop[0]:
                    _module_backward(module, cells, shared, at, own_noise)
        done += count * LANES
    return totals[0 if is_training else 1].sum()


@subroutine
def _load(wiring, space, cells, examples, rows, tiles):
    """Writes the input variables and the labels. An example's weight is shared among its scored positions."""
    (tokens, targets, sizes), k, labels = examples, wiring.k, wiring.labels
    clear(cells[: 2 * k])
    for n in range(cells.width):
        cells[wiring.numbers, n], cells[labels, n], cells[labels + 1, n], cells[labels + 2, n] = 1, 0, UNSCORED, 0
    for number, row in enumerate(rows):
        first, scored = tiles[number // LANES] * LANES + number % LANES, 0
        for position in range(sizes[row]):
            scored += targets[row, position] != UNSCORED
        for position in range(sizes[row]):
            cell, target = first + position * LANES, targets[row, position]
            space[tokens[row, position], cell] = space[k + position, cell] = space[labels, cell] = 1
            space[labels + 1, cell], space[labels + 2, cell] = target, (target != UNSCORED) / max(1, scored)


@subroutine
def _score(scores, labels, share, totals):
    """Adds the cross-entropy and the right answers to `totals`, and writes the gradient of the class scores."""
    odds = gradient(scores)
    for n in range(scores.width):
        target, weight = labels[1, n], labels[2, n]
        top, best, mass, wanted = filled(MASKED), filled(0), filled(0), filled(0)
        for i in range(scores.height):
            best += exceeds(scores[i, n], top) * (i - best)
            top = larger(top, scores[i, n])
        for i in range(scores.height):
            odds[i, n] = exp(scores[i, n] - top)
            mass += odds[i, n]
            wanted += equals(target, i) * scores[i, n]
        for i in range(scores.height):
            odds[i, n] = (odds[i, n] / mass - equals(target, i)) * weight * (share * LANES)
        totals[0, 0] += (log(mass) + top - wanted) * weight
        totals[1, 0] += equals(target, best)
