"""A run's folder: the names of its files, and how each is read and written."""

import contextlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from tprog.data.examples import Example, Examples
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.program import Tokens
from tprog.store.atomic import write_atomically
from tprog.store.checksum import is_edited_source
from tprog.store.claims import claim_held_by, with_claim
from tprog.store.folder import settle
from tprog.store.program_json import from_plain, load_program
from tprog.store.stamps import damaged, read_stamped, stamp, validated

PROGRAM = "program.json"
SOURCE = "program.py"
METRICS = "metrics.json"
CLAIM = "checked.json"  # the field `checked` of the metrics, for a learned program that was compiled elsewhere
PROOFS = "proofs.json"
TEST_EXAMPLES = "test-examples.json"
NETWORK_EXAMPLES = "network-examples.json"
REPORT = "report.html"
FRONT = "front"
TRAINED_MODEL = "trained.safetensors"
UNREFINED = "unrefined.json"  # the trained model's own program, where refinement changed it
WEIGHTS = "model.safetensors"
CONFIG = "config.json"
CHECKPOINT = "unfinished"

UNREFINED_FORM = "unrefined program"  # as `verify` and `metrics.json` name it

METRICS_VERSION = 1
EXAMPLES_VERSION = 1
CLAIM_VERSION = 1

PathLike = str | os.PathLike[str]


@runtime_checkable
class Holder(Protocol):
    """Anything that holds a program, such as what `learn`, `pick` and `compile` return."""

    @property
    def program(self) -> Program: ...


@dataclass(frozen=True)
class Run:
    """A run's folder. `Run.open` also checks that it holds a program."""

    folder: Path

    @classmethod
    def open(cls, folder: PathLike) -> "Run":
        path = _path_of(folder)
        if path.is_file():
            raise TprogError(f"{path} is a file. Name a run's folder, which `tprog learn --out` writes.")
        if not path.is_dir():
            hint = f" Did you mean {'runs' / path}?" if ("runs" / path / PROGRAM).exists() else ""
            raise TprogError(f"There is no folder {path}.{hint} Name one that `tprog learn --out` wrote.")
        settle(path)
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
        """With what it was checked on. Metrics that are missing or damaged do not keep it from running."""
        program = load_program(self.folder / PROGRAM)
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError):
            if self.holds(METRICS):
                return with_claim(program, read_stamped(self.folder / METRICS, "metrics", METRICS_VERSION))
            return with_claim(program, read_stamped(self.folder / CLAIM, "claim", CLAIM_VERSION))
        return program

    def save_claim(self, program: Program) -> None:
        if program.checked is not None:
            claim = stamp("claim", CLAIM_VERSION, {"checked": claim_held_by(program, program.checked)})
            write_atomically(self.folder / CLAIM, json.dumps(claim) + "\n")

    def has_edited_source(self) -> bool:
        with contextlib.suppress(OSError):
            return is_edited_source((self.folder / SOURCE).read_bytes())
        return False

    def metrics(self) -> dict[str, Any]:
        from tprog.store.schemas import MetricsFile  # here, to keep pydantic out of the start-up of `tprog run`

        metrics = read_stamped(self.folder / METRICS, "metrics", METRICS_VERSION)
        validated(metrics, MetricsFile, self.folder / METRICS)
        return metrics

    def require(self, metrics: dict[str, Any], *names: str) -> None:
        """Refuses metrics that lack a field which the caller needs, and which not every kind of run has."""
        for name in names:
            if metrics.get(name) is None:
                raise damaged(self.folder / METRICS, f"it has no {name!r}")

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
        return self.examples(TEST_EXAMPLES)

    def examples(self, name: str) -> Examples:
        path = self.folder / name
        stored = read_stamped(path, "examples", EXAMPLES_VERSION).get("examples")
        pairs = from_plain(stored, tuple[tuple[tuple[str, ...], tuple[str | None, ...]], ...], path)
        return tuple(Example(tokens, output) for tokens, output in pairs)

    def save_test_examples(self, examples: Examples) -> None:
        self.save_examples(TEST_EXAMPLES, examples)

    def save_examples(self, name: str, examples: Examples) -> None:
        body = {"examples": [[example.tokens, example.output] for example in examples]}
        write_atomically(self.folder / name, json.dumps(stamp("examples", EXAMPLES_VERSION, body)) + "\n")


def load(path: PathLike) -> Program:
    """Load a stored program. No code in the folder is executed.

    Args:
        path: A run's folder, or a `program.json`.

    Returns:
        The program, which can be called on an input.

    Raises:
        TprogError: If there is no program there, or its file is damaged or from a newer tprog.

    Example:
        >>> _ = tprog.compile(rasp.library.hist(), "hist", vocabulary="0 1", max_length=4)
        >>> tprog.load("hist")("0 1 0")
        ['2', '1', '2']
    """
    file = _path_of(path)
    if file.suffix == ".py":
        raise TprogError(f"{file} is a Python file. Name the run's folder, or its {PROGRAM}.")
    if not file.is_file():
        return Run.open(file).program()
    return Run.open(file.parent).program() if file.name == PROGRAM else load_program(file)


def run(path: PathLike, tokens: Tokens | str) -> list[str]:
    """Run a stored program on one input. For many inputs, `load` it once.

    Args:
        path: A run's folder, or a `program.json`.
        tokens: A list of tokens, or a string for the program's tokenizer to split.

    Returns:
        The output tokens.

    Raises:
        TprogError: If `load` fails, or the input is too long or has a token that the program does not know.

    Example:
        >>> _ = tprog.compile(rasp.library.hist(), "hist", vocabulary="0 1", max_length=4)
        >>> tprog.run("hist", [0, 1, 0])
        ['2', '1', '2']
    """
    return load(path)(tokens)


def agreeing_forms(forms: Sequence[str]) -> str:
    """The verified forms in words. After refinement the trained model agrees only with the unrefined program."""
    if UNREFINED_FORM not in forms:
        return ", ".join(forms)
    own = ", ".join(form for form in forms if form not in (UNREFINED_FORM, "trained model"))
    return f"{own}; and, apart from those, the trained model with its program before refinement"


def _path_of(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TprogError(f"A run is named by its folder, not by a {type(path).__name__}. Pass the folder's path.")
    return Path(path)
