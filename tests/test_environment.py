"""Machines that lack something: cores, a working GPU, or the means to list processes."""

import builtins
import io
import os
import subprocess
import sys

import pytest
import torch

import tprog
from tprog.cores import thread_count
from tprog.experiments.workers import LocalPool
from tprog.learning import baseline

TINY = ["--examples", 50, "--steps", 2, "--layers", 1, "--heads", 1]
SWEEP = 'source = "hist"\nmethod = "search"\nexamples = 200'


@pytest.fixture
def quota_of_three_cores(monkeypatch):
    """A container on a host of 64 cores."""
    limit, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == limit or exists(path))

    def open_file(path, *arguments, **options):
        return io.StringIO("250000 100000") if path == limit else opened(path, *arguments, **options)

    monkeypatch.setattr(builtins, "open", open_file)


def test_a_cpu_quota_caps_threads_and_workers(quota_of_three_cores, tmp_path, monkeypatch):
    assert (thread_count(None), thread_count(5)) == (3, 5)
    (tmp_path / "s.toml").write_text(SWEEP)
    monkeypatch.setattr(LocalPool, "submit", lambda pool, job: sys.exit(pool.size()))
    with pytest.raises(SystemExit, match=r"^3$"):
        tprog.sweep(tmp_path / "s.toml", tmp_path / "out")


def test_a_cpu_quota_caps_the_baseline(quota_of_three_cores, monkeypatch):
    counts = [64]
    monkeypatch.setattr(torch, "get_num_threads", lambda: counts[-1])
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    monkeypatch.setattr(baseline, "fit_baseline", lambda *_: counts[-1])
    assert (tprog.baseline("sort", examples=50), counts[-1]) == (3, 64)


@pytest.mark.parametrize("command", [["learn", "--no-refine"], ["baseline"]])
@pytest.mark.slow
def test_a_gpu_that_cannot_run_gives_way_to_the_cpu(cli, tmp_path, monkeypatch, command):
    ones, generator = torch.ones, torch.Generator

    def without_kernels(*size, device=None, **options):
        if str(device) == "cuda":
            monkeypatch.setattr(torch.cuda, "is_available", lambda: False)  # or optimisers look for a real driver
            raise RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")
        return ones(*size, device=device, **options)

    class Generator(generator):
        def __new__(cls, device="cpu"):
            return generator()

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", without_kernels)
    monkeypatch.setattr(torch, "Generator", Generator)
    outcome = cli(*command, "sort", *TINY, "--out", tmp_path / "auto")
    assert outcome.status == 0 and outcome.err.count("no kernel image is available), so training runs on the CPU") == 1
    assert cli(*command, "sort", *TINY, "--out", tmp_path / "named", "--device", "cuda").status == 2


@pytest.mark.slow
def test_a_sweep_exits_without_psutil_or_pgrep(tmp_path):
    (tmp_path / "s.toml").write_text(SWEEP)
    code = "import sys; sys.modules['psutil'] = None; from tprog.cli import main; main()"
    command = [sys.executable, "-c", code, "sweep", "s.toml", "--out", "out", "--workers", "1"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": ""}, capture_output=True, timeout=300)
    assert done.returncode == 0 and b"Traceback" not in done.stderr


@pytest.mark.slow
def test_the_training_threads_draw_no_warning_from_numpy():
    code = """
import numpy
from tprog.training.devices import single_threaded_workers
with single_threaded_workers(1) as pool:
    assert all(limits.smallest_subnormal for limits in pool.map(numpy.finfo, "fd"))
"""
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], check=True)
