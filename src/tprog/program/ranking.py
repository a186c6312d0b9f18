"""`Ranking`: a trained program's operations, in order of how much it needs them."""

from dataclasses import dataclass
from itertools import dropwhile

MINOR_LOSS = 0.005  # of the tokens
_MODULE_NOTE = "A module's name counts the trained model's layers and their heads or MLPs, or its slots, from 0."


@dataclass(frozen=True)
class Ranked:
    name: str
    module: str | None  # the paper's name for the head or MLP that it came from, such as `attn_0_1`
    accuracy_lost: float  # without it and all that rank below it
    origin: str | None = None  # in a refined program: "trained", "edited" or "added"

    @property
    def points(self) -> str:
        return f"{round(100 * self.accuracy_lost, 1) + 0.0:.1f}"


@dataclass(frozen=True)
class Ranking:
    operations: tuple[Ranked, ...]  # the most needed first
    examples: int  # of the validation split
    jointly: bool = True  # False in a stored run that took out one operation at a time, and fitted nothing again

    @property
    def loss_note(self) -> str:
        joint = " and all those listed after it" * self.jointly
        return f"Lost: how many points token accuracy falls if you remove that operation{joint}."

    @property
    def module_note(self) -> str:
        """Empty if refinement has rebuilt every operation."""
        return _MODULE_NOTE if any(ranked.module for ranked in self.operations) else ""

    @property
    def minor(self) -> frozenset[str]:
        tail = dropwhile(lambda ranked: ranked.accuracy_lost >= MINOR_LOSS, self.operations)
        return frozenset(ranked.name for ranked in tail)

    @property
    def minor_note(self) -> str:
        limit = f"loses under {100 * MINOR_LOSS:g} points."
        together = f"Taking out all minor operations {limit} `tprog pick` lists the smaller programs."
        return together if self.jointly else f"Taking out one minor operation {limit}"
