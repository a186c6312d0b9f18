"""Pretrained word vectors, from a GloVe or word2vec text file or from a Hugging Face model's input embeddings."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.data.readers.text_file import encoding_of
from tprog.errors import TprogError
from tprog.hugging_face import load_embeddings, load_tokenizer

MAX_COMMON_WORDS = 25_000

Matrix = NDArray[np.float32]

_MODEL_NAME = re.compile(r"[\w.-]+(/[\w.-]+)?")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".zip", ".vectors", ".emb")
_WORD_MARKS = ("▁", "Ġ")  # SentencePiece's and GPT-2's spellings of the space before a word
_BYTES_FOR_ENCODING = 1 << 20
_BETWEEN_CHECKS, _SECONDS_BETWEEN_CHECKS = 2000, 0.03  # lines or words between two calls of `spend`


@dataclass(frozen=True, eq=False)
class WordVectors:
    rows: dict[str, int]  # each word's row of the matrix
    matrix: Matrix  # [words, width]
    common: tuple[str, ...]  # the source's own first words, which a program can list though training never saw them


def load_vectors(source: str, words: Collection[str]) -> WordVectors:
    """Vectors for those of `words` that have one, in any capitalisation, and for the source's commonest words."""
    path = Path(source).expanduser()
    if path.is_file():
        vectors = _from_text(path, words)
    elif path.is_dir() or _could_name_a_model(source):
        vectors = _from_model(source, words)
    else:
        raise TprogError(f"There is no vectors file {source}. Name a text file, or a Hugging Face model or its folder.")
    if not any(word in vectors.rows for word in words):
        raise TprogError(f"{source} has a vector for none of the training words. Use vectors for their language.")
    return vectors


def _could_name_a_model(source: str) -> bool:
    in_local_folder = "/" in source and Path(source).parent.is_dir()
    return bool(_MODEL_NAME.fullmatch(source)) and not in_local_folder and not source.endswith(_FILE_SUFFIXES)


def _spellings(word: str) -> tuple[str, ...]:
    return word, word.capitalize(), word.lower()


def _from_text(path: Path, words: Collection[str]) -> WordVectors:
    wanted = {spelling for word in words for spelling in _spellings(word)}
    found: dict[str, Matrix] = {}
    common: list[str] = []
    for number, word, numbers in _vector_lines(path):
        is_common = len(common) < MAX_COMMON_WORDS and word.isalpha()
        if word in found or not (is_common or word in wanted):
            continue
        try:
            found[word] = np.array(numbers.split(), dtype=np.float32)
            if not np.isfinite(found[word]).all():
                raise ValueError
        except ValueError:
            raise TprogError(f"{path}, line {number} has something that is not a number. Correct it.") from None
        common += [word] * is_common
    if not found:
        raise TprogError(f"{path} holds no word vectors. Each line must be a word and then its numbers.")
    for word in words:
        if spelling := next((spelling for spelling in _spellings(word) if spelling in found), None):
            found[word] = found[spelling]
    return WordVectors({word: row for row, word in enumerate(found)}, np.stack(list(found.values())), tuple(common))


def _vector_lines(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and numbers. The word2vec header is skipped, and so are words that hold spaces."""
    width = 0
    try:
        with path.open("rb") as raw:
            encoding = encoding_of(raw.read(_BYTES_FOR_ENCODING))
        with path.open(encoding=encoding, newline="\n") as file:
            for number, line in enumerate(file, 1):
                if number % _BETWEEN_CHECKS == 1:
                    spend(_SECONDS_BETWEEN_CHECKS)
                if "\0" in line:
                    raise UnicodeError
                word, _, numbers = line.lstrip("\ufeff").rstrip().replace("\t", " ").partition(" ")
                if not (word or numbers) or (number == 1 and word.isdecimal() and numbers.isdecimal()):
                    continue
                count = numbers.count(" ") + bool(numbers)
                width = width or count
                if count > width and not re.match(r"-?\.?\d[\d.e+-]* ", numbers):
                    continue
                if count != width or not count:
                    raise TprogError(
                        f"{path}, line {number} has {count} numbers after its word, and {width or 'some'} are "
                        "expected. Correct it, or fetch the file again if it was cut short."
                    )
                yield number, word, numbers
    except UnicodeError as error:
        raise TprogError(f"{path} is not text in one encoding. Unpack it, or save it in UTF-8 text format.") from error
    except OSError as error:
        raise TprogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _from_model(source: str, words: Collection[str]) -> WordVectors:
    """A word that is not a whole entry of the model's vocabulary gets the mean of its pieces."""
    if (tokenizer := load_tokenizer(source)) is None:
        raise TprogError(f"{source} has no tokenizer.json. Save the model with its fast tokenizer, or name another.")
    embeddings = load_embeddings(source)
    size = min(tokenizer.get_vocab_size(), len(embeddings))
    entries = (text.strip().lstrip("▁") for text in tokenizer.decode_batch([[number] for number in range(size)]))
    candidates = list(dict.fromkeys(word for word in entries if word.isalpha()))
    spellings = list(dict.fromkeys([*candidates, *(spelling for word in words for spelling in _spellings(word))]))
    meaningless = {tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>", *_WORD_MARKS)}
    encoded = dict(zip(spellings, _encoded(tokenizer, spellings)))
    pieces = {word: [n for n in numbers if n not in meaningless and n < size] for word, numbers in encoded.items()}
    common = [word for word in candidates if len(pieces[word]) == len(encoded[word]) == 1][:MAX_COMMON_WORDS]
    chosen = {word: pieces[word] for word in common}
    for word in words:
        if known := [spelling for spelling in _spellings(word) if pieces[spelling]]:
            best = min(known, key=lambda spelling: len(encoded[spelling]))
            chosen[word] = pieces[best] if len(encoded[best]) == 1 or word.isupper() else pieces[known[0]]
    matrix = np.array([embeddings[numbers].mean(axis=0) for numbers in chosen.values()], dtype=np.float32)
    return WordVectors({word: row for row, word in enumerate(chosen)}, matrix, tuple(common))


def _encoded(tokenizer: Any, words: Sequence[str]) -> Iterator[list[int]]:
    """Each word's pieces as it stands inside a sentence: after a space, unless the tokenizer adds that itself."""
    marks_starts = "".join(tokenizer.encode("a", add_special_tokens=False).tokens).startswith(_WORD_MARKS)
    for start in range(0, len(words), _BETWEEN_CHECKS):
        spend(_SECONDS_BETWEEN_CHECKS)
        texts = [word if marks_starts else f" {word}" for word in words[start : start + _BETWEEN_CHECKS]]
        yield from (encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=False))
