"""`proofs.json`: what `prove` found about a run's program, with digests of all that it was about."""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.program import Program
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.claims import program_hash
from tprog.store.ownership import own_files
from tprog.store.stamps import read_stamped, stamp

VERSION = 1

Record = dict[str, Any]


def subject_of(folder: Path, target: str | Path) -> Record:
    """A path, `FILE.py:NAME` or a task's name, with its digest. Take it before loading, as files change meanwhile."""
    file = target if isinstance(target, Path) else target.rpartition(":")[0]
    path = Path(os.path.relpath(Path(file).resolve(), folder.resolve())).as_posix() if file else None
    return {"name": str(target), "path": path, "digest": _file_digest(folder, path)}


def save_proof(run: runs.Run, program: Program, others: Sequence[Record], proof: Record) -> None:
    """`others` are the subjects of the second program and of any assumption.

    It replaces an answer to the same question, unless that reaches further.
    """
    record = {"program": _digest(program), "others": list(others), **proof}
    kept = []
    for earlier in current_proofs(run, program):
        if any(earlier[key] != record[key] for key in ("others", "vocabulary")):
            kept.append(earlier)
        elif _reach(earlier) > _reach(record):
            return
    own_files(run.folder, [runs.PROOFS])
    write_atomically(run.folder / runs.PROOFS, json.dumps(stamp("proofs", VERSION, {"proofs": [*kept, record]})) + "\n")


def current_proofs(run: runs.Run, program: Program) -> list[Record]:
    """Those whose programs are all unchanged. Nothing is executed to find that out."""
    with contextlib.suppress(TprogError, KeyError, TypeError):
        records = read_stamped(run.folder / runs.PROOFS, "proofs", VERSION)["proofs"]
        return [
            record
            for record in records
            if record["program"] == _digest(program)
            and all(other["digest"] == _file_digest(run.folder, other["path"]) for other in record["others"])
        ]
    return []


def _file_digest(folder: Path, path: str | None) -> str | None:
    """A task has no file."""
    if path is None:
        return None
    file = Path(os.path.normpath(folder.resolve() / path))
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest() if file.suffix == ".py" else _digest(runs.load(file))
    except (OSError, TprogError):
        return "missing"


def _digest(program: Program) -> str:
    limits = ascii((program.vocabulary, program.max_length)).encode()
    return program_hash(program) + hashlib.sha256(limits).hexdigest()[:8]


def _reach(record: Record) -> float:
    return float("inf") if record["result"] == "different" or record["max_length"] is None else record["max_length"]
