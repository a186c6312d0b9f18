"""The constrained transformer: layers over a disentangled residual stream, and a linear readout."""

import copy
from typing import Self, cast

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.gradient.choices import Choose
from tprog.gradient.layers import Heads, Mlps, Stream, random_parameter
from tprog.gradient.settings import Shape

SCORE_SCALE = 1000  # a discretised readout counts in thousandths of a logit
_SLOPE_SCALE = 0.5


class Layer(nn.Module):
    """Heads, then MLPs that can also read them. `variables` counts the categorical and numerical ones before it."""

    def __init__(self, variables: tuple[int, int], shape: Shape, k: int, published: bool) -> None:
        super().__init__()
        self.heads = Heads(*shape.head_split, variables, k, published) if shape.heads else None
        categorical, numerical = variables[0] + shape.head_split[0], variables[1] + shape.head_split[1]
        self.mlps = nn.ModuleDict()
        for kind, count, inputs in zip(("categorical", "numerical"), shape.mlp_split, (categorical, numerical)):
            if count:
                self.mlps[kind] = Mlps(count, inputs, k, published, numerical=kind == "numerical")
        self.variables_after = (categorical + shape.mlps, numerical)

    def forward(self, stream: Stream, choose: Choose) -> Stream:
        if self.heads is not None:
            stream = self.heads(stream, choose)
        return stream.extended([mlps(stream, choose) for mlps in self.mlps.values()], [])


class ConstrainedTransformer(nn.Module):
    """From `inputs` categorical variables, and a numerical one of all ones, to class scores at each position.

    The readout is `votes` [V, k, classes] for categorical variables and `slopes` [V, classes] for numerical ones.
    """

    number_scale: Tensor
    is_discretised = False

    def __init__(self, inputs: int, k: int, classes: int, shape: Shape, published: bool) -> None:
        super().__init__()
        self.k = k
        self.layers = nn.ModuleList()
        variables = (inputs, 1)
        for _ in range(shape.layers):
            self.layers.append(layer := Layer(variables, shape, k, published))
            variables = layer.variables_after
        self.width = variables[0] * k  # of the final stream
        self.votes = random_parameter(variables[0], k, classes, scale=classes)
        self.slopes = random_parameter(variables[1], classes, scale=classes)
        self.register_buffer("number_scale", torch.ones(variables[1]))
        if not published:
            if shape.mlp_split[1]:
                # Only the readout reads the last layer's MLPs, and it does best if each count keeps a value of its own.
                cast(Mlps, layer.mlps["numerical"]).network.start_as_identity(k)
            self.number_scale[1:] = _SLOPE_SCALE

    def forward(self, inputs: Tensor, exists: Tensor, causal: bool, choose: Choose) -> Tensor:
        """[V, B, T, k] inputs give [B, T, classes]."""
        return self.read_out(*self.features(inputs, exists, causal, choose))

    def features(self, inputs: Tensor, exists: Tensor, causal: bool, choose: Choose) -> tuple[Tensor, Tensor]:
        """The final stream: categorical variables as [B, T, V·k], and numerical ones as [B, T, V]."""
        stream = Stream(inputs, torch.ones_like(exists)[None], exists, causal)
        for layer in self.layers:
            spend()
            stream = layer(stream, choose)
        return stream.categorical.permute(1, 2, 0, 3).flatten(2), stream.numerical.permute(1, 2, 0)

    def read_out(self, categorical: Tensor, numerical: Tensor) -> Tensor:
        return categorical @ self.votes.flatten(0, 1) + numerical @ (self.slopes * self.number_scale[:, None])

    @torch.no_grad()
    def discretised(self) -> Self:
        """A copy to run with `Argmax`. Its readout is in integers, which double precision adds exactly."""
        model = copy.deepcopy(self).cpu().double().requires_grad_(False)
        model.votes.mul_(SCORE_SCALE).round_()
        model.slopes.mul_(model.number_scale[:, None] * SCORE_SCALE).round_()
        model.number_scale.fill_(1)
        model.is_discretised = True
        return model

    @torch.no_grad()
    def trainable(self) -> Self:
        """A copy of a discretised model whose scores are logits again."""
        model = copy.deepcopy(self).float()
        model.votes.div_(SCORE_SCALE)
        model.slopes.div_(SCORE_SCALE)
        model.is_discretised = False
        return model.requires_grad_(True)
