import json
from fractions import Fraction

import pytest

from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import (
    BLANK,
    EVERYTHING,
    START,
    Constant,
    Copy,
    Layout,
    Map,
    Mean,
    Not,
    Program,
    Readout,
    Relation,
    Slope,
    Sum,
    Variable,
    Votes,
    call,
)  # fmt: skip
from tprog.program.operations import closeness_rank
from tprog.program.trace import trace
from tprog.store.program_json import from_json, to_json
from tprog.verification.forms import emitted_run

LETTERS, DIGITS = ("a", "b", "c"), (0, 1, 2, 3)
SAME = Relation("tokens", "tokens")


def program_of(*operations, vocabulary=LETTERS, **fields):
    return Program(operations, operations[-1].name, vocabulary, **fields)


def test_keys_are_tried_left_then_right_and_the_query_itself_last():
    assert sorted(range(7), key=lambda key: closeness_rank(2, key, 7)) == [1, 3, 0, 4, 5, 6, 2]


def test_closest_prefers_another_position_and_falls_back_to_itself():
    assert program_of(Copy("at", SAME, "positions"))("a b c a") == ["4", "2", "3", "1"]


def test_no_match_copies_position_zero():
    program = program_of(Copy("ahead", Relation("positions", "positions", offset=2), "tokens"))
    assert trace(program, "a b c").variables["ahead"] == ["b", "c", START, START]
    assert program("a b c") == ["c"]


@pytest.mark.parametrize(("sees_start", "expected"), [(False, "3"), (True, "4")])
def test_position_zero_is_counted_only_when_asked(sees_start, expected):
    assert program_of(Sum("length", EVERYTHING, sees_start=sees_start))("a a a") == [expected] * 3


def test_causal_heads_see_no_later_key():
    program = program_of(Sum("total", EVERYTHING, "tokens"), vocabulary=DIGITS, layout=Layout(causal=True))
    assert program([3, 2, 1, 1]) == ["3", "5", "6", "7"]


def test_means_are_exact_and_have_a_default():
    earlier = Relation("positions", "positions", "<")
    program = program_of(Mean("mean", earlier, "tokens", default=-1), vocabulary=DIGITS)
    assert trace(program, "1 0 0 3").variables["mean"][1:] == [-1, 1, Fraction(1, 2), Fraction(1, 3)]


def test_sums_do_not_overflow():
    huge = Map("huge", call("*", Variable("tokens"), Constant(2**62)))
    assert program_of(huge, Sum("total", EVERYTHING, "huge"), vocabulary=DIGITS)("3 3")[0] == str(6 * 2**62)


def test_marks_and_division_by_zero_give_blanks():
    program = program_of(Map("share", call("//", Constant(6), Variable("tokens"))), vocabulary=DIGITS)
    assert trace(program, "0 2").variables["share"] == [BLANK, BLANK, 3]


def test_extra_slots_hold_blanks_after_the_end_marker():
    program = Program((), "tokens", LETTERS, layout=Layout(end_marker=True, stretch=2))
    assert [repr(value) for value in trace(program, "a b").variables["tokens"]] == [
        "START",
        "'a'",
        "'b'",
        "END",
        "BLANK",
    ]
    assert program("a b") == ["a", "b"]


@pytest.mark.parametrize(("answer", "expected"), [("each", ["y", "x", "x"]), ("last", ["x"]), ("pooled", ["y"])])
def test_readout_ties_go_to_the_first_class(answer, expected):
    readout = Readout(("x", "y"), (0, 0), (Votes("tokens", (("a", (0, 1)),)), Slope("positions", (1, 1))))
    program = Program((), readout, LETTERS, layout=Layout(answer))
    assert program("a b b") == expected
    assert program([]) == []


def test_a_token_spelled_like_a_mark_is_ordinary():
    assert program_of(Sum("n", SAME, sees_start=True), vocabulary=("<s>",))(["<s>", "<s>"]) == ["2", "2"]


@pytest.mark.parametrize(("tokens", "message"), [("a z", "'z'"), ("a a a", "limit is 2"), ([1.5], "1.5")])
def test_bad_input_is_named(tokens, message):
    with pytest.raises(TprogError, match=message):
        Program((), "tokens", LETTERS, 2)(tokens)


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (Copy("x", SAME, "later"), "before it is defined"),
        (Copy("tokens", SAME, "tokens"), "defined twice"),
        (Sum("x", SAME, "tokens"), "adds up symbols"),
        (Sum("x", Relation("tokens", "positions", "<")), "orders symbols against numbers"),
        (Map("x", call("+", Variable("tokens"), Constant(1))), "to symbols"),
        (Map("x", call("eval", Constant(1))), "'eval'"),
        (Map("x", Constant("7")), "must be an integer"),
    ],
)
def test_ill_typed_programs_are_refused(operation, message):
    with pytest.raises(TprogError, match=message):
        program_of(operation)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-20], "cut short"),
        (lambda text: json.dumps(json.loads(text) | {"version": 4}), "Upgrade tprog"),
        (lambda text: "[]", "not a tprog program"),
        (lambda text: text.replace('"Sum"', '"os.system"'), "out of place"),
        (lambda text: text.replace('"sees_start": false', '"sees_start": 0'), "out of place"),
        (lambda text: text.replace('"output": "n"', '"output": "m"'), "not defined"),
    ],
)
def test_damaged_files_are_refused(change, message):
    with pytest.raises(TprogError, match=message):
        from_json(change(to_json(program_of(Sum("n", SAME)))))


def nested(levels):
    expression = Variable("tokens")
    for _ in range(levels - 1):
        expression = call("abs", expression)
    return Map("x", expression)


def test_nesting_is_limited_to_what_every_form_takes():
    program = Program((nested(100),), "x", (-1, 2), 3)
    assert from_json(to_json(program))("-1 2") == emitted_run(emit_python(program).text)("-1 2") == ["1", "2"]
    selector = Relation("tokens", "tokens")
    for _ in range(100):
        selector = Not(selector)
    for operation in (nested(101), nested(5000), Sum("x", selector)):
        with pytest.raises(TprogError, match="nested over 100 levels"):
            Program((operation,), "x", None)
