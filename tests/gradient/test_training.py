from dataclasses import replace

import pytest
import torch

from tprog.data.metrics import score_program
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.errors import TprogError
from tprog.gradient.learner import train_one_hot
from tprog.gradient.settings import RECIPES, Shape
from tprog.gradient.trainer import Plan
from tprog.progress import Monitor

SMALL = Shape(1, 2, 2)
BRIEF = replace(RECIPES["default"], steps=30, validations=3, refits_readout=False)


@pytest.fixture(scope="module")
def dataset():
    return draw_splits(size_task(TASKS["sort"]), 600).dataset


def weights_of(dataset, plan, monitor=None):
    trained = train_one_hot(dataset, SMALL, plan, monitor or Monitor())
    return torch.cat([parameter.flatten() for parameter in trained.model.parameters()])


def test_the_paper_recipe_is_the_published_one():
    recipe = RECIPES["paper"]
    assert (recipe.total_steps(16_000), recipe.for_size(16).batch_size, recipe.auditions) == (250 * 32, 512, 1)
    assert recipe.rate_at(0) == recipe.rate_at(1) == 0.05
    assert [recipe.temperature(progress) for progress in (0, 0.5, 1)] == pytest.approx([3, 0.03**0.5, 0.01])


def test_a_seed_repeats_on_any_number_of_cores(dataset):
    plan = Plan(replace(RECIPES["paper"], epochs=4), seed=1)
    first = weights_of(dataset, plan)
    assert torch.equal(first, weights_of(dataset, replace(plan, threads=2)))
    assert not torch.equal(first, weights_of(dataset, replace(plan, seed=2)))


@pytest.mark.parametrize("stop_at", [1, 4, 6, 22, 42, 45, 64])
def test_a_resumed_run_equals_an_unbroken_one(dataset, tmp_path, stop_at):
    plan = Plan(BRIEF, restarts=2, checkpoint=tmp_path / "checkpoint")
    monitor = Monitor(report=lambda update: update.step >= stop_at and monitor.interrupted.set())
    assert not train_one_hot(dataset, SMALL, plan, monitor).finished
    steps = []
    resumed = weights_of(dataset, plan, Monitor(report=lambda update: steps.append(update.step)))
    assert min(steps) > stop_at
    assert torch.equal(resumed, weights_of(dataset, replace(plan, checkpoint=None)))


def test_the_best_discrete_model_is_kept(dataset):
    seen = []
    trained = train_one_hot(dataset, SMALL, Plan(BRIEF, restarts=3), Monitor(report=lambda u: seen.append(u.accuracy)))
    scored = [accuracy for accuracy in seen if accuracy is not None]
    assert scored == sorted(scored)
    assert score_program(trained.model.program(), dataset.validation).token_accuracy == scored[-1]


def test_a_damaged_checkpoint_is_refused(dataset, tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"cut")
    with pytest.raises(TprogError, match="damaged"):
        weights_of(dataset, Plan(BRIEF, checkpoint=tmp_path / "checkpoint"))


def test_training_leaves_pytorch_as_it_was(dataset):
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    weights_of(dataset, Plan(BRIEF, threads=2))
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


def test_refitting_improves_the_readout_and_changes_no_operation(dataset):
    plain, refitted = (
        train_one_hot(dataset, SMALL, Plan(replace(BRIEF, refits_readout=refit)), Monitor()) for refit in (False, True)
    )
    assert refitted.model.program().operations == plain.model.program().operations
    assert score_program(refitted.model.program(), dataset.validation).token_accuracy == refitted.accuracy
    assert refitted.accuracy > plain.accuracy
