"""The files that a sweep's settings name, and the check that a run reads the bytes that it is named for."""

import contextlib
import hashlib
import json
import os
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tprog.data.readers import HUGGING_FACE
from tprog.data.tasks import TASKS
from tprog.data.user_code import is_reference
from tprog.errors import TprogError, suggest


@dataclass(frozen=True)
class Input:
    """A file, a folder, a Python function or something of Hugging Face's that a setting refers to."""

    location: str
    identity: str  # starts with a digest of any `path`, so that moving the file keeps its runs and editing it does not
    path: Path | None = None


def find_input(key: str, written: str, folder: Path, functions: Container[str] = ()) -> Input | None:
    """What a setting names, with paths starting from the folder. None for a built-in task."""
    if key == "source" and written in TASKS:
        return None
    if key == "source" and written in functions:
        return Input(written, written)
    name, colon, function = written.rpartition(":") if is_reference(written) else (written, "", "")
    path = folder / os.path.expanduser(name.removeprefix(HUGGING_FACE))  # noqa: PTH111 - Path's raises for ~nobody
    if written.startswith(HUGGING_FACE):
        return Input(f"{HUGGING_FACE}{path}" if path.exists() else written, written)
    if path.exists():
        location = f"./{path}" if str(path) in TASKS else path
        return Input(f"{location}{colon}{function}", f"{_digest(path)}{colon}{function}", path)
    if key == "vectors":
        return Input(written, written)
    if key == "source" and not Path(name).suffix and Path(name).name == name:
        raise TprogError(f"There is no task or file {name!r}.{suggest(name, TASKS)} `tprog tasks` lists the tasks.")
    raise TprogError(f"There is no file {path}. Check the path, which starts from {folder.absolute()}.")


@contextlib.contextmanager
def unchanged(inputs: Iterable[Input]) -> Iterator[None]:
    """Raises unless each file holds the bytes that were planned for, from before the block until after it."""
    before = [(found.path, found.identity, _versions(found.path)) for found in inputs if found.path]
    yield
    for path, identity, versions in before:
        if not (versions and identity.startswith(_digest(path)) and _versions(path) == versions):
            raise TprogError(f"{path} changed while the sweep was running. Repeat the command to use it as it is now.")


def _versions(path: Path) -> list[tuple[int, int, int]]:
    """What any write changes, even one that is then undone. Empty if the file is gone."""
    with contextlib.suppress(FileNotFoundError):
        return [(stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns) for stat in map(Path.stat, _files(path))]
    return []


def _digest(path: Path) -> str:
    """The SHA-256 of a file's content, or of the files directly in a folder."""
    if path.is_dir():
        return hashlib.sha256(json.dumps([(file.name, _digest(file)) for file in _files(path)]).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
