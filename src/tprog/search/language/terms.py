"""Terms and their operators. The input `x` is a term's only variable.

A term is a *list* or a *single* value. Lists are indexed from 1. A single value can be missing, as the fifth item of
three is. A list has no missing items, but where a head finds nothing it gives 0, or among symbols `START`.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tprog.program import Expression, Operation
from tprog.search.codes import BLANK, FIRST_SYMBOL
from tprog.search.term_types import FLAG, NUMBER, SINGLE, SYMBOL

_REUSE_BITS = 2  # of naming a term again
_BY_NAME: dict[str, "Operator"] = {}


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
    parameter: int = 0  # a constant's code, an argument's number, or the code of a join's separator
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
    def item_type(self) -> int:
        return self.type & (NUMBER | FLAG)


def build(op: Operator, type: int, price: float, *arguments: Term) -> Term:
    return Term(op, arguments, type, price)


def applied(op: Operator, type: int, *arguments: Term) -> Term:
    """At the operator's own price."""
    return Term(op, arguments, type, op.price)


def elementwise(op: Operator, type: int, *arguments: Term) -> Term:
    """Of an operator that works item by item, and so gives a single value if it is given only those."""
    return applied(op, type + SINGLE * all(argument.is_single for argument in arguments), *arguments)


def shared_type(*terms: Term) -> int:
    """The type of the items in a mixture of these terms' items."""
    types = {term.item_type for term in terms}
    return SYMBOL if SYMBOL in types else FLAG if types == {FLAG} else NUMBER


def type_of_codes(codes: Iterable[int]) -> int:
    """That of items with these values."""
    values = set(codes)
    return FLAG if values <= {0, 1} else NUMBER if all(BLANK < code < FIRST_SYMBOL for code in values) else SYMBOL


def substituted(root: Term, changes: Mapping[Term, Term]) -> Term:
    new = dict(changes)
    for term in parts(root):
        if term not in new and not new.keys().isdisjoint(term.arguments):
            new[term] = replace(term, arguments=tuple(new.get(argument, argument) for argument in term.arguments))
    return new.get(root, root)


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


def bits(root: Term) -> float:
    """The length of its description, in which a part that occurs again is only named."""
    seen: set[Term] = set()

    def visit(term: Term) -> float:
        if term in seen:
            return _REUSE_BITS if term.arguments else term.price
        seen.add(term)
        return term.price + sum(map(visit, term.arguments))

    return visit(root)
