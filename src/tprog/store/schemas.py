"""The stored fields that commands compute with, so that an edited file is refused. Other fields pass unchecked."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

_OPTIONAL: Any = None  # the default of a field that may be absent, but not null


class _Accuracy(BaseModel):
    token_accuracy: FiniteFloat
    sequence_accuracy: FiniteFloat


class _Verified(BaseModel):
    forms: list[str]
    inputs: int


class _FrontPoint(BaseModel):
    operations: int
    size: int
    accuracy: FiniteFloat
    entity_f1: FiniteFloat | None = None
    strict_f1: FiniteFloat | None = None
    picked: bool


class _Rival(BaseModel):
    input: list[str]
    outputs: Annotated[list[list[str]], Field(min_length=2, max_length=2)]


class _Mistake(BaseModel):
    split: str
    input: list[str]
    wanted: list[str | None]
    program: list[str | None]


class _Asked(BaseModel):
    inputs: int
    longest: int


class _Ranked(BaseModel):
    name: str
    module: str | None
    origin: str | None = None
    accuracy_lost: FiniteFloat


class _Importance(BaseModel):
    operations: list[_Ranked]
    jointly: bool = False
    examples: int


class _Algorithm(BaseModel):
    models: int
    operations: int
    code: str


class _Training(BaseModel):
    models: int
    steps: list[int]
    sharpness: dict[str, list[FiniteFloat]]
    exact: int = _OPTIONAL
    algorithms: list[_Algorithm] = _OPTIONAL


class StateFile(BaseModel):
    identity: dict[str, Any] = _OPTIONAL
    seconds: FiniteFloat = _OPTIONAL
    curve: list[dict[str, Any]] = _OPTIONAL
    search_rounds: NonNegativeInt = _OPTIONAL
    drawn: int | None = None


class MetricsFile(StateFile):
    rule: str | None = None
    max_length: int | None = None
    settings: dict[str, Any] = _OPTIONAL
    train: _Accuracy = _OPTIONAL
    validation: _Accuracy | None = None
    test: _Accuracy | None = None
    baselines: dict[str, _Accuracy] = _OPTIONAL
    lines: int = _OPTIONAL
    verified: _Verified = _OPTIONAL
    disagreeing: list[dict[str, Any]] = _OPTIONAL
    mistakes: list[_Mistake] = _OPTIONAL
    rivals: list[_Rival] = _OPTIONAL
    asked: _Asked | None = None
    importance: _Importance = _OPTIONAL
    training: _Training | None = None
    front: list[_FrontPoint] = _OPTIONAL
