"""The folder of a sweep's runs, and the record, `run.json`, that says how each run ended."""

import contextlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import filelock
from pydantic import BaseModel, Field

from tprog.errors import TprogError
from tprog.experiments.spec import Spec
from tprog.experiments.sweep_file import KEYS
from tprog.experiments.workers import Files, JobResult
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.stamps import read_stamped, stamp, validated

RECORD = "run.json"
VERSION = 1


class _Figures(BaseModel):
    training_examples: int
    validation_token_accuracy: float
    validation_sequence_accuracy: float
    test_token_accuracy: float
    test_sequence_accuracy: float
    validation_f1: float | None
    test_f1: float | None
    exact: bool
    operations: int | None
    lines: int | None
    parameters: int | None
    seconds: float
    cpu_seconds: float
    stopped_early: bool
    validation_strict_f1: float | None = None
    test_strict_f1: float | None = None


class _FinishedRecord(BaseModel):
    status: Literal["finished"]
    figures: _Figures
    by_length: dict[Annotated[str, Field(pattern="^[0-9]+$")], float]  # token accuracy on the test split


class _FailedRecord(BaseModel):
    error: str


Record = dict[str, Any]
"""The content of a `run.json`."""

Row = dict[str, Any]
"""A run's line in the results: a value, or None, for each of `COLUMNS`."""

COLUMNS = (*KEYS, "status", *_Figures.model_fields, "error", "folder")


def row_of(spec: Spec, record: Record | None) -> Row:
    record = record or {"status": "pending"}
    known = spec.values | record.get("figures", {})
    known |= {"name": spec.name, "status": record["status"], "error": record.get("error"), "folder": spec.folder_name}
    return {column: known.get(column) for column in COLUMNS}


class RunStore:
    """A folder with a subfolder for each run that has ended. A subfolder appears complete or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / ".tprog-scratch"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other sweeps out of the folder, and provides an empty `scratch`."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise TprogError(
                f"Another sweep is running in {self.folder}. Wait for it, or keep this one's runs elsewhere."
            ) from None
        with lock:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def record(self, spec: Spec) -> Record | None:
        folder = self.folder / spec.folder_name
        if not folder.exists():
            return None
        try:
            record = read_stamped(folder / RECORD, "sweep-run", VERSION)
            validated(record, _FailedRecord if record.get("status") == "failed" else _FinishedRecord, folder / RECORD)
        except TprogError as error:
            raise TprogError(f"{error} To have that run done again, delete its folder.") from error
        return record

    def records(self, specs: Iterable[Spec]) -> dict[str, Record]:
        """The records of those runs that have ended, by folder name."""
        return {spec.folder_name: record for spec in specs if (record := self.record(spec)) is not None}

    def trained_model(self, spec: Spec) -> tuple[Files, float]:
        """The run's model and metrics files and its processor seconds, or nothing if it has left no model."""
        paths = [self.folder / spec.folder_name / name for name in (runs.TRAINED_MODEL, runs.METRICS)]
        if not all(map(Path.exists, paths)) or (record := self.record(spec)) is None:
            return {}, 0
        return {path.name: path.read_bytes() for path in paths}, record["figures"]["cpu_seconds"]

    def publish(self, spec: Spec, result: JobResult) -> Record:
        """Writes the run's folder and returns its record. It may replace a failed run, but never a finished one."""
        draft, folder = self.scratch / uuid.uuid4().hex, self.folder / spec.folder_name
        for name, content in result.files.items():
            write_atomically(draft / name, content)
        record: Record = {"tprog": version("tprog"), "settings": spec.values}
        if result.error is None:
            metrics = runs.Run(draft).metrics()
            by_length = {length: part["token_accuracy"] for length, part in metrics["test"]["by_length"].items()}
            figures = _figures(metrics, result)
            record |= {"status": "finished", "figures": figures, "by_length": by_length, "notes": metrics["notes"]}
        else:
            record |= {"status": "failed", "error": result.error, "traceback": result.traceback}
        write_atomically(draft / RECORD, json.dumps(stamp("sweep-run", VERSION, record), indent=2) + "\n")
        if (earlier := self.record(spec)) is not None and earlier["status"] == "failed":
            folder.replace(self.scratch / uuid.uuid4().hex)
        draft.rename(folder)
        return record


def _figures(metrics: dict[str, Any], result: JobResult) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for split in ("validation", "test"):
        scores = metrics[split]
        figures |= {f"{split}_{name}": scores[name] for name in ("token_accuracy", "sequence_accuracy")}
        figures[f"{split}_f1"] = scores.get("entities", {}).get("f1")
        figures[f"{split}_strict_f1"] = scores.get("entities", {}).get("strict", {}).get("f1")
    figures |= {name: metrics.get(name) for name in ("exact", "operations", "lines", "parameters")}
    return figures | {
        "training_examples": result.training_examples,
        "seconds": round(metrics["seconds"], 2),
        "cpu_seconds": round(result.cpu_seconds, 2),
        "stopped_early": not metrics["finished"],
    }
