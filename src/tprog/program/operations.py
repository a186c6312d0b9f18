"""The operations that a program is made of, each with the facts that all back ends share.

An operation writes one variable, and is one attention head, one MLP or one embedding; a scan is a stack of heads and
MLPs. A head's candidate keys are positions 1 and up. With `sees_start`, position 0 is a candidate too, as in the paper.
"""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, assert_never

from tprog.program.domains import Domain, domain_of, expression_domain, expression_grows, mean_domain, sum_domain
from tprog.program.expressions import (
    ORDERS,
    Call,
    Constant,
    Expression,
    Variable,
    call,
    substitute,
    tables_in,
    variables_in,
)
from tprog.program.kinds import (
    INTEGER,
    NUMBER,
    Kinds,
    can_order,
    check_predicate,
    expression_kinds,
    kinds_of,
    require,
)
from tprog.program.selectors import Pairs, Predicate, Relation, Selector, predicates_in, rewrite_predicates
from tprog.program.spelling import FEATURES
from tprog.program.states import MAX_PARTS, PART_NAMES, Machine, State, explore
from tprog.program.values import BLANK, Mark, Value, sort_key

TOKENS = "tokens"
POSITIONS = "positions"
IS_START = call("==", Variable(POSITIONS), Constant(0))
_MOST_MOVES = 5_000  # of a scan, that are tried to find its domain

Sublayer = Literal["embedding", "attention", "mlp"]


@dataclass(frozen=True)
class Read:
    """One use of a variable by an operation, to compute its result at one position."""

    variable: str
    where: Literal["same position", "any token", "any position"]  # "any position" includes position 0
    carried: bool = True  # False if the value only decides which positions are read, as keys and queries do


@dataclass(frozen=True)
class _Operation(ABC):
    name: str  # of the variable that it writes

    @property
    @abstractmethod
    def sublayer(self) -> Sublayer:
        """The part of a transformer that computes it."""

    @property
    @abstractmethod
    def reads(self) -> tuple[Read, ...]:
        """The variables that it reads, and where."""

    @property
    @abstractmethod
    def parts(self) -> tuple[Expression | Predicate, ...]:
        """The expressions and predicates that it holds. Their tables can tie a program to a length limit."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How much there is to read: 1, plus 1 for each table row or word that it lists."""

    @abstractmethod
    def with_inputs(self, names: Mapping[str, str]) -> Self:
        """The same operation, reading `names[old]` in place of each variable `old` that is listed there."""

    @abstractmethod
    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        """The types of its results, given those of its inputs. Raises `TprogError` if the inputs do not suit it."""

    @abstractmethod
    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        """A superset of its results, given the inputs' domains and the marks that can occur among the tokens."""

    @abstractmethod
    def grows(self, growing: Container[str]) -> bool:
        """Whether longer inputs bring ever more distinct results, given the variables of which that is true."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The distinct variables that it reads."""
        return tuple(dict.fromkeys(read.variable for read in self.reads))


@dataclass(frozen=True)
class _Head(_Operation):
    selector: Selector
    values: str | None

    @property
    def sublayer(self) -> Sublayer:
        return "attention"

    @property
    def parts(self) -> tuple[Predicate, ...]:
        return tuple(predicates_in(self.selector))

    @property
    def size(self) -> int:
        return 1 + sum(len(part.pairs) for part in self.parts if isinstance(part, Pairs))

    def with_inputs(self, names: Mapping[str, str]) -> Self:
        def rename(part: Predicate) -> Predicate:
            return replace(part, keys=names.get(part.keys, part.keys), queries=names.get(part.queries, part.queries))

        values = None if self.values is None else names.get(self.values, self.values)
        return replace(self, selector=rewrite_predicates(self.selector, rename), values=values)

    def _reads(self, *, keys_at_start: bool, values_at_start: bool) -> tuple[Read, ...]:
        reads = []
        for part in self.parts:
            reads.append(Read(part.keys, "any position" if keys_at_start else "any token", carried=False))
            reads.append(Read(part.queries, "same position", carried=False))
        if self.values is not None:
            reads.append(Read(self.values, "any position" if values_at_start else "any token"))
        return tuple(reads)

    def _value_kinds(self, kinds: Mapping[str, Kinds], *, adds: bool) -> Kinds:
        for predicate in self.parts:
            check_predicate(predicate, kinds, self.name)
        values = INTEGER if self.values is None else kinds[self.values]
        require(not adds or values <= NUMBER, f"{self.name!r} adds up symbols; map them to numbers first")
        return values


