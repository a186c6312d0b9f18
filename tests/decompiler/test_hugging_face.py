import json
from pathlib import Path

import pytest
import torch
from decompiler.modules import loaded

import tprog
from tprog.decompiler.networks.loading import MAX_PARAMETERS

pytestmark = pytest.mark.slow  # importing the library takes seconds


@pytest.fixture
def gpt2():
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(vocab_size=5, n_positions=9, n_embd=8, n_layer=2, n_head=2)
    (model := transformers.GPT2LMHeadModel(config).eval()).save_pretrained("gpt2")
    return model


def test_a_hugging_face_folder_answers_as_the_library_does(gpt2):
    network, queries = loaded("gpt2", [{"input": list("cabe"), "scored": [3, 1]}], list("abcde"))
    top = gpt2(torch.tensor([[2, 0, 1, 4]])).logits[0].argmax(-1)
    assert network.layout.causal and network.answer(queries)[0].answer == tuple("abcde"[top[at]] for at in (1, 3))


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
        ({"input": [0, 1]}, {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}, "code of its own"),
        ({"input": [0, 1]}, {"model_type": "t5"}, "encoder and a decoder"),
        ({"input": [0, 1]}, {"quantization_config": {"quant_method": "gptq"}}, "quantised"),
        ({"input": [0, 1]}, {"n_layer": 3}, "weights lack"),
        ({"input": [0, 1]}, {"n_embd": 8192}, f"the limit is {MAX_PARAMETERS:,}"),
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


def test_learn_points_a_models_folder_to_decompile(gpt2, cli):
    outcome = cli("learn", "gpt2")
    assert outcome.status == 2 and "tprog decompile gpt2" in outcome.err


def save_tokenizer(names):
    tokenizers = pytest.importorskip("tokenizers")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({name: number for number, name in enumerate(names)}, []))
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save("gpt2/tokenizer.json")


def test_a_folders_tokens_are_taken_as_ids_as_names_and_as_they_decode(gpt2):
    save_tokenizer(["3", "Cleo", "ĠCleo", "1", "Ċ", "[PAD]"])
    network, queries = loaded("gpt2", [[3, 0, 2], ["3", "ĠCleo"], ["Cleo", " Cleo", "\n"]])
    assert [query.tokens for query in queries] == [("1", "3", "ĠCleo"), ("3", "ĠCleo"), ("Cleo", "ĠCleo", "Ċ")]
    assert list(network.classes) == ["3", "Cleo", "ĠCleo", "1", "Ċ"]
    with pytest.raises(tprog.TprogError, match="Did you mean 'ĠCleo'") as refusal:
        loaded("gpt2", [["ĠCle"]])
    assert "--tokens" not in str(refusal.value)


def test_a_folder_that_asks_for_flash_attention_is_loaded_without_it(gpt2):
    config = Path("gpt2/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"attn_implementation": "flash_attention_2"}))
    assert loaded("gpt2", [[0, 1]])[0].layout.causal


def test_a_module_is_prepared_as_its_folder_is_and_left_as_it_was(gpt2):
    transformers = pytest.importorskip("transformers")
    gpt2.config.id2label = {0: "no", 1: "maybe", 2: "yes"}
    module = transformers.GPT2ForSequenceClassification(gpt2.config).eval()
    module.save_pretrained("classifier")
    ids = torch.tensor([[0, 1, 2], [4, 3, 0]])
    wanted = [(module.config.id2label[int(module(row[None]).logits.argmax())],) for row in ids]
    for model in (module, "classifier"):
        network, queries = loaded(model, ids)
        assert [case.answer for case in network.answer(queries)] == wanted
        assert len(network.module(ids, output_attentions=True).attentions) == 2
    assert (module.config._attn_implementation, module.config.pad_token_id) == ("sdpa", None)


def test_a_pickle_is_loaded_only_by_a_pytorch_that_does_so_safely(gpt2, monkeypatch):
    torch.save(gpt2.state_dict(), "gpt2/pytorch_model.bin")
    version = type(torch.__version__)
    monkeypatch.setattr(torch, "__version__", version("2.9.1+cpu"))
    assert loaded("gpt2", [[0, 1]])[0].layout.causal
    Path("gpt2/model.safetensors").unlink()
    with pytest.raises(tprog.TprogError, match=r"can run code when PyTorch before 2\.10"):
        loaded("gpt2", [[0, 1]])
    monkeypatch.setattr(torch, "__version__", version("2.10.0"))
    assert loaded("gpt2", [[0, 1]])[0].layout.causal


ADAPTER = '{"peft_type": "LORA", "base_model_name_or_path": "big/base"}'
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
INDEX = '{"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}}'
CONFIG = {"config.json": '{"model_type": "gpt2", "n_layer": 1}'}


@pytest.mark.parametrize(
    ("files", "named", "message"),
    [
        ({"adapter_config.json": ADAPTER, "adapter_model.safetensors": ""}, "", "LoRA adapter for .* big/base. Merge"),
        (CONFIG | {"adapter_config.json": ADAPTER, "model.safetensors": ""}, "", "LoRA adapter"),
        ({"q4.gguf": ""}, "", "GGUF"),
        ({"q4.gguf": ""}, "q4.gguf", "GGUF"),
        (CONFIG | {"tf_model.h5": ""}, "", "TensorFlow"),
        (CONFIG | {"model.safetensors.index.json": INDEX, "one.safetensors": ""}, "", "two.safetensors is missing"),
        (CONFIG | {"model.safetensors": POINTER}, "", "Git LFS pointer"),
        (CONFIG | {"model.safetensors": "cut"}, "", "cut short or damaged"),
        (CONFIG | {"model.safetensors": ""}, "model.safetensors", "such as model."),
        (CONFIG, "", "but no weights"),
        ({"last.ckpt": ""}, "", "bare checkpoint"),
        ({"last.pt": ""}, "last.pt", "bare checkpoint"),
        ({"checkpoint-500/config.json": "{}"}, "", "such as model.checkpoint-500"),
        ({"snapshots/abc/config.json": "{}"}, "", "such as model.snapshots.abc"),
        ({"notes.txt": ""}, "", "no config.json and no weights"),
    ],
)
def test_what_is_nearly_a_model_is_named(files, named, message):
    pytest.importorskip("transformers")
    for name, text in files.items():
        Path("model", name).parent.mkdir(parents=True, exist_ok=True)
        Path("model", name).write_text(text)
    with pytest.raises(tprog.TprogError, match=message):
        tprog.decompile(Path("model", named), [[0, 1]])
