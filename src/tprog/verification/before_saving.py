"""The check that comes before a form of a program is written."""

from collections.abc import Sequence

from tprog.program import Program
from tprog.verification.comparison import Counterexample, compare
from tprog.verification.forms import Form, interpreter_form
from tprog.verification.inputs import plan_inputs

MOST_INPUTS = 400


class ExportError(RuntimeError):
    """A fault of tprog's own: two forms of a program disagree, so it was not saved."""


def refuse_difference(counterexample: Counterexample | None) -> None:
    if counterexample is not None:
        raise ExportError(
            f"The program's forms disagree, so it was not saved: {counterexample}. "
            "This is a fault in tprog; please report it with the command that you ran."
        )


def check_forms(program: Program, forms: Sequence[Form], inputs: int = MOST_INPUTS) -> None:
    """Compares them with the interpreter on about so many inputs: the shortest, and some of every length."""
    refuse_difference(
        compare([interpreter_form(program), *forms], plan_inputs(program, None, inputs, inputs)).counterexample
    )
