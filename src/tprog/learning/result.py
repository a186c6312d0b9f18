"""`Result`, and the writing of the run that it is read from. A run is written only if its program's forms agree."""

import hashlib
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from tprog.budget import Budget, Stage
from tprog.data.examples import Examples
from tprog.data.metrics import percent
from tprog.emit import emit_python
from tprog.errors import TprogError, counted
from tprog.learning.journal import Journal
from tprog.learning.outcome import Outcome, front_of
from tprog.learning.scoring import Scorer
from tprog.learning.summary import describe, summarise
from tprog.program import Program
from tprog.program.program import Tokens
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.claims import validation_accuracy, with_claim
from tprog.store.manifest import files_at, write_own_file
from tprog.store.program_json import save_program
from tprog.store.workspace import open_workspace
from tprog.verification.before_saving import refuse_difference
from tprog.verification.verify import verify_before_saving
from tprog.view.report import write_report
from tprog.view.scores import headline, tokens_right

_KEPT_FILES = [name for name in runs.RUN_FILES if name not in (runs.REPORT, *runs.WEIGHT_FILES)]


@dataclass(frozen=True)
class Result:
    """What `learn`, `pick` and `decompile` return. Calling it runs the program, and it can stand for its folder.

    Args:
        program: The learned program.
        metrics: The content of the run's `metrics.json`.
        folder: The run's folder, or None if nothing was kept on disk.

    Example:
        >>> result = tprog.learn("swap-case", "runs/swap", examples=300)
        >>> result
        <Result of search: 1 operation, 100% of test tokens right, in runs/swap>
        >>> result("a B")
        ['A', 'b']
        >>> result.predict(["a B", "c c"]).tolist()
        [['A', 'b'], ['C', 'C']]
        >>> result.save("runs/copy").folder.name
        'copy'
    """

    program: Program
    metrics: dict[str, Any]
    folder: Path | None
    _files: Mapping[str, bytes] = field(default_factory=dict, compare=False, repr=False)  # of its run, by name

    @property
    def model(self) -> Any:
        """A copy of the model that was trained, as `tprog.load_model` gives it."""
        return opened_model(self.as_run())

    def predict(self, inputs: Iterable[Tokens | str]) -> Any:
        """As `Program.predict`."""
        return self.program.predict(inputs)

    def save(self, out: runs.PathLike, *, overwrite: bool = False) -> "Result":
        """Writes its run in that folder, and returns the result that lives there."""
        return with_missing_files(self._publish(Path(out).expanduser(), overwrite), Monitor())

    def as_run(self) -> runs.Run:
        """Its folder, if that still holds it. Otherwise a temporary copy, which lasts until Python exits."""
        if self.folder and self._files.items() <= _files_of(self.folder).items():
            return runs.Run(self.folder)
        copy = Path(_temporary_folder().name, hashlib.sha256(b"".join(self._files.values())).hexdigest()[:12])
        return runs.Run(copy if copy.exists() else self._publish(copy, overwrite=False))

    def _publish(self, folder: Path, overwrite: bool) -> Path:
        if not self._files:
            raise TprogError("This result was not made by tprog, so it has no run. Use one from `tprog.learn`.")
        with (
            open_workspace(folder, overwrite=overwrite) as workspace,
            workspace.publishing(finished=self.metrics["finished"]) as draft,
        ):
            for name, content in self._files.items():
                write_atomically(draft.folder / name, content)
        return workspace.saved

    def __repr__(self) -> str:
        size, place = counted(len(self.program.operations), "operation"), f", in {self.folder}" * bool(self.folder)
        return f"<Result of {self.metrics['method']}: {size}, {accuracy_text(self.metrics)}{place}>"

    def __call__(self, tokens: Tokens | str) -> list[str]:
        return self.program(tokens)

    @property
    def python(self) -> str:
        """The text of `program.py`."""
        return emit_python(self.program).text

    def _repr_html_(self) -> str:
        return self.program._repr_html_()


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="tprog-")


def _files_of(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in files_at(folder, _KEPT_FILES)}


