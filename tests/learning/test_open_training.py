"""The numbers of training can be set, and its models can be had."""

import pytest
import torch

import tprog
from tprog import Recipe

TINY = {"examples": 60, "steps": 4, "population": 1, "refine": False, "shape": tprog.Shape(1, 2, 1)}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--learning-rate -0.1", "--learning-rate is -0.1"),
        ("--learning-rate nan", "--learning-rate is nan"),
        ("--batch-size 0", "--batch-size is 0"),
        ("--start-temperature 0", "--start-temperature is 0"),
        ("--end-temperature inf", "--end-temperature is inf"),
        ("--min-length 0", "--min-length is 0"),
        ("--min-length 7", "at most 6 tokens"),
        ("--recipe short --layers 2", "has slots"),
        ("--method search --batch-size 8", "trains nothing"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_by_name(cli, tmp_path, flags, message):
    outcome = cli("learn", "sort", "--out", tmp_path / "run", *flags.split())
    assert outcome.status == 2 and message in outcome.err


@pytest.mark.parametrize(
    "changes",
    [
        *({"learning_rates": 0.1}, {"temperatures": ((0, -1),)}, {"temperatures": ()}, {"beta2": 1}, {"slot": 2}),
        *({"batch_size": 0}, {"batch_size": None}, {"culls": ((0.5, 0),)}, {"decays": 0.1}, {"decays": ((0, 0.1),)}),
    ],
)
def test_so_is_a_field_of_a_recipe(changes):
    with pytest.raises(tprog.TprogError, match=next(iter(changes))):
        Recipe.named("default", **changes)


@pytest.mark.parametrize("name", ["default", "paper", "short"])
def test_flags_replace_the_ends_of_a_schedule(name):
    recipe = Recipe.named(name).with_flags(0.3, 100, 2.0, 0.5)
    assert (recipe.rate_at(0), recipe.temperature(0), recipe.temperature(1)) == pytest.approx((0.3, 2.0, 0.5))
    assert 0.5 < recipe.temperature(0.5) < 2 and recipe.batched(512).batch_size == 100


def test_no_number_given_to_a_recipe_is_ignored():
    assert Recipe.named("short", epochs=3).total_steps(40) == 30
    with pytest.raises(tprog.TprogError, match="temperatures"):
        Recipe.named("short").with_flags(start_temperature=0)
    with pytest.raises(tprog.TprogError, match="no recipe"):
        tprog.learn("hist", recipe=None)


def test_a_model_encodes_the_pairs_that_it_was_built_from_and_cuts_no_output():
    pairs = [("a b", "b a"), ("b b c", "c b b"), ("c", "c")]
    model = tprog.build_model(pairs, "short")
    batch = model.encode(pairs)
    assert batch.targets[1].tolist() == [-1, 2, 1, 1]
    for mistake, message in [
        (lambda: model.encode([("a", "a b c")]), "no room"),
        (lambda: model.encode([]), "list of pairs"),
        (lambda: model.encode(["ab"]), "list of pairs"),
        (lambda: model(["a", "b"]), "takes a batch"),
        (lambda: model(batch, 0), "temperature is 0"),
    ]:
        with pytest.raises(tprog.TprogError, match=message):
            mistake()


def test_min_length_bounds_drawn_inputs_and_data():
    assert {len(tokens) for tokens, _ in tprog.draw_examples("dyck1", 200, min_length=13)} == {13, 14, 15}
    assert tprog.build_model(tprog.draw_examples("parity", 60), "short").blueprint.layout.gives_label


@pytest.mark.slow
def test_the_flags_reach_the_training_and_the_callback_sees_it(tmp_path):
    updates, pairs = [], tprog.draw_examples("hist", 200)
    flags = {"learning_rate": 0.5, "batch_size": 7, "start_temperature": 2.0, "end_temperature": 0.25, "min_length": 5}
    result = tprog.learn(pairs, callback=lambda update: updates.append((update, update.model())), **TINY, **flags)
    assert result.program.checked.shortest == 5 and updates[-1][0].temperature == pytest.approx(0.25)
    assert isinstance(updates[0][1], torch.nn.Module)
    for name in ("learning_rate", "batch_size", "start_temperature"):
        other = tprog.learn(pairs, **TINY, **flags | {name: 3})
        assert not torch.equal(*(run.model.transformer.layers[0].heads.predicates for run in (other, result)))


@pytest.mark.slow
def test_a_run_with_its_own_recipe_resumes_and_gives_its_model_back(tmp_path):
    recipe = Recipe.named("paper", learning_rates=((0, 0.1), (1, 0.01)))
    tprog.learn("hist", tmp_path, recipe=recipe, time_limit=1e-9, **TINY)
    with pytest.raises(tprog.TprogError, match="was started with recipe"):
        tprog.learn("hist", tmp_path, recipe="paper", as_published=False, resume=True, **TINY)
    result, model = tprog.learn("hist", tmp_path, recipe=recipe, resume=True, **TINY), tprog.load_model(tmp_path)
    pairs = tprog.draw_examples("hist", 60)
    assert model.program().output_slots([x for x, _ in pairs]) == result.program.output_slots([x for x, _ in pairs])
    model.train()(model.encode(pairs[:4])).sum().backward()
    assert model.transformer.votes.grad.abs().sum() > 0
    with pytest.raises(tprog.TprogError, match="no trained model"):
        tprog.load_model(tprog.learn("hist", examples=60))


@pytest.mark.slow
@pytest.mark.parametrize("model_of", [{"recipe": "short", "kinds": ["count"]}, {"shape": tprog.Shape(1, 2, 2)}])
def test_a_model_learns_in_a_loop_of_ones_own(model_of):
    pairs = tprog.draw_examples("hist", 64, max_length=5)
    model = tprog.build_model(pairs, seed=2, **model_of)
    batch, optimiser = model.encode(pairs), torch.optim.Adam(model.parameters(), 0.1)
    torch.manual_seed(0)
    for _ in range(80):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(batch, 0.5).mT, batch.targets, ignore_index=-1).backward()
        optimiser.step()
    accuracy = tprog.evaluate(model.program(), pairs)["token_accuracy"]
    assert accuracy > 0.9
    assert (model.eval()(batch).argmax(-1) == batch.targets).sum() / (batch.targets >= 0).sum() == pytest.approx(
        accuracy
    )
