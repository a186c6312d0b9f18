"""Random inputs for putting a program to the test."""

import itertools
from collections.abc import Iterable, Sequence
from random import Random
from typing import TypeVar

Token = TypeVar("Token")

_FEW = (1, 2, 2, 3, 5)


def draw_inputs(symbols: Sequence[Token], lengths: Iterable[int], random: Random) -> list[tuple[Token, ...]]:
    """One of each length. Half use few distinct tokens, since uniform inputs seldom reach long runs or large counts."""
    inputs = []
    for length in lengths:
        used = symbols if random.random() < 0.5 else random.choices(symbols, k=random.choice(_FEW))
        inputs.append(tuple(random.choices(used, k=length)))
    return inputs


def spread_over(lengths: range, count: int) -> list[int]:
    """Each length in turn, or, if there are more than `count`, evenly spaced ones that end in the longest."""
    if count >= len(lengths):
        return list(itertools.islice(itertools.cycle(lengths), count))
    return [lengths[-1 - step * (len(lengths) - 1) // max(1, count - 1)] for step in reversed(range(count))]


def edited(tokens: Sequence[Token], symbols: Sequence[Token], random: Random) -> tuple[Token, ...]:
    """With one of the symbols put in, or in the place of a token, or with a token taken out."""
    (removed, added), place = random.choice([(0, 1), (1, 1), (1, 1), (1, 0)]), random.randint(0, len(tokens))
    return (*tokens[:place], *random.choices(symbols, k=added), *tokens[place + removed :])
