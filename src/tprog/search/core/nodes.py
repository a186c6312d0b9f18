"""The search's own form of a program: a graph of nodes, each with traits and a price in bits.

SHIFT(value)                   the value `mode` positions away
TOTAL(amount)                  the sum over a scope
COUNT(key, query)              how many keys in a scope stand in a relation to the query
GROUP_TOTAL(amount, group)     the sum over the positions of the same group
FIND(value, key, query)        the value at the closest key in a relation to the query, or the `FARTHEST` equal one; or
                               the `EXTREME` value: the least at greater keys, or the greatest at smaller ones
NEAREST(value, flag)           the value at the nearest flagged position on one side
BEST(value, key)               the value at the least or greatest key
RANK(amount, key, tie)         the sum over all positions up to this one, in a stable order by key and then tie
IF(then, otherwise, condition)
"""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tprog.program import Operation
from tprog.program.domains import expression_grows
from tprog.program.expressions import Constant, Expression, Function, Variable, call
from tprog.search.core import kernels as k
from tprog.search.core.codes import BLANK, FIRST_SYMBOL
from tprog.search.settings import SETTINGS

TOKENS, POSITIONS, AS_NUMBER, CONSTANT, TABLE, JOIN, FILLED = range(k.RANK + 1, k.RANK + 8)

# Traits say what a variable can be used as. GROWS marks one that takes ever more values as inputs get longer.
ANY, FLAG, NUMBER, TOKEN, ORDERED, GROWS = 1, 2, 4, 8, 16, 32
INTEGER = NUMBER | ORDERED
_KINDS = FLAG | NUMBER | TOKEN | ORDERED

_FUNCTIONS: dict[int, Function] = {
    k.EQ: "==", k.NE: "!=", k.LT: "<", k.AND: "and", k.OR: "or", k.NOT: "not", k.ADD: "+", k.SUB: "-", k.MUL: "*",
    k.DIV: "//", k.MOD: "%", k.MIN: "min", k.MAX: "max", k.ABS: "abs",
}  # fmt: skip

# Each operation's price in bits, and the traits of its result. With none, it passes on its first argument's values.
_RULES = {
    **dict.fromkeys((k.EQ, k.NE, k.LT, k.AND), (4, FLAG)),
    k.OR: (5, FLAG),
    k.NOT: (2, FLAG),
    k.ODD: (6, FLAG),
    k.IF: (4, 0),
    **dict.fromkeys((k.ADD, k.SUB, k.ABS, k.SIGN), (5, INTEGER)),
    **dict.fromkeys((k.MUL, k.DIV, k.MOD), (6, INTEGER)),
    **dict.fromkeys((k.MIN, k.MAX), (7, 0)),
    **dict.fromkeys((k.SHIFT, k.FIND, k.NEAREST), (12, 0)),
    k.BEST: (21, 0),
    **dict.fromkeys((k.TOTAL, k.COUNT), (12, INTEGER | GROWS)),
    **dict.fromkeys((k.GROUP_TOTAL, k.RANK), (14, INTEGER | GROWS)),
}


def formula(op: int, arguments: Sequence[Expression]) -> Expression:
    """A position-wise operation as an expression of a `Program`."""
    if op == k.IF:
        return call("if", arguments[2], arguments[0], arguments[1])
    if op == k.ODD:
        return call("%", arguments[0], Constant(2))
    if op == k.SIGN:
        return call("-", call("*", Constant(2), arguments[0]), Constant(1))
    return call(_FUNCTIONS[op], *arguments)


def _inherited(op: int) -> list[int]:
    """The traits that a result takes from its first argument, and from its second."""
    if op >= k.SHIFT:
        grows = [True, False]
    elif op == k.MOD:  # `expression_grows` distrusts divisors above 4, but a cycle of labels can be longer
        grows = [False, True]
    else:
        grows = [expression_grows(formula(op, [*map(Variable, "abc")]), {name}) for name in "ab"]
    return [GROWS * grows[0] | _KINDS * (not _RULES[op][1] and op != k.IF), GROWS * grows[1]]


_OWN, _FROM_FIRST, _FROM_SECOND = np.array([(_RULES[op][1], *_inherited(op)) for op in range(TOKENS)]).T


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

    @staticmethod
    def argument(number: int) -> str:
        """What the operations call an argument of their node."""
        return f"argument {number}"


@dataclass(frozen=True, slots=True)
class Node:
    """One variable. `mode` is a head's mode, a constant's code, or the code of a join's separator."""

    op: int
    arguments: tuple["Node", ...] = ()
    mode: int = 0
    traits: int = ANY
    table: Table | None = None
    template: Template | None = None
    own_bits: float = field(init=False, compare=False, repr=False)
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.op, self.arguments, self.mode, self.table or 0)))
        object.__setattr__(self, "own_bits", _own_bits(self))

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_head(self) -> bool:
        return k.SHIFT <= self.op <= k.RANK


def result_traits(op: Any, first: Any, second: Any) -> Any:
    """The traits of a result, from those of its first two arguments. Takes numbers or arrays of them."""
    shared = (op == k.IF) * (first & second & _KINDS)
    return ANY | _OWN[op] | first & _FROM_FIRST[op] | second & _FROM_SECOND[op] | shared


