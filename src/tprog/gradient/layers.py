"""One layer of a Transformer Program. All its heads run as one batched product, and so do its MLPs of each kind.

Shapes: V variables, H heads, M MLPs, B examples, T positions, k values of a categorical variable.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn

from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.settings import Recipe
from tprog.program.interpreter import closeness

RAW_NUMBER_LIMIT = 256  # a numerical MLP saturates here, which keeps its table finite
_NO_MATCH = 1e-20
_UNSEEN = -1e30


@dataclass(frozen=True)
class Stream:
    """The residual stream: each module reads some of its variables and appends one."""

    categorical: Tensor  # [V, B, T, k]
    numerical: Tensor  # [V, B, T]
    exists: Tensor  # [B, T], 0 on padding
    causal: bool

    def extended(self, categorical: list[Tensor], numerical: list[Tensor]) -> "Stream":
        return Stream(
            torch.cat([self.categorical, *categorical]) if categorical else self.categorical,
            torch.cat([self.numerical, *numerical]) if numerical else self.numerical,
            self.exists,
            self.causal,
        )


def random_parameter(*shape: int, scale: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) / math.sqrt(scale))


def read(choices: Tensor, variables: Tensor) -> Tensor:
    """[R, V] choices of [V, ...] variables give [R, ...]."""
    return (choices @ variables.flatten(1)).view(-1, *variables.shape[1:])


class Heads(nn.Module):
    """Each head chooses a query, a key and a value variable, and which key value each query value matches."""

    def __init__(self, categorical: int, numerical: int, variables: tuple[int, int], k: int, recipe: Recipe) -> None:
        super().__init__()
        self.split, self.recipe = (categorical, numerical), recipe
        heads = categorical + numerical
        self.reads = random_parameter(2 * heads + categorical, variables[0], scale=variables[0])
        self.number_reads = random_parameter(numerical, variables[1], scale=variables[1])
        self.predicates = random_parameter(heads, k, k, scale=k)  # [H, query value, key value]

    def split_reads(self, rows: Tensor) -> tuple[Tensor, ...]:
        """Queries and keys of all heads, then values of the categorical ones."""
        return rows.split([sum(self.split), sum(self.split), self.split[0]])

    def forward(self, stream: Stream, choose: Choose) -> Stream:
        queries, keys, values = self.split_reads(read(choose.parameter(self.reads), stream.categorical))  # [H, B, T, k]
        wanted = torch.bmm(queries.flatten(1, 2), choose.parameter(self.predicates)).view_as(queries).split(self.split)
        keys_of = (keys * stream.exists[:, :, None]).split(self.split)
        copied, summed = [], []
        if self.split[0]:
            copied.append(self._attention(wanted[0] @ keys_of[0].mT, stream, choose) @ values)
        if self.split[1]:
            numbers = read(choose.parameter(self.number_reads), stream.numerical)  # [H, B, T]
            # Adding up by key value first avoids the T × T matrix.
            weighted = keys_of[1] * numbers[..., None]
            totals = weighted.cumsum(2) if stream.causal else weighted.sum(2, keepdim=True)
            summed.append((wanted[1] * totals).sum(-1))
        return stream.extended(copied, summed)

    def _attention(self, matches: Tensor, stream: Stream, choose: Choose) -> Tensor:
        """[H, B, query, key] match scores give rows that each pick one key."""
        size, k = matches.shape[-1], self.predicates.shape[-1]
        visible = stream.exists[:, None, :]
        if stream.causal:
            visible = visible * matches.new_ones(size, size).tril_()
            matches = matches * visible
        if isinstance(choose, Argmax):
            return choose.activation(matches * matches.new_tensor(closeness(size).copy()))
        total = matches.sum(-1, keepdim=True)
        unmatched = (1 - total).relu() if self.recipe.soft_fallback else 1e-10 / (total.detach() + 1e-10)
        floor = torch.addcmul(matches.new_tensor(_NO_MATCH), unmatched, _first_position(size, matches.device))
        sharpness = self.recipe.sharpness or 1 / math.sqrt(k)
        bias = (1 - visible) * _UNSEEN + _distance_bias(size, k, matches.device) * (
            sharpness * self.recipe.closeness_gain
        )
        return choose.activation(torch.add(bias, (matches + floor).log(), alpha=sharpness))


@lru_cache(maxsize=256)
def _first_position(size: int, device: torch.device) -> Tensor:
    return (torch.arange(size, device=device) == 0).float()


@lru_cache(maxsize=256)
def _distance_bias(size: int, k: int, device: torch.device) -> Tensor:
    """0 for neighbours, falling to -1 for a key k - 1 away, and -2 for the query itself."""
    positions = torch.arange(size, device=device)
    distance = (positions[:, None] - positions).abs()
    return torch.where(distance == 0, -2.0, (1 - distance) / max(1, k - 2))


class Mlps(nn.Module):
    """Each MLP chooses two variables, categorical or numerical, and writes a categorical one."""

    def __init__(self, count: int, variables: int, k: int, recipe: Recipe, *, numerical: bool) -> None:
        super().__init__()
        self.numerical, self.recipe = numerical, recipe
        self.number_limit = k if recipe.thermometer else RAW_NUMBER_LIMIT
        width = 1 if numerical and not recipe.thermometer else k
        self.reads = random_parameter(2 * count, variables, scale=variables)  # all first inputs, then all second
        self.hidden = random_parameter(count, 2 * width, recipe.hidden_units, scale=recipe.hidden_units)
        self.hidden_bias = nn.Parameter(torch.zeros(count, 1, recipe.hidden_units))
        self.output = random_parameter(count, recipe.hidden_units, k, scale=k)
        self.output_bias = nn.Parameter(torch.zeros(count, 1, k))

    def forward(self, stream: Stream, choose: Choose) -> Tensor:
        variables = stream.numerical if self.numerical else stream.categorical
        first, second = read(choose.parameter(self.reads), variables).flatten(1, 2).chunk(2)
        return choose.activation(self.logits(first, second)).unflatten(1, stream.exists.shape)

    def logits(self, first: Tensor, second: Tensor) -> Tensor:
        """Inputs of [M, cases, k], or [M, cases] if numerical, give [M, cases, k]."""
        if not self.numerical:
            inputs = torch.cat([first, second], -1)
        elif self.recipe.thermometer:
            thresholds = torch.arange(self.number_limit, device=first.device, dtype=first.dtype)
            inputs = nn.functional.hardtanh(torch.stack([first, second], -1)[..., None] - thresholds, 0, 1).flatten(2)
        else:
            inputs = torch.stack([first, second], -1).clamp(max=self.number_limit)
        hidden = torch.baddbmm(self.hidden_bias, inputs, self.hidden).relu_()
        return torch.baddbmm(self.output_bias, hidden, self.output)
