"""A run's clock and learning curve, which carry over a kill, and its reaction to Ctrl-C."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tprog.progress import Monitor, Update
from tprog.store.workspace import Workspace

_SECONDS_BETWEEN_SAVES = 5
_CURVE_POINTS = 400


class Journal:
    def __init__(self, workspace: Workspace, identity: dict[str, Any], started: float) -> None:
        state = workspace.begin(identity)
        self.workspace, self.identity = workspace, identity
        self.curve: list[dict[str, Any]] = state.get("curve", [])
        self.started = started - state.get("seconds", 0.0)
        self.saved = time.monotonic()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self.started, 2)

    def follow(self, metrics: dict[str, Any]) -> None:
        """Counts the time and the curve of a finished run as this one's beginning."""
        self.started -= metrics["seconds"]
        self.curve = [*metrics["curve"], *self.curve]

    def record(self, update: Update) -> None:
        if len(self.curve) >= _CURVE_POINTS:
            del self.curve[1:-1:2]
        self.curve.append(asdict(update) | {"seconds": self.seconds})
        if time.monotonic() - self.saved > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        self.workspace.save_state({"identity": self.identity, "seconds": self.seconds, "curve": self.curve})
        self.saved = time.monotonic()


@contextlib.contextmanager
def stopping_on_interrupt(monitor: Monitor) -> Iterator[None]:
    """The first Ctrl-C asks the learner for its best so far, and a second one stops at once."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        monitor.interrupted.set()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
