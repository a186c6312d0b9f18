"""Rules over fields, arguments and characters are found from a few examples, and hold in every form on new ones."""

import re
from itertools import accumulate
from random import Random

import pytest

from tprog.data.examples import Dataset, Example, fit_layout, vocabulary_of
from tprog.emit import emit_python
from tprog.learning.searching import searched
from tprog.learning.settings import Settings
from tprog.progress import Monitor
from tprog.verification.forms import emitted_run

SEEN = ["ada", "quill", "mira", "oakes", "lev", "river", "blue", "kim", "oscar", "fig", "apple", "no", "umbrella"]
UNSEEN = ["éclair", "ωμέγα", "zz", "дом", "wyvern", "jo"]


def words(random, known):
    return " ".join(random.sample(known, random.randint(2, 4)))


def names(random, known):
    return " ".join(random.sample(known, 2)).title()


def numerals(random, known):
    return ",".join(
        str(random.randrange(10 ** random.randint(1, 3 if known is SEEN else 9))) for _ in range(random.randint(2, 4))
    )


def outcome_of(pairs, *, labelled=False, scan=True):
    examples = tuple(Example(tuple(tokens), tuple(output)) for tokens, output in pairs)
    layout = fit_layout(examples, labelled=labelled, causal=False, end_marker=False)
    vocabulary = vocabulary_of(token for example in examples for token in example.tokens)
    dataset = Dataset(examples, (), layout, vocabulary, max(len(example.tokens) for example in examples))
    monitor = Monitor()
    monitor.report = lambda update: update.step >= 2 and monitor.interrupted.set()
    return searched(dataset, monitor, Settings(scan=scan), 1)


def assert_agrees(program, pairs):
    emitted = emitted_run(emit_python(program).text)
    for tokens, output in pairs:
        assert program(list(tokens)) == emitted(list(tokens)) == list(output)


TEXTS = {
    "initials": (names, lambda text: "".join(word[0] + "." for word in text.split())),
    "the last word in capitals": (words, lambda text: text.split()[-1].upper()),
    "each word, turned by one": (words, lambda text: "-".join(word[1:] + word[0] for word in text.split())),
    "words by length": (words, lambda text: " ".join(sorted(text.split(), key=len))),
    "words in order": (words, lambda text: " ".join(sorted(text.split()))),
    "classes part fields": (
        lambda *drawing: words(*drawing).title().replace(" ", ""),
        lambda text: "_".join(re.sub(r"(.)", lambda c: " " * c[1].isupper() + c[1], text).lower().split()),
    ),
    "a sum of numerals": (numerals, lambda text: str(sum(map(int, text.split(","))))),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TEXTS)
def test_a_rule_on_text_holds_for_other_characters(name):
    (draw, rule), random = TEXTS[name], Random(0)
    program = outcome_of((text, rule(text)) for text in (draw(random, SEEN) for _ in range(7))).program
    assert_agrees(program, [(text, rule(text)) for text in (draw(random, UNSEEN) for _ in range(8))])


def arguments(random, rule, top):
    items, number = [random.randrange(-9, top) for _ in range(random.randint(4, 7))], random.randint(1, 4)
    return [*map(str, items), "|", str(number)], list(map(str, rule(items, number)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "spelled"),
    [
        (lambda items, n: sorted(items)[:n], "take(sort(x1), x2) where x1 = field(split(x, '|'), 1); x2 = field("),
        (lambda items, n: accumulate(items, lambda state, item: state // 2 + item), "scan("),
    ],
)
def test_arguments_are_numbers_of_any_size(rule, spelled):
    random = Random(0)
    outcome = outcome_of([arguments(random, rule, 60) for _ in range(5)])
    assert outcome.rule.startswith(spelled)
    assert_agrees(outcome.program, [arguments(random, rule, 10**9) for _ in range(8)])


@pytest.mark.slow
def test_a_numeral_may_have_more_digits_than_in_any_example():
    pairs = [(f"{a}*{b}", str(a * b)) for a, b in [(12, 3), (45, 7), (130, 2), (88, 9), (7, 6), (251, 4), (19, 5)]]
    assert_agrees(outcome_of(pairs).program, [("12*34", "408")])


@pytest.mark.slow
@pytest.mark.parametrize("pairs", [[(",", ",")], [("a,b", ""), ("c,,d", "")], [("  |  |", "|  |  ")]])
def test_fields_and_outputs_may_all_be_empty(pairs):
    assert_agrees(outcome_of(pairs).program, pairs)


@pytest.mark.slow
def test_scans_can_be_forbidden_on_a_few_examples():
    pairs = [(tokens, str(int(tokens[0]) * int(tokens[1]) * int(tokens[2]))) for tokens in ("235", "742", "369", "583")]
    pairs = [(tokens, [product]) for tokens, product in pairs]
    assert outcome_of(pairs).program.scans
    assert not outcome_of(pairs, scan=False).program.scans


@pytest.mark.slow
def test_what_can_be_written_can_be_recognised():
    def drawn(random, longest):
        first = random.choices("abcd", k=random.randint(2, longest))
        second = sorted(set(first))[::-1]
        changed = [*second[:-1], random.choice("abcd")] if random.random() < 0.6 else second
        return [*first, "#", *changed], ["yes" if changed == second else "no"]

    random = Random(0)
    program = outcome_of([drawn(random, 6) for _ in range(120)], labelled=True).program
    assert_agrees(program, [drawn(random, 20) for _ in range(30)])
