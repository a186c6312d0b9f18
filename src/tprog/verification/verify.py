"""`verify`: do all the forms of a program give the same outputs?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tprog.data.user_code import run_file
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.store import runs
from tprog.store.runs import CONFIG, WEIGHTS
from tprog.targets import Target, find_run, load_target
from tprog.verification.comparison import Counterexample, compare
from tprog.verification.forms import Form, Model, emitted_form, interpreter_form, model_form, python_form
from tprog.verification.inputs import Input, InputPlan, plan_inputs

MAX_LISTED = 1_000_000
SAMPLES = 20_000
QUICK_INPUTS = 1_000

_INPUTS_BETWEEN_REPORTS = 4096


@dataclass(frozen=True)
class Verification:
    forms: dict[str, int]  # each form that was compared, and on how many inputs
    exhaustive_length: int  # every input of up to this many tokens was among them
    longest: int
    counterexample: Counterexample | None  # the shortest found

    @property
    def agree(self) -> bool:
        return self.counterexample is None


def verify(target: Target, *, quick: bool = False) -> Verification:
    """Compare the interpreter, the emitted Python, and the trained model and the weights where a folder has them.

    The target is a run's folder, a `program.json`, RASP as `FILE.py:NAME`, a `Program` or a RASP expression.
    """
    return verify_with_progress(target, quick, Monitor())


def verify_with_progress(target: Target, quick: bool, monitor: Monitor) -> Verification:
    listed, samples = (QUICK_INPUTS, QUICK_INPUTS) if quick else (MAX_LISTED, SAMPLES)
    if (run := find_run(target)) is None:
        program = load_target(target)
        forms = [interpreter_form(program), emitted_form(emit_python(program).text)]
        return _compare_groups([forms], plan_inputs(program, None, listed, samples), monitor)
    program = run.program()
    model = None
    if run.holds(runs.TRAINED_MODEL):
        from tprog.gradient.model_file import load_model

        model = load_model(run.folder / runs.TRAINED_MODEL)
    unrefined = runs.load(run.folder / runs.UNREFINED) if run.holds(runs.UNREFINED) else None
    groups = _groups(program, _stored_python(run), model, unrefined)
    length = run.trained_length()
    if run.holds(WEIGHTS) or run.holds(CONFIG):
        from tprog.transformer.load import load_weights

        weights = load_weights(run.folder)
        groups[0].append(model_form(weights, "weights", weights.max_length, weights.vocabulary))
        length = length or weights.max_length
    known = [example.tokens for example in run.test_examples()] if run.holds(runs.TEST_EXAMPLES) else []
    return _compare_groups(groups, plan_inputs(program, length, listed, samples, known[:samples]), monitor)


def verify_before_saving(
    program: Program, source: str, model: Model | None, unrefined: Program | None, known: Sequence[Input], length: int
) -> Verification:
    plan = plan_inputs(program, length, QUICK_INPUTS, QUICK_INPUTS // 2, known[: QUICK_INPUTS // 2])
    return _compare_groups(_groups(program, emitted_form(source), model, unrefined), plan, Monitor())


def _stored_python(run: runs.Run) -> Form:
    path = run.folder / runs.SOURCE
    function = run_file(path).get("run")
    if not callable(function):
        raise TprogError(f"{path} defines no function `run`. Restore it or make it again.")
    return python_form(function)


def _groups(program: Program, python: Form, model: Model | None, unrefined: Program | None) -> list[list[Form]]:
    """Refinement changes what a program computes, so a model is held to the program that was read off it."""
    forms = [interpreter_form(program), python]
    if model is None:
        return [forms]
    if unrefined is None:
        return [[*forms, model_form(model, "trained model", program.max_length)]]
    length = unrefined.max_length
    own = interpreter_form(unrefined, runs.UNREFINED_FORM)
    trained = model_form(model, "trained model", length)
    return [forms, [Form(own.name, own.run, trained.admits), trained]]


def _compare_groups(groups: Sequence[Sequence[Form]], plan: InputPlan, monitor: Monitor) -> Verification:
    most = plan.most

    def counted(group: int) -> Iterator[Input]:
        for number, tokens in enumerate(plan, 1):
            if number % _INPUTS_BETWEEN_REPORTS == 0:
                monitor.report(Update("comparing", group * most + number, len(groups) * most))
            yield tokens

    comparisons = [compare(forms, counted(group)) for group, forms in enumerate(groups)]
    found = [comparison.counterexample for comparison in comparisons if comparison.counterexample is not None]
    return Verification(
        {name: count for comparison in comparisons for name, count in comparison.inputs.items()},
        plan.listed_length,
        max([plan.longest, *map(len, plan.known)]),
        min(found, key=lambda counterexample: len(counterexample.input), default=None),
    )
