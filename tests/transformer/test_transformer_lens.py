import importlib.metadata
import sys
from types import SimpleNamespace

import pytest
import torch

import tprog
from tprog.compiler.weights import compile_weights
from tprog.errors import TprogError
from tprog.learning.baseline import train_baseline
from tprog.rasp import Layout, library, to_program
from tprog.transformer.model import CompiledModel


def loaded(expression, **options):
    program = to_program(expression, vocabulary="( ) { }", max_length=8, **options)
    return CompiledModel.from_tensors(*compile_weights(program))


@pytest.fixture(params=[pytest.param("lens", marks=pytest.mark.slow)])
def lens():
    pytest.importorskip("transformer_lens")


@pytest.mark.parametrize(
    ("expression", "causal"), [(library.most_freq(), False), (library.dyck(), True), (library.tokens, False)]
)
def test_its_logits_are_ours(lens, expression, causal):
    model = loaded(expression, layout=Layout(causal=causal))
    ids = torch.tensor([model.ids("( { } ) ) ( ( {"), model.ids("} } { ( ) ( ) }")])
    assert torch.equal(model.to_transformer_lens()(ids), model.transformer(ids))


def test_its_cache_shows_the_program_s_attention(lens):
    model = loaded(library.reverse())
    logits, cache = model.to_transformer_lens().run_with_cache(torch.tensor([model.ids("( ) {")]))
    assert [model.config.classes[index] for index in logits[0, 1:].argmax(-1)] == ["{", ")", "("]
    assert model.config.heads[2] == ("reverse",)
    assert torch.equal(cache["blocks.2.attn.hook_pattern"][0, 0, 1:, 1:], torch.eye(3).flip(0))


@pytest.mark.parametrize("by_head", [False, True])
def test_it_takes_text_and_padded_batches(lens, by_head):
    model, texts = loaded(library.hist(), layout=Layout(end_marker=True, stretch=2)), ["( ) (", "{"]
    bridge = model.to_transformer_lens()
    bridge.set_use_attn_result(by_head)
    assert bridge.to_str_tokens(texts[0]) == ["<s>", "(", ")", "(", "</s>", "<blank>", "<blank>"]
    for logits in (bridge(texts), bridge(bridge.to_tokens(texts)), bridge.run_with_cache(texts)[0]):
        for text, padded in zip(texts, logits, strict=True):
            (alone,) = model.transformer(torch.tensor([model.ids(text)]))
            assert torch.equal(padded[: len(alone)], alone)
    assert torch.equal(bridge.run_with_cache("{")[0], bridge.run_with_hooks("{"))
    with pytest.raises(TprogError, match="Unknown token 'z'"):
        bridge("( z")
    with pytest.raises(TprogError, match="different ids"):
        bridge.to_string(logits.argmax(-1))
    with pytest.raises(TprogError, match="tensor of ids"):
        bridge([[0, 1]])


def test_patching_by_its_hooks_gives_the_stored_effects(lens):
    model = tprog.compile(library.hist(), vocabulary="a b c", max_length=5).model
    bridge, head = model.to_transformer_lens(), "blocks.0.attn.head.0"
    bridge.set_use_split_qkv_input(True)
    clean, corrupt = (bridge.to_tokens([" ".join(pair[side]) for pair in model.pairs]) for side in ("clean", "corrupt"))
    change = (bridge.W_E[corrupt[:, : clean.shape[1]]] - bridge.W_E[clean])[:, :, None]
    effects = dict(zip(model.config.edges, model.config.edge_effects))
    for part in "qkv":
        patched = bridge.run_with_hooks(clean, fwd_hooks=[(f"blocks.0.hook_{part}_input", lambda x, hook: x + change)])
        changed = ((patched.argmax(-1) != bridge(clean).argmax(-1)) & (clean != 0)).any(1)
        assert changed.double().mean().item() == pytest.approx(effects.get(("embed", f"{head}.{part}"), 0))


def test_the_baseline_loads_too(lens):
    model = train_baseline("hist", examples=30, steps=2).model
    ids = torch.tensor([model.ids("0 1 0")])
    assert torch.allclose(model.to_transformer_lens()(ids), model.transformer(ids), atol=1e-5)


@pytest.mark.parametrize("version", [None, "1.19.0", "4.0.0", "4.6.0", "4.50.0"])
def test_a_missing_package_or_another_version_names_the_extra(monkeypatch, version):
    installed = importlib.metadata.version
    monkeypatch.setattr(importlib.metadata, "version", lambda _: version or installed("transformer-lens-is-missing"))
    with pytest.raises(TprogError, match=f"{version or 'missing'}.*`lens` extra"):
        loaded(library.reverse()).to_transformer_lens()


def test_exact_weights_stay_exact_or_refuse(lens):
    model = loaded(library.hist())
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
    """Stands in for that of TransformerLens 2 and 3, which cannot be installed beside 4: one layer, as it has it.

    Like the real one, it ignores the mask in attention that is not causal.
    """

    def __init__(self, settings):
        super().__init__()
        self.blocks = [SimpleNamespace(attn=SimpleNamespace(hook_attn_scores=torch.nn.Identity()))]

    def load_state_dict(self, weights):
        self.weights = weights

    def forward(self, ids, attention_mask=None):
        (ids,) = ids
        w = {name.removeprefix("blocks.0."): tensor for name, tensor in self.weights.items()}

        def norm(x, name):
            return torch.nn.functional.layer_norm(x, x.shape[-1:], w[f"{name}.w"], w[f"{name}.b"])

        x = w["embed.W_E"][ids] + w["pos_embed.W_pos"][: len(ids)]
        q, k, v = (torch.einsum("pm,hmd->phd", norm(x, "ln1"), w[f"attn.W_{p}"]) + w[f"attn.b_{p}"] for p in "QKV")
        scores = torch.einsum("qhd,khd->hqk", q, k)[None] / q.shape[-1] ** 0.5
        pattern = self.blocks[0].attn.hook_attn_scores(scores)[0].softmax(-1)
        x = x + torch.einsum("hqk,khd,hdm->qm", pattern, v, w["attn.W_O"]) + w["attn.b_O"]
        x = x + (norm(x, "ln2") @ w["mlp.W_in"] + w["mlp.b_in"]).relu() @ w["mlp.W_out"] + w["mlp.b_out"]
        return norm(x, "ln_final") @ w["unembed.W_U"] + w["unembed.b_U"]


@pytest.mark.parametrize("version", ["2.18.0", "3.9.0"])
def test_earlier_versions_get_a_hooked_transformer(monkeypatch, version):
    model, ids = train_baseline("hist", examples=30, steps=2, layers=1).model, torch.tensor([0, 1, 2, 1, 0])
    monkeypatch.setattr(importlib.metadata, "version", lambda _: version)
    monkeypatch.setitem(sys.modules, "transformer_lens", SimpleNamespace(HookedTransformer=HookedTransformer))
    assert torch.allclose(model.to_transformer_lens()(ids), model.transformer(ids[None])[0], atol=1e-5)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("trained", [False, True])
def test_each_heads_inputs_and_result_can_be_hooked(lens, causal, trained):
    model = loaded(library.hist(), layout=Layout(causal=causal))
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
