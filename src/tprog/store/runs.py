"""A run's folder: the names of its files, and how each is read and written."""

import contextlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from tprog.data.examples import Example, Examples
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.program import Tokens
from tprog.store.atomic import write_atomically
from tprog.store.claims import BEFORE_EDIT, claim_held_by, hash_with_limits, with_claim
from tprog.store.folder import locked, settle
from tprog.store.manifest import read_manifest, write_own_file
from tprog.store.migrations import claim_in, current_metrics
from tprog.store.program_json import TOKENIZER as TOKENIZER
from tprog.store.program_json import from_plain, load_program
from tprog.store.stamps import damaged, digest_of, kind_of, read_stamped, stamp, validated

if TYPE_CHECKING:
    from tprog.store.edits import Edit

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
MODULE = "model.py"  # loads the weights without tprog
SUBSPACES = "subspaces.safetensors"
PAIRS = "pairs.jsonl"
WEIGHT_FILES = (CONFIG, WEIGHTS, MODULE, SUBSPACES, PAIRS)
CHECKPOINT = "unfinished"
RUN_FILES = (
    PROGRAM, SOURCE, METRICS, TEST_EXAMPLES, REPORT, FRONT, TRAINED_MODEL, UNREFINED, *WEIGHT_FILES, CLAIM, PROOFS,
    NETWORK_EXAMPLES, TOKENIZER,
)  # fmt: skip

UNREFINED_FORM = "unrefined program"  # as `verify` and `metrics.json` name it

METRICS_VERSION = 3  # a network's heads count its layers from 0
EXAMPLES_VERSION = 1
CLAIM_VERSION = 1

_UNREADABLE = ValueError, TypeError, KeyError, AttributeError, OverflowError

PathLike = str | os.PathLike[str]


@runtime_checkable
class Holder(Protocol):
    """Anything that holds a program, such as what `learn`, `pick` and `compile` return."""

    @property
    def program(self) -> Program: ...


@runtime_checkable
class Finished(Protocol):
    """What `learn`, `pick` and `decompile` return. It stands for its run."""

    def as_run(self) -> "Run": ...


@dataclass(frozen=True)
class Run:
    """A run's folder. `Run.open` also checks that it holds a program."""

    folder: Path

    @classmethod
    def open(cls, folder: PathLike | Finished) -> "Run":
        if isinstance(folder, Finished):
            return folder.as_run()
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
        """The one that `program.py` states, which is the stored one until that file is edited."""
        edit = self.edit(stored := self.stored_program())
        program = stored if edit is None else edit.program
        with contextlib.suppress(*_UNREADABLE):
            is_edited = program.checked and program.checked.edited
            if is_edited and (figures := self._figures())["edited_program"] == hash_with_limits(program):
                return with_claim(replace(program, description=figures["description"]), figures)
        return program

    def edit(self, stored: Program | None = None) -> "Edit | None":
        """How the logic of `program.py` differs from the stored program, if it does."""
        if not (path := self.folder / SOURCE).is_file() or (is_as_written := self._is_as_written(SOURCE)):
            return None
        from tprog.store.edits import read_edit  # here, to keep the parser out of the start-up of `tprog run`

        return read_edit(path, stored or self.stored_program(), is_as_written is False)

    def stored_program(self) -> Program:
        """That of `program.json`, with what it was checked on. Missing or damaged metrics do not stop it."""
        program = load_program(self.folder / PROGRAM)
        with contextlib.suppress(*_UNREADABLE):
            metrics = _before_edit(self._figures())
            return with_claim(program, metrics | {"checked": claim_in(metrics, program, self.test_examples)})
        return _without_claim(program)

    def _figures(self) -> dict[str, Any]:
        kind = ("metrics", METRICS_VERSION) if self.holds(METRICS) else ("claim", CLAIM_VERSION)
        return read_stamped(self.folder / self.figures_name, *kind)

    @property
    def figures_name(self) -> str:
        return METRICS if self.holds(METRICS) else CLAIM

    def save_evaluation(self, figures: dict[str, Any] | None) -> bool:
        """Puts an edit's figures in front of the run's own or, given None, takes them away. True if that is new."""
        if not self.holds(self.figures_name):
            return False
        new = own = _before_edit(old := self._figures())
        if figures:
            new = {name: own.get(name) for name in ("format", "version", "source")} | figures | {BEFORE_EDIT: own}
        if new != old:
            with locked(self.folder):
                write_own_file(self.folder, self.figures_name, json.dumps(new, indent=2) + "\n")
        return new != old

    def save_claim(self, program: Program) -> None:
        if claim := claim_held_by(program):
            write_atomically(self.folder / CLAIM, json.dumps(stamp("claim", CLAIM_VERSION, claim)) + "\n")

    def metrics(self) -> dict[str, Any]:
        """Those of the stored program, whatever edit was evaluated since."""
        metrics = current_metrics(_before_edit(read_stamped(self.folder / METRICS, "metrics", METRICS_VERSION)))
        if not self._is_as_written(METRICS):
            from tprog.store.schemas import MetricsFile  # here, as pydantic is slow to load

            validated(metrics, MetricsFile, self.folder / METRICS)
        return metrics

    def _is_as_written(self, name: str) -> bool | None:
        """Whether the file has the bytes that tprog wrote. None if the manifest does not say."""
        with contextlib.suppress(OSError, TprogError):
            if digest := read_manifest(self.folder).files.get(name):
                return digest == digest_of(self.folder / name)
        return None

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


