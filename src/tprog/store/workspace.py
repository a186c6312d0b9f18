"""`Workspace`: the one way in which a command puts its work in a folder.

Earlier work stays until the new is whole and checked, and work that was cut short never replaces work that finished.
"""

import contextlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.claims import validation_accuracy
from tprog.store.folder import FolderInUse, locked, remove_files, swapping
from tprog.store.manifest import (
    MANIFEST,
    Manifest,
    files_at,
    own_files,
    read_manifest,
    source_seen_from,
)  # fmt: skip
from tprog.store.migrations import current_identity
from tprog.store.runs import CHECKPOINT, CONFIG, RUN_FILES, WEIGHTS
from tprog.store.stamps import digest_of, read_stamped, stamp, validated

STATE = "state.json"
_STATE_VERSION = 1
_SET_ASIDE, _EDITED = "best", "edited"
# What may be written in `unfinished` as the work goes: by the journal, the learners, and `rescuing`.
_CHECKPOINT_FILES = (
    STATE, "searched.json", "training*.safetensors", "population.safetensors", runs.PROGRAM, *runs.WEIGHT_FILES,
)  # fmt: skip


@contextlib.contextmanager
def open_workspace(
    out: runs.PathLike | None, source: object = None, *, resume: bool = False, overwrite: bool = False, suffix: str = ""
) -> Iterator["Workspace"]:
    """Locks `out`, or else the source's default folder. One that is taken needs `resume` or `overwrite`."""
    if resume and overwrite:
        raise TprogError("--resume continues a run and --overwrite replaces it. Give one.")
    name = str(source) if isinstance(source, str | os.PathLike) else ""
    with contextlib.ExitStack() as stack:
        while True:
            folder = Path(out or default_folder(name, resume=resume, overwrite=overwrite, suffix=suffix))
            try:
                stack.enter_context(locked(folder))
                break
            except FolderInUse:  # another command has just made it, so the default is now the next one
                if out or resume or overwrite:
                    raise
        yield Workspace(folder, resume, overwrite, name)


