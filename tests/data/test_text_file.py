"""From bytes to lines."""

import contextlib
from random import Random

import pytest

from tprog.data.readers.text_file import open_text
from tprog.errors import TprogError

TEXTS = ["a", "ab", "é", "½ € …", "°C ±3", "中文", "да", "α,β", "😀", "1,2", "+/v8", "charset=cp1252 é", "a b -> b a"]
ENGLISH = "the soup was cold and the staff were slow to bring it"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_however_short(saved, encoding):
    random = Random(0)
    for lines in [*([text] for text in TEXTS), *(random.choices(TEXTS, k=3) for _ in range(20))]:
        file = open_text(saved("".join(f"{line}\n" for line in lines).encode(encoding)), None)
        assert (file.encoding.lower(), file.lines) == (encoding.removesuffix("-sig"), lines)


@pytest.mark.parametrize("text", ["\x1b[2J", "a\x1b$Bab\x1b(B", "%PDF- a", "ID3"])
def test_ascii_that_looks_like_something_else_is_read(saved, text):
    assert open_text(saved(text), None).lines == [text]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", TEXTS)
def test_utf_16_without_a_mark_is_read_or_if_tiny_refused(saved, encoding, text):
    assert open_text(saved(f"{text}\n".encode(encoding) * 4), None).lines == [text] * 4
    with contextlib.suppress(TprogError):
        assert open_text(saved(f"{text}\n".encode(encoding)), None).lines == [text]


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1251", "очень хорошо"), ("cp1252", "déjà vu"), ("cp1250", "příliš")]
)
def test_a_few_words_tell_the_code_page_of_a_file_that_is_mostly_ascii(saved, encoding, words):
    content = "text,label\n" + f"{ENGLISH},ok\n{ENGLISH},{words}\n" * 20
    file = open_text(saved(content.encode(encoding)), None)
    assert (file.encoding, file.lines[-1]) == (encoding, f"{ENGLISH},{words}")


def test_the_note_names_the_encoding_and_a_flag_overrides_it(read):
    content = "input,label\nпривет мир,да\n".encode("cp1251")
    examples, notes = read(content)
    assert examples == [("привет мир", "да")] and "(CSV, cp1251)" in notes
    assert read(content, encoding="cp1252")[0] == [("ïðèâåò ìèð", "äà")]


@pytest.mark.parametrize("content", [bytes(range(256)), "привет".encode("utf-16-le")])
def test_bytes_that_cannot_be_told_are_refused(saved, content):
    with pytest.raises(TprogError, match="--encoding"):
        open_text(saved(content), None)
