"""The search's own form of a program: a graph of nodes, each with traits and a price in bits.

SHIFT(value)                   the value `mode` positions away
TOTAL(amount)                  the sum over a scope
COUNT(key, query)              how many keys in a scope stand in a relation to the query
GROUP_TOTAL(amount, group)     the sum over the positions of the same group
FIND(value, key, query)        the value at the closest key in a relation to the query, or the `FARTHEST` equal one
NEAREST(value, flag)           the value at the nearest flagged position on one side
BEST(value, key)               the value at the least or greatest key
RANK(amount, key, tie)         the sum over all positions up to this one, in a stable order by key and then tie
IF(then, otherwise, condition)
"""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tprog.search.core import kernels as k
from tprog.search.core.codes import BLANK, FIRST_SYMBOL

TOKENS, POSITIONS, AS_NUMBER, CONSTANT, TABLE, JOIN = range(k.RANK + 1, k.RANK + 7)

# Traits. UNBOUNDED marks values that grow with the input's length, so that a table of them binds that length.
ANY, FLAG, NUMBER, TOKEN, ORDERED, UNBOUNDED = 1, 2, 4, 8, 16, 32
_KINDS = FLAG | NUMBER | TOKEN | ORDERED
_INTEGER = NUMBER | ORDERED
LENGTH_BOUND_BITS = 60.0
_CASES_OF_A_TABLE = 3

# operation: (bits, traits of its own, traits taken from its first argument, and from its second)
_RULES = {
    **dict.fromkeys((k.EQ, k.NE, k.LT, k.AND), (4, FLAG, 0, 0)),
    k.OR: (5, FLAG, 0, 0),
    k.NOT: (2, FLAG, 0, 0),
    k.ODD: (6, FLAG, 0, 0),
    k.IF: (4, 0, UNBOUNDED, UNBOUNDED),
    **dict.fromkeys((k.ADD, k.SUB), (5, _INTEGER, UNBOUNDED, UNBOUNDED)),
    **dict.fromkeys((k.MUL, k.DIV), (6, _INTEGER, UNBOUNDED, UNBOUNDED)),
    k.MOD: (6, _INTEGER, 0, UNBOUNDED),
    **dict.fromkeys((k.MIN, k.MAX), (7, 0, _KINDS | UNBOUNDED, UNBOUNDED)),
    **dict.fromkeys((k.ABS, k.SIGN), (5, _INTEGER, UNBOUNDED, 0)),
    **dict.fromkeys((k.SHIFT, k.FIND, k.NEAREST), (12, 0, _KINDS | UNBOUNDED, 0)),
    k.BEST: (21, 0, _KINDS | UNBOUNDED, 0),
    **dict.fromkeys((k.TOTAL, k.COUNT), (12, _INTEGER | UNBOUNDED, 0, 0)),
    **dict.fromkeys((k.GROUP_TOTAL, k.RANK), (14, _INTEGER | UNBOUNDED, 0, 0)),
}
_OWN, _FROM_FIRST, _FROM_SECOND = (np.array([_RULES[op][part] for op in range(TOKENS)]) for part in (1, 2, 3))
_ARGUMENT_BITS = 1.5


@dataclass(frozen=True)
class Table:
    rows: tuple[tuple[tuple[int, ...], int], ...]
    default: int
    bits: float


@dataclass(frozen=True, slots=True)
class Node:
    """`mode` is a head's mode, a constant's code, or the code of what a join puts between its parts."""

    op: int
    arguments: tuple["Node", ...] = ()
    mode: int = 0
    traits: int = ANY
    table: Table | None = None
    own_bits: float = field(init=False, compare=False, repr=False)
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.op, self.arguments, self.mode, self.table or 0)))
        object.__setattr__(self, "own_bits", _own_bits(self))

    def __hash__(self) -> int:
        return self._hash


def result_traits(op: Any, first: Any, second: Any) -> Any:
    """For single operations or arrays of them."""
    shared = (op == k.IF) * (first & second & _KINDS)
    return ANY | _OWN[op] | first & _FROM_FIRST[op] | second & _FROM_SECOND[op] | shared


