"""A run's folder has one owner at a time, loses no file of the user's, and holds a whole run after any stop."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tprog
from tprog.learning import learners
from tprog.rasp import library
from tprog.store.atomic import write_atomically
from tprog.store.folder import locked, settle
from tprog.store.manifest import MANIFEST, write_own_file
from tprog.store.runs import Run
from tprog.store.workspace import default_folder, open_workspace

SMALL = {"examples": 200, "threads": 1}


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tprog.learn("reverse", tmp_path_factory.mktemp("runs") / "run", **SMALL).folder
    tprog.compile(folder, max_length=4)
    return folder


@pytest.fixture
def run(learned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(learned, tmp_path / "run")


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command", ["learn hist --out run --overwrite", "compile run --overwrite", "baseline hist --out run"]
)
@pytest.mark.slow
def test_a_folder_in_use_is_refused(cli, run, command):
    before = snapshot(run)
    with locked(run):
        outcome = cli(*command.split())
    assert (outcome.status, "Another command is writing" in outcome.err) == (2, True)
    assert snapshot(run) == before


def test_commands_that_start_together_take_their_own_default_folders(run, monkeypatch):
    from tprog.store import workspace

    with open_workspace(None, "sort") as first:
        stale = [first.folder]  # what the second saw just before the first made it
        find = workspace.default_folder
        monkeypatch.setattr(workspace, "default_folder", lambda *a, **k: stale.pop() if stale else find(*a, **k))
        with open_workspace(None, "sort") as second:
            assert (first.folder, second.folder) == (Path("runs/sort"), Path("runs/sort-2"))
    assert not Path("runs").exists()


def publish(folder, text="new", finished=True, **flags):
    """Replaces the folder's work as a command would, and returns where that went."""
    with open_workspace(folder, **{"overwrite": True} | flags) as workspace:
        with workspace.publishing(finished=finished) as draft:
            write_atomically(draft.folder / "program.py", text)
        return workspace.saved


@pytest.mark.parametrize(
    "name", ["trained.safetensors", "unrefined.json", "front/notes.txt", "front/7.json", "unfinished/notes.txt"]
)
def test_a_users_file_under_a_runs_name_is_refused_even_if_it_looks_like_ours(run, name):
    (run / name).parent.mkdir(exist_ok=True)
    shutil.copy(run / "program.json", run / name)
    before = snapshot(run)
    with pytest.raises(tprog.TprogError, match=f"{Path(name).name}', which tprog did not write"):
        publish(run)
    assert snapshot(run) == before


def test_only_the_listed_files_are_replaced(run):
    for name in ("notes.txt", "front/.DS_Store"):
        (run / name).write_text("mine")
    manifest = json.loads((run / MANIFEST).read_text())
    (run / MANIFEST).write_text(json.dumps(manifest | {"files": manifest["files"] | {"notes.txt": None}}))
    publish(run)
    assert set(map(str, snapshot(run))) == {"notes.txt", str(Path("front/.DS_Store")), "program.py", MANIFEST}


@pytest.mark.parametrize("name", ["program.py", "report.html", "model.safetensors", "front/0.json"])
def test_a_file_that_was_changed_is_kept_when_its_run_is_replaced(run, name):
    (run / name).write_text("mine")
    publish(run)
    (run / "program.py").write_text("mine too")
    publish(run)
    assert [(run / path).read_text() for path in (f"edited/{name}", "edited-2/program.py")] == ["mine", "mine too"]


def test_compile_and_report_spare_changed_files_too(cli, run):
    for name in ("report.html", "model.safetensors"):
        (run / name).write_text("mine")
    with pytest.raises(tprog.TprogError, match="did not write"):
        write_own_file(run, "report.html", "new")
    assert "kept as" in cli("compile", run, "--overwrite", "--max-length", 3).err
    assert (run / "report.html").read_text() == (run / "edited/model.safetensors").read_text() == "mine"


def test_work_that_is_saved_twice_replaces_finished_work_only_once_it_has_finished(run):
    before = snapshot(run)
    with open_workspace(run, overwrite=True) as workspace:
        for finished in (False, False, True):
            assert before.items() <= snapshot(run).items()
            with workspace.publishing(finished=finished) as draft:
                write_atomically(draft.folder / "program.py", "new")
            assert workspace.saved == (run if finished else run / "unfinished/best")
    assert {path.name for path in run.iterdir()} == {"program.py", MANIFEST}


