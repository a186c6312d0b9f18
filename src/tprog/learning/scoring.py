"""Scoring what was learned on each split, on as many examples as the time limit allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tprog.budget import Budget, spend
from tprog.data.baselines import baselines
from tprog.data.examples import Example, Examples, Splits
from tprog.data.metrics import Scored, predict_examples, split_metrics
from tprog.learning.exactness import Evidence, why_not_exact
from tprog.program import Program
from tprog.program.interpreter import Slots
from tprog.verification.evaluate import shortest_failures

_FIRST_EXAMPLES = 8  # are scored however late it is
_MISTAKES_OF_A_SPLIT = 3  # the shortest, which are shown
_TOKENS_AT_A_TIME = 200_000
_PREDICTING_SHARE = 0.7  # of a split's time; the rest counts what was right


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


@dataclass(frozen=True)
class Scores:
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
        reason = why_not_exact(program, self.evidence, wrong, unscored, doubt)
        metrics |= {"exact": reason is None, "why_not_exact": reason, "mistakes": mistakes, "baselines": self.baselines}
        return Scores(metrics, scored, undecided=unscored > 0 and not any(wrong.values()))
