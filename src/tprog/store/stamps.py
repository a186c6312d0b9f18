"""The format name and version that every stored JSON document carries, and the checks made on reading a file."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tprog.errors import TprogError

Json = dict[str, Any]
"""A JSON object, such as a run's metrics or a part of them."""

STAMP_PATTERN = rb'"format":\s*"tprog-'


def stamp(kind: str, version: int, body: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": f"tprog-{kind}", "version": version, **body}


def unstamped(document: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in ("format", "version")}


def damaged(origin: object, cause: object) -> TprogError:
    return TprogError(f"{origin} is damaged ({cause}). Restore it or make it again.")


def kind_of(path: Path) -> str | None:
    """The format that the file names at its start, even if the rest is damaged."""
    try:
        with path.open("rb") as file:
            found = re.search(STAMP_PATTERN + rb"([a-z-]*)", file.read(100))
    except OSError:
        return None
    return found and found[1].decode()


def is_stamped(path: Path) -> bool:
    return kind_of(path) is not None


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


def validated(data: Any, schema: Any, origin: object) -> Any:
    """The data as pydantic reads it for a type, such as a `BaseModel`. No value is converted to fit."""
    import pydantic  # here, to keep it out of the start-up of commands that read no file

    try:
        return pydantic.TypeAdapter(schema).validate_python(data, strict=True)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        field = str(fault["loc"][0]) if fault["loc"] else "content"
        if fault["type"] == "missing" and len(fault["loc"]) == 1:
            raise damaged(origin, f"it has no {field!r}") from error
        raise damaged(origin, f"its {field!r} is malformed") from error


def digest_of(path: Path) -> str:
    """What a manifest notices an edit by. It overlooks carriage returns, which Git adds on Windows."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block.replace(b"\r", b""))
    return digest.hexdigest()[:16]
