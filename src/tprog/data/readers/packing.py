"""A file's bytes, out of any compression or archive that the standard library opens."""

import io
import re
import tarfile
import zipfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from tprog.budget import require
from tprog.data.readers.records import listing
from tprog.errors import TprogError

MAX_FILE_BYTES = 1_000_000_000
INCIDENTAL = re.compile(r"\..*|(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini", re.IGNORECASE)  # files without data
ZIP = b"PK\x03\x04"

_BYTES_PER_SECOND = 3_000_000  # of reading and checking examples, on a quick machine
_CHUNK_BYTES = 1 << 22
_MOST_LAYERS = 3
_COMPRESSIONS = {  # each with how its bytes start, and the module that opens it
    "gzip": (b"\x1f\x8b", "gzip"),
    "bzip2": (rb"BZh[1-9](1AY&|\x17rE8)", "bz2"),
    "xz": (b"\xfd7zXZ\0|]\0\0", "lzma"),
    "Zstandard": (rb"\(\xb5/\xfd", "compression.zstd"),
}


class Unpacked(NamedTuple):
    path: Path
    content: bytes
    suffix: str  # of the file inside, in lower case
    packings: tuple[str, ...]  # such as gzip, from the outside in


def unpack(path: Path) -> Unpacked:
    """The file's content. A workbook stays the zip archive that it is."""
    try:
        check_size(path.stat().st_size, path)
        content = path.read_bytes()
    except OSError as error:
        raise TprogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    name, packings = PurePath(path.name), list[str]()
    try:
        while len(packings) < _MOST_LAYERS and (opened := _open_layer(content, name, path)):
            packing, name, stream = opened
            with stream, io.BytesIO() as unpacked:
                while unpacked.write(stream.read(_CHUNK_BYTES)):
                    check_size(unpacked.tell(), path, " once unpacked")
                content = unpacked.getvalue()
            packings.append(packing)
    except TprogError:
        raise
    except Exception as error:  # each library has its own class for damage
        cause = "Zstandard needs Python 3.14" if isinstance(error, ImportError) else error
        raise TprogError(
            f"{path} is compressed, an archive or a spreadsheet, and cannot be unpacked ({cause}). "
            "Fetch it again, or unpack it yourself."
        ) from error
    return Unpacked(path, content, name.suffix.lower(), tuple(packings))


def _open_layer(content: bytes, name: PurePath, path: Path) -> tuple[str, PurePath, Any] | None:
    """The outermost packing, with the name and the stream of what it holds."""
    for packing, (signature, module) in _COMPRESSIONS.items():
        if re.match(signature, content):
            return packing, PurePath(name.stem), import_module(module).open(io.BytesIO(content))
    if content.startswith(ZIP):
        archive = zipfile.ZipFile(io.BytesIO(content))
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            member = _only_member([entry.filename for entry in archive.infolist() if not entry.is_dir()], path)
            return "zip", PurePath(member), archive.open(member)
        check_size(sum(entry.file_size for entry in archive.infolist()), path, " once unpacked")
    elif content.startswith((b"ustar\0", b"ustar  \0"), 257):
        tar = tarfile.TarFile(fileobj=io.BytesIO(content))
        member = _only_member([entry.name for entry in tar if entry.isfile()], path)
        return "tar", PurePath(member), tar.extractfile(member)
    return None


def _only_member(names: Sequence[str], path: Path) -> str:
    members = [name for name in names if not INCIDENTAL.fullmatch(PurePath(name).name)]
    if len(members) != 1:
        raise TprogError(f"{path} is an archive of {listing(members) or 'no files'}. Unpack it, and name one file.")
    return members[0]


def check_size(size: int, path: Path, when: str = "") -> None:
    """Refuses more bytes than the limit, and gives up at once on more than can be read by any deadline."""
    if size > MAX_FILE_BYTES:
        raise TprogError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes{when}. Use a part of it.")
    require(size / _BYTES_PER_SECOND)