def make(op: int, *arguments: Node, mode: int = 0) -> Node:
    second = arguments[1] if len(arguments) > 1 else arguments[0]
    return Node(op, arguments, mode, int(result_traits(op, arguments[0].traits, second.traits)))


def constant(code: int) -> Node:
    return Node(CONSTANT, mode=int(code), traits=ANY | (INTEGER if BLANK < code < FIRST_SYMBOL else 0))


def choose(condition: Node, then: Node, otherwise: Node) -> Node:
    return make(k.IF, then, otherwise, condition)


def negate(flag: Node) -> Node:
    if flag.op in (k.EQ, k.NE):
        return make(k.EQ + k.NE - flag.op, *flag.arguments)
    return flag.arguments[0] if flag.op == k.NOT else make(k.NOT, flag)


def lookup(keys: tuple[Node, ...], table: Table) -> Node:
    results = {table.default, *(result for _, result in table.rows)}
    numbers = all(BLANK < result < FIRST_SYMBOL for result in results)
    return Node(TABLE, keys, 0, ANY | (FLAG if results <= {0, 1} else INTEGER if numbers else 0), table)


def filled(template: Template, *arguments: Node) -> Node:
    return Node(FILLED, arguments, template=template)


def parts(*roots: Node) -> list[Node]:
    """Every node under the roots, each once, arguments first."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for argument in node.arguments:
                visit(argument)
            found[node] = None

    for root in roots:
        visit(root)
    return list(found)


def substitute(root: Node, old: Node, replacement: Node) -> Node:
    new = {old: replacement}
    for node in parts(root):
        if node not in new:
            arguments = tuple(new[argument] for argument in node.arguments)
            if arguments == node.arguments:
                new[node] = node
            else:
                simple = node.op < TOKENS
                new[node] = make(node.op, *arguments, mode=node.mode) if simple else replace(node, arguments=arguments)
    return new[root]


def _lists_growing_values(node: Node) -> bool:
    return node.op == TABLE and any(key.traits & GROWS for key in node.arguments)


def needs_length_limit(root: Node) -> bool:
    """Whether it pays for a table of growing values, or spells one out as several tests.

    `simplify.generalize` later lifts the limit wherever `program.lengths` finds no need for it.
    """
    every = parts(root)
    tests = [part.arguments for part in every if part.op in (k.EQ, k.NE, k.LT)]
    cases = sum(
        any(side.traits & GROWS for side in test) and any(side.op == CONSTANT and side.mode > 2 for side in test)
        for test in tests
    )
    return cases >= SETTINGS.cases_of_a_table or any(map(_lists_growing_values, every))


def constant_bits(code: int) -> float:
    return 2 * math.log2(1 + abs(code)) + (code <= 0) if BLANK < code < FIRST_SYMBOL else 2.0 if code <= BLANK else 4.0


def _own_bits(node: Node) -> float:
    """What a node adds to a description. Whatever takes a reader longer to follow costs more."""
    if node.op == CONSTANT:
        return constant_bits(node.mode)
    if node.op in (TOKENS, POSITIONS, AS_NUMBER):
        return 0.0
    variables = [argument for argument in dict.fromkeys(node.arguments) if argument.op != CONSTANT]
    wiring = SETTINGS.argument_bits * len(variables)
    if node.template is not None:
        return wiring + node.template.bits
    if node.table is not None:
        return 4 * len(variables) + wiring + node.table.bits + SETTINGS.length_bound_bits * _lists_growing_values(node)
    return _RULES[node.op][0] + wiring + _detail_bits(node, len(variables))


def _detail_bits(node: Node, variables: int) -> float:
    """The surcharge for an operation's less common forms."""
    mode, first = node.mode, node.arguments[0]
    one_sided = mode & k.ALL != k.ALL
    match node.op:
        case k.MUL | k.DIV | k.MOD:
            return 4 * (variables - 1)
        case k.SHIFT:
            return abs(mode) - 1 + 12 * _is_positional(first)
        case k.TOTAL:
            return one_sided + (10 * _is_positional(first) if variables else -3)
        case k.NEAREST:
            return 10 if mode & k.SELF else 6
        case k.COUNT | k.FIND | k.GROUP_TOTAL:
            # Examples seldom show whether such a key may be the query itself. Leaving it out is the further claim.
            skips_self = node.op == k.FIND and mode & k.ALL == k.BEFORE and node.arguments[1] != node.arguments[2]
            return skips_self / 2 + 2 * one_sided + 2 * (not mode & k.EQUAL) + 12 * bool(mode & k.FARTHEST)
        case k.BEST:
            return 7 * one_sided + 4 * (first != node.arguments[1])
        case k.RANK:
            return 14 * sum(key.op != POSITIONS for key in node.arguments[1:])
    return 0


def _is_positional(node: Node) -> bool:
    """Whether it depends on the position alone. A head over it costs more, since arithmetic says the same plainly."""
    return node.op in (POSITIONS, CONSTANT) or (node.op < k.SHIFT and all(map(_is_positional, node.arguments)))


def bits(root: Node, known: Container[Node] = ()) -> float:
    """The description length of the node and all its parts, the `known` ones being free."""
    return sum(node.own_bits for node in parts(root) if node not in known)


POSITION = Node(POSITIONS, traits=ANY | INTEGER | GROWS)
