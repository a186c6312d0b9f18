"""Strict interchange intervention training (Gupta et al. 2024, *InterpBench*) of the whole dense transformer.

Its loss has three parts: the program's output; that output when a variable is swapped in program and network alike;
and the unchanged output when a head or neurons outside the circuit are swapped.
"""

import contextlib
import copy
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from tprog.compiler.realistic.assembly import Assembly, Place, assemble
from tprog.compiler.realistic.nodes import Nodes, train_nodes
from tprog.compiler.realistic.plan import check_program, layers_of, random_rows
from tprog.program import Program
from tprog.program.columns import Column
from tprog.program.interpreter import execute, make_batch, output_column
from tprog.program.interventions import Swap, after_start, answer_slots, counterfactual
from tprog.program.values import spell
from tprog.program.variables import needed_operations
from tprog.progress import Monitor, Update
from tprog.training.devices import seeded
from tprog.training.switches import default_switches
from tprog.transformer.files import Config, Realism, Tensors
from tprog.transformer.network import Transformer

_NODE_EXAMPLES, _VALIDATION_EXAMPLES, _TEST_EXAMPLES, _NOISE_EXAMPLES, _BATCH = 12_000, 600, 2_000, 250, 48
_LEAST_WIDTH, _MOST_PARAMETERS = 192, 4_000_000
_STEPS_A_ROUND, _MOST_ROUNDS = 60, 3
_RATE = 3e-6  # of each matrix's spread; steps that all point one way do far more than noise
_STRICTNESS, _NOISE, _NOISE_DRAWS = 0.4, 0.01, 20
_GOAL, _MARGIN = 0.997, 1.3  # few draws of noise do harm, so the width is chosen on stronger noise
_UNSCORED = -100


@default_switches()
def train_realistic(program: Program, seed: int, monitor: Monitor) -> tuple[Config, Tensors]:
    """For a program that states its vocabulary and its length limit."""
    program = replace(program, operations=needed_operations(program.operations, program.output_variables))
    check_program(program)
    with seeded(seed):
        steps, random = len(program.operations), np.random.default_rng(seed)
        rows = random_rows(program, _NODE_EXAMPLES, 3 * seed)
        nodes = train_nodes(program, rows, seed, lambda done: monitor.report(Update("nodes", done, steps)))
        built = _wide_enough(program, nodes, 3 * seed + 1)
        network = _trained(program, built, _Inputs(program, built, _VALIDATION_EXAMPLES, 3 * seed + 1), random, monitor)
        test, few = (_Inputs(program, built, count, 3 * seed + 2) for count in (_TEST_EXAMPLES, _NOISE_EXAMPLES))
        layers = layers_of(program)
        realism = Realism(
            seed, *test.scores(network), few.with_noise(network, _NOISE),
            tuple((operation.name, layers[operation.name]) for operation in program.operations),
        )  # fmt: skip
    return replace(built.config, realistic=realism), {name: t.numpy() for name, t in network.state_dict().items()}


def _wide_enough(program: Program, nodes: Nodes, seed: int) -> Assembly:
    """In a wider stream, less of any noise falls on the directions that are read."""
    built = assemble(program, nodes, _LEAST_WIDTH)
    while 2 * (sizes := built.config.architecture).parameters <= _MOST_PARAMETERS:
        inputs = _Inputs(program, built, _NOISE_EXAMPLES, seed)
        if inputs.with_noise(built.network, _MARGIN * _NOISE) >= _GOAL * inputs.accuracy(built.network):
            break
        built = assemble(program, nodes, 2 * sizes.d_model)
    return built


