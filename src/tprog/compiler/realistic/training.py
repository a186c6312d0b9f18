"""Strict interchange intervention training (Gupta et al. 2024, *InterpBench*) of the whole dense transformer.

Its loss has three parts: the program's output; that output when a variable is swapped in program and network alike;
and the unchanged output when a head or neurons outside the circuit are swapped.
"""

import contextlib
import copy
import math
from dataclasses import replace
from random import Random
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.optim.lr_scheduler import LambdaLR

from tprog.compiler.inputs import random_rows
from tprog.compiler.realistic.assembly import Assembly, Site
from tprog.compiler.realistic.fitting import noisy
from tprog.compiler.realistic.nodes import Nodes, swapped, too_large
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.interpreter import execute, make_batch, output_column
from tprog.program.interventions import Swap, after_start, answer_slots, counterfactual
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.progress import Monitor, Update
from tprog.training.devices import seeded
from tprog.training.switches import default_switches
from tprog.transformer.files import Realism
from tprog.transformer.model import CompiledModel

MAX_POSITIONS, MAX_OPERATIONS = 40, 20

_NODE_EXAMPLES, _VALIDATION_EXAMPLES, _TEST_EXAMPLES, _NOISE_EXAMPLES, _BATCH = 12_000, 600, 2_000, 250, 48
_LEAST_WIDTH, _MOST_PARAMETERS = 192, 4_000_000
_STEPS_A_ROUND, _MOST_ROUNDS = 60, 3
_RATE = 3e-6  # of each matrix's spread; steps that all point one way do far more than noise
_STRICTNESS, _NOISE, _NOISE_DRAWS = 0.4, 0.01, 20
_GOAL, _MARGIN = 0.997, 1.3  # few draws of noise do harm, so the width is chosen on stronger noise
_UNSCORED = -100  # which cross-entropy ignores


Weights = dict[str, Tensor]


@default_switches()
def train_realistic(program: Program, seed: int, monitor: Monitor) -> CompiledModel:
    """For a program that states its vocabulary and its length limit."""
    operations = needed_operations(program.operations, program.output_variables)
    program = replace(program, operations=operations)
    if program.scans or program.layout.answer == "pooled":
        what = f"{program.scans[0].name!r} is a scan" if program.scans else "its answer is pooled"
        raise TprogError(f"Realistic weights need a head or an MLP for each step, but {what}. Leave out --realistic.")
    if (size := program.layout.size(program.max_length or 0)) > MAX_POSITIONS:
        raise too_large(f"it takes {size:,} positions, and the limit is {MAX_POSITIONS}")
    if len(operations) > MAX_OPERATIONS:
        raise too_large(f"it has {len(operations)} operations, and the limit is {MAX_OPERATIONS}")
    with seeded(seed):
        nodes = Nodes(program, make_batch(program.layout, random_rows(program, _NODE_EXAMPLES, 3 * seed)), seed)
        for done, operation in enumerate(operations, 1):
            nodes.add(operation)
            monitor.report(Update("nodes", done, len(operations)))
        built = _wide_enough(program, nodes, 3 * seed + 1)
        _tune(built, 3 * seed + 1, monitor)
        test, few = (_Inputs(built, count, 3 * seed + 2) for count in (_TEST_EXAMPLES, _NOISE_EXAMPLES))
        config = replace(built.config, realistic=Realism(seed, *test.scores(), few.with_noise(_NOISE)))
    return CompiledModel(config, built.network.eval(), {name: built.directions[name].numpy() for name in nodes.values})


def _wide_enough(program: Program, nodes: Nodes, seed: int) -> Assembly:
    """In a wider stream, less of any noise falls on the directions that are read."""
    built = Assembly(program, nodes, _LEAST_WIDTH)
    while 2 * built.sizes.parameters <= _MOST_PARAMETERS:
        inputs = _Inputs(built, _NOISE_EXAMPLES, seed)
        if inputs.with_noise(_MARGIN * _NOISE) >= _GOAL * inputs.accuracy():
            break
        built = Assembly(program, nodes, 2 * built.sizes.d_model)
    return built


