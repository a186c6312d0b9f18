"""Each rule is learned on short inputs, and must hold on long ones."""

from functools import cache
from itertools import accumulate, pairwise
from random import Random

import pytest

import tprog
from tprog.data.sources import SourceOptions, load_source
from tprog.progress import Monitor
from tprog.search.driver import search
from tprog.search.settings import SearchSettings
from tprog.search.solvers.machines.solver import MachineSolver

MOVES = [[1, 2], [3, 0], [4, 4], [0, 5], [2, 1], [5, 3]]


def text(numbers):
    return list(map(str, numbers))


def language(random, length):
    tokens, state = random.choices("ab", k=length), 0
    for token in tokens:
        state = MOVES[state][token == "b"]
    return tokens, "yes" if state in (1, 4, 5) else "no"


def long_language(random, length):
    """Without short strings, state merging has no evidence to start from."""
    return language(random, length + 14)


def saturating(random, length):
    steps = random.choices([-1, 1], k=length)
    levels = list(accumulate(steps, lambda level, step: min(3, max(0, level + step)), initial=0))[1:]
    return ["up" if step > 0 else "down" for step in steps], text(levels)


def spring(random, length):
    pushes, place, speed, places = random.choices(range(-5, 6), k=length), 0, 0, []
    for push in pushes:
        speed += push - place
        places.append(place := place + speed)
    return text(pushes), text(places)


def subtraction(random, length):
    small, large = sorted(random.randrange(10 ** random.randint(1, 1 + length // 2)) for _ in range(2))
    return list(f"{large}-{small}"), list(str(large - small))


def tripled(random, length):
    number = random.randrange(10**length)
    return list(str(number)), list(str(3 * number))


def sum_of_products(random, length):
    tokens = [random.choice("+*" if place % 2 else "0123456") for place in range(2 * length - 1)]
    return tokens, str(eval("".join(tokens)) % 7)


def bracketed(random, length):
    def part(size):
        if size <= 1:
            return random.choice(["", "", "-"]) + random.choice("012")
        left = random.randrange(1, size)
        return f"({part(left)}{random.choice('-*')}{part(size - left)})"

    return list(formula := part(length)), str(eval(formula) % 3)


def thirteens(random, length):
    number = random.randrange(10 ** (1 + length // 2))
    return list(str(number)), "no" if number % 13 else "yes"


def visits(random, length):
    tokens = random.choices(range(3), k=length)
    states = list(accumulate(tokens, lambda state, token: (2 * state + token) % 5, initial=0))[1:]
    return text(tokens), text(accumulate(int(state == 3) for state in states))


def rises(random, length):
    """Its machine reads a variable, as the tokens themselves are too many."""
    tokens = random.choices(range(300), k=length)
    steps = [1 if after > before else -1 for before, after in pairwise([300, *tokens])]
    return text(tokens), text(list(accumulate(steps, lambda level, step: min(3, max(0, level + step)), initial=0))[1:])


def rows_of(rule, count=1500):
    random = Random(0)
    return [rule(random, random.randint(1, 10)) for _ in range(count)]


def searched(rows, rounds=3, causal=False):
    """By the machines alone, with a turn in every round."""
    monitor, settings = Monitor(), SearchSettings(machine_rounds=tuple(range(1, rounds + 1)))
    monitor.report = lambda update: update.step >= rounds and monitor.interrupted.set()
    dataset = load_source(rows, SourceOptions(causal=causal)).dataset
    return search(dataset, monitor, seed=0, threads=1, settings=settings, solvers=[MachineSolver])


@cache
def found_for(rule):
    """A causal layout spares the last turn's rules the search among lists."""
    return searched(rows_of(rule), causal=rule in (rises, long_language)).best


@pytest.mark.parametrize(
    "rule",
    [language, long_language, saturating, spring, subtraction, tripled, sum_of_products, bracketed, visits, rises,
     thirteens],
)  # fmt: skip
@pytest.mark.slow
def test_a_rule_with_state_holds_on_longer_inputs(rule):
    program, random = found_for(rule), Random(1)
    for tokens, output in (rule(random, length) for length in range(1, 60)):
        assert program(tokens) == ([output] if isinstance(output, str) else output)


def walk(tokens):
    """A machine that no formula gives."""
    return list(accumulate(tokens, lambda state, token: MOVES[state][token % 2], initial=0))[1:]


def remainders(tokens):
    return list(accumulate(tokens, lambda state, token: (2 * state + token) % 5, initial=0))[1:]


MIXTURES = {
    "scan(sort(x), ...)": lambda x: walk(sorted(x)),
    "concat(reverse(x), scan(x, ...))": lambda x: x[::-1] + walk(x),
    "last(scan(unique(x), ((2 * state) + item) % 5))": lambda x: remainders(dict.fromkeys(x))[-1:],
    "sort(scan(x, ((2 * state) + item) % 5))": lambda x: sorted(remainders(x)),
}


@pytest.mark.slow
@pytest.mark.parametrize("rule", MIXTURES)
def test_a_machine_reads_any_list_and_any_list_reads_it(rule):
    def example(random, length):
        tokens = random.choices(range(5), k=length + 1)
        return text(tokens), text(MIXTURES[rule](tokens))

    found, random = searched(rows_of(example, 500), rounds=2), Random(1)
    assert found.exact and found.rule == rule
    assert all(found.best(tokens) == output for tokens, output in (example(random, length) for length in range(30)))


@pytest.mark.slow
@pytest.mark.parametrize("rule", [language, saturating])
def test_a_machine_bears_wrong_labels(rule):
    rows, spoiled = rows_of(rule, 800), {"yes": "no", "no": "yes"}
    for index in range(0, len(rows), 60):
        tokens, output = rows[index]
        rows[index] = tokens, spoiled[output] if rule is language else [*output[:-1], str(3 - int(output[-1]))]
    program, random = searched(rows, rounds=2, causal=True).best, Random(1)
    for tokens, output in (rule(random, length) for length in range(1, 60)):
        assert program(tokens) == ([output] if isinstance(output, str) else output)


def test_a_machine_is_minimal():
    (machine,) = (program := found_for(language)).scans
    assert len(machine.machine({"tokens": program.vocabulary, "positions": None})) == len(MOVES)


@pytest.mark.slow
def test_fixed_depth_wins_where_it_exists():
    result = tprog.learn(lambda tokens: list(accumulate(map(int, tokens))), examples=300)
    assert (result.metrics["scans"], result.metrics["exact"]) == (0, True)


@pytest.mark.slow
def test_scans_can_be_forbidden(monkeypatch):
    monkeypatch.setattr("tprog.learning.learners._MOST_SEARCH_SECONDS", 0.1)
    rows = [spring(Random(seed), 20) for seed in range(100)]
    assert [tprog.learn(rows, method="search", scan=scan).metrics["scans"] for scan in (True, False)] == [1, 0]
