"""From a file's bytes to its lines, however it was saved."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from tprog.data.readers.records import Place
from tprog.errors import TprogError, counted

MAX_FILE_BYTES = 1_000_000_000
MAX_LINE_CHARACTERS = 100_000

_MARKED = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "is a spreadsheet or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "is a spreadsheet. Save it as CSV",
    b"\x1f\x8b": "is compressed. Unpack it with gunzip",
    b"PAR1\x15": "is a Parquet file. Pass it from Python as a pandas frame, or save it as JSON Lines",
}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
# Windows reads the five bytes that cp1252 leaves undefined as the control characters with the same numbers.
_CP1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0x100)}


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
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TprogError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes. Use a part of it.")
        content = path.read_bytes()
    except OSError as error:
        raise TprogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    for signature, fault in _NOT_TEXT.items():
        if content.startswith(signature):
            raise TprogError(f"{path} {fault}.")
    text, encoding = _decode(content, encoding or _wide_encoding(content), path)
    text = text.removesuffix("\x1a")  # the end-of-file mark that `copy` appends on Windows
    if "\0" in text:
        raise TprogError(f"{path} is not a text file. Save it as UTF-8, or name its encoding with --encoding.")
    # Not `splitlines`, which also breaks at U+0085 and U+2028.
    lines = re.sub("\r\r\n|\r\n?", "\n", text).removesuffix("\n").split("\n")
    return TextFile(str(path), encoding, [line.lstrip("\ufeff") for line in lines])


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKED:
        if content.startswith(mark):
            return encoding
    even, odd = content[0:2000:2], content[1:2000:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "UTF-16-LE"
    return "UTF-16-BE" if even.count(0) > len(even) / 2 and 0 not in odd else None


def _decode(content: bytes, encoding: str | None, path: Path) -> tuple[str, str]:
    try:
        return content.decode(encoding or "UTF-8"), encoding or "UTF-8"
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        fault = TprogError(f"{path}, line {line} is not {encoding or 'UTF-8'}. Name its encoding with --encoding.")
        if encoding is not None:
            raise fault from error
    text = content.decode("UTF-8", "surrogateescape")
    stray = len(_STRAY_BYTE.findall(text))
    if stray > len(content) / 5:  # accents are never this dense: it is Cyrillic, Greek or an East Asian script
        raise fault
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * stray:
        return text.translate(_CP1252), f"UTF-8 with {counted(stray, 'byte')} of cp1252"
    return content.decode("ascii", "surrogateescape").translate(_CP1252), "cp1252"
