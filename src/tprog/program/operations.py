"""The operations that a program is made of.

An operation writes one variable, and is one attention head, one MLP or one embedding; a scan is a stack of heads and
MLPs. The heads are in `heads.py`.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from tprog.program.base_operation import IS_START, POSITIONS, TOKENS, BaseOperation, Read
from tprog.program.domains import Domain, domain_of, expression_domain, expression_grows
from tprog.program.expressions import ORDERS, Call, Constant, Expression, Variable, substitute, tables_in, variables_in
from tprog.program.heads import Copy, Extreme, Head, Mean, Sum, closeness_rank, reads_one_key
from tprog.program.kinds import INTEGER, Kinds, expression_kinds, kinds_of, require
from tprog.program.selectors import Relation
from tprog.program.spelling import FEATURES
from tprog.program.states import MAX_PARTS, PART_NAMES, Machine, State, explore
from tprog.program.values import Mark, Value

__all__ = [
    "IS_START", "POSITIONS", "TOKENS", "Copy", "Extreme", "Head", "Map", "Mean", "Operation", "Read", "Scan",
    "Sum", "WordClass", "closeness_rank", "ordered_variables", "reads_one_key",
]  # fmt: skip

_MOST_MOVES = 5_000  # of a scan, that are tried to find its domain


@dataclass(frozen=True)
class Map(BaseOperation):
    """An expression of other variables, evaluated at each position by itself."""

    expression: Expression

    sublayer = "mlp"

    @property
    def reads(self) -> tuple[Read, ...]:
        return tuple(Read(name, "same position") for name in variables_in(self.expression))

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.expression,)

    @property
    def size(self) -> int:
        return 1 + sum(len(table.rows) for table in tables_in(self.expression))

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        return replace(self, expression=substitute(self.expression, {old: Variable(new) for old, new in names.items()}))

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return expression_kinds(self.expression, kinds, self.name)

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        return expression_domain(self.expression, domains)

    def grows(self, growing: Container[str]) -> bool:
        return expression_grows(self.expression, growing)


@dataclass(frozen=True)
class WordClass(BaseOperation):
    """The number of the class that lists a feature of the token's spelling, or `default`. Marks stay marks.

    `feature` names one of `spelling.FEATURES`. Each class lists its commonest members first.
    """

    feature: str
    classes: tuple[tuple[str, ...], ...]
    default: int

    sublayer = "embedding"

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {member: number for number, members in enumerate(self.classes) for member in members}

    def classify(self, token: Value) -> Value:
        if isinstance(token, Mark):
            return token
        return self._numbers.get(FEATURES[self.feature](str(token)), self.default)

    @property
    def reads(self) -> tuple[Read, ...]:
        return (Read(TOKENS, "same position"),)

    @property
    def parts(self) -> tuple[()]:
        return ()

    @property
    def size(self) -> int:
        return 1 + sum(map(len, self.classes))

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        return self

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        require(self.feature in FEATURES, f"{self.name!r} uses the unknown feature {self.feature!r}")
        require(len(self._numbers) == self.size - 1, f"{self.name!r} lists a member twice")
        return INTEGER

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        if (tokens := domains[TOKENS]) is not None:
            return domain_of(map(self.classify, tokens))
        return domain_of([*marks, self.default, *(number for number, members in enumerate(self.classes) if members)])

    def grows(self, growing: Container[str]) -> bool:
        return False


@dataclass(frozen=True)
class Scan(BaseOperation):
    """A state that is carried from position 1 to the last, or `backward`. Its variable holds the state's first part.

    `transition` has an expression for each part, of the state so far and of other variables at this position. Position
    0 holds the initial state.
    """

    transition: tuple[Expression, ...]
    initial: State
    backward: bool = False

    sublayer = "attention"

    @property
    def reads(self) -> tuple[Read, ...]:
        names = (name for part in self.transition for name in variables_in(part))
        return tuple(Read(name, "any token") for name in dict.fromkeys(names) if name not in self.part_names)

    @property
    def part_names(self) -> tuple[str, ...]:
        return PART_NAMES[: len(self.initial)]

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.transition

    @property
    def size(self) -> int:
        return len(self.transition) + sum(len(table.rows) for part in self.transition for table in tables_in(part))

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        renamed = {old: Variable(new) for old, new in names.items()}
        return replace(self, transition=tuple(substitute(part, renamed) for part in self.transition))

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self.part_kinds(kinds)[PART_NAMES[0]]

    def part_kinds(self, kinds: Mapping[str, Kinds]) -> dict[str, Kinds]:
        require(
            1 <= len(self.transition) == len(self.initial) <= MAX_PARTS,
            f"{self.name!r} needs an expression and an initial value for each of 1 to {MAX_PARTS} parts of its state",
        )
        before: dict[str, Kinds] = {}
        after = {name: kinds_of([value]) for name, value in zip(PART_NAMES, self.initial)}
        while after != before:
            before, known = after, {**kinds, **after}
            results = (expression_kinds(part, known, self.name) for part in self.transition)
            after = {name: before[name] | result for name, result in zip(PART_NAMES, results)}
        return after

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        return self.part_domains(domains)[PART_NAMES[0]]

    def part_domains(self, domains: Mapping[str, Domain]) -> dict[str, Domain]:
        if (machine := self.machine(domains)) is not None:
            return dict(zip(PART_NAMES, map(domain_of, zip(*machine))))
        results = (expression_domain(part, {**domains, **dict.fromkeys(PART_NAMES)}) for part in self.transition)
        parts = zip(PART_NAMES, self.initial, results)
        return {name: None if values is None else domain_of([first, *values]) for name, first, values in parts}

    def machine(self, domains: Mapping[str, Domain]) -> Machine | None:
        """Its states and their moves, unless they are unbounded or too many to list."""
        inputs = tuple((name, values) for name in self.inputs if (values := domains[name]) is not None)
        steps = None if (positions := domains[POSITIONS]) is None else len(positions) - 1
        is_listed = len(inputs) == len(self.inputs)
        return explore(self.transition, self.initial, inputs, steps, _MOST_MOVES) if is_listed else None

    def grows(self, growing: Container[str]) -> bool:
        match self.transition[0]:
            case Call("%" | "min", (_, Constant())):
                return False
            case first:
                return expression_grows(first, {*PART_NAMES, *(name for name in self.inputs if name in growing)})


Operation = Copy | Sum | Mean | Extreme | Map | WordClass | Scan


def ordered_variables(operation: Operation) -> list[str]:
    """Those whose values it puts in order, if it is a head."""
    orders = (part for part in operation.parts if isinstance(part, Relation) and part.comparison in ORDERS)
    names = [name for part in orders for name in (part.keys, part.queries)]
    return [*names, operation.values] if isinstance(operation, Extreme) else names
