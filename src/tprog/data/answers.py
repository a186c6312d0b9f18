"""The right output of each built-in task, in plain Python. No learner may import this."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

BRACKETS = {"(": ")", "{": "}"}


def reverse(tokens: Sequence[str]) -> list[str]:
    return list(reversed(tokens))


def hist(tokens: Sequence[str]) -> list[str]:
    counts = Counter(tokens)
    return [str(counts[token]) for token in tokens]


def double_hist(tokens: Sequence[str]) -> list[str]:
    counts = Counter(tokens)
    symbols_with_count = Counter(counts.values())
    return [str(symbols_with_count[counts[token]]) for token in tokens]


def sort(tokens: Sequence[str]) -> list[str]:
    return sorted(tokens, key=int)


def most_freq(tokens: Sequence[str]) -> list[str]:
    return [token for token, _ in Counter(tokens).most_common()]


def dyck(tokens: Sequence[str]) -> list[str]:
    awaited: list[str] = []
    labels = []
    for token in tokens:
        if token in BRACKETS:
            awaited.append(BRACKETS[token])
        elif not awaited or awaited.pop() != token:
            break
        labels.append("P" if awaited else "T")
    return labels + ["F"] * (len(tokens) - len(labels))


def induction(tokens: Sequence[str]) -> list[str | None]:
    followed: dict[str, str] = {}
    labels: list[str | None] = []
    for previous, token in zip(["", *tokens], tokens):
        followed[previous] = token
        labels.append(None if token.isdigit() else followed.get(token, "unk"))
    return labels


def shift(tokens: Sequence[str]) -> list[str]:
    return [*tokens[1:], *tokens[:1]]


def swap_case(tokens: Sequence[str]) -> list[str]:
    return [token.swapcase() for token in tokens]


def rle(tokens: Sequence[str]) -> list[str]:
    return [part for token, run in groupby(tokens) for part in (token, str(len(list(run))))]


def rle_runs(tokens: Sequence[str]) -> list[str]:
    return [f"{token}{len(list(run))}" for token, run in groupby(tokens)]


def addition(tokens: Sequence[str]) -> list[str]:
    return list(str(sum(map(int, "".join(tokens).split("+")))))


def parity(tokens: Sequence[str]) -> str:
    return str(tokens.count("1") % 2)


def count(tokens: Sequence[str]) -> list[str]:
    first, last = map(int, tokens)
    return [str(number) for number in range(first, last + 1)]
