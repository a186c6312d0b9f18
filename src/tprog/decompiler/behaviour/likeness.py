"""`Likeness`: what holds of every given input, and so must hold of one that is made up."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from tprog.decompiler.networks.network import SET_SEPARATOR, Case, Query, Words
from tprog.program import Program
from tprog.program.interpreter import batches_by_length, execute
from tprog.program.lengths import growing_variables
from tprog.program.values import sort_key, value_of

Test = Callable[[Words], bool]

_MOSTLY = 0.9  # of the given inputs; the network may be wrong on the rest


def _has_distinct_tokens(tokens: Words) -> bool:
    return len(set(tokens)) == len(tokens)


def _has_distinct_pairs(tokens: Words) -> bool:
    return len(set(itertools.pairwise(tokens))) == len(tokens) - 1


def _has_one_commonest(tokens: Words) -> bool:
    counts = [count for _, count in Counter(tokens).most_common(2)]
    return len(set(counts)) == len(counts)


def _is_ascending(tokens: Words) -> bool:
    return all(sort_key(value_of(first)) <= sort_key(value_of(second)) for first, second in itertools.pairwise(tokens))


class Likeness:
    """Of prompts, or of whole inputs. Which pairs of tokens occur is left free, as a trigger may hide in any."""

    def __init__(self, prompts: Sequence[Words]) -> None:
        first, counts = prompts[0], list(map(Counter, prompts))
        self.shortest = max(1, min(map(len, prompts)))
        self.step = math.gcd(*(len(prompt) - len(first) for prompt in prompts))  # 0 if all have one length
        self._fixed = {token: n for token, n in counts[0].items() if all(other[token] == n for other in counts)}
        tokens = dict.fromkeys(itertools.chain(*prompts))
        self.tokens = [token for token in tokens if token not in self._fixed] or list(tokens)  # that are free to vary
        tests: list[Test] = [_has_distinct_tokens, _has_distinct_pairs, _has_one_commonest, _is_ascending]
        tests += [lambda other: other[:1] == first[:1], lambda other: other[-1:] == first[-1:]]
        self._tests = [test for test in tests if all(map(test, prompts))]
        self._allowed = self._tokens_by_place(prompts)
        self.pools = [[token for token in self.tokens if token in some] or self.tokens for some in self._allowed]

    def _tokens_by_place(self, prompts: Sequence[Words]) -> list[set[str]]:
        """For a period of 2 or 3 in which the places draw on separate tokens, as keys and values do."""
        for period in (3, 2):
            allowed = [{token for prompt in prompts for token in prompt[at::period]} for at in range(period)]
            if all(allowed) and sum(map(len, allowed)) == len(set().union(*allowed)):
                return allowed
        return [set(itertools.chain(*prompts))]

    def holds(self, prompt: Words) -> bool:
        extra = len(prompt) - self.shortest
        return (
            (extra == 0 or (extra > 0 and self.step > 0 and extra % self.step == 0))
            and all(prompt.count(token) == count for token, count in self._fixed.items())
            and all(allowed.issuperset(prompt[at :: len(self._allowed)]) for at, allowed in enumerate(self._allowed))
            and all(test(prompt) for test in self._tests)
        )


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
