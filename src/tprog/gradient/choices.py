"""How the model makes a discrete choice: a Gumbel-softmax sample in training, the argmax once discretised."""

from dataclasses import dataclass

import torch
from torch import Tensor

_TINY = 1e-20


@dataclass(frozen=True)
class Gumbel:
    """Samples over the last axis of logits, which are a parameter (such as a head's query) or an activation.

    The parts of one batch share a seed for `parameter_noise`, so that they see one sample of the parameters. A
    captured graph has its numbers in tensors, and draws from the device's own generator, which None stands for.
    """

    temperature: float | Tensor
    parameter_noise: torch.Generator | None
    activation_noise: torch.Generator | None
    parameter_scale: float | Tensor = 1.0
    activation_scale: float | Tensor = 1.0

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
