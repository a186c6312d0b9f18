"""An edit to a run's `program.py` takes effect in every command, and voids what the run claimed."""

import json
import runpy
import shutil
import subprocess
import sys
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
    scores = json.loads(cli("evaluate", edited, "--json").out)
    found, wrong = scores["edit"], round(scores["examples"] * (1 - scores["sequence_accuracy"]))
    assert (found["before"]["sequence_accuracy"], found["changed"], found["broke"]) == (1, wrong, wrong)
    assert len(found["changes"]) == 1 and all(row["after"] == row["before"][::-1] for row in found["examples"])
    assert f"0 became right, and {wrong} wrong" in cli("evaluate", edited).out


def files_in(run):
    return {path.name: path.read_bytes() for path in run.glob("[!.]*.*")}


@pytest.mark.slow
def test_an_evaluated_edit_has_its_own_figures_until_it_is_undone(cli, run, capsys):
    learned = files_in(run)
    tprog.evaluate(run)
    assert files_in(run) == learned
    edit(run, "less", "greater")
    edit(run, 'this."""', 'this. Mine."""')
    Path("spec.py").write_text("def down(tokens):\n    return sorted(tokens, reverse=True)\n")
    tprog.evaluate(run)
    tprog.evaluate(run, "spec.py:down", examples=50)
    claim, files = "Edited. Right on 50 of 50 examples from spec.py:down.", files_in(run)
    metrics = json.loads(files["metrics.json"])
    assert (metrics["test"]["sequence_accuracy"], metrics["rule"], "exact" in metrics) == (1, None, False)
    assert metrics["before_edit"] == json.loads(learned["metrics.json"]) == Run(run).metrics()
    assert files["program.json"] == learned["program.json"]
    for text in (files["program.py"].decode(), files["report.html"].decode()):
        assert [part in text for part in (claim, "Right on all", "sort(x)", "the run's tests")] == [1, 0, 0, 0]
    python = runpy.run_path(str(run / "program.py"))["run"]
    assert (python("0 2 1"), python.__doc__) == (["2", "1", "0"], f"{claim} An edit voids this. Mine.")
    assert capsys.readouterr().err == cli("run", run, "0 2 1").err == ""
    edit(run, "CHECKSUM =", "MAX_LENGTH = 3\nCHECKSUM =")
    assert "was edited" in cli("run", run, "0 2 1").err
    (run / "program.py").write_bytes(files["program.py"].replace(b"tokens, greater", b"tokens, less"))
    tprog.evaluate(run)
    assert files_in(run)["metrics.json"] == learned["metrics.json"]
    assert all(b"Right on all" in files_in(run)[name] for name in ("program.py", "report.html"))


def test_a_reworded_claim_and_a_lone_files_are_kept_and_marked(edited):
    lone = Path(shutil.copy(edited / "program.py", "lone.py"))
    edit(edited, " examples of", " of my examples of")
    for target, path in ((edited, edited / "program.py"), (lone, lone)):
        tprog.evaluate(target, "sort", examples=5)
        assert '"""Before an edit: Right on all' in path.read_text() and "# rule before an edit:" in path.read_text()


def test_an_edit_to_program_json_reaches_program_py_when_it_is_evaluated(run):
    (run / "program.json").write_text((run / "program.json").read_text().replace('"<"', '">"'))
    tprog.evaluate(run)
    assert runpy.run_path(str(run / "program.py"))["run"]("0 2 1") == tprog.run(run, "0 2 1") == ["2", "1", "0"]


def test_python_says_what_to_do_and_that_works_even_without_examples(run):
    def python():
        return subprocess.run([sys.executable, "lone.py", "1 2"], capture_output=True, text=True)

    edit(run, "so_far(positions)", "after(positions)")
    shutil.copy(run / "program.py", "lone.py")
    assert (done := python()).returncode == 2 and "tprog evaluate" in done.stderr and "Traceback" not in done.stderr
    with pytest.raises(tprog.TprogError, match=r"no test examples.*now fits"):
        tprog.evaluate("lone.py")
    assert python().stdout.split() == tprog.run("lone.py", "1 2") == ["2"]


def test_evaluate_adds_the_words_that_an_edit_needs(run, capsys):
    edit(
        run,
        "    return finish(",
        "    # mine\n    tokens = aggregate_max(after(positions), tokens)\n    return finish(",
    )
    edit(run, "    found = {}", "    found = {}  # also mine")
    (run / "program.py").write_bytes((run / "program.py").read_bytes().replace(b"\n", b"\r\n"))
    program = tprog.load(run)
    assert "Brought up to date" in tprog.evaluate(run)["notes"][-1]
    assert runpy.run_path(str(run / "program.py"))["run"]("0 2 1") == program("0 2 1") == ["2", "1"]
    assert "was edited" not in capsys.readouterr().err
    assert all(comment in (run / "program.py").read_bytes() for comment in (b"    # mine\r\n", b"# also mine\r\n"))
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
