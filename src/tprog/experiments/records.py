"""The folder of a sweep's runs, and the record, `run.json`, that says how each run ended."""

import contextlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from tprog.errors import TprogError
from tprog.experiments.spec import Fingerprint, Spec
from tprog.experiments.sweep_file import KEYS
from tprog.experiments.workers import Files, Job, JobResult
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.folder import locked
from tprog.store.stamps import read_stamped, stamp, validated
from tprog.view.scores import tokens_right

RECORD = "run.json"
VERSION = 1


_MEASURES = ("token_accuracy", "token_accuracy_without_blanks", "sequence_accuracy", "f1", "strict_f1")
_SCORES: Any = {
    f"{split}_{measure}": (float | None, None)
    for split in ("training", "validation", "test", "baseline")
    for measure in _MEASURES
}
_Scores: Any = create_model("_Scores", **_SCORES)


class _Figures(_Scores):  # type: ignore[misc]
    baseline: str | None = None  # the trivial predictor that does best on the test split
    training_examples: int
    exact: bool
    operations: int | None
    lines: int | None
    parameters: int | None
    seconds: float
    cpu_seconds: float
    stopped_early: bool


class _FinishedRecord(BaseModel):
    status: Literal["finished"]
    figures: _Figures
    by_length: dict[Annotated[str, Field(pattern="^[0-9]+$")], float]  # token accuracy on the test split
    fingerprint: Fingerprint = {}


class _FailedRecord(BaseModel):
    error: str


Record = dict[str, Any]
"""The content of a `run.json`."""

Row = dict[str, Any]
"""A run's line in the results: a value, or None, for each of `COLUMNS`."""

COLUMNS = (*KEYS, "status", *_Figures.model_fields, "error", "tprog", "folder")


def row_of(spec: Spec, record: Record | None) -> Row:
    record = record or {"status": "pending"}
    known = spec.values | record.get("figures", {})
    known |= {key: record.get(key) for key in ("status", "error", "tprog")}
    known |= {"name": spec.name, "folder": spec.folder_name}
    return {column: known.get(column) for column in COLUMNS}


class RunStore:
    """A folder with a subfolder for each run that has ended. A subfolder appears complete or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / ".tprog-scratch"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other sweeps out of the folder, and provides an empty `scratch`."""
        with locked(self.folder):
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def record(self, spec: Spec) -> Record | None:
        if not (folder := self.folder / spec.folder_name).exists():
            return None
        try:
            record = read_stamped(folder / RECORD, "sweep-run", VERSION)
            validated(record, _FailedRecord if record.get("status") == "failed" else _FinishedRecord, folder / RECORD)
            is_old = "figures" in record and "training_token_accuracy" not in record["figures"]
            if is_old and (folder / runs.METRICS).exists():  # an earlier release kept fewer figures
                record |= _scored(folder, record["figures"], record.get("fingerprint", {}))
        except TprogError as error:
            raise TprogError(f"{error} To have that run done again, delete its folder.") from error
        return record

    def records(self, specs: Iterable[Spec]) -> dict[str, Record]:
        """The records of those runs that have ended, by folder name."""
        return {spec.folder_name: record for spec in specs if (record := self.record(spec))}

    def trained_model(self, spec: Spec) -> tuple[Files, float]:
        """The run's model and metrics files and its processor seconds, or nothing if it has left no model."""
        paths = [self.folder / spec.folder_name / name for name in (runs.TRAINED_MODEL, runs.METRICS)]
        if not all(map(Path.exists, paths)) or not (record := self.record(spec)):
            return {}, 0
        return {path.name: path.read_bytes() for path in paths}, record["figures"]["cpu_seconds"]

    def publish(self, job: Job, result: JobResult) -> Record:
        """Writes the run's folder and returns its record. It may replace a failed run, but never a finished one."""
        spec = job.spec
        draft, folder = self.scratch / uuid.uuid4().hex, self.folder / spec.folder_name
        for name, content in result.files.items():
            write_atomically(draft / name, content)
        record: Record = {"tprog": version("tprog"), "settings": spec.values}
        if result.error is None:
            record |= {"status": "finished", **_scored(draft, result.figures, job.fingerprint)}
        else:
            record |= {"status": "failed", "error": result.error, "traceback": result.traceback}
        write_atomically(draft / RECORD, json.dumps(stamp("sweep-run", VERSION, record), indent=2) + "\n")
        if (earlier := self.record(spec)) and earlier["status"] == "failed":
            folder.replace(self.scratch / uuid.uuid4().hex)
        draft.rename(folder)
        return record


def _scored(folder: Path, figures: dict[str, Any], fingerprint: Fingerprint) -> Record:
    """The part of a record that the run's metrics give, with these `figures` and `fingerprint` of its own."""
    metrics = runs.Run(folder).metrics()
    test, baselines = metrics["test"] or {}, (metrics["test"] and metrics.get("baselines")) or {}
    baseline = max(
        baselines, key=lambda name: (_measures(baselines[name])["f1"] or 0, tokens_right(baselines[name])), default=None
    )
    parts = {
        "training": metrics["train"],
        "validation": metrics["validation"],
        "test": test,
        "baseline": baselines.get(baseline),
    }
    scored = {f"{part}_{name}": value for part in parts for name, value in _measures(parts[part] or {}).items()}
    usual = {name: metrics.get(name) for name in ("exact", "operations", "lines", "parameters")}
    usual |= {"baseline": baseline, "seconds": round(metrics["seconds"], 2), "stopped_early": not metrics["finished"]}
    return {
        "figures": usual | figures | scored,
        "by_length": {length: tokens_right(scores) for length, scores in test.get("by_length", {}).items()},
        "notes": metrics["notes"],
        "fingerprint": {key: digest for key, digest in metrics["settings"].items() if key == "examples"} | fingerprint,
    }


def _measures(scores: dict[str, Any]) -> dict[str, float | None]:
    entities = scores.get("entities", {})
    without_blanks = tokens_right(scores) if scores else None
    values = scores.get("token_accuracy"), without_blanks, scores.get("sequence_accuracy")
    return dict(zip(_MEASURES, (*values, entities.get("f1"), entities.get("strict", {}).get("f1"))))
