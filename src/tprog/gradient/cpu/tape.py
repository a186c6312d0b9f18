"""Reverse-mode differentiation over NumPy arrays, which PyTorch sees as one operation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tprog.deadline import check_deadline
from tprog.gradient.cpu import kernels

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Tracked:
    """An array, and the gradient of the loss with respect to it. Views share both."""

    value: Floats
    gradient: Floats

    @classmethod
    def zeros(cls, *shape: int) -> "Tracked":
        return cls(np.zeros(shape, np.float32), np.zeros(shape, np.float32))

    def __getitem__(self, index: slice | None) -> "Tracked":
        return Tracked(self.value[index], self.gradient[index])

    def reshape(self, *shape: int) -> "Tracked":
        return Tracked(self.value.reshape(shape), self.gradient.reshape(shape))

    def transposed(self) -> "Tracked":
        return Tracked(self.value.swapaxes(-1, -2), self.gradient.swapaxes(-1, -2))


class Tape:
    """The parameters that a forward pass read, and the steps that its backward pass will run in reverse order."""

    def __init__(self) -> None:
        self.leaves: list[tuple[Tensor, Floats]] = []
        self.backward_steps: list[Callable[[], None]] = []
        self.gradients: dict[tuple[object, ...], Floats] = {}

    def leaf(self, tensor: Tensor) -> Tracked:
        value = tensor.detach().numpy()
        self.leaves.append((tensor, gradient := np.zeros(value.shape, np.float32)))
        return Tracked(value, gradient)

    def on_backward(self, step: Callable[[], None]) -> None:
        self.backward_steps.append(step)

    def temporary(self, role: str, *shape: int) -> Tracked:
        """An array to fill and use within one module. Those of one role share a gradient buffer, to stay in cache."""
        if (gradient := self.gradients.get((role, shape))) is None:
            gradient = self.gradients[role, shape] = np.zeros(shape, np.float32)
        else:
            self.on_backward(lambda: gradient.fill(0))
        return Tracked(np.empty(shape, np.float32), gradient)

    def product(self, weights: Tracked, inputs: Tracked, outputs: Tracked, adds: bool = False) -> None:
        """[group, out, in] weights times [group, in, cells] inputs."""
        check_deadline()
        kernels.matmul(np.ascontiguousarray(weights.value), inputs.value, outputs.value, adds)

        @self.on_backward
        def _() -> None:
            gradient = np.empty(weights.value.shape, np.float32)
            kernels.weight_gradient(outputs.gradient, inputs.value, gradient)
            weights.gradient[:] = gradient
            check_deadline()
            kernels.matmul(np.ascontiguousarray(weights.value.swapaxes(1, 2)), outputs.gradient, inputs.gradient, True)

    def affine(self, weights: Tensor, biases: Tensor, inputs: Tracked, outputs: Tracked) -> None:
        """With [group, in, out] weights and [group, 1, out] biases."""
        offsets = self.leaf(biases).reshape(len(outputs.value), -1, 1)
        outputs.value[:] = offsets.value
        self.product(self.leaf(weights).transposed(), inputs, outputs, adds=True)

        @self.on_backward
        def _() -> None:
            np.einsum("goc->go", outputs.gradient, out=offsets.gradient[..., 0])

    def tensor(self, result: Tracked) -> Tensor:
        """`result` as a tensor whose backward pass plays this tape."""
        return _Replay.apply(self, result, *(tensor for tensor, _ in self.leaves))


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tape: Tape, result: Tracked, *_: Tensor) -> Tensor:
        context.tape, context.result = tape, result
        return torch.from_numpy(result.value)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        context.result.gradient[:] = gradients[0].numpy()
        while context.tape.backward_steps:
            check_deadline()
            context.tape.backward_steps.pop()()
        return None, None, *(torch.from_numpy(gradient) for _, gradient in context.tape.leaves)
