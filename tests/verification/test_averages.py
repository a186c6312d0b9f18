"""An `aggregate` that selects different symbols only on a few inputs."""

import pytest

import tprog
from tprog.errors import TprogError
from tprog.rasp import (
    EQ,
    aggregate,
    indices,
    length,
    library,
    select,
    select_all,
    select_closest,
    to_program,
    tokens,
)
from tprog.verification.proof.averages import compilable

EVERY_20 = select(indices % 20, indices % 20, EQ)
CODE = list("abcacbba")
RARE = select(indices, indices, EQ) | (
    select(indices, 0, EQ) & select(True, library.detect_pattern(CODE[1:] + ["c"]), EQ)
)


@pytest.mark.slow
@pytest.mark.parametrize(("selector", "vocabulary"), [(EVERY_20, "a b"), (RARE, "a b c")])
def test_prove_and_compile_refuse_what_run_refuses(selector, vocabulary):
    mean, closest = aggregate(selector, tokens), aggregate(select_closest(selector), tokens)
    for other in (closest, mean):
        with pytest.raises(TprogError, match="cannot average") as refusal:
            tprog.prove(mean, other, vocabulary=vocabulary)
    with pytest.raises(TprogError, match="cannot average"):
        mean(str(refusal.value).split("'")[5].split())
    with pytest.raises(TprogError, match="cannot average"):
        compilable(mean, tuple(vocabulary.split()), 24)


def test_a_program_has_no_value_where_symbols_clash():
    program = to_program(aggregate(RARE, tokens), vocabulary="a b c")
    assert program.predict([[*CODE, "c"]]) == [[*CODE, None]]
    assert len(tprog.prove(program, aggregate(select_closest(RARE), tokens)).input) == len(CODE)


def test_only_the_inputs_that_are_asked_about_must_be_free_of_clashes():
    anything, alike = aggregate(select_all, tokens), library.hist() == length
    assert tprog.prove(anything, tokens, vocabulary="a b", assume=alike, max_length=5).result == "proved"
    assert tprog.prove(aggregate(EVERY_20, tokens), tokens, vocabulary="a b", max_length=6).result == "proved"