def _trained(
    program: Program, built: Assembly, validation: "_Inputs", random: np.random.Generator, monitor: Monitor
) -> Transformer:
    """The best of its rounds. The first that is good enough ends the training."""
    network, best, best_score = built.network, built.network, -1.0
    groups = [{"params": [p], "lr": _RATE * float(p.detach().std(correction=0))} for p in network.parameters()]
    optimiser = torch.optim.Adam(groups, fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    for number in range(1, _MOST_ROUNDS + 1):
        for step in range(_STEPS_A_ROUND):
            for group, rate in zip(optimiser.param_groups, rates):
                group["lr"] = rate * math.sin(math.pi * (step + 0.5) / _STEPS_A_ROUND)
            optimiser.zero_grad()
            with _noisy(network, _MARGIN * _NOISE):
                _Inputs(program, built, _BATCH, int(random.integers(1 << 30, 1 << 31))).loss(network).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
        if (score := min(validation.scores(network))) > best_score:
            best, best_score = copy.deepcopy(network), score
        monitor.report(Update("interchanges", number * _STEPS_A_ROUND, accuracy=best_score))
        if best_score >= _GOAL or monitor.expired():
            break
    return best


@contextlib.contextmanager
def _noisy(network: Transformer, noise: float) -> Iterator[None]:
    """Within the block, each matrix has noise of this share of its spread."""
    clean = [matrix.data for matrix in network.parameters()]
    for matrix, own in zip(network.parameters(), clean):
        matrix.data = own + noise * own.std(correction=0) * torch.randn_like(own)
    yield
    for matrix, own in zip(network.parameters(), clean):
        matrix.data = own


class _Inputs:
    """Some random inputs, on which the program and a network can be run with the same swap."""

    def __init__(self, program: Program, built: Assembly, count: int, seed: int) -> None:
        self.program, self.built, self.seed = program, built, seed
        self.batch = make_batch(program.layout, random_rows(program, count, seed))
        self.columns = execute(program.operations, self.batch)
        ids = {token: number for number, token in enumerate(built.config.tokens)}
        self.ids = torch.tensor([ids.get(value, 0) for value in self.batch.tokens.values])[self.batch.tokens.codes]
        self.padding = torch.from_numpy(np.arange(self.batch.shape[1]) >= self.batch.sizes[:, None])

    def loss(self, network: Transformer) -> Tensor:
        random, built = np.random.default_rng(self.seed), self.built
        name = random.choice([*built.places]) if built.places else None
        cases: list[tuple[float, str | None, Place | None]] = [(1.0, name, built.places[name])] if name else []
        cases.extend([(1.0, None, None), (_STRICTNESS, None, built.unused[int(random.integers(len(built.unused)))])])
        total = torch.zeros(())
        for weight, variable, place in cases:
            logits, targets = self._run(network, variable, place, random)
            total = total + weight * nn.functional.cross_entropy(logits.mT, targets, ignore_index=_UNSCORED)
        return total

    def scores(self, network: Transformer) -> tuple[float, float, float]:
        """The shares of whole sequences right: as they are, after a variable's swap, and after one off the circuit."""
        swapped = [self.accuracy(network, name, place) for name, place in self.built.places.items()]
        unused = [self.accuracy(network, None, place) for place in self.built.unused]
        return self.accuracy(network), float(np.mean(swapped or [1])), float(np.mean(unused))

    def with_noise(self, network: Transformer, noise: float) -> float:
        """The share of whole sequences right, on average over some draws of noise on every weight."""
        shares = []
        for _ in range(_NOISE_DRAWS):
            with _noisy(network, noise):
                shares.append(self.accuracy(network))
        return float(np.mean(shares))

    @torch.no_grad()
    def accuracy(self, network: Transformer, name: str | None = None, place: Place | None = None) -> float:
        logits, targets = self._run(network, name, place, np.random.default_rng(self.seed))
        return float(((logits.argmax(-1) == targets) | (targets == _UNSCORED)).all(1).double().mean())

    def _run(
        self, network: Transformer, name: str | None, place: Place | None, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        swap = Swap.draw(random, self.batch, after_start(self.batch), moves=True)
        columns = self.columns if name is None else counterfactual(self.program, self.batch, self.columns, name, swap)
        with _swapping(network, place, swap):
            return network(self.ids, self.padding), self._targets(
                output_column(self.program.output, columns, self.batch)
            )

    def _targets(self, output: Column) -> Tensor:
        """An output that no class stands for counts as the first class, and so nearly always as wrong."""
        classes = {token: number for number, token in enumerate(self.built.config.classes)}
        numbers = np.array([classes.get(spell(value), 0) for value in output.values])[output.codes]
        return torch.from_numpy(np.where(answer_slots(self.program, self.batch), numbers, _UNSCORED))


@contextlib.contextmanager
def _swapping(network: Transformer, place: Place | None, swap: Swap) -> Iterator[None]:
    """Within the block, the place's activations are swapped between the inputs of a batch."""
    if place is None:
        yield
        return
    where, block = torch.from_numpy(swap.where)[..., None], network.block(max(0, place.layer - 1))
    module = block if place.directions is not None else block.attn.o if place.heads else block.mlp[-1]

    def swapped(_: nn.Module, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        change = (given[0][swap.examples, swap.positions] - given[0]) * where
        if place.directions is not None:
            return given[0] + change @ place.directions.T @ place.directions, *given[1:]
        units = torch.zeros(block.attn.heads if place.heads else change.shape[-1])
        units[list(place.heads or place.neurons)] = 1
        return (given[0] + change * units.flatten(),)

    with module.register_forward_pre_hook(swapped):
        yield
