"""The paper's constrained transformer: layers over a disentangled residual stream, and a linear readout.

All heads of a layer run as one batched product, and so do its MLPs of each kind.
Shapes: V variables, H heads, M MLPs, B examples, T positions, k values of a categorical variable.
`published` picks the paper's parametrisation over the default recipe's. Both discretise to the same kind of program.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.settings import Shape, hidden_units
from tprog.program.interpreter import closeness

SCORE_SCALE = 1000  # a discretised readout counts in thousandths of a logit
RAW_NUMBER_LIMIT = 256  # a numerical MLP saturates here, which keeps its table finite
NO_MATCH = 1e-20  # keeps the logarithm of a match score finite
MASKED = -1e30  # the attention logit of a key that the query cannot see
_SLOPE_SCALE = 0.5


class Stream(NamedTuple):
    """The residual stream: each module reads some of its variables and appends one."""

    categorical: Tensor  # [V, B, T, k]
    numerical: Tensor  # [V, B, T]
    exists: Tensor  # [B, T], 0 on padding
    causal: bool


def _random(*shape: int, scale: int) -> nn.Parameter:
    """Normal values of variance 1 / `scale`."""
    return nn.Parameter(torch.randn(shape) / math.sqrt(scale))


def _read(logits: Tensor, variables: Tensor, choose: Choose) -> Tensor:
    """[R, V] logits choose among [V, ...] variables, giving [R, ...]."""
    return (choose.parameter(logits) @ variables.flatten(1)).view(-1, *variables.shape[1:])


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{number}" for number in range(count)]


class Heads(nn.Module):
    """Each head chooses a query, a key and a value variable, and which key value each query value matches.

    `split` counts the categorical and the numerical heads, and `variables` those of the stream.
    """

    def __init__(self, layer: int, split: tuple[int, int], variables: tuple[int, int], k: int, published: bool) -> None:
        super().__init__()
        self.split, self.published = split, published
        copying, summing = _numbered(f"attn_{layer}", split[0]), _numbered(f"num_attn_{layer}", split[1])
        self.names = names = copying + summing
        self.roles = {"reads": {"query": names, "key": names, "value": copying}, "number_reads": {"value": summing}}
        self.reads = _random(len(2 * names + copying), variables[0], scale=variables[0])
        self.number_reads = _random(len(summing), variables[1], scale=variables[1])
        self.predicates = _random(len(names), k, k, scale=k)  # [H, query value, key value]
        if not published:
            # Numerical heads start biased towards counting, and every other one towards matching equal values.
            self.predicates.data[len(copying) :: 2] += torch.eye(k)
            self.number_reads.data[:, 0] += 5

    def each(self) -> Iterator[tuple[Any, ...]]:
        """Each head's name, the logits of its query, key and value, and those of its predicate."""
        count = len(self.names)
        values = *self.reads[2 * count :], *self.number_reads
        return zip(self.names, self.reads, self.reads[count:], values, self.predicates)

    def forward(self, stream: Stream, choose: Choose) -> Stream:
        categorical, numerical, exists, causal = stream
        heads, (copying, summing) = len(self.names), self.split
        queries, keys, values = _read(self.reads, categorical, choose).split([heads, heads, copying])  # [H, B, T, k]
        wanted = torch.bmm(queries.flatten(1, 2), choose.parameter(self.predicates)).view_as(queries).split(self.split)
        present = (keys * exists[..., None]).split(self.split)
        if copying:
            categorical = torch.cat([categorical, self._attention(wanted[0] @ present[0].mT, stream, choose) @ values])
        if summing:
            # Adding up by key value first avoids the T × T matrix.
            weighted = present[1] * _read(self.number_reads, numerical, choose)[..., None]
            totals = weighted.cumsum(2) if causal else weighted.sum(2, keepdim=True)
            numerical = torch.cat([numerical, (wanted[1] * totals).sum(-1)])
        return Stream(categorical, numerical, exists, causal)

    def _attention(self, matches: Tensor, stream: Stream, choose: Choose) -> Tensor:
        """[H, B, query, key] match scores give rows that each pick one key."""
        size, k, device = matches.shape[-1], self.predicates.shape[-1], matches.device
        visible = stream.exists[:, None]
        if stream.causal:
            visible = visible * visible.new_ones(size, size).tril()
            matches = matches * visible
        if isinstance(choose, Argmax):
            return choose.activation(matches * _closeness(size, device))
        # A query with no match attends to position 0.
        total = matches.sum(-1, keepdim=True)
        unmatched = 1e-10 / (total.detach() + 1e-10) if self.published else (1 - total).relu()
        floor = unmatched * (torch.arange(size, device=device) == 0) + NO_MATCH
        weight = 1 / math.sqrt(k) if self.published else 1.0
        bias = (1 - visible) * MASKED + distance_bias(size, k, self.published, device) * weight
        return choose.activation(bias.add((matches + floor).log(), alpha=weight))


