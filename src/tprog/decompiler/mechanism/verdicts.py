"""`Finding`: the verdict on a variable, whether a subspace was swapped for it or a group of heads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from tprog.budget import spend
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.store.controls import Control

OUT_OF_TIME = "Time ran out. Raise --time-limit."
NO_PAIRS = "Swapping it hardly ever changes the program's answer to another one."
LEAST_AGREEMENT = 0.8  # of a program whose variables are tested


@dataclass(frozen=True)
class Finding:
    """An entry of `variables` in `metrics.json`."""

    name: str
    verdict: Literal["used", "not found", "untested"] = "untested"
    reason: str | None = None  # unless it is used
    layer: int | None = None
    after: str | None = None  # "embeddings", "attention" or "block"
    rank: int | None = None
    interchange_accuracy: float | None = None  # on held-out pairs whose answer should change
    pairs: int | None = None  # of those
    swapped: str | None = None
    controls: dict[str, float | None] = field(default_factory=dict)
    sites: list[dict[str, Any]] = field(default_factory=list)  # each that was tried, with its figures on validation
    heads: list[str] = field(default_factory=list)  # of a language model, which were patched in place of a subspace

    def judged(self, accuracy: Control, controls: Mapping[str, Control]) -> Self:
        """With the verdict that its figures earn within these bounds."""
        if not accuracy.allows(self.interchange_accuracy):
            return replace(self, verdict="not found", reason="The best swap falls short on held-out pairs.")
        for key, control in controls.items():
            if not control.allows(self.controls[key]):
                reason = f"A swap acts as it does, but the control `{key}` must be {control.bound}."
                return replace(self, verdict="not found", reason=reason)
        return replace(self, verdict="used")


@dataclass(frozen=True)
class Mechanism:
    """A program with the findings on its variables."""

    program: Program
    findings: list[Finding]
    attention: dict[str, Any] | None = None
    passed_over: tuple["Mechanism", ...] = ()
    sites_left_out: Sequence[dict[str, Any]] = ()

    def count(self, verdict: str) -> int:
        return sum(finding.verdict == verdict for finding in self.findings)

    @property
    def support(self) -> float:
        """The share of its variables that are used, of those that could be tested."""
        return self.count("used") / (self.count("used") + self.count("not found") + 0.5)


def untested(program: Program, reason: str) -> Mechanism:
    return Mechanism(program, [Finding(operation.name, reason=reason) for operation in program.operations])


def in_turn(names: Sequence[str], test: Callable[[str], Finding], monitor: Monitor) -> list[Finding]:
    """Tests each variable, for which it allows twice an even share of the time that is left."""
    findings = [Finding(name, reason=OUT_OF_TIME) for name in names]
    for number, name in enumerate(names):
        with monitor.share(min(1, 2 / (len(names) - number))).enforced():
            spend()
            findings[number] = test(name)
        monitor.report(Update("interchanges", number + 1, len(names)))
    return findings
