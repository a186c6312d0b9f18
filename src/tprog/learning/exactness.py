"""The one rule for `exact`, whatever the learner: right on every example, not by memorising, and beyond doubt.

Memorising is ruled out in either of two ways. The program takes far fewer bits than the outputs that it explains, or
the outputs of the test inputs that it never saw could not have been guessed. `examination.py` raises the doubts.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, islice

from tprog.data.examples import Splits, count_outputs
from tprog.errors import counted
from tprog.program import Program
from tprog.program.values import value_of
from tprog.search.codes import LARGEST_NUMBER
from tprog.search.compression import FEWEST_EXAMPLES, compresses, is_trivial
from tprog.view.scores import SPLIT_WORDS

_EXAMPLES_FOR_AN_OPERATION = 3  # where none is held out, as outputs that are mostly copies tell less than their bits
_UNGUESSABLE_BITS = 30
_MOST_COUNTED = 20_000  # examples; more would add bits that no program needs


@dataclass(frozen=True)
class Evidence:
    """What the examples can show. All counts are of distinct inputs."""

    inputs: int
    training: int
    held_out: int  # test inputs that are in neither of the other splits
    seen_in_test: int  # the other test inputs
    bits: float  # of the outputs, under their own frequencies
    held_out_bits: float
    classes: int
    is_drawn: bool  # from a task or a function, whose labels are right
    has_one_answer: bool
    has_large_numbers: bool  # past those that the search computes with

    @classmethod
    def of(cls, splits: Splits) -> "Evidence":
        dataset = splits.dataset
        seen = {example.tokens: example for example in dataset.train}
        training = len(seen)
        seen.update((example.tokens, example) for example in dataset.validation)
        test = {example.tokens: example for example in splits.test}
        held_out = [example for tokens, example in test.items() if tokens not in seen]
        most = 1 + _MOST_COUNTED * 16 // max(16, dataset.max_length)
        outputs = count_outputs(list(islice(chain(held_out, seen.values()), most)), dataset.layout)
        unseen = count_outputs(held_out[:most], dataset.layout)
        counts = len(seen) + len(held_out), training, len(held_out), len(test) - len(held_out)
        answers = {example.output for example in chain(seen.values(), held_out)}
        values = chain(dataset.vocabulary or (), map(value_of, filter(None, outputs)))
        is_large = any(isinstance(value, int) and abs(value) > LARGEST_NUMBER for value in values)
        traits = splits.has_stated_length, len(answers) == 1, is_large
        return cls(*counts, _bits(outputs), _bits(unseen), len(outputs), *traits)


def why_not_exact(
    program: Program | None, evidence: Evidence, wrong: Mapping[str, int], unscored: int, doubt: str | None
) -> str | None:
    """The reason and what would help, or None if it is exact. `wrong` is by split, and a network has no `program`."""
    if counts := [counted(count, f"{SPLIT_WORDS[split]} example") for split, count in wrong.items() if count]:
        advice = "More steps or more examples may help." if program is None else _advice(program, evidence)
        listed = " and ".join(filter(None, [", ".join(counts[:-1]), counts[-1]]))
        return f"It is wrong on {listed}. {advice}"
    if unscored:
        return f"Time ran out before it was scored on {counted(unscored, 'example')}. Raise --time-limit."
    if evidence.training < FEWEST_EXAMPLES:
        return (
            f"It fits every example, but {counted(evidence.training, 'training input')} cannot tell a rule from luck. "
            f"That takes at least {FEWEST_EXAMPLES}, so add more."
        )
    if evidence.has_one_answer:
        return "It fits every example, but they all have the same answer, which shows no rule. Add some with another."
    if doubt or evidence.held_out_bits >= _UNGUESSABLE_BITS or (program is not None and _is_short(program, evidence)):
        return doubt
    if not evidence.held_out:
        return "It fits every example, but is large enough to have memorised them, and none was held out. Add more."
    return (
        f"It fits every example, but is large enough to have memorised them, and the {evidence.held_out:,} held out "
        "could have been guessed. Add more examples."
    )


def _advice(program: Program, evidence: Evidence) -> str:
    if evidence.has_large_numbers and not program.reads_language:
        return f"Learning computes with numbers only up to {LARGEST_NUMBER:,}. If the rule does, use smaller examples."
    causal = " If an output depends on later tokens, it cannot be causal." * program.layout.causal
    if program.layout.generates:
        causal = " --no-generate lets a program see the whole input at once, which suits more tasks."
    check = "Give" if evidence.is_drawn else "Check those for mistakes, or give"
    return f"{check} it more time or more examples.{causal}"


def _is_short(program: Program, evidence: Evidence) -> bool:
    has_enough = evidence.held_out or _EXAMPLES_FOR_AN_OPERATION * len(program.operations) <= evidence.training
    return compresses(program, evidence.bits, evidence.classes) if has_enough else is_trivial(program)


def _bits(counts: Counter[str | None]) -> float:
    total = counts.total()
    return sum(count * math.log2(total / count) for count in counts.values())
