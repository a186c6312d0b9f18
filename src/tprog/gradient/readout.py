"""Fitting the readout again once the variables are discrete, which is a convex problem."""

import copy

import numpy as np
import torch
from torch import Tensor

from tprog.budget import spend
from tprog.gradient.choices import Argmax
from tprog.gradient.encoding import Padded
from tprog.gradient.model import SCORE_SCALE
from tprog.gradient.one_hot import OneHotModel
from tprog.regression import Array, class_odds, fit_scores, fit_slopes

_PASSES = 20
_MOMENTUM = 0.85  # many variables are near copies of each other, and steps on one at a time would crawl
_RIDGE = 1e-7
_MOST_NUMBERS = 30_000_000  # in the features and scores of the positions that are used


def refit_readout(model: OneHotModel, examples: Padded) -> OneHotModel:
    """A copy of a discretised model, with its readout fitted to its own variables by logistic regression."""
    model = copy.deepcopy(model)
    votes, slopes = model.transformer.votes.numpy(), model.transformer.slopes.numpy()
    per_position = len(votes) * model.transformer.k + sum(slopes.shape)
    examples = examples[:: 1 + int((examples.targets >= 0).sum()) * per_position // _MOST_NUMBERS]
    parts = [_scored_positions(model, part) for _, part in examples.parts(model.transformer.width)]
    codes, numbers, targets = (torch.cat(tensors).numpy() for tensors in zip(*parts))

    # The fit needs numbers from -1 to 1. The first variable is all ones, so its slope absorbs the others' means.
    mean = np.append(0, numbers[:, 1:].mean(0))
    spread = np.abs(numbers - mean).max(0).clip(min=1)
    slopes[0] += mean @ slopes
    start = votes / SCORE_SCALE, slopes * spread[:, None] / SCORE_SCALE
    scores, scaled = _fit(codes.T.copy(), ((numbers - mean) / spread).T, targets, *start)
    votes[:], slopes[:] = (scores * SCORE_SCALE).round(), (scaled / spread[:, None] * SCORE_SCALE).round()
    slopes[0] -= (mean @ slopes).round()
    return model


def _scored_positions(model: OneHotModel, examples: Padded) -> tuple[Tensor, Tensor, Tensor]:
    """Categorical codes [position, V], numbers [position, V] and targets [position]."""
    scored = examples.targets >= 0
    one_hots, numbers = (features[scored] for features in model.features(examples, Argmax()))
    return one_hots.unflatten(1, (-1, model.transformer.k)).argmax(-1).int(), numbers, examples.targets[scored]


def _fit(codes: Array, numbers: Array, targets: Array, scores: Array, slopes: Array) -> tuple[Array, Array]:
    """Better `scores` [V, k, classes] and `slopes` [V, classes], for `codes` and `numbers` [V, position]."""
    distinct, inverses = zip(*(np.unique(row, return_inverse=True) for row in numbers))
    levels = np.array([np.resize(row, max(map(len, distinct))) for row in distinct])  # [V, distinct number]
    level_codes, newest_first = np.array(inverses, np.int32), np.arange(len(scores))[::-1].copy()
    weights, last_scores, last_slopes = np.full(len(targets), 1 / len(targets)), scores, slopes
    for _ in range(_PASSES):
        spend()
        scores, last_scores = scores + _MOMENTUM * (scores - last_scores), scores
        slopes, last_slopes = slopes + _MOMENTUM * (slopes - last_slopes), slopes
        odds = _odds(codes, scores) * _odds(level_codes, levels[:, :, None] * slopes[:, None])
        fit_scores(codes, scores, newest_first, targets, weights, odds, _RIDGE, 0.0)
        fit_slopes(level_codes, levels, slopes, targets, weights, odds, _RIDGE)
    return scores, slopes


def _odds(codes: Array, scores: Array) -> Array:
    odds = np.empty((codes.shape[1], scores.shape[2]))
    class_odds(codes, np.exp(scores - scores.mean(2, keepdims=True)), odds)
    return odds
