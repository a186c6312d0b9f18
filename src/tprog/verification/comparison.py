"""`compare`: runs forms on the same inputs until two of them differ."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tprog.budget import Budget
from tprog.progress import Update
from tprog.verification.forms import Form, Output
from tprog.verification.inputs import Input, InputPlan

_FIRST_INPUTS, _MOST_INPUTS = 16, 4096  # at a time


@dataclass(frozen=True)
class Counterexample:
    input: Input
    outputs: dict[str, Output]  # by form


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


def compare(
    forms: Sequence[Form],
    plan: InputPlan,
    budget: Budget | None = None,
    report: Callable[[Update], None] = lambda _: None,
) -> Verification:
    """Stops at the first disagreement within a group, or when the budget ends, though not before a few inputs."""
    counts, remaining, listed, found = Counter[str](), iter(plan), plan.listed_length, None
    while not found and (
        inputs := list(itertools.islice(remaining, min(counts.total() + _FIRST_INPUTS, _MOST_INPUTS)))
    ):
        outputs = None
        with (budget if budget and counts else Budget()).enforced():
            outputs = _outputs(forms, inputs)
        if outputs is None:
            listed = 0
            break
        counts.update(name for given in outputs.values() for name in given)
        differing = (
            Counterexample(tokens, given) for (tokens, _), given in outputs.items() if _differ(*given.values())
        )
        found = min(differing, key=lambda counterexample: len(counterexample.input), default=None)
        report(Update("comparing", max(counts.values()), plan.most))
    longest = max([plan.longest, *map(len, plan.known)])
    return Verification({form.name: counts[form.name] for form in forms}, listed, longest, found)


def _outputs(forms: Sequence[Form], inputs: Sequence[Input]) -> dict[tuple[Input, int], dict[str, Output]]:
    """By input and group, each form's output."""
    outputs = defaultdict[tuple[Input, int], dict[str, Output]](dict)
    for form in forms:
        admitted = list(filter(form.admits, inputs))
        for tokens, output in zip(admitted, form.run(admitted), strict=True):
            outputs[tokens, form.group][form.name] = output
    return outputs


def _differ(first: Output, *others: Output) -> bool:
    return others.count(first) < len(others)
