"""The ways to make a new variable from old ones. Costs only set the order in which variables are tried."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tprog.search.codes import START
from tprog.search.examples.corpus import Corpus
from tprog.search.examples.grid import COLUMN_NUMBERS
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import (
    ABS,
    ADD,
    AND,
    BELOW,
    DIVIDE,
    EQUAL,
    GREATER,
    LESSER,
    MODULO,
    MULTIPLY,
    NOT,
    OR,
    PARITY,
    SIGN,
    SUBTRACT,
    UNEQUAL,
    WHERE,
)
from tprog.search.language.columns import POSITION_COLUMN, constant, make
from tprog.search.language.heads import BEST, FETCH, GROUP_TOTAL, MATCHES, NEAREST, OFFSET, RANK, TOTAL
from tprog.search.language.terms import Operator, Term
from tprog.search.term_types import COLUMN, FLAG, NUMBER, ORDERED, TOKEN

_NAMED_TOKENS = 32  # the commonest tokens that get an `==` test, as each multiplies the variables
AGAIN = 0
"""In place of an argument's types: the argument before it, once more."""
_AMOUNT, _DATA = FLAG | NUMBER, TOKEN | NUMBER


@dataclass(frozen=True)
class Production:
    """A rule of the grammar. Each argument is a fixed term, `AGAIN`, or types of which a variable needs one."""

    cost: int
    op: Operator
    arguments: tuple[int | Term, ...]
    mode: int = 0
    symmetric: bool = False


def starting_variables(corpus: Corpus) -> dict[Term, int]:
    """The variables that every round starts from, with their costs."""
    costs = {corpus.tokens: 1, POSITION_COLUMN: 2}
    before, after = (make(op, POSITION_COLUMN, constant(1)) for op in (SUBTRACT, ADD))
    costs |= {before: 4, after: 5, make(DIVIDE, after, constant(2)): 7}  # ahead of the heads that compute the same
    for relation in (k.SAME, k.DIFFERENT):  # the distances to the last equal token, and to the last other one
        last = make(FETCH, POSITION_COLUMN, corpus.tokens, corpus.tokens, mode=k.BEFORE | relation)
        costs[make(SUBTRACT, POSITION_COLUMN, last)] = 9
    if corpus.numeric is not None:
        costs[corpus.numeric] = 2
    if not corpus.layout.causal:
        costs |= {corpus.length: 3, corpus.from_end: 4}
    return costs | (corpus.prompt.costs(corpus.numeric, corpus.common_tokens[0]) if corpus.prompt else {})


def productions(corpus: Corpus) -> list[Production]:
    heads = [head for head in _heads(corpus) if not corpus.layout.causal or not _looks_ahead(head)]
    # Of all that a head could copy, the tokens are by far the likeliest.
    of_tokens = [
        replace(head, cost=head.cost - 1, arguments=(corpus.tokens, *head.arguments[1:]))
        for head in heads
        if head.op in (FETCH, NEAREST, BEST) and head.arguments[0] == _DATA and head.arguments[1] != POSITION_COLUMN
    ]
    return [*_tests(corpus), *_arithmetic(corpus), *of_tokens, *heads]


def with_random_costs(grammar: list[Production], random: np.random.Generator) -> list[Production]:
    """The grammar with some operations made cheaper and others dearer, so that a round reaches other variables."""
    change = dict(zip(COLUMN_NUMBERS, random.choice([-1, 0, 0, 2, 5], size=len(COLUMN_NUMBERS))))
    return [replace(rule, cost=max(2, rule.cost + int(change[rule.op]))) for rule in grammar]


def _looks_ahead(head: Production) -> bool:
    return head.mode > 0 if head.op is OFFSET else bool(head.mode & k.AFTER)


def _tests(corpus: Corpus) -> Iterator[Production]:
    named = corpus.common_tokens[:_NAMED_TOKENS]
    for rank, token in enumerate(named):
        yield Production(1 + round(math.log2(max(2, rank + 1, min(len(named), 12)))), EQUAL, (TOKEN, constant(token)))
    yield Production(5, EQUAL, (TOKEN, constant(START)))
    for cost, number in ((2, 0), (3, 1), (5, 2)):
        yield Production(cost, EQUAL, (NUMBER, constant(number)))
        yield Production(cost + 1, BELOW, (constant(number), NUMBER))
    yield Production(3, BELOW, (NUMBER, constant(0)))
    yield Production(3, PARITY, (NUMBER,))
    yield Production(2, NOT, (FLAG,))
    for cost, kind in ((2, TOKEN), (4, NUMBER)):
        yield Production(cost, EQUAL, (kind, kind), symmetric=True)
        yield Production(cost + 1, UNEQUAL, (kind, kind), symmetric=True)
    yield Production(4, BELOW, (NUMBER, NUMBER))
    if corpus.tokens.type & ORDERED and corpus.numeric is None:
        yield Production(4, BELOW, (TOKEN, TOKEN))
    for cost, op in ((3, AND), (4, OR), (6, UNEQUAL)):
        yield Production(cost, op, (FLAG, FLAG), symmetric=True)


