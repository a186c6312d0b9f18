import importlib

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def briefly(monkeypatch):
    """Leaves behaviour a few seconds of counted work, which is the same on a busy machine."""
    steps = importlib.import_module("tprog.decompiler.study")
    monkeypatch.setattr(steps, "_BEHAVIOUR_SECONDS", 5)
    monkeypatch.setattr(steps, "_MOST_FUZZING_SECONDS", 0.2)
    monkeypatch.setattr("tprog.decompiler.behaviour.rules._MOST_FUZZING_SECONDS", 0.2)
    return steps
