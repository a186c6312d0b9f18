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

_FIRST_EXAMPLES = 8  # are scored however late it is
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
        parts = {"test": self.splits.test, "validation": dataset.validation, "train": dataset.train}
        metrics: dict[str, Any] = dict.fromkeys(reversed(parts))
        scored: Examples = ()
        for number, (name, examples) in enumerate(parts.items()):
            share = budget.share(_PREDICTING_SHARE / (len(parts) - number))
            predictions, part = predict_in_time(model, examples, share)
            metrics[name], scored = split_metrics(predictions, part, (program or dataset).layout), scored + part
        repeats = [name for name in ("validation", "test") if parts[name] is dataset.train]
        own = [part for name, part in metrics.items() if name not in repeats]
        wrong = sum(round((1 - part["sequence_accuracy"]) * part["examples"]) for part in own)
        unscored = sum(map(len, parts.values())) - len(scored)
        reason = why_not_exact(program, self.evidence, wrong, unscored, doubt)
        metrics |= {"exact": reason is None, "why_not_exact": reason, "baselines": self.baselines}
        metrics["not_held_out"] = repeats
        return Scores(metrics, scored, undecided=unscored > 0 and not wrong)
