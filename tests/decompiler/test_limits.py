"""Time limits, and what is on disk when a run is cut short. The clock here is one that the tests move."""

import json
import time
from pathlib import Path

import pytest
import torch
from decompiler.modules import Rule, random_inputs

import tprog
from tprog.budget import Budget
from tprog.progress import Monitor

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("briefly")]
INPUTS = random_inputs(4, 5, 150)


@pytest.fixture
def clock(monkeypatch):
    """Under a time limit, seconds are those of counted work and those that are added to the list."""
    added, work = [], Budget().clock
    monkeypatch.setattr(time, "monotonic_ns", lambda: work() + round(1e9 * sum(added)))
    return added


def reversing():
    return Rule(lambda ids: ids[::-1], 4)


def metrics_in(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def slow(clock, seconds):
    (model := reversing()).register_forward_hook(lambda _, given, __: clock.append(seconds * len(given[0])))
    return model


def test_a_slow_model_is_named_as_the_cause(clock):
    with pytest.raises(tprog.TprogError, match=r"The model is slow: it answered \d of"):
        tprog.decompile(slow(clock, 0.4), INPUTS, time_limit=3, mechanism=False)
    assert sum(clock) < 3 + 15


def test_a_slow_model_is_asked_what_there_is_time_for(clock):
    metrics = tprog.decompile(slow(clock, 0.05), INPUTS, time_limit=3, mechanism=False).metrics
    assert metrics["model"]["inputs"]["given"] < 100 and "too slow" in " ".join(metrics["notes"])
    assert not metrics["finished"]


def test_compiling_is_not_paid_for_by_the_search(clock, monkeypatch):
    from tprog.search import compilation

    compile_kernels = compilation.compile_kernels
    compile_kernels(Monitor())
    monkeypatch.setattr(compilation, "compile_kernels", lambda *given: clock.append(6) or compile_kernels(*given))
    metrics = tprog.decompile(reversing(), INPUTS, time_limit=1, mechanism=False).metrics
    assert clock == [6] and metrics["model"]["agreement"] == 1


def test_a_run_that_is_cut_short_goes_aside_with_one_figure(clock):
    tprog.decompile(reversing(), INPUTS, "run", mechanism=False)
    before = Path("run/program.json").read_text()
    cut = tprog.decompile(
        Rule(lambda ids: [hash((*ids, n)) % 4 for n in ids], 4), INPUTS, "run", overwrite=True, time_limit=0.05
    )
    assert Path("run/program.json").read_text() == before and cut.folder == Path("run/unfinished/best")
    model = cut.metrics["model"]
    held_out = model["inputs"]["held_out"]
    assert f"Right on {round(model['agreement'] * held_out)} of {held_out} " in cut.program.description


def test_the_program_is_on_disk_before_the_mechanism_and_outlives_its_failure(briefly, monkeypatch):
    seen = []

    def failing(*_):
        seen.append((tprog.load("run")([1, 2, 3]), metrics_in("run")["finished"], torch.is_grad_enabled()))
        raise AttributeError("no shape")

    monkeypatch.setattr(briefly, "choose_by_mechanism", failing)
    with torch.inference_mode():
        result = tprog.decompile(reversing(), INPUTS, "run")
    assert seen == [(["3", "2", "1"], False, True)] and result([1, 2]) == ["2", "1"]
    assert {(found["verdict"], found["reason"]) for found in metrics_in("run")["model"]["variables"]} == {
        ("untested", "The test failed on this model, with AttributeError: no shape.")
    }


def test_too_few_inputs_are_refused():
    with pytest.raises(tprog.TprogError, match="answers 1 distinct input"):
        tprog.decompile(reversing(), [[0, 1], [0, 1]])