def _tune(built: Assembly, seed: int, monitor: Monitor) -> None:
    """Leaves the network as it was after its best round. The first that is good enough ends the training."""
    network, validation, random = built.network, _Inputs(built, _VALIDATION_EXAMPLES, seed), Random(seed)
    groups = [{"params": [p], "lr": _RATE * _spread(p)} for p in network.parameters()]
    optimiser, best_score = torch.optim.Adam(groups, fused=True), -1.0
    schedule = LambdaLR(optimiser, lambda step: abs(math.sin(math.pi * (step + 0.5) / _STEPS_A_ROUND)))
    for number in range(1, _MOST_ROUNDS + 1):
        for _ in range(_STEPS_A_ROUND):
            optimiser.zero_grad()
            _Inputs(built, _BATCH, random.getrandbits(62)).loss(random).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        if (score := min(validation.scores())) > best_score:
            best, best_score = copy.deepcopy(network), score
        monitor.report(Update("interchanges", number * _STEPS_A_ROUND, accuracy=best_score))
        if best_score >= _GOAL or monitor.expired():
            break
    built.network = best


def _spread(matrix: Tensor) -> float:
    return matrix.std(correction=0).item()


class _Inputs:
    """Some random inputs, on which the program and the network can be run with the same swap."""

    def __init__(self, built: Assembly, count: int, seed: int) -> None:
        self.built, self.random, rows = built, np.random.default_rng(seed), random_rows(built.program, count, seed)
        self.batch = make_batch(built.program.layout, rows)
        self.columns = execute(built.program.operations, self.batch)
        self.ids = CompiledModel(built.config, built.network).encode(rows)

    def loss(self, random: Random) -> Tensor:
        """Under noise: with no swap, with one of a random variable, and with one outside the circuit."""
        weights = self._noisy_weights(_MARGIN * _NOISE)
        sites = None, random.choice([*self.built.sites] or [None]), random.choice(self.built.spare)
        plain, variable, spare = (nn.functional.cross_entropy(*self._run(site, weights)) for site in sites)
        return plain + variable + _STRICTNESS * spare

    def scores(self) -> tuple[float, float, float]:
        """The shares of whole sequences right: as they are, after a variable's swap, and after one off the circuit."""
        variables, spare = ([*map(self.accuracy, sites)] or [1.0] for sites in (self.built.sites, self.built.spare))
        return self.accuracy(), fmean(variables), fmean(spare)

    def with_noise(self, noise: float) -> float:
        """The share of whole sequences right, on average over some draws of noise on every weight."""
        return fmean(self.accuracy(weights=self._noisy_weights(noise)) for _ in range(_NOISE_DRAWS))

    @torch.no_grad()
    def accuracy(self, site: Site | None = None, weights: Weights | None = None) -> float:
        logits, targets = self._run(site, weights or {})
        return float(((logits.argmax(1) == targets) | (targets == _UNSCORED)).all(1).double().mean())

    def _noisy_weights(self, noise: float) -> Weights:
        """Each matrix with noise of this share of its spread."""
        return {name: noisy(matrix, noise * _spread(matrix)) for name, matrix in self.built.network.named_parameters()}

    def _run(self, site: Site | None, weights: Weights) -> tuple[Tensor, Tensor]:
        """The logits as [input, class, position], and the program's classes, after a random swap at the site."""
        network, program, batch, columns = self.built.network, self.built.program, self.batch, self.columns
        with contextlib.ExitStack() as hooks:
            if site:
                module, directions, variable = site
                swap = Swap.draw(self.random, batch, after_start(batch), moves=True)

                def interchange(_: object, __: object, output: Tensor) -> Tensor:
                    held = (output @ directions.T).expand(*batch.shape, -1)
                    return output + (swapped(held, swap) - held) @ directions

                hooks.enter_context(network.get_submodule(module).register_forward_hook(interchange))
                if variable:
                    columns = counterfactual(program, batch, columns, variable, swap)
            logits = functional_call(network, weights, self.ids).mT
        output = output_column(program.output, columns, batch)
        # An output that no class stands for counts as the first class, and so nearly always as wrong.
        numbers = np.array([self.built.numbers.get(spell(value), 0) for value in output.values])[output.codes]
        return logits, torch.from_numpy(np.where(answer_slots(program, batch), numbers, _UNSCORED))
