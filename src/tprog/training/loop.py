"""The one training loop: take steps, validate now and then, keep the best model, and resume from a checkpoint.

A run is `restarts` independent trainings of `steps` steps. Each may open with *auditions*: several fresh models take
the first tenth of the steps, and the best on validation takes the rest, because whether a model finds a good circuit
is mostly settled early.
"""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from torch import Tensor, nn
from torch.optim import Optimizer

from tprog.progress import Monitor
from tprog.training.checkpoints import damaged, load_state, load_tensors, save_tensors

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
    """A subclass says how to build, step and validate one kind of model. After `run`, the result is in `best`."""

    def __init__(
        self, steps: int, monitor: Monitor, restarts: int = 1, auditions: int = 1, checkpoint: Path | None = None
    ) -> None:
        self.steps, self.monitor, self.restarts, self.auditions = steps, monitor, restarts, auditions
        self.checkpoint, self.audition_steps = checkpoint, steps // 10 if auditions > 1 else 0
        self._start(restart=0, candidate=0)
        self.best, self.best_validation, self.exact = copy.deepcopy(self.model), Validation(), False
        self.leader: tuple[float, dict[str, Tensor]] = (-1.0, {})  # the score and state of the best audition so far
        if checkpoint is not None and checkpoint.exists():
            self._restore(checkpoint)

    @abstractmethod
    def build(self) -> tuple[Model, Optimizer]:
        """A newly initialised model for the current `restart` and `candidate`, and its optimiser."""

    @abstractmethod
    def take_step(self) -> None:
        """Updates `model` on one batch. `step` counts those that it has taken before."""

    @abstractmethod
    def is_validation_due(self) -> bool:
        """Whether to validate now. The last step of an audition or a restart is always validated."""

    @abstractmethod
    def validate(self, model: Model) -> Validation: ...

    @abstractmethod
    def is_exact(self) -> bool:
        """Whether `model`, which is right on all validation data, may stop for being right on training data too."""

    @abstractmethod
    def report(self, validated: bool) -> None:
        """Called after every step, to tell the monitor when there is something to tell."""

    def must_stop(self) -> bool:
        return self.monitor.expired()

    @property
    def finished(self) -> bool:
        return self.exact or (self.restart + 1, self.step) == (self.restarts, self.steps)

    def run(self) -> None:
        saved_at = time.monotonic()
        while not self.finished and not self.must_stop():
            if self.step == self.steps:
                self._start(self.restart + 1, candidate=0)
            self.take_step()
            self.step += 1
            due = self.step in (self.audition_steps, self.steps) or self.is_validation_due()
            validation = self.validate_and_keep_best() if due else Validation()
            self.exact = validation.accuracy == 1 and self.is_exact()
            self.report(validated=due)
            if self.step == self.audition_steps:
                self._end_audition(validation.score)
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                saved_at = time.monotonic()
                self._save()
        self._save()

    def _start(self, restart: int, candidate: int) -> None:
        self.restart, self.candidate, self.step = restart, candidate, 0
        self.model, self.optimiser = self.build()

    def validate_and_keep_best(self) -> Validation:
        validation = self.validate(self.model)
        if validation >= self.best_validation:
            self.best, self.best_validation = copy.deepcopy(self.model), validation
        return validation

    def _end_audition(self, score: float) -> None:
        if score > self.leader[0]:
            self.leader = score, self._state()
        if self.candidate + 1 < self.auditions:
            self._start(self.restart, self.candidate + 1)
        else:
            self._load_state(self.leader[1])
            self.leader = -1.0, {}

    def _state(self) -> dict[str, Tensor]:
        """A copy of the model in training and of its optimiser's moments."""
        tensors = _prefixed("model/", self.model.state_dict())
        for name, parameter in self.model.named_parameters():
            tensors |= _prefixed(f"adam/{name}/", self.optimiser.state.get(parameter, {}))
        return {name: tensor.clone() for name, tensor in tensors.items()}

    def _load_state(self, tensors: Mapping[str, Tensor]) -> None:
        load_state(self.model, _under("model/", tensors), self.checkpoint)
        for name, parameter in self.model.named_parameters():
            moments = _under(f"adam/{name}/", tensors)
            self.optimiser.state[parameter] = {key: value.to(parameter.device) for key, value in moments.items()}

    def _save(self) -> None:
        if self.checkpoint is None:
            return
        tensors = self._state() | _prefixed("best/", self.best.state_dict()) | _prefixed("leader/", self.leader[1])
        place = {"restart": self.restart, "candidate": self.candidate, "step": self.step}
        found = {"accuracy": self.best_validation.score, "leader_accuracy": self.leader[0], "exact": self.exact}
        save_tensors(self.checkpoint, "checkpoint", tensors, place | found)

    def _restore(self, path: Path) -> None:
        tensors, header = load_tensors(path, "checkpoint")
        try:
            self._start(header["restart"], header["candidate"])
            self.step, self.exact, was_validated = header["step"], header["exact"], header["accuracy"] >= 0
            self.leader = header["leader_accuracy"], _under("leader/", tensors)
        except KeyError as error:
            raise damaged(path, f"no {error}") from error
        self._load_state(tensors)
        load_state(self.best, _under("best/", tensors), path)
        if was_validated:  # the file has its score, but not its accuracy
            self.best_validation = self.validate(self.best)


def _prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
