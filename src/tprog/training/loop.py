"""The one training loop: take steps, validate now and then, keep the best model, and resume from a checkpoint.

A run is `restarts` independent trainings of `steps` steps, each of one model or of a population.
"""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from torch import OutOfMemoryError, Tensor, nn

from tprog.progress import Monitor
from tprog.training.checkpoints import damaged, load_state, load_tensors, prefixed, save_tensors, under
from tprog.training.devices import OUT_OF_MEMORY

Model = TypeVar("Model", bound=nn.Module)

_SECONDS_BETWEEN_CHECKPOINTS = 5


@dataclass(frozen=True, order=True)
class Validation:
    """How a model did on validation data. Models are ranked by `score`, and then by `tie_break`."""

    score: float = -1.0  # the defaults mean that no model has been validated
    accuracy: float = field(default=-1.0, compare=False)  # per token
    tie_break: float = 0.0

    @classmethod
    def of(cls, metrics: Mapping[str, Any]) -> Self:
        """The score is entity F1 where there are entities, and otherwise the accuracy."""
        accuracy = metrics["token_accuracy"]
        return cls(metrics["entities"]["f1"] if "entities" in metrics else accuracy, accuracy)


class Trainer(ABC, Generic[Model]):
    """A subclass says how to start, step and validate. After `run`, the result is in `best`."""

    checkpoint_kind = "checkpoint"
    is_out_of_memory = False

    def __init__(self, steps: int, monitor: Monitor, restarts: int = 1, checkpoint: Path | None = None) -> None:
        self.steps, self.monitor, self.restarts, self.checkpoint = steps, monitor, restarts, checkpoint
        self.restart = self.step = 0
        self.start()
        self.best, self.best_validation, self.exact = copy.deepcopy(self.leader()), Validation(), False
        if checkpoint is not None and checkpoint.exists():
            self.restore(*load_tensors(checkpoint, self.checkpoint_kind), checkpoint)

    @abstractmethod
    def start(self) -> None:
        """Initialises the models of the current `restart`."""

    @abstractmethod
    def advance(self) -> None:
        """Takes one step or several, and adds them to `step`."""

    @abstractmethod
    def is_validation_due(self) -> bool:
        """Whether to validate now. The last step of a restart is always validated."""

    @abstractmethod
    def leader(self) -> Model:
        """The model in training, or the most promising of them."""

    @abstractmethod
    def validate(self, model: Model) -> Validation: ...

    @abstractmethod
    def is_exact(self) -> bool:
        """Whether the leader, which is right on all validation data, may stop for being right on training data too."""

    @abstractmethod
    def report(self, validated: bool) -> None:
        """Called after every `advance`, to tell the monitor when there is something to tell."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """All that `advance` changes, apart from `step`."""

    @abstractmethod
    def load_state(self, tensors: Mapping[str, Tensor]) -> None: ...

    def must_stop(self) -> bool:
        return self.monitor.expired()

    @property
    def finished(self) -> bool:
        return self.exact or (self.restart + 1 == self.restarts and self.step >= self.steps)

    def run(self) -> None:
        try:
            self._run()
        except OutOfMemoryError:
            if self.best_validation.accuracy < 0:
                raise
            self.is_out_of_memory = True
            self.monitor.say(f"{OUT_OF_MEMORY} Training ends here, and the best model so far is kept.")

    def run_and_validate(self) -> None:
        """Also validates where it was stopped, but after saving, so a resumed run keeps what an unbroken one does."""
        self.run()
        if not self.finished and not self.is_out_of_memory:
            self.validate_and_keep_best()

    def _run(self) -> None:
        saved_at = time.monotonic()
        while not self.finished and not self.must_stop():
            if self.step >= self.steps:
                self.restart, self.step = self.restart + 1, 0
                self.start()
            before = self.step
            self.advance()
            due = self.step > before and (self.step == self.steps or self.is_validation_due())
            validation = self.validate_and_keep_best() if due else Validation()
            self.exact = validation.accuracy == 1 and self.is_exact()
            self.report(validated=due)
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                saved_at = time.monotonic()
                self._save()
        self._save()

    def validate_and_keep_best(self) -> Validation:
        validation = self.validate(model := self.leader())
        if validation >= self.best_validation:
            self.best, self.best_validation = copy.deepcopy(model), validation
        return validation

    def _save(self) -> None:
        if self.checkpoint is not None:
            tensors = self.state() | prefixed("best/", self.best.state_dict())
            place = {"restart": self.restart, "step": self.step}
            found = {"accuracy": self.best_validation.score, "exact": self.exact}
            save_tensors(self.checkpoint, self.checkpoint_kind, tensors, place | found)

    def restore(self, tensors: Mapping[str, Tensor], header: Mapping[str, Any], path: Path) -> None:
        try:
            self.restart, self.step, self.exact = header["restart"], header["step"], header["exact"]
            was_validated = header["accuracy"] >= 0
            self.load_state(tensors)
        except KeyError as error:
            raise damaged(path, f"no {error}") from error
        load_state(self.best, under("best/", tensors), path)
        if was_validated:  # the file has its score, but not its accuracy
            self.best_validation = self.validate(self.best)
