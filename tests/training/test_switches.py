"""PyTorch's global switches change nothing that tprog trains or runs, and are left as they were."""

import contextlib
import copy
import random

import numpy as np
import pytest
import torch

import tprog
from tprog.compiler.realistic import fitting, training
from tprog.rasp import library, to_program

TAGGED = [([f"w{n % 7}", "in", "Oslo"], ["O", "O", "B-LOC"]) for n in range(20)]


def switches():
    backends = torch.backends.cuda.matmul, getattr(torch.backends.mkldnn, "matmul", None)
    return (
        (torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")),
        (torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads()),
        (torch.get_float32_matmul_precision(), *(getattr(backend, "fp32_precision", None) for backend in backends)),
        (torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()),
    )


@contextlib.contextmanager
def all_switched():
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.inference_mode(), torch.autocast("cpu", dtype=torch.bfloat16), torch.device("meta"):
            before = switches()
            yield
            assert switches() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")


def weights_of(model):
    return [tensor.tolist() for tensor in model.transformer.state_dict().values()]


def symbols(folder):
    result = tprog.learn("hist", folder, examples=60, shape=tprog.Shape(1, 2, 2), steps=20, population=1, refine=False)
    assert tprog.verify(folder, quick=True).agree
    return result.program.operations, result.program.output


def tagger(folder, **options):
    program = tprog.learn(TAGGED, folder, reading=tprog.ReadOptions(language=True), steps=5, **options).program
    return program.operations, program.output


def papers_tagger(folder):
    return tagger(folder, recipe="paper", shape=tprog.Shape(1, 1, 1, cardinality=4))


def baseline(folder):
    trained = tprog.baseline("hist", folder, examples=60, steps=3, layers=1, width=16)
    return trained.metrics["train"], weights_of(tprog.load_weights(folder))


def realistic(folder):
    program = to_program(library.hist(), vocabulary="a b", max_length=3)
    return weights_of(tprog.compile(program, folder, realistic=True).model)


@pytest.mark.slow
@pytest.mark.parametrize("train", [symbols, tagger, papers_tagger, baseline, realistic])
def test_training_sets_what_it_needs(train, tmp_path, monkeypatch):
    for name in ("_HEAD_STEPS", "_MLP_STEPS"):
        monkeypatch.setattr(fitting, name, 2)
    for name in ("_STEPS_A_ROUND", "_MOST_ROUNDS", "_NOISE_DRAWS", "_MOST_PARAMETERS"):
        monkeypatch.setattr(training, name, 1)
    for name in ("_NODE_EXAMPLES", "_VALIDATION_EXAMPLES", "_TEST_EXAMPLES"):
        monkeypatch.setattr(training, name, 40)
    with all_switched():
        switched = train(tmp_path / "switched")
    assert switched == train(tmp_path / "plain")


@pytest.fixture(scope="module")
def exact():
    return tprog.compile(to_program(library.hist(), vocabulary="a b c", max_length=6)).model


def test_exact_weights_are_exact_under_any_switches(exact):
    ids = torch.tensor([exact.ids("a b a a c")])
    logits = exact.transformer(ids)
    with all_switched():
        assert exact("a b a a c") == ["3", "1", "3", "3", "1"]
        assert torch.equal(exact.transformer(ids), logits)


@pytest.mark.skipif(not hasattr(torch.backends, "fp32_precision"), reason="PyTorch has it from 2.9")
def test_the_switch_for_all_back_ends_is_off_in_the_pass_and_rules_again_after_it(exact):
    seen, matmul = [], torch.backends.mkldnn.matmul
    matmul.fp32_precision = "none"
    hook = exact.transformer.unembed.register_forward_hook(lambda *_: seen.append(matmul.fp32_precision))
    with hook, torch.backends.flags(fp32_precision="tf32"):
        exact("a b")
        seen.append(matmul.fp32_precision)
    assert [*seen, matmul.fp32_precision] == ["ieee", "tf32", "none"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_exact_weights_of_another_type_are_refused(exact, dtype):
    with pytest.raises(tprog.TprogError, match=f"only in float32, and these are {dtype}"):
        copy.deepcopy(exact.transformer).to(dtype)(torch.tensor([[0, 1]]))
