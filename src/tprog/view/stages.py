"""Which layer of a transformer computes each variable."""

from dataclasses import dataclass
from typing import Literal

from tprog.errors import counted
from tprog.program import POSITIONS, TOKENS, Head, Program

Kind = Literal["input", "embedding", "attention", "mlp", "output"]


@dataclass(frozen=True)
class StreamStage:
    """One sublayer, with the variables that it writes."""

    kind: Kind
    layer: int  # from 0, and below that for a stage outside the layers
    variables: tuple[str, ...]

    @property
    def title(self) -> str:
        if self.layer < 0:
            return self.kind.capitalize()
        return f"Layer {self.layer} {'MLP' if self.kind == 'mlp' else self.kind}"


def stages_of(program: Program) -> list[StreamStage]:
    """Each operation in the earliest layer that can hold it. A layer's MLPs see its heads."""
    depths = {TOKENS: -1, POSITIONS: -1}  # embeddings are 0, layer 0's heads 1, its MLPs 2, and so on
    for operation in program.operations:
        after = max([0, *map(depths.__getitem__, operation.inputs)])
        soonest = {"embedding": 0, "attention": after + 1 + after % 2, "mlp": after + 2 - after % 2}
        depths[operation.name] = soonest[operation.sublayer]
    return [
        StreamStage(_kind_at(depth), (depth - 1) // 2, tuple(name for name in depths if depths[name] == depth))
        for depth in sorted(set(depths.values()))
    ]


def layered_heads(program: Program) -> list[tuple[int, Head]]:
    """Each head with its layer, in the order of the layers."""
    heads = {head.name: head for head in program.operations if isinstance(head, Head)}
    return [(stage.layer, heads[name]) for stage in stages_of(program) for name in stage.variables if name in heads]


def depth_text(program: Program) -> str:
    """`3 layers`. A scan is drawn in one layer, but takes about log₂ N."""
    layers = counted(stages_of(program)[-1].layer + 1, "layer")
    more = f", and about log₂ N more for {'each' if program.scans[1:] else 'its'} scan"
    return layers + more * bool(program.scans)


def _kind_at(depth: int) -> Kind:
    if depth <= 0:
        return "input" if depth else "embedding"
    return "attention" if depth % 2 else "mlp"
