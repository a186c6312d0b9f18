"""`BatchedEngine`: a population as one batched PyTorch model. On a CUDA GPU a step is one captured graph."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call, grad_and_value, vmap

from tprog.budget import spend
from tprog.gradient.choices import Argmax, Choose, Gumbel
from tprog.gradient.encoding import UNSCORED, Padded, cross_entropy
from tprog.gradient.engine import BETA1, NO_EXAMPLE, Block, Setup
from tprog.training.devices import seeded

_WARM_UP_STEPS = 3
_STEPS_QUEUED = 5
_FEWEST_VALIDATED = 32
_BATCHES_VALIDATED_TOGETHER = 2  # with no gradients to keep, these take less memory than a step


class BatchedEngine:
    def __init__(self, setup: Setup[Any], device: torch.device) -> None:
        self._setup, self._device = setup, device
        self._train, self._validation = setup.train.to(device), setup.validation.to(device)
        self._buffers = {name: buffer.to(device) for name, buffer in setup.model.named_buffers()}
        self._rate_factors, self._decays = setup.rate_factors.to(device), setup.decays.to(device)
        self._inputs: tuple[Tensor, ...] = ()  # of `step`, which a graph reads and writes at fixed addresses
        self._take_step: Callable[[], None] = lambda: None

    def advance(
        self, state: Tensor, seeds: Sequence[int], block: Block, must_stop: Callable[[], bool]
    ) -> tuple[Tensor, Tensor] | None:
        all_rows, schedule = block.rows.to(self._device), block.schedule.to(self._device, torch.float32)
        if not self._inputs or self._inputs[0].shape != state.shape:
            self._prepare(state, all_rows[0], schedule[0])
        current, rows, settings, losses = self._inputs
        current.copy_(state)
        losses.zero_()
        with seeded(hash((*seeds, block.first_step)) % 2**63, self._device):
            for number in range(len(all_rows)):
                if must_stop():
                    return None
                rows.copy_(all_rows[number])
                settings.copy_(schedule[number])
                self._take_step()
                if number % _STEPS_QUEUED == 0:
                    losses.cpu()  # waits for the device, which would otherwise be far behind when it is time to stop
        return current.clone(), torch.where(current[:, 0].isfinite().all(1), losses / len(all_rows), torch.nan).cpu()

    def accuracies(self, weights: Tensor, *, on_training: bool = False, most: int | None = None) -> list[float]:
        examples = (self._train if on_training else self._validation).whole_rows(slice(most))
        count = max(_FEWEST_VALIDATED, _BATCHES_VALIDATED_TOGETHER * self._setup.batch_size)
        right = torch.zeros(len(weights), dtype=torch.long, device=self._device)
        for first in range(0, len(examples), count):
            spend()
            batch = examples.whole_rows(slice(first, first + count))
            scores = vmap(partial(self._scores, batch=batch, choose=Argmax()))(weights)
            right += (scores.argmax(-1) == batch.targets).sum((1, 2))
        scored = max(1, int((examples.targets != UNSCORED).sum()))
        return [each / scored for each in right.tolist()]

    def step(self, state: Tensor, rows: Tensor, settings: Tensor, losses: Tensor) -> None:
        """Updates `state`, and adds to `losses`. Nothing here may wait for the device or copy from the host."""
        temperature, parameter_noise, activation_noise, rate, first_correction, second_correction = settings
        choose, is_example = Gumbel(temperature, None, None, parameter_noise, activation_noise), rows != NO_EXAMPLE
        batch = self._train.whole_rows(rows)
        targets = torch.where(is_example[:, None], batch.targets, UNSCORED)

        def loss(weights: Tensor) -> Tensor:
            return cross_entropy(self._scores(weights, batch, choose), targets).sum() / is_example.sum()

        weights, first, second = state.unbind(1)
        gradients, values = vmap(grad_and_value(loss), randomness="different")(weights)
        first.lerp_(gradients, 1 - BETA1)
        second.lerp_(gradients.square(), 1 - self._setup.beta2)
        change = first * (first_correction * self._rate_factors) / ((second * second_correction).sqrt() + 1e-8)
        weights.sub_(rate * (change + self._decays * weights))
        losses.add_(values)

    def _scores(self, weights: Tensor, batch: Padded, choose: Choose) -> Tensor:
        named = {f"transformer.{name}": tensor for name, tensor in self._setup.flat.split(weights).items()}
        scores: Tensor = functional_call(self._setup.model, named | self._buffers, (batch, choose))
        return scores

    def _prepare(self, state: Tensor, rows: Tensor, settings: Tensor) -> None:
        self._inputs, self._take_step = (), lambda: None  # frees the graph of a larger population first
        inputs = state.clone(), rows.clone(), settings.clone(), state.new_zeros(len(state))
        step = partial(self.step, *inputs)
        self._inputs, self._take_step = inputs, step
        if self._device.type == "cuda":
            # Plain steps do the same, more slowly. A fault that is not the capture's alone comes back in them.
            with contextlib.suppress(RuntimeError), seeded(0, self._device):
                self._take_step = _captured(step, self._device)


def _captured(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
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
