from fractions import Fraction
from pathlib import Path

import pytest
from rasp.tracr_like import (
    Aggregate,
    Comparison,
    ConstantSOp,
    Full,
    LinearSequenceMap,
    Map,
    Select,
    SelectorAnd,
    SelectorNot,
    SelectorOr,
    SelectorWidth,
    SequenceMap,
    indices,
    length,
    tokens,
)

import tprog
from tprog.errors import TprogError
from tprog.rasp import from_tracr, to_program

EQ, LT, LEQ, TRUE, FALSE = Comparison
IS_A = Map(lambda token: token == "a", tokens)
SHARE_OF_A = Aggregate(Select(indices, indices, LEQ), IS_A, 0)
REVERSE = Aggregate(Select(indices, SequenceMap(lambda n, i: n - 1 - i, length, indices), EQ), tokens, None)
LATER_OR_EQUAL = SelectorOr(SelectorNot(Select(indices, indices, LEQ)), Select(tokens, Full("a"), EQ))


def shifted(values):
    return Aggregate(Select(indices, indices, lambda key, query: query == key + 1), values, None)


def sorted_by(keys, values=tokens):
    return Aggregate(Select(SelectorWidth(Select(keys, keys, LT)), indices, EQ), values, None)


@pytest.mark.parametrize(
    ("sop", "given", "wanted"),
    [
        (REVERSE, "abb", ["b", "b", "a"]),
        (SHARE_OF_A, "abb", [1, Fraction(1, 2), Fraction(1, 3)]),
        (Map(lambda share: share == 1 / 3, SHARE_OF_A), "abb", [False, False, True]),
        (SelectorWidth(SelectorAnd(LATER_OR_EQUAL, Select(tokens, tokens, TRUE))), "bab", [2, 2, 1]),
        (Aggregate(Select(tokens, tokens, FALSE), tokens, "-"), "ab", ["-", "-"]),
        (LinearSequenceMap(SHARE_OF_A, IS_A, 1, -0.5), "ab", [Fraction(1, 2), Fraction(1, 2)]),
        (shifted(shifted(IS_A)), "aba", [None, None, True]),
        (SelectorWidth(Select(shifted(tokens), tokens, lambda key, query: key != query)), "aab", [1, 1, 3]),
        (sorted_by(tokens, shifted(tokens)), [2, 1, 3], [2, None, 1]),
        (sorted_by(tokens, indices), [1, 1], [Fraction(1, 2), None]),
        (sorted_by(SequenceMap(lambda token, i: token + i / 1e8, tokens, indices)), [2, 1, 2], [1, 2, 2]),
        (sorted_by(SequenceMap(lambda token, i: (token, i), tokens, indices)), [10, 9, 10], [9, 10, 10]),
        (Map(lambda pair: pair[0] * pair[1], SequenceMap(lambda *pair: pair, tokens, indices)), [4, 5], [0, 5]),
        (SequenceMap(lambda number, flag: number and flag, indices, IS_A), "aab", [0, 1, 0]),
        (Map(lambda number: 2 * number, tokens), [0.5, 1.25], [1, Fraction(5, 2)]),
    ],
)
def test_an_expression_and_its_program_give_what_tracr_defines(sop, given, wanted):
    assert repr(from_tracr(sop)(given)) == repr(wanted)
    program = to_program(sop, vocabulary=sorted(set(map(str, given))), max_length=3)
    assert program.output_slots([list(given)]) == [[None if value is None else str(value) for value in wanted]]
    assert all(operation.name.isidentifier() for operation in program.operations)


@pytest.mark.parametrize(
    ("sop", "name"), [(Map(abs, ConstantSOp([1])), "ConstantSOp"), (Select(tokens, tokens, EQ), "Select")]
)
def test_what_cannot_be_followed_is_refused_by_name(sop, name):
    with pytest.raises(TprogError, match=f"cannot follow Tracr's {name} "):
        to_program(sop)


def test_a_function_that_fails_is_named_by_its_own_line():
    with pytest.raises(TprogError, match=r"test_tracr.py, line \d+, failed on \('a'\)"):
        to_program(Map(lambda token: token + 1, tokens), vocabulary="a")


@pytest.mark.slow
def test_it_is_a_target_as_an_object_and_from_a_file(cli, tmp_path):
    assert tprog.prove(REVERSE, "reverse", vocabulary="a b", max_length=4).result == "proved"
    assert tprog.evaluate(REVERSE, "reverse", examples=20)["sequence_accuracy"] == 1
    (file := tmp_path / "mine.py").write_text(
        Path(__file__).with_name("tracr_like.py").read_text()
        + "hist = SelectorWidth(Select(tokens, tokens, Comparison.EQ))\n"
    )
    assert cli("prove", f"{file}:hist", "hist", "--max-length", 3).status == 0
