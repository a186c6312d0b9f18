"""One spelling for each outside value, and one order of numerals."""

from fractions import Fraction

import numpy as np
import pytest

from tprog import TprogError, rasp
from tprog.compiler.weights import compile_weights
from tprog.data.examples import Example
from tprog.data.metrics import overall_metrics, score
from tprog.emit import emit_python
from tprog.program import Layout
from tprog.program.values import token_of
from tprog.store.migrations import as_first_stored
from tprog.store.program_json import from_json, to_json
from tprog.transformer.model import CompiledModel
from tprog.verification.forms import emitted_run


def test_outside_values_have_one_spelling():
    items = [True, np.False_, np.int64(12), 9.0, np.float32(0.5), Fraction(1, 3), np.str_("1.10"), "007"]
    assert list(map(token_of, items)) == ["true", "false", "12", "9.0", "0.5", "1/3", "1.10", "007"]
    with pytest.raises(TprogError, match="not a token"):
        token_of(np.ones(2))


@pytest.mark.parametrize(
    ("given", "wanted", "is_right"),
    [
        ("True", True, True),
        ("false", "False", True),
        ("1", 1.0, True),
        ("1/3", 1 / 3, True),
        ("1/3", np.float32(1 / 3), True),
        ("3/10", 0.1 + 0.2, True),
        ("0", -0.0, True),
        ("True", False, False),
        ("1/3", 0.33, False),
        ("1.1", "1.10", False),
        ("7", "007", False),
        ("1/2", "0.5", False),  # copied from the input, which is text
        ("1", float("inf"), False),
        ("1", float("nan"), False),
    ],
)
def test_outputs_are_compared_by_what_they_mean(given, wanted, is_right):
    found = score([[given]], [Example(("1", "1/2"), (token_of(wanted),))])
    assert (found.exact, found.tokens_right) == (is_right, is_right)


def test_a_confusion_matrix_has_each_truth_value_once():
    examples = [Example(("a",), (label,)) for label in ("true", "false", "false")]
    metrics = overall_metrics([["True"], ["True"], ["False"]], examples, Layout("last"))
    assert metrics["confusion"] == {"labels": ["false", "true"], "counts": [[1, 1], [0, 1]]}


SORT = rasp.to_program(rasp.library.sort())


def forms(program):
    return program, emitted_run(emit_python(program).text)


@pytest.mark.parametrize(
    "ordered",
    [
        "3.5 9.5 10.5",
        "-10.5 -2 -1.5 .5 1/2 2/3 9 9.0 1e1 10.0e1",
        "9000000000000000000 10000000000000000000",
        "-10000000000000000000 -9000000000000000000 0",
        "+5 +10",
        "03 09 12 25",
        "B a ab b",
    ],
)
def test_every_form_orders_numerals_by_value(ordered):
    tokens = ordered.split()
    closed = rasp.to_program(rasp.library.sort(), vocabulary=tokens, max_length=len(tokens))
    for form in (*forms(SORT), CompiledModel.from_tensors(*compile_weights(closed))):
        assert form(tokens[::-1]) == tokens


def test_numerals_are_ordered_on_long_inputs_too():
    tokens = [f"{number / 4}" for number in range(-200, 200)]
    assert SORT(tokens[::-1]) == tokens


def test_a_test_takes_a_numeral_for_its_value():
    above = rasp.number(rasp.tokens > 5) + rasp.number(rasp.tokens >= rasp.indices + 4)
    closed = rasp.to_program(above, vocabulary="4.0 5.0 5.5 10.5", max_length=4)
    for form in (*forms(rasp.to_program(above)), CompiledModel.from_tensors(*compile_weights(closed))):
        assert form("4.0 5.0 5.5 10.5") == ["1", "1", "1", "2"]


@pytest.mark.parametrize("tokens", ["3 a", "9.5 1,000", "a 07"])
def test_numbers_are_not_ordered_against_words(tokens):
    for form in forms(SORT):
        with pytest.raises((TprogError, ValueError), match="not numbers and others"):
            form(tokens)


@pytest.mark.parametrize(
    ("expression", "tokens", "output"),
    [
        (rasp.library.sort(), "9.5 10.5 3.5", "10.5 3.5 9.5"),
        (rasp.library.sort(), "9 10 3", "3 9 10"),
        (rasp.library.sort(), "a 9.5 10.5", "10.5 9.5 a"),
        (rasp.aggregate_max(rasp.select_all, rasp.tokens), "9.5 10.5", "9.5 9.5"),
        (rasp.minimum(rasp.tokens, "2.5"), "10.5 3.5 a", "10.5 2.5 2.5"),
        (rasp.number(rasp.tokens > 5), "10 3", "1 0"),
    ],
)
def test_a_program_of_version_2_keeps_its_order(expression, tokens, output):
    written = rasp.to_program(expression)
    stored = from_json(to_json(written).replace('"version": 3', '"version": 2'))
    for form in (*forms(stored), from_json(to_json(stored))):
        assert form(tokens) == output.split()
    assert as_first_stored(stored) == written


def test_a_program_of_version_2_still_refuses_what_it_would_order_as_text():
    for form in forms(from_json(to_json(SORT).replace('"version": 3', '"version": 2'))):
        with pytest.raises((TprogError, ValueError), match="not whole numbers and others"):
            form("3 1.5")
