import importlib

import pytest


@pytest.fixture(autouse=True)
def ready(tmp_path, monkeypatch):
    """The first import compiles the search, which would use up these tests' time limits."""
    importlib.import_module("tprog.search.search")
    monkeypatch.chdir(tmp_path)