class Workspace:
    """A locked folder. It is unfinished while it holds a saved state, or a run whose metrics say so.

    With `only`, the work replaces just the files of those names, and the rest of the run stays.
    """

    def __init__(
        self, folder: Path, resume: bool = False, overwrite: bool = False, source: str = "", only: Sequence[str] = ()
    ) -> None:
        self.folder, self.checkpoint, self.aside = folder, folder / CHECKPOINT, folder / CHECKPOINT / _SET_ASIDE
        self.source, self.only = source, only
        self.saved, self.has_published = folder, False  # where this work was last published, and whether it was
        self._has_state = False
        taken = self._run_files()
        rescued = [f"{CHECKPOINT}/{name}" for name in self._checkpoint_files() if name in RUN_FILES]
        self.is_taken = bool(taken)
        taken += rescued + self._aside_files()
        holds_run = runs.METRICS in taken and runs.PROGRAM in taken
        is_unfinished = (self.checkpoint / STATE).exists()
        if resume and holds_run and not is_unfinished:
            is_unfinished = runs.Run(folder).metrics().get("finished") is False
        self.resumes, self.is_finished = resume and is_unfinished, resume and holds_run and not is_unfinished
        if (taken or is_unfinished) and not (overwrite or self.resumes or self.is_finished):
            held = "an unfinished run" if is_unfinished else "a run" if runs.METRICS in taken else taken[0]
            resuming = "--resume to continue it, " if is_unfinished else ""
            raise TprogError(
                f"{folder} already holds {held}. Use {resuming}another --out, or --overwrite to replace it."
            )

    @contextlib.contextmanager
    def publishing(self, monitor: Monitor | None = None, *, finished: bool = True) -> Iterator[runs.Run]:
        """A draft to write in. If nothing fails its files go to `saved`, which is the folder or else `aside`.

        Work that has not finished goes aside if the folder's has finished or is more accurate, and after Ctrl-C.
        """
        monitor, held, old = monitor or Monitor(), read_manifest(self.folder), list[str]()
        with swapping(self.folder, old) as draft:
            (new := draft / _SET_ASIDE).mkdir()
            yield runs.Run(new)
            spares = not finished and self.is_taken and (held.finished or self._is_outdone(new, monitor))
            place, is_partial = self.aside if spares else self.folder, bool(self.only) and not spares
            files: dict[str, str | None] = {name: digest_of(new / name) for name in files_at(new, RUN_FILES)}
            own_files(place, files)  # a file of the user's may have come since the work began
            if is_partial:
                kept = {name: digest for name, digest in held.files.items() if name not in self.only}
                replace(held, files=kept | files).save(new)
            else:
                Manifest(files, self._source_from(place), finished).save(new)
                old += self._aside_files()
            (destination := draft / place.relative_to(self.folder)).mkdir(parents=True, exist_ok=True)
            for path in list(new.iterdir()):
                path.rename(destination / path.name)
            old += [] if spares else self._run_files()
            copies = self._copy_edits(old, held, draft)
            if not (spares or is_partial or (self._has_state and not finished)):
                old += [f"{CHECKPOINT}/{name}" for name in self._checkpoint_files()]
        self.saved, self.has_published = place, True
        for copy in copies:
            monitor.say(f"A file that had been edited is kept as {self.folder / copy}.")
        if spares:
            monitor.say(f"This has not finished, so the earlier run in {self.folder} stays. This one is in {place}.")

    @contextlib.contextmanager
    def rescuing(self, write: Callable[[Path], None], monitor: Monitor) -> Iterator[None]:
        """If the block fails, `write` puts the bare program or weights in `unfinished`, so that they are not lost."""
        try:
            yield
        except BaseException:
            with contextlib.suppress(TprogError, OSError):
                self._open_checkpoint()
                write(self.checkpoint)
                monitor.say(f"It could not be saved whole. What was learned is in {self.checkpoint}, unchecked.")
            raise

    def stored(self) -> dict[str, Any]:
        """The state of the run that is being resumed, or its metrics if it has no state; {} for a new run."""
        if not (self.resumes or self.is_finished):
            return {}
        if not (self.checkpoint / STATE).exists():
            metrics = runs.Run(self.folder).metrics()
            return metrics | {"identity": metrics.get("settings", {})}
        from tprog.store.schemas import StateFile

        state = read_stamped(self.checkpoint / STATE, "state", _STATE_VERSION)
        validated(state, StateFile, self.checkpoint / STATE)
        return state

    def check_same_run(self, stored: dict[str, Any], identity: dict[str, Any]) -> None:
        stored = current_identity(stored)
        for name in sorted(identity | stored, key="examples".__eq__):  # a setting may be why the examples differ
            if stored.get(name) != (value := identity.get(name)):
                then, now = ("unset" if each is None else each for each in (stored.get(name), value))
                change = "other examples" if name == "examples" else f"{name.replace('_', '-')} {then}, not {now}"
                raise TprogError(
                    f"The run in {self.folder} was started with {change}. Repeat its command with --resume, "
                    "or use another --out."
                )

    def save_state(self, state: dict[str, Any]) -> None:
        if not self._has_state:
            self._open_checkpoint()
        write_atomically(self.checkpoint / STATE, json.dumps(stamp("state", _STATE_VERSION, state)))
        self._has_state = True

    @contextlib.contextmanager
    def abandoned_on_mistake(self) -> Iterator[None]:
        """Cleans up if a new run is refused before it has learned anything, so that a corrected command can start."""
        try:
            yield
        except TprogError:
            if not self.resumes and self._checkpoint_files() == [STATE, MANIFEST]:
                self.clear_checkpoint()
            raise

    def clear_checkpoint(self) -> None:
        """The state goes first, so that a kill cannot leave it without the rest."""
        remove_files(self.folder, [f"{CHECKPOINT}/{name}" for name in self._checkpoint_files()])
        self._has_state = False

    def _is_outdone(self, new: Path, monitor: Monitor) -> bool:
        """Whether the folder's unfinished work should stay. An earlier stage of the same work never does."""
        if self.has_published and self.saved == self.folder:
            return False
        return monitor.interrupted.is_set() or _accuracy(new) < _accuracy(self.folder)

    def _open_checkpoint(self) -> None:
        Manifest(dict.fromkeys(_CHECKPOINT_FILES), self._source_from(self.checkpoint), False).save(self.checkpoint)

    def _source_from(self, place: Path) -> str | None:
        return source_seen_from(place, self.source) or None

    def _run_files(self) -> list[str]:
        """A user's file with the name of one that few runs have may stay, unless it would be read as the run's."""
        manifest, optional = read_manifest(self.folder), {*runs.WEIGHT_FILES, runs.TOKENIZER} - {CONFIG}
        optional -= {WEIGHTS} if (self.folder / CONFIG).exists() else set()
        return own_files(self.folder, self.only or [n for n in RUN_FILES if n not in optional or manifest.lists(n)])

    def _aside_files(self) -> list[str]:
        return [f"{CHECKPOINT}/{_SET_ASIDE}/{name}" for name in own_files(self.aside, [*RUN_FILES, MANIFEST])]

    def _checkpoint_files(self) -> list[str]:
        """From the state to the manifest."""
        for place in (self.checkpoint, self.aside):
            if place.is_symlink() or place.is_file():
                own_files(self.folder, [place.relative_to(self.folder).as_posix()])
        others = {path.name for path in self.checkpoint.glob("*")} - {STATE, _SET_ASIDE, MANIFEST}
        return own_files(self.checkpoint, [STATE, *others, MANIFEST])

    def _copy_edits(self, replaced: Sequence[str], held: Manifest, draft: Path) -> list[Path]:
        """Keeps the files that the user has changed, in a subfolder that is new."""
        aside = {f"{CHECKPOINT}/{_SET_ASIDE}/{name}": it for name, it in read_manifest(self.aside).files.items()}
        edited = Manifest(held.files | aside).edited(self.folder, replaced)
        place = Path(_first_free(self.folder / _EDITED).name)
        for name in edited:
            (draft / place / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.folder / name, draft / place / name)
        return [place / name for name in edited]


