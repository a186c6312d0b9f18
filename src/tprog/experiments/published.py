"""The figures that others have published, to set beside a sweep's.

`paper` is Friedman, Wettig and Chen (2023). The ablations are those of group 13 in TU Delft's course CS4240, and
`group-8` is another reproduction from that course.
"""

import csv
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

STUDIES = {
    "paper": "Paper",
    **{f"ablation-{number}": f"Delft {number}" for number in (1, 2, 3)},
    "group-8": "Delft group 8",
}
_WITH_BLANKS = ("most-freq",)  # the tasks whose published scores count the filler after a short output


@dataclass(frozen=True)
class Published:
    study: str
    model: str  # "program" for a Transformer Program, or "transformer" for a standard one
    score: float  # rounded to the nearest shown digit, so that a table never understates another's figure
    lines: int | None
    counts_blanks: bool

    @property
    def label(self) -> str:
        return STUDIES[self.study] + "'s transformer" * (self.model == "transformer")


@cache
def published_figures() -> dict[tuple[object, ...], list[Published]]:
    """By the data's name, vocabulary size, length, number of examples and `train_size`, which no study has."""
    figures: dict[tuple[object, ...], list[Published]] = {}
    for row in csv.DictReader((files("tprog.experiments") / "published.csv").read_text().splitlines()):
        size, length, count, lines = (
            int(row[key]) if row[key] else None for key in ("vocab_size", "max_length", "examples", "lines")
        )
        score = round(float(row["percent"]), 2) / 100
        figure = Published(row["study"], row["model"], score, lines, row["name"] in _WITH_BLANKS)
        figures.setdefault((row["name"], size, length, count, None), []).append(figure)
    return figures
