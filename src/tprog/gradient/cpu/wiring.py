"""`Wiring`: where the paper's model lies in the rows of a kernel's workspace, and among its flat weights."""

import copy
from typing import NamedTuple

import numpy as np
from torch import nn

from tprog.data.encoding import Array
from tprog.gradient.model import Heads
from tprog.gradient.one_hot import OneHotModel
from tprog.gradient.settings import hidden_units
from tprog.gradient.symbolic import place_of

_MOST_PARAMETERS = 6  # of a module


class Wiring(NamedTuple):
    """The rows open with the residual stream, in the order of the readout. Each field from `numbers` on is a first row.

    A module is triples: (whether it is a head, whether it is numerical, the first row of its own), then (its variable's
    first and end rows, its number), and then the place of each parameter.
    """

    modules: Array
    k: int
    recomputes: bool  # the modules share their own rows, and are run again in the backward pass, a third more slowly
    numbers: int  # the numerical variables
    scores: int
    own: int  # what the modules keep for the backward pass
    labels: int  # three rows: whether a position exists, its target, and its weight
    gradients: int  # of the rows up to one module's own, which all modules use in turn so that they stay in cache
    rows: int  # the end


def wiring_of(model: OneHotModel, recomputes: bool) -> Wiring:
    blueprint, transformer, k = model.blueprint, copy.deepcopy(model.transformer), model.transformer.k
    nn.utils.vector_to_parameters(model.weights(), transformer.parameters())  # which makes them views
    scores = transformer.width + len(transformer.slopes)
    own = scores + len(blueprint.classes)
    height = max(4 * k + 2 * blueprint.size + 1, 2 * k + hidden_units(k, blueprint.published) + 2)
    free, modules = {False: 2 * k, True: transformer.width + 1}, list[object]()  # the next row, by being a number
    for block in transformer.blocks().values():
        for name, *parameters in block.each():
            is_head, numerical, number = isinstance(block, Heads), name.startswith("num"), len(modules)
            first, own_row = free[is_number := is_head and numerical], own + number * height * (not recomputes)
            free[is_number] += 1 if is_number else k
            places = np.resize(list(map(place_of, parameters)), (_MOST_PARAMETERS, 3))
            modules.append([(is_head, numerical, own_row), (first, free[is_number], number), *places])
    gradients = (labels := own_row + height) + 3
    return Wiring(
        np.array(modules), k, recomputes, transformer.width, scores, own, labels, gradients, gradients + own + height
    )
