"""What a run saves as it goes, so that `--resume` can continue it: its identity, its time and its learning curve."""

import hashlib
import json
from dataclasses import asdict, replace
from typing import Any

from tprog.budget import Stopwatch
from tprog.data.examples import Splits
from tprog.learning.settings import Settings
from tprog.progress import Monitor, Update
from tprog.store import runs
from tprog.store.claims import validation_accuracy
from tprog.store.migrations import current_identity
from tprog.store.workspace import Workspace

_SECONDS_BETWEEN_SAVES = 5
_CURVE_POINTS = 400
_LAYOUT_FIELDS = ("answer", "causal", "end_marker", "stretch", "extra")  # the examples tell the rest


def identity_of(settings: Settings, splits: Splits) -> dict[str, Any]:
    """The settings and a digest of the examples. A run resumes only if these are unchanged."""
    layout = {name: getattr(splits.dataset.layout, name) for name in _LAYOUT_FIELDS}
    digest = hashlib.sha256(ascii(layout).encode())
    for part in (splits.dataset.train, splits.dataset.validation, splits.test):
        for example in part:
            digest.update(ascii((example.tokens, example.output)).encode())
        digest.update(b"\n")
    stored = json.loads(json.dumps(asdict(settings), default=lambda number: number.item()))  # as it is read back
    return stored | {"as_published": splits.dataset.as_published, "examples": digest.hexdigest()[:16]}


class Journal:
    """The elapsed time and the learning curve of a run, including those of earlier attempts that it resumes."""

    def __init__(
        self, workspace: Workspace, identity: dict[str, Any], watch: Stopwatch, drawn: int | None = None
    ) -> None:
        if state := workspace.stored():
            workspace.check_same_run(state.get("identity", {}), identity)
        else:
            workspace.clear_checkpoint()
        self.workspace, self.identity, self.drawn = workspace, identity, drawn
        self.search_rounds: int = state.get("search_rounds", 0)
        self.curve: list[dict[str, Any]] = state.get("curve", [])
        self._watch, self._since_saved = watch, Stopwatch()
        self._earlier_seconds: float = state.get("seconds", 0.0)
        self.save()

    @property
    def seconds(self) -> float:
        return round(self._earlier_seconds + self._watch.seconds, 2)

    def prepend(self, metrics: dict[str, Any]) -> None:
        """Counts the time and the curve of a finished run as this one's beginning."""
        self._earlier_seconds += metrics["seconds"]
        self.curve = [*metrics["curve"], *self.curve]

    def earlier_accuracy(self) -> float:
        """That of the program that an earlier attempt at this very run published, which becomes this attempt's own."""
        workspace = self.workspace
        for run in map(runs.Run, (workspace.aside, workspace.folder)):
            if workspace.resumes and run.holds(runs.PROGRAM) and run.holds(runs.METRICS):
                metrics = run.metrics()
                if current_identity(metrics.get("settings", {})) == self.identity and not metrics.get("finished"):
                    workspace.saved, workspace.has_published = run.folder, True
                    return validation_accuracy(metrics)
        return 0.0

    def recording(self, monitor: Monitor) -> Monitor:
        """A monitor like this one that also adds each update to the curve."""

        def report(update: Update) -> None:
            if len(self.curve) >= _CURVE_POINTS:
                del self.curve[1:-1:2]
            self.curve.append(update.figures() | {"seconds": self.seconds})
            if self._since_saved.is_due(_SECONDS_BETWEEN_SAVES):
                self.save()
            monitor.report(update)

        return replace(monitor, report=report)

    def save(self) -> None:
        state = {"identity": self.identity, "seconds": self.seconds, "curve": self.curve}
        self.workspace.save_state(state | {"search_rounds": self.search_rounds, "drawn": self.drawn})
