import signal
import sys
from dataclasses import dataclass

import pytest

from tprog.cli import main

pytest_plugins = ["browsing"]


def pytest_configure():
    """A shell starts a background job with Ctrl-C ignored, and the commands that tests start would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture
def in_process_sweeps(monkeypatch):
    """Makes a sweep do its jobs in this process, and draw no plots. Gives the class of its pool."""
    from tprog.experiments.workers import LocalPool, perform

    class InProcess(LocalPool):
        def submit(self, job):
            self.busy[job.spec] = job, perform(job, self.scratch)

        def collect(self, seconds):
            return [self.busy.popitem()[1] for _ in list(self.busy)]

    monkeypatch.setattr("tprog.experiments.sweep.LocalPool", InProcess)
    monkeypatch.setattr("tprog.experiments.plots.plot_svg", lambda plot: "<svg/>")
    return InProcess


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `tprog ARGUMENT...` in this process."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["tprog", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