def default_folder(source: str, *, resume: bool, overwrite: bool, suffix: str = "") -> Path:
    """The first free one of `runs/NAME`, `runs/NAME-2`, …; or, to resume or overwrite, the one of this very source."""
    first = Path("runs", (re.sub(r"[^\w.-]+", "-", Path(source).name).strip(".-") or "run") + suffix)
    numbered = [path for path in first.parent.glob(f"{first.name}-*") if path.name[len(first.name) + 1 :].isdecimal()]
    taken = [first, *sorted(numbered, key=lambda path: (len(path.name), path.name))] if resume or overwrite else []
    own = [folder for folder in taken if _is_run_of(folder, source, resume)]
    if overwrite and len(own) > 1:
        raise TprogError(f"{', '.join(map(str, own))} are all runs of {source}. Name the one to replace with --out.")
    unfinished = [folder for folder in own if (folder / CHECKPOINT / STATE).exists()]
    return (unfinished or own or [_first_free(first)])[-1]


def _is_run_of(folder: Path, source: str, resume: bool) -> bool:
    """A saved state that names no source may be resumed, since its examples are compared first."""
    for place in (folder, folder / CHECKPOINT):
        if (recorded := read_manifest(place).source) is not None:
            return recorded == source_seen_from(place, source)
    return resume and (folder / CHECKPOINT / STATE).exists()


def _accuracy(folder: Path) -> float:
    with contextlib.suppress(TprogError, KeyError):
        return validation_accuracy(runs.Run(folder).metrics())
    return 0.0


def _first_free(first: Path) -> Path:
    others = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([first], others) if not os.path.lexists(path))
