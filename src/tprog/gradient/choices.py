"""How the model makes a discrete choice: a Gumbel-softmax sample in training, the argmax once discretised."""

from dataclasses import dataclass

import torch
from torch import Tensor

_TINY = 1e-20


@dataclass(frozen=True)
class Gumbel:
    """Samples over the last axis of logits, which are a parameter (such as a head's query) or an activation.

    The parts of one batch share a seed for `parameter_noise`, so that they see one sample of the parameters.
    """

    temperature: float
    parameter_noise: torch.Generator
    activation_noise: torch.Generator
    parameter_scale: float = 1.0
    activation_scale: float = 1.0

    def parameter(self, logits: Tensor) -> Tensor:
        return self._sample(logits, self.parameter_noise, self.parameter_scale)

    def activation(self, logits: Tensor) -> Tensor:
        return self._sample(logits, self.activation_noise, self.activation_scale)

    def _sample(self, logits: Tensor, generator: torch.Generator, scale: float) -> Tensor:
        uniform = torch.rand(logits.shape, generator=generator, device=logits.device)
        noise = uniform.clamp_(min=_TINY).log_().neg_().log_().mul_(-scale / self.temperature)
        return torch.add(noise, logits, alpha=1 / self.temperature).softmax(-1)


class Argmax:
    """The one-hot of the largest logit."""

    def parameter(self, logits: Tensor) -> Tensor:
        return torch.zeros_like(logits).scatter_(-1, logits.argmax(-1, keepdim=True), 1.0)

    activation = parameter


Choose = Gumbel | Argmax
