"""Which layer of a transformer computes each variable."""

from dataclasses import dataclass
from typing import Literal, assert_never

from tprog.errors import counted
from tprog.program import POSITIONS, TOKENS, Program

Kind = Literal["input", "embedding", "attention", "mlp", "output"]


@dataclass(frozen=True)
class Stage:
    """One sublayer, with the variables that it writes."""

    kind: Kind
    layer: int  # from 0, and below that for a stage outside the layers
    variables: tuple[str, ...]

    @property
    def title(self) -> str:
        if self.layer < 0:
            return self.kind.capitalize()
        return f"Layer {self.layer} {'MLP' if self.kind == 'mlp' else self.kind}"


def stages_of(program: Program) -> list[Stage]:
    """Each operation in the earliest layer that can hold it. A layer's MLPs see its heads."""
    depths = {TOKENS: -1, POSITIONS: -1}  # embeddings are 0, layer 0's heads 1, its MLPs 2, and so on
    for operation in program.operations:
        after = max([0, *(depths[name] for name in operation.inputs)])
        match operation.sublayer:
            case "embedding":
                depths[operation.name] = 0
            case "attention":
                depths[operation.name] = after + 1 + after % 2
            case "mlp":
                depths[operation.name] = after + 2 - after % 2
            case _:
                assert_never(operation.sublayer)
    return [
        Stage(_kind_at(depth), (depth - 1) // 2, tuple(name for name in depths if depths[name] == depth))
        for depth in sorted(set(depths.values()))
    ]


def depth_text(program: Program) -> str:
    """`3 layers`. A scan is drawn in one layer, but takes about log₂ N."""
    layers = counted(stages_of(program)[-1].layer + 1, "layer")
    return (
        f"{layers}, and about log₂ N more for {'each' if program.scans[1:] else 'its'} scan"
        if program.scans
        else layers
    )


def _kind_at(depth: int) -> Kind:
    if depth <= 0:
        return "input" if depth else "embedding"
    return "attention" if depth % 2 else "mlp"
