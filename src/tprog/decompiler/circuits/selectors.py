"""Programs whose selectors are fitted to goals at a prompt's last position, such as what a circuit's heads attend to.

A selector is a conjunction, grown one condition at a time in a beam for each goal. What a well-fitted selector copies
becomes a query for the next ones.
"""

from collections.abc import Iterable, Sequence
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from tprog.budget import spend
from tprog.decompiler.circuits.evidence import ANSWER_GOALS, NEXT_TOKEN
from tprog.decompiler.circuits.model import Array
from tprog.program import (
    POSITIONS,
    START,
    TOKENS,
    And,
    Constant,
    Copy,
    Extreme,
    Map,
    Operation,
    Pairs,
    Program,
    Relation,
    Variable,
    WordClass,
    call,
)
from tprog.program.interpreter import Batch, execute
from tprog.program.selectors import Predicate
from tprog.program.variables import needed_operations, rename_variables, unused_name

_REPEATED, _IS_REPEATED = "repeated", "is_repeated"
_KINDS = {"==": "match", "!=": "other"}  # for the names of variables
_DEPTH, _MOST_CONDITIONS, _BEAM, _ANSWER_BEAM = 3, 3, 3, 8
_PRICE = 0.004  # the share of prompts that one more condition or head must get right
_MEMBERS, _DISTANCE_PRICE = 500, 10 * _PRICE  # of a class, that cost as much; for the last head's fixed distance
_FITS = 0.5  # the score for a goal at which a selector is built on
_FARTHEST, _NEARLY_ALWAYS = 5, 0.95  # of fixed distances
_OFTEN = 0.4  # the share of prompts on which a condition must match some key


class Choice(NamedTuple):
    """The nearest key that meets all conditions, or the first."""

    conditions: tuple[Predicate, ...]
    is_first: bool = False


class Candidate(NamedTuple):
    """A choice in the beam, by the numbers of its conditions."""

    numbers: tuple[int, ...]
    is_first: bool
    price: float
    scores: Array  # for each goal, less the price


def cost(operations: Iterable[Operation]) -> float:
    """A broad class is dear, since it is the likelier to hold a stray. So is a distance, which templates often fix."""
    return sum(
        _PRICE * ((step.size / _MEMBERS) ** 0.5 if isinstance(step, WordClass) else max(1, len(step.parts)))
        + _DISTANCE_PRICE * (step.name not in _NEIGHBOURS and not _DISTANCES.keys().isdisjoint(step.parts))
        for step in operations
    )


def _flagged(name: str) -> Pairs:
    return Pairs(name, name, tuple((1, query) for query in (START, 0, 1)[name == _IS_REPEATED :]))


_DISTANCES = {Relation(POSITIONS, POSITIONS, "==", -distance): distance for distance in range(1, _FARTHEST + 1)}
_NEIGHBOURS = dict(zip(("previous", "two_back"), _DISTANCES))


