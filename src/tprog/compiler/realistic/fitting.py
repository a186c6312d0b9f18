"""Training one head or one MLP, so that it also bears noise on its inputs and its weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from tprog.budget import spend

_HEAD_STEPS, _HEAD_RATE, _HEAD_BATCH, _HEAD_NOISE = 1500, 0.5, 192, 0.001
_SHARE_WEIGHT = 16.0
_MLP_STEPS, _MLP_RATE, _MLP_BATCH, _MLP_NOISE = 600, 2e-2, 1024, 0.02
_WEIGHT_NOISE = 2e-3  # what noise of 1% of a matrix's spread puts on one direction of a wide stream, and a margin
_STEPS_A_LOOK = 50
_SECONDS_A_ROW = 1e-5


def log_attention(form: Tensor, queries: Tensor, keys: Tensor, hidden: Tensor, noise: float = _HEAD_NOISE) -> Tensor:
    """[example, query, key], with noise on both sides."""
    return (noisy(queries, noise) @ form @ noisy(keys, noise).mT).masked_fill(hidden, -1e9).log_softmax(-1)


def fit_head(queries: Tensor, keys: Tensor, hidden: Tensor, pattern: Tensor, exists: Tensor, counts: bool) -> Tensor:
    """The bilinear form that gives the pattern. One that `counts` must be precise in position 0's share."""
    form = torch.zeros(queries.shape[-1], keys.shape[-1], requires_grad=True)

    def losses(rows: Tensor) -> Tensor:
        logs, wanted = log_attention(form, queries[rows], keys[rows], hidden[rows]), pattern[rows]
        surprise = (wanted.xlogy(wanted) - wanted * logs).sum(-1)
        if counts:
            surprise += _SHARE_WEIGHT * (logs[..., 0] - wanted[..., 0].log()).square()
        return (surprise * exists[rows]).sum(-1)

    _fit([form], losses, torch.ones(len(pattern)), _HEAD_STEPS, _HEAD_RATE, _HEAD_BATCH)
    return form.detach()


@dataclass
class Mlp:
    """Its hidden layer is trained by gradient. At each step the output weights are solved for, by ridge regression."""

    into: Tensor
    bias: Tensor
    out: Tensor

    def hidden(self, inputs: Tensor) -> Tensor:
        return (inputs @ self.into + self.bias).relu()

    def noise_variances(self, hidden: Tensor) -> Tensor:
        """For each neuron, the squared error that noisy weights add for each unit of its squared output weights."""
        from_input = (self.into.square().sum(0) + self.bias.square()).mean() * (hidden > 0).float().mean(0)
        return _WEIGHT_NOISE**2 * (4 * from_input + self.out.shape[1] * hidden.square().mean())

    @torch.no_grad()
    def solve(self, hidden: Tensor, targets: Tensor) -> None:
        gram = (hidden.T @ hidden).double() / len(hidden) + torch.diag(self.noise_variances(hidden) + 1e-9)
        self.out = torch.linalg.solve(gram, (hidden.T @ targets).double() / len(hidden)).float()


def fit_mlp(inputs: Tensor, targets: Tensor, weights: Tensor, neurons: int) -> Mlp:
    """On rows drawn by their weights. Each neuron starts with its bend near an example, and mostly off."""
    into = torch.randn(inputs.shape[1], neurons)
    into /= into.norm(dim=0)
    bends = inputs[weights.multinomial(neurons, replacement=True)]
    bias = -(noisy(bends, 0.1) * into.T).sum(1)
    side = torch.where((inputs[weights.multinomial(999, True)] @ into + bias).median(0).values > 0, -1, 1)
    side[:: neurons // 16] *= -1
    mlp = Mlp((into * side).requires_grad_(), (bias * side).requires_grad_(), torch.zeros(neurons, targets.shape[1]))

    def losses(rows: Tensor) -> Tensor:
        hidden = mlp.hidden(noisy(inputs[rows], _MLP_NOISE))
        if torch.is_grad_enabled():
            mlp.solve(hidden, targets[rows])
        errors = (hidden @ mlp.out - targets[rows]).square().sum(-1)
        return errors + mlp.noise_variances(hidden) @ mlp.out.square().sum(1)

    rows = _fit([mlp.into, mlp.bias], losses, weights, _MLP_STEPS, _MLP_RATE, _MLP_BATCH).flatten()
    with torch.no_grad():
        mlp.solve(mlp.hidden(noisy(inputs[rows], _MLP_NOISE)), targets[rows])
        scale = (mlp.out.norm() / mlp.into.norm()).sqrt().clamp(min=1e-3)  # alike for all MLPs that share a matrix
        return Mlp(mlp.into * scale, mlp.bias * scale, mlp.out / scale)


def noisy(tensor: Tensor, noise: float) -> Tensor:
    return tensor + noise * torch.randn_like(tensor)


def _fit(
    parameters: list[Tensor], losses: Callable[[Tensor], Tensor], weights: Tensor, steps: int, rate: float, batch: int
) -> Tensor:
    """Adam on rows drawn by their weights, half of them those that a recent look found hard. Returns the last rows."""
    optimiser = torch.optim.Adam(parameters, rate, betas=(0.9, 0.95), fused=True)
    for step in range(steps):
        spend(_SECONDS_A_ROW * batch)
        if not step % _STEPS_A_LOOK:
            drawn = weights.multinomial(_STEPS_A_LOOK * batch // 2, replacement=True)
            with torch.no_grad():
                hard = drawn[losses(drawn).clamp(min=1e-9).multinomial(len(drawn), replacement=True)]
            batches = torch.hstack([rows.view(_STEPS_A_LOOK, -1) for rows in (drawn, hard)])
        optimiser.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * step / steps)) / 2
        optimiser.zero_grad()
        losses(batches[step % _STEPS_A_LOOK]).mean().backward()
        optimiser.step()
    return batches
