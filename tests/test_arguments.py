import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import tprog
from tprog.rasp import to_program, tokens

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    yield tmp_path / "home"
    assert not Path("~").exists()


def test_a_tilde_in_a_path_is_the_home_folder_and_in_a_token_is_text(cli, home):
    tprog.compile(tokens, "~/same", vocabulary="~ ~/a", max_length=2)
    assert tprog.run(Path("~/same"), "~/a ~") == ["~/a", "~"]
    assert cli("run", "~/same", "~").out == "~\n"
    assert cli("export", "~/same", "--out=~/same.py").status == 0
    assert cli("run", "~/same.py:program", "~/a").out == "~/a\n"
    assert sorted(path.name for path in home.iterdir()) == ["same", "same.py"]


def test_numpys_numbers_are_settings_like_any_other(tmp_path):
    given = {"examples": 60, "seed": 1, "max_length": 5, "steps": 2, "data_seed": 3, "refine": False}
    runs = [
        tprog.learn("hist", shape=tprog.Shape(kind(1), 2, 1), **{name: kind(value) for name, value in given.items()})
        for kind in (lambda value: value, lambda value: np.array([value])[0])
    ]
    assert runs[0].program == runs[1].program
    assert json.dumps(runs[0].metrics["settings"]) == json.dumps(runs[1].metrics["settings"])


def test_numpys_numbers_are_taken_in_a_recipe_and_by_rasp(tmp_path):
    recipe = tprog.Recipe(steps=np.int64(2), population=np.int64(1), batch_size=np.int64(8))
    tprog.learn("hist", tmp_path / "run", recipe=recipe, examples=60, max_length=5, restarts=1, refine=False)
    tprog.compile(to_program(tokens, vocabulary=np.arange(2), max_length=np.int64(3)), tmp_path / "same")
    assert tprog.load(tmp_path / "same").max_length == 3


def test_a_public_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(tprog.baseline)) is tprog.baseline


def test_the_version_is_the_changelogs_latest(cli):
    changelog = (Path(__file__).parent.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    assert cli("--version").out == "tprog " + changelog.split("\n## ")[1].split()[0] + "\n"
