"""Writing a file so that a kill leaves either the old one or the whole new one."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from tprog.errors import TprogError

DRAFT_NAMES = ".*.????????.tmp"  # as a kill may leave them


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file to write, which takes the place of `path` if the block ends without an error."""
    if not path.name:
        raise TprogError(f"Cannot write {path}: it is a folder. Name a file.")
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.touch()
            mode = draft.stat().st_mode
            yield draft
            if draft.stat().st_mode != mode:  # a library may put a private temporary file in the draft's place
                draft.chmod(mode)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TprogError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
