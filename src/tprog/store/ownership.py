"""For the callers that have not yet moved to `manifest`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tprog.store import manifest


def own_files(folder: Path, names: Sequence[str]) -> None:
    manifest.own_files(folder, names)
    held = manifest.read_manifest(folder)
    replace(held, files=held.files | dict.fromkeys(names)).save(folder)


def is_own(path: Path) -> bool:
    return path.is_file() and manifest.read_manifest(path.parent).lists(path.name)
