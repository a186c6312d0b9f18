"""`prove` and `evaluate` on users' files, and what a report shows once those change."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import tprog
from tprog.rasp import library, to_program, tokens, where
from tprog.store.program_json import save_program

pytestmark = pytest.mark.slow

HELPER = """
from pathlib import Path
from tprog.rasp import library
spec = library.TASKS[Path(__file__).with_name("rule.txt").read_text()]()
"""


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return tprog.learn("hist", tmp_path_factory.mktemp("learned") / "run", examples=100).folder


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(learned):
    return Path(shutil.copytree(learned, "run"))


def is_shown(run):
    return "Proved, by" in tprog.report(run).read_text(encoding="utf-8")


def test_the_report_shows_a_proof_only_while_all_that_it_rests_on_is_unchanged(cli, run):
    files = {"spec.py": "from helper import spec\n", "helper.py": HELPER, "rule.txt": "hist"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert [cli("prove", run, other, "--max-length", 3).status for other in ("spec.py:spec", "sort")] == [0, 1]
    for file in map(Path, files):
        file.write_bytes(b"x = 1\n" + (before := file.read_bytes()))
        assert not is_shown(run), file
        file.write_bytes(before)
    assert is_shown(run)
    save_program(replace(tprog.load(run), output="tokens"), run / "program.json")
    assert not is_shown(run)


def test_a_file_that_changes_while_it_runs_leaves_no_proof(cli, run):
    Path("spec.py").write_text("from tprog.rasp import library\nspec = library.hist()\nopen(__file__, 'w').close()\n")
    assert cli("prove", run, "spec.py:spec", "--max-length", 3).status == 0
    assert not is_shown(run)


def test_each_file_gets_its_own_modules():
    for task in ("reverse", "sort"):
        Path(task).mkdir()
        Path(task, "parts.py").write_text(f"from tprog.rasp import library\nrule = library.{task}()\n")
        Path(task, "model.py").write_text("from parts import rule\n")
    assert tprog.prove("reverse/model.py:rule", "sort/model.py:rule", vocabulary="a b c").input == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "text", "hint"),
    [
        ("examples.jsonl", '{"input": "a", "output": "a"}\n' * 2, "tprog evaluate"),
        ("examples.rasp", "reverse = aggregate(flip, tokens);\n", "tprog.rasp"),
    ],
)
def test_a_file_of_another_sort_is_not_called_damaged(cli, name, text, hint):
    Path(name).write_text(text)
    for outcome in (cli("prove", "sort", name), cli("run", name, "a")):
        assert outcome.status == 2 and hint in outcome.err and "damaged" not in outcome.err


def test_a_function_is_evaluated_on_its_file_s_symbols(run):
    Path("mine.py").write_text(
        "SYMBOLS = '0 1 x'\ndef hist(given):\n    return [0 if t == 'x' else given.count(t) for t in given]\n"
    )
    assert "x" in tprog.evaluate(run, "mine.py:hist", examples=50)["failures"][0]["input"]
    assert tprog.evaluate(run, "mine.py:hist", examples=50, symbols="0,1")["sequence_accuracy"] == 1


@pytest.mark.parametrize(
    ("expression", "function"),
    [
        (where(tokens == "a", "true", "false"), lambda given: [token == "a" for token in given]),
        (tokens == "a", lambda given: [token == "a" for token in given]),
        (library.frac_prevs(tokens == "a"), lambda given: [given[:n].count("a") / n for n in range(1, len(given) + 1)]),
    ],
)
def test_python_s_booleans_and_floats_equal_a_program_s(expression, function):
    program = to_program(expression, vocabulary="a b")
    assert tprog.evaluate(program, function, examples=50)["sequence_accuracy"] == 1