def opened_model(run: runs.Run) -> Any:
    if not run.holds(runs.TRAINED_MODEL):
        raise TprogError("That run holds no trained model. Learn with --recipe short or --method gradient.")
    from tprog.gradient.model_file import load_model

    model: Any = load_model(run.folder / runs.TRAINED_MODEL)
    return (model.trainable() if hasattr(model, "trainable") else model).eval()


def accuracy_text(metrics: dict[str, Any]) -> str:
    split, scores = headline(metrics)
    tokens = "tokens right, none held out" if split == "train" else f"{split} tokens right"
    return f"{percent(tokens_right(scores))} of {tokens}"


def save_run(outcome: Outcome, scorer: Scorer, journal: Journal, monitor: Monitor) -> Path:
    """Scores the outcome and writes all of its run but the report. Returns the folder that holds the best program.

    A stop never costs a better result: a resumed run keeps its own best so far.
    """
    splits, workspace = scorer.splits, journal.workspace
    with workspace.rescuing(lambda folder: save_program(outcome.program, folder / runs.PROGRAM), monitor):
        journal.search_rounds = outcome.search_rounds
        journal.save()
        metrics = {"source": splits.source, "seed": journal.identity["seed"]}
        metrics |= summarise(outcome, scorer, monitor.until(Stage.SCORING))
        accuracy = validation_accuracy(metrics)
        if not metrics["finished"] and journal.earlier_accuracy() > accuracy:
            monitor.say("It has found nothing better than the program that it saved before, so that stays.")
            return workspace.saved
        front = front_of(outcome, accuracy)
        metrics |= {"seconds": journal.seconds, "notes": list(splits.notes), "settings": journal.identity}
        metrics |= {"drawn": splits.drawn, "front": list(front.values()), "curve": journal.curve}
        with workspace.publishing(monitor, finished=metrics["finished"]) as draft:
            check_and_write(draft, outcome, metrics, splits.test, list(front), monitor.until(Stage.CHECKING))
    return workspace.saved


def check_and_write(
    run: runs.Run,
    outcome: Outcome,
    metrics: dict[str, Any],
    test: Examples,
    front: Sequence[Program],
    budget: Budget | None = None,
) -> None:
    """Writes the run's files, after checking that the interpreter, the Python and any trained model agree."""
    program = with_claim(replace(outcome.program, description=describe(metrics)), metrics)
    source = emit_python(program)
    inputs = [example.tokens for example in test]
    checked = verify_before_saving(
        program, source.text, outcome.model, outcome.unrefined, inputs, metrics["max_length"], budget or Budget()
    )
    refuse_difference(checked.counterexample)
    save_program(program, run.folder / runs.PROGRAM)
    write_atomically(run.folder / runs.SOURCE, source.text)
    run.save_test_examples(test)
    for number, other in enumerate(front):
        save_program(other, run.front_file(number))
    if outcome.unrefined is not None:
        save_program(outcome.unrefined, run.folder / runs.UNREFINED)
    if outcome.model is not None:
        from tprog.gradient.model_file import save_model

        save_model(outcome.model, run.folder / runs.TRAINED_MODEL)
    verified = {"forms": list(checked.forms), "inputs": max(checked.forms.values())}
    verified["exhaustive"] = checked.exhaustive_length == program.max_length
    run.save_metrics(metrics | {"lines": source.logic_lines, "verified": verified})


def read_result(folder: Path) -> Result:
    run = runs.Run.open(folder)
    metrics = run.metrics()
    run.require(metrics, "method", "operations", "lines", "seconds", "finished", "verified")
    return Result(run.program(), metrics, folder, _files_of(folder))


def with_missing_files(folder: Path, monitor: Monitor) -> Result:
    """The run's result, after writing those of its files that can be made from the rest."""
    result = read_result(folder)
    if not (folder / runs.SOURCE).exists():
        write_own_file(folder, runs.SOURCE, result.python)
    if not (folder / runs.REPORT).exists():
        with monitor.until(Stage.REPORTING).enforced():
            write_report(folder)
    return result