class SelectorFitter:
    """Arrays are [key, prompt], for the query at each prompt's last position.

    The batch may have more prompts than the goals. Those only tell selectors apart, so that a beam holds rivals and not
    synonyms.
    """

    def __init__(self, batch: Batch, goals: Array, classes: Sequence[WordClass]) -> None:
        self.batch, self.goals, self.names = batch, np.ascontiguousarray(goals.T), dict[Choice, str]()
        self._asked = np.arange(goals.shape[1])
        self.flags = list(map(_flagged, [*(each.name for each in classes), _IS_REPEATED]))
        self.operations: list[Operation] = [
            *classes,
            *(Copy(name, selector, TOKENS) for name, selector in _NEIGHBOURS.items()),
            Copy(_REPEATED, And((Relation(TOKENS, TOKENS), Relation(POSITIONS, POSITIONS, "<"))), TOKENS),
            Map(_IS_REPEATED, call("!=", Variable(_REPEATED), Constant(START))),
        ]
        self.keys = [TOKENS, *_NEIGHBOURS, *(self._variable(Choice((flag,))) for flag in self.flags[:-1])]
        positions, last = np.arange(batch.shape[1], dtype=np.int16)[:, None], batch.lengths
        self.exists = (positions > 0) & (positions <= last)
        # The greatest rank wins. As in `Copy`, the query's own position comes last of the nearest.
        self.ranks = np.where(positions == last, 1, positions + 1).astype(np.int16), len(positions) - positions

    def programs(self) -> list[Program]:
        """For the last token, each class and the best selectors of each goal, the program that gives what it copies."""
        queries, found = self.keys[:], [TOKENS]
        for _ in range(_DEPTH):
            self.columns = execute(self.operations, self.batch)
            conditions: list[Predicate] = [*self.flags, *_DISTANCES, *starmap(Relation, product(self.keys, queries))]
            conditions += (Relation(TOKENS, query, "!=") for query in queries)
            best = self._best({each: held for each in conditions if (held := self._holds(each)).any(0).mean() > _OFTEN})
            found += (self._variable(choice) for scores in best for choice in scores)
            fitting = (choice for scores in best[ANSWER_GOALS:] for choice in scores if scores[choice] >= _FITS)
            if not (new := [name for name in dict.fromkeys(map(self._variable, fitting)) if name not in queries]):
                break
            queries += new
        found += (self._variable(Choice((flag,), is_first)) for flag, is_first in product(self.flags, (False, True)))
        return list(map(self._program, dict.fromkeys(found)))

    def _best(self, holds: dict[Predicate, Array]) -> list[dict[Choice, float]]:
        """For each goal, the best choices with their scores. `holds` has the keys that meet each condition."""
        conditions, met = list(holds), np.array(list(holds.values()))
        needs = (needed_operations(self.operations, [each.keys, each.queries]) for each in conditions)
        prices = [{str(n): _PRICE} | {step.name: cost([step]) for step in steps} for n, steps in enumerate(needs)]
        cheapest: dict[bytes, Candidate] = {}  # by the keys taken
        beam: Iterable[tuple[int, ...]] = [()]
        for _ in range(_MOST_CONDITIONS):
            for parent, is_first in product(beam, (False, True)):
                shared = {name: price for each in parent for name, price in prices[each].items()}
                for number, keys in enumerate(self._keys(met & met[list(parent)].all(0), is_first)):
                    price, taken = _PRICE * is_first + sum((shared | prices[number]).values()), keys.tobytes()
                    if taken not in cheapest or price < cheapest[taken].price:
                        is_plain = not parent and conditions[number] in _DISTANCES
                        scores = self._scores(keys) - price - (not is_plain and self._is_distance(keys))
                        cheapest[taken] = Candidate(tuple(sorted({*parent, number})), is_first, price, scores)
            candidates = list(cheapest.values())
            orders = np.argsort([-each.scores for each in candidates], 0, kind="stable").T
            best = [
                [candidates[at] for at in order[: _BEAM if goal else _ANSWER_BEAM]] for goal, order in enumerate(orders)
            ]
            beam = dict.fromkeys(each.numbers for some in best for each in some)
        return [
            {Choice(tuple(conditions[n] for n in each.numbers), each.is_first): each.scores[goal] for each in some}
            for goal, some in enumerate(best)
        ]

    def _scores(self, keys: Array) -> Array:
        return self.goals[keys[: len(self._asked)], self._asked].mean(0)

    def _is_distance(self, keys: Array) -> bool:
        """Whether they nearly always lie equally far back, as does the nearest token that is not the last one."""
        return bool(np.bincount(self.batch.lengths - keys).max() > _NEARLY_ALWAYS * len(keys))

    def _keys(self, holds: Array, is_first: bool) -> Array:
        """[selector, prompt]: the key that is taken, from [selector, key, prompt]."""
        spend(3e-9 * holds.size)
        ranks, last = (holds * self.ranks[is_first]).max(1), self.batch.lengths.astype(np.int16)
        return np.where(ranks == 0, 0, len(self.exists) - ranks if is_first else np.where(ranks == 1, last, ranks - 1))

    def _holds(self, condition: Predicate) -> Array:
        """All variables that are compared hold tokens, and so share their codes."""
        keys, queries = self.columns[condition.keys], self.columns[condition.queries]
        if isinstance(condition, Pairs):
            return np.array([value == 1 for value in keys.values])[keys.codes.T] & self.exists
        equal = queries.codes[range(len(keys.codes)), self.batch.lengths] + condition.offset == keys.codes.T
        return (equal if condition.comparison == "==" else ~equal) & self.exists

    def _variable(self, choice: Choice) -> str:
        """The token that the choice copies. A head that finds a repeat passes on what the earlier head found."""
        if choice not in self.names:
            last, number = choice.conditions[-1], len(self.names)
            kind = last.keys.removeprefix("is_") if isinstance(last, Pairs) else _KINDS[last.comparison]
            self.names[choice] = name = f"{'first' if choice.is_first else 'nearest'}_{kind}#{number}"
            selector = And(choice.conditions) if choice.conditions[1:] else last
            if choice.is_first:
                self.operations.append(Extreme(f"first_place#{number}", selector, POSITIONS))
                selector = Relation(POSITIONS, self.operations[-1].name)
            self.operations.append(Copy(name, selector, _REPEATED if self.flags[-1] in choice.conditions else TOKENS))
        return self.names[choice]

    def _program(self, output: str) -> Program:
        """Without the numbers that set a variable apart from others that were tried."""
        operations, names = needed_operations(self.operations, [output]), dict[str, str]()
        for operation in operations:
            names[operation.name] = unused_name(operation.name.partition("#")[0], names.values())
        return rename_variables(Program(operations, output, None, layout=NEXT_TOKEN), names)