@lru_cache(256)
def _closeness(size: int, device: torch.device | None) -> Tensor:
    return torch.tensor(closeness(size).copy(), device=device)


@lru_cache(256)
def distance_bias(size: int, k: int, published: bool, device: torch.device | None = None) -> Tensor:
    """[query, key] logits: 0 for neighbours, falling to about -1 for the farthest key, and -2 for the query itself.

    The authors' bias falls a little faster to the right. The default recipe's follows the exact order of `Copy`.
    """
    positions, close = torch.arange(size, device=device), _closeness(size, device)
    behind = positions[:, None] - positions
    spans = (k - 2 + (behind > 0)).clamp(min=1)
    falling = (1 - behind.abs()) / spans if published else (close - close.max()) * (0.75 / k)
    return torch.where(behind == 0, -2.0, falling)


class Networks(nn.Module):
    """`count` networks of one hidden layer, from [count, cases, inputs] to [count, cases, outputs]."""

    def __init__(self, count: int, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.hidden = _random(count, inputs, hidden, scale=hidden)
        self.hidden_bias = nn.Parameter(torch.zeros(count, 1, hidden))
        self.output = _random(count, hidden, outputs, scale=outputs)
        self.output_bias = nn.Parameter(torch.zeros(count, 1, outputs))

    def forward(self, inputs: Tensor, which: Any) -> Tensor:
        """`which` is `...` for all networks. If it is the number of one, the first axis is left out."""
        add_product = torch.baddbmm if which is ... else torch.addmm
        hidden = add_product(self.hidden_bias[which], inputs, self.hidden[which]).relu_()
        return add_product(self.output_bias[which], hidden, self.output[which])


class Mlps(nn.Module):
    """Each MLP chooses two variables, categorical or numerical, and writes a categorical one."""

    def __init__(
        self, layer: int, count: int, variables: int, k: int, published: bool, numerical: bool, is_last: bool
    ) -> None:
        super().__init__()
        self.names, self.numerical = _numbered(f"{'num_' * numerical}mlp_{layer}", count), numerical
        self.roles = {"reads": {"first input": self.names, "second input": self.names}}
        self.thermometer = numerical and not published  # the code of a number is "at least 1", …, "at least k"
        self.number_limit = k if self.thermometer else RAW_NUMBER_LIMIT
        self.reads = _random(2 * count, variables, scale=variables)
        self.network = Networks(count, 2 if numerical and published else 2 * k, hidden_units(k, published), k)
        hidden, bias, output, _ = self.network.state_dict().values()
        if not numerical and not published:
            # Hidden units that fire for few pairs of inputs learn a function of both sooner.
            hidden *= 4
            bias -= 0.5
            output *= 0.5
        if self.thermometer and is_last:
            # Only the readout reads these, and it does best if each count keeps a value of its own. So they start as
            # the identity: hidden unit n fires where the first input is n, and favours output n.
            output *= 0.3
            output[:, :k] = 3 * torch.eye(k)
            hidden[..., :k] = 0
            hidden[:, : k - 1, :k] = torch.eye(k).diff(dim=0)
            bias[..., 0] = 1

    def each(self) -> Iterator[tuple[Any, ...]]:
        """Each MLP's name, the logits of its two inputs, and the parameters of its network."""
        return zip(self.names, *self.reads.chunk(2), *self.network.parameters())

    def forward(self, stream: Stream, choose: Choose) -> Tensor:
        variables = stream.numerical if self.numerical else stream.categorical
        logits = self.logits(*_read(self.reads, variables, choose).flatten(1, 2).chunk(2))
        return choose.activation(logits).unflatten(1, stream.exists.shape)

    def logits(self, first: Tensor, second: Tensor, which: Any = ...) -> Tensor:
        """Two inputs of [M, cases, k], or of [M, cases] if numerical, give [M, cases, k]."""
        if not self.numerical:
            return self.network(torch.cat([first, second], -1), which)
        numbers = torch.stack([first, second], -1)
        if not self.thermometer:
            return self.network(numbers.clamp(max=self.number_limit), which)
        thresholds = torch.arange(self.number_limit, device=numbers.device)
        return self.network(nn.functional.hardtanh(numbers[..., None] - thresholds, 0, 1).flatten(-2), which)


class Layer(nn.Module):
    """Heads, then MLPs that can also read them. `variables` counts the categorical and numerical ones before it."""

    def __init__(self, number: int, variables: tuple[int, int], shape: Shape, k: int, published: bool) -> None:
        super().__init__()
        self.heads = Heads(number, shape.head_split, variables, k, published) if shape.heads else None
        categorical, numerical = map(sum, zip(variables, shape.head_split))
        self.mlps, is_last = nn.ModuleDict(), number == shape.layers - 1
        for kind, count, inputs in zip(("categorical", "numerical"), shape.mlp_split, (categorical, numerical)):
            if count:
                self.mlps[kind] = Mlps(number, count, inputs, k, published, kind == "numerical", is_last)
        self.variables_after = categorical + shape.mlps, numerical

    def forward(self, stream: Stream, choose: Choose) -> Stream:
        stream = self.heads(stream, choose) if self.heads else stream
        written = (mlps(stream, choose) for mlps in self.mlps.values())
        return stream._replace(categorical=torch.cat([stream.categorical, *written]))


class ConstrainedTransformer(nn.Module):
    """From `inputs` categorical variables, and a numerical one of all ones, to class scores at each position.

    The readout is `votes` [V, k, classes] for categorical variables and `slopes` [V, classes] for numerical ones.
    """

    number_scale: Tensor
    is_discretised = False

    def __init__(self, inputs: int, k: int, classes: int, shape: Shape, published: bool) -> None:
        super().__init__()
        self.k, self.layers, variables = k, nn.ModuleList(), (inputs, 1)
        for number in range(shape.layers):
            self.layers.append(layer := Layer(number, variables, shape, k, published))
            variables = layer.variables_after
        self.width = variables[0] * k  # of the final stream
        self.votes = _random(variables[0], k, classes, scale=classes)
        self.slopes = _random(variables[1], classes, scale=classes)
        self.register_buffer("number_scale", torch.ones(variables[1]))
        self.number_scale[1:] = 1 if published else _SLOPE_SCALE

    def forward(self, inputs: Tensor, exists: Tensor, causal: bool, choose: Choose) -> tuple[Tensor, Tensor, Tensor]:
        """[V, B, T, k] inputs give scores [B, T, classes], and the final variables as [B, T, V, k] and [B, T, V]."""
        exists = exists.to(inputs)
        stream = Stream(inputs, torch.ones_like(exists)[None], exists, causal)
        for layer in self.layers:
            spend()
            stream = layer(stream, choose)
        categorical, numerical = stream.categorical.movedim(0, 2), stream.numerical.movedim(0, 2)
        slopes = self.slopes * self.number_scale[:, None]
        return categorical.flatten(2) @ self.votes.flatten(0, 1) + numerical @ slopes, categorical, numerical

    def blocks(self) -> dict[str, Heads | Mlps]:
        """By their paths, in the order in which they write to the stream."""
        return {path: block for path, block in self.named_modules() if isinstance(block, Heads | Mlps)}

    def discretise(self) -> None:
        """Makes it a model to run with `Argmax`. Its readout is in integers, which double precision adds exactly."""
        self.cpu().double().requires_grad_(False)
        self.votes.mul_(SCORE_SCALE).round_()
        self.slopes.mul_(self.number_scale[:, None] * SCORE_SCALE).round_()
        self.number_scale.fill_(1)
        self.is_discretised = True