def load(path: PathLike | Holder) -> Program:
    """Load a program. A `program.py` is parsed, with any edits, and no code is executed.

    Args:
        path: A run's folder or a `program.py`; or a `program.json`, which is the program before any edit.

    Returns:
        The program, which can be called on an input.

    Raises:
        TprogError: If there is no program there, its file is damaged or from a newer tprog, or an edit is not in
            the language.

    Example:
        >>> _ = tprog.compile(rasp.library.hist(), "hist", vocabulary="0 1", max_length=4)
        >>> tprog.load("hist")("0 1 0")
        ['2', '1', '2']
    """
    if isinstance(path, Holder):
        return path.program
    file = _path_of(path)
    if file.suffix == ".py" and not file.is_dir():
        from tprog.store.edits import read_alone

        return Run.open(folder).program() if file.exists() and (folder := run_folder(file)) else read_alone(file)
    if not file.is_file():
        return Run.open(file).program()
    if file.name == PROGRAM:
        return Run.open(file.parent).stored_program()
    try:
        return _without_claim(load_program(file))
    except TprogError as error:
        if isinstance(error.__cause__, OSError) or kind_of(file) == "program" or not file.stat().st_size:
            raise
        raise TprogError(f"{file} {_what_it_is(file)}") from None


def run(path: PathLike | Holder, tokens: Tokens | str) -> list[str]:
    """Run a stored program on one input. For many inputs, `load` it once.

    Args:
        path: What `load` takes.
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


def run_folder(target: object) -> Path | None:
    """The folder that the target names, itself or by its `program.json` or `program.py`."""
    if not isinstance(target, str | os.PathLike):
        return None
    path = Path(target)
    is_own_file = path.name == PROGRAM or (path.name == SOURCE and path.with_name(PROGRAM).exists())
    return path if path.is_dir() else path.parent if is_own_file else None


def _before_edit(figures: dict[str, Any]) -> dict[str, Any]:
    match figures:
        case {"before_edit": {"version": int()} as own}:
            return dict(own)
    return figures


def _without_claim(program: Program) -> Program:
    """Nothing shows that a program on its own is still the one that its description speaks of."""
    return replace(program, description="") if program.description else program


def _what_it_is(file: Path) -> str:
    suffix, kind = file.suffix.lower(), kind_of(file)
    advice = f"score a program on them with `tprog evaluate PROGRAM {file}`, or learn one with `tprog learn`."
    if suffix == ".rasp":
        return (
            "is in the original RASP language, which tprog does not read. "
            "Write it with tprog.rasp, and name it as FILE.py:NAME."
        )
    if kind == "weights" or suffix in (".safetensors", ".pt", ".pth", ".bin"):
        return "belongs to weights, not to a program. To find their program, use `tprog decompile`."
    if kind is not None:
        return f"holds {kind}, not a program. Name its run's folder, which `tprog evaluate` also scores."
    if suffix in (".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx"):
        return f"holds examples, not a program. You can {advice}"
    return f"is not a tprog program. Name a run's folder or its {PROGRAM}. If it holds examples, {advice}"


def _path_of(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TprogError(f"A run is named by its folder, not by a {type(path).__name__}. Pass the folder's path.")
    return Path(path)
