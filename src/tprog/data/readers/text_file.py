"""`TextFile`: a user's file as lines of text, whatever its encoding and line endings."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from tprog.data.readers.packing import Unpacked, unpack
from tprog.data.readers.records import SAMPLED_LINES, Place, Rows
from tprog.errors import TprogError

MAX_LINE_CHARACTERS = 100_000


@dataclass(frozen=True)
class TextFile:
    name: str
    encoding: str
    lines: list[str]
    suffix: str  # in lower case, and without that of any compression

    def place(self, index: int) -> Place:
        return Place(self.name, "line", index + 1)

    def line_at(self, place: Place) -> str:
        return self.lines[place.number - 1]

    @cached_property
    def sample(self) -> list[str]:
        """The first lines that hold anything."""
        return list(islice(filter(str.strip, self.lines), SAMPLED_LINES))

    @cached_property
    def filled(self) -> Rows:
        """Every line that holds anything, stripped, with its place."""
        return [(self.place(index), line.strip()) for index, line in enumerate(self.lines) if line.strip()]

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


def decode_text(file: Unpacked, named: str | None) -> TextFile:
    encoding = named or encoding_of(file.content)
    try:
        text = file.content.decode(encoding).removesuffix("\x1a")  # the end-of-file mark of Windows's `copy`
    except UnicodeError as error:
        line = file.content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise TprogError(f"{file.path}, line {line} is not {encoding}. Name its encoding with --encoding.") from error
    if re.search("\0" if named else "[\0-\6]", text):
        raise TprogError(f"{file.path} is not a text file. Save it as UTF-8, or name its encoding with --encoding.")
    # Not `splitlines`, which also breaks at U+0085 and U+2028.
    lines = re.sub("\r\r\n|\r\n?", "\n", text).removesuffix("\n").split("\n")
    return TextFile(str(file.path), encoding, [line.lstrip("\ufeff") for line in lines], file.suffix)


def encoding_of(content: bytes) -> str:
    """UTF-8 if the bytes are that, and otherwise the codec that chardet finds for them."""
    with contextlib.suppress(UnicodeError):
        if "\0" not in content.decode():  # UTF-16 and UTF-32 can pass for UTF-8 with null characters
            return "UTF-8"
    import chardet  # here, as its models are slow to load

    found = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(content) + 1,
        compat_names=False,
    )["encoding"]
    return "UTF-8" if found in (None, "ascii", "utf-8-sig") else str(found).replace("utf", "UTF")
