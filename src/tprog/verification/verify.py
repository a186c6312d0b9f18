"""`verify`: do all the forms of a program give the same outputs?"""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tprog.budget import Budget
from tprog.data.user_code import load_attribute
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.store import runs
from tprog.store.manifest import read_manifest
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
    """What `verify` compared, and whether the forms `agree`."""

    forms: dict[str, int]  # each form that was compared, and on how many inputs
    exhaustive_length: int  # every input of up to this many tokens was among them
    longest: int
    counterexample: Counterexample | None  # the shortest found
    realistic_agreement: float | None = None  # the share of inputs on which realistic weights give its output

    @property
    def agree(self) -> bool:
        return self.counterexample is None

    def __repr__(self) -> str:
        if self.counterexample is not None:
            return f"<Verification: the forms differ on {list(self.counterexample.input)}>"
        return f"<Verification: {len(self.forms)} forms agree on {max(self.forms.values()):,} inputs>"


def verify(target: Target, *, quick: bool = False) -> Verification:
    """Compare the interpreter, the emitted Python, and the trained model and the weights where a folder has them.

    Args:
        target: A run's folder, whose `program.py` is executed; a `program.json`; RASP as `FILE.py:NAME`; a `Program`;
            or a RASP expression.
        quick: Compare on about a thousand inputs, instead of up to a million.

    Returns:
        Whether the forms `agree`, on which inputs they were compared, and the shortest `counterexample` found.

    Raises:
        TprogError: If the target names no program, or one of its files is damaged.

    Example:
        >>> tprog.verify(rasp.to_program(rasp.library.hist(), vocabulary="a b", max_length=4))
        <Verification: 2 forms agree on 31 inputs>
    """
    return verify_with_progress(target, quick, Monitor())


def verify_with_progress(target: Target, quick: bool, monitor: Monitor) -> Verification:
    listed, samples = (QUICK_INPUTS, QUICK_INPUTS) if quick else (MAX_LISTED, SAMPLES)
    if (run := find_run(target)) is None:
        program = load_target(target)
        forms = [interpreter_form(program), emitted_form(emit_python(program).text, program)]
        return _compare_groups([forms], plan_inputs(program, None, listed, samples), monitor, monitor.report)
    program = run.program()
    model = None
    if run.holds(runs.TRAINED_MODEL):
        from tprog.gradient.model_file import load_model

        model = load_model(run.folder / runs.TRAINED_MODEL)
    unrefined = runs.load(run.folder / runs.UNREFINED) if run.holds(runs.UNREFINED) else None
    groups = _groups(program, _stored_python(run, program), model, unrefined)
    length, agreement = run.trained_length(), None
    if run.holds(CONFIG) or (run.holds(WEIGHTS) and read_manifest(run.folder).lists(WEIGHTS)):
        from tprog.transformer.load import load_weights

        weights = load_weights(run.folder)
        compiled = replace(program, vocabulary=weights.vocabulary, max_length=weights.max_length)
        if weights.config.realistic is not None:
            agreement = _agreement(compiled, weights, samples)
        elif program.layout.generates:  # the weights stop where their vocabulary or their positions end
            groups.insert(0, [model_form(compiled, "interpreter", compiled), model_form(weights, "weights", compiled)])
        else:
            groups[0].append(model_form(weights, "weights", compiled))
        length = length or weights.max_length
    known = [example.tokens for example in run.test_examples()] if run.holds(runs.TEST_EXAMPLES) else []
    compared = _compare_groups(
        groups, plan_inputs(program, length, listed, samples, known[:samples]), monitor, monitor.report
    )
    return replace(compared, realistic_agreement=agreement)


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
    plan = plan_inputs(program, length, QUICK_INPUTS, QUICK_INPUTS // 2, known[: QUICK_INPUTS // 2])
    groups = _groups(program, emitted_form(source, program), model, unrefined)
    return _compare_groups(groups, plan, budget)


def _stored_python(run: runs.Run, program: Program) -> Form:
    path = run.folder / runs.SOURCE
    function = load_attribute(f"{path}:run")
    if not callable(function):
        raise TprogError(f"{path} defines no function `run`. Restore it or make it again.")
    return python_form(function, program)


def _groups(program: Program, python: Form, model: Model | None, unrefined: Program | None) -> list[list[Form]]:
    """The groups of forms that must agree. Refinement changes a program, so the model goes with the unrefined one."""
    forms = [interpreter_form(program), python]
    if model is None:
        return [forms]
    if unrefined is None:
        trained = model_form(model, "trained model", program)
        has_own_answer = bool(program.layout.when_empty)  # which was stored beside the model
        return [
            [
                *forms,
                replace(trained, admits=lambda tokens: trained.admits(tokens) and bool(tokens or not has_own_answer)),
            ]
        ]
    before = ((unrefined, runs.UNREFINED_FORM), (model, "trained model"))
    return [forms, [model_form(form, name, unrefined) for form, name in before]]


def _compare_groups(
    groups: Sequence[Sequence[Form]], plan: InputPlan, budget: Budget, report: Callable[[Update], None] = lambda _: None
) -> Verification:
    most = plan.most

    def with_progress(group: int) -> Iterator[Input]:
        for number, tokens in enumerate(plan, 1):
            if number % _INPUTS_BETWEEN_REPORTS == 0:
                report(Update("comparing", group * most + number, len(groups) * most))
            yield tokens

    comparisons = [compare(forms, with_progress(group), budget) for group, forms in enumerate(groups)]
    found = [comparison.counterexample for comparison in comparisons if comparison.counterexample is not None]
    return Verification(
        {name: count for comparison in comparisons for name, count in comparison.inputs.items()},
        plan.listed_length if all(comparison.complete for comparison in comparisons) else 0,
        max([plan.longest, *map(len, plan.known)]),
        min(found, key=lambda counterexample: len(counterexample.input), default=None),
    )
