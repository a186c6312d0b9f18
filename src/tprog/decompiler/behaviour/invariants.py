"""`Invariants`: what holds of every given input, and so must hold of one that is made up.

Nothing here names a constraint. Short chains of list operations are applied to the inputs, and a chain is an invariant
if its items keep to a set that stops growing, and that random inputs leave. That no token repeats is then "the counts
are all 1", and that no tie is for the commonest token "the last of the counts' counts is 1".
"""

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from random import Random
from typing import Any

import numpy as np

from tprog.budget import spend
from tprog.decompiler.networks.network import SET_SEPARATOR, Case, Query, Words
from tprog.program import Program
from tprog.program.interpreter import batches_by_length, execute
from tprog.program.lengths import growing_variables
from tprog.program.values import sort_key, value_of

Step = Callable[[Sequence[Any]], Sequence[Any]]
Chain = tuple[Step, ...]

_STEPS: tuple[Step, ...] = (
    lambda items: list(pairwise(items)),
    lambda items: [count for _, count in sorted(Counter(items).items())],
    lambda items: list(map(operator.le, items, items[1:])),
    *(operator.itemgetter(slice(*part)) for part in ((1,), (-1, None), (1, None), (0, None, 2), (0, None, 3))),
)
_LONGEST_CHAIN, _SAMPLE, _CHECKED = 3, 60, 600  # steps; inputs
_NARROW = (
    2 / 3
)  # of the items that random inputs give. One pair that never occurs is no invariant, as a trigger may be it
_MOSTLY = 0.9  # of the given inputs; the network may be wrong on the rest
_SECONDS_AN_ITEM = 1e-7


class Invariants:
    """Of prompts, or of whole inputs. Lengths keep to their `step`, and a token whose count never varies to that."""

    def __init__(self, prompts: Sequence[Words], random: Random) -> None:
        first, counts = prompts[0], list(map(Counter, prompts))
        self.shortest = max(1, min(map(len, prompts)))
        self.step = math.gcd(*(len(prompt) - len(first) for prompt in prompts))  # 0 if all have one length
        self._fixed = {token: n for token, n in counts[0].items() if all(other[token] == n for other in counts)}
        tokens = sorted(set(chain(*prompts)), key=lambda token: sort_key(value_of(token)))
        self.tokens = [token for token in tokens if token not in self._fixed] or tokens  # that are free to vary
        self._ranks = {token: rank for rank, token in enumerate(tokens)}
        rows = sorted((list(map(self._ranks.__getitem__, prompt)) for prompt in prompts[:_CHECKED]), key=len)
        sample = rows[:: 1 + len(rows) // _SAMPLE]
        drawn = [random.choices(range(len(tokens)), k=len(row)) for row in sample]
        self._allowed: dict[Chain, set[Any]] = {}
        for steps in _narrow_chains((), sample, drawn):
            shorter = _items(steps, rows[: 1 + len(rows) // 2])
            if all(shorter >= _items(steps, [row]) for row in rows[len(rows) // 2 :]):
                self._allowed[steps] = shorter

    def holds(self, prompt: Words) -> bool:
        extra, rows = len(prompt) - self.shortest, [[self._ranks.get(token, -1) for token in prompt]]
        return (
            (extra == 0 or (extra > 0 and self.step > 0 and extra % self.step == 0))
            and all(prompt.count(token) == count for token, count in self._fixed.items())
            and all(allowed >= _items(steps, rows) for steps, allowed in self._allowed.items())
        )


def _narrow_chains(steps: Chain, given: Sequence[Any], drawn: Sequence[Any]) -> Iterator[Chain]:
    """Those that begin with these steps, whose results on the given and on random inputs are passed in."""
    own = set(chain(*given))
    if len(own) <= _NARROW * len(own.union(*drawn)):
        yield steps
    for step in _STEPS if len(steps) < _LONGEST_CHAIN and max(map(len, given)) > 1 else ():
        spend(2 * _SECONDS_AN_ITEM * sum(map(len, given)))
        yield from _narrow_chains((*steps, step), list(map(step, given)), list(map(step, drawn)))


def _items(steps: Chain, rows: Sequence[Sequence[Any]]) -> set[Any]:
    for step in steps:
        spend(_SECONDS_AN_ITEM * sum(map(len, rows)))
        rows = list(map(step, rows))
    return set(chain(*rows))


def lists_next_tokens(cases: Sequence[Case]) -> bool:
    """Whether the answers are sets of the tokens that may come next, so that the inputs are words of a language."""
    following = (case.scored is None and follows_sets(case.tokens, case.answer) for case in cases)
    return sum(following) >= _MOSTLY * len(cases)


def follows_sets(tokens: Words, answers: Sequence[str | None]) -> bool:
    return all(token in str(answer).split(SET_SEPARATOR) for token, answer in zip(tokens[1:], answers))


def signs_of_counts(program: Program, queries: Sequence[Query]) -> list[set[tuple[str, int]]]:
    """For each query, the signs that the program's counts have at its scored positions. A tie, say, is a new 0."""
    signs: list[set[tuple[str, int]]] = [set() for _ in queries]
    if program.layout.generates:
        return signs
    for indices, batch in batches_by_length(program.layout, [list(map(value_of, query.tokens)) for query in queries]):
        columns, scored = execute(program.operations, batch), batch.slot_mask.copy()
        for row, index in zip(scored, indices):
            at = row.nonzero()[0][-1:] if program.layout.gives_label else np.add(queries[index].scored or (), 1)
            row &= np.isin(np.arange(len(row)), at) | (not len(at))
        for name in growing_variables(program):
            held = np.array([np.sign(value) if isinstance(value, int) else 1 for value in columns[name].values])
            for sign in (-1, 0):
                for index in np.array(indices)[((held[columns[name].codes] == sign) & scored).any(axis=1)]:
                    signs[index].add((name, sign))
    return signs
