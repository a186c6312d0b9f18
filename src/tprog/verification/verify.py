"""`verify`: do all the forms of a program give the same outputs?"""

import contextlib
import operator
from collections.abc import Sequence
from dataclasses import replace

from tprog.budget import Budget
from tprog.data.user_code import load_attribute
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import Program
from tprog.progress import Monitor
from tprog.store import runs
from tprog.store.manifest import read_manifest
from tprog.targets import Target, find_run, load_target
from tprog.verification.comparison import Verification, compare
from tprog.verification.forms import Form, Model, emitted_form, interpreter_form, model_form, python_form
from tprog.verification.inputs import Input, InputPlan, plan_inputs

_QUICK, _USUAL, _THOROUGH = 1_000, 100_000, 1_000_000  # inputs that may be listed
_LIMITED = "interpreter, within the weights' limits"
_USUAL_OPERATIONS = 4  # a larger program gets fewer inputs
_LISTED_PER_SAMPLE, _MOST_SAMPLES = 10, 20_000


def verify(
    target: Target, *, quick: bool = False, thorough: bool = False, monitor: Monitor | None = None
) -> Verification:
    """Compare the interpreter, the emitted Python, and the trained model and the weights where a folder has them.

    Args:
        target: A run's folder, whose `program.py` is executed; a `program.json`; RASP as `FILE.py:NAME`; a `Program`;
            or a RASP expression.
        quick: Compare on about a thousand inputs. The default is up to 100,000, and fewer for a large program.
        thorough: Compare on up to a million, which can take minutes.
        monitor: Is told of the progress.

    Returns:
        Whether the forms `agree`, on which inputs they were compared, and the shortest `counterexample` found.

    Raises:
        TprogError: If the target names no program, or one of its files is damaged.

    Example:
        >>> tprog.verify(rasp.to_program(rasp.library.hist(), vocabulary="a b", max_length=4))
        <Verification: 2 forms agree on 31 inputs>
    """
    run, monitor, edit = find_run(target), monitor or Monitor(), None
    with contextlib.suppress(TprogError):  # a `program.py` that is outside the language is still run
        edit = run and run.edit()
    program = edit.program if edit else run.stored_program() if run else load_target(target)
    usual = _USUAL * _USUAL_OPERATIONS // max(_USUAL_OPERATIONS, len(program.operations))
    listed = _QUICK if quick else _THOROUGH if thorough else max(_QUICK, usual)
    samples = min(max(_QUICK, listed // _LISTED_PER_SAMPLE), _MOST_SAMPLES)
    if run is None:
        forms = _forms(program, emitted_form(emit_python(program).text, program), None, None)
        return compare(forms, plan_inputs(program, None, listed, samples), monitor, monitor.report)
    model = None
    if run.holds(runs.TRAINED_MODEL) and not edit:  # the model is of the program before any edit
        from tprog.gradient.model_file import load_model

        model = load_model(run.folder / runs.TRAINED_MODEL)
    unrefined = runs.load(run.folder / runs.UNREFINED) if run.holds(runs.UNREFINED) else None
    forms = _forms(program, _stored_python(run, program), model, unrefined)
    length, agreement = run.trained_length(), None
    if run.holds(runs.CONFIG) or (run.holds(runs.WEIGHTS) and read_manifest(run.folder).lists(runs.WEIGHTS)):
        from tprog.transformer.load import load_weights

        weights = load_weights(run.folder)
        compiled = replace(program, vocabulary=weights.vocabulary, max_length=weights.max_length)
        if weights.config.realistic is not None:
            agreement = _agreement(compiled, weights, samples)
        elif program.layout.generates:  # the weights stop where their vocabulary or their positions end
            forms += [
                model_form(form, name, compiled, 2) for form, name in ((compiled, _LIMITED), (weights, "weights"))
            ]
        else:
            forms.append(model_form(weights, "weights", compiled))
        length = length or weights.max_length
    known = [example.tokens for example in run.test_examples()] if run.holds(runs.TEST_EXAMPLES) else []
    plan = plan_inputs(program, length, listed, samples, known[:samples])
    return replace(compare(forms, plan, monitor, monitor.report), realistic_agreement=agreement)


def _agreement(program: Program, weights: Model, samples: int) -> float:
    """On random inputs of all lengths."""
    inputs = list(InputPlan(tuple(map(str, program.vocabulary or ())), 0, program.max_length or 1, samples))[1:]
    ours, theirs = (model_form(model, "", program).run(inputs) for model in (program, weights))
    return sum(map(operator.eq, ours, theirs)) / len(inputs)


def verify_before_saving(
    program: Program,
    source: str,
    model: Model | None,
    unrefined: Program | None,
    known: Sequence[Input],
    length: int,
    budget: Budget,
) -> Verification:
    """A quick check of a program that has just been learned, on its `known` test inputs among others."""
    plan = plan_inputs(program, length, _QUICK, _QUICK // 2, known[: _QUICK // 2])
    return compare(_forms(program, emitted_form(source, program), model, unrefined), plan, budget)


def _stored_python(run: runs.Run, program: Program) -> Form:
    path = run.folder / runs.SOURCE
    function = load_attribute(f"{path}:run")
    if not callable(function):
        raise TprogError(f"{path} defines no function `run`. Restore it or make it again.")
    return python_form(function, program)


def _forms(program: Program, python: Form, model: Model | None, unrefined: Program | None) -> list[Form]:
    """Refinement changes a program, so the model then goes with the unrefined one."""
    forms = [interpreter_form(program), python]
    if model and unrefined:
        before = ((unrefined, runs.UNREFINED_FORM), (model, "trained model"))
        forms += [model_form(form, name, unrefined, 1) for form, name in before]
    elif model:
        trained = model_form(model, "trained model", program)
        # The program's own output for an empty input was stored beside the model.
        fewest = int(bool(program.layout.when_empty))
        forms.append(replace(trained, admits=lambda tokens: len(tokens) >= fewest and trained.admits(tokens)))
    return forms
