"""`compare`: runs forms on the same inputs until two of them differ."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tprog.budget import Budget
from tprog.verification.forms import Form, Output
from tprog.verification.inputs import Input

_FIRST_INPUTS, _MOST_INPUTS = 16, 4096  # at a time


@dataclass(frozen=True)
class Counterexample:
    input: Input
    outputs: dict[str, Output]  # by form


@dataclass(frozen=True)
class Comparison:
    inputs: dict[str, int]  # by form: how many it was run on
    counterexample: Counterexample | None
    complete: bool = True  # False if the deadline came first


def compare(forms: Sequence[Form], inputs: Iterable[Input], budget: Budget | None = None) -> Comparison:
    """Stops at the first disagreement, which is the shortest if the inputs come shortest first.

    It also stops at the deadline, though not before the first few inputs.
    """
    counts = Counter(dict.fromkeys((form.name for form in forms), 0))
    remaining, size = iter(inputs), _FIRST_INPUTS
    while chunk := list(itertools.islice(remaining, size)):
        results = None
        with (budget if budget and size > _FIRST_INPUTS else Budget()).enforced():
            results = _outputs(forms, chunk)
        if results is None:
            return Comparison(dict(counts), None, complete=False)
        counts.update(name for tokens in chunk for name in results[tokens])
        for tokens, outputs in results.items():
            if any(first != second for first, second in itertools.pairwise(outputs.values())):
                return Comparison(dict(counts), Counterexample(tokens, outputs))
        size = min(2 * size, _MOST_INPUTS)
    return Comparison(dict(counts), None)


def _outputs(forms: Sequence[Form], inputs: Sequence[Input]) -> dict[Input, dict[str, Output]]:
    results: dict[Input, dict[str, Output]] = {tokens: {} for tokens in inputs}
    for form in forms:
        admitted = list(filter(form.admits, inputs))
        for tokens, output in zip(admitted, form.run(admitted), strict=True):
            results[tokens][form.name] = output
    return results
