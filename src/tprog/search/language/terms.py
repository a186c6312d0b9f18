"""Terms and their operators. The input `x` is a term's only variable.

A term is a *list*, a *single* value or a *column*. Lists are indexed from 1 and have no missing items, while a single
value can be missing, as the fifth item of three is. A column has a value at every position of a program, marks
included, which is how a transformer sees its input. `as_list` and `as_column` turn one into the other.
"""

import zlib
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tprog.program import Expression, Operation
from tprog.search.term_types import COLUMN, FLAG, NUMBER, SINGLE, SYMBOL

_REUSE_BITS = 2  # of naming a list again. A column's price already has those of naming its arguments
_BY_NAME: dict[str, "Operator"] = {}


@dataclass(frozen=True)
class OnColumns:
    """An operator's price and result on columns. Without a `result`, it passes on the values of its first argument."""

    bits: float
    result: int = 0
    growing: tuple[bool, bool] = (True, False)  # whether it grows if its first, or its second, argument does
    surcharge: Callable[[int, Sequence["Term"]], float] = lambda mode, arguments: 0  # for its less common forms
    is_head: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """All that the search knows of an operator. Its compiled kernels are those of the same name in `kernels`.

    Args:
        signatures: The price in bits of each `arguments>result` at which lists are enumerated. Capitals are lists and
            small letters single values: N a number, F a flag, V a number or a symbol (the same throughout), O a V that
            can be ordered, X a V or a flag, T a token, and S a list of tokens that is divided into fields.
        lower: Writes it as heads and maps, given the `Writer` and each argument as it was written.
        formula: For one that works item by item, its `Expression`. One of a single token needs no kernel.
        run: What it computes on one example, from lists of codes to a list of codes, for want of a compiled kernel.
            Python is slow, so it is enumerated on the cheapest arguments only.
        room: For one that can lengthen a list, its `Room`, given the term, its arguments' and the data's `Limits`.
        infix: The sign that a rule writes between its arguments.
        is_symmetric: Its two arguments can be swapped.
        is_step: It is a common step from one list to another, which a deeper enumeration of such steps tries.
        keeps_all: Every item of its arguments has a place in its result.
        is_partial, picks: Its result can be missing; or is so just when its list is empty.
    """

    name: str
    signatures: Mapping[str, int]
    lower: Callable[..., Any]
    on_columns: OnColumns | None = None
    formula: Callable[..., Expression] | None = None
    run: Callable[..., list[int]] | None = None
    room: Callable[..., Any] | None = None
    infix: str = ""
    is_symmetric: bool = False
    is_step: bool = False
    keeps_all: bool = False
    is_partial: bool = False
    picks: bool = False

    def __post_init__(self) -> None:
        _BY_NAME[self.name] = self  # terms reach other processes by these names, so no two may be alike

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    @cached_property
    def digest(self) -> int:
        """A hash that is the same in every process."""
        return zlib.crc32(self.name.encode())

    @property
    def price(self) -> int:
        """That of its cheapest signature."""
        return min(self.signatures.values(), default=0)


def _named(name: str) -> Operator:
    return _BY_NAME[name]


@dataclass(frozen=True)
class Table:
    rows: tuple[tuple[tuple[int, ...], int], ...]  # (keys, result), as codes
    default: int
    bits: float


@dataclass(frozen=True)
class Template:
    """Operations of a `Program`, of which the last gives the result. Only the interpreter can run them."""

    operations: tuple[Operation, ...]
    bits: float
    name: str = ""  # of a guess's step; any other template holds a scan

    @staticmethod
    def argument(number: int) -> str:
        """What the operations call an argument of their term."""
        return f"argument {number}"


@dataclass(frozen=True, slots=True)
class Term:
    """`price` is the bits of this operator alone, and `cost` adds those of the arguments, as often as each occurs."""

    op: Operator
    arguments: tuple["Term", ...]
    type: int
    price: float = field(compare=False)
    parameter: int = 0  # a constant's code, a head's mode, or the code of a join's separator
    table: Table | None = None
    template: Template | None = None
    cost: float = field(init=False, compare=False, repr=False)
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cost", self.price + sum(argument.cost for argument in self.arguments))
        object.__setattr__(self, "_hash", hash((self.op.digest, self.arguments, self.parameter, self.table or 0)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_single(self) -> bool:
        return bool(self.type & SINGLE)

    @property
    def is_column(self) -> bool:
        return bool(self.type & COLUMN)

    @property
    def is_head(self) -> bool:
        return self.op.on_columns is not None and self.op.on_columns.is_head

    @property
    def item_type(self) -> int:
        return self.type & (NUMBER | FLAG)


def build(op: Operator, type: int, price: float, *arguments: Term) -> Term:
    return Term(op, arguments, type, price)


def applied(op: Operator, type: int, *arguments: Term) -> Term:
    """At the operator's own price."""
    return Term(op, arguments, type, op.price)


def shared_type(*terms: Term) -> int:
    """The type of the items in a mixture of these terms' items."""
    types = {term.item_type for term in terms}
    return SYMBOL if SYMBOL in types else FLAG if types == {FLAG} else NUMBER


def parts(*roots: Term) -> list[Term]:
    """Every term under the roots, each once, arguments first."""
    found: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in found:
            for argument in term.arguments:
                visit(argument)
            found[term] = None

    for root in roots:
        visit(root)
    return list(found)


def bits(root: Term, known: Container[Term] = ()) -> float:
    """The length of its description, in which a part that occurs again is only named, and `known` ones are free."""
    seen: set[Term] = set()

    def visit(term: Term) -> float:
        if term in seen:
            return 0 if term.is_column else _REUSE_BITS if term.arguments else term.price
        seen.add(term)
        return term.price * (term not in known) + sum(map(visit, term.arguments))

    return visit(root)
