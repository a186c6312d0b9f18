"""A run's folder: the names of its files, and how each is read and written."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tprog.data.examples import Example, Examples
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.definition import Tokens
from tprog.program.serialization import load_program
from tprog.storage import read_stamped, stamp, write_atomically

PROGRAM = "program.json"
SOURCE = "program.py"
METRICS = "metrics.json"
TEST_EXAMPLES = "test-examples.json"
REPORT = "report.html"
FRONT = "front"
TRAINED_MODEL = "trained.safetensors"
UNREFINED = "unrefined.json"  # the trained model's own program, where refinement changed it

METRICS_VERSION = 1
EXAMPLES_VERSION = 1

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(cls, folder: PathLike) -> "Run":
        path = Path(folder)
        if not path.is_dir():
            raise TprogError(f"There is no folder {path}. Name one that `tprog learn --out` wrote.")
        if not (path / PROGRAM).exists():
            raise TprogError(
                f"{path} holds no {PROGRAM}. Name a folder that `tprog learn --out` wrote, "
                "or finish an interrupted run with --resume."
            )
        return cls(path)

    def program(self) -> Program:
        return load_program(self.folder / PROGRAM)

    def metrics(self) -> dict[str, Any]:
        return read_stamped(self.folder / METRICS, "metrics", METRICS_VERSION)

    def holds(self, name: str) -> bool:
        return (self.folder / name).exists()

    def front_file(self, number: int) -> Path:
        return self.folder / FRONT / f"{number}.json"

    def trained_length(self) -> int | None:
        """The most tokens in an input that the program was learned from, if it was learned."""
        return self.metrics().get("max_length") if self.holds(METRICS) else None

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
    return load_program(Path(path)) if Path(path).is_file() else Run.open(path).program()


def run(path: PathLike, tokens: Tokens | str) -> list[str]:
    """The output of the stored program. To run it more than once, `load` it."""
    return load(path)(tokens)
