import json
from dataclasses import replace
from random import Random

import pytest

import tprog
from tprog.gradient.recipes import RECIPES
from tprog.learning import learners

pytestmark = pytest.mark.slow


@pytest.fixture
def random_labels():
    random = Random(0)
    inputs = dict.fromkeys(tuple(random.choices("abcd", k=6)) for _ in range(70))
    return [(list(tokens), random.choices("xy", k=6)) for tokens in inputs]


def stages(result):
    return {point["stage"] for point in result.metrics["curve"]}


def test_an_exact_search_trains_nothing(cli, tmp_path):
    result = tprog.learn("reverse", tmp_path / "run", examples=200)
    assert (result.metrics["exact"], stages(result), result.program.max_length) == (True, {"search"}, None)
    front = json.loads(cli("pick", tmp_path / "run", "--json").out)
    assert front[0]["size"] < front[-1]["size"]
    smallest = tprog.pick(tmp_path / "run", 0, tmp_path / "smallest")
    assert smallest.program.description.startswith("Not exact.")
    assert tprog.verify(tmp_path / "smallest", quick=True).agree


def test_a_brief_allowance_all_goes_to_search(random_labels, monkeypatch):
    monkeypatch.setattr(learners, "_MOST_SEARCH_SECONDS", 0.3)
    result = tprog.learn(random_labels)
    assert "training" not in stages(result)
    assert not result.metrics["exact"]
    assert result.program.description.startswith("Not exact.")


def test_training_follows_a_search_that_is_not_exact(random_labels, monkeypatch, tmp_path):
    monkeypatch.setattr(learners, "_LEAST_SECONDS_TO_TRAIN", 0)
    monkeypatch.setattr(learners, "_SEARCH_SHARE", 0.001)
    monkeypatch.setitem(RECIPES, "default", replace(RECIPES["default"], steps=10, population=1))
    monkeypatch.setattr(learners, "_MOST_SEARCH_SECONDS", 2)
    result = tprog.learn(random_labels, tmp_path, threads=1)
    assert "training" in stages(result)
    assert not result.metrics["exact"]
    picked = next(point for point in result.metrics["front"] if point["picked"])
    assert picked["accuracy"] == result.metrics["validation"]["token_accuracy"]
    assert tprog.verify(tmp_path, quick=True).agree
