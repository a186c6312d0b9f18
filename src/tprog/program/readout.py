"""The paper's linear readout, in integers so that no form of a program can round it differently."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tprog.program.values import Value

Scores = tuple[int, ...]
"""One score for each class."""


@dataclass(frozen=True)
class Votes:
    """One score per class for each listed value of a variable. Other values score nothing."""

    variable: str
    rows: tuple[tuple[Value, Scores], ...]

    @property
    def listed_scores(self) -> list[Scores]:
        return [scores for _, scores in self.rows]

    def scores_for(self, values: Iterable[Value], classes: int) -> list[Scores]:
        """What the term adds for each of these values of its variable."""
        rows = dict(self.rows)
        return [rows.get(value, (0,) * classes) for value in values]


@dataclass(frozen=True)
class Slope:
    """One score per class, multiplied by an integer variable. Marks score nothing."""

    variable: str
    scores: Scores

    @property
    def listed_scores(self) -> list[Scores]:
        return [self.scores]

    def scores_for(self, values: Iterable[Value], classes: int) -> list[Scores]:
        """What the term adds for each of these values of its variable."""
        return [tuple(value * score if isinstance(value, int) else 0 for score in self.scores) for value in values]


@dataclass(frozen=True)
class Readout:
    """The class with the highest total of `bias` and all terms; of equal totals, the first."""

    classes: tuple[Value, ...]
    bias: Scores
    terms: tuple[Votes | Slope, ...]

    @property
    def listed_scores(self) -> list[Scores]:
        return [self.bias, *(scores for term in self.terms for scores in term.listed_scores)]

    def with_inputs(self, names: Mapping[str, str]) -> "Readout":
        terms = (replace(term, variable=names.get(term.variable, term.variable)) for term in self.terms)
        return replace(self, terms=tuple(terms))
