"""Checking a program's forms against each other, and writing its run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tprog.data.examples import Examples
from tprog.emit import emit_python
from tprog.learning.learners import Outcome
from tprog.learning.summary import describe
from tprog.program import Program
from tprog.program.program import Tokens
from tprog.store import runs
from tprog.store.atomic import write_atomically
from tprog.store.program_json import save_program
from tprog.verification.verify import verify_before_saving


@dataclass(frozen=True)
class Result:
    """A learned program and its figures. Calling the result calls the program."""

    program: Program = field(repr=False)
    metrics: dict[str, Any] = field(repr=False)
    folder: Path | None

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


def check_and_write(
    run: runs.Run, outcome: Outcome, metrics: dict[str, Any], test: Examples, front: Sequence[Program]
) -> None:
    program = replace(outcome.program, description=describe(metrics))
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
