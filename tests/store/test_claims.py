"""A program says when its figures do not cover an input, or when it is no longer the program that they are of."""

import json
import runpy
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace

import pytest

import tprog
from tprog.emit import emit_python
from tprog.store.claims import with_claim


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


@pytest.mark.slow
def test_a_token_that_no_example_had_is_noted(cli, tmp_path):
    result = tprog.learn("reverse", tmp_path, vocab_size=100, examples=20)
    seen = result.metrics["checked"]["tokens"]
    unseen = next(str(token) for token in range(97) if str(token) not in seen)
    assert cli("run", tmp_path, *seen[:3]).err == script(tmp_path, " ".join(seen[:3])).stderr == ""
    assert "some of these tokens" in cli("run", tmp_path, unseen, *seen[:2]).err
    assert "some of these tokens" in script(tmp_path, " ".join([unseen, *seen[:2]])).stderr


def test_an_edited_program_says_so(cli, run):
    assert script(run, "1 0 0").stderr == ""
    edit(run / "program.json", '">="', '"<="')
    assert "was edited" in cli("run", run, "1 0 0").err
    (run / "program.py").unlink()
    assert "Right on all" not in tprog.load(run).description
    assert "was edited after" in (source := tprog.export(run)) and "checked on inputs" not in source


def test_other_line_endings_and_spacing_are_no_edit(cli, run):
    (run / "program.py").write_bytes((run / "program.py").read_bytes().replace(b"\n", b"\r\n"))
    (run / "program.json").write_text(json.dumps(json.loads((run / "program.json").read_text()), indent=4))
    assert script(run, "1 0 0").stderr == cli("run", run, "1 0 0").err == ""


def test_a_run_without_a_claim_is_known_by_the_lengths_that_it_was_scored_on(cli, run):
    metrics = json.loads((run / "metrics.json").read_text())
    del metrics["checked"]
    (run / "metrics.json").write_text(json.dumps(metrics))
    assert "3 to 8 tokens" in cli("run", run, "1").err


def test_an_edited_program_py_says_so_when_imported(run, capsys):
    runpy.run_path(str(run / "program.py"))
    assert capsys.readouterr().err == ""
    edit(run / "program.py", "count(onward(positions))", "positions")
    runpy.run_path(str(run / "program.py"))
    assert "was edited" in capsys.readouterr().err


def test_program_py_runs_without_a_file(run):
    text = (run / "program.py").read_text()
    for arguments in (["-"], ["-c", text]):
        done = subprocess.run([sys.executable, *arguments, "1 0 0"], input=text, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("0 0 1\n", "")


def test_explain_notes_a_length_outside_those_checked(cli, run):
    assert cli("explain", run, "1 0 0").err == ""
    assert cli("explain", run, "1 0", "--json").err == cli("run", run, "1 0").err != ""
    with pytest.warns(UserWarning, match="3 to 8 tokens"):
        tprog.explain(run, "1 0")


@pytest.mark.slow
def test_a_compiled_or_exported_copy_keeps_what_was_checked(cli, run, tmp_path):
    assert "3 to 8 tokens" in tprog.export(run)
    copy = tprog.compile(run, tmp_path / "copy", max_length=9)
    assert "3 to 8 tokens" in copy.notes[-1]
    assert tprog.load(copy.folder).checked == tprog.load(run).checked
    edit(copy.folder / "program.json", '">="', '"<="')
    again = tprog.compile(copy.folder, tmp_path / "again", max_length=4).folder
    assert "was edited" in cli("run", again, "1 0 0").err
    assert "was edited" in script(again, "1 0 0").stderr
    tprog.compile(tprog.rasp.tokens, again, vocabulary="0 1", max_length=2, overwrite=True)
    assert tprog.load(again).checked is None


def test_a_report_without_metrics_claims_no_figures(run):
    (run / "metrics.json").unlink()
    edit(run / "program.json", '">="', '"<="')
    assert "Right on all" not in tprog.report(run).read_text(encoding="utf-8")


@pytest.mark.slow
def test_picking_keeps_the_claim_only_of_the_program_that_was_scored(run, tmp_path):
    number = [point["picked"] for point in json.loads((run / "metrics.json").read_text())["front"]].index(True)
    assert tprog.pick(run, number, tmp_path / "same").metrics["exact"]
    edit(run / "front" / f"{number}.json", '"spaces"', '"words"')
    assert not tprog.pick(run, number, tmp_path / "edited").metrics["exact"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["program.json", "copy.json"])
def test_a_program_that_was_copied_alone_makes_no_claim(run, tmp_path, name):
    (tmp_path / "alone").mkdir()
    edit(copy := shutil.copy(run / "program.json", tmp_path / "alone" / name), '">="', '"<="')
    folder = tprog.compile(copy, tmp_path / "out", vocabulary="0 1", max_length=3).folder
    assert not any(b"Right on" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.slow
def test_a_program_that_was_changed_in_memory_makes_no_claim(run, tmp_path):
    folder = tprog.compile(replace(tprog.load(run), output="tokens"), tmp_path / "out", max_length=3).folder
    assert "Right on" not in (folder / "program.py").read_text("utf-8")
    assert tprog.load(folder).checked.edited


def test_a_label_that_was_never_checked_on_the_empty_input_says_so(cli, tmp_path):
    labelling = tprog.rasp.to_program(tprog.rasp.tokens, vocabulary="a", layout=tprog.rasp.Layout(answer="last"))
    program = with_claim(labelling, {"checked": {"lengths": [1, 7]}})
    (tmp_path / "program.py").write_text(emit_python(program).text, "utf-8")
    assert "1 to 7 tokens" in script(tmp_path, "").stderr
    assert program.notes_on([]) == [program.checked.length_note]
