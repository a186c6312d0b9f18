"""A run's folder: the names of its files, and how each is read and written."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any, Protocol, runtime_checkable

from tprog.data.examples import Example, Examples
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.program import Tokens
from tprog.store.atomic import write_atomically
from tprog.store.program_json import load_program
from tprog.store.stamps import read_stamped, stamp

PROGRAM = "program.json"
SOURCE = "program.py"
METRICS = "metrics.json"
TEST_EXAMPLES = "test-examples.json"
REPORT = "report.html"
FRONT = "front"
TRAINED_MODEL = "trained.safetensors"
UNREFINED = "unrefined.json"  # the trained model's own program, where refinement changed it
WEIGHTS = "model.safetensors"
CONFIG = "config.json"
CHECKPOINT = "unfinished"

UNREFINED_FORM = "unrefined program"

METRICS_VERSION = 1
EXAMPLES_VERSION = 1

PathLike = str | os.PathLike[str]

_NUMBER = (int, float)
_SCORES = {"token_accuracy": _NUMBER, "sequence_accuracy": _NUMBER}
# What commands rely on in a stored field: types, [the form of each item], {fields}, or {str: the form of each value}.
_FIELDS = {
    "max_length": (int, NoneType),
    "seconds": _NUMBER,
    "settings": dict,
    "identity": dict,
    "curve": [dict],
    "baselines": {str: _SCORES},
    **dict.fromkeys(("train", "validation", "test"), _SCORES),
    "lines": int,
    "verified": {"forms": [str], "inputs": int},
    "disagreeing": [dict],
    "front": [{"operations": int, "size": int, "accuracy": _NUMBER, "picked": bool}],
}


@runtime_checkable
class Holder(Protocol):
    """What `learn`, `pick` and `compile` return."""

    @property
    def program(self) -> Program: ...


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(cls, folder: PathLike) -> "Run":
        path = _path_of(folder)
        if path.is_file():
            raise TprogError(f"{path} is a file. Name a run's folder, which `tprog learn --out` writes.")
        if not path.is_dir():
            hint = f" Did you mean {'runs' / path}?" if ("runs" / path / PROGRAM).exists() else ""
            raise TprogError(f"There is no folder {path}.{hint} Name one that `tprog learn --out` wrote.")
        if (path / PROGRAM).exists():
            return cls(path)
        if (path / CHECKPOINT).is_dir():
            raise TprogError(
                f"{path} holds no {PROGRAM} yet. Wait for its run, or if that was stopped, repeat it with --resume."
            )
        inside = next(iter(sorted(path.glob(f"*/{PROGRAM}"))), None)
        example = "" if inside is None else f", such as {inside.parent}"
        raise TprogError(f"{path} holds no {PROGRAM}. Name a folder that `tprog learn --out` wrote{example}.")

    def program(self) -> Program:
        return load_program(self.folder / PROGRAM)

    def metrics(self) -> dict[str, Any]:
        metrics = read_stamped(self.folder / METRICS, "metrics", METRICS_VERSION)
        check_fields(metrics, self.folder / METRICS)
        return metrics

    def require(self, metrics: dict[str, Any], *names: str) -> None:
        for name in names:
            if metrics.get(name) is None:
                raise TprogError(
                    f"{self.folder / METRICS} is damaged (it has no {name!r}). Restore it or make it again."
                )

    def holds(self, name: str) -> bool:
        return (self.folder / name).exists()

    def front_file(self, number: int) -> Path:
        return self.folder / FRONT / f"{number}.json"

    def trained_length(self) -> int | None:
        """The most tokens in an input that the program was learned from, if it was learned."""
        length = self.metrics().get("max_length") if self.holds(METRICS) else None
        return length if length and length > 0 else None

    def save_metrics(self, metrics: dict[str, Any]) -> None:
        text = json.dumps(stamp("metrics", METRICS_VERSION, metrics), indent=2)
        write_atomically(self.folder / METRICS, text + "\n")

    def test_examples(self) -> Examples:
        path = self.folder / TEST_EXAMPLES
        document = read_stamped(path, "examples", EXAMPLES_VERSION)
        try:
            examples = tuple(Example(tuple(tokens), tuple(output)) for tokens, output in document["examples"])
            if not all(
                isinstance(t, str) for e in examples for t in (*e.tokens, *(o for o in e.output if o is not None))
            ):
                raise TypeError("a token is not a string")
        except (KeyError, TypeError, ValueError) as error:
            raise TprogError(f"{path} is damaged ({error}). Restore it or make it again.") from error
        return examples

    def save_test_examples(self, examples: Examples) -> None:
        body = {"examples": [[example.tokens, example.output] for example in examples]}
        write_atomically(self.folder / TEST_EXAMPLES, json.dumps(stamp("examples", EXAMPLES_VERSION, body)) + "\n")


def load(path: PathLike) -> Program:
    """The program in a run's folder, or in a `program.json`. Loading executes nothing."""
    file = _path_of(path)
    if file.suffix == ".py":
        raise TprogError(f"{file} is a Python file. Name the run's folder, or its {PROGRAM}.")
    return load_program(file) if file.is_file() else Run.open(file).program()


def run(path: PathLike, tokens: Tokens | str) -> list[str]:
    """The output of the stored program. To run it more than once, `load` it."""
    return load(path)(tokens)


def agreeing_forms(forms: Sequence[str]) -> str:
    """Which of the checked forms were held to which: a refined program is not what its trained model computes."""
    if UNREFINED_FORM not in forms:
        return ", ".join(forms)
    own = ", ".join(form for form in forms if form not in (UNREFINED_FORM, "trained model"))
    return f"{own}; and, apart from those, the trained model with its program before refinement"


def check_fields(document: dict[str, Any], origin: Path) -> None:
    """Refuses a file in which a field that commands compute with was edited into something else."""
    for name, form in _FIELDS.items():
        if name in document and not _fits(document[name], form):
            raise TprogError(f"{origin} is damaged (its {name!r} is malformed). Restore it or make it again.")


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, list):
        return isinstance(value, list) and all(_fits(item, form[0]) for item in value)
    if isinstance(form, dict):
        if not isinstance(value, dict):
            return False
        fields = dict.fromkeys(value, form[str]) if str in form else form
        return all(_fits(value.get(name), part) for name, part in fields.items())
    return isinstance(value, form) and (not isinstance(value, float) or math.isfinite(value))


def _path_of(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TprogError(f"A run is named by its folder, not by a {type(path).__name__}. Pass the folder's path.")
    return Path(path)
