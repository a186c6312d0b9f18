import io
import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import time

import pytest

import tprog
from tprog.learning import result as saving
from tprog.progress import Update
from tprog.verification.before_saving import ExportError

pytestmark = pytest.mark.slow

TINY = ["--examples", 300, "--layers", 1, "--heads", 2, "--mlps", 2]
UNTRAINED = {"steps": 1, "population": 1, "shape": tprog.Shape(1, 2, 1), "refine": False}
BRIEF = [*TINY, "--steps", 20, "--no-refine"]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_examples(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "shift"
    tprog.learn("shift", folder, max_length=5, vocab_size=6, shape=tprog.Shape(1, 4, 2), refine=False)
    return folder


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy")


def test_training_learns_an_easy_task(trained):
    metrics = json.loads((trained / "metrics.json").read_text())
    assert metrics["method"] == "gradient"
    assert metrics["train"]["token_accuracy"] == metrics["train"]["sequence_accuracy"] == 1
    assert metrics["test"]["by_length"]["4"]["sequence_accuracy"] == 1
    assert metrics["exact"] == (metrics["test"]["sequence_accuracy"] == 1)
    assert metrics["operations"] == len(tprog.load(trained).operations)
    assert metrics["verified"]["forms"] == ["interpreter", "emitted Python", "trained model"]
    assert not (trained / "unfinished").exists()


def test_the_emitted_file_runs_alone(trained, tmp_path):
    shutil.copy(trained / "program.py", tmp_path)
    code = "import sys; sys.path.append('.'); import program; print(program.run(['a', 'b', 'c']), program.run([]))"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "['b', 'c', 'a'] []\n"


def test_help_and_run_import_nothing_heavy(trained):
    for arguments in (["--help"], ["run", str(trained), "a", "b"]):
        command = [sys.executable, "-X", "importtime", "-m", "tprog", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        assert "click" in imported
        assert not imported & {"torch", "numba", "matplotlib", "jinja2"}


def test_run_reads_arguments_lines_and_files(cli, trained, tmp_path, monkeypatch):
    assert cli("run", trained, "a", "b", "c").out == cli("run", trained, "a b c").out == "b c a\n"
    (tmp_path / "inputs.txt").write_text("a b\nc d a\n")
    assert cli("run", trained, "--file", tmp_path / "inputs.txt").out == "b a\nd a c\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO("a b\r\n\na z\n"))
    outcome = cli("run", trained, "--json")
    assert (outcome.status, outcome.out) == (2, '["b", "a"]\n[]\n')
    assert "Line 3: Unknown token 'z'" in outcome.err


def test_evaluate_shows_the_shortest_failures(cli, trained):
    scores = json.loads(cli("evaluate", trained, "shift", "--examples", 2000, "--json").out)
    assert scores["by_length"]["4"] == {"examples": 500, "token_accuracy": 1, "sequence_accuracy": 1}
    assert list(scores["by_length"]) == ["1", "2", "3", "4"]
    assert 0.2 < scores["baselines"]["most_common"]["token_accuracy"] < 0.3
    program = tprog.load(trained)
    wrong = tprog.evaluate(trained, lambda tokens: program(tokens) if len(tokens) < 3 else tokens, examples=200)
    assert wrong["by_length"]["2"]["sequence_accuracy"] == 1
    assert [len(failure["input"]) for failure in wrong["failures"]] == [3] * 5


def test_verify_compares_every_form_on_every_input(trained):
    result = tprog.verify(trained)
    assert result.agree
    assert result.forms == dict.fromkeys(["interpreter", "emitted Python", "trained model"], 1 + 4 + 16 + 64 + 256)


def test_verify_finds_the_shortest_counterexample_to_an_edited_file(cli, copy):
    with (copy / "program.py").open("a") as file:
        file.write("\n_run = run\nrun = lambda tokens: ['?'] if tokens[-2:] == ['d', 'b'] else _run(tokens)\n")
    outcome = cli("verify", copy)
    assert outcome.status == 1
    assert "differ on: d b\n" in outcome.out


def test_verify_notices_another_model(copy, tmp_path):
    tprog.learn("shift", tmp_path / "other", max_length=5, vocab_size=6, **UNTRAINED)
    shutil.copy(tmp_path / "other" / "trained.safetensors", copy)
    assert not tprog.verify(copy).agree


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["srot"], "Did you mean 'sort'?"),
        (["missing.jsonl"], "missing.jsonl"),
        (["sort", "--vocab-size", 3], "at least 4"),
        (["sort", "--max-length", 2], "at least 3"),
        (["sort", "--layers", 0], "--layers 0"),
        (["sort", "--heads", 2, "--numerical-heads", 3], "0 to 2"),
        (["sort", "--cardinality", 4, "--examples", 50], "at least 8"),
        (["sort", "--method", "gradiant"], "'gradient'"),
        (["sort", "--method", "search", "--layers", 2], "trains nothing"),
        (["sort", "--recipe", "papre"], "'paper'"),
        (["sort", "--time-limit", 0], "above 0"),
        (["sort", "--device", "abacus", *BRIEF], "'abacus'"),
        (["sort", "--examples", 10**9], "2,000,000"),
    ],
)
def test_mistakes_get_one_message_and_harm_no_run(cli, copy, tmp_path, arguments, message):
    before = snapshot(copy)
    for out in (["--out", tmp_path / "new"], ["--out", copy, "--overwrite"]):
        outcome = cli("learn", *arguments, *out)
        assert outcome.status == 2
        assert message in outcome.err
    assert snapshot(copy) == before
    assert not (tmp_path / "new").exists()


