"""Tasks beyond the built-in ones, in two sets that were fixed before any of them was run.

Within each kind, every third task is held out. The search was tuned on `TUNING` and on the built-in tasks only.
"""

import operator
from collections import Counter
from itertools import accumulate, groupby, pairwise
from random import Random

from tprog.data.answers import dyck
from tprog.data.tasks import Task, draw_brackets, draw_runs, letters, numerals

VOWELS = set("aeiou")
SECRET = {symbol: rank for rank, symbol in enumerate(Random(7).sample(letters(26), 26))}
"""An order of the letters that only the examples reveal."""


def task(name, summary, answer, symbols=letters, **options):
    """`answer` may return anything that prints as the wanted tokens: a list of them, or one label."""

    def spelled(tokens):
        result = answer(list(tokens))
        return [str(token) for token in result] if isinstance(result, list) else str(result)

    return Task(name, summary, "", spelled, symbols, **options)


def on_numbers(name, summary, answer, symbols=numerals, **options):
    return task(name, summary, lambda tokens: answer([int(token) for token in tokens]), symbols, **options)


def only(symbols):
    return lambda count: list(symbols)


def at_each(function):
    return lambda x: [function(x, i) for i in range(len(x))]


def yes(condition):
    return "yes" if condition else "no"


def draw_palindromes(random, symbols, length):
    """Half are palindromes, and half have one token redrawn."""
    half = random.choices(symbols, k=(length + 1) // 2)
    tokens = half + half[: length // 2][::-1]
    if random.random() < 0.5:
        tokens[random.randrange(length)] = random.choice(symbols)
    return tokens


def draw_nearly_sorted(random, symbols, length):
    tokens = sorted(random.choices(symbols, k=length), key=int)
    if random.random() < 0.6:
        tokens[random.randrange(length)] = random.choice(symbols)
    return tokens


def draw_counted(random, symbols, length):
    """Letters, each followed by 1, 2 or 3."""
    return [random.choice("123" if i % 2 else symbols[3:]) for i in range(length)]


def reverse_words(x):
    return [token for gap, run in groupby(x, "_".__eq__) for token in list(run)[::-1]]


def increment(bits):
    return list(format((int("".join(bits), 2) + 1) % 2 ** len(bits), f"0{len(bits)}b"))


def depths(x):
    return list(accumulate({"(": 1, ")": -1}.get(token, 0) for token in x))


def since_same(x, i):
    return x[:i][::-1].index(x[i]) + 1 if x[i] in x[:i] else 0


def run_so_far(x, i):
    return len(list(next(groupby(x[: i + 1][::-1]))[1]))


TAGGING = [
    task("first-seen", "whether a token is new", at_each(lambda x, i: "old" if x[i] in x[:i] else "new")),
    task("two-back", "the token two places back", at_each(lambda x, i: x[i - 2] if i > 1 else "none")),
    task("same-as-last", "whether a token equals the last", at_each(lambda x, i: yes(x[i] == x[-1]))),
    task(
        "in-quotes",
        "inside or outside quotes",
        at_each(lambda x, i: "Q" if x[i] == "'" else "IO"[1 - x[:i].count("'") % 2]),
        only("'abc"),
    ),
    task("last-vowel", "the latest vowel", at_each(lambda x, i: ["-", *(t for t in x[: i + 1] if t in VOWELS)][-1])),
    task(
        "run-tags",
        "begin, middle, end or single",
        at_each(lambda x, i: "SBEM"[(x[i + 1 : i + 2] == [x[i]]) + 2 * (i > 0 and x[i - 1] == x[i])]),
        draw=draw_runs,
    ),
    on_numbers(
        "peaks", "above both neighbours", at_each(lambda x, i: yes(0 < i < len(x) - 1 and x[i - 1] < x[i] > x[i + 1]))
    ),
    task(
        "pattern", "the end of a b c", at_each(lambda x, i: int(x[max(0, i - 2) : i + 1] == list("abc"))), only("abcd")
    ),
    task(
        "mask-after-vowel", "hide what follows a vowel", at_each(lambda x, i: "*" if i and x[i - 1] in VOWELS else x[i])
    ),
    task(
        "secret-rise",
        "above the one before, in a secret order",
        at_each(lambda x, i: yes(i and SECRET[x[i]] > SECRET[x[i - 1]])),
    ),
    task("mask-singles", "hide tokens that occur once", at_each(lambda x, i: x[i] if x.count(x[i]) > 1 else "_")),
    on_numbers(
        "next-greater", "the next greater number", at_each(lambda x, i: next((t for t in x[i:] if t > x[i]), -1))
    ),
]
FILTERING = [
    task("distinct", "first occurrences", lambda x: list(dict.fromkeys(x))),
    task("drop-vowels", "the consonants", lambda x: [t for t in x if t not in VOWELS]),
    task("collapse", "one token for each run", lambda x: [t for t, _ in groupby(x)], draw=draw_runs),
    task("every-other", "the tokens at odd places", lambda x: x[::2]),
    on_numbers("above-first", "the numbers above the first", lambda x: [t for t in x if t > x[0]]),
    on_numbers(
        "records", "the numbers above all before", lambda x: [t for i, t in enumerate(x) if t > max([-1, *x[:i]])]
    ),
    task("second-half", "the second half", lambda x: x[len(x) // 2 :]),
    on_numbers("halve-evens", "the even numbers, halved", lambda x: [t // 2 for t in x if t % 2 == 0]),
    task("until-stop", "the tokens before the first a", lambda x: x[: [*x, "a"].index("a")]),
]
REORDERING = [
    task("swap-pairs", "neighbours swapped", at_each(lambda x, i: x[min(i ^ 1, len(x) - 1)])),
    task("secret-sort", "sorted in a secret order", lambda x: sorted(x, key=SECRET.get)),
    task("rotate-right", "the last two moved to the front", lambda x: x[-2:] + x[:-2]),
    task("vowels-first", "vowels, then consonants", lambda x: sorted(x, key=lambda t: t not in VOWELS)),
    task("sort-by-count", "commonest first, ties alphabetical", lambda x: sorted(x, key=lambda t: (-x.count(t), t))),
    on_numbers("distinct-falling", "distinct numbers, largest first", lambda x: sorted(set(x), reverse=True)),
    task("reverse-words", "each word reversed in place", reverse_words, only("_abcd")),
    task("swap-halves", "the second half first", lambda x: x[len(x) // 2 :] + x[: len(x) // 2]),
    task("unzip", "odd places, then even places", lambda x: x[::2] + x[1::2]),
    task("reverse-cipher", "reversed, each letter replaced", lambda x: [chr(65 + SECRET[t]) for t in x[::-1]]),
    task("swap-ends", "first and last exchanged", lambda x: x[-1:] + x[1:-1] + x[:1] if len(x) > 1 else x),
    task("group", "equal tokens gathered at the first", lambda x: sorted(x, key=x.index)),
]
OTHER_LENGTHS = [
    task("stutter", "each token twice", lambda x: [t for t in x for _ in range(2)]),
    task("mirror", "the input, then its reverse", lambda x: x + x[::-1]),
    task("commas", "commas between the tokens", lambda x: [t for token in x for t in (",", token)][1:]),
    task(
        "decode-runs",
        "each letter as often as its number says",
        lambda x: [t for t, n in zip(x[::2], x[1::2]) for _ in range(int(n))],
        only("123abcde"),
        draw=draw_counted,
    ),
    task("tally", "each distinct symbol and its count", lambda x: [t for pair in Counter(x).items() for t in pair]),
    task("double-vowels", "vowels twice", lambda x: [t for t in x for _ in range(1 + (t in VOWELS))]),
]
RUNNING = [
    on_numbers("running-sum", "prefix sums", lambda x: list(accumulate(x)), causal=True),
    on_numbers("running-max", "the largest so far", lambda x: list(accumulate(x, max))),
    task("distinct-so-far", "how many symbols so far", at_each(lambda x, i: len(set(x[: i + 1]))), causal=True),
    task("depth", "bracket depth", depths, only("()abcd")),
    task("since-same", "the distance to the same token", at_each(since_same)),
    task(
        "vowel-parity",
        "an odd number of vowels so far",
        at_each(lambda x, i: "odd" if sum(t in VOWELS for t in x[: i + 1]) % 2 else "even"),
    ),
    task("secret-max", "the largest so far, in a secret order", at_each(lambda x, i: max(x[: i + 1], key=SECRET.get))),
    on_numbers(
        "floored-counter",
        "a sum of steps that never falls below 0",
        lambda x: list(accumulate(x, lambda total, step: max(0, total + step), initial=0))[1:],
        only(["-1", "0", "1"]),
    ),
    task("run-so-far", "the length of the current run", at_each(run_so_far), draw=draw_runs, causal=True),
]
ARITHMETIC = [
    on_numbers("sum-mod-7", "prefix sums modulo 7", lambda x: [total % 7 for total in accumulate(x)]),
    on_numbers("window-sum", "the sum of the last three", at_each(lambda x, i: sum(x[max(0, i - 2) : i + 1]))),
    on_numbers("minus-min", "each number less the smallest", lambda x: [t - min(x) for t in x]),
    on_numbers("affine", "3x + position", at_each(lambda x, i: 3 * x[i] + i)),
    task("increment", "a binary number plus one", increment, only("01")),
    on_numbers("gaps", "absolute differences of neighbours", lambda x: [abs(a - b) for a, b in pairwise(x)]),
    on_numbers("above-mean", "above the mean", lambda x: [yes(t * len(x) > sum(x)) for t in x]),
    on_numbers("argsort", "the places of the sorted numbers", lambda x: sorted(range(len(x)), key=x.__getitem__)),
    on_numbers(
        "alternating-sum",
        "prefix sums with alternating signs",
        lambda x: list(accumulate(map(operator.mul, x, [1, -1] * len(x)))),
    ),
]
ONE_LABEL = [
    task("palindrome", "reads the same backwards", lambda x: yes(x == x[::-1]), only("abcd"), draw=draw_palindromes),
    task("mode", "the commonest token, the first of equals", lambda x: Counter(x).most_common(1)[0][0]),
    task("count-distinct", "how many symbols", lambda x: len(set(x))),
    task(
        "more-vowels",
        "vowels are at least half",
        lambda x: yes(2 * sum(t in VOWELS for t in x) >= len(x)),
        only("aeioubcdfg"),
    ),
    task("balanced", "balanced brackets", lambda x: yes(dyck(x)[-1] == "T"), only("()"), draw=draw_brackets),
    on_numbers("is-sorted", "never falls", lambda x: yes(x == sorted(x)), draw=draw_nearly_sorted),
    on_numbers("median", "the lower median", lambda x: sorted(x)[(len(x) - 1) // 2]),
    task(
        "longest-run",
        "the longest run's length",
        lambda x: max(len(list(run)) for _, run in groupby(x)),
        draw=draw_runs,
    ),
    on_numbers("range", "largest less smallest", lambda x: max(x) - min(x)),
    task("parity", "an odd number of ones", lambda x: yes(x.count("1") % 2), only("01")),
    task(
        "recall",
        "what followed the last token's first occurrence",
        lambda x: [*x, "none"][x.index(x[-1]) + 1],
        only("abcdef"),
    ),
    task(
        "a-before-b", "some a comes before some b", lambda x: yes("a" in x and "b" in x[x.index("a") :]), only("abcdef")
    ),
]

_KINDS = (TAGGING, FILTERING, REORDERING, OTHER_LENGTHS, RUNNING, ARITHMETIC, ONE_LABEL)
TUNING = {task.name: task for kind in _KINDS for place, task in enumerate(kind) if place % 3 != 2}
HELD_OUT = {task.name: task for kind in _KINDS for task in kind[2::3]}
