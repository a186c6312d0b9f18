"""The token, or pair of tokens, that goes with the inputs on which a network leaves its program."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from tprog.decompiler.behaviour.special_tokens import SpecialTokens
from tprog.decompiler.networks.network import Case, Words

Pattern = tuple[Words, bool]
"""Tokens, and whether they are adjacent."""

_FEWEST = 5  # inputs with the pattern, and of the same length without it
_MOST_DISTINCT = 24  # tokens in an input, for pairs at any distance to be listed
_CANDIDATES = 20
_LEAST_RATE, _LEAST_RATIO, _LEAST_SHARE = 0.5, 5, 0.5


def find_trigger(cases: Sequence[Case], wrong: Collection[Case], special: SpecialTokens) -> dict[str, Any] | None:
    """The pattern that best tells the `wrong` cases from others of their lengths, if it explains most of them."""
    patterns = {case: _patterns(special.prompt(case)) for case in cases}
    hits = Counter(pattern for case in cases if case in wrong for pattern in patterns[case])
    totals = Counter(pattern for held in patterns.values() for pattern in held if pattern in hits)
    misses = sum(case in wrong for case in cases)
    by_length = defaultdict(list)
    for case in cases:
        by_length[len(case.tokens)].append(case)
    for pattern in sorted(hits, key=lambda p: (-hits[p] / (totals[p] + misses), len(p[0]), p))[:_CANDIDATES]:
        holding, expected = list[Case](), 0.0
        for group in by_length.values():  # long inputs hold most patterns, and are the likeliest to go wrong anyway
            if len(others := [case for case in group if pattern not in patterns[case]]) >= _FEWEST:
                holding += (case for case in group if pattern in patterns[case])
                expected += (len(group) - len(others)) * sum(case in wrong for case in others) / len(others)
        found = [case for case in holding if case in wrong]
        if len(found) >= max(_FEWEST, _LEAST_RATE * len(holding), _LEAST_RATIO * expected, _LEAST_SHARE * misses):
            return {
                "tokens": list(pattern[0]),
                "adjacent": pattern[1],
                "inputs": len(holding),
                "share": totals[pattern] / len(cases),
                "departs_with": len(found) / len(holding),
                "departs_without": expected / len(holding),
                "input": list(min(found, key=lambda case: len(case.tokens)).tokens),
            }
    return None


def _patterns(tokens: Words) -> set[Pattern]:
    distinct = sorted(set(tokens))
    apart = itertools.combinations(distinct, 2) if len(distinct) <= _MOST_DISTINCT else ()
    anywhere = [*((token,) for token in distinct), *apart]
    return {*((pair, True) for pair in itertools.pairwise(tokens)), *((some, False) for some in anywhere)}
