"""The steps of a program. Each writes one variable, and is one attention head, one MLP or one embedding.

A head's candidate keys are positions 1 and up. With `sees_start`, position 0 is a candidate too, as in the paper.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tprog.program.expressions import Expression, Variable, substitute, variables_in
from tprog.program.selectors import Predicate, Selector, predicates_in, rewrite_predicates
from tprog.program.spelling import FEATURES
from tprog.program.values import BLANK, Mark, Value

TOKENS = "tokens"
POSITIONS = "positions"


@dataclass(frozen=True)
class Copy:
    """`select_closest` and `aggregate`: the value at the closest matching key, or at position 0 if none matches."""

    name: str
    selector: Selector
    values: str
    sees_start: bool = False


@dataclass(frozen=True)
class Sum:
    """The total of `values` over the matching keys, marks adding nothing. Without `values`, their count."""

    name: str
    selector: Selector
    values: str | None = None
    sees_start: bool = False


@dataclass(frozen=True)
class Mean:
    """The `Sum` of `values` over the count of matching keys, as an exact fraction; `default` if none matches."""

    name: str
    selector: Selector
    values: str
    default: Value = BLANK
    sees_start: bool = False


@dataclass(frozen=True)
class Map:
    name: str
    expression: Expression


@dataclass(frozen=True)
class WordClass:
    """The number of the class that lists a feature of the token's spelling, or `default`. Marks stay marks.

    Each class lists its commonest members first.
    """

    name: str
    feature: str
    classes: tuple[tuple[str, ...], ...]
    default: int

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {member: number for number, members in enumerate(self.classes) for member in members}

    def classify(self, token: Value) -> Value:
        if isinstance(token, Mark):
            return token
        return self._numbers.get(FEATURES[self.feature](str(token)), self.default)


Head = Copy | Sum | Mean
Operation = Copy | Sum | Mean | Map | WordClass


def closeness_rank(query: int, key: int, size: int) -> int:
    """The order in which `Copy` tries keys, lowest first: i-1, i+1, i-2, i+2, …, and i itself last."""
    return 2 * size if key == query else 2 * abs(key - query) - (key < query)


def inputs_of(operation: Operation) -> tuple[str, ...]:
    if isinstance(operation, Map):
        return variables_in(operation.expression)
    if isinstance(operation, WordClass):
        return (TOKENS,)
    names = [name for part in predicates_in(operation.selector) for name in (part.keys, part.queries)]
    return tuple(dict.fromkeys(names if operation.values is None else [*names, operation.values]))


def rename_inputs(operation: Operation, names: Mapping[str, str]) -> Operation:
    if isinstance(operation, Map):
        variables = {old: Variable(new) for old, new in names.items()}
        return replace(operation, expression=substitute(operation.expression, variables))
    if isinstance(operation, WordClass):
        return operation

    def rename(part: Predicate) -> Predicate:
        return replace(part, keys=names.get(part.keys, part.keys), queries=names.get(part.queries, part.queries))

    operation = replace(operation, selector=rewrite_predicates(operation.selector, rename))
    if operation.values is None:
        return operation
    return replace(operation, values=names.get(operation.values, operation.values))
