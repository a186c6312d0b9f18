from dataclasses import replace

import pytest
import torch

import tprog
from tprog.data.metrics import score_program
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.errors import TprogError
from tprog.gradient.cpu.engine import CpuEngine
from tprog.gradient.engine import BatchedEngine
from tprog.gradient.learner import OneHotTrainer, train_one_hot
from tprog.gradient.plan import Plan
from tprog.gradient.recipes import RECIPES
from tprog.gradient.settings import Shape
from tprog.progress import Monitor

SMALL = Shape(1, 2, 2)
BRIEF = replace(RECIPES["default"], steps=30, population=5, validations=3, refits_readout=False)


@pytest.fixture(scope="module")
def dataset():
    return draw_splits(size_task(TASKS["sort"]), 600).dataset


@pytest.fixture(params=["kernels", "batched"])
def engine(request, monkeypatch):
    """The batched engine is what a GPU runs."""
    if request.param == "batched":
        monkeypatch.setattr(
            OneHotTrainer, "cpu_engine", type("Batched", (BatchedEngine,), {"kernel": CpuEngine.kernel})
        )


def weights_of(dataset, plan, monitor=None):
    trained = train_one_hot(dataset, SMALL, plan, monitor or Monitor())
    return torch.cat([parameter.flatten() for parameter in trained.model.parameters()])


def test_the_paper_recipe_is_the_published_one():
    recipe = RECIPES["paper"]
    recipe = recipe.batched(16).sized(1e6, 16_000, most_models=99)
    assert (recipe.total_steps(16_000), recipe.batch_size, recipe.population) == (250 * 32, 512, 1)
    assert [recipe.rate_at(0), recipe.rate_at(1)] == pytest.approx([0.05, 0.05])
    assert [recipe.temperature(progress) for progress in (0, 0.5, 1)] == pytest.approx([3, 0.03**0.5, 0.01])


@pytest.mark.parametrize("population", [1, 5])
def test_a_seed_repeats_on_any_number_of_cores(dataset, population):
    plan = Plan(replace(RECIPES["paper"], epochs=4, population=population), seed=1)
    first = weights_of(dataset, plan)
    assert torch.equal(first, weights_of(dataset, replace(plan, threads=2)))
    assert not torch.equal(first, weights_of(dataset, replace(plan, seed=2)))


@pytest.mark.slow
@pytest.mark.parametrize("stop_at", [1, 22])
def test_a_resumed_run_equals_an_unbroken_one(dataset, tmp_path, stop_at, engine):
    plan = Plan(replace(BRIEF, steps=9), restarts=2, checkpoint=tmp_path / "checkpoint")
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
    assert score_program(trained.model.program(), dataset.validation).token_accuracy == trained.accuracy
    assert trained.accuracy == pytest.approx(scored[-1], abs=0.01)


def test_a_damaged_checkpoint_is_refused(dataset, tmp_path):
    (tmp_path / "population").write_bytes(b"cut")
    with pytest.raises(TprogError, match="damaged"):
        weights_of(dataset, Plan(BRIEF, checkpoint=tmp_path / "checkpoint"))


def test_training_leaves_pytorch_as_it_was(dataset, engine):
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


def spied_on(monkeypatch, change):
    """The sizes of the populations that take each block. `change` may spoil one's state, or raise."""
    sizes, advance = [], CpuEngine.advance

    def spy(self, state, block):
        sizes.append(len(state))
        return advance(self, change(state.clone(), block.first_step), block)

    monkeypatch.setattr(CpuEngine, "advance", spy)
    return sizes


@pytest.mark.slow
def test_a_population_shrinks_and_beats_its_first_model(dataset, monkeypatch):
    recipe = replace(BRIEF, steps=200, population=16, culls=((0.25, 1 / 4), (0.5, 1 / 8)), validations=4)
    alone = train_one_hot(dataset, SMALL, Plan(replace(recipe, population=1)), Monitor())
    sizes = spied_on(monkeypatch, lambda state, _: state)
    assert train_one_hot(dataset, SMALL, Plan(recipe), Monitor()).accuracy > alone.accuracy
    assert sizes == [16, 4, 2, 2]


@pytest.mark.parametrize(
    ("spoiled", "left"), [(slice(1), "goes on with the other 4"), (slice(None), "best model so far")]
)
def test_a_model_whose_loss_is_no_number_is_dropped(dataset, monkeypatch, spoiled, left):
    def spoil(state, step):
        state[spoiled, 0] *= torch.nan if step == 10 else 1
        return state

    said = []
    spied_on(monkeypatch, spoil)
    trained = train_one_hot(dataset, SMALL, Plan(replace(BRIEF, culls=())), Monitor(say=said.append))
    assert trained.finished and trained.accuracy > 0.2
    assert "no longer a number" in said[-1] and left in said[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 0}, "Use 1 or more"),
        ({"population": 10**6}, "the limit is 4,096"),
        ({"population": 4000, "shape": Shape(12, 64, 64)}, "smaller --population"),
        ({"population": 4, "method": "search"}, "trains nothing"),
    ],
)
def test_an_impossible_population_is_refused(options, message):
    with pytest.raises(TprogError, match=message):
        tprog.learn("hist", examples=100, **options)


@pytest.mark.parametrize("name", ["default", "thorough"])
def test_a_recipe_spends_its_budget_on_models_that_fit(name):
    small, large = (RECIPES[name].sized(products, 1000, most_models=6) for products in (1e5, 1e8))
    assert small.population == 6 > large.population
    assert small.steps > large.steps
    assert replace(RECIPES[name], steps=10**6).sized(1e5, 1000, most_models=6).population == 1
