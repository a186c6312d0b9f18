"""Formal languages: a formula means the same as bits, as a program and as a regular expression, and is learned."""

import re
from random import Random

import numpy as np
import pytest

from tprog.data.sources import SourceOptions, load_source
from tprog.progress import Monitor
from tprog.search.codes import END, START
from tprog.search.driver import StopReason, search
from tprog.search.examples.corpus import Corpus
from tprog.search.language.arithmetic import AND, OR
from tprog.search.solvers.patterns import climbing
from tprog.search.solvers.patterns.formulas import Literal, as_term
from tprog.search.solvers.patterns.solver import PatternSolver
from tprog.search.solvers.patterns.strings import Strings


def holds(formula, skipped, text):
    if not isinstance(formula, Literal):
        return (all if formula[0] is AND else any)(holds(side, skipped, text) for side in formula[1:])
    tier = "".join(letter for letter in f"^{text}$" if letter in formula.pattern or letter not in skipped)
    backward = ".*".join(map(re.escape, formula.pattern[::-1].split("~")))
    count = len(re.findall(f"(?={backward})", tier[::-1]))
    return (count % formula.modulus == formula.times if formula.modulus else count >= formula.times) != formula.negated


@pytest.mark.parametrize("longest", [9, 70])
@pytest.mark.parametrize("skipped", ["", "c", "abc"])
def test_a_formula_means_the_same_in_every_form(skipped, longest):
    random, skipped = Random(0), frozenset(skipped)
    texts = sorted({"".join(random.choices("abc", k=random.randint(1, longest))) for _ in range(40)})
    rows = [(list(text), str(index % 2)) for index, text in enumerate(texts)]
    corpus = Corpus(load_source(rows, SourceOptions()).dataset, np.random.default_rng(0))
    codes = {letter: corpus.codebook.token_code(letter) for letter in "abc"} | {"^": START, "$": END}
    strings = Strings(corpus, corpus.train, codes, np.random.default_rng(0))
    examples = [corpus.examples[index] for index in corpus.train]
    for formula in [
        *map(Literal, ["^ab", "ba$", "^a~b$", "a~a~b", "ab~ba"]),
        (OR, Literal("aa", 2), (AND, Literal("a~b", 1, 3), Literal("^c", negated=True))),
    ]:
        expected = [holds(formula, skipped, "".join(example.tokens)) for example in examples]
        program, wrong = corpus.program(as_term(formula, skipped, codes)), strings.wrong(formula, skipped)
        assert [
            slots[-1] == "1" for slots in program.output_slots([example.tokens for example in examples])
        ] == expected
        assert [bool(wrong >> index & 1) != (each.output[-1] == "1") for index, each in enumerate(examples)] == expected


@pytest.fixture
def learned(monkeypatch):
    monkeypatch.setattr(climbing, "_PATIENCE", 0.04)

    def learn(rows):
        monitor, dataset = Monitor(), load_source(rows, SourceOptions()).dataset
        monitor.start(None, 10)
        return search(dataset, monitor, seed=0, threads=1, solvers=[PatternSolver])

    return learn


def drawn(random, alphabet="abcd"):
    return "".join(random.choices(alphabet, k=random.randint(6, 12)))


@pytest.mark.slow
def test_a_substring_on_a_tier_is_learned(learned):
    texts = map(drawn, [Random(0)] * 400)
    found = learned([(list(text), "yes" if "aba" in text.replace("d", "") else "no") for text in texts])
    assert found.rule == "'yes' if contains(only(x, 'a', 'b', 'c'), 'a', 'b', 'a') else 'no'"


@pytest.mark.slow
def test_all_that_the_members_share_is_learned_though_a_part_would_fit(learned):
    texts = map(drawn, [Random(0)] * 300, ["abcdefghijklmnop"] * 300)
    found = learned([(list("abbaab" * (index % 2) + text)[:12], str(index % 2)) for index, text in enumerate(texts)])
    assert found.rule == "contains(x, START, 'a', 'b', 'b', 'a', 'a', 'b')"


@pytest.mark.slow
def test_wrong_labels_are_listed_and_not_learned(learned):
    texts = list(map(drawn, [Random(0)] * 500))
    found = learned([(list(text), str(int(("ab" in text) == bool(index % 60)))) for index, text in enumerate(texts)])
    assert (found.rule, found.stop_reason) == ("contains(x, 'a', 'b')", StopReason.NOISE)
    assert {"".join(example.tokens) for example in found.disagreeing} <= set(texts[::60])
