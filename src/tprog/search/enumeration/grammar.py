"""The ways to make a new variable from old ones. Costs only set the order in which variables are tried."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tprog.search.core import kernels as k
from tprog.search.core.codes import START
from tprog.search.core.corpus import Corpus
from tprog.search.core.nodes import ANY, FLAG, NUMBER, ORDERED, POSITION, TOKEN, Node, constant, make
from tprog.search.settings import SETTINGS

AGAIN = 0
"""In place of an argument's traits: the argument before it, once more."""
_AMOUNT, _DATA = FLAG | NUMBER, TOKEN | NUMBER


@dataclass(frozen=True)
class Production:
    """A rule of the grammar. Each argument is a fixed node, `AGAIN`, or traits of which a variable needs one."""

    cost: int
    op: int
    arguments: tuple[int | Node, ...]
    mode: int = 0
    symmetric: bool = False


def starting_variables(corpus: Corpus) -> dict[Node, int]:
    """The variables that every round starts from, with their costs."""
    costs = {corpus.tokens: 1, POSITION: 2}
    before, after = (make(op, POSITION, constant(1)) for op in (k.SUB, k.ADD))
    costs |= {before: 4, after: 5, make(k.DIV, after, constant(2)): 7}  # ahead of the heads that compute the same
    for relation in (k.EQUAL, k.DIFFERENT):  # the distances to the last equal token, and to the last other one
        last = make(k.FIND, POSITION, corpus.tokens, corpus.tokens, mode=k.BEFORE | relation)
        costs[make(k.SUB, POSITION, last)] = 9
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
        if head.op in (k.FIND, k.NEAREST, k.BEST) and head.arguments[0] == _DATA and head.arguments[1] != POSITION
    ]
    return [*_tests(corpus), *_arithmetic(corpus), *of_tokens, *heads]


def with_random_costs(grammar: list[Production], random: np.random.Generator) -> list[Production]:
    """The grammar with some operations made cheaper and others dearer, so that a round reaches other variables."""
    change = random.choice([-1, 0, 0, 2, 5], size=k.RANK + 1)
    return [replace(rule, cost=max(2, rule.cost + int(change[rule.op]))) for rule in grammar]


def _looks_ahead(head: Production) -> bool:
    return head.mode > 0 if head.op == k.SHIFT else bool(head.mode & k.AFTER)


def _tests(corpus: Corpus) -> Iterator[Production]:
    named = corpus.common_tokens[: SETTINGS.named_tokens]
    for rank, token in enumerate(named):
        yield Production(1 + round(math.log2(max(2, rank + 1, min(len(named), 12)))), k.EQ, (TOKEN, constant(token)))
    yield Production(5, k.EQ, (TOKEN, constant(START)))
    for cost, number in ((2, 0), (3, 1), (5, 2)):
        yield Production(cost, k.EQ, (NUMBER, constant(number)))
        yield Production(cost + 1, k.LT, (constant(number), NUMBER))
    yield Production(3, k.LT, (NUMBER, constant(0)))
    yield Production(3, k.ODD, (NUMBER,))
    yield Production(2, k.NOT, (FLAG,))
    for cost, kind in ((2, TOKEN), (4, NUMBER)):
        yield Production(cost, k.EQ, (kind, kind), symmetric=True)
        yield Production(cost + 1, k.NE, (kind, kind), symmetric=True)
    yield Production(4, k.LT, (NUMBER, NUMBER))
    if corpus.tokens.traits & ORDERED and corpus.numeric is None:
        yield Production(4, k.LT, (TOKEN, TOKEN))
    for cost, op in ((3, k.AND), (4, k.OR), (6, k.NE)):
        yield Production(cost, op, (FLAG, FLAG), symmetric=True)


def _arithmetic(corpus: Corpus) -> Iterator[Production]:
    for cost, op, number in ((4, k.ADD, 1), (4, k.SUB, 1), (5, k.DIV, 2), (6, k.MUL, 2), (6, k.MOD, 3)):
        yield Production(cost, op, (NUMBER, constant(number)))
    if (modulus := corpus.modulus()) and modulus > 3:
        yield Production(5, k.MOD, (NUMBER, constant(modulus)))
    yield Production(4, k.ABS, (NUMBER,))
    yield Production(3, k.SIGN, (FLAG,))
    yield Production(5, k.ADD, (FLAG, constant(1)))
    for cost, op in ((4, k.ADD), (6, k.MUL), (6, k.MIN), (6, k.MAX)):
        yield Production(cost, op, (NUMBER, NUMBER), symmetric=True)
    for cost, op in ((4, k.SUB), (6, k.DIV), (6, k.MOD)):
        yield Production(cost, op, (NUMBER, NUMBER))
    for op in (k.ADD, k.SUB, k.MUL):
        yield Production(5, op, (NUMBER, FLAG))
    yield Production(5, k.SUB, (FLAG, FLAG))
    for kind in (TOKEN, NUMBER):
        yield Production(7, k.IF, (kind, kind, FLAG))


