"""One spelling for each outside value, and one order of numerals."""

from fractions import Fraction

import numpy as np
import pytest

from tprog import TprogError
from tprog.data.examples import Example
from tprog.data.metrics import overall_metrics, score
from tprog.program import Layout
from tprog.program.values import token_of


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
