"""Every public name keeps working, is documented, and has an example that runs."""

import doctest
import inspect
import re
from pathlib import Path

import pytest
from interface import current_interface, public_names

import tprog
from tprog import rasp

RELEASED = sorted((Path(__file__).parent / "stored").glob("interface-*.txt"))
RESPELLED = {"$ tprog learn --restarts default=1", "tprog.learn(restarts=1)"}  # as None, which is 1 in their recipes
RESPELLED |= {  # as None too, which is what the command made of False
    f"$ tprog {name} --keep-labels default=False" for name in ("learn", "baseline", "evaluate", "run")
}
EXEMPLIFIED = {
    name: thing for name, thing in public_names().items() if inspect.isfunction(thing) or inspect.isclass(thing)
}
DOCUMENTED = {name: thing for name, thing in EXEMPLIFIED.items() if not name.startswith("library.")}


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_every_documented_name_argument_and_flag_remains(path):
    assert set(path.read_text(encoding="utf-8").splitlines()) - current_interface() <= RESPELLED


@pytest.mark.parametrize("name", DOCUMENTED)
def test_the_docstring_covers_arguments_and_result(name):
    thing = DOCUMENTED[name]
    text = inspect.getdoc(thing)
    if inspect.isfunction(thing):
        assert "\nReturns:" in text
    if inspect.isfunction(thing) or "__init__" in vars(thing):
        described = " ".join(re.findall(r"^    ([\w, *]+):", text.partition("\nArgs:")[2], re.MULTILINE))
        assert {name for name in inspect.signature(thing).parameters if name[0] != "_"} <= set(
            re.findall(r"\w+", described)
        )


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name[0] == "t")) for name in EXEMPLIFIED]
)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    tests = doctest.DocTestFinder().find(EXEMPLIFIED[name], name, globs={"tprog": tprog, "rasp": rasp})
    results = [runner.run(test) for test in tests]
    assert sum(result.attempted for result in results) > 0 or name == "tprog.convert"  # it needs the authors' files
    assert not any(result.failed for result in results)
