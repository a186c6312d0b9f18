"""A program says when its figures do not cover an input, or when it is no longer the program that they are of."""

import json
import runpy
import shutil
import subprocess
import sys
import warnings

import pytest

import tprog


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    examples = [(list(word), list(word[::-1])) for word in (f"{n:b}" for n in range(4, 256))]
    return tprog.learn(examples, tmp_path_factory.mktemp("runs") / "reverse").folder


@pytest.fixture
def run(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "run")


def script(run, text):
    return subprocess.run([sys.executable, run / "program.py", text], capture_output=True, text=True, check=True)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_metrics_name_the_lengths_and_tokens_that_were_checked(run):
    checked = json.loads((run / "metrics.json").read_text())["checked"]
    assert (checked["lengths"], checked["tokens"]) == ([3, 8], ["0", "1"])


@pytest.mark.parametrize(("length", "outside"), [(2, True), (3, False), (8, False), (9, True)])
def test_every_way_to_run_notes_a_length_outside_those_checked(cli, run, length, outside):
    text = " ".join("1" + "0" * (length - 1))
    for target in (run, run / "program.json"):
        outcome = cli("run", target, text)
        assert (outcome.out, "3 to 8 tokens" in outcome.err, bool(outcome.err)) == (text[::-1] + "\n", outside, outside)
    done = script(run, text)
    assert (done.stdout, done.stderr) == (outcome.out, outcome.err)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tprog.run(run, text)
    assert len(caught) == outside


def test_a_note_comes_once(cli, run, tmp_path, capsys):
    (tmp_path / "inputs.txt").write_text("1\n0 1\n1 0\n")
    assert cli("run", run, "--file", tmp_path / "inputs.txt").err.count("Note:") == 1
    emitted = runpy.run_path(str(run / "program.py"))["run"]
    assert [emitted("1"), emitted("1 0")] == [["1"], ["0", "1"]]
    assert capsys.readouterr().err.count("Note:") == 1


def test_a_token_that_no_example_had_is_noted(cli, tmp_path):
    result = tprog.learn("reverse", tmp_path, vocab_size=500, examples=40)
    seen = result.metrics["checked"]["tokens"]
    unseen = next(str(token) for token in result.program.vocabulary if str(token) not in seen)
    assert cli("run", tmp_path, *seen[:3]).err == script(tmp_path, " ".join(seen[:3])).stderr == ""
    assert "some of these tokens" in cli("run", tmp_path, unseen, *seen[:2]).err
    assert "some of these tokens" in script(tmp_path, " ".join([unseen, *seen[:2]])).stderr


def test_an_edited_program_says_so(cli, run):
    assert script(run, "1 0 0").stderr == ""
    edit(run / "program.py", "positions, at_least", "positions, equal")
    assert "was edited" in script(run, "1 0 0").stderr
    edit(run / "program.json", '">="', '"<="')
    assert "was edited" in cli("run", run, "1 0 0").err
    assert "Right on all" not in tprog.load(run).description


def test_other_line_endings_and_spacing_are_no_edit(cli, run):
    (run / "program.py").write_bytes((run / "program.py").read_bytes().replace(b"\n", b"\r\n"))
    (run / "program.json").write_text(json.dumps(json.loads((run / "program.json").read_text()), indent=4))
    assert script(run, "1 0 0").stderr == cli("run", run, "1 0 0").err == ""


def test_a_run_without_a_claim_is_known_by_the_lengths_that_it_was_scored_on(cli, run):
    metrics = json.loads((run / "metrics.json").read_text())
    del metrics["checked"]
    (run / "metrics.json").write_text(json.dumps(metrics))
    assert "3 to 8 tokens" in cli("run", run, "1").err
