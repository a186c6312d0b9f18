"""A site holds all that the rest of the network gets, however a block joins its parts."""

import pytest
import torch
from decompiler.modules import loaded
from torch import nn

import tprog
from tprog import rasp
from tprog.decompiler.mechanism.sites import find_sites, left_out

IDS = torch.tensor([[2, 3, 1, 4], [4, 4, 2, 1], [1, 2, 3, 3]])
EVERY_SITE = [(0, "embeddings"), (1, "attention"), (1, "block"), (2, "attention"), (2, "block")]


def sites_of(module, ids=IDS):
    network = loaded(module, ids)[0]
    return network.module, find_sites(network, ids)


def places(sites):
    return [(site.layer, site.after) for site in sites]


class Attention(nn.Linear):
    adds_input = False

    def forward(self, stream):
        return super().forward(stream.cumsum(1)) + stream * self.adds_input


class Block(nn.Module):
    """It keeps what its MLP was given."""

    def __init__(self, join):
        super().__init__()
        self.join, self.attention, self.norm, self.mlp = join, Attention(8, 8), nn.LayerNorm(8), nn.Linear(8, 8)
        self.attention.adds_input = join == "inside"

    def forward(self, stream):
        written = self.attention(stream)
        if self.join == "parallel":
            return stream + self.norm(written + self.mlp(stream))
        written = self.norm(written) if self.join == "normed" else written / 2 if self.join == "scaled" else written
        self.middle = written if self.join == "inside" else stream + written
        stream = self.middle + self.mlp(self.middle)
        return [stream, None] if self.join == "list" else stream


class Joined(nn.Module):
    def __init__(self, join):
        super().__init__()
        self.join, self.embed, self.unembed = join, nn.Embedding(5, 8), nn.Linear(8, 5)
        self.blocks = nn.ModuleList([Block(join), Block(join)])

    def forward(self, ids):
        stream = embedded = self.embed(ids)
        for block in self.blocks:
            stream = block(stream)[0] if self.join == "list" else block(stream)
        return self.unembed(stream + embedded * (self.join == "bypassed"))


@pytest.mark.parametrize("join", ["outside", "inside", "normed", "list"])
def test_the_site_after_attention_is_what_the_mlp_gets(join):
    module, sites = sites_of(Joined(join))
    module(IDS)
    assert places(sites) == EVERY_SITE and left_out(sites) == []
    assert torch.allclose(sites[3].read(module, IDS), module.blocks[1].middle)


@pytest.mark.parametrize("join", ["parallel", "scaled"])
def test_a_site_that_fails_the_swap_is_left_out(join):
    sites = sites_of(Joined(join))[1]
    assert places(sites) == EVERY_SITE[::2]
    assert left_out(sites) == [{"layer": 1, "after": "attention"}, {"layer": 2, "after": "attention"}]


def test_blocks_that_the_embeddings_bypass_have_no_site():
    assert sites_of(Joined("bypassed"))[1] == []


def test_reading_a_site_runs_nothing_after_it():
    module, sites = sites_of(Joined("outside"))
    ran = []
    for part in (module.blocks[0].mlp, module.blocks[1].mlp, module.unembed):
        part.register_forward_hook(lambda part, *_: ran.append(part))
    sites[2].read(module, IDS)
    assert ran == [module.blocks[0].mlp]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "mlp_input"),
    [
        ("gpt2", "ln_2"),
        ("llama", "post_attention_layernorm"),
        ("qwen2", "post_attention_layernorm"),
        ("bloom", "post_attention_layernorm"),
        ("gemma2", "pre_feedforward_layernorm"),
        ("bert", "intermediate"),
        ("openai-gpt", "ln_1"),
        ("gpt_neox", None),
    ],
)
def test_hugging_face_models(kind, mlp_input):
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": 5, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "head_dim": 8}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(kind, **sizes, **heads, initializer_range=0.2)
    maker = transformers.AutoModelForMaskedLM if kind == "bert" else transformers.AutoModelForCausalLM
    module, sites = sites_of(maker.from_config(config))
    assert places(sites) == (EVERY_SITE if mlp_input else EVERY_SITE[::2])
    if mlp_input:
        given = []
        with module.get_submodule(f"{sites[3].block}.{mlp_input}").register_forward_pre_hook(
            lambda _, arguments: given.extend(arguments)
        ):
            module(IDS)
        assert torch.allclose(sites[3].read(module, IDS), given[0], atol=1e-6)


@pytest.mark.parametrize("batch_first", [False, True])
def test_pytorchs_own_encoder(batch_first):
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=batch_first)
            self.embed, self.body = nn.Embedding(5, 8), nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

        def forward(self, ids):
            return self.body(self.embed(ids)) if batch_first else self.body(self.embed(ids.T)).transpose(0, 1)

    module, sites = sites_of(Encoder())
    assert places(sites) == EVERY_SITE
    assert torch.allclose(sites[4].read(module, IDS), module(IDS), atol=1e-5)


@pytest.mark.slow
def test_transformer_lens_has_the_same_sites_as_the_plain_model():
    pytest.importorskip("transformer_lens")
    model = tprog.compile(rasp.library.hist(), vocabulary="a b", max_length=4).model
    ids = torch.tensor([model.ids("a b a"), model.ids("b b a")])
    found = (sites_of(module, ids) for module in (model.transformer, model.to_transformer_lens()))
    ours, theirs = (torch.stack([site.read(module, ids) for site in sites]) for module, sites in found)
    assert len(ours) == 3 and torch.equal(ours, theirs)
