"""The built-in tasks: their symbols, how their inputs are drawn, and their published sizes."""

import itertools
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from tprog.data import answers

Symbols = Sequence[str]
Draw = Callable[[Random, Symbols, int], Sequence[str]]


def numerals(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def letters(count: int) -> list[str]:
    """a, b, …, z, aa, ab, …"""
    words = (word for size in itertools.count(1) for word in itertools.product(string.ascii_lowercase, repeat=size))
    return ["".join(word) for word in itertools.islice(words, count)]


def draw_uniformly(random: Random, symbols: Symbols, length: int) -> list[str]:
    return random.choices(symbols, k=length)


def draw_runs(random: Random, symbols: Symbols, length: int) -> list[str]:
    """Runs of equal symbols. How many there are, and where they end, are both uniform."""
    cuts = sorted(random.sample(range(1, length), random.randrange(length)))
    tokens: list[str] = []
    for end in [*cuts, length]:
        others = [symbol for symbol in symbols if symbol not in tokens[-1:]] or symbols
        tokens += [random.choice(others)] * (end - len(tokens))
    return tokens


def draw_brackets(random: Random, symbols: Symbols, length: int, *, filling: bool = False) -> list[str]:
    """Half are uniform; half start with a balanced string, grown by appending a pair or wrapping in one.

    That string has any number of pairs, or if it is `filling`, enough for the whole length.
    """
    tokens: list[str] = []
    if random.random() < 0.5:
        for _ in range((length + 1) // 2 if filling else random.randint(1, (length + 1) // 2)):
            opening = random.choice(symbols[::2])
            closing = answers.BRACKETS[opening]
            tokens = [*tokens, opening, closing] if random.random() < 0.5 else [opening, *tokens, closing]
    return (tokens + random.choices(symbols, k=length))[:length]


def draw_pairs(random: Random, symbols: Symbols, length: int) -> list[str]:
    """Letters, each always followed by the same number; half start with a stray number."""
    keys, numbers = symbols[: len(symbols) // 2], symbols[len(symbols) // 2 :]
    partner = {key: random.choice(numbers) for key in keys}
    tokens = [random.choice(numbers)] if random.random() < 0.5 else []
    for key in random.choices(keys, k=length):
        tokens += [key, partner[key]]
    return tokens[:length]


def is_paired(tokens: Sequence[str]) -> bool:
    """Whether `draw_pairs` could have drawn these tokens."""
    partner: dict[str, str] = {}
    return all(
        first.isdigit() != second.isdigit() and (first.isdigit() or partner.setdefault(first, second) == second)
        for first, second in itertools.pairwise(tokens)
    )


def draw_sum(random: Random, symbols: Symbols, length: int) -> list[str]:
    """Two numerals around a plus sign. Half are rich in nines, across which a carry travels."""
    first = random.randint(1, max(1, length - 2))
    digits = string.digits + "9" * random.choice([0, 10])
    left, right = ("".join(random.choices(digits, k=size)) for size in (first, max(1, length - 1 - first)))
    return [*(re.sub("^0(?=.)", "1", left)), "+", *re.sub("^0(?=.)", "1", right)]


def is_sum(tokens: Sequence[str]) -> bool:
    return re.fullmatch(r"(0|[1-9]\d*)\+(0|[1-9]\d*)", "".join(tokens)) is not None


def draw_range(random: Random, symbols: Symbols, length: int) -> list[str]:
    """The first and the last of so many numbers. Only the first need be among the symbols."""
    return [first := random.choice(symbols), str(int(first) + length - 1)]


def is_range(tokens: Sequence[str]) -> bool:
    return len(tokens) == 2 and int(tokens[0]) <= int(tokens[1])


@dataclass(frozen=True)
class Task:
    """A function to learn, and its inputs. The sizes are the paper's |V| and N, which count padding and the marks."""

    name: str
    summary: str
    example: str
    answer: Callable[[Sequence[str]], Sequence[str | None] | str]  # a single string is the sequence's label
    symbols: Callable[[int], list[str]] = numerals
    draw: Draw = draw_uniformly
    well_formed: Callable[[Sequence[str]], bool] = lambda tokens: True
    vocab_size: int = 8
    max_length: int = 8
    end_marker: bool = False
    causal: bool = False
    generates: bool = False
    full_length: bool = False  # every example has the most tokens allowed
    is_listed: bool = True  # where few inputs exist, they are the well-formed strings of its symbols
    published_draw: Draw | None = None  # where the authors' script differs
    published_note: str = ""  # how it differs
    published_epochs: int | None = None


def _dyck(name: str, brackets: str) -> Task:
    summary = f"per prefix over {brackets}: T balanced, P can still be, F cannot"
    return Task(
        name, summary, "( ) ) (", answers.dyck, lambda _: list(brackets), draw_brackets,
        vocab_size=len(brackets) + 2, max_length=16, causal=True, full_length=True,
        published_draw=partial(draw_brackets, filling=True),
        published_note="As in the authors' script, each balanced input has enough pairs to fill it.",
    )  # fmt: skip


_INDUCTION = Task(
    "induction", "the number that followed this letter before", "a 1 b 2 b 2 a", answers.induction,
    lambda count: letters(count // 2) + numerals(count // 2), draw_pairs, is_paired,
    vocab_size=10, max_length=10, causal=True, full_length=True, published_epochs=500,
)  # fmt: skip


_RLE_RUNS = Task(
    "rle-runs", "each run as one token", "a a a b c c", answers.rle_runs, letters, draw_runs,
    published_draw=draw_uniformly, published_note="As in the reproduction's script, tokens are drawn uniformly.",
)  # fmt: skip
_ADDITION = Task(
    "addition", "the sum of two decimal numerals", "4 7 + 3 8 5", answers.addition,
    lambda _: [*string.digits, "+"], draw_sum, is_sum, vocab_size=13, max_length=14,
)  # fmt: skip
_PARITY = Task(
    "parity", "one label: 1 if the number of ones is odd", "1 0 1 1", answers.parity, lambda _: ["0", "1"],
    vocab_size=4, max_length=16,
)  # fmt: skip
_COUNT = Task(
    "count", "generated: the numbers from the first to the last", "3 6", answers.count, numerals, draw_range, is_range,
    vocab_size=32, max_length=16, generates=True,
)  # fmt: skip


def _both_cases(count: int) -> list[str]:
    return [cased for letter in letters(count // 2) for cased in (letter, letter.upper())]


TASKS = {
    task.name: task
    for task in (
        Task("reverse", "the tokens in reverse order", "0 1 1 3", answers.reverse, end_marker=True),
        Task("hist", "how often each token occurs", "0 1 0", answers.hist),
        Task("double-hist", "how many symbols occur as often as this one", "0 1 1 2", answers.double_hist),
        Task("sort", "the tokens in rising order", "2 4 1", answers.sort, end_marker=True),
        Task("most-freq", "the distinct symbols, commonest first", "0 1 1 2", answers.most_freq),
        _dyck("dyck1", "()"),
        _dyck("dyck2", "(){}"),
        _INDUCTION,
        Task("shift", "the first token moved to the end", "a b c d", answers.shift, letters),
        Task("swap-case", "each letter in its other case", "a B c", answers.swap_case, _both_cases),
        Task("rle", "each run as its symbol and its length", "a a a b c c", answers.rle, letters, draw_runs),
        _RLE_RUNS,
        _ADDITION,
        _PARITY,
        _COUNT,
    )
}


def tasks() -> list[dict[str, Any]]:
    """List the built-in tasks, whose names `learn`, `evaluate` and `baseline` take as a source.

    Returns:
        For each task its `name`, a `summary`, an example `input` and `output`, the published `vocab_size` and
        `max_length`, and whether it is `causal` and `generates`.

    Example:
        >>> [task["name"] for task in tprog.tasks()[:3]]
        ['reverse', 'hist', 'double-hist']
    """
    return [
        {
            "name": task.name,
            "summary": task.summary,
            "input": task.example.split(),
            "output": list(task.answer(task.example.split())),
            "vocab_size": task.vocab_size,
            "max_length": task.max_length,
            "causal": task.causal or task.generates,
            "generates": task.generates,
        }
        for task in TASKS.values()
    ]
