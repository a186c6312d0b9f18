"""`Engine`: what takes the steps of a population. `BatchedEngine` runs any model, and a CPU has kernels for each.

A population's *state* is [model, 3, weight]: the weights, and Adam's two moments.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad_and_value, vmap

from tprog.budget import spend
from tprog.gradient.choices import Argmax, Choose, Gumbel
from tprog.gradient.plan import BETA1, Plan
from tprog.gradient.symbolic import UNSCORED, Padded, SymbolicModel
from tprog.training.devices import seeded

Symbolic = TypeVar("Symbolic", bound=SymbolicModel)
Advanced = tuple[Tensor, Tensor] | None

NO_EXAMPLE = -1
_WARM_UP_STEPS, _STEPS_QUEUED = 3, 5
_FEWEST_VALIDATED = 32
_BATCHES_VALIDATED_TOGETHER = 2  # with no gradients to keep, these take less memory than a step


class Setup(NamedTuple, Generic[Symbolic]):
    """What all steps share. The model is a template, whose weights are never read."""

    model: Symbolic
    train: Padded
    validation: Padded
    products: float  # of a forward and a backward pass on a usual example


class Block(NamedTuple):
    """Some steps, which all models take on the same examples."""

    first_step: int
    rows: Tensor  # [step, example] in rising order, and then `NO_EXAMPLE` if the batch is short
    schedule: Tensor  # [step, (temperature, parameter noise, activation noise, rate, Adam's two bias corrections)]
    seeds: Sequence[int]  # of each model's noise
    must_stop: Callable[[], bool]


class Engine(ABC, Generic[Symbolic]):
    def __init__(self, setup: Setup[Symbolic], plan: Plan) -> None:
        self.model, self.train, self.flat = setup.model, setup.train, setup.model.flat
        self.plan, self.recipe = plan, plan.recipe
        self.rate_factors = self.flat.filled(plan.recipe.rate_factors, 1)
        self.decays = self.flat.filled(plan.recipe.decays, 0)  # as in AdamW
        self._spaces = list[Any]()

    @abstractmethod
    def advance(self, state: Tensor, block: Block) -> Advanced:
        """The state after the block and each model's mean loss, or None if it had to stop."""

    @abstractmethod
    def count_right(self, weights: Tensor, examples: Padded, most: int | None) -> Any:
        """As `accuracies`, but an array of counts."""

    def accuracies(self, weights: Tensor, examples: Padded, most: int | None = None) -> list[float]:
        """For each model's argmax, on the first `most` examples. A near tie may fall otherwise than in its program."""
        scored = examples[:most].scored
        return [right / scored for right in self.count_right(weights, examples, most).tolist()] if len(weights) else []

    @contextlib.contextmanager
    def workspace(self, shape: tuple[int, int]) -> Iterator[Any]:
        """Room for a kernel, which no other thread is using."""
        try:
            space = self._spaces.pop()
        except IndexError:
            space = aligned(*shape)
        yield space
        self._spaces.append(space)


def aligned(*shape: int) -> Any:
    """An array of float32 zeros, which PyTorch aligns to 64 bytes."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


class BatchedEngine(Engine[Symbolic]):
    """A population as one batched PyTorch model. On a CUDA GPU a step is one captured graph."""

    def __init__(self, setup: Setup[Symbolic], plan: Plan) -> None:
        super().__init__(setup, plan)
        self.device = device = torch.device(plan.device.name)
        self.rate_factors, self.decays = self.rate_factors.to(device), self.decays.to(device)
        self._on_device = cache(lambda examples: examples.to(device))
        self._buffers = {name: buffer.to(device) for name, buffer in self.model.named_buffers()}
        self._inputs: Sequence[Tensor] = ()  # of `step`, which a graph reads and writes at fixed addresses

    def advance(self, state: Tensor, block: Block) -> Advanced:
        all_rows, schedule = block.rows.to(self.device), block.schedule.to(self.device, torch.float32)
        if not self._inputs or self._inputs[0].shape != state.shape:
            self._prepare(state, all_rows[0], schedule[0], state[:, 0, 0])
        current, rows, settings, losses = self._inputs
        current.copy_(state)
        losses.zero_()
        with seeded(hash((*block.seeds, block.first_step)) % 2**63, self.device):
            for number in range(len(all_rows)):
                if block.must_stop():
                    return None
                rows.copy_(all_rows[number])
                settings.copy_(schedule[number])
                self._take_step()
                if number % _STEPS_QUEUED == 0:
                    losses.cpu()  # waits for the device, which would otherwise be far behind when it is time to stop
        return current.clone(), torch.where(current[:, 0].isfinite().all(1), losses / len(all_rows), torch.nan).cpu()

    def count_right(self, weights: Tensor, examples: Padded, most: int | None) -> Any:
        examples, right = self._on_device(examples)[:most], 0
        count = max(_FEWEST_VALIDATED, _BATCHES_VALIDATED_TOGETHER * self.recipe.batch_size)
        for first in range(0, len(examples), count):
            spend()
            batch = examples[first : first + count]
            right += batch.right(vmap(partial(self._scores, batch=batch, choose=Argmax()))(weights.to(self.device)))
        return right

    def step(self, state: Tensor, rows: Tensor, settings: Tensor, losses: Tensor) -> None:
        """Updates `state`, and adds to `losses`. Nothing here may wait for the device or copy from the host."""
        temperature, parameter_noise, activation_noise, rate, first_correction, second_correction = settings
        choose, is_example = Gumbel(temperature, parameter_noise, activation_noise), rows != NO_EXAMPLE
        batch = self._on_device(self.train)[rows]
        targets = batch.targets.where(is_example[:, None], UNSCORED)

        def loss(weights: Tensor) -> Tensor:
            return cross_entropy(self._scores(weights, batch, choose), targets).sum() / is_example.sum()

        weights, first, second = state.unbind(1)
        gradients, values = vmap(grad_and_value(loss), randomness="different")(weights)
        first.lerp_(gradients, 1 - BETA1)
        second.lerp_(gradients.square(), 1 - self.recipe.beta2)
        change = first * (first_correction * self.rate_factors) / ((second * second_correction).sqrt() + 1e-8)
        weights -= rate * (change + self.decays * weights)
        losses += values

    def _scores(self, weights: Tensor, batch: Padded, choose: Choose) -> Tensor:
        named = {f"transformer.{name}": tensor for name, tensor in self.flat.split(weights).items()}
        return functional_call(self.model, named | self._buffers, (batch, choose))

    def _prepare(self, *inputs: Tensor) -> None:
        self._inputs = ()
        self._take_step: Callable[[], object] = object  # frees the graph of a larger population first
        self._inputs = [tensor.clone() for tensor in inputs]
        self._take_step = partial(self.step, *self._inputs)
        if self.plan.device.type == "cuda":
            # Plain steps do the same, more slowly. A fault that is not the capture's alone comes back in them.
            with contextlib.suppress(RuntimeError), seeded(0, self.device):
                self._take_step = _captured(self._take_step, self.device)


def cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    """Each sequence's mean over its scored positions."""
    losses = nn.functional.cross_entropy(scores.mT, targets.long(), ignore_index=UNSCORED, reduction="none")
    return losses.sum(1) / (targets != UNSCORED).sum(1).clamp(min=1)


def _captured(step: Callable[[], object], device: torch.device) -> Callable[[], None]:
    """The step as a CUDA graph. PyTorch asks for a few runs on a side stream before the capture."""
    with torch.cuda.device(device):
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_STEPS):
                step()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.stream(stream), torch.cuda.graph(graph, stream=stream):  # a failed capture keeps its stream
            step()
    return graph.replay
