"""Printing the figures that `learn` and `evaluate` share."""

from collections.abc import Mapping, Sequence
from typing import Any

from tprog.cli.output import print_table, tokens_text
from tprog.data.metrics import percent

_WIDEST_CONFUSION = 20


def print_scores(title: str, scores: Mapping[str, Mapping[str, Any]]) -> None:
    has_entities = any("entities" in part for part in scores.values())
    rows = []
    for name, part in scores.items():
        row = [name, f"{part['examples']:,}", percent(part["token_accuracy"]), percent(part["sequence_accuracy"])]
        rows.append(row + [percent(part["entities"]["f1"]) if "entities" in part else ""] * has_entities)
    print_table([title, "examples", "tokens", "sequences"] + ["entity F1"] * has_entities, rows)


def named_baselines(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {f"baseline: {name.replace('_', ' ')}": part for name, part in metrics.get("baselines", {}).items()}


def print_details(scores: Mapping[str, Any]) -> None:
    """Entities by type, or the confusion of classes, where the scores have them."""
    if entities := scores.get("entities"):
        print()
        rows = [
            [name, f"{part['support']:,}", *(percent(part[key]) for key in ("precision", "recall", "f1"))]
            for name, part in [*entities["by_type"].items(), ("all", entities)]
        ]
        print_table(["entity", "count", "precision", "recall", "F1"], rows)
    if (confusion := scores.get("confusion")) and len(confusion["labels"]) <= _WIDEST_CONFUSION:
        print()
        labels = confusion["labels"]
        print_table(["true \\ predicted", *labels], ([label, *row] for label, row in zip(labels, confusion["counts"])))


def print_failures(title: str, failures: Sequence[Mapping[str, Any]]) -> None:
    if failures:
        print(f"\n{title}")
        rows = ([tokens_text(failure[key]) for key in ("input", "output", "predicted")] for failure in failures)
        print_table(("input", "wanted", "program"), rows)
