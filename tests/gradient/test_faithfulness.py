"""A discretised model, its program and the emitted Python agree, whatever the shape and the weights."""

from random import Random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tprog.emit import emit_python
from tprog.gradient.choices import Argmax, Gumbel
from tprog.gradient.model import Heads, Stream
from tprog.gradient.model_file import load_model, save_model
from tprog.gradient.one_hot import Blueprint, OneHotModel
from tprog.gradient.settings import Shape
from tprog.program import BLANK, Layout
from tprog.simplify.simplify import simplify
from tprog.verification.comparison import compare
from tprog.verification.forms import emitted_form, interpreter_form, model_form
from tprog.verification.inputs import plan_inputs


def random_model(seed):
    random = Random(seed)
    heads, mlps = random.choice([(h, m) for h in range(5) for m in range(4) if h + m])
    shape = Shape(random.randint(1, 3), heads, mlps, random.randint(0, heads), random.randint(0, mlps))
    layout = Layout(
        random.choice(["each", "each", "last"]), random.random() < 0.4, random.random() < 0.5, random.choice([1, 1, 2])
    )
    vocabulary, length = random.choice([("a", "b"), (0, 1, 2, "<s>")]), random.randint(1, 4)
    k = max(len(vocabulary) + len(layout.marks), layout.size(length)) + random.randint(0, 2)
    published = random.random() < 0.5
    torch.manual_seed(seed)
    model = OneHotModel(Blueprint(vocabulary, (BLANK, 1, "x"), length, layout, "spaces", k, shape, published))
    for parameter in model.parameters():
        parameter.data.normal_()
    return model.discretised()


@pytest.mark.slow
@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_random_models_equal_their_programs_on_every_input(seed):
    model = random_model(seed)
    program = model.program()
    forms = [
        model_form(model, "model", program),
        interpreter_form(program),
        emitted_form(emit_python(simplify(program)).text, program),
    ]
    assert compare(forms, plan_inputs(program, None, 1000, 0)).counterexample is None


def test_a_stored_model_loads_unchanged(tmp_path):
    model = random_model(3)
    save_model(model, tmp_path / "model.safetensors")
    assert load_model(tmp_path / "model.safetensors").program() == model.program()


@pytest.mark.parametrize("published", [False, True])
@pytest.mark.parametrize("causal", [False, True])
def test_relaxed_heads_tend_to_the_discrete_ones(published, causal):
    torch.manual_seed(0)
    heads = Heads(0, (3, 3), (2, 1), 6, published)
    # Each value occurs once in a row, so no head has two matches to choose between.
    values = torch.stack([torch.randperm(6)[:4] for _ in range(20)]).view(2, 10, 4)
    stream = Stream(torch.eye(6)[values], torch.ones(1, 10, 4), torch.ones(10, 4), causal)
    relaxed = heads(stream, Gumbel(1e-6, 0, 0))
    discrete = heads(stream, Argmax())
    assert torch.allclose(relaxed.categorical, discrete.categorical, atol=1e-4)
    assert torch.allclose(relaxed.numerical, discrete.numerical, atol=1e-4)
