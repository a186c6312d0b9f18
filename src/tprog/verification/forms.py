"""The forms that a program takes, each as a function from inputs to what `run` returns."""

import contextlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tprog.deadline import check_deadline
from tprog.program import Program
from tprog.program.interpreter import Slots, without_blanks
from tprog.verification.inputs import Input

Output = list[str] | str
"""Output tokens, or the text of an error."""


@dataclass(frozen=True)
class Form:
    """`run` gives the outputs for many inputs at once. It is given only those that the form `admits`."""

    name: str
    run: Callable[[Sequence[Input]], Sequence[Output]]
    admits: Callable[[Input], bool] = lambda tokens: True


class Model(Protocol):
    def predict(self, inputs: Sequence[Input], /) -> list[Slots]: ...


def model_form(model: Model, name: str, max_length: int | None, vocabulary: Sequence[str | int] | None = None) -> Form:
    """The form of anything with `predict`, for inputs within its length limit and its vocabulary."""
    known = None if vocabulary is None else set(map(str, vocabulary))
    return Form(
        name,
        lambda inputs: list(map(without_blanks, model.predict(inputs))),
        lambda tokens: (max_length is None or len(tokens) <= max_length) and (known is None or known >= set(tokens)),
    )


def interpreter_form(program: Program) -> Form:
    return model_form(program, "interpreter", None)


def python_form(run: Callable[[list[str]], Any]) -> Form:
    """The form of a `program.py`'s `run`. The file may have been edited, so an error counts as an output."""

    def attempt(tokens: Input) -> Output:
        check_deadline()
        try:
            output = run(list(tokens))
        except (Exception, SystemExit) as error:
            return f"{type(error).__name__}: {error}"
        is_tokens = isinstance(output, list) and all(isinstance(token, str) for token in output)
        return output if is_tokens else f"{output!r}, which is not a list of strings"

    def run_all(inputs: Sequence[Input]) -> list[Output]:
        with contextlib.redirect_stderr(io.StringIO()):  # its notes on lengths that it was not scored on
            return [attempt(tokens) for tokens in inputs]

    return Form("emitted Python", run_all)


def emitted_form(source: str) -> Form:
    """The form of Python source that the emitter has just written."""
    names: dict[str, Any] = {"__name__": "emitted"}
    exec(compile(source, "program.py", "exec"), names)
    return python_form(names["run"])
