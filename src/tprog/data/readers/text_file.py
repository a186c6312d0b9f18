"""`TextFile`: a user's file as lines of text, whatever its encoding and line endings."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tprog.data.readers.packing import Unpacked, unpack
from tprog.data.readers.records import Place
from tprog.errors import TprogError, counted

MAX_LINE_CHARACTERS = 100_000
SAMPLED_LINES = 2000  # how many lines or rows decide a guess about a whole file

_MOST_ACCENTS = 0.2  # of a file's bytes; any denser, and it is Cyrillic, Greek or an East Asian script
# By the library's names, in order of preference. Its own ranking misreads one tiny file in twenty, UTF-8 included.
_ENCODINGS = {
    "utf_32": "UTF-32",
    "utf_16": "UTF-16",
    "utf_8": "UTF-8",
    "cp1252": "cp1252",
    "utf_16_le": "UTF-16-LE",
    "utf_16_be": "UTF-16-BE",
}


@dataclass(frozen=True)
class TextFile:
    name: str
    encoding: str
    lines: list[str]
    suffix: str  # in lower case, and without that of any compression
    unit: str = "line"

    def place(self, index: int) -> Place:
        return Place(self.name, self.unit, index + 1)

    def sample(self) -> list[str]:
        """The first lines that hold anything."""
        return list(islice(filter(str.strip, self.lines), SAMPLED_LINES))

    def filled(self) -> Iterator[tuple[Place, str]]:
        """Every line that holds anything, stripped, with its place."""
        return ((self.place(index), line.strip()) for index, line in enumerate(self.lines) if line.strip())

    def check_line_lengths(self) -> None:
        for index, line in enumerate(self.lines):
            if len(line) > MAX_LINE_CHARACTERS:
                raise TprogError(
                    f"{self.place(index)} has {len(line):,} characters, and the limit is {MAX_LINE_CHARACTERS:,}. "
                    "Put each example on a line of its own, or shorten it."
                )


def open_text(path: Path, encoding: str | None) -> TextFile:
    """The file in the named encoding, or else in the one that it appears to have."""
    return decode_text(unpack(path), encoding)


def decode_text(file: Unpacked, encoding: str | None) -> TextFile:
    path, content = file.path, file.content
    text, encoding = _decode(content, encoding, path)
    text = text.removesuffix("\x1a")  # the end-of-file mark that `copy` appends on Windows
    if "\0" in text:
        raise TprogError(f"{path} is not a text file. Save it as UTF-8, or name its encoding with --encoding.")
    # Not `splitlines`, which also breaks at U+0085 and U+2028.
    lines = re.sub("\r\r\n|\r\n?", "\n", text).removesuffix("\n").split("\n")
    return TextFile(str(path), encoding, [line.lstrip("\ufeff") for line in lines], file.suffix)


def _decode(content: bytes, named: str | None, path: Path) -> tuple[str, str]:
    """The text, and the encoding to print."""
    encoding = named or _detect_encoding(content)
    try:
        return content.decode(encoding), encoding
    except UnicodeDecodeError as error:
        # A corpus joined from several files can hold two encodings, which no codec reads.
        text, strays = re.subn("[\udc80-\udcff]", _as_cp1252, content.decode("UTF-8", "surrogateescape"))
        if not named and strays <= len(content) * _MOST_ACCENTS:
            return text, f"UTF-8 with {counted(strays, 'byte')} of cp1252"
        line = content.count(b"\n", 0, error.start) + 1
        raise TprogError(f"{path}, line {line} is not {encoding}. Name its encoding with --encoding.") from error


def _as_cp1252(stray: re.Match[str]) -> str:
    byte = stray[0].encode("UTF-8", "surrogateescape")
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1")


def _detect_encoding(content: bytes) -> str:
    """The first of `_ENCODINGS` that gives plausible text. Where none does, the file is taken for faulty UTF-8."""
    from charset_normalizer import from_bytes  # here, to keep it out of every command's start-up

    matches = from_bytes(content, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False)
    valid = {codec for match in matches for codec in match.could_be_from_charset}
    return next((name for codec, name in _ENCODINGS.items() if codec in valid and _is_text(content, name)), "UTF-8")


def _is_text(content: bytes, encoding: str) -> bool:
    """Nearly any bytes are valid as cp1252 or as UTF-16 without a mark, so those must look like a Western language."""
    text = content.decode(encoding)
    if "\0" in text:
        return False
    if encoding in ("UTF-16-LE", "UTF-16-BE"):
        return sum(char <= "\xff" for char in text[:1000]) > len(text[:1000]) / 2
    if encoding == "cp1252":
        as_utf8 = content.decode("UTF-8", "ignore")
        garbled = len(as_utf8) - len(as_utf8.encode("ascii", "ignore"))  # UTF-8's characters: `é` would read as `Ã©`
        accents = len(content) - len(as_utf8.encode())
        return garbled <= accents <= len(content) * _MOST_ACCENTS
    return True