def test_a_run_is_replaced_only_when_asked(cli, copy):
    (copy / "notes.txt").write_text("mine")
    (copy / "model.safetensors").write_text("weights of the old program")
    before = snapshot(copy)
    assert "--overwrite" in cli("learn", "hist", "--out", copy, *BRIEF).err
    assert "was started with" in cli("learn", "hist", "--out", copy, "--resume", *BRIEF).err
    assert snapshot(copy) == before
    assert cli("learn", "hist", "--out", copy, "--overwrite", *BRIEF).status == 0
    assert tprog.verify(copy, quick=True).agree
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_failed_export_is_an_error_and_keeps_the_old_run(copy, monkeypatch):
    old = saving.emit_python(tprog.load(copy))
    monkeypatch.setattr(saving, "emit_python", lambda program: old)
    with pytest.raises(ExportError, match="disagree"):
        tprog.learn("hist", copy, examples=100, overwrite=True, **UNTRAINED)
    assert tprog.load(copy)("a b") == ["b", "a"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda tokens: {"output": [str(index % 2) for index in range(len(tokens))]},
        lambda tokens: {"output": tokens[:1]},
        lambda tokens: {"output": [*tokens, "end"]},
        lambda tokens: {"output": [None] * (len(tokens) - 1) + tokens[:1]},
        lambda tokens: {"label": tokens[0]},
    ],
    ids=["positions only", "shorter", "longer", "unscored", "label"],
)
def test_training_learns_each_kind_of_output_from_a_file(cli, tmp_path, answer):
    symbols = ["<s>", '"', "\\", "</script>", "=1+1"]
    inputs = [[a, b, c][:length] for a in symbols for b in symbols for c in symbols for length in (2, 3)]
    path = write_examples(tmp_path / "examples.jsonl", ({"input": tokens} | answer(tokens) for tokens in inputs))
    outcome = cli(
        "learn", path, "--out", tmp_path / "run", "--layers", 1, "--restarts", 3, "--steps", 500, "--no-refine"
    )
    assert outcome.status == 0
    tokens = ["<s>", "\\", '"']
    output = runpy.run_path(str(tmp_path / "run" / "program.py"))["run"](tokens)
    wanted = answer(tokens).get("output") or tokens[:1]
    assert len(output) == len(wanted)
    assert all(token in (None, got) for token, got in zip(wanted, output))


def test_a_function_is_learned_over_its_own_symbols(cli, tmp_path):
    (tmp_path / "mine.py").write_text("SYMBOLS = 'xyz'\ndef shout(tokens):\n    return [t.upper() for t in tokens]\n")
    assert cli("learn", f"{tmp_path}/mine.py:shout", "--out", tmp_path / "run", "--examples", 300).status == 0
    assert cli("run", tmp_path / "run", "z", "x").out == "Z X\n"
    assert "Did you mean 'shout'?" in cli("learn", f"{tmp_path}/mine.py:shuot", "--out", tmp_path / "other").err


def test_a_time_limit_leaves_a_program_and_a_way_to_go_on(cli, tmp_path):
    arguments = ["learn", "sort", "--out", tmp_path, *BRIEF]
    assert "--resume" in cli(*arguments, "--time-limit", 1e-9).out
    assert len(tprog.load(tmp_path)([3, 1, 2])) == 3
    assert json.loads(cli(*arguments, "--resume", "--json").out)["finished"]
    assert "already finished" in cli(*arguments, "--resume").err


ENDLESS = ["learn", "sort", *TINY, "--steps", 10**7, "--no-refine", "--out"]


def assert_resumes(cli, folder, progress):
    assert "temperature" in progress and "\x1b" not in progress
    assert "--resume" in cli(*ENDLESS, folder).err
    resumed = cli(*ENDLESS, folder, "--resume", "--time-limit", 0.5)
    assert resumed.status == 0
    assert "step 1/" not in resumed.err
    assert tprog.verify(folder, quick=True).agree


def test_training_resumes_after_ctrl_c(cli, tmp_path, monkeypatch):
    figures = Update.figures
    with monkeypatch.context() as patch:
        patch.setattr(
            Update, "figures", lambda update: patch.undo() or signal.raise_signal(signal.SIGINT) or figures(update)
        )
        stopped = cli(*ENDLESS, tmp_path)
    assert stopped.status == 130 and (tmp_path / "program.py").exists()
    assert_resumes(cli, tmp_path, stopped.err)


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_a_killed_process_resumes(cli, tmp_path):
    checkpoint, deadline = tmp_path / "unfinished" / "population.safetensors", time.monotonic() + 120
    command = [sys.executable, "-m", "tprog", *map(str, ENDLESS), tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not checkpoint.exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        process.kill()
        progress = process.communicate()[1]
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "program.py").exists()
    assert_resumes(cli, tmp_path, progress)
