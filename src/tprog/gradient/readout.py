"""Fitting the readout again once the variables are discrete, which is a convex problem."""

import copy

import numpy as np
import torch
from torch import Tensor

from tprog.gradient.choices import Argmax
from tprog.gradient.encoding import Padded
from tprog.gradient.model import SCORE_SCALE
from tprog.gradient.one_hot import OneHotModel
from tprog.regression import Features, Regression

_PASSES = 20
_MOST_NUMBERS = 30_000_000  # in the features and scores of the positions that are used


def refit_readout(model: OneHotModel, examples: Padded) -> OneHotModel:
    """A copy of a discretised model, with its readout fitted to its own variables by logistic regression."""
    model = copy.deepcopy(model)
    votes, slopes = model.transformer.votes.numpy(), model.transformer.slopes.numpy()
    per_position = len(votes) * model.transformer.k + sum(slopes.shape)
    examples = examples[:: 1 + int((examples.targets >= 0).sum()) * per_position // _MOST_NUMBERS]
    parts = [_scored_positions(model, part) for _, part in examples.parts(model.transformer.width)]
    codes, numbers, targets = (torch.cat(tensors).numpy() for tensors in zip(*parts))

    # Centred numbers converge sooner. The first variable is all ones, so its slope absorbs the others' means.
    mean = np.append(0, numbers[:, 1:].mean(0))
    slopes[0] += mean @ slopes
    answers, ones = np.arange(len(targets)), np.ones(len(targets))
    terms = [Features.of(column, answers, ones, model.transformer.k) for column in codes.T]
    terms += [Features.of(0 * answers, answers, column, 1) for column in (numbers - mean).T]
    start = [rows.astype(float) / SCORE_SCALE for rows in (*votes, *slopes[:, None])]
    right = 1.0 * (targets[:, None] == np.arange(slopes.shape[1]))
    for rows, scores in zip((*votes, *slopes[:, None]), Regression(terms, start, right).fitted(_PASSES).scores):
        rows[:] = (scores * SCORE_SCALE).round()
    slopes[0] -= (mean @ slopes).round()
    return model


def _scored_positions(model: OneHotModel, examples: Padded) -> tuple[Tensor, Tensor, Tensor]:
    """Categorical codes [position, V], numbers [position, V] and targets [position]."""
    scored = examples.targets >= 0
    one_hots, numbers = (features[scored] for features in model.features(examples, Argmax()))
    return one_hots.unflatten(1, (-1, model.transformer.k)).argmax(-1), numbers, examples.targets[scored]
