"""Both engines take the steps that PyTorch's own autograd and AdamW would take on the plain model."""

import itertools
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from numba import njit
from torch.utils._python_dispatch import TorchDispatchMode

from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.gradient.choices import Gumbel
from tprog.gradient.cpu.engine import CpuEngine
from tprog.gradient.cpu.lanes import LANES, exp, log
from tprog.gradient.cpu.matrices import lanes_in, shaped
from tprog.gradient.cpu.operations import sample
from tprog.gradient.engine import NO_EXAMPLE, BatchedEngine, Block, cross_entropy
from tprog.gradient.learner import prepare
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.gradient.plan import BETA1, Plan
from tprog.gradient.recipes import RECIPES
from tprog.gradient.settings import Shape
from tprog.training.devices import Device, single_threaded_workers

TEMPERATURE, RATE, BATCH = 0.9, 0.01, 160
PLAN = Plan(replace(RECIPES["default"], batch_size=BATCH))


def random_case(seed):
    random = Random(seed)
    task = replace(TASKS[random.choice(["sort", "hist", "rle", "most-freq"])], causal=seed % 3 == 0)
    dataset = draw_splits(size_task(task, random.randint(6, 11), random.randint(6, 9)), 200, seed).dataset
    heads, mlps = random.choice([(0, 2), (1, 0), (3, 1), (4, 2), (5, 3)])
    shape = Shape(random.randint(1, 3), heads, mlps, random.randint(0, heads), random.randint(0, mlps))
    setup = prepare(dataset, Blueprint.of(dataset, shape, RECIPES["paper" if seed % 2 else "default"]), 1)
    torch.manual_seed(seed)
    models = [OneHotModel(setup.model.blueprint) for _ in range(3)]
    for parameter in itertools.chain(*(model.parameters() for model in models)):
        parameter.data += 0.05 * torch.randn_like(
            parameter
        )  # some units start at the ReLU's bend, where rounding decides
    state = torch.zeros(len(models), 3, setup.model.flat.size)
    state[:, 0] = torch.stack([model.weights() for model in models])
    return setup, models, state, torch.randperm(len(dataset.train))[: random.choice([1, 16, 37, 150])].sort().values


def one_step(rows, noise=0.0, seeds=(0, 1, 2)):
    padded = torch.cat([rows, torch.full((BATCH - len(rows),), NO_EXAMPLE)])
    schedule = TEMPERATURE, noise, noise, RATE, 1 / (1 - BETA1), 1 / (1 - PLAN.recipe.beta2)
    return Block(0, padded[None], torch.tensor([schedule], dtype=torch.double), seeds, bool)


@pytest.fixture(params=["kernels", "batched"])
def engine_for(request):
    with single_threaded_workers(2) as pool:
        kind = CpuEngine if request.param == "kernels" else BatchedEngine
        yield lambda setup: kind(setup, replace(PLAN, pool=pool, threads=2))