@dataclass(frozen=True)
class Copy(_Head):
    """`select_closest` and `aggregate`: the value at the closest matching key, or at position 0 if none matches."""

    values: str
    sees_start: bool = False

    @property
    def reads(self) -> tuple[Read, ...]:
        return self._reads(keys_at_start=self.sees_start, values_at_start=True)

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self._value_kinds(kinds, adds=False)

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        return domains[self.values]

    def grows(self, growing: Container[str]) -> bool:
        return self.values in growing


@dataclass(frozen=True)
class Sum(_Head):
    """The total of `values` over the matching keys, marks adding nothing. Without `values`, their count."""

    values: str | None = None
    sees_start: bool = False

    @property
    def reads(self) -> tuple[Read, ...]:
        return self._reads(keys_at_start=self.sees_start, values_at_start=self.sees_start)

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self._value_kinds(kinds, adds=True) | INTEGER

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        added, positions = (1,) if self.values is None else domains[self.values], domains[POSITIONS]
        return None if added is None or positions is None else sum_domain(added, len(positions) - (not self.sees_start))

    def grows(self, growing: Container[str]) -> bool:
        return True


@dataclass(frozen=True)
class Mean(_Head):
    """The `Sum` of `values` over the count of matching keys, as an exact fraction; `default` if none matches."""

    values: str
    default: Value = BLANK
    sees_start: bool = False

    @property
    def reads(self) -> tuple[Read, ...]:
        return self._reads(keys_at_start=self.sees_start, values_at_start=self.sees_start)

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        return self._value_kinds(kinds, adds=True) | NUMBER | kinds_of([self.default])

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        added, positions = domains[self.values], domains[POSITIONS]
        if added is None or positions is None:
            return None
        return mean_domain(added, len(positions) - (not self.sees_start), self.default)

    def grows(self, growing: Container[str]) -> bool:
        return True


@dataclass(frozen=True)
class Extreme(_Head):
    """The least of `values` at the matching keys, or the `greatest`. Marks are passed over; with none left, `BLANK`."""

    values: str
    greatest: bool = False
    sees_start: bool = False

    @property
    def reads(self) -> tuple[Read, ...]:
        return self._reads(keys_at_start=self.sees_start, values_at_start=self.sees_start)

    def kinds(self, kinds: Mapping[str, Kinds]) -> Kinds:
        require(can_order(kinds[self.values]), f"{self.name!r} orders symbols against numbers; rank them first")
        return self._value_kinds(kinds, adds=False)

    def domain(self, domains: Mapping[str, Domain], marks: Iterable[Value]) -> Domain:
        return None if (values := domains[self.values]) is None else domain_of(self.by_preference(values))

    def grows(self, growing: Container[str]) -> bool:
        return self.values in growing

    def by_preference(self, values: Iterable[Value]) -> list[Value]:
        """The results that these values can give, of which the first that a matching key holds wins."""
        ordered = sorted({value for value in values if not isinstance(value, Mark)}, key=sort_key)
        return [*ordered[:: -1 if self.greatest else 1], BLANK]


@dataclass(frozen=True)
class Map(_Operation):
    """An expression of other variables, evaluated at each position by itself."""

    expression: Expression

    @property
    def sublayer(self) -> Sublayer:
        return "mlp"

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
class WordClass(_Operation):
    """The number of the class that lists a feature of the token's spelling, or `default`. Marks stay marks.

    `feature` names one of `spelling.FEATURES`. Each class lists its commonest members first.
    """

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

    @property
    def sublayer(self) -> Sublayer:
        return "embedding"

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
class Scan(_Operation):
    """A state that is carried from position 1 to the last, or `backward`. Its variable holds the state's first part.

    `transition` has an expression for each part, of the state so far and of other variables at this position. Position
    0 holds the initial state.
    """

    transition: tuple[Expression, ...]
    initial: State
    backward: bool = False

    @property
    def sublayer(self) -> Sublayer:
        return "attention"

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


Head = Copy | Sum | Mean | Extreme
Operation = Copy | Sum | Mean | Extreme | Map | WordClass | Scan


def ordered_variables(operation: Operation) -> list[str]:
    """Those whose values it puts in order, if it is a head."""
    orders = (part for part in operation.parts if isinstance(part, Relation) and part.comparison in ORDERS)
    names = [name for part in orders for name in (part.keys, part.queries)]
    return [*names, operation.values] if isinstance(operation, Extreme) else names


def reads_one_key(head: Head) -> bool:
    """Whether the head reads only its closest match, and position 0 if there is none, instead of every match."""
    match head:
        case Copy():
            return True
        case Sum() | Mean() | Extreme():
            return False
        case _:
            assert_never(head)


def closeness_rank(query: int, key: int, size: int) -> int:
    """The order in which `Copy` tries keys, lowest first: i-1, i+1, i-2, i+2, …, and i itself last."""
    return 2 * size if key == query else 2 * abs(key - query) - (key < query)
