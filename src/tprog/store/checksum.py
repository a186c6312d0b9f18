"""What an edit is noticed by: a file's digest in a manifest."""

import hashlib
from pathlib import Path


def digest_of(path: Path) -> str:
    """It overlooks carriage returns, which Git adds on Windows."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block.replace(b"\r", b""))
    return digest.hexdigest()[:16]
