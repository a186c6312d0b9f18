"""The paper's linear readout, in integers so that no form of a program can round it differently."""

from dataclasses import dataclass

from tprog.program.values import Value


@dataclass(frozen=True)
class Votes:
    """One score per class for each listed value of a variable. Other values score nothing."""

    variable: str
    rows: tuple[tuple[Value, tuple[int, ...]], ...]


@dataclass(frozen=True)
class Slope:
    """One score per class, multiplied by an integer variable. Marks score nothing."""

    variable: str
    scores: tuple[int, ...]


@dataclass(frozen=True)
class Readout:
    """The class with the highest total of `bias` and all terms; of equal totals, the first."""

    classes: tuple[Value, ...]
    bias: tuple[int, ...]
    terms: tuple[Votes | Slope, ...]

    @property
    def size(self) -> int:
        """The number of its scores that are not 0."""
        rows = [self.bias]
        for term in self.terms:
            rows += [term.scores] if isinstance(term, Slope) else [scores for _, scores in term.rows]
        return sum(score != 0 for row in rows for score in row)
