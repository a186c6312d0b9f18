"""Rules that nest several operations are found from a handful of examples, and hold for new tokens and lengths."""

from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from random import Random

import pytest

from tprog.data.examples import Dataset, Example, fit_layout, vocabulary_of
from tprog.progress import Monitor
from tprog.search.driver import search


def spelled(items):
    return tuple(map(str, items))


def runs(x):
    return [list(run) for _, run in groupby(x)]


def typed(x):
    kept = []
    for item in x:
        kept = kept[:-1] if item == 0 else [*kept, item]
    return kept


def drawn(random, count, top, longest):
    return [[random.randrange(top) for _ in range(random.randint(4, longest))] for _ in range(count)]


def found_for(rule, top, count=10, rounds=2, threads=1):
    examples = tuple(Example(spelled(x), spelled(rule(x))) for x in drawn(Random(0), count, top, 9))
    layout = fit_layout(examples, labelled=False, causal=False, end_marker=False)
    dataset = Dataset(examples, (), layout, vocabulary_of(token for e in examples for token in e.tokens), 9)
    monitor = Monitor()
    monitor.report = lambda update: update.step >= rounds and monitor.interrupted.set()
    return search(dataset, monitor, seed=0, threads=threads)


RULES = {
    "filter, reverse, add": (lambda x: [n + 1 for n in x if n % 2][::-1], 50),
    "sort, drop, append": (lambda x: [*sorted(x)[1:], 77], 50),
    "insert": (lambda x: [*x[:2], 42, *x[2:]], 50),
    "a line": (lambda x: [7 * n + 13 for n in x], 50),
    "a threshold that no leaf is": (lambda x: [n for n in x if n >= 20], 40),
    "a condition on the whole list": (lambda x: x[1:] if x[0] < x[-1] else x[::-1], 50),
    "separators": (lambda x: [item for n in x[::-1] for item in (-1, n)][1:], 50),
    "repeat by value": (lambda x: [n for n in x[1:] for _ in range(n)], 4),
    "lengths of runs": (lambda x: [len(run) for run in runs(x)], 2),
    "a sliding window": (lambda x: [a * b for a, b in pairwise(x)], 10),
    "a running sum of distinct items": (lambda x: list(accumulate(dict.fromkeys(x))), 6),
    "sorted by a key": (lambda x: sorted(x, key=lambda n: n % 3), 50),
    "a stack": (typed, 4),
    "an index from the input": (lambda x: [x[x[0] % 4]], 50),
}


@pytest.mark.parametrize("name", RULES)
@pytest.mark.slow
def test_nested_rules(name):
    rule, top = RULES[name]
    program = replace(found_for(rule, top).best, vocabulary=None)
    fresh = drawn(Random(1), 40, top + top // 2, 20)
    assert [program(x) for x in fresh] == [list(spelled(rule(x))) for x in fresh]


@pytest.mark.slow
def test_a_seed_repeats_its_term_on_any_number_of_threads():
    rule, top = RULES["a condition on the whole list"]
    assert found_for(rule, top, threads=1) == found_for(rule, top, threads=3)