def test_work_that_was_cut_short_replaces_only_its_like(tmp_path):
    assert publish(tmp_path, finished=False) == publish(tmp_path, finished=False) == publish(tmp_path) == tmp_path
    assert publish(tmp_path, finished=False) == tmp_path / "unfinished/best"


@pytest.mark.slow
def test_ctrl_c_spares_the_run_that_was_to_be_overwritten(cli, run, monkeypatch):
    search, before = learners._search, snapshot(run)

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return search(*arguments)

    arguments = ["learn", "hist", "--out", run, "--examples", 200]
    with monkeypatch.context() as patch:
        patch.setattr(learners, "_search", interrupted)
        for flag in ("--overwrite", "--resume"):
            outcome = cli(*arguments, flag)
            assert (outcome.status, "earlier run" in outcome.err) == (130, True)
            assert before.items() <= snapshot(run).items()
            assert len(tprog.run(run / "unfinished" / "best", "1 2 3")) == 3
    assert cli(*arguments, "--resume").status == 0
    assert tprog.run(run, "1 2 1") == ["2", "1", "2"]
    assert not (run / "unfinished").exists()


def stopped_with(program, monkeypatch):
    """Makes the search end with this program, at a Ctrl-C."""

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return learners.Outcome("search", tprog.rasp.to_program(program, vocabulary=range(6)))

    monkeypatch.setattr(learners, "_search", interrupted)


@pytest.mark.slow
def test_ctrl_c_spares_a_compiled_program_and_the_best_one_set_aside(tmp_path, monkeypatch):
    tprog.compile(library.reverse(), tmp_path, vocabulary="a b", max_length=3)
    before = snapshot(tmp_path)
    for program, flag in ((library.hist(), "overwrite"), (tprog.rasp.tokens, "resume")):
        stopped_with(program, monkeypatch)
        assert tprog.learn("hist", tmp_path, **{flag: True}, **SMALL)("0 4 0") == ["2", "1", "2"]
        assert before.items() <= snapshot(tmp_path).items()


