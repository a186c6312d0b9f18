"""The operations that a program is made of.

An operation writes one variable, and is one attention head, one MLP or one embedding; a scan is a stack of heads and
MLPs. A head's candidate keys are positions 1 and up. With `sees_start`, position 0 is a candidate too, as in the paper.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self, cast

from tprog.program.expressions import (
    ORDERS,
    Constant,
    Expression,
    Lookup,
    Variable,
    call,
    subexpressions,
    substitute,
    tables_in,
    variables_in,
)
from tprog.program.selectors import Pairs, Predicate, Relation, Selector, predicates_in, rewrite_predicates
from tprog.program.spelling import FEATURES
from tprog.program.states import PART_NAMES, Machine, State, explore
from tprog.program.values import BLANK, Mark, Value, sort_key

TOKENS = "tokens"
POSITIONS = "positions"
IS_START = call("==", Variable(POSITIONS), Constant(0))

Part = Expression | Predicate
_MOST_MOVES = 5_000  # of a scan, that are tried to list its states


class Read(NamedTuple):
    """One use of a variable by an operation, to compute its result at one position."""

    variable: str
    where: Literal["same position", "any token", "any position"] = "same position"  # "any position" includes 0
    carried: bool = True  # False if the value only decides which positions are read, as keys and queries do


@dataclass(frozen=True)
class BaseOperation:
    """The facts that every operation states of itself, and that all back ends share."""

    name: str  # of the variable that it writes

    sublayer: ClassVar[Literal["embedding", "attention", "mlp"]] = "attention"  # the part of a transformer that it is

    @property
    def parts(self) -> tuple[Part, ...]:
        """The expressions or the predicates that it holds."""
        return ()

    def with_parts(self, rewrite: Callable[[Any], Any]) -> Self:
        """The same operation, with `rewrite` of each part in its place."""
        return self

    @property
    def reads(self) -> list[Read]:
        """The variables that it reads, and where."""
        return [Read(name) for part in self.parts for name in variables_in(part)]

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The distinct variables that it reads."""
        return tuple(dict.fromkeys(read.variable for read in self.reads))

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        """The same operation, reading `names[old]` in place of each variable `old` that is listed there."""
        renamed = {old: Variable(new) for old, new in names.items()}
        return self.with_parts(lambda part: substitute(part, renamed))

    @property
    def tables(self) -> list[Lookup]:
        return [table for part in self.parts for table in tables_in(part)]

    @property
    def size(self) -> int:
        """How much there is to read: 1, plus 1 for each table row, pair or word that it lists."""
        return 1 + sum(len(table.rows) for table in self.tables)


@dataclass(frozen=True)
class Map(BaseOperation):
    """An expression of other variables, evaluated at each position by itself."""

    expression: Expression

    sublayer = "mlp"

    @property
    def parts(self) -> tuple[Expression]:
        return (self.expression,)

    def with_parts(self, rewrite: Callable[[Any], Any]) -> Self:
        return replace(self, expression=rewrite(self.expression))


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
    def numbers(self) -> dict[str, int]:
        return {member: number for number, members in enumerate(self.classes) for member in members}

    def classify(self, token: Value) -> Value:
        return token if isinstance(token, Mark) else self.numbers.get(FEATURES[self.feature](str(token)), self.default)

    @property
    def reads(self) -> list[Read]:
        return [Read(TOKENS)]

    @property
    def size(self) -> int:
        return 1 + sum(map(len, self.classes))


