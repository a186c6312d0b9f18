"""The block of figures that `metrics.json` and `evaluate` give for one split."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tprog.data.entities import are_entity_tags, entity_scores
from tprog.data.examples import Example
from tprog.data.scores import score, score_by_length
from tprog.program import Layout
from tprog.program.interpreter import Slots
from tprog.program.values import sort_key, value_of

MAX_CONFUSION_LABELS = 100


def split_metrics(predictions: Sequence[Slots], examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    by_length = score_by_length(predictions, examples)
    return overall_metrics(predictions, examples, layout) | {
        "by_length": {str(length): part.summary() for length, part in by_length.items()}
    }


def overall_metrics(predictions: Sequence[Slots], examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    """Accuracy, with `entities` for entity tags and `confusion` for classes."""
    metrics = score(predictions, examples).summary()
    answers = [example.output for example in examples]
    if layout.answer != "each":
        return metrics | _confusion(predictions, examples)
    if are_entity_tags(set().union(*answers)):
        metrics["entities"] = entity_scores(predictions, answers)
    return metrics


def _confusion(predictions: Sequence[Slots], examples: Sequence[Example]) -> dict[str, Any]:
    """`counts[i][j]` examples have the label `labels[i]` and were given `labels[j]`. No answer is spelled ""."""
    pairs = Counter(
        (example.output[0], (slots[0] if slots else None) or "")
        for slots, example in zip(predictions, examples)
        if example.output and example.output[0] is not None
    )
    labels = sorted({label for pair in pairs for label in pair}, key=lambda label: sort_key(value_of(label)))
    if len(labels) > MAX_CONFUSION_LABELS:
        return {}
    return {"confusion": {"labels": labels, "counts": [[pairs[wanted, got] for got in labels] for wanted in labels]}}
