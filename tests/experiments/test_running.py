"""Real sweeps, on local processes and on a Dask cluster on loopback."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import loky
import psutil
import pytest

import tprog
from tprog.experiments.records import RunStore
from tprog.experiments.workers import LocalPool, perform

SWEEP = """
examples = 60
steps = 20
[each]
run = [
    {source = "hist", method = ["gradient", "transformer"], layers = 1, heads = 2, population = 2, seed = 1},
    {source = "swap-case", method = ["refined", "gradient"], layers = 1, heads = 0, mlps = 1, population = 2},
    {source = "mine.py:same", method = "search"},
    {source = "pets.jsonl", method = "gradient", vectors = "vectors.txt"},
]
"""
RUNS = 6
TPROG = [sys.executable, "-m", "tprog"]

pytestmark = [pytest.mark.xdist_group("sweeps"), pytest.mark.slow]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "mine.py").write_text("def same(tokens):\n    return tokens\n")
    pets = [{"input": ["a", pet, f"word{n}"], "label": pet} for n in range(40) for pet in ("cat", "dog")]
    (folder / "pets.jsonl").write_text("\n".join(map(json.dumps, pets)))
    (folder / "vectors.txt").write_text("cat 1 0 0\ndog 0 1 0\na 0 0 1\n")
    (folder / "sweep.toml").write_text(SWEEP)
    return folder / "sweep.toml"


@pytest.fixture(scope="module")
def unbroken(file, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    assert [row["status"] for row in tprog.sweep(file, out, workers=1)] == ["finished"] * RUNS
    return out


def outcome_of(out):
    """All that a sweep left, apart from times."""
    rows = json.loads((out / "results.json").read_text())["runs"]
    assert sorted(path.name for path in (out / "runs").glob("[!.]*")) == sorted(row["folder"] for row in rows)
    learned = [path for path in out.glob("runs/*/*") if path.suffix in (".py", ".safetensors")]
    files = {str(path.relative_to(out)): path.read_bytes() for path in learned}
    return [{key: value for key, value in row.items() if "seconds" not in key} for row in rows], files


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def finished(out):
    return len(list(out.glob("runs/[!.]*/run.json")))


@contextlib.contextmanager
def started(*command, **options):
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def workers_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):  # as the process that ran a user's file may be
        return [child for child in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(child.cmdline())]
    return []


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_runs_are_those_that_learn_makes(unbroken):
    refined = next(unbroken.glob("runs/swap-case-refined-*"))
    alone = tprog.learn("swap-case", examples=60, steps=20, population=2, shape=tprog.Shape(1, 0, 1))
    assert tprog.load(refined) == alone.program
    for method in ("gradient", "refined"):
        metrics = json.loads(next(unbroken.glob(f"runs/swap-case-{method}-*/metrics.json")).read_text())
        assert metrics["method"] == metrics["settings"]["method"] == method
    assert tprog.verify(refined, quick=True).counterexample is None
    assert tprog.run(next(unbroken.glob("runs/mine-py-same-*")), "3 1") == ["3", "1"]


def test_calling_again_repeats_only_what_is_missing(file, unbroken, tmp_path, cli):
    out = shutil.copytree(unbroken, tmp_path / "out")
    shutil.rmtree(next(out.glob("runs/*-search-*")))
    kept = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/*")}
    outcome = cli("sweep", file, "--out", out)
    assert f"{RUNS - 1}/{RUNS} runs finished" in outcome.err and f"{RUNS} runs: {RUNS} finished" in outcome.out
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert outcome_of(out) == outcome_of(unbroken)


def test_killing_a_worker_and_then_the_sweep_changes_no_result(file, unbroken, tmp_path):
    (tmp_path / "copy.py").write_text("raise SystemExit('A worker ran a file in the working folder.')")
    command = sys.executable, "-P", "-m", "tprog", "sweep", file, "--out", tmp_path, "--workers", 2
    with started(*command, cwd=tmp_path) as sweep:
        victim = wait_for(lambda: workers_of(sweep))[0]
        wait_for(lambda: victim.cpu_times().user > 1)
        assert victim.environ()["OMP_NUM_THREADS"] == victim.environ()["NUMBA_NUM_THREADS"] == "1"
        victim.kill()
        wait_for(lambda: finished(tmp_path) >= 2)
        workers = workers_of(sweep)
        sweep.kill()
        assert sweep.stderr.read().count("died. Starting that run again") == 1
    wait_for(lambda: all(map(has_ended, workers)), 10)
    assert finished(tmp_path) < RUNS
    tprog.sweep(file, tmp_path, workers=1)
    assert outcome_of(tmp_path) == outcome_of(unbroken)


def test_ctrl_c_keeps_the_finished_runs_and_no_cut_one(tmp_path):
    endless = 'recipe = "paper"\nepochs = 999999'
    (tmp_path / "s.toml").write_text(f'source = "hist"\nexamples = 200\nmethod = ["search", "gradient"]\n{endless}')
    with started(*TPROG, "sweep", tmp_path / "s.toml", "--out", tmp_path, "--workers", 1, process_group=0) as sweep:
        wait_for(lambda: finished(tmp_path))
        os.killpg(sweep.pid, signal.SIGINT)
        assert sweep.wait(60) == 130
        assert "Traceback" not in sweep.stderr.read()
    assert [row["method"] for row in outcome_of(tmp_path)[0]] == ["search"]


def test_ctrl_c_while_a_job_is_being_sent_leaves_no_worker(tmp_path, monkeypatch):
    submit, workers = loky.ProcessPoolExecutor.submit, []

    def interrupted(executor, function, *_):
        if function is not perform:
            return submit(executor, function)
        workers.append(psutil.Process(submit(executor, os.getpid).result()))
        raise KeyboardInterrupt

    monkeypatch.setattr(loky.ProcessPoolExecutor, "submit", interrupted)
    with pytest.raises(KeyboardInterrupt), contextlib.closing(LocalPool(1, 1, tmp_path)) as pool:
        pool.submit(None)
    wait_for(lambda: has_ended(workers[0]), 10)


def test_nothing_of_the_users_or_of_another_sweep_is_harmed(file, unbroken, tmp_path, cli):
    (tmp_path / "results.csv").write_text("mine")
    assert "which tprog did not write" in cli("sweep", file, "--out", tmp_path).err
    assert (tmp_path / "results.csv").read_text() == "mine"
    out = shutil.copytree(unbroken, tmp_path / "out")
    with RunStore(out / "runs").locked():
        assert "Another command is writing" in cli("sweep", file, "--out", out).err
    record = next(out.glob("runs/*/run.json"))
    record.write_text(record.read_text()[:50])
    assert "delete its folder" in cli("sweep", file, "--out", out).err
    assert (record.parent / "metrics.json").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"status": "done"}, "its 'status' is malformed"),
        ({"status": "failed"}, "it has no 'error'"),
        ({"figures": {"seconds": "3"}}, "its 'figures' is malformed"),
        ({"by_length": {"short": 1.0}}, "its 'by_length' is malformed"),
    ],
)
def test_an_edited_record_is_named_with_its_fault(file, unbroken, tmp_path, cli, change, message):
    record = next(shutil.copytree(unbroken, tmp_path / "out").glob("runs/*/run.json"))
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    outcome = cli("sweep", file, "--out", tmp_path / "out")
    assert outcome.status == 2 and message in outcome.err and "delete its folder" in outcome.err


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and process, and a function that adds a worker of two threads."""
    home = tmp_path / "cluster"
    home.mkdir()
    dask = sys.executable, "-m", "dask"
    local = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"
    options = {"cwd": home, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    found = home / "scheduler.json"
    processes = [subprocess.Popen([*dask, "scheduler", *local, "--port", "0", "--scheduler-file", found], **options)]
    try:
        wait_for(lambda: found.exists() and found.read_text().rstrip().endswith("}"))
        address = json.loads(found.read_text())["address"]
        worker = [*dask, "worker", address, *local, "--no-nanny", "--nthreads", "2", "--local-directory", home]

        def add_worker():
            processes.append(subprocess.Popen(worker, **options))
            return processes[-1]

        yield address, processes[0], add_worker
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_results_though_its_only_worker_is_replaced(file, unbroken, cluster, tmp_path, cli):
    address, scheduler, add_worker = cluster
    out, worker = tmp_path / "out", add_worker()
    with started(*TPROG, "sweep", file, "--out", out, "--cluster", address) as sweep:
        assert any("1 running" in line for line in sweep.stderr)
        worker.kill()
        assert any("died. Starting that run again" in line for line in sweep.stderr)
        add_worker()
        assert sweep.wait(600) == 0, sweep.stderr.read()
    assert outcome_of(out) == outcome_of(unbroken)

    (tmp_path / "s.toml").write_text('source = "sort"\nmethod = "gradient"\nrecipe = "paper"\nepochs = 999999')
    with started(*TPROG, "sweep", tmp_path / "s.toml", "--out", tmp_path / "long", "--cluster", address) as sweep:
        assert any("1 running" in line for line in sweep.stderr)
        scheduler.kill()
        assert sweep.wait(60) == 2
        message = sweep.stderr.read()
    assert "stopped answering" in message and "Traceback" not in message


def test_a_job_needs_no_file_of_the_callers(file, tmp_path):
    from tprog.experiments.data_cache import DataCache
    from tprog.experiments.plan import plan_sweep
    from tprog.experiments.sweep_file import read_sweep_file
    from tprog.experiments.workers import Job

    folder, loader = shutil.copytree(file.parent, tmp_path / "inputs"), DataCache({})
    specs = [spec for spec in plan_sweep(read_sweep_file(folder / file.name)).specs if not spec.is_built_in]
    jobs = [Job(spec, 1, "cpu", loader.splits(spec), loader.vectors(spec)) for spec in specs]
    shutil.rmtree(folder)
    assert ["program.py" in perform(job, str(tmp_path)).files for job in jobs] == [True, True]


def test_an_unreachable_cluster_is_a_clear_error(file, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("tprog.experiments.cluster._SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = cli("sweep", file, "--out", tmp_path / "out", "--cluster", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert outcome.status == 2 and "No Dask scheduler answers at 127.0.0.1" in outcome.err
    assert not (tmp_path / "out").exists()


def test_the_documented_slurm_script_runs_through_a_stand_in_for_sbatch(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "sweeps.md").read_text(encoding="utf-8")
    script = page.split('title="slurm.py"\n')[1].split("```")[0]
    loopback = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))
    (tmp_path / "slurm.py").write_text(script.replace("ib0", loopback).replace("jobs=20", "jobs=1"))
    (tmp_path / "study.toml").write_text('source = "hist"\nmethod = "search"\nexamples = 200')
    commands = {"sbatch": 'cp "$1" job; setsid bash job >/dev/null 2>&1 & echo $!', "scancel": 'kill -9 -- "-$1"'}
    for name, body in commands.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([sys.executable, "slurm.py"], cwd=tmp_path, env=environment, check=True, timeout=200)
    assert [row["exact"] for row in outcome_of(tmp_path / "runs" / "study")[0]] == [True]