def _heads(corpus: Corpus) -> Iterator[Production]:
    everywhere = corpus.widest_scope
    for cost, distance in ((2, -1), (3, 1), (3, -2), (4, 2), (4, -3), (6, 3)):
        yield Production(cost, k.SHIFT, (ANY,), distance)
    summary = 2 if corpus.labelled else 3  # one label for a whole input is nearly always made by gathering from it
    for cost, scope in ((summary, k.UP_TO), (3, k.ALL), (5, k.BEFORE), (5, k.ONWARD), (6, k.AFTER)):
        yield Production(cost, k.TOTAL, (_AMOUNT,), scope)
    for cost, scope in ((3, k.ALL), (3, k.BEFORE), (4, k.UP_TO), (5, k.AFTER)):
        yield Production(cost, k.COUNT, (_DATA, AGAIN), scope | k.EQUAL)
    for scope in (k.ALL, k.UP_TO):
        yield Production(6, k.GROUP_TOTAL, (_AMOUNT, _DATA), scope | k.EQUAL)
    for cost, scope in ((4, k.UP_TO), (5, k.BEFORE), (5, k.ONWARD), (5, k.AFTER)):
        yield Production(cost, k.NEAREST, (_DATA, FLAG), scope)
    for cost, scope in ((4, k.BEFORE), (5, k.AFTER)):
        yield Production(cost, k.FIND, (_DATA, _DATA, AGAIN), scope | k.EQUAL)
        yield Production(cost + 1, k.FIND, (_DATA, _DATA, AGAIN), scope | k.DIFFERENT)
    for cost, scope in ((5, k.UP_TO), (6, k.ONWARD)):
        yield Production(cost, k.FIND, (_DATA, _DATA, AGAIN), scope | k.EQUAL | k.FARTHEST)
    yield Production(3, k.FIND, (_DATA, POSITION, NUMBER), everywhere | k.EQUAL)
    yield Production(4, k.FIND, (_DATA, POSITION, constant(1)), everywhere | k.EQUAL)
    if not corpus.layout.causal:
        yield Production(5, k.FIND, (_DATA, NUMBER, POSITION), k.ALL | k.EQUAL)
        for index in (corpus.length, corpus.from_end):
            yield Production(4, k.FIND, (_DATA, POSITION, index), k.ALL | k.EQUAL)
    for extra, kind in ((0, TOKEN), (2, NUMBER)):
        for scope in (k.ALL, k.BEFORE):
            yield Production(5 + extra, k.FIND, (_DATA, kind, kind), scope | k.EQUAL)
            yield Production(6 + extra, k.COUNT, (kind, kind), scope | k.EQUAL)
    for relation in (k.LESS, k.GREATER):
        yield from _ordered_heads(relation, everywhere, summary)


def _ordered_heads(relation: int, everywhere: int, summary: int) -> Iterator[Production]:
    for cost, scope in ((4, k.ALL), (5, k.BEFORE), (6, k.AFTER)):
        yield Production(cost, k.COUNT, (ORDERED, AGAIN), scope | relation)
    yield Production(8, k.COUNT, (NUMBER, NUMBER), everywhere | relation)
    for scope in (k.BEFORE, k.AFTER):
        yield Production(7, k.FIND, (_DATA, ORDERED, AGAIN), scope | relation)
    for cost, scope in ((4, k.ALL), (summary + 1, k.UP_TO), (6, k.ONWARD)):
        yield Production(cost, k.BEST, (ORDERED, AGAIN), scope | relation)
    for scope in (k.ALL, k.UP_TO):
        yield Production(6, k.BEST, (_DATA, ORDERED), scope | relation)
        yield Production(8, k.BEST, (_DATA, ORDERED), scope | relation | k.LATER_WINS)
    if everywhere == k.ALL:
        yield Production(6, k.RANK, (constant(1), ORDERED, POSITION), relation)
    else:  # no key can know its rank, so this is the way through values in order
        yield Production(4, k.FIND, (ORDERED, AGAIN, AGAIN), k.UP_TO | relation | k.EXTREME)
