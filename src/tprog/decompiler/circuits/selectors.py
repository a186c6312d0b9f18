"""Programs whose selectors are fitted to what a circuit's heads attend to from a prompt's last position.

A selector is a conjunction, grown one condition at a time in a beam for each goal. A goal is a head's attention, or the
token that the model answers. What a well-fitted selector copies becomes a query for the next ones.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tprog.budget import spend
from tprog.decompiler.circuits.evidence import NEXT_TOKEN, Evidence, Prompts, overlap
from tprog.decompiler.networks.network import Words
from tprog.program import (
    BLANK,
    POSITIONS,
    START,
    TOKENS,
    And,
    Constant,
    Copy,
    Extreme,
    Lookup,
    Map,
    Operation,
    Pairs,
    Program,
    Relation,
    Value,
    Variable,
    WordClass,
    call,
)  # fmt: skip
from tprog.program.interpreter import execute
from tprog.program.selectors import Predicate
from tprog.program.values import value_of
from tprog.program.variables import needed_operations, rename_variables, unused_name

ANSWER = "answer"
_REPEATED, _IS_REPEATED = "repeated", "is_repeated"
_DEPTH, _MOST_CONDITIONS, _BEAM, _ANSWER_BEAM = 3, 3, 3, 8
_PRICE = 0.004  # the share of prompts that one more condition or head must get right
_MEMBERS = 500  # of a class, that cost as much
_FITS = 0.5  # the overlap with a head at which a selector is built on


@dataclass(frozen=True)
class Choice:
    """The nearest key that meets all conditions, or the first."""

    conditions: tuple[Predicate, ...]
    is_first: bool


def flagged(name: str) -> Pairs:
    return Pairs(name, name, tuple((1, query) for query in (START, 0, 1)[name == _IS_REPEATED :]))


def early_operations(classes: Sequence[WordClass]) -> list[Operation]:
    """Variables that every position has, from heads whose selectors need no fitting."""
    before, same = Relation(POSITIONS, POSITIONS, "<"), Relation(TOKENS, TOKENS)
    return [
        *classes,
        Copy("previous", Relation(POSITIONS, POSITIONS, "==", -1), TOKENS),
        Copy("two_back", Relation(POSITIONS, POSITIONS, "==", -2), TOKENS),
        Copy(_REPEATED, And((same, before)), TOKENS),
        Map(_IS_REPEATED, call("!=", Variable(_REPEATED), Constant(START))),
        *(Copy(each.name.replace("is", "last", 1), flagged(each.name), TOKENS) for each in classes),
    ]


def cost(operations: Iterable[Operation]) -> float:
    """A broad class is dear, since it is the likelier to lack a token that belongs in it."""
    return _PRICE * sum(
        step.size / _MEMBERS if isinstance(step, WordClass) else max(1, len(step.parts)) for step in operations
    )


def fitted_programs(fitting: "SelectorFitter", given: Evidence) -> Iterator[Program]:
    """For each good selector: the token that it copies, and a table of that token fitted to the `given` prompts."""
    names = [TOKENS, *fitting.run()]
    columns, labels = execute(fitting.operations, given.batch), [value_of(each.label) for each in given.answered]
    for name in names:
        keys = given.last_values(columns[name])
        for last in ([], [Map(ANSWER, _table(name, keys, labels))]):
            output = ANSWER if last else name
            program = Program(
                needed_operations([*fitting.operations, *last], [output]), output, None, layout=NEXT_TOKEN
            )
            yield _named(program)


def _table(name: str, keys: Sequence[Value], labels: Sequence[Value]) -> Lookup:
    votes = defaultdict[Value, Counter[Value]](Counter)
    for key, label in zip(keys, labels):
        votes[key][label] += 1
    return Lookup((Variable(name),), tuple(((key,), some.most_common(1)[0][0]) for key, some in votes.items()), BLANK)


def _named(program: Program) -> Program:
    """Without the numbers that set a variable apart from others that were tried."""
    names: dict[str, str] = {}
    for operation in program.operations:
        stem = ANSWER if operation.name == program.output else operation.name.partition("#")[0]
        names[operation.name] = unused_name(stem, names.values())
    return rename_variables(program, names)


class SelectorFitter:
    """Arrays are [key, prompt], for the query at each prompt's last position.

    The `unasked` prompts come last. They only tell selectors apart, so that a beam holds rivals and not synonyms.
    """

    def __init__(
        self, evidence: Evidence, unasked: Sequence[Words], classes: Sequence[WordClass], heads: Sequence[int]
    ):
        self.prompts = Prompts([*(each.tokens for each in evidence.answered), *unasked])
        self.operations = early_operations(classes)
        self.columns = execute(self.operations, self.prompts.batch)
        self.flags = [*(each.name for each in classes), _IS_REPEATED]
        copies = [operation.name for operation in self.operations if isinstance(operation, Copy)]
        self.keys = [name for name in (TOKENS, *copies) if name != _REPEATED]
        self.names: dict[Choice, str] = {}
        prompts, last = evidence.last
        self.wanted, weights = (part[prompts, :, last].T[list(heads)] for part in evidence.attention)
        self.weights = weights.astype(np.float32)
        tokens, positions = self.columns[TOKENS], np.arange(self.prompts.batch.shape[1], dtype=np.int16)[:, None]
        tops = np.array([each.top for each in evidence.answered], dtype=object)
        self.is_answer = np.array(list(map(str, tokens.values)), dtype=object)[tokens.codes[prompts].T] == tops
        last = self.prompts.batch.lengths
        self.exists = (positions > 0) & (positions <= last)
        # The greatest rank wins. As in `Copy`, the query's own position comes last of the nearest.
        self.ranks = np.where(positions == last, 1, positions + 1).astype(np.int16), len(positions) - positions

    def run(self) -> list[str]:
        """The variables of the best selectors for any goal, which join `operations`."""
        found, queries = dict[Choice, None](), self.keys[:]
        for _ in range(_DEPTH):
            conditions: list[Predicate] = [*map(flagged, self.flags)]
            conditions += (Relation(POSITIONS, POSITIONS, "==", -distance) for distance in range(1, 6))
            conditions += (Relation(key, query) for key, query in product(self.keys, queries))
            conditions += (Relation(TOKENS, query, "!=") for query in queries)
            for_answer, *for_heads = self._best(conditions)
            found |= dict.fromkeys(choice for best in (for_answer, *for_heads) for _, choice in best)
            fitting = (choice for best in for_heads for score, choice in best if score >= _FITS)
            if not (new := [name for name in dict.fromkeys(map(self._variable, fitting)) if name not in queries]):
                break
            self.columns, queries = execute(self.operations, self.prompts.batch), queries + new
        return list(map(self._variable, [*found, *(Choice((flagged(flag),), False) for flag in self.flags)]))

    def _best(self, conditions: Sequence[Predicate]) -> list[list[tuple[float, Choice]]]:
        """For the answer and then for each head, the best choices with their scores."""
        holds = np.array(list(map(self._holds, conditions))) & self.exists
        needs = [{op.name: op for op in needed_operations(self.operations, [c.keys, c.queries])} for c in conditions]
        scored: dict[bytes, tuple[float, tuple[int, ...], bool, NDArray[Any]]] = {}  # the cheapest, by the keys taken
        beam: Iterable[tuple[int, ...]] = [()]
        for _ in range(_MOST_CONDITIONS):
            for parent, is_first in product(beam, (False, True)):
                keys = self._keys(holds & holds[list(parent)].all(0), is_first)
                for number, (taken, scores) in enumerate(zip(map(np.ndarray.tobytes, keys), self._scores(keys))):
                    some = tuple(sorted({*parent, number}))
                    needed = {name: op for each in some for name, op in needs[each].items()}
                    price = _PRICE * (len(some) + is_first) + cost(needed.values())
                    if taken not in scored or price < scored[taken][0]:
                        scored[taken] = price, some, is_first, scores - price
            _, parts, ties, table = zip(*scored.values())
            orders = np.argsort(-np.array(table).T, kind="stable")
            best = [order[: _BEAM if goal else _ANSWER_BEAM] for goal, order in enumerate(orders)]
            beam = dict.fromkeys(parts[at] for order in best for at in order)
        return [
            [(table[at][goal], Choice(tuple(conditions[each] for each in parts[at]), ties[at])) for at in order]
            for goal, order in enumerate(best)
        ]

    def _keys(self, holds: NDArray[Any], is_first: bool) -> NDArray[Any]:
        """[selector, prompt]: the key that is taken, from [selector, key, prompt]."""
        spend(3e-9 * holds.size)
        ranks, last = (holds * self.ranks[is_first]).max(1), self.prompts.batch.lengths
        return np.where(ranks == 0, 0, len(self.exists) - ranks if is_first else np.where(ranks == 1, last, ranks - 1))

    def _scores(self, keys: NDArray[Any]) -> NDArray[Any]:
        """[selector, goal]"""
        keys = keys[:, : (count := self.is_answer.shape[1])]
        return np.c_[self.is_answer[keys, range(count)].mean(1), overlap(keys[:, None] == self.wanted, self.weights)]

    def _holds(self, condition: Predicate) -> NDArray[Any]:
        """All variables that are compared hold tokens, and so share their codes."""
        keys = self.columns[condition.keys]
        if isinstance(condition, Pairs):
            return np.array([value == 1 for value in keys.values])[keys.codes.T]
        equal = self.columns[condition.queries].codes[self.prompts.last] + condition.offset == keys.codes.T
        return equal if condition.comparison == "==" else ~equal

    def _variable(self, choice: Choice) -> str:
        """The token that the choice copies. A head that finds a repeat passes on what the earlier head found."""
        if choice not in self.names:
            last, number = choice.conditions[-1], len(self.names)
            kind = (
                last.keys.removeprefix("is_")
                if isinstance(last, Pairs)
                else "match"
                if last.comparison == "=="
                else "other"
            )
            self.names[choice] = name = f"{'first' if choice.is_first else 'nearest'}_{kind}#{number}"
            selector = And(choice.conditions) if choice.conditions[1:] else last
            if choice.is_first:
                self.operations.append(Extreme(f"first_place#{number}", selector, POSITIONS))
                selector = Relation(POSITIONS, self.operations[-1].name)
            self.operations.append(
                Copy(name, selector, _REPEATED if flagged(_IS_REPEATED) in choice.conditions else TOKENS)
            )
        return self.names[choice]
