"""A folder's manifest: which of its files tprog wrote. Any other file is the user's, whatever its name or content."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from tprog.errors import TprogError
from tprog.store.atomic import DRAFT_NAMES, write_atomically
from tprog.store.migrations import manifest_from_marks
from tprog.store.stamps import damaged, digest_of, read_stamped, stamp

MANIFEST = ".tprog-manifest.json"
VERSION = 1


@dataclass(frozen=True)
class Manifest:
    files: dict[str, str | None]  # the digest of each as it was written; None for a name or pattern that has none
    source: str | None = None  # as `source_seen_from` gives it
    finished: bool = True

    def lists(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in (*self.files, MANIFEST, DRAFT_NAMES))

    def edited(self, folder: Path, names: Iterable[str]) -> list[str]:
        """Those of the files that have changed since they were written."""
        return [name for name in names if (digest := self.files.get(name)) and digest != digest_of(folder / name)]

    def save(self, folder: Path) -> None:
        write_atomically(folder / MANIFEST, json.dumps(stamp("manifest", VERSION, asdict(self)), indent=1) + "\n")


def read_manifest(folder: Path) -> Manifest:
    if not (path := folder / MANIFEST).exists():
        earlier = Manifest(**manifest_from_marks(folder))
        return replace(earlier, source=earlier.source and source_seen_from(folder, earlier.source))
    try:
        match read_stamped(path, "manifest", VERSION):
            case {"files": dict(files), "source": str() | None as source, "finished": bool(finished)}:
                return Manifest(files, source, finished)
        raise damaged(path, "a field is missing or malformed")
    except TprogError as error:
        raise TprogError(f"{error} Or delete it, which loses no result.") from error


def own_files(folder: Path, names: Iterable[str]) -> list[str]:
    """The files at or under these names, all of them tprog's. Any other that is not hidden is refused."""
    manifest, own = read_manifest(folder), []
    for name in files_at(folder, names):
        if manifest.lists(name) and (folder / name).is_file() and not (folder / name).is_symlink():
            own.append(name)
        elif not Path(name).name.startswith("."):
            raise TprogError(
                f"{folder} holds {name!r}, which tprog did not write and would replace. "
                "Move that away, or use another folder."
            )
    return own


def write_own_file(folder: Path, name: str, text: str) -> None:
    """Adds a file to a run, or replaces the one that tprog wrote before."""
    manifest = read_manifest(folder)
    if manifest.edited(folder, own_files(folder, [name])):
        raise TprogError(f"{folder / name} has changes that tprog did not write. Move it away, or delete it.")
    replace(manifest, files=manifest.files | {name: None}).save(folder)  # so that a kill leaves either file listed
    write_atomically(folder / name, text)
    replace(manifest, files=manifest.files | {name: digest_of(folder / name)}).save(folder)


def source_seen_from(folder: Path, source: str) -> str:
    """One text for all the spellings of a source: a file's path from the folder, with any `:NAME`, or else a name."""
    for file in (source, source.rpartition(":")[0]):
        if file and os.path.exists(file):  # noqa: PTH110, since `Path.exists` raises for a long name
            path, start = Path(file).resolve(), folder.resolve()
            path = Path(os.path.relpath(path, start)) if path.drive == start.drive else path
            return path.as_posix() + source.removeprefix(file)
    return source


def files_at(folder: Path, names: Iterable[str]) -> list[str]:
    """What is at these names, or under those that have no suffix and are folders. No link is followed."""

    def walk(path: Path) -> Iterator[Path]:
        if path.is_dir() and not path.is_symlink() and not path.suffix:
            for inner in sorted(path.iterdir()):
                yield from walk(inner)
        elif os.path.lexists(path):
            yield path

    return [path.relative_to(folder).as_posix() for name in names for path in walk(folder / name)]