@dataclass(frozen=True)
class Scan(BaseOperation):
    """A state that is carried from position 1 to the last, or `backward`. Its variable holds the state's first part.

    `transition` has an expression for each part, of the state so far and of other variables at this position. Position
    0 holds the initial state.
    """

    transition: tuple[Expression, ...]
    initial: State
    backward: bool = False

    @property
    def part_names(self) -> tuple[str, ...]:
        return PART_NAMES[: len(self.initial)]

    @property
    def parts(self) -> tuple[Expression, ...]:
        return self.transition

    def with_parts(self, rewrite: Callable[[Any], Any]) -> Self:
        return replace(self, transition=tuple(map(rewrite, self.transition)))

    @property
    def reads(self) -> list[Read]:
        return [Read(name, "any token") for name, *_ in dict.fromkeys(super().reads) if name not in self.part_names]

    @property
    def size(self) -> int:
        return super().size + len(self.transition) - 1

    def machine(self, domains: Mapping[str, Any]) -> Machine | None:
        """Its states and their moves, given its inputs' domains, unless they are unbounded or too many to list."""
        if any(domains[name] is None for name in self.inputs):
            return None
        inputs, positions = tuple((name, domains[name]) for name in self.inputs), domains[POSITIONS]
        return explore(self.transition, self.initial, inputs, positions and len(positions) - 1, _MOST_MOVES)


@dataclass(frozen=True)
class _Head(BaseOperation):
    selector: Selector
    values: str | None

    @property
    def parts(self) -> tuple[Predicate, ...]:
        return predicates_in(self.selector)

    def with_parts(self, rewrite: Callable[[Any], Any]) -> Self:
        return replace(self, selector=rewrite_predicates(self.selector, rewrite))

    @property
    def reads(self) -> list[Read]:
        where: Any = "any position" if cast(Head, self).sees_start else "any token"
        reads: list[Read] = []
        for part in self.parts:
            reads += Read(part.keys, where, carried=False), Read(part.queries, carried=False)
        if self.values is not None:
            reads.append(Read(self.values, "any position" if isinstance(self, Copy) else where))
        return reads

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        def renamed(holder: Any, *fields: str) -> Any:
            return replace(holder, **{field: names.get(old := getattr(holder, field), old) for field in fields})

        return renamed(self, "values").with_parts(lambda part: renamed(part, "keys", "queries"))

    @property
    def size(self) -> int:
        return 1 + sum(len(part.pairs) for part in self.parts if isinstance(part, Pairs))


@dataclass(frozen=True)
class Copy(_Head):
    """`select_closest` and `aggregate`: the value at the closest matching key, or at position 0 if none matches."""

    values: str
    sees_start: bool = False


@dataclass(frozen=True)
class Sum(_Head):
    """The total of `values` over the matching keys, marks adding nothing. Without `values`, their count."""

    values: str | None = None
    sees_start: bool = False


@dataclass(frozen=True)
class Mean(_Head):
    """The `Sum` of `values` over the count of matching keys, as an exact fraction; `default` if none matches."""

    values: str
    default: Value = BLANK
    sees_start: bool = False


@dataclass(frozen=True)
class Extreme(_Head):
    """The least of `values` at the matching keys, or the `greatest`. Marks are passed over; with none left, `BLANK`."""

    values: str
    greatest: bool = False
    sees_start: bool = False

    def by_preference(self, values: Iterable[Value]) -> list[Value]:
        """The results that these values can give, of which the first that a matching key holds wins."""
        return [*sorted(set(values).difference(Mark), key=sort_key, reverse=self.greatest), BLANK]


Head = Copy | Sum | Mean | Extreme
Operation = Head | Map | WordClass | Scan


def reads_one_key(head: Head) -> bool:
    """Whether the head reads only its closest match, and position 0 if there is none, instead of every match."""
    return isinstance(head, Copy)


def closeness_rank(query: int, key: int, size: int) -> int:
    """The order in which `Copy` tries keys, lowest first: i-1, i+1, i-2, i+2, …, and i itself last."""
    return 2 * size if key == query else 2 * abs(key - query) - (key < query)


def ordered_variables(operation: Operation) -> list[str]:
    """Those whose values it puts in order, if it is a head."""
    orders = (part for part in operation.parts if isinstance(part, Relation) and part.comparison in ORDERS)
    names = [name for part in orders for name in (part.keys, part.queries)]
    return [*names, operation.values] if isinstance(operation, Extreme) else names


def values_in(*parts: Part) -> set[Value]:
    """The values that these parts name: their constants, and the keys and queries that their tables list."""
    values: set[Value] = set()
    for part in subexpressions(*parts):
        match part:
            case Pairs(pairs=cells) | Lookup(results=cells):
                values.update(*cells)
            case Constant(value):
                values.add(value)
    return values
