"""Every public name is documented, and its example runs."""

import doctest
import inspect
import re

import pytest

import tprog
from tprog import rasp

PUBLIC = {f"tprog.{name}": getattr(tprog, name) for name in tprog.__all__}
PUBLIC |= {f"rasp.{name}": getattr(rasp, name) for name in rasp.__all__}
DOCUMENTED = {name: thing for name, thing in PUBLIC.items() if inspect.isfunction(thing) or inspect.isclass(thing)}
EXEMPLIFIED = DOCUMENTED | {
    f"library.{name}": function
    for name, function in inspect.getmembers(rasp.library, inspect.isfunction)
    if function.__module__ == rasp.library.__name__ and not name.startswith("_")
}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docstring_covers_arguments_and_result(name):
    thing = DOCUMENTED[name]
    text = inspect.getdoc(thing)
    if inspect.isfunction(thing):
        assert "\nReturns:" in text
    if inspect.isfunction(thing) or "__init__" in vars(thing):
        described = " ".join(re.findall(r"^    ([\w, *]+):", text.partition("\nArgs:")[2], re.MULTILINE))
        assert set(inspect.signature(thing).parameters) <= set(re.findall(r"\w+", described))


@pytest.mark.parametrize("name", EXEMPLIFIED)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    tests = doctest.DocTestFinder().find(EXEMPLIFIED[name], name, globs={"tprog": tprog, "rasp": rasp})
    results = [runner.run(test) for test in tests]
    assert sum(result.attempted for result in results) > 0
    assert not any(result.failed for result in results)
