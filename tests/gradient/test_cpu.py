from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from numba import njit

from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.gradient.choices import Gumbel
from tprog.gradient.cpu import kernels, passes
from tprog.gradient.cpu.lanes import exp, in_lanes, log
from tprog.gradient.cpu.passes import fused_scores
from tprog.gradient.encoding import cross_entropy
from tprog.gradient.learner import OneHotObjective
from tprog.gradient.one_hot import Blueprint
from tprog.gradient.settings import RECIPES, Shape


def random_case(seed):
    random = Random(seed)
    task = replace(TASKS[random.choice(["sort", "hist", "rle", "most-freq"])], causal=seed % 3 == 0)
    dataset = draw_splits(size_task(task, random.randint(6, 11), random.randint(5, 9)), 80, seed).dataset
    heads, mlps = random.choice([(0, 2), (1, 0), (3, 1), (4, 2), (5, 3)])
    shape = Shape(random.randint(1, 3), heads, mlps, random.randint(0, heads), random.randint(0, mlps))
    objective = OneHotObjective(dataset, Blueprint.of(dataset, shape, RECIPES["paper" if seed % 2 else "default"]))
    torch.manual_seed(seed)
    rows = torch.randperm(len(dataset.train))[: random.choice([1, 16, 37])]
    model = objective.build()
    for parameter in model.parameters():  # some units start exactly at the ReLU's bend, where rounding decides
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model, objective.train[rows], task.causal


@pytest.mark.parametrize("seed", range(24))
def test_scores_and_gradients_are_those_of_the_pytorch_model(seed):
    model, batch, causal = random_case(seed)

    def differentiate(forward):
        scores = forward(Gumbel(0.9, torch.Generator(), torch.Generator(), 0, 0))
        loss = cross_entropy(scores, batch.targets)
        return scores[batch.exists], *torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)

    wanted = differentiate(lambda choose: model(batch, choose))
    got = differentiate(lambda choose: fused_scores(model.transformer, batch, causal, choose))
    for name, fused, plain in zip(["scores", *dict(model.named_parameters())], got, wanted, strict=True):
        assert (fused - plain).norm() <= 1e-6 + 2e-3 * plain.norm(), name


@pytest.mark.parametrize("seed", range(6))
def test_attention_in_spans_gives_the_same_bits(seed, monkeypatch):
    model, batch, causal = random_case(seed)

    def gradients():
        choose = Gumbel(0.9, torch.Generator().manual_seed(1), torch.Generator().manual_seed(2), 1, 1)
        loss = cross_entropy(fused_scores(model.transformer, batch, causal, choose), batch.targets)
        return torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)

    whole = gradients()
    monkeypatch.setattr(passes, "_PRODUCTS_PER_CALL", 500)
    assert all(map(torch.equal, gradients(), whole))


def test_cold_samples_follow_the_softmax_of_their_logits():
    chances = np.array([0.6, 0.3, 0.09, 0.01], np.float32)
    logits = np.repeat(np.log(chances)[None, :, None], 160_000, 2)
    kernels.sample(logits, (2**32 - 1000, 1.0, 0.01))
    np.testing.assert_allclose(logits[0].mean(1), chances, atol=0.004)
    for gap in (1, 16):  # the next example, and the next position
        assert abs(np.corrcoef(logits[0, 0, gap:], logits[0, 0, :-gap])[0, 1]) < 0.01


def test_exp_and_log_are_close_to_numpys():
    @njit
    def apply(logarithms, powers):
        x, y = in_lanes(logarithms), in_lanes(powers)
        for n in range(len(x)):
            x[n], y[n] = exp(x[n]), log(y[n])

    logarithms, powers = np.linspace(-79, 0, 1600, dtype=np.float32), np.geomspace(1e-30, 1e30, 1600, dtype=np.float32)
    wanted = np.exp(logarithms), np.log(powers)
    apply(logarithms, powers)
    np.testing.assert_allclose(logarithms, wanted[0], rtol=1e-5)
    np.testing.assert_allclose(powers, wanted[1], rtol=1e-6, atol=1e-6)
