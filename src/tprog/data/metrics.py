"""The block of figures that `metrics.json` and `evaluate` give for one split."""

from collections.abc import Sequence
from typing import Any

from tprog.data.examples import Example
from tprog.data.scoring import score, score_by_length
from tprog.program import Layout
from tprog.program.interpreter import Slots


def split_metrics(predictions: Sequence[Slots], examples: Sequence[Example], layout: Layout) -> dict[str, Any]:
    by_length = score_by_length(predictions, examples)
    return score(predictions, examples).summary() | {
        "by_length": {str(length): part.summary() for length, part in by_length.items()}
    }
