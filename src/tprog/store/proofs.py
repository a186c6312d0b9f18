"""`proofs.json`: what `prove` found about a run's program, with digests of all that it was about."""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tprog.data.user_code import files_read, is_reference
from tprog.errors import TprogError
from tprog.program import Program
from tprog.store import runs
from tprog.store.claims import hash_with_limits
from tprog.store.manifest import write_own_file
from tprog.store.stamps import read_stamped, stamp

VERSION = 1

Record = dict[str, Any]


def subject_of(folder: Path, target: str | Path, *, is_loaded: bool = True) -> Record:
    """A path, `FILE.py:NAME` or a task's name, with its digest and, once it is loaded, those of the files it read."""
    file = target if isinstance(target, Path) else target.rpartition(":")[0]
    path = _seen_from(folder, file) if file else None
    subject: Record = {"name": str(target), "path": path, "digest": _digest_at(folder, path)}
    if is_loaded and is_reference(target):
        subject["read"] = {_seen_from(folder, each): _bytes_digest(each) for each in files_read(str(target))}
    return subject


def save_proof(run: runs.Run, program: Program, others: Sequence[Record], proof: Record) -> None:
    """`others` are the subjects of the second program and of any assumption.

    It replaces an answer to the same question, unless that reaches further.
    """
    record = {"program": hash_with_limits(program), "others": list(others), **proof}
    stored = run.stored_program()  # whose proofs outlast an edit, which may be undone
    kept = [] if hash_with_limits(stored) == hash_with_limits(program) else current_proofs(run, stored)
    for earlier in current_proofs(run, program):
        if any(earlier[key] != record[key] for key in ("others", "vocabulary")):
            kept.append(earlier)
        elif _reach(earlier) > _reach(record):
            return
    write_own_file(run.folder, runs.PROOFS, json.dumps(stamp("proofs", VERSION, {"proofs": [*kept, record]})) + "\n")


def current_proofs(run: runs.Run, program: Program) -> list[Record]:
    """Those of which all that they rest on is unchanged. Nothing is executed to find that out."""
    with contextlib.suppress(TprogError, KeyError, TypeError, AttributeError):
        records = read_stamped(run.folder / runs.PROOFS, "proofs", VERSION)["proofs"]
        return [
            record
            for record in records
            if record["program"] == hash_with_limits(program)
            and all(_is_unchanged(run.folder, other) for other in record["others"])
        ]
    return []


def _is_unchanged(folder: Path, subject: Record) -> bool:
    if is_reference(subject["name"]) and "read" not in subject:
        return False
    return subject["digest"] == _digest_at(folder, subject["path"]) and all(
        digest == _bytes_digest(_file_at(folder, path)) for path, digest in subject.get("read", {}).items()
    )


def _seen_from(folder: Path, file: str | Path) -> str:
    return Path(os.path.relpath(Path(file).resolve(), folder.resolve())).as_posix()


def _file_at(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder.resolve() / path))


def _digest_at(folder: Path, path: str | None) -> str | None:
    """A task has no file."""
    if path is None:
        return None
    if (file := _file_at(folder, path)).suffix == ".py":
        return _bytes_digest(file)
    try:
        return hash_with_limits(runs.load(file))
    except (OSError, TprogError):
        return "missing"


def _bytes_digest(file: Path) -> str:
    with contextlib.suppress(OSError):
        if file.is_file():
            return hashlib.sha256(file.read_bytes()).hexdigest()
    return "missing"


def _reach(record: Record) -> float:
    return float("inf") if record["result"] == "different" or record["max_length"] is None else record["max_length"]
