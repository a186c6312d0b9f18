"""One layer of a Transformer Program. All its heads run as one batched product, and so do its MLPs of each kind.

Shapes: V variables, H heads, M MLPs, B examples, T positions, k values of a categorical variable.
`published` picks the paper's parametrisation over the default recipe's. Both discretise to the same kind of program.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor, nn

from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.workload import hidden_units
from tprog.program.interpreter import closeness

RAW_NUMBER_LIMIT = 256  # a numerical MLP saturates here, which keeps its table finite
_NO_MATCH = 1e-20  # keeps the logarithm of a match score finite
_MASKED = -1e30  # the attention logit of a key that the query cannot see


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
    """Normal values of variance 1 / `scale`."""
    return nn.Parameter(torch.randn(shape) / math.sqrt(scale))


def is_choice(parameter: str) -> bool:
    """Whether each row of the parameter with this name holds the logits of one choice."""
    return parameter.endswith(("reads", "predicates"))


def read(logits: Tensor, variables: Tensor, choose: Choose) -> Tensor:
    """[R, V] logits choose among [V, ...] variables, giving [R, ...]."""
    return (choose.parameter(logits) @ variables.flatten(1)).view(-1, *variables.shape[1:])


class Heads(nn.Module):
    """Each head chooses a query, a key and a value variable, and which key value each query value matches."""

    def __init__(self, categorical: int, numerical: int, variables: tuple[int, int], k: int, published: bool) -> None:
        super().__init__()
        self.split, self.published = (categorical, numerical), published
        heads = categorical + numerical
        self.reads = random_parameter(2 * heads + categorical, variables[0], scale=variables[0])
        self.number_reads = random_parameter(numerical, variables[1], scale=variables[1])
        self.predicates = random_parameter(heads, k, k, scale=k)  # [H, query value, key value]
        if not published:
            # Numerical heads start biased towards counting, and every other one towards matching equal values.
            self.predicates.data[categorical::2] += torch.eye(k)
            self.number_reads.data[:, 0] += 5

    def split_reads(self, rows: Tensor) -> tuple[Tensor, ...]:
        """Queries and keys of all heads, then values of the categorical ones."""
        return rows.split([sum(self.split), sum(self.split), self.split[0]])

    def forward(self, stream: Stream, choose: Choose) -> Stream:
        queries, keys, values = self.split_reads(read(self.reads, stream.categorical, choose))  # [H, B, T, k]
        wanted = torch.bmm(queries.flatten(1, 2), choose.parameter(self.predicates)).view_as(queries).split(self.split)
        present = (keys * stream.exists[:, :, None]).split(self.split)
        copied, summed = [], []
        if self.split[0]:
            copied.append(self._attention(wanted[0] @ present[0].mT, stream, choose) @ values)
        if self.split[1]:
            # Adding up by key value first avoids the T × T matrix.
            weighted = present[1] * read(self.number_reads, stream.numerical, choose)[..., None]
            totals = weighted.cumsum(2) if stream.causal else weighted.sum(2, keepdim=True)
            summed.append((wanted[1] * totals).sum(-1))
        return stream.extended(copied, summed)

    def _attention(self, matches: Tensor, stream: Stream, choose: Choose) -> Tensor:
        """[H, B, query, key] match scores give rows that each pick one key."""
        size, k = matches.shape[-1], self.predicates.shape[-1]
        visible = stream.exists[:, None, :]
        if stream.causal:
            visible = visible * visible.new_ones(size, size).tril()
            matches = matches * visible
        if isinstance(choose, Argmax):
            return choose.activation(matches * _closeness(size, matches.device))
        # A query with no match attends to position 0.
        total = matches.sum(-1, keepdim=True)
        unmatched = 1e-10 / (total.detach() + 1e-10) if self.published else (1 - total).relu()
        floor = (unmatched * (torch.arange(size, device=matches.device) == 0)).add_(_NO_MATCH)
        weight = 1 / math.sqrt(k) if self.published else 1.0
        bias = (1 - visible) * _MASKED + distance_bias(size, k, self.published, matches.device) * weight
        return choose.activation(torch.add(bias, (matches + floor).log(), alpha=weight))


@lru_cache(maxsize=256)
def _closeness(size: int, device: torch.device) -> Tensor:
    return torch.tensor(closeness(size).copy(), device=device)


@lru_cache(maxsize=256)
def distance_bias(size: int, k: int, published: bool, device: torch.device) -> Tensor:
    """[query, key] logits: 0 for neighbours, falling to about -1 for the farthest key, and -2 for the query itself.

    The authors' bias falls a little faster to the right. The default recipe's follows the exact order of `Copy`.
    """
    positions = torch.arange(size, device=device)
    distance = (positions[:, None] - positions).abs()
    if published:
        spans = torch.where(positions[:, None] > positions, max(1, k - 1), max(1, k - 2))
        return torch.where(distance == 0, -2.0, (1 - distance) / spans)
    rank = torch.tensor(int(closeness(size).max()) - closeness(size), device=device)
    return torch.where(distance == 0, -2.0, rank * (-0.75 / k))


class Mlps(nn.Module):
    """Each MLP chooses two variables, categorical or numerical, and writes a categorical one."""

    def __init__(self, count: int, variables: int, k: int, published: bool, *, numerical: bool) -> None:
        super().__init__()
        self.count, self.numerical = count, numerical
        self.thermometer = numerical and not published  # the code of a number is "at least 1", …, "at least k"
        self.number_limit = k if self.thermometer else RAW_NUMBER_LIMIT
        self.reads = random_parameter(2 * count, variables, scale=variables)  # all first inputs, then all second
        width, hidden = 1 if numerical and published else k, hidden_units(k, published)
        self.network = Networks(count, 2 * width, hidden, k)
        if not numerical and not published:
            self.network.start_selective()

    def forward(self, stream: Stream, choose: Choose) -> Tensor:
        variables = stream.numerical if self.numerical else stream.categorical
        first, second = read(self.reads, variables, choose).flatten(1, 2).chunk(2)
        return choose.activation(self.logits(first, second)).unflatten(1, stream.exists.shape)

    def logits(self, first: Tensor, second: Tensor) -> Tensor:
        """Inputs of [M, cases, k], or [M, cases] if numerical, give [M, cases, k]."""
        if not self.numerical:
            return self.network(torch.cat([first, second], -1))
        numbers = torch.stack([first, second], -1)
        if not self.thermometer:
            return self.network(numbers.clamp(max=self.number_limit))
        thresholds = torch.arange(self.number_limit, device=first.device, dtype=first.dtype)
        return self.network(nn.functional.hardtanh(numbers[..., None] - thresholds, 0, 1).flatten(2))


class Networks(nn.Module):
    """`count` networks of one hidden layer, from [count, cases, inputs] to [count, cases, outputs]."""

    def __init__(self, count: int, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.hidden = random_parameter(count, inputs, hidden, scale=hidden)
        self.hidden_bias = nn.Parameter(torch.zeros(count, 1, hidden))
        self.output = random_parameter(count, hidden, outputs, scale=outputs)
        self.output_bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = torch.baddbmm(self.hidden_bias, inputs, self.hidden).relu_()
        return torch.baddbmm(self.output_bias, hidden, self.output)

    @torch.no_grad()
    def start_selective(self) -> None:
        """Hidden units that fire for few pairs of inputs learn a function of both sooner."""
        self.hidden.mul_(4)
        self.hidden_bias.sub_(0.5)
        self.output.mul_(0.5)

    @torch.no_grad()
    def start_as_identity(self, k: int) -> None:
        """Makes the output equal the first input: hidden unit n fires where that number is n, and favours output n."""
        self.output.mul_(0.3)
        self.output[:, :k] = 3 * torch.eye(k)
        self.hidden[:, :, :k] = 0
        self.hidden[:, :k, :k] = torch.diag(torch.ones(k - 1), 1) - torch.diag((torch.arange(k) < k - 1).float())
        self.hidden_bias[:, 0, 0] = 1
