import json
from pathlib import Path

import pytest
import torch
from decompiler.modules import Rule, previous

import tprog
from tprog.decompiler.mechanism.attention import compare_heads
from tprog.decompiler.mechanism.sites import find_sites
from tprog.decompiler.networks import hugging_face
from tprog.decompiler.networks.loading import load_network
from tprog.rasp import library, to_program


@pytest.fixture
def gpt2():
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(vocab_size=5, n_positions=9, n_embd=8, n_layer=2, n_head=2)
    (model := transformers.GPT2LMHeadModel(config).eval()).save_pretrained("gpt2")
    return model


def test_a_hugging_face_folder_answers_as_the_library_does(gpt2):
    network, queries = load_network("gpt2", [{"input": list("cabe"), "scored": [3, 1]}], list("abcde"), False, 0)
    top = gpt2(ids := torch.tensor([[2, 0, 1, 4]])).logits[0].argmax(-1)
    assert network.layout.causal and network.answer(queries)[0].answer == tuple("abcde"[top[at]] for at in (1, 3))
    sites = find_sites(network.module, ids)
    assert [(site.layer, site.after) for site in sites[:3]] == [(0, "embeddings"), (1, "attention"), (1, "block")]
    assert torch.allclose(sites[2].read(gpt2, ids)[0], gpt2(ids, output_hidden_states=True).hidden_states[1])


def test_transformer_lens_has_the_same_sites_as_the_plain_model():
    pytest.importorskip("transformer_lens")
    model = tprog.compile(library.hist(), vocabulary="a b", max_length=4).model
    ids = torch.tensor([model.ids("a b a")])
    bridge = load_network(model.to_transformer_lens(), ids, None, False, 0)[0].module
    ours, theirs = ([site.read(net, ids)[0] for site in find_sites(net, ids)] for net in (model.transformer, bridge))
    assert len(ours) == 3 and torch.equal(torch.stack(ours), torch.stack(theirs))


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        (None, {}, "needs --inputs"),
        ({"input": ["a", "b"]}, {}, "--tokens FILE"),
        ({"input": [0, 5]}, {}, "ids are 0 to 4"),
        ({"input": [0] * 10}, {}, "the limit for this model is 9"),
        ({"input": [0, 1], "scored": [2]}, {}, "from 0 to 1"),
        ({"input": [0, 1], "score": [1]}, {}, 'under "scored"'),
        ({"ids": [0, 1]}, {}, "no list of ids"),
        ({"input": [0, 1]}, {}, "1 distinct input"),
        ({"input": [0, 1]}, {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}, "code of its own"),
        ({"input": [0, 1]}, {"model_type": "t5"}, "encoder and a decoder"),
        ({"input": [0, 1]}, {"n_layer": 3}, "weights lack"),
        ({"input": [0, 1]}, {"n_embd": 8192}, f"the limit is {hugging_face.MAX_PARAMETERS:,}"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_run(gpt2, cli, row, settings, message):
    config = Path("gpt2/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    Path("inputs.jsonl").write_text(json.dumps(row))
    outcome = cli("decompile", "gpt2", "--out", "run", *["--inputs", "inputs.jsonl"] * bool(row))
    assert (outcome.status, message in outcome.err, list(Path().glob("run/*"))) == (2, True, []), outcome.err


def test_a_pickle_that_would_run_code_is_refused(gpt2):
    class Touching:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    Path("gpt2/model.safetensors").unlink()
    torch.save({"weight": Touching()}, "gpt2/pytorch_model.bin")
    with pytest.raises(tprog.TprogError, match="no model that is supported"):
        tprog.decompile("gpt2", [[0, 1]])
    assert not Path("ran").exists()


def test_neither_the_model_nor_a_run_is_replaced_unasked():
    tprog.compile(library.hist(), "weights", vocabulary="a b", max_length=4)
    with pytest.raises(tprog.TprogError, match="holds the model"):
        tprog.decompile("weights", out="weights", overwrite=True)
    with pytest.raises(tprog.TprogError, match="--overwrite"):
        tprog.decompile(Rule(previous, 2), [[0, 1]], "weights")


def test_learn_points_a_models_folder_to_decompile(gpt2, cli):
    outcome = cli("learn", "gpt2")
    assert outcome.status == 2 and "tprog decompile gpt2" in outcome.err


class Encoder(torch.nn.Module):
    """It keeps an activation, and has more positions than tokens."""

    def __init__(self, batch_first, classes=5):
        super().__init__()
        self.tok, self.pe, self.head = torch.nn.Embedding(5, 8), torch.nn.Embedding(20, 8), torch.nn.Linear(8, classes)
        layer = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=batch_first)
        self.body, self.turns = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), not batch_first

    def forward(self, ids):
        stream = self.tok(ids) + self.pe(torch.arange(ids.shape[1]))
        self.last = self.body(stream.transpose(0, 1)).transpose(0, 1) if self.turns else self.body(stream)
        return {"logits": self.head(self.last)}


@pytest.mark.parametrize("batch_first", [False, True])
def test_pytorchs_own_encoder_has_sites_and_heads(batch_first):
    (module := Encoder(batch_first))(ids := torch.tensor([[4, 0, 1]]))
    network, queries = load_network(module, ids, None, False, 0)
    assert (len(network.tokens), network.longest, network.layout.causal) == (5, 20, False)
    assert torch.allclose(find_sites(network.module, ids)[4].read(network.module, ids)[0], network.module.last[:1])
    program = to_program(library.hist(), vocabulary="0 1 2 3 4")
    assert compare_heads(program, network, network.answer(queries))["of"] == 4


def test_a_lone_logit_is_read_by_its_sign():
    module, rows = Encoder(True, classes=1).eval(), torch.randint(5, (9, 6))
    module.head.bias.data -= module(rows)["logits"].mean().detach()
    network, queries = load_network(module, rows, None, False, 0)
    signs = [tuple(str(int(x > 0)) for x in row) for row in module(rows)["logits"][..., 0].tolist()]
    assert [case.answer for case in network.answer(queries)] == list(dict(zip(map(str, rows), signs)).values())


def test_a_module_that_mixes_its_batch_is_refused():
    (module := Encoder(False)).turns = False
    with pytest.raises(tprog.TprogError, match="batch_first=True"):
        tprog.decompile(module, [[0, 1, 2, 3], [4, 4, 2, 0]])
