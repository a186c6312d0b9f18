"""`Result`, and the writing of the run that it is read from. A run is written only if its program's forms agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tprog.data.examples import Examples, Splits
from tprog.data.metrics import percent
from tprog.emit import emit_python
from tprog.errors import counted
from tprog.learning.journal import Journal
from tprog.learning.learners import Outcome
from tprog.learning.summary import describe, front_of, summarise
from tprog.program import Program
from tprog.program.program import Tokens
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.claims import with_claim
from tprog.store.program_json import save_program
from tprog.verification.verify import verify_before_saving


@dataclass(frozen=True)
class Result:
    """What `learn` and `pick` return. Calling it runs the program.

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
    """

    program: Program
    metrics: dict[str, Any]
    folder: Path | None

    def __repr__(self) -> str:
        size, accuracy = counted(len(self.program.operations), "operation"), self.metrics["test"]["token_accuracy"]
        place = "" if self.folder is None else f", in {self.folder}"
        return f"<Result of {self.metrics['method']}: {size}, {percent(accuracy)} of test tokens right{place}>"

    def __call__(self, tokens: Tokens | str) -> list[str]:
        return self.program(tokens)

    @property
    def python(self) -> str:
        """The text of `program.py`."""
        return emit_python(self.program).text

    def _repr_html_(self) -> str:
        return self.program._repr_html_()


class ExportError(RuntimeError):
    """A fault of tprog's own: two forms of a learned program disagree, so it was not saved."""


def save_run(outcome: Outcome, splits: Splits, journal: Journal) -> None:
    """Scores the outcome, and writes all of its run but the report in the journal's workspace."""
    journal.save()
    front = front_of(outcome.program, outcome.others, splits.dataset.validation)
    metrics = {"source": splits.source, "seed": journal.identity["seed"], **summarise(outcome, splits)}
    metrics |= {"seconds": journal.seconds, "notes": list(splits.notes), "settings": journal.identity}
    metrics |= {"front": list(front.values()), "curve": journal.curve}
    with journal.workspace.publishing() as draft:
        check_and_write(draft, outcome, metrics, splits.test, list(front))
    if outcome.finished:
        journal.workspace.finish()


def check_and_write(
    run: runs.Run, outcome: Outcome, metrics: dict[str, Any], test: Examples, front: Sequence[Program]
) -> None:
    """Writes the run's files, after checking that the interpreter, the Python and any trained model agree."""
    program = with_claim(replace(outcome.program, description=describe(metrics)), metrics)
    source = emit_python(program)
    inputs = [example.tokens for example in test]
    checked = verify_before_saving(
        program, source.text, outcome.model, outcome.unrefined, inputs, metrics["max_length"]
    )
    if checked.counterexample is not None:
        raise ExportError(
            f"The program's forms disagree, so it was not saved: {checked.counterexample}. "
            "This is a fault in tprog; please report it with the command that you ran."
        )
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
    run.require(metrics, "method", "operations", "lines", "seconds", "finished", "test", "verified")
    return Result(run.program(), metrics, folder)
