"""What an edit is noticed by: the checksum at the end of a `program.py`, and a file's digest in a manifest."""

import hashlib
import zlib
from pathlib import Path

CHECKSUM_HEADING = "CHECKSUM"


def source_checksum(source: bytes) -> int:
    """What the end of a learned `program.py` computes."""
    return zlib.crc32(b"".join(source.split()))


def digest_of(path: Path) -> str:
    """It overlooks carriage returns, which Git adds on Windows."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block.replace(b"\r", b""))
    return digest.hexdigest()[:16]
