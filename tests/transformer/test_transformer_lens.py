import sys

import pytest
import torch

from tprog.errors import TprogError
from tprog.exporters.weights import compile_program
from tprog.learning.baseline import train_baseline
from tprog.rasp import Layout, library, to_program
from tprog.transformer.load import load_weights


def loaded(folder, expression, **options):
    compile_program(to_program(expression, **options), folder, vocabulary="( ) { }", max_length=8)
    return load_weights(folder)


@pytest.fixture
def lens():
    pytest.importorskip("transformer_lens")


@pytest.mark.parametrize(
    ("expression", "causal"), [(library.most_freq(), False), (library.dyck(), True), (library.tokens, False)]
)
def test_its_logits_are_ours(lens, tmp_path, expression, causal):
    model = loaded(tmp_path, expression, layout=Layout(causal=causal))
    ids = torch.tensor([model.ids("( { } ) ) ( ( {"), model.ids("} } { ( ) ( ) }")])
    assert torch.equal(model.to_transformer_lens()(ids), model.transformer(ids))


def test_its_cache_shows_the_program_s_attention(lens, tmp_path):
    model = loaded(tmp_path, library.reverse())
    logits, cache = model.to_transformer_lens().run_with_cache(torch.tensor([model.ids("( ) {")]))
    assert [model.config.classes[index] for index in logits[0, 1:].argmax(-1)] == ["{", ")", "("]
    assert model.config.heads[2] == ("reverse",)
    assert torch.equal(cache["blocks.2.attn.hook_pattern"][0, 0, 1:, 1:], torch.eye(3).flip(0))


def test_the_baseline_loads_too(lens):
    model = train_baseline("hist", examples=30, steps=2).model
    ids = torch.tensor([model.ids("0 1 0")])
    assert torch.allclose(model.to_transformer_lens()(ids), model.transformer(ids), atol=1e-5)


def test_a_missing_package_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformer_lens.model_bridge", None)
    with pytest.raises(TprogError, match="`lens` extra"):
        loaded(tmp_path, library.reverse()).to_transformer_lens()


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("trained", [False, True])
def test_each_heads_inputs_and_result_can_be_hooked(lens, tmp_path, causal, trained):
    model = loaded(tmp_path, library.hist(), layout=Layout(causal=causal))
    model = train_baseline("dyck2" if causal else "hist", examples=30, steps=2).model if trained else model
    ids, bridge = torch.tensor([[0, 1, 2, 1, 1]]), model.to_transformer_lens()
    bridge.set_use_attn_result(True)
    bridge.set_use_split_qkv_input(True)
    logits, cache = bridge.run_with_cache(ids)
    assert torch.allclose(logits, model.transformer(ids), atol=1e-5)
    sizes = model.config.architecture
    for name in ("attn.hook_result", "hook_q_input", "hook_k_input", "hook_v_input"):
        assert cache[f"blocks.0.{name}"].shape == (1, 5, sizes.n_heads, sizes.d_model)
        edited = bridge.run_with_hooks(ids, fwd_hooks=[(f"blocks.0.{name}", lambda x, hook: x.flip(1))])
        assert not torch.allclose(edited, logits, atol=1e-6)
