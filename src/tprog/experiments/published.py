"""The figures that others have published, to set beside a sweep's.

`paper` is Friedman, Wettig and Chen (2023). The ablations are those of group 13 in TU Delft's course CS4240.
"""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

STUDIES = {"paper": "Paper", **{f"ablation-{number}": f"Delft {number}" for number in (1, 2, 3)}}


@dataclass(frozen=True)
class Published:
    study: str
    model: str  # "program" for a Transformer Program, or "transformer" for a standard one
    score: float  # rounded to the nearest shown digit, so that a table never understates another's figure
    lines: int | None

    @property
    def label(self) -> str:
        return STUDIES[self.study] + "'s transformer" * (self.model == "transformer")


@cache
def published_figures() -> dict[tuple[object, ...], list[Published]]:
    """By the data's name, vocabulary size, length and number of examples."""
    figures: dict[tuple[object, ...], list[Published]] = {}
    for row in csv.DictReader((files("tprog.experiments") / "published.csv").read_text().splitlines()):
        size, length, count, lines = (
            int(row[key]) if row[key] else None for key in ("vocab_size", "max_length", "examples", "lines")
        )
        figure = Published(row["study"], row["model"], round(float(row["percent"]), 2) / 100, lines)
        figures.setdefault((row["name"], size, length, count), []).append(figure)
    return figures
