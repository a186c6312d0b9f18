"""Training fits in memory and time or is refused, and a device that fails loses no more than it must."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import torch

import tprog
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.errors import TprogError
from tprog.gradient import learner
from tprog.gradient.cpu.engine import CpuEngine
from tprog.gradient.learner import train_one_hot
from tprog.gradient.plan import Plan
from tprog.gradient.recipes import RECIPES
from tprog.gradient.settings import Shape
from tprog.progress import Monitor
from tprog.training.devices import Device

SMALL = Shape(1, 2, 2)
BRIEF = replace(RECIPES["default"], steps=30, population=5, validations=3, refits_readout=False, culls=())
ACCELERATOR_ERROR = getattr(torch, "AcceleratorError", RuntimeError)
FULL = [
    torch.OutOfMemoryError(),
    ACCELERATOR_ERROR("CUDA error: out of memory"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)"),
    RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 3774873600 bytes"),
    MemoryError(),
]


@pytest.fixture(scope="module")
def dataset():
    return draw_splits(size_task(TASKS["sort"]), 200).dataset


def failing(monkeypatch, error, when):
    """The sizes of the populations that take each block. A block raises if `when(size, first step)`."""
    sizes, advance = [], CpuEngine.advance

    def spy(self, state, block):
        sizes.append(len(state))
        if when(len(state), block.first_step):
            raise error
        return advance(self, state, block)

    monkeypatch.setattr(CpuEngine, "advance", spy)
    return sizes


@pytest.mark.parametrize("error", FULL, ids=repr)
def test_a_full_memory_halves_the_population_and_then_keeps_the_best(dataset, monkeypatch, error):
    said, sizes = [], failing(monkeypatch, error, lambda size, step: step >= 20 or (step and size > 2))
    trained = train_one_hot(dataset, SMALL, Plan(BRIEF), Monitor(say=said.append))
    assert sizes == [5, 5, 2, 2, 1]
    assert said[1] == "Memory ran out. Training goes on with 2 models." and "best model so far is kept" in said[-1]
    assert not trained.finished and trained.accuracy > 0.2


@pytest.mark.parametrize("error", FULL, ids=repr)
def test_memory_that_runs_out_before_any_result_is_a_message(dataset, monkeypatch, error):
    failing(monkeypatch, error, lambda *_: True)
    with pytest.raises(TprogError, match="Memory ran out"):
        train_one_hot(dataset, SMALL, Plan(BRIEF), Monitor())


def test_another_error_on_the_cpu_is_not_called_a_full_memory(dataset, monkeypatch):
    failing(monkeypatch, RuntimeError("shapes differ"), lambda _, step: step)
    with pytest.raises(RuntimeError, match="shapes differ"):
        train_one_hot(dataset, SMALL, Plan(BRIEF), Monitor())


class Gpu(Device):
    """The CPU, which passes for another device."""

    type = "mps"


@pytest.mark.parametrize("error", [FULL[0], ACCELERATOR_ERROR("an illegal memory access\nHints")], ids=repr)
@pytest.mark.parametrize("failing_step", [0, 10])
def test_the_cpu_takes_over_from_a_gpu_that_nobody_asked_for(dataset, monkeypatch, tmp_path, error, failing_step):
    monkeypatch.setattr("tprog.gradient.population.BatchedEngine", CpuEngine)
    monkeypatch.setattr("tprog.training.loop._SECONDS_BETWEEN_CHECKPOINTS", 0)
    said, plan = [], Plan(replace(BRIEF, population=1), checkpoint=tmp_path / "training")
    monkeypatch.setattr(Device, "_pace", lambda device, *_: device.type == "cpu")
    blocks = failing(monkeypatch, error, lambda _, step: step == failing_step and not said)
    trained = train_one_hot(dataset, SMALL, replace(plan, device=Gpu(falls_back=True)), Monitor(say=said.append))
    assert trained.finished and len(blocks) == 4
    assert said[0].endswith("so training goes on on the CPU.") and "Hints" not in said[0]


def test_a_named_device_that_fails_is_a_message(dataset, monkeypatch):
    monkeypatch.setattr("tprog.gradient.population.BatchedEngine", CpuEngine)
    failing(monkeypatch, ACCELERATOR_ERROR("an illegal memory access"), lambda *_: True)
    with pytest.raises(TprogError, match=r"failed \(an illegal memory access\).*--device cpu"):
        train_one_hot(dataset, SMALL, Plan(BRIEF, device=Gpu()), Monitor())


def test_a_population_is_judged_by_the_batch_that_it_will_take(monkeypatch):
    """At 64/64 a model takes about 0.26 GB with the 16 examples of a batch, and 0.9 GB with the recipe's 64."""

    def stop(*_):
        raise StopIteration

    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=10e9))
    monkeypatch.setattr(learner, "prepare", stop)
    dataset = draw_splits(size_task(TASKS["sort"], 64, 64), 60).dataset
    for population, raised in ((16, StopIteration), (64, TprogError)):
        plan = Plan(replace(RECIPES["default"], population=population), device=Device("cuda"))
        with pytest.raises(raised):
            train_one_hot(dataset, Shape(), plan, Monitor())


def test_counted_work_stops_training_at_one_step_on_any_number_of_cores(dataset):
    def last_step(threads):
        steps = []
        monitor = Monitor(report=lambda update: steps.append(update.step)).within(0.005)
        plan = Plan(replace(BRIEF, steps=10_000, validations=1000), threads=threads)
        assert not train_one_hot(dataset, SMALL, plan, monitor).finished
        return steps[-1]

    assert last_step(1) == last_step(2)


def test_a_step_that_would_outlast_the_time_limit_is_not_begun(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "prepare", lambda *_: pytest.fail("The model was made."))
    options = "--max-length 420 --method gradient --examples 10 --time-limit 4 --threads 1"
    outcome = cli("learn", "hist", *options.split(), "--out", tmp_path)
    assert outcome.status == 0 and "so the time limit allows none" in outcome.err


SENTENCES = [([f"w{n}"] * 60, "x") for n in range(5)]


@pytest.mark.parametrize(
    "train",
    [
        lambda: tprog.learn("hist", method="gradient", max_length=512, examples=10),
        lambda: tprog.learn(SENTENCES, reading=tprog.ReadOptions(language=True), recipe="paper", shape=Shape(12, 32)),
        lambda: tprog.baseline("hist", examples=10, layers=8, width=1024),
    ],
)
def test_a_model_that_the_machine_cannot_hold_is_refused_at_once(monkeypatch, train):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e9))
    with pytest.raises(TprogError, match=r"GB of memory.*fewer --layers"):
        train()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on addresses")
def test_a_limit_on_addresses_is_one_message(tmp_path):
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2); from tprog.cli import main; main()"
    arguments = ["learn", "hist", "--max-length", "512", "--method", "gradient", "--examples", "10", "--out", tmp_path]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 2 and "GB of memory" in done.stderr and "Traceback" not in done.stderr