@pytest.mark.parametrize("seed", range(12))
def test_a_step_is_that_of_the_pytorch_model(seed, engine_for):
    setup, models, state, rows = random_case(seed)
    after, losses = (engine := engine_for(setup)).advance(state, one_step(rows))
    batch = setup.train[rows]
    for model, before, (weights, moment, _), reported in zip(models, state[:, 0], after, losses, strict=True):
        loss = cross_entropy(model(batch, Gumbel(TEMPERATURE, 0, 0)), batch.targets).mean()
        gradients = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
        assert float(reported) == pytest.approx(loss.item(), rel=1e-3)
        for (name, got), wanted in zip(setup.model.flat.split(moment / (1 - BETA1)).items(), gradients, strict=True):
            assert (got - wanted).norm() <= 1e-5 + 3e-3 * wanted.norm(), name
        gradient = torch.cat([part.flatten() for part in gradients])
        moved, clear = RATE * (engine.rate_factors * gradient.sign() + engine.decays * before), gradient.abs() > 1e-3
        torch.testing.assert_close((before - weights)[clear], moved[clear], atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_accuracies_are_those_of_the_discretised_models(seed, engine_for):
    setup, models, state, _ = random_case(seed)
    wanted = [model.discretised().accuracy(setup.train) for model in models]
    assert engine_for(setup).accuracies(state[:, 0], setup.train) == pytest.approx(wanted, abs=0.01)


def test_each_model_has_noise_of_its_own_which_its_seed_repeats(engine_for):
    setup, _, state, rows = random_case(4)
    state, engine = state[[0, 0, 0]], engine_for(setup)
    first, again, other = (engine.advance(state, one_step(rows, 1.0, range(n, n + 3)))[1] for n in (1, 1, 4))
    assert first.tolist() == again.tolist()
    assert len({*first.tolist(), *other.tolist()}) == 6


@pytest.mark.parametrize("seed", [4, 9])
def test_a_batched_step_could_be_captured_in_a_graph(seed):
    """The meta device has no values to wait for, and this refuses any tensor that comes from the host."""

    class OnDeviceOnly(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            tensors = [each for each in torch.utils._pytree.tree_leaves(arguments) if isinstance(each, torch.Tensor)]
            devices.update(tensor.device.type for tensor in tensors)
            return function(*arguments, **keywords or {})

    setup, _, state, rows = random_case(seed)
    block, devices, engine = one_step(rows), set(), BatchedEngine(setup, replace(PLAN, device=Device("meta")))
    inputs = [tensor.to("meta") for tensor in (state, block.rows[0], block.schedule[0].float(), torch.zeros(3))]
    engine.step(*inputs)  # as the runs before a capture do, this fills the caches
    with OnDeviceOnly():
        engine.step(*inputs)
    assert devices == {"meta"}


@pytest.mark.parametrize("seed", [1, 4, 6])
def test_a_workspace_that_forgets_gives_the_same_step_in_fewer_rows(seed, monkeypatch):
    setup, _, state, rows = random_case(seed)
    with single_threaded_workers(1) as pool:
        roomy = CpuEngine(setup, replace(PLAN, pool=pool))
        monkeypatch.setattr("tprog.gradient.cpu.engine._ROOMY_SPACE", 0)
        engines = roomy, CpuEngine(setup, replace(PLAN, pool=pool))
        steps = [engine.advance(state, one_step(rows, noise=1.0)) for engine in engines]
    torch.testing.assert_close(*steps, rtol=0, atol=0)
    assert engines[1]._spaces[0].size < engines[0]._spaces[0].size


def test_plain_steps_stand_in_for_a_capture_that_fails(monkeypatch):
    def fail(*_):
        tried.append(True)
        raise RuntimeError("CUDA error: operation not permitted when stream is capturing")

    class Cuda(Device):
        """The CPU, which passes for a GPU."""

        type = "cuda"

    setup, _, state, rows = random_case(4)
    monkeypatch.setattr("tprog.gradient.engine._captured", fail)
    tried, engines = [], (BatchedEngine(setup, replace(PLAN, device=device)) for device in (Cuda(), Device()))
    torch.testing.assert_close(*(engine.advance(state, one_step(rows)) for engine in engines))
    assert tried == [True]


@pytest.mark.slow
def test_cold_samples_follow_the_softmax_of_their_logits():
    @njit
    def draw(logits):
        matrix = shaped(lanes_in(logits), 0, len(logits), logits.shape[1] // LANES)
        for n in range(matrix.width):
            sample(matrix, n, (0, 1.0, 0.01), n)

    chances = np.array([0.6, 0.3, 0.09, 0.01], np.float32)
    logits = np.repeat(np.log(chances)[:, None], 160_000, 1)
    draw(logits)
    np.testing.assert_allclose(logits.mean(1), chances, atol=0.01)
    for gap in (1, 16):  # the next example, and the next position
        assert abs(np.corrcoef(logits[0, gap:], logits[0, :-gap])[0, 1]) < 0.03


@pytest.mark.slow
def test_exp_and_log_are_close_to_numpys():
    @njit
    def apply(logarithms, powers):
        x, y = lanes_in(logarithms), lanes_in(powers)
        for n in range(len(powers) // LANES):
            x[n, 0], y[n, 0] = exp(x[n, 0]), log(y[n, 0])

    logarithms, powers = np.linspace(-79, 0, 1600, dtype=np.float32), np.geomspace(1e-30, 1e30, 1600, dtype=np.float32)
    wanted = np.exp(logarithms), np.log(powers)
    apply(logarithms, powers)
    np.testing.assert_allclose(logarithms, wanted[0], rtol=1e-5)
    np.testing.assert_allclose(powers, wanted[1], rtol=1e-6, atol=1e-6)


def test_a_stop_is_remembered_until_the_block_ends(monkeypatch):
    """The third model starts after the stop, once the threads are done with the other two."""
    setup, _, state, _ = random_case(0)
    one = one_step(torch.arange(150))
    answers = iter([True])
    block = Block(0, one.rows.repeat(20, 1), one.schedule.repeat(20, 1), one.seeds, lambda: next(answers, False))
    monkeypatch.setattr("tprog.gradient.cpu.engine._POLL_SECONDS", 0)
    with single_threaded_workers(2) as pool:
        assert CpuEngine(setup, replace(PLAN, pool=pool, threads=2)).advance(state, block) is None