def make(op: int, *arguments: Node, mode: int = 0) -> Node:
    second = arguments[1] if len(arguments) > 1 else arguments[0]
    return Node(op, arguments, mode, int(result_traits(op, arguments[0].traits, second.traits)))


def constant(code: int) -> Node:
    return Node(CONSTANT, mode=int(code), traits=ANY | (_INTEGER if BLANK < code < FIRST_SYMBOL else 0))


def choose(condition: Node, then: Node, otherwise: Node) -> Node:
    return make(k.IF, then, otherwise, condition)


def negate(flag: Node) -> Node:
    if flag.op in (k.EQ, k.NE):
        return make(k.EQ + k.NE - flag.op, *flag.arguments)
    return flag.arguments[0] if flag.op == k.NOT else make(k.NOT, flag)


def lookup(keys: tuple[Node, ...], table: Table) -> Node:
    results = {table.default, *(result for _, result in table.rows)}
    numbers = all(BLANK < result < FIRST_SYMBOL for result in results)
    return Node(TABLE, keys, 0, ANY | (FLAG if results <= {0, 1} else _INTEGER if numbers else 0), table)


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


def substitute(root: Node, replacements: Mapping[Node, Node]) -> Node:
    new = dict(replacements)
    for node in parts(root):
        if node not in new:
            arguments = tuple(new[argument] for argument in node.arguments)
            if arguments == node.arguments:
                new[node] = node
            else:
                simple = node.op < TOKENS
                new[node] = make(node.op, *arguments, mode=node.mode) if simple else replace(node, arguments=arguments)
    return new[root]


def _tabulates_unbounded(node: Node) -> bool:
    return node.op == TABLE and any(key.traits & UNBOUNDED for key in node.arguments)


def binds_length(root: Node) -> bool:
    """Whether it holds a table over values that grow with the length, be it spelled as a run of tests."""
    every = parts(root)
    tests = [part.arguments for part in every if part.op in (k.EQ, k.NE, k.LT)]
    cases = sum(
        any(side.traits & UNBOUNDED for side in test) and any(side.op == CONSTANT and side.mode > 2 for side in test)
        for test in tests
    )
    return cases >= _CASES_OF_A_TABLE or any(map(_tabulates_unbounded, every))


def constant_bits(code: int) -> float:
    return 2 * math.log2(1 + abs(code)) + (code <= 0) if BLANK < code < FIRST_SYMBOL else 2.0 if code <= BLANK else 4.0


def _own_bits(node: Node) -> float:
    """What a node adds to a description. Whatever takes a reader longer to follow costs more."""
    if node.op == CONSTANT:
        return constant_bits(node.mode)
    if node.op in (TOKENS, POSITIONS, AS_NUMBER):
        return 0.0
    variables = [argument for argument in dict.fromkeys(node.arguments) if argument.op != CONSTANT]
    wiring = _ARGUMENT_BITS * len(variables)
    if node.table is not None:
        return 4 * len(variables) + wiring + node.table.bits + LENGTH_BOUND_BITS * _tabulates_unbounded(node)
    return _RULES[node.op][0] + wiring + _detail_bits(node, len(variables))


def _detail_bits(node: Node, variables: int) -> float:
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
            return 2 * one_sided + 2 * (not mode & k.EQUAL) + 12 * bool(mode & k.FARTHEST)
        case k.BEST:
            return 7 * one_sided + 4 * (first != node.arguments[1])
        case k.RANK:
            return 14 * sum(key.op != POSITIONS for key in node.arguments[1:])
    return 0


def _is_positional(node: Node) -> bool:
    """A head over such a variable is a riddle for what arithmetic could say."""
    return node.op in (POSITIONS, CONSTANT) or (node.op < k.SHIFT and all(map(_is_positional, node.arguments)))


def bits(root: Node, known: Container[Node] = ()) -> float:
    """The length of the node's description, given the known nodes."""
    return sum(node.own_bits for node in parts(root) if node not in known)


POSITION = Node(POSITIONS, traits=ANY | _INTEGER | UNBOUNDED)
