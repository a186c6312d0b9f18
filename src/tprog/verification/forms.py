"""The forms that a program takes, each as a function from inputs to what `run` returns."""

import contextlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from tprog.budget import spend
from tprog.program import Program
from tprog.program.interpreter import Slots, without_blanks
from tprog.program.layout import NO_ROOM
from tprog.verification.inputs import Input

_COMPARED_TOKENS = 64

Output = list[str] | str
"""Output tokens, or the text of an error."""


@dataclass(frozen=True)
class Form:
    """`run` gives the outputs for many inputs at once. It is given only those that the form `admits`."""

    name: str
    run: Callable[[Sequence[Input]], Sequence[Output]]
    admits: Callable[[Input], bool] = lambda tokens: True
    group: int = 0  # it must agree with the others of this number


class Model(Protocol):
    @property
    def output_slots(self) -> Callable[..., list[Slots]]: ...


def _limit(program: Program) -> dict[str, int]:
    """The keyword that stops a generator, since many random prompts have no end."""
    return {"limit": program.max_length or _COMPARED_TOKENS} if program.layout.generates else {}


def model_form(model: Model, name: str, program: Program, group: int = 0) -> Form:
    """The form of anything with `output_slots`, for inputs within the program's length limit and its vocabulary."""
    max_length, vocabulary = program.max_length, program.vocabulary or getattr(model, "vocabulary", None)
    known = None if vocabulary is None else set(map(str, vocabulary))

    def output(slots: Slots) -> Output:
        return f"ValueError: {NO_ROOM}" if program.layout.overflows(slots) else without_blanks(slots)

    return Form(
        name,
        lambda inputs: list(map(output, model.output_slots(inputs, **_limit(program)))),
        lambda tokens: (max_length is None or len(tokens) <= max_length) and (known is None or known >= set(tokens)),
        group,
    )


def interpreter_form(program: Program) -> Form:
    return replace(model_form(program, "interpreter", program), admits=Form.admits)


def python_form(run: Callable[..., Any], program: Program) -> Form:
    """The form of a `program.py`'s `run`. The file may have been edited, so an error counts as an output."""
    getattr(run, "__globals__", {})["FIELDS"] = 1  # forms are compared on any tokens, of which | is an ordinary one

    def attempt(tokens: Input) -> Output:
        spend()
        try:
            output = run(list(tokens), **_limit(program))
        except (Exception, SystemExit) as error:
            return f"{type(error).__name__}: {error}"
        is_tokens = isinstance(output, list) and all(isinstance(token, str) for token in output)
        return output if is_tokens else f"{output!r}, which is not a list of strings"

    def run_all(inputs: Sequence[Input]) -> list[Output]:
        with contextlib.redirect_stderr(io.StringIO()):  # its notes on lengths that it was not scored on
            return [attempt(tokens) for tokens in inputs]

    return Form("emitted Python", run_all)


def emitted_form(source: str, program: Program) -> Form:
    """The form of Python source that the emitter has just written."""
    return python_form(emitted_run(source), program)


def emitted_run(source: str) -> Callable[..., list[str]]:
    names: dict[str, Any] = {"__name__": "emitted"}
    exec(compile(source, "program.py", "exec"), names)
    return names["run"]
