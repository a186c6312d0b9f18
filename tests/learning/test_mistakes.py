"""Wrong folders, edited files and odd terminals get a clear message, and cost the user no file."""

import json
import shutil

import pytest

import tprog
from tprog.rasp import Layout, library, to_program, tokens
from tprog.store.workspace import default_folder

BRIEF = {"examples": 100, "steps": 2, "shape": tprog.Shape(1, 2, 1), "threads": 1}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return tprog.learn("shift", tmp_path_factory.mktemp("runs") / "shift", refine=False, **BRIEF)


@pytest.fixture
def run(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(result.folder, tmp_path / "runs" / "shift")


def refusal(outcome):
    assert outcome.status == 2
    return outcome.err


@pytest.mark.parametrize("name", ["config.json", "program.py", "metrics.json", "front/app.js", "unfinished/a.txt"])
def test_overwrite_spares_files_that_only_share_a_name_with_a_runs(cli, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    assert "did not write" in refusal(cli("learn", "hist", "--out", tmp_path, "--overwrite"))
    assert (tmp_path / name).read_text() == "{}"


def test_overwrite_replaces_a_damaged_and_compiled_run(run):
    tprog.compile(run)
    (run / "program.json").write_text("")
    assert tprog.learn("hist", run, overwrite=True, refine=False, **BRIEF).metrics["source"] == "hist"
    assert not (run / "config.json").exists()


def test_resume_without_out_finds_the_run_that_was_stopped(run):
    stopped = default_folder("shift", resume=False, overwrite=False)
    tprog.learn("shift", stopped, time_limit=1e-6, **BRIEF)
    assert default_folder("shift", resume=True, overwrite=False) == stopped != run.relative_to(run.parents[1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run shift a", "Did you mean runs"),
        ("run runs a", "such as runs"),
        ("learn runs/shift", "is a run's folder"),
        ("report runs/shift/program.json", "is a file"),
        ("pick runs/shift 0 --out runs/shift", "Use another --out.\n"),
        ("export runs/shift --out runs/shift/program.py --overwrite", "run's own"),
        ("evaluate runs/shift shift --max-length 20", "Lower --max-length"),
        ("evaluate runs/shift dyck1", "dyck1 draws other tokens"),
        ("learn hist --tokenizer characters", "--tokenizer says how to read a data file"),
        ("baseline hist --out runs/shift/program.py/x", "Cannot write in"),
        (f"learn hist --out {'x' * 300}", "x" * 300),
    ],
)
def test_a_wrong_path_or_flag_is_named(cli, run, arguments, message):
    assert message in refusal(cli(*arguments.split()))


@pytest.mark.parametrize(
    ("change", "arguments"),
    [
        ({"front": [{"size": 1}]}, ["pick"]),
        ({"test": "good"}, ["evaluate"]),
        ({"front": None}, ["pick"]),
        ({"max_length": "7"}, ["verify", "--quick"]),
        ({"baselines": {"mine": 0.5}}, ["evaluate"]),
        ({"method": None}, ["pick", "0", "--out", "new"]),
    ],
)
def test_edited_metrics_are_called_damaged(cli, run, change, arguments):
    path = run / "metrics.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "metrics.json is damaged" in refusal(cli(arguments[0], run, *arguments[1:]))


@pytest.mark.parametrize("body", ["[1]", "None", "sys.exit(0)"])
def test_verify_reports_an_edited_file_that_returns_no_tokens(cli, run, body):
    (run / "program.py").write_text(f"import sys\nrun = lambda tokens: {body}\n")
    outcome = cli("verify", run, "--quick")
    assert (outcome.status, outcome.out.split("\n")[0]) == (1, "The forms differ on: (the empty input)")


def test_a_refined_program_is_not_said_to_agree_with_its_trained_model(cli, run):
    shutil.copy(run / "program.json", run / "unrefined.json")
    assert "with the unrefined one only" in cli("verify", run, "--quick").out


def test_results_and_rasp_expressions_stand_for_their_programs(cli, result, run):
    for target, output in ((result, tprog.explain(result, "a b").output), (library.shift(), ["b", "a"])):
        assert tprog.verify(target, quick=True).agree
        assert tprog.evaluate(target, [(["a", "b"], output)])["sequence_accuracy"] == 1
    (run / "mine.py").write_text("from tprog.rasp import library\nreverse = library.reverse()\n")
    assert cli("run", f"{run / 'mine.py'}:reverse", "a", "b").out == "b a\n"
    assert json.loads(cli("explain", f"{run / 'mine.py'}:reverse", "a", "b", "--json").out)["output"] == ["b", "a"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tprog.compile(library.reverse, "out"), "A function is not a program"),
        (lambda: tprog.circuit_figure(tokens), "to_program makes one"),
        (lambda: tprog.load(None), "named by its folder"),
        (lambda: tprog.learn("hist", shape=(1, 2, 2)), "tprog.Shape"),
        (lambda: tprog.learn(set), "returned a set"),
        (lambda: to_program(tokens, layout=Layout(answer="first")), "'each', 'last', 'pooled' or 'next'"),
    ],
)
def test_python_mistakes_are_named(call, message):
    with pytest.raises(tprog.TprogError, match=message):
        call()


def test_symbols_with_spaces_are_split_as_the_flag_is():
    assert tprog.learn(sorted, symbols="aa b", refine=False, **BRIEF).program.vocabulary == ("aa", "b")


def test_compiling_another_program_into_a_folder_leaves_no_report_of_the_old_one(tmp_path):
    tprog.compile(tokens, tmp_path, vocabulary="a b", max_length=2)
    report = tprog.report(tmp_path)
    tprog.compile(tokens, tmp_path, vocabulary="a", overwrite=True)
    assert not report.exists()


def test_an_expression_takes_its_vocabulary_from_the_examples_that_evaluate_it():
    assert tprog.evaluate(tokens.map(str.swapcase), "swap-case", examples=50)["sequence_accuracy"] == 1
    assert tprog.evaluate(tokens - 1, [(["0", "1", "2"], ["-1", "0", "1"])])["sequence_accuracy"] == 1


def test_a_long_verification_shows_its_progress(cli, tmp_path):
    tprog.compile(tokens, tmp_path, vocabulary="a b c d", max_length=6)
    outcome = cli("verify", tmp_path, "--json")
    assert "comparing: step " in outcome.err
    assert json.loads(outcome.out)["agree"]
