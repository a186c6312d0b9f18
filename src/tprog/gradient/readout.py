"""Fitting the readout again once the variables are discrete, which is a convex problem."""

import copy

import torch
from torch import Tensor, nn

from tprog.gradient.choices import Argmax
from tprog.gradient.encoding import Encoded
from tprog.gradient.model import SCORE_SCALE
from tprog.gradient.one_hot import OneHotModel
from tprog.training.devices import single_threaded_workers

_ITERATIONS = 60
_MOST_NUMBERS = 30_000_000  # in the features and scores of the positions that are used
_LEAST_SPREAD = 0.3


def refit_readout(model: OneHotModel, examples: Encoded) -> OneHotModel:
    """A copy of a discretised model."""
    model = copy.deepcopy(model)
    votes, slopes = model.transformer.votes, model.transformer.slopes
    weights = torch.cat([votes.flatten(0, 1), slopes]).float() / SCORE_SCALE
    stride = 1 + int((examples.targets >= 0).sum()) * sum(weights.shape) // _MOST_NUMBERS
    with single_threaded_workers(1) as worker:
        weights, bias = worker.submit(_fit, *_scored_features(model, examples[::stride]), weights).result()
    votes.copy_((weights[: -len(slopes)] * SCORE_SCALE).round().view_as(votes))
    weights[-len(slopes)] += bias  # the first numerical variable is all ones
    slopes.copy_((weights[-len(slopes) :] * SCORE_SCALE).round())
    return model


def _scored_features(model: OneHotModel, examples: Encoded) -> tuple[Tensor, Tensor]:
    features = [
        torch.cat(model.features(part, Argmax()), -1)[part.targets >= 0].float() for _, part in examples.parts()
    ]
    return torch.cat(features), examples.targets[examples.targets >= 0].long()


def _fit(features: Tensor, targets: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Logistic regression from the given weights, on standardised features, where it converges far sooner."""
    mean, spread = features.mean(0), features.std(0, correction=0).clamp(min=_LEAST_SPREAD)
    features = features.sub_(mean).div_(spread).T.contiguous()  # twice as quick with positions last
    bias, scaled = (mean @ weights).requires_grad_(), (weights * spread[:, None]).requires_grad_()
    optimiser = torch.optim.LBFGS([scaled, bias], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = nn.functional.cross_entropy(torch.addmm(bias[:, None], scaled.T, features)[None], targets[None])
        value.backward()
        return value

    optimiser.step(loss)
    weights = scaled.detach() / spread[:, None]
    return weights, bias.detach() - mean @ weights
