"""What is learned from numerals that are no small integers, and from outputs whose length the tokens decide."""

from random import Random

import pytest

import tprog
from tprog.emit import emit_python
from tprog.verification.forms import emitted_run

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The program was")]


def learned(rule, inputs):
    program = tprog.learn([(tokens, rule(tokens)) for tokens in inputs], method="search").program
    return program, emitted_run(emit_python(program).text)


def by_value(tokens):
    return sorted(tokens, key=float)


@pytest.mark.parametrize(
    ("inputs", "tokens"),
    [
        ("3.5 1.2 2.8, 12.5 10.5, 9.5 4.4 7.1", "9.5 10.5 3.5"),
        ("07 12 03, 25 09, 30 01 18 05, 11 02 20", "12 09 25"),
        ("3 -1.5 2.5, 10 9.5 -20 0, 7 0.5 1e1 4, 2.5 2", "10.0 9 -3 -2.5"),
    ],
)
def test_numerals_are_sorted_by_value_in_two_operations(inputs, tokens):
    forms = learned(by_value, [row.split() for row in inputs.split(",")])
    assert len(forms[0].operations) == 2
    assert [form(tokens) for form in forms] == [by_value(tokens.split())] * 2


def test_numerals_of_mixed_spelling_are_ranked():
    random = Random(0)
    inputs = [random.choices(["0.5", "1", "1.5", "2", "03", "10"], k=random.randint(2, 6)) for _ in range(20)]
    program, _ = learned(lambda row: [str(sum(float(t) < float(own) for t in row)) for own in row], inputs)
    assert program("10 0.5 03 2") == ["3", "0", "2", "1"]


def test_an_output_is_whole_or_refused():
    random = Random(0)
    inputs = [random.choices("1234", k=random.randint(2, 8)) for _ in range(20)]
    inputs.append(["1", "1", "2", "40", "1", "1", "1", "1"])
    for form in learned(lambda row: [token for token in row for _ in range(int(token))], inputs):
        assert form(["40"] * 8) == ["40"] * 320
        with pytest.raises((tprog.TprogError, ValueError), match="has room for"):
            form(["500"] * 8)


def test_arithmetic_is_learned_though_some_results_are_large():
    random = Random(0)
    inputs = [[str(random.randrange(200)) for _ in range(random.randint(2, 4))] for _ in range(60)]
    program, _ = learned(lambda row: [str(int(token) ** 2) for token in row], inputs)
    assert program("1000 7") == ["1000000", "49"]
