import numpy as np
import pytest
import safetensors.numpy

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
