import json

import numpy as np
import pytest
import safetensors.numpy

from tprog.budget import Budget
from tprog.errors import TprogError
from tprog.gradient.language.vectors import load_vectors

GLOVE = "the 1 0\nParis 0 1\n. . . 5 5\n, 2 2\ncat -1 1e-1\n"


def vector(vectors, word):
    return vectors.matrix[vectors.rows[word]].tolist()


@pytest.mark.parametrize("text", [GLOVE, "5 2\n" + GLOVE.replace("\n", " \r\n"), "\ufeff" + GLOVE + "\n"])
def test_text_files_give_vectors_in_any_case_and_their_own_common_words(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    vectors = load_vectors(str(tmp_path / "v.txt"), ["PARIS", "The", "zebra"])
    assert (vector(vectors, "PARIS"), vector(vectors, "The")) == ([0, 1], [1, 0])
    assert "zebra" not in vectors.rows
    assert vectors.common == ("the", "Paris", "cat")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1251"])
@pytest.mark.parametrize("head", [301, 302, 1 << 20])
def test_a_file_is_read_in_its_own_encoding(tmp_path, monkeypatch, encoding, head):
    monkeypatch.setattr("tprog.gradient.language.vectors._BYTES_FOR_ENCODING", head)
    words = ["это", "очень", "хороший", "фильм", "который", "стоит", "посмотреть"] * 9 + ["плохо"]
    (tmp_path / "v.txt").write_bytes("".join(f"{word} {n} 1\n" for n, word in enumerate(words)).encode(encoding))
    assert vector(load_vectors(str(tmp_path / "v.txt"), ["плохо"]), "плохо") == [63, 1]


def test_bytes_that_leave_the_files_encoding_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tprog.gradient.language.vectors._BYTES_FOR_ENCODING", len(GLOVE))
    (tmp_path / "v.txt").write_bytes(GLOVE.encode() + b"caf\xe9 1 1\n")
    with pytest.raises(TprogError, match="not text in one encoding"):
        load_vectors(str(tmp_path / "v.txt"), ["the"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + "dog 1\n", "line 6 has 1 numbers after its word, and 2 are expected"),
        (GLOVE + "dog 1 2 3\n", "line 6 has 3 numbers"),
        (GLOVE + "dog 1 nan\n", "line 6 has something that is not a number"),
        ("2 2\nthe \0\0\0\0", "text format"),
        ("", "no word vectors"),
        ("chat 1 2\n", "none of the training words"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises(TprogError, match=message):
        load_vectors(str(tmp_path / "v.txt"), ["the"])


@pytest.mark.parametrize("name", ["glove.txt", "data/more/vectors", "{folder}/glove"])
def test_a_missing_file_is_not_looked_for_on_the_hub(tmp_path, name):
    with pytest.raises(TprogError, match=r"There is no vectors file \S+ Name a text file"):
        load_vectors(name.format(folder=tmp_path), ["the"])


def test_a_model_folder_pools_word_pieces(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    entries = ["[UNK]", "play", "##ing", "Oslo", "##s"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({e: n for n, e in enumerate(entries)}))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(TprogError, match=r"no model\.safetensors"):
        load_vectors(str(tmp_path), ["play"])
    weights = {"bert.embeddings.word_embeddings.weight": np.eye(5, dtype=np.float16), "a.weight": np.ones((5, 5))}
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")

    vectors = load_vectors(str(tmp_path), ["playing", "OSLO", "zebra"])
    assert vector(vectors, "playing") == [0, 0.5, 0.5, 0, 0]
    assert vector(vectors, "OSLO") == [0, 0, 0, 1, 0]
    assert "zebra" not in vectors.rows
    assert vectors.common == ("play", "Oslo")

    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(TprogError, match="cut short or damaged"):
        load_vectors(str(tmp_path), ["play"])


def save_marking_tokenizer(folder, in_normalizer):
    """A tokenizer that marks words with `▁` in its normalizer, as Llama's does, or before splitting, as T5's does."""
    tokenizers = pytest.importorskip("tokenizers")
    entries = ["<unk>", "▁", "▁play", "ing", "▁Oslo"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(entry, -1.0) for entry in entries], unk_id=0))
    if in_normalizer:
        steps = [tokenizers.normalizers.Prepend("▁"), tokenizers.normalizers.Replace(" ", "▁")]
        tokenizer.normalizer = tokenizers.normalizers.Sequence(steps)
    else:
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            tokenizers.pre_tokenizers.Metaspace(),
            tokenizers.decoders.Metaspace(),
        )
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.mark.parametrize("in_normalizer", [True, False])
def test_the_mark_before_a_word_is_no_piece_of_it(tmp_path, in_normalizer):
    save_marking_tokenizer(tmp_path, in_normalizer)
    safetensors.numpy.save_file({"shared.weight": np.eye(5)}, tmp_path / "model.safetensors")
    vectors = load_vectors(str(tmp_path), ["playing", "OSLO", "zebu"])
    assert (vector(vectors, "playing"), vector(vectors, "OSLO")) == ([0, 0, 0.5, 0.5, 0], [0, 0, 0, 0, 1])
    assert "zebu" not in vectors.rows
    assert vectors.common == ("play", "Oslo")


def test_a_sharded_model_loads_from_the_cache_offline(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model, commit = tmp_path / "models--someone--sharded", "0" * 40
    (folder := model / "snapshots" / commit).mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(commit)
    save_marking_tokenizer(folder, in_normalizer=True)
    with pytest.raises(TprogError, match="Check the name and the connection"):
        load_vectors("someone/sharded", ["play"])
    shards = {"lm_head.weight": "model-1.safetensors", "model.embed_tokens.weight": "model-2.safetensors"}
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    safetensors.numpy.save_file({"model.embed_tokens.weight": np.eye(5)}, folder / "model-2.safetensors")
    assert vector(load_vectors("someone/sharded", ["play"]), "play") == [0, 0, 1, 0, 0]


def test_loading_stops_at_the_deadline(tmp_path):
    (tmp_path / "v.txt").write_text(GLOVE)
    with Budget().within(0).enforced():
        load_vectors(str(tmp_path / "v.txt"), ["the"])
        pytest.fail("The vectors were loaded after the deadline.")
