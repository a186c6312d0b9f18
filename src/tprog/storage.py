"""Atomic writes, and the version stamp that every stored file carries."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tprog.errors import TprogError


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write. Leaves either the old file or the whole new one, whenever the process is killed."""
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


def stamp(kind: str, version: int, body: dict[str, Any]) -> dict[str, Any]:
    return {"format": f"tprog-{kind}", "version": version, **body}


def is_stamped(path: Path) -> bool:
    """Whether the file starts as tprog's own do, even if the rest is damaged."""
    try:
        with path.open("rb") as file:
            return b'"tprog-' in file.read(100)
    except OSError:
        return False


def parse_stamped(text: str | bytes, kind: str, version: int, origin: object) -> dict[str, Any]:
    """The JSON object in `text`, if it is of this kind and no newer than `version`."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TprogError(f"{origin} is cut short or damaged ({error}). Restore it or make it again.") from error
    if not isinstance(document, dict) or document.get("format") != f"tprog-{kind}":
        raise TprogError(f"{origin} is not a tprog {kind} file. Name one that tprog wrote.")
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise TprogError(f"{origin} is damaged: it has no valid version. Restore it or make it again.")
    if found > version:
        raise TprogError(
            f"{origin} has format version {found}, and this tprog reads up to version {version}. Upgrade tprog."
        )
    return document


def read_stamped(path: Path, kind: str, version: int) -> dict[str, Any]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise TprogError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return parse_stamped(content, kind, version, path)
