"""An `aggregate` that selects different symbols only on a few inputs."""

import pytest

import tprog
from tprog.errors import TprogError
from tprog.rasp import EQ, aggregate, indices, length, library, select, select_closest, to_program, tokens
from tprog.verification.proof.side_conditions import compilable

EVERY_20 = select(indices % 20, indices % 20, EQ)
RARE_INPUT = list("abcdefg")
IS_RARE = library.prefix_sum(tokens == indices.map(lambda index: "abcdefgh"[index])) == 7
RARE = select(indices, indices, EQ) | select(True, IS_RARE, EQ)


@pytest.mark.slow
def test_prove_and_compile_refuse_what_run_refuses():
    mean, closest = aggregate(RARE, tokens), aggregate(select_closest(RARE), tokens)
    for attempt in (
        lambda: mean(RARE_INPUT),
        lambda: tprog.prove(mean, closest, vocabulary=RARE_INPUT, max_length=7),
        lambda: tprog.prove(mean, mean, vocabulary=RARE_INPUT, max_length=7),
        lambda: compilable(mean, tuple(RARE_INPUT), 7),
    ):
        with pytest.raises(TprogError, match=r"cannot average .* of 'a b c d e f g'"):
            attempt()


def test_weights_look_for_no_clash_where_there_is_none():
    mirrored = aggregate(select(length - 1 - indices, indices, EQ), tokens)
    program = compilable(mirrored, ("a", "b"), 4)
    assert program("a b b") == ["b", "b", "a"] and not any("clashes" in step.name for step in program.operations)


def test_a_clash_past_sixteen_tokens_is_seen():
    with pytest.raises(TprogError, match="cannot average"):
        to_program(aggregate(EVERY_20, tokens), vocabulary="a b")


def test_a_program_has_no_value_where_symbols_clash():
    program = to_program(aggregate(RARE, tokens), vocabulary=RARE_INPUT, max_length=7)
    assert program.output_slots([RARE_INPUT]) == [[*"abcdef", None]]
    assert tprog.prove(program, aggregate(select_closest(RARE), tokens)).input == RARE_INPUT


def test_only_the_inputs_that_are_asked_about_must_be_free_of_clashes():
    mean = aggregate(RARE, tokens)
    assert tprog.prove(mean, tokens, vocabulary=RARE_INPUT, assume=length < 7, max_length=7).result == "proved"