def _arithmetic(corpus: Corpus) -> Iterator[Production]:
    for cost, op, number in ((4, ADD, 1), (4, SUBTRACT, 1), (5, DIVIDE, 2), (6, MULTIPLY, 2), (6, MODULO, 3)):
        yield Production(cost, op, (NUMBER, constant(number)))
    if (modulus := corpus.modulus()) and modulus > 3:
        yield Production(5, MODULO, (NUMBER, constant(modulus)))
    yield Production(4, ABS, (NUMBER,))
    yield Production(3, SIGN, (FLAG,))
    yield Production(5, ADD, (FLAG, constant(1)))
    for cost, op in ((4, ADD), (6, MULTIPLY), (6, LESSER), (6, GREATER)):
        yield Production(cost, op, (NUMBER, NUMBER), symmetric=True)
    for cost, op in ((4, SUBTRACT), (6, DIVIDE), (6, MODULO)):
        yield Production(cost, op, (NUMBER, NUMBER))
    for op in (ADD, SUBTRACT, MULTIPLY):
        yield Production(5, op, (NUMBER, FLAG))
    yield Production(5, SUBTRACT, (FLAG, FLAG))
    for kind in (TOKEN, NUMBER):
        yield Production(7, WHERE, (kind, kind, FLAG))


def _heads(corpus: Corpus) -> Iterator[Production]:
    everywhere = corpus.widest_scope
    for cost, distance in ((2, -1), (3, 1), (3, -2), (4, 2), (4, -3), (6, 3)):
        yield Production(cost, OFFSET, (COLUMN,), distance)
    summary = 2 if corpus.labelled else 3  # one label for a whole input is nearly always made by gathering from it
    for cost, scope in ((summary, k.UP_TO), (3, k.ALL), (5, k.BEFORE), (5, k.ONWARD), (6, k.AFTER)):
        yield Production(cost, TOTAL, (_AMOUNT,), scope)
    for cost, scope in ((3, k.ALL), (3, k.BEFORE), (4, k.UP_TO), (5, k.AFTER)):
        yield Production(cost, MATCHES, (_DATA, AGAIN), scope | k.SAME)
    for scope in (k.ALL, k.UP_TO):
        yield Production(6, GROUP_TOTAL, (_AMOUNT, _DATA), scope | k.SAME)
    for cost, scope in ((4, k.UP_TO), (5, k.BEFORE), (5, k.ONWARD), (5, k.AFTER)):
        yield Production(cost, NEAREST, (_DATA, FLAG), scope)
    for cost, scope in ((4, k.BEFORE), (5, k.AFTER)):
        yield Production(cost, FETCH, (_DATA, _DATA, AGAIN), scope | k.SAME)
        yield Production(cost + 1, FETCH, (_DATA, _DATA, AGAIN), scope | k.DIFFERENT)
    for cost, scope in ((5, k.UP_TO), (6, k.ONWARD)):
        yield Production(cost, FETCH, (_DATA, _DATA, AGAIN), scope | k.SAME | k.FARTHEST)
    yield Production(3, FETCH, (_DATA, POSITION_COLUMN, NUMBER), everywhere | k.SAME)
    yield Production(4, FETCH, (_DATA, POSITION_COLUMN, constant(1)), everywhere | k.SAME)
    if not corpus.layout.causal:
        yield Production(5, FETCH, (_DATA, NUMBER, POSITION_COLUMN), k.ALL | k.SAME)
        for index in (corpus.length, corpus.from_end):
            yield Production(4, FETCH, (_DATA, POSITION_COLUMN, index), k.ALL | k.SAME)
    for extra, kind in ((0, TOKEN), (2, NUMBER)):
        for scope in (k.ALL, k.BEFORE):
            yield Production(5 + extra, FETCH, (_DATA, kind, kind), scope | k.SAME)
            yield Production(6 + extra, MATCHES, (kind, kind), scope | k.SAME)
    for relation in (k.LESS, k.MORE):
        yield from _ordered_heads(relation, everywhere, summary)


def _ordered_heads(relation: int, everywhere: int, summary: int) -> Iterator[Production]:
    for cost, scope in ((4, k.ALL), (5, k.BEFORE), (6, k.AFTER)):
        yield Production(cost, MATCHES, (ORDERED, AGAIN), scope | relation)
    yield Production(8, MATCHES, (NUMBER, NUMBER), everywhere | relation)
    for scope in (k.BEFORE, k.AFTER):
        yield Production(7, FETCH, (_DATA, ORDERED, AGAIN), scope | relation)
    for cost, scope in ((4, k.ALL), (summary + 1, k.UP_TO), (6, k.ONWARD)):
        yield Production(cost, BEST, (ORDERED, AGAIN), scope | relation)
    for scope in (k.ALL, k.UP_TO):
        yield Production(6, BEST, (_DATA, ORDERED), scope | relation)
        yield Production(8, BEST, (_DATA, ORDERED), scope | relation | k.LATER_WINS)
    if everywhere == k.ALL:
        yield Production(6, RANK, (constant(1), ORDERED, POSITION_COLUMN), relation)
    else:  # no key can know its rank, so this is the way through values in order
        yield Production(4, FETCH, (ORDERED, AGAIN, AGAIN), k.UP_TO | relation | k.EXTREME)
