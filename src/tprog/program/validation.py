"""The checks that a program passes when it is made. One that passes is defined on every input that it admits."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from tprog.errors import TprogError
from tprog.program.expressions import children
from tprog.program.kinds import (
    INTEGER,
    OPEN_TOKENS,
    Kinds,
    VariableKinds,
    is_distinct,
    kinds_of,
    operation_kinds,
    require,
)
from tprog.program.layout import GENERATING, Layout
from tprog.program.operations import POSITIONS, TOKENS, Head, Operation
from tprog.program.readout import Readout, Slope
from tprog.program.states import PART_NAMES
from tprog.program.values import Token

MAX_SLOTS_ADDED = 1000
MAX_NESTING = 100  # levels of an expression or a selector; every back end recurses through them


def check_layout(layout: Layout) -> None:
    require(
        layout.answer in ("each", "last", "pooled", "next"),
        "its layout's answer must be 'each', 'last', 'pooled' or 'next'",
    )
    require(
        not layout.generates or replace(layout, when_empty=()) == GENERATING,
        "a generator's layout must be Layout('next', causal=True, end_marker=True)",
    )
    require(
        1 <= layout.stretch <= MAX_SLOTS_ADDED and 0 <= layout.extra <= MAX_SLOTS_ADDED,
        f"its layout must have a stretch of 1 to {MAX_SLOTS_ADDED} and 0 to {MAX_SLOTS_ADDED} extra slots",
    )
    require(
        type(layout.when_empty) is tuple and all(type(token) is str for token in layout.when_empty),
        "its layout's output for an empty input must be a tuple of strings",
    )


def check_operations(operations: Sequence[Operation], vocabulary: Sequence[Token] | None) -> dict[str, Kinds]:
    """Checks that each operation reads only earlier variables of types that suit it, and returns all the types."""
    for operation in operations:
        _check_nesting(operation)
    if vocabulary is not None:
        require(len(vocabulary) > 0, "its vocabulary is empty")
        require(is_distinct(vocabulary), "its vocabulary lists a token twice")
        return kinds_given(operations, kinds_of(vocabulary))
    for tokens in OPEN_TOKENS:
        with contextlib.suppress(TprogError):
            return kinds_given(operations, tokens)
    return kinds_given(operations, INTEGER)  # raises, and blames no arithmetic on tokens


def _check_nesting(operation: Operation) -> None:
    level: Iterable[Any] = [operation.selector] if isinstance(operation, Head) else operation.parts
    for _ in range(MAX_NESTING):
        if not (
            level := {id(inner): inner for node in level for inner in getattr(node, "parts", children(node))}.values()
        ):
            return
    require(False, f"{operation.name!r} is nested over {MAX_NESTING} levels deep; split it into several operations")


def kinds_given(operations: Sequence[Operation], tokens: Kinds) -> dict[str, Kinds]:
    kinds = {TOKENS: tokens, POSITIONS: INTEGER}
    for operation in operations:
        require(operation.name not in kinds, f"{operation.name!r} is defined twice")
        require(operation.name not in PART_NAMES, f"{operation.name!r} is what a scan calls its state")
        for name in operation.inputs:
            require(name in kinds, f"{operation.name!r} reads {name!r} before it is defined")
        kinds[operation.name] = operation_kinds(operation, kinds)
    return kinds


def check_readout(readout: Readout, kinds: VariableKinds) -> None:
    kinds_of(readout.classes)
    require(len(readout.classes) > 0 and is_distinct(readout.classes), "its readout needs distinct classes")
    for term in readout.terms:
        if isinstance(term, Slope):
            require(kinds[term.variable] <= INTEGER, f"its readout multiplies {term.variable!r}, not an integer")
        else:
            kinds_of(values := [value for value, _ in term.rows])
            require(is_distinct(values), f"its readout scores a {term.variable!r} twice")
    for row in readout.listed_scores:
        require(list(map(type, row)) == [int] * len(readout.classes), "its readout needs one integer score per class")
