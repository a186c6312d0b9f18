"""A run's scores as tables, the same in the terminal and in the report. Its metrics may lack any of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tprog.data.metrics import percent
from tprog.store.claims import scores_by_split
from tprog.view.wording import show, visible

Metrics = Mapping[str, Any]

SPLIT_WORDS = {"train": "training", "validation": "validation", "test": "test"}
_WITHOUT_BLANKS = "token_accuracy_without_blanks"
_WIDEST_CONFUSION = 20


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def tokens_right(scores: Metrics) -> float:
    """The share of the wanted tokens that are right. The blanks after a short output are too easy to count."""
    return float(scores.get(_WITHOUT_BLANKS, scores["token_accuracy"]))


def counts_blanks(scores: Metrics) -> bool:
    """Whether `token_accuracy` differs from `tokens_right` in what it counts."""
    return _WITHOUT_BLANKS in scores


def headline(metrics: Metrics) -> tuple[str, Metrics]:
    """The split that speaks for a run, and its scores: the test, or else the nearest to one that there is."""
    scored = [(split, scores) for split, scores in scores_by_split(metrics).items() if scores]
    return scored[-1] if scored else ("test", {})


def run_scores(metrics: Metrics) -> dict[str, Metrics | None]:
    """Each split's scores, or None where there is no such split; then those that the headline is compared with."""
    parts = {split: scores_by_split(metrics).get(split) for split in SPLIT_WORDS if split in metrics}
    split, before = headline(metrics)[0], metrics.get("before_refinement") or {}
    if before.get(split):
        parts[f"{split}, unrefined ({before['operations']} operations)"] = before[split]
    return parts | named_baselines(metrics)


def named_baselines(metrics: Metrics) -> dict[str, Any]:
    baselines = metrics.get("baselines") or {}
    return {f"baseline: {visible(name).replace('_', ' ')}": scores for name, scores in baselines.items()}


def accuracy_table(corner: str, parts: Mapping[str, Metrics | None], gives_label: bool) -> Table:
    cells = {
        name: _accuracies(scores, gives_label) if scores else {"examples": "none"} for name, scores in parts.items()
    }
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    rows = [[name, *(row.get(column, "") for column in columns)] for name, row in cells.items()]
    return Table("Accuracy", [corner, *columns], rows)


def _accuracies(scores: Metrics, gives_label: bool) -> dict[str, str]:
    shares = {} if gives_label else {"tokens": tokens_right(scores)}
    shares["labels" if gives_label else "sequences"] = scores["sequence_accuracy"]
    if entities := scores.get("entities"):
        shares["entity F1"] = entities["f1"]
    if counts_blanks(scores):
        shares["tokens and blanks"] = scores["token_accuracy"]
    examples = f"{scores['examples']:,}" if "examples" in scores else ""
    return {"examples": examples} | {column: percent(share) for column, share in shares.items()}


def detail_tables(scores: Metrics) -> list[Table]:
    """Entities by type, or the confusion of classes, where the scores have them."""
    tables = []
    if entities := scores.get("entities"):
        totals = {"all": entities, "all, strict IOB2": entities.get("strict")}
        rows = [
            [visible(name), f"{part['support']:,}", *(percent(part[key]) for key in ("precision", "recall", "f1"))]
            for name, part in [*entities["by_type"].items(), *totals.items()]
            if part
        ]
        tables.append(Table("Entities by type", ["entity", "count", "precision", "recall", "F1"], rows))
    if (confusion := scores.get("confusion")) and len(confusion["labels"]) <= _WIDEST_CONFUSION:
        labels = [show(label) for label in confusion["labels"]]
        rows = [[label, *(f"{count:,}" for count in counts)] for label, counts in zip(labels, confusion["counts"])]
        tables.append(Table("Labels given, by true label", ["true \\ predicted", *labels], rows))
    return tables
