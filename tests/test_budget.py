import re
import threading
import time
from pathlib import Path

import pytest

import tprog
from tprog.budget import Budget, Stage, bounded, require, spend, uncounted, watched


def loop_for_ever():
    while True:
        pass


def test_no_other_file_reads_the_clock():
    reading = re.compile(r"time\.(monotonic|time|perf_counter)|from time import|datetime\.now")
    sources = Path(tprog.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if reading.search(path.read_text(encoding="utf-8"))] == ["budget.py"]


def test_without_a_time_limit_only_work_counts():
    budget = Budget()
    budget.start(None, otherwise=0.003)
    time.sleep(0.01)
    with uncounted():
        spend(1)
    steps = 0
    while not budget.expired():
        spend(0.001)
        steps += 1
    assert steps == 3
    assert not budget.until(Stage.LEARNING).expired()


def test_a_block_is_abandoned_only_inside_its_own_budget():
    steps = []
    with Budget().within(10).enforced():
        with Budget().within(1).enforced():
            spend(2)
            steps.append("inner")
        with Budget().within(1).enforced():
            require(2)
            steps.append("too long")
        spend()
        steps.append("outer")
    assert steps == ["outer"]


def test_preparing_is_not_charged_until_its_allowance_is_spent(monkeypatch):
    now = [100]
    monkeypatch.setattr(time, "monotonic_ns", lambda: now[0] * 10**9)
    budget, left = Budget(), []
    budget.start(3)
    for seconds in (4, 2, 1):
        with budget.preparing():
            now[0] += seconds
        left.append(budget.seconds_left())
    assert left == [3, 2, 1]


@pytest.mark.parametrize("call", [loop_for_ever, lambda: time.sleep(1e6), threading.Event().wait])
def test_ctrl_c_ends_a_call_that_never_returns(call):
    budget, returned = Budget(), []
    threading.Timer(0.01, budget.interrupted.set).start()
    with budget.enforced():
        returned.append(bounded(call))
    assert not returned


def test_patience_is_for_each_item():
    results = watched((call() for call in (int, str, loop_for_ever)), patience=0.3)
    assert (next(results), next(results)) == (0, "")
    with pytest.raises(TimeoutError):
        next(results)
