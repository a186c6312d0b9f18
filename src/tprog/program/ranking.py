"""`Ranking`: a trained program's operations, in order of the accuracy that is lost without each."""

from dataclasses import dataclass

MINOR_LOSS = 0.005  # of the tokens
_MODULE_NOTE = "Modules have the paper's names, which count the trained model's layers and their heads or MLPs from 0."


@dataclass(frozen=True)
class Ranked:
    name: str
    module: str | None  # the paper's name for the head or MLP that it came from, such as `attn_0_1`
    accuracy_lost: float
    origin: str | None = None  # in a refined program: "trained", "edited" or "added"

    @property
    def points(self) -> str:
        return as_points(self.accuracy_lost)


@dataclass(frozen=True)
class Ranking:
    operations: tuple[Ranked, ...]  # the most needed first
    lost_without_minor: float  # without all the minor ones at once, which may stand in for each other
    examples: int  # of the validation split

    @property
    def module_note(self) -> str:
        """Empty if refinement has rebuilt every operation."""
        return _MODULE_NOTE if any(ranked.module for ranked in self.operations) else ""

    @property
    def minor(self) -> frozenset[str]:
        return frozenset(ranked.name for ranked in self.operations if ranked.accuracy_lost < MINOR_LOSS)

    @property
    def minor_note(self) -> str:
        together = f" Taking out all at once loses {as_points(self.lost_without_minor)}." * (len(self.minor) > 1)
        return f"Taking out a minor operation loses under {100 * MINOR_LOSS:g} points.{together}"


def as_points(accuracy: float) -> str:
    return f"{round(100 * accuracy, 1) + 0.0:.1f}"
