import importlib.metadata
import sys
from types import SimpleNamespace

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


@pytest.fixture(params=[pytest.param("lens", marks=pytest.mark.slow)])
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


@pytest.mark.parametrize("version", [None, "1.19.0", "4.0.0", "4.6.0", "4.50.0"])
def test_a_missing_package_or_another_version_names_the_extra(tmp_path, monkeypatch, version):
    installed = importlib.metadata.version
    monkeypatch.setattr(importlib.metadata, "version", lambda _: version or installed("transformer-lens-is-missing"))
    with pytest.raises(TprogError, match=f"{version or 'missing'}.*`lens` extra"):
        loaded(tmp_path, library.reverse()).to_transformer_lens()


def test_exact_weights_stay_exact_or_refuse(lens, tmp_path):
    model = loaded(tmp_path, library.hist())
    ids = torch.tensor([model.ids("( { ( (")])
    logits, state = model.transformer(ids), torch.get_rng_state()
    with torch.autocast("cpu", dtype=torch.bfloat16):
        bridge = model.to_transformer_lens()
        assert torch.equal(bridge.run_with_cache(ids)[0], logits)
    assert torch.equal(torch.get_rng_state(), state)
    with pytest.raises(TprogError, match="folding"):
        bridge.enable_compatibility_mode()
    with pytest.raises(TprogError, match="only in float32"):
        bridge.to(torch.bfloat16)(ids)


class HookedTransformer(torch.nn.Module):
    """Stands in for that of TransformerLens 2 and 3, which cannot be installed beside 4: one layer, as it has it."""

    def __init__(self, settings):
        super().__init__()

    def load_state_dict(self, weights):
        self.weights = weights

    def forward(self, ids):
        w = {name.removeprefix("blocks.0."): tensor for name, tensor in self.weights.items()}

        def norm(x, name):
            return torch.nn.functional.layer_norm(x, x.shape[-1:], w[f"{name}.w"], w[f"{name}.b"])

        x = w["embed.W_E"][ids] + w["pos_embed.W_pos"][: len(ids)]
        q, k, v = (torch.einsum("pm,hmd->phd", norm(x, "ln1"), w[f"attn.W_{p}"]) + w[f"attn.b_{p}"] for p in "QKV")
        pattern = (torch.einsum("qhd,khd->hqk", q, k) / q.shape[-1] ** 0.5).softmax(-1)
        x = x + torch.einsum("hqk,khd,hdm->qm", pattern, v, w["attn.W_O"]) + w["attn.b_O"]
        x = x + (norm(x, "ln2") @ w["mlp.W_in"] + w["mlp.b_in"]).relu() @ w["mlp.W_out"] + w["mlp.b_out"]
        return norm(x, "ln_final") @ w["unembed.W_U"] + w["unembed.b_U"]


@pytest.mark.parametrize("version", ["2.18.0", "3.9.0"])
def test_earlier_versions_get_a_hooked_transformer(monkeypatch, version):
    model, ids = train_baseline("hist", examples=30, steps=2, layers=1).model, torch.tensor([0, 1, 2, 1])
    monkeypatch.setattr(importlib.metadata, "version", lambda _: version)
    monkeypatch.setitem(sys.modules, "transformer_lens", SimpleNamespace(HookedTransformer=HookedTransformer))
    assert torch.allclose(model.to_transformer_lens()(ids), model.transformer(ids[None])[0], atol=1e-5)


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
