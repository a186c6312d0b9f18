"""Scoring what was learned on each split, as far as the time limit allows, and the one rule for calling it `exact`.

An exact program is right on every example, `examination.py` raises no doubt about it, and it cannot have memorised
them: either it takes far fewer bits than the outputs that it explains, or the outputs of the test inputs that it never
saw could not have been guessed.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from random import Random
from typing import Any, NamedTuple

from tprog.budget import Budget, spend
from tprog.data.baselines import baselines
from tprog.data.examples import Example, Examples, Splits, count_outputs
from tprog.data.metrics import Scored, predict_examples, split_metrics
from tprog.errors import counted
from tprog.program import Program
from tprog.program.interpreter import Slots
from tprog.program.values import value_of
from tprog.search.codes import LARGEST_NUMBER
from tprog.search.compression import FEWEST_EXAMPLES, compresses, is_trivial
from tprog.verification.evaluate import shortest_failures
from tprog.view.scores import SPLIT_WORDS

_EXAMPLES_FOR_AN_OPERATION = 3  # where none is held out, as outputs that are mostly copies tell less than their bits
_UNGUESSABLE_BITS = 30
_MOST_COUNTED = 20_000  # examples; more would add bits that no program needs

_FIRST_EXAMPLES = 8  # are scored however late it is
_MISTAKES_OF_A_SPLIT = 3  # the shortest, which are shown
_TOKENS_AT_A_TIME = 200_000
_PREDICTING_SHARE = 0.7  # of a split's time; the rest counts what was right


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


def _why_not_exact(
    program: Program | None, evidence: Evidence, wrong: Mapping[str, int], unscored: int, doubt: str | None
) -> str | None:
    """The reason and what would help, or None if it is exact. `wrong` is by split, and a network has no `program`."""
    if counts := [counted(count, f"{SPLIT_WORDS[split]} example") for split, count in wrong.items() if count]:
        advice = "More steps or more examples may help." if program is None else _advice(program, evidence)
        listed = " and ".join(filter(None, [", ".join(counts[:-1]), counts[-1]]))
        return f"It is wrong on {listed}. {advice}"
    if unscored:
        return f"Time ran out before it was scored on {counted(unscored, 'example')}. Raise --time-limit."
    return (reason := _weakness(program, evidence, doubt)) and f"It fits every example, but {reason}"


def _weakness(program: Program | None, evidence: Evidence, doubt: str | None) -> str | None:
    if evidence.training < FEWEST_EXAMPLES:
        inputs = counted(evidence.training, "training input")
        return f"{inputs} cannot tell a rule from luck. That takes at least {FEWEST_EXAMPLES}, so add more."
    if evidence.has_one_answer:
        return "they all have the same answer, which shows no rule. Add some with another."
    if doubt or evidence.held_out_bits >= _UNGUESSABLE_BITS or (program is not None and _is_short(program, evidence)):
        return doubt
    held_out = "none was held out. Add more."
    if evidence.held_out:
        held_out = f"the {evidence.held_out:,} held out could have been guessed. Add more examples."
    return f"is large enough to have memorised them, and {held_out}"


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


def predict_in_time(model: Scored, examples: Sequence[Example], budget: Budget) -> tuple[list[Slots], Examples]:
    """Predictions for a random part of the examples, and that part. It is all of them if the budget allows."""
    order = list(examples)
    Random(0).shuffle(order)
    predictions = predict_examples(model, order[:_FIRST_EXAMPLES])
    lengths = [len(example.tokens_read(model.layout)) for example in order[:100]]
    most = max(1, _TOKENS_AT_A_TIME * len(lengths) // (1 + sum(lengths)))
    with budget.enforced():
        while (done := len(predictions)) < len(order):
            spend()
            predictions += predict_examples(model, order[done : done + min(3 * done, most)])
    return predictions, tuple(order[: len(predictions)])


class Scores(NamedTuple):
    metrics: dict[str, Any]  # each split's, the `baselines`, and whether and why it is not `exact`
    examples: Examples  # those that were scored
    undecided: bool  # it is right on those, but time ran out before the rest


class Scorer:
    """Making one counts all that depends on the examples alone, which is why that comes before learning."""

    def __init__(self, splits: Splits) -> None:
        self.splits, self.evidence = splits, Evidence.of(splits)
        self.baselines = baselines(splits.dataset, splits.test)

    def score(self, model: Scored, budget: Budget, doubt: str | None = None) -> Scores:
        dataset, program = self.splits.dataset, model if isinstance(model, Program) else None
        parts = {"test": self.splits.test, "validation": dataset.validation}
        parts = {name: part for name, part in parts.items() if part is not dataset.train} | {"train": dataset.train}
        metrics: dict[str, Any] = dict.fromkeys(["train", "validation", "test"])
        scored: Examples = ()
        wrong, mistakes = dict.fromkeys(metrics, 0), []
        for number, (name, examples) in enumerate(parts.items()):
            predictions, part = predict_in_time(
                model, examples, budget.share(_PREDICTING_SHARE / (len(parts) - number))
            )
            metrics[name], scored = split_metrics(predictions, part, (program or dataset).layout), scored + part
            wrong[name] = round((1 - metrics[name]["sequence_accuracy"]) * metrics[name]["examples"])
            if program and wrong[name]:
                failures = shortest_failures(program, predictions, part, _MISTAKES_OF_A_SPLIT)
                mistakes += [
                    {"split": name, "input": row["input"], "wanted": row["output"], "program": row["predicted"]}
                    for row in failures
                ]
        unscored = sum(map(len, parts.values())) - len(scored)
        reason = _why_not_exact(program, self.evidence, wrong, unscored, doubt)
        metrics |= {"exact": reason is None, "why_not_exact": reason, "mistakes": mistakes, "baselines": self.baselines}
        return Scores(metrics, scored, undecided=unscored > 0 and not any(wrong.values()))
