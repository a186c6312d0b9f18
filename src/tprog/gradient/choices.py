"""How a model makes a discrete choice: a Gumbel-softmax sample in training, the argmax once discretised."""

from typing import NamedTuple

import torch
from torch import Tensor

_TINY = 1e-20


class Gumbel(NamedTuple):
    """Samples over the last axis of logits, which are a parameter (such as a head's query) or an activation.

    The parts of one batch share a seed for `parameter_noise`, so that they see one sample of the parameters. A
    captured graph has its numbers in tensors, and draws from the device's own generator, which None stands for.
    """

    temperature: float | Tensor
    parameter_scale: float | Tensor
    activation_scale: float | Tensor
    parameter_noise: torch.Generator | None = None
    activation_noise: torch.Generator | None = None

    def parameter(self, logits: Tensor) -> Tensor:
        return self._sample(logits, self.parameter_noise, self.parameter_scale)

    def activation(self, logits: Tensor) -> Tensor:
        return self._sample(logits, self.activation_noise, self.activation_scale)

    def _sample(self, logits: Tensor, generator: torch.Generator | None, scale: float | Tensor) -> Tensor:
        uniform = torch.rand(logits.shape, generator=generator, device=logits.device)
        noise = uniform.clamp_min_(_TINY).log_().neg_().log_().mul_(scale)
        return (logits - noise).div_(self.temperature).softmax(-1)


class Argmax:
    """The one-hot of the largest logit."""

    def parameter(self, logits: Tensor) -> Tensor:
        return torch.zeros_like(logits).scatter(-1, logits.argmax(-1, keepdim=True), 1.0)

    activation = parameter


Choose = Gumbel | Argmax
