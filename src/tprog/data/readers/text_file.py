"""`TextFile`: a user's file as lines of text, whatever its encoding and line endings."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from tprog.data.readers.records import Place
from tprog.errors import TprogError, counted

MAX_FILE_BYTES = 1_000_000_000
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
_NOT_TEXT = {
    b"PK\x03\x04": "is a spreadsheet or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "is a spreadsheet. Save it as CSV",
    b"\x1f\x8b": "is compressed. Unpack it with gunzip",
    b"PAR1\x15": "is a Parquet file. Pass it from Python as a pandas frame, or save it as JSON Lines",
}


@dataclass(frozen=True)
class TextFile:
    name: str
    encoding: str
    lines: list[str]

    def place(self, index: int) -> Place:
        return Place(self.name, "line", index + 1)

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    def check_line_lengths(self) -> None:
        for index, line in enumerate(self.lines):
            if len(line) > MAX_LINE_CHARACTERS:
                raise TprogError(
                    f"{self.place(index)} has {len(line):,} characters, and the limit is {MAX_LINE_CHARACTERS:,}. "
                    "Put each example on a line of its own, or shorten it."
                )


def open_text(path: Path, encoding: str | None) -> TextFile:
    """The file in the named encoding, or else in the one that it appears to have."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TprogError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes. Use a part of it.")
        content = path.read_bytes()
    except OSError as error:
        raise TprogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    for signature, fault in _NOT_TEXT.items():
        if content.startswith(signature):
            raise TprogError(f"{path} {fault}.")
    text, encoding = _decode(content, encoding, path)
    text = text.removesuffix("\x1a")  # the end-of-file mark that `copy` appends on Windows
    if "\0" in text:
        raise TprogError(f"{path} is not a text file. Save it as UTF-8, or name its encoding with --encoding.")
    # Not `splitlines`, which also breaks at U+0085 and U+2028.
    lines = re.sub("\r\r\n|\r\n?", "\n", text).removesuffix("\n").split("\n")
    return TextFile(str(path), encoding, [line.lstrip("\ufeff") for line in lines])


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
