"""Python's numeric operators on expressions give what they give on numbers, or say what to write."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from tprog import TprogError, rasp
from tprog.emit import emit_python
from tprog.rasp import indices, tokens

NUMBERS = range(-12, 13)
WORKING = {
    "round": round,
    "round to tenths": lambda x: round(x, 1),
    "round to tens": lambda x: round(x * 20, -1),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "plus": operator.pos,
    "divmod": lambda x: divmod(x, 2)[0] - divmod(x, 2)[1],
    "reflected divmod": lambda x: divmod(7, x + 5)[1],
    "modular power": lambda x: pow(x // 1, 3, 5),
    "NumPy's factor": lambda x: np.int64(2) * (x // 1),
    **{f"power {n}": lambda x, n=n: (x + Fraction(1, 8)) ** n for n in (-2, 0, 1, 2, 5)},
    "whole float power": lambda x: (x // 1) ** 2.0,
    "power of a constant": lambda x: 2 ** (x // 1),
    "power of itself": lambda x: (x // 1) ** abs(x // 1),
}


@pytest.mark.parametrize("function", WORKING.values(), ids=WORKING)
def test_an_operator_agrees_with_python_in_every_form(function):
    expected = [function(Fraction(number, 4)) for number in NUMBERS]
    expression, namespace = function(tokens / 4), {"__name__": "program"}
    assert expression(NUMBERS) == expected
    program = rasp.to_program(expression, vocabulary=NUMBERS)
    exec(emit_python(program).text, namespace)
    assert program(NUMBERS) == namespace["run"](NUMBERS) == [str(Fraction(value)) for value in expected]


def test_rounding_and_whole_powers_need_no_bounds():
    assert rasp.to_program(round(indices / 3))("a b c d") == ["0", "0", "1", "1"]
    assert rasp.to_program(indices**2)("a b c d") == ["0", "1", "4", "9"]


def test_a_power_without_a_real_value_is_none():
    assert (tokens**0.5)([4, -4]) == [2, None]
    assert (tokens**-1)([0, 2]) == [None, Fraction(1, 2)]
    assert ((1 / tokens) ** 0)([0, 2]) == [None, 1]


@pytest.mark.parametrize(
    ("mistake", "spelling"),
    [
        (lambda: indices ^ 1, "a != b"),
        (lambda: 1 << indices, "2**b"),
        (lambda: indices >> 1, "2**b"),
        (lambda: indices @ indices, "aggregate_sum"),
        (lambda: int(indices), "x // 1"),
        (lambda: math.sqrt(indices), "x.map(math.sqrt)"),
        (lambda: "abc"[indices], "table("),
        (lambda: len(tokens), "length"),
        (lambda: tokens[0], "select(indices"),
        (lambda: sum(indices), "aggregate_sum"),
        (lambda: rasp.select_all + 1, "selector_width"),
    ],
)
def test_any_other_gives_the_rasp_spelling(mistake, spelling):
    with pytest.raises(TprogError) as error:
        mistake()
    assert spelling in str(error.value)
