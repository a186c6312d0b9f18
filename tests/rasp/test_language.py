import math
from fractions import Fraction

import numpy as np
import pytest

import tprog
from tprog import rasp
from tprog.errors import TprogError
from tprog.program import Copy, Relation
from tprog.rasp import (
    EQ,
    GT,
    LEQ,
    LT,
    Layout,
    aggregate,
    aggregate_mean,
    aggregate_sum,
    indices,
    join,
    length,
    minimum,
    number,
    readout,
    select,
    select_all,
    select_closest,
    selector_width,
    table,
    to_program,
    tokens,
    where,
)  # fmt: skip

so_far, same = select(indices, indices, LEQ), select(tokens, tokens, EQ)
previous = select(indices, indices - 1, EQ)
HALF = Fraction(1, 2)
A_OR_NO = tokens.map(lambda token: True if token == "a" else "no")

CASES = [
    (aggregate(select(indices, length - 1 - indices, EQ), tokens), "hello", list("olleh")),
    (indices, "abc", [0, 1, 2]),
    (length, "aaa", [3, 3, 3]),
    (length.with_layout(Layout(stretch=2)), "ab", [2, 2, 2, 2]),
    (length.with_layout(Layout("last", end_marker=True)), "ab", [2]),
    (tokens - 1, [0, 1, 2], [-1, 0, 1]),
    (tokens == "aa", ["aa", "a", "b"], [True, False, False]),
    (number(tokens == "a"), "ab", [1, 0]),
    (~(tokens == "a") & (indices < 2) | (indices == 3), "abcd", [False, True, False, True]),
    (abs(-indices) * 0.5 + np.int64(1), "abc", [1, 3 * HALF, 2]),
    (6 / indices + 7 // 2 % 2, "abc", [None, 7, 4]),
    (minimum(indices, 1), "abc", [0, 1, 1]),
    (where(indices > 0, join(tokens, indices), None), "abc", [None, "b1", "c2"]),
    (aggregate(so_far, tokens == "l"), "hel", [0, 0, Fraction(1, 3)]),
    (aggregate(so_far, tokens), "12", [1, 3 * HALF]),
    (aggregate(select(tokens, tokens, GT), tokens, default=-1), "124", [3, 4, -1]),
    (aggregate(same, tokens), "aba", list("aba")),
    (aggregate(previous, tokens), "ab", [None, "a"]),
    (aggregate(previous, tokens, default="_"), "ab", ["_", "a"]),
    (aggregate(previous, indices), "ab", [None, 0]),
    (aggregate(previous, tokens == "a"), "abc", [None, True, False]),
    (aggregate(previous, tokens) == None, "ab", [True, False]),  # noqa: E711
    (aggregate(previous, aggregate(previous, indices)), "abc", [None, None, 0]),
    (aggregate_mean(previous, aggregate(previous, indices)), "abc", [None, 0, 0]),
    (aggregate(select(indices, indices - 2, EQ).with_start(), indices, default=9), "abc", [9, -1, 0]),
    (aggregate_sum(so_far, tokens), [3, 2, 1, 1], [3, 5, 6, 7]),
    (aggregate(select_closest(tokens, tokens, EQ), indices), "abca", [3, 1, 2, 0]),
    (aggregate(select_closest(tokens, "z", EQ), indices), "ab", [-1, -1]),
    (aggregate(select_closest(tokens, "z", EQ), indices, default=7), "ab", [7, 7]),
    (selector_width(same & ~so_far | previous), "aaba", [2, 2, 1, 1]),
    (selector_width(select_all.with_start()), "ab", [3, 3]),
    (selector_width(select(indices, indices, lambda key, query: key * query == 2)), "abc", [0, 1, 1]),
    (selector_width(select(tokens, tokens, [("a", "b")])), "aab", [0, 0, 2]),
    (tokens.map(str.upper), "ab", ["A", "B"]),
    (tokens.map(str.isupper), "aB", [False, True]),
    ((tokens == "a").map(repr), "ab", ["True", "False"]),
    (indices.map(math.factorial), "abcd", [1, 1, 2, 6]),
    (indices.map(lambda index: 1 / index), "abcd", [None, 1, HALF, Fraction(1, 3)]),
    (rasp.map(lambda token, index: token * (index + 1), tokens, indices), "ab", ["a", "bb"]),
    (table((tokens, indices), {("a", 1): "x"}, default="y"), "aa", ["y", "x"]),
    (readout("xy", [1, 0], (indices, [0, 1]), (tokens, {"b": [5, 0]})), "aaab", list("xxyx")),
    (tokens.map(lambda token: token == "1"), "101", [True, False, True]),
    (tokens.map(lambda token: token != "1"), "10a", [False, True, True]),
    (tokens.map(lambda token: token in {"1", "a"}), "10a", [True, False, True]),
    (tokens.map(lambda token: token in "01"), "120", [True, False, True]),
    (tokens.map(lambda token: {"1": "x", 0: "y"}.get(token)), "102", ["x", "y", None]),
    (tokens.map(lambda token: token == "1" and token.isdigit()), "10", [True, False]),
    (tokens.map(lambda token: token == 1), "10", [True, False]),
    (tokens.map(lambda token: type(token) is int), "1a", [True, False]),
    (tokens.map(lambda token: token + 1), "19", [2, 10]),
    (tokens.map(str.upper), "a1", ["A", 1]),
    (rasp.map(lambda *cell: cell in {("1", 1), ("a", 0)}, tokens, indices), "11", [False, True]),
    (selector_width(select(tokens, tokens, lambda key, query: key == "1" and query == 0)), "110", [0, 0, 2]),
    (tokens == 2.5, ["2.5", "a"], [True, False]),
    (tokens > 9, [9.5, 3], [True, False]),
    (A_OR_NO, "a", [True]),
    (A_OR_NO, "ab", [True, "no"]),
    (A_OR_NO == True, "ab", [True, False]),  # noqa: E712
    (A_OR_NO.map(lambda value: value is True), "ab", [True, False]),
    (aggregate(previous, A_OR_NO), "abc", [None, True, "no"]),
    (where(indices == 0, A_OR_NO, tokens == "b"), "bb", ["no", True]),
    (tokens.map(lambda token: token == "a" or 5), "ab", [True, 5]),
    (where(tokens == "a", False, "no"), "ab", [False, "no"]),
    (table(tokens, {"a": True}, "no"), "ab", [True, "no"]),
    (aggregate(previous, tokens == "a", default=0), "ab", [0, 1]),
    (tokens, "", []),
]


@pytest.mark.parametrize(("expression", "example", "expected"), CASES)
def test_an_expression_and_its_program_give_the_same(expression, example, expected):
    result = expression(example)
    assert (result, list(map(type, result))) == (expected, list(map(type, expected)))
    program = to_program(expression, vocabulary=set(example) or "a", max_length=5)
    assert program(list(example)) == [str(value) for value in expected if value is not None]


@pytest.mark.slow
def test_a_boolean_beside_symbols_has_one_spelling_in_every_form():
    compiled = tprog.compile(A_OR_NO, vocabulary="a b", max_length=2)
    assert compiled.model.output_slots([["a"], ["a", "b"]]) == [["True"], ["True", "no"]]
    assert tprog.verify(compiled.program).agree


def collatz_steps(state):
    for _ in range(12):
        state = where(state % 2 == 0, state // 2, 3 * state + 1)
    return state


def test_selectors_print_as_grids():
    assert str(select(indices, indices, LT)(["a", "bb", "\x1b"])).split("\n") == [
        r"     a bb \x1b",
        r"   a .  .    .",
        r"  bb 1  .    .",
        r"\x1b 1  1    .",
    ]
    assert select_closest(same)("aba").rows == [[False, False, True], [False, True, False], [True, False, False]]
    assert "</script>" not in same(["</script>"])._repr_html_()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: 1 if tokens == "a" else 0, "neither true nor false"),
        (lambda: 0 < indices < 2, r"\(a < b\) & \(b < c\)"),
        (lambda: same and previous, "Combine selectors with &"),
        (lambda: aggregate(select_all, tokens)("ab"), "cannot average the symbols 'b' and 'a'"),
        (lambda: to_program(aggregate(so_far, tokens), vocabulary="a b"), "select_closest"),
        (lambda: aggregate_sum(so_far, tokens)("ab"), "adds up symbols"),
        (lambda: to_program(tokens + 1)("a"), "takes any whole number"),
        (lambda: to_program(indices.map(abs), vocabulary="a"), "--max-length"),
        (lambda: tokens.map({"a": 1}.__getitem__)("ab"), r"failed on \('b'\): KeyError"),
        (lambda: tokens.map(lambda token: [token])("a"), "cannot be a value"),
        (lambda: tokens.map(lambda token: token == "a" or 0)("ab"), "cannot tell apart"),
        (lambda: rasp.scan(collatz_steps, 7)("ab"), "reuses its own results"),
        (lambda: aggregate(tokens, same), "takes a selector first"),
        (lambda: select(tokens, tokens, "=="), "not a predicate"),
        (lambda: same & (tokens == "a"), "combines only with another"),
        (lambda: select_closest(same) & previous, "Combine selectors first"),
        (lambda: selector_width(select_closest(same)), "reads every match"),
        (lambda: tokens + same, "no value at a position"),
        (lambda: rasp.map(tokens, str.upper), "function first"),
        (lambda: (readout("x", [0]) == "x")("a"), "only be a program's output"),
        (lambda: to_program(same), "not a RASP expression"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(TprogError, match=message):
        mistake()


def test_relations_on_indices_need_no_map_and_no_length():
    program = to_program(aggregate(previous, tokens).named("before"))
    assert program.operations == (Copy("before", Relation("positions", "positions", "==", -1), "tokens"),)
    assert program(["x", "y"] * 50)[:2] == ["x", "y"]


def test_equal_steps_are_made_once_and_take_python_names():
    first, second = selector_width(same), selector_width(same)
    program = to_program(first + second, names={"first": first, "second": second})
    assert [operation.name for operation in program.operations] == ["first", "output"]


def test_reused_parts_do_not_blow_up():
    doubled = indices
    for _ in range(50):
        doubled = doubled + doubled
    assert doubled("ab") == [0, 2**50]
