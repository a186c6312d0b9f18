"""`Ranking`: a trained program's operations, in order of the accuracy that is lost without each."""

from dataclasses import dataclass

MINOR_LOSS = 0.005  # of the tokens


@dataclass(frozen=True)
class Ranked:
    name: str
    module: str | None  # the paper's name for the head or MLP that it came from, such as `attn_0_1`
    accuracy_lost: float

    @property
    def points(self) -> str:
        return as_points(self.accuracy_lost)


@dataclass(frozen=True)
class Ranking:
    operations: tuple[Ranked, ...]  # the most needed first
    lost_without_minor: float  # without all the minor ones at once, which may stand in for each other
    examples: int  # of the validation split

    @property
    def minor(self) -> frozenset[str]:
        return frozenset(ranked.name for ranked in self.operations if ranked.accuracy_lost < MINOR_LOSS)

    @property
    def minor_note(self) -> str:
        return (
            f"Each loses under {100 * MINOR_LOSS:g} points alone, and without all of them "
            f"{as_points(self.lost_without_minor)} are lost."
        )


def as_points(accuracy: float) -> str:
    return f"{round(100 * accuracy, 1) + 0.0:.1f}"
