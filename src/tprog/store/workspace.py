"""`Workspace`: a run's folder while it learns. An earlier run stays until the new one is whole and checked."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.folder import FolderInUse, locked, remove_files, swapping
from tprog.store.ownership import RUN_FILES, own_files
from tprog.store.runs import CHECKPOINT, CONFIG, WEIGHTS
from tprog.store.stamps import read_stamped, stamp, validated

_STATE = "state.json"
_STATE_VERSION = 1
_SET_ASIDE = "best"


@contextlib.contextmanager
def open_workspace(
    out: Path | None, source: str = "", *, resume: bool = False, overwrite: bool = False
) -> Iterator["Workspace"]:
    """Locks `out`, or else the source's default folder. One that is taken needs `resume` or `overwrite`."""
    if resume and overwrite:
        raise TprogError("--resume continues a run and --overwrite replaces it. Give one.")
    with contextlib.ExitStack() as stack:
        while True:
            folder = out or default_folder(source, resume=resume, overwrite=overwrite)
            try:
                stack.enter_context(locked(folder))
                break
            except FolderInUse:  # another command has just made it, so the default is now the next one
                if out or resume or overwrite:
                    raise
        yield Workspace(folder, resume, overwrite)


class Workspace:
    """A locked folder. It is unfinished while it holds a saved state, or a run whose metrics say so."""

    def __init__(self, folder: Path, resume: bool, overwrite: bool) -> None:
        self.folder, self.checkpoint = folder, folder / CHECKPOINT
        taken = self._run_files()
        own_files(folder, [CHECKPOINT])
        self.is_taken = bool(taken)  # by a run, a baseline or a compiled program
        holds_run = runs.METRICS in taken and runs.PROGRAM in taken
        is_unfinished = (self.checkpoint / _STATE).exists()
        if resume and holds_run and not is_unfinished:
            is_unfinished = runs.Run(folder).metrics().get("finished") is False
        self.resumes, self.is_finished = resume and is_unfinished, resume and holds_run and not is_unfinished
        if (taken or is_unfinished) and not (overwrite or self.resumes or self.is_finished):
            held = "an unfinished run" if is_unfinished else "a run" if holds_run else taken[0]
            resuming = "--resume to continue it, " if is_unfinished else ""
            raise TprogError(
                f"{folder} already holds {held}. Use {resuming}another --out, or --overwrite to replace it."
            )

    def _run_files(self) -> list[str]:
        """Weights with no `config.json` beside them are no part of a run, so they stay."""
        names = [name for name in RUN_FILES if name != WEIGHTS or (self.folder / CONFIG).exists()]
        return own_files(self.folder, names)

    def stored(self) -> dict[str, Any]:
        """The state of the run that is being resumed, or its metrics if it has no state; {} for a new run."""
        if not (self.resumes or self.is_finished):
            return {}
        if not (self.checkpoint / _STATE).exists():
            metrics = runs.Run(self.folder).metrics()
            return metrics | {"identity": metrics.get("settings", {})}
        from tprog.store.schemas import StateFile

        state = read_stamped(self.checkpoint / _STATE, "state", _STATE_VERSION)
        validated(state, StateFile, self.checkpoint / _STATE)
        return state

    def check_same_run(self, stored: dict[str, Any], identity: dict[str, Any]) -> None:
        for name in sorted(identity | stored, key="examples".__eq__):  # a setting may be why the examples differ
            if stored.get(name) != (value := identity.get(name)):
                then, now = ("unset" if each is None else each for each in (stored.get(name), value))
                change = "other examples" if name == "examples" else f"{name.replace('_', '-')} {then}, not {now}"
                raise TprogError(
                    f"The run in {self.folder} was started with {change}. Repeat its command with --resume, "
                    "or use another --out."
                )

    def save_state(self, state: dict[str, Any]) -> None:
        write_atomically(self.checkpoint / _STATE, json.dumps(stamp("state", _STATE_VERSION, state)))

    @contextlib.contextmanager
    def abandoned_on_mistake(self) -> Iterator[None]:
        """Cleans up if a new run is refused before it has learned anything, so that a corrected command can start."""
        try:
            yield
        except TprogError:
            if not self.resumes and list(self.checkpoint.glob("*")) == [self.checkpoint / _STATE]:
                self.clear_checkpoint()
            raise

    @contextlib.contextmanager
    def publishing(self, *, aside: bool = False) -> Iterator[runs.Run]:
        """A draft to write a run in. If nothing fails it replaces the folder's run, or goes `aside` and spares that."""
        old = own_files(self.folder, [f"{CHECKPOINT}/{_SET_ASIDE}"]) if aside else self._run_files()
        with swapping(self.folder, old) as draft:
            yield runs.Run(draft / self.aside.relative_to(self.folder) if aside else draft)

    @property
    def aside(self) -> Path:
        """Where a stopped run's best program goes, if the folder holds other work."""
        return self.checkpoint / _SET_ASIDE

    def clear_checkpoint(self) -> None:
        """The state goes first, so that a kill cannot leave it without the rest."""
        remove_files(self.folder, [f"{CHECKPOINT}/{_STATE}", *own_files(self.folder, [CHECKPOINT])])


def default_folder(source: str, *, resume: bool, overwrite: bool) -> Path:
    """The first of `runs/NAME`, `runs/NAME-2`, … that is free; the first, to overwrite; the latest, to resume."""
    name = re.sub(r"[^\w.-]+", "-", Path(source).name).strip(".-") or "run"
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in itertools.count(1))
    taken = []
    while (folder := next(folders)).exists() and not overwrite:
        taken.append(folder)
    unfinished = [held for held in taken if (held / CHECKPOINT / _STATE).exists()]
    return (unfinished or taken)[-1] if resume and taken else folder