@pytest.mark.slow
def test_a_stopped_run_resumes_without_its_saved_state(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        stopped_with(tprog.rasp.tokens, patch)
        tprog.learn("hist", tmp_path, **SMALL)
    shutil.rmtree(tmp_path / "unfinished")
    metrics = tprog.learn("hist", tmp_path, resume=True, **SMALL).metrics
    assert metrics["finished"] and metrics["exact"]


@pytest.mark.parametrize("name", ["report.html", "program.py"])
def test_resuming_a_finished_run_writes_what_is_missing(run, name):
    before = (run / name).read_bytes()
    (run / name).unlink()
    tprog.learn("reverse", run, resume=True, **SMALL)
    assert (run / name).read_bytes() == before


def test_a_swap_from_elsewhere_cannot_reach_outside_its_folder(run, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "mine.txt").write_text("mine")
    (run / "link").symlink_to(tmp_path / "outside")
    (run / ".tprog-ready" / "gone" / "link").mkdir(parents=True)
    (run / ".tprog-ready" / "gone" / "link" / "mine.txt").touch()
    with pytest.raises(tprog.TprogError, match="behind a link"):
        tprog.load(run)
    assert (tmp_path / "outside" / "mine.txt").read_text() == "mine"


def test_a_run_that_was_cut_short_goes_beside_a_finished_one(cli, run):
    before = snapshot(run)
    outcome = cli("learn", "reverse", "--out", run, "--examples", 200, "--overwrite", "--time-limit", 1e-9)
    assert (outcome.status, str(run / "unfinished/best") in outcome.err) == (0, True)
    assert before.items() <= snapshot(run).items()
    assert tprog.load(run / "unfinished/best") != tprog.load(run)


@pytest.mark.parametrize(("accuracy", "place"), [(0.4, "unfinished/best"), (0.6, "")])
def test_of_two_runs_that_were_cut_short_the_more_accurate_stays(tmp_path, accuracy, place):
    for share in (0.5, accuracy):
        with open_workspace(tmp_path, overwrite=True) as workspace, workspace.publishing(finished=False) as draft:
            draft.save_metrics({"validation": {"token_accuracy": share, "sequence_accuracy": 0.0}})
    assert workspace.saved == tmp_path / place


@pytest.mark.slow
def test_a_failure_while_saving_loses_neither_program(run, monkeypatch):
    before = snapshot(run)
    monkeypatch.setattr(Run, "save_metrics", lambda *_: json.dumps(object()))
    with pytest.raises(TypeError):
        tprog.learn("hist", run, overwrite=True, **SMALL)
    assert before.items() <= snapshot(run).items()
    assert tprog.run(run / "unfinished", "1 2 1") == ["2", "1", "2"]


@pytest.mark.slow
def test_pick_replaces_a_run_only_when_asked(cli, run):
    other = shutil.copytree(run, run.with_name("other"))
    assert "--overwrite" in cli("pick", run, 0, "--out", other).err
    assert cli("pick", run, 0, "--out", other, "--overwrite").status == 0
    assert len(tprog.load(other).operations) < len(tprog.load(run).operations)
    assert not (other / "model.safetensors").exists()


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """Two files of one name, each with a run in its default folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("a/train.csv", "b/train.csv"):
        write_atomically(Path(name), "")
        publish(None, source=name, overwrite=False)


@pytest.mark.parametrize("flag", ["overwrite", "resume"])
def test_without_out_only_this_sources_run_is_taken(sources, flag):
    def chosen(source):
        return default_folder(source, **{"overwrite": False, "resume": False, flag: True}).name

    spellings = ["a/train.csv", "b/train.csv", "a/../b/train.csv", str(Path("b/train.csv").resolve()), "c/train.csv"]
    assert list(map(chosen, spellings)) == ["train.csv", *["train.csv-2"] * 3, "train.csv-3"]
    shutil.rmtree("runs/train.csv")
    assert chosen("b/train.csv") == "train.csv-2"


def test_without_out_one_of_several_runs_is_not_guessed(sources):
    publish(None, source="a/train.csv", overwrite=False)
    with pytest.raises(tprog.TprogError, match=r"train\.csv-3 are all runs of a/train\.csv"):
        publish(None, source="a/train.csv")


# Replaces the run once for each change to the disk that this makes, killing a copy of itself just before that change.
KILLER = """
import itertools, os, shutil, signal, sys
from tprog.store.manifest import write_own_file
from tprog.store.workspace import default_folder, open_workspace

os.fsync = lambda _: None  # a kill loses no written page

def command(out):
    with open_workspace(out, overwrite=True) as workspace:
        workspace.save_state({})
        for finished in (False, True):
            with workspace.publishing(finished=finished) as draft:
                (draft.folder / "program.json").write_text("new")
        write_own_file(workspace.folder, "report.html", "new")

def kill_at(number):
    changes = itertools.count()
    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")) and next(changes) == number:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)

command(shutil.copytree("run", "whole"))
for number in itertools.count():
    out = shutil.copytree("run", f"killed-{number}")
    if not (child := os.fork()):
        kill_at(number)
        command(out)
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        break
"""


def run_files(folder):
    """Without what is only on its way."""
    settle(folder)
    return {name: data for name, data in snapshot(folder).items() if not str(name).startswith((".", "unf", "report"))}


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="forks and kills")
def test_a_kill_at_any_write_leaves_the_old_run_or_the_new_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = publish(Path("run"), "old")
    subprocess.run([sys.executable, "-c", KILLER], check=True)
    whole, found = [run_files(run), run_files(Path("whole"))], set()
    for folder in Path().glob("killed-*"):
        found.add(whole.index(run_files(folder)))
        publish(folder)
        assert not (folder / "edited").exists()
    assert found == {0, 1}


def test_compiling_leaves_nothing_but_its_files(tmp_path):
    tprog.compile(library.hist(), tmp_path, vocabulary="a b", max_length=3)
    assert {path.name for path in tmp_path.iterdir()} == {
        "program.json",
        "program.py",
        "config.json",
        "model.safetensors",
        "model.py",
        "subspaces.safetensors",
        "pairs.jsonl",
        MANIFEST,
    }
