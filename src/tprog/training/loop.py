"""The one training loop: take steps, validate now and then, keep the best model, and resume from a checkpoint.

A run is `restarts` independent trainings of `steps` steps, each of one model or of a population.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from torch import Tensor, nn

from tprog.budget import Stopwatch
from tprog.progress import Monitor
from tprog.training.checkpoints import damaged, load_state, load_tensors, prefixed, save_tensors, under
from tprog.training.devices import Device
from tprog.training.memory import is_out_of_memory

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

    def __init__(
        self, steps: int, monitor: Monitor, device: Device, restarts: int = 1, checkpoint: Path | None = None
    ) -> None:
        self.steps, self.monitor, self.device = steps, monitor, device
        self.restarts, self.checkpoint = restarts, checkpoint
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
        """Takes one step or several, and adds them to `step`, and `spend`s their work."""

    @abstractmethod
    def is_validation_due(self) -> bool:
        """Whether to validate now. The last step of a restart is always validated."""

    @abstractmethod
    def leader(self) -> Model:
        """The model in training, or the most promising of them."""

    @abstractmethod
    def validate(self, model: Model) -> Validation: ...

    def is_exact(self) -> bool:
        """Whether the leader, which is right on all validation data, may stop for being right on training data too."""
        return False

    @abstractmethod
    def report(self, validated: bool) -> None:
        """Called after every `advance`, to tell the monitor when there is something to tell."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """All that `advance` changes, apart from `step`."""

    @abstractmethod
    def load_state(self, tensors: Mapping[str, Tensor]) -> None: ...

    @property
    def finished(self) -> bool:
        return self.exact or (self.restart + 1 == self.restarts and self.step >= self.steps)

    def run(self) -> None:
        """Trains until it has finished or the monitor stops it. A full memory ends it too, unless the CPU can go on."""
        try:
            self._take_steps()
            self._save()
            if not self.finished:  # after saving, so that a resumed run keeps what an unbroken one does
                self.validate_and_keep_best()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error) or self.device.falls_back or self.best_validation.accuracy < 0:
                raise
            self.monitor.say("Memory ran out. Training ends here, and the best model so far is kept.")

    def _take_steps(self) -> None:
        since_saving = Stopwatch()
        while not self.finished and not self.monitor.expired():
            if self.step >= self.steps:
                self.restart, self.step = self.restart + 1, 0
                self.start()
            before = self.step
            self.advance()
            due = self.step > before and (self.step == self.steps or self.is_validation_due())
            validation = self.validate_and_keep_best() if due else Validation()
            self.exact = validation.accuracy == 1 and self.is_exact()
            self.report(validated=due)
            if since_saving.is_due(_SECONDS_BETWEEN_CHECKPOINTS):
                self._save()

    def validate_and_keep_best(self) -> Validation:
        validation = self.validate(model := self.leader())
        if validation >= self.best_validation:
            self.best, self.best_validation = copy.deepcopy(model), validation
        return validation

    def _save(self) -> None:
        if self.checkpoint is not None and (self.restart or self.step):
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
