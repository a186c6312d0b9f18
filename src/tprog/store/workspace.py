"""`Workspace`: a run's folder while it learns. An earlier run stays until the new one is whole and checked."""

import contextlib
import itertools
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.runs import CHECKPOINT, CONFIG, WEIGHTS
from tprog.store.stamps import is_stamped, read_stamped, stamp, validated

_STATE = "state.json"
_STATE_VERSION = 1
# program.json is last, because a folder counts as a run once it has that.
_RUN_FILES = (
    runs.REPORT, WEIGHTS, CONFIG, runs.TRAINED_MODEL, runs.UNREFINED, runs.FRONT, runs.TEST_EXAMPLES, runs.METRICS,
    runs.SOURCE, runs.PROGRAM,
)  # fmt: skip


class Workspace:
    """Making one refuses a folder that is taken, unless `resume` or `overwrite` allows it. Nothing is written yet."""

    def __init__(self, folder: Path, *, resume: bool = False, overwrite: bool = False) -> None:
        self.folder, self.checkpoint = folder, folder / CHECKPOINT
        self.resume, self.is_new = resume, not folder.exists()
        if resume and overwrite:
            raise TprogError("--resume continues a run and --overwrite replaces it. Give one.")
        if folder.exists() and not folder.is_dir():
            raise TprogError(f"{folder} is a file. Give --out a folder.")
        taken = [name for name in (*_RUN_FILES, CHECKPOINT) if (folder / name).exists()]
        self.is_unfinished = (self.checkpoint / _STATE).exists()
        self.is_finished = not self.is_unfinished and runs.METRICS in taken and runs.PROGRAM in taken
        if foreign := self._foreign(taken):
            raise TprogError(
                f"{folder} holds {foreign[0]!r}, which tprog did not write and a run would replace. "
                "Use another --out, or move that away."
            )
        resumable = self.is_unfinished or self.is_finished or taken == [CHECKPOINT]
        if taken and not overwrite and not (resume and resumable):
            held = "an unfinished run" if self.is_unfinished else "a run" if self.is_finished else taken[-1]
            resuming = "--resume to continue it, " if self.is_unfinished else ""
            raise TprogError(
                f"{folder} already holds {held}. Use {resuming}another --out, or --overwrite to replace it."
            )

    def _foreign(self, taken: list[str]) -> list[str]:
        """Those of the names whose files are the user's own, which not even --overwrite may delete."""
        is_run = any(is_stamped(self.folder / name) for name in (runs.PROGRAM, runs.METRICS, runs.TEST_EXAMPLES))
        own = set(taken) - {CONFIG, WEIGHTS, CHECKPOINT} if is_run else set()
        if is_stamped(self.folder / CONFIG) or (is_run and CONFIG not in taken):
            own |= {CONFIG, WEIGHTS}
        if self.is_unfinished or (self.checkpoint.is_dir() and not any(self.checkpoint.glob("[!.]*"))):
            own.add(CHECKPOINT)
        if is_stamped(self.checkpoint / "draft" / runs.PROGRAM):  # a run was killed while publishing
            own |= {CHECKPOINT, *set(taken) - {CONFIG}}
        return [name for name in taken if name not in own]

    def begin(self, identity: dict[str, Any]) -> dict[str, Any]:
        """The saved state of the run being resumed, or {} for a new one. `identity` is what must not change."""
        if self.resume and self.is_unfinished:
            from tprog.store.schemas import StateFile

            state = read_stamped(self.checkpoint / _STATE, "state", _STATE_VERSION)
            validated(state, StateFile, self.checkpoint / _STATE)
            self.check_same_run(state.get("identity", {}), identity)
            return state
        _remove(self.checkpoint)
        self.save_state({"identity": identity})
        return {}

    def check_same_run(self, stored: dict[str, Any], identity: dict[str, Any]) -> None:
        for name, value in identity.items():
            if stored.get(name) != value:
                change = "other examples" if name == "examples" else f"{name} {stored.get(name)}, not {value}"
                raise TprogError(
                    f"The run in {self.folder} was started with {change}. Repeat its command with --resume, "
                    "or use another --out."
                )

    def save_state(self, state: dict[str, Any]) -> None:
        write_atomically(self.checkpoint / _STATE, json.dumps(stamp("state", _STATE_VERSION, state)))

    @contextlib.contextmanager
    def abandoned_on_mistake(self) -> Iterator[None]:
        """Cleans up if the run is refused before it has learned anything, so that a corrected command can start."""
        try:
            yield
        except TprogError:
            if list(self.checkpoint.glob("*")) == [self.checkpoint / _STATE]:
                self.finish()
                if self.is_new and not any(self.folder.iterdir()):
                    self.folder.rmdir()
            raise

    @contextlib.contextmanager
    def publishing(self) -> Iterator[runs.Run]:
        """A draft to write the run in. It takes the place of the folder's run only if nothing fails."""
        draft = self.checkpoint / "draft"
        _remove(draft)
        yield runs.Run(draft)
        _remove(self.folder / runs.PROGRAM)
        for name in _RUN_FILES:
            _remove(self.folder / name)
            if (draft / name).exists():
                (draft / name).replace(self.folder / name)
        draft.rmdir()

    def finish(self) -> None:
        _remove(self.checkpoint)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif path.parent.is_dir():
        path.unlink(missing_ok=True)


def default_folder(source: str, *, resume: bool, overwrite: bool) -> Path:
    """The first of `runs/NAME`, `runs/NAME-2`, … that is free; the first, to overwrite; the latest, to resume."""
    name = re.sub(r"[^\w.-]+", "-", Path(source).name).strip(".-") or "run"
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    taken = []
    while (folder := next(folders)).exists() and not overwrite:
        taken.append(folder)
    unfinished = [held for held in taken if (held / CHECKPOINT / _STATE).exists()]
    return (unfinished or taken)[-1] if resume and taken else folder
