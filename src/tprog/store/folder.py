"""How a folder is changed: lock it, write a draft, and swap that in.

A swap is decided by one rename, from draft to ready. Whoever next opens the folder completes a swap that a kill cut
short, so the folder always yields the old files or the new ones, whole.
"""

import contextlib
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from tprog.errors import TprogError

_LOCK, _DRAFT, _READY = ".tprog-lock", ".tprog-draft", ".tprog-ready"
_NEW, _GONE = "new", "gone"  # inside a draft: the files to put in, and an empty file for each one to remove
_MOST_LOOKS, _SECONDS_BETWEEN_LOOKS = 500, 0.02


class FolderInUse(TprogError):
    """Another command holds the folder's lock."""


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other commands from writing in the folder. If it was made here and stays empty, it is removed again."""
    import filelock  # here, to keep it out of the start-up of `tprog run`

    if folder.exists() and not folder.is_dir():
        raise TprogError(f"{folder} is a file. Give --out a folder.")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise FolderInUse(f"Another command is writing in {folder}. Wait for it, or use another --out.") from None
    except OSError as error:
        raise TprogError(f"Cannot write in {folder}: {error.strerror}. Choose another --out.") from error
    try:
        with lock:
            try:
                _swap(folder)
                yield
            finally:
                shutil.rmtree(folder / _DRAFT, ignore_errors=True)
                with contextlib.suppress(OSError):  # Windows keeps an open file, and filelock then removes it
                    (folder / _LOCK).unlink()
    finally:
        _remove_if_empty(made)


@contextlib.contextmanager
def swapping(folder: Path, old: Iterable[str]) -> Iterator[Path]:
    """A draft to write in. If the block succeeds, its files replace those that `old` then lists."""
    draft = folder / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    (draft / _NEW).mkdir(parents=True)
    yield draft / _NEW
    for name in old:
        if not (draft / _NEW / name).exists():
            (draft / _GONE / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / _GONE / name).touch()
    draft.rename(folder / _READY)
    _swap(folder)


def settle(folder: Path) -> None:
    """Before reading: waits for a swap that is under way, or completes one that was cut short."""
    for looks_left in reversed(range(_MOST_LOOKS)):
        if not (folder / _READY).is_dir():
            return
        try:
            with locked(folder):
                return
        except FolderInUse:
            if not looks_left:
                raise
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def remove_files(folder: Path, names: Iterable[str]) -> None:
    """Removes these files, and the subfolders that this empties."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
        _remove_if_empty(folder / parent for parent in Path(name).parents[:-1])


def _swap(folder: Path) -> None:
    if not (ready := folder / _READY).is_dir():
        return
    gone, new = (_files_for(folder, ready / part) for part in (_GONE, _NEW))
    remove_files(folder, gone)
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (ready / _NEW / name).replace(folder / name)
    shutil.rmtree(ready)


def _files_for(folder: Path, part: Path) -> list[str]:
    """The names in a part of a draft. A folder from elsewhere could use links to reach other files, so none may."""
    names = sorted(path.relative_to(part).as_posix() for path in part.rglob("*") if path.is_file())
    for path in (place / name for name in names for place in (folder, part)):
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            raise TprogError(f"{path} lies behind a link that leaves {folder}. Remove the link.")
    return names


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
