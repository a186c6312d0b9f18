"""`compare`: runs forms on the same inputs until two of them differ."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tprog.verification.forms import Form, Output
from tprog.verification.inputs import Input

_INPUTS_AT_A_TIME = 4096


@dataclass(frozen=True)
class Counterexample:
    input: Input
    outputs: dict[str, Output]  # by form


@dataclass(frozen=True)
class Comparison:
    inputs: dict[str, int]  # by form: how many it was run on
    counterexample: Counterexample | None


def compare(forms: Sequence[Form], inputs: Iterable[Input]) -> Comparison:
    """Stops at the first disagreement, which is the shortest if the inputs come shortest first."""
    counts = Counter(dict.fromkeys((form.name for form in forms), 0))
    remaining = iter(inputs)
    while chunk := list(itertools.islice(remaining, _INPUTS_AT_A_TIME)):
        results: dict[Input, dict[str, Output]] = {tokens: {} for tokens in chunk}
        for form in forms:
            admitted = list(filter(form.admits, chunk))
            counts[form.name] += len(admitted)
            for tokens, output in zip(admitted, form.run(admitted), strict=True):
                results[tokens][form.name] = output
        for tokens, outputs in results.items():
            if any(first != second for first, second in itertools.pairwise(outputs.values())):
                return Comparison(dict(counts), Counterexample(tokens, outputs))
    return Comparison(dict(counts), None)
