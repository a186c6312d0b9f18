"""The folder of a sweep's runs. A run's own folder appears whole or not at all, and only the sweep writes here."""

import contextlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from tprog.errors import TprogError
from tprog.experiments.jobs import Delivery, Files
from tprog.experiments.specs import Spec
from tprog.learning.learners import SEARCH_SECONDS
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.stamps import read_stamped, stamp

RECORD = "run.json"
VERSION = 1

_ACCURACIES = (
    "validation_token_accuracy", "validation_sequence_accuracy", "test_token_accuracy", "test_sequence_accuracy",
)  # fmt: skip
FIGURES = (
    "training_examples", *_ACCURACIES, "validation_f1", "test_f1", "exact", "operations", "lines", "parameters",
    "seconds", "cpu_seconds", "stopped_early",
)  # fmt: skip

Record = dict[str, Any]
"""A run's `status`, and its `figures` and accuracy `by_length`, or its `error`."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.scratch = folder, folder / ".scratch"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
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
            if not _is_whole(record):
                raise TprogError(f"{folder / RECORD} is damaged.")
        except TprogError as error:
            raise TprogError(f"{error} To have that run done again, delete its folder.") from error
        return record

    def records(self, specs: Iterable[Spec]) -> dict[str, Record]:
        """By folder name, for those that have one."""
        return {spec.folder_name: record for spec in specs if (record := self.record(spec)) is not None}

    def trained_model(self, spec: Spec) -> tuple[Files, float]:
        """What refinement starts from, and the processor time that it took; or nothing if that run has not left it."""
        paths = [self.folder / spec.folder_name / name for name in (runs.TRAINED_MODEL, runs.METRICS)]
        if not all(map(Path.exists, paths)) or (record := self.record(spec)) is None:
            return {}, 0
        return {path.name: path.read_bytes() for path in paths}, record["figures"]["cpu_seconds"]

    def publish(self, spec: Spec, delivery: Delivery) -> Record:
        """Takes the place of nothing but the record of an earlier failure."""
        draft, folder = self.scratch / uuid.uuid4().hex, self.folder / spec.folder_name
        for name, content in delivery.files.items():
            write_atomically(draft / name, content)
        record: Record = {"tprog": version("tprog"), "settings": spec.values}
        if delivery.error is None:
            metrics = runs.Run(draft).metrics()
            by_length = {length: part["token_accuracy"] for length, part in metrics["test"]["by_length"].items()}
            figures = _figures(spec, metrics, delivery)
            record |= {"status": "finished", "figures": figures, "by_length": by_length, "notes": metrics["notes"]}
        else:
            record |= {"status": "failed", "error": delivery.error, "traceback": delivery.traceback}
        write_atomically(draft / RECORD, json.dumps(stamp("sweep-run", VERSION, record), indent=2) + "\n")
        if (earlier := self.record(spec)) is not None and earlier["status"] == "failed":
            folder.replace(self.scratch / uuid.uuid4().hex)
        draft.rename(folder)
        return record


def _figures(spec: Spec, metrics: dict[str, Any], delivery: Delivery) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for split in ("validation", "test"):
        scores = metrics[split]
        figures |= {f"{split}_{name}": scores[name] for name in ("token_accuracy", "sequence_accuracy")}
        figures[f"{split}_f1"] = scores.get("entities", {}).get("f1")
    figures |= {name: metrics.get(name) for name in ("exact", "operations", "lines", "parameters")}
    used_its_time = spec.method == "search" and metrics["seconds"] >= spec.values.get("time_limit", SEARCH_SECONDS)
    return figures | {
        "training_examples": delivery.training_examples,
        "seconds": round(metrics["seconds"], 2),
        "cpu_seconds": round(delivery.cpu_seconds, 2),
        "stopped_early": used_its_time or not metrics["finished"],
    }


def _is_whole(record: Record) -> bool:
    if record.get("status") == "failed":
        return isinstance(record.get("error"), str)
    figures, by_length = record.get("figures"), record.get("by_length")
    if record.get("status") != "finished" or not isinstance(figures, dict) or not isinstance(by_length, dict):
        return False
    numbers = [*map(figures.get, (*_ACCURACIES, "seconds")), *by_length.values(), *filter(None, figures.values())]
    return all(isinstance(number, int | float) for number in numbers) and all(map(str.isdigit, by_length))
