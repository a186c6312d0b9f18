"""An edit to a run's `program.py` takes effect in every command, and voids what the run claimed."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import tprog
from tprog.store.runs import Run

pytestmark = pytest.mark.filterwarnings("ignore:The program was")

DESCENDING = """from tprog.rasp import *

rank = selector_width(select(tokens, tokens, GT) | (select(tokens, tokens, EQ) & select(indices, indices, LT)))
output = aggregate(select(rank, indices, EQ), tokens)
"""


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "sort"
    return tprog.learn("sort", folder, vocab_size=6, max_length=6, examples=200, threads=1).folder


@pytest.fixture
def run(learned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(learned, "run"))


def edit(run, old, new):
    text = (run / "program.py").read_text()
    assert old in text
    (run / "program.py").write_text(text.replace(old, new, 1))


@pytest.fixture
def edited(run):
    edit(run, "less", "greater")
    return run


@pytest.mark.slow
def test_every_command_uses_the_edit(cli, edited):
    outcome = cli("run", edited, "0 2 1")
    assert (outcome.out, "was edited" in outcome.err) == ("2 1 0\n", True)
    assert tprog.explain(edited, "0 2 1").output == tprog.run(edited / "program.py", "0 2 1") == ["2", "1", "0"]
    assert tprog.run(edited / "program.json", "0 2 1") == ["0", "1", "2"]
    Path("exported.py").write_text(tprog.export(edited))
    assert runpy.run_path("exported.py")["program"]("0 2 1") == ["2", "1", "0"]
    copy = tprog.compile(edited, "copy", max_length=3)
    assert copy.model("0 2 1") == tprog.run("copy", "0 2 1") == ["2", "1", "0"]
    assert not any(b"Right on" in path.read_bytes() for path in copy.folder.iterdir())


@pytest.mark.slow
def test_an_edit_is_proved_and_claims_nothing_else(cli, run):
    assert cli("prove", run, "sort", "--max-length", 3).status == 0
    before = (run / "program.py").read_bytes()
    edit(run, "less", "greater")
    Path("spec.py").write_text(DESCENDING)
    assert cli("prove", run, "spec.py:output", "--max-length", 3).status == 0
    program, page = tprog.load(run), tprog.report(run).read_text("utf-8")
    assert (program.checked.rule, "Right on" in program.description) == (None, False)
    assert [text in page for text in ("equals spec.py", "equals sort", "Right on all")] == [True, False, False]
    (run / "program.py").write_bytes(before)
    assert "equals sort" in tprog.report(run).read_text("utf-8")


def test_evaluate_shows_what_the_edit_changed(cli, edited):
    files = {path: path.read_bytes() for path in edited.glob("*.*")}
    scores = json.loads(cli("evaluate", edited, "--json").out)
    found, wrong = scores["edit"], round(scores["examples"] * (1 - scores["sequence_accuracy"]))
    assert (found["before"]["sequence_accuracy"], found["changed"], found["broke"]) == (1, wrong, wrong)
    assert len(found["changes"]) == 1 and all(row["after"] == row["before"][::-1] for row in found["examples"])
    assert f"0 became right, and {wrong} wrong" in cli("evaluate", edited).out
    assert files == {path: path.read_bytes() for path in files}


def test_evaluate_adds_the_words_that_an_edit_needs(run, capsys):
    edit(
        run,
        "    return finish(",
        "    # mine\n    tokens = aggregate_max(after(positions), tokens)\n    return finish(",
    )
    (run / "program.py").write_bytes((run / "program.py").read_bytes().replace(b"\n", b"\r\n"))
    program = tprog.load(run)
    assert "brought up to date" in tprog.evaluate(run)["notes"][-1]
    assert runpy.run_path(str(run / "program.py"))["run"]("0 2 1") == program("0 2 1") == ["2", "1"]
    assert "was edited" in capsys.readouterr().err and b"    # mine\r\n" in (run / "program.py").read_bytes()
    assert tprog.load(run) == program and len(tprog.evaluate(run)["notes"]) == 1


def test_comments_and_layout_are_no_edit(run):
    edit(run, "    return finish(", "    # mine\n\n    return (finish)(")
    assert Run(run).edit() is None and tprog.load(run).description.startswith("Right on all")


def test_a_file_on_its_own_loads_and_claims_nothing(run):
    alone = tprog.load(shutil.copy(run / "program.py", "mine.py"))
    assert (alone, alone.description, alone.checked) == (tprog.load(run), "", None)


@pytest.mark.parametrize("command", ["run run 1", "evaluate run", "report run", "export run", "prove run sort"])
def test_every_command_refuses_with_the_line_and_runs_nothing(cli, run, command):
    edit(run, "def run", 'open("ran", "w")\ndef run')
    outcome = cli(*command.split())
    assert (outcome.status, "program.py, line 1: " in outcome.err, Path("ran").exists()) == (2, True, False)
