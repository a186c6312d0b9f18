"""`prove`, against enumeration and on known answers."""

import json
import signal
from collections import Counter
from pathlib import Path

import pytest
from random_questions import random_question, shortest_by_each_method, shortest_by_enumeration

import tprog
from tprog.errors import TprogError
from tprog.program import Constant, Layout, Map, Program, Variable, call
from tprog.program.layout import GENERATING
from tprog.progress import Monitor, Update
from tprog.rasp import (
    END,
    EQ,
    LT,
    aggregate_sum,
    indices,
    length,
    library,
    output,
    readout,
    scan,
    select,
    select_all,
    selector_width,
    table,
    to_program,
    tokens,
    where,
)
from tprog.rasp.library import prefix_sum, shift_by
from tprog.verification.proof import automaton, circuit
from tprog.verification.proof.posing import pose
from tprog.verification.proof.question import Question
from tprog.verification.proof.symmetry import count_up_to_renaming, is_symmetric, up_to_renaming
from tprog.verification.proof.verdict import decide
from tprog.view.proofs import proof_lines

GALLERY = Path(__file__).parents[2] / "gallery"
ONES = aggregate_sum(select_all, tokens == 1)
IS_SORTED = (indices == 0) | (shift_by(1, output) <= output)
ALL_DIFFER = library.hist() == 1


def prove_within(seconds, first, second, vocabulary, max_length=None):
    """With so much counted work."""
    question, _ = pose(first, second, None, vocabulary, max_length)
    (monitor := Monitor()).start(None, otherwise=seconds)
    return decide(question, monitor)


@pytest.mark.slow
def test_each_method_finds_what_enumeration_does(monkeypatch):
    monkeypatch.setattr(automaton, "_MOST_EDGES", 6000)  # so that it gives up sooner where it must
    answers, methods = [], Counter()
    for seed in range(50):
        question = random_question(seed)
        answers.append(shortest := shortest_by_enumeration(question))
        found = shortest_by_each_method(question)
        assert set(found.values()) == {shortest}, seed
        methods.update(list(found))
    assert {None, 1} < set(answers) and methods["automata"] > 15


@pytest.mark.slow
def test_a_bug_that_needs_18_ones_is_found_at_that_length():
    proof = tprog.prove(where(ONES > 17, 0, library.hist()), "hist", vocabulary="0 1 2")
    assert (proof.result, proof.input, proof.max_length, proof.position) == ("different", ["1"] * 18, 17, 1)
    assert proof.outputs == [["0"] * 18, ["18"] * 18]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (scan(lambda state: (state + tokens) % 3, 0), prefix_sum(tokens) % 3),
        (scan(lambda state: (state - tokens) % 2, 0, backward=True), (aggregate_sum(~library.before, -tokens)) % 2),
        (scan(lambda seen: seen | (tokens == 2), False), prefix_sum(tokens == 2) > 0),
        (shift_by(2), shift_by(1, shift_by(1))),
        (where(indices > 0, tokens, None), shift_by(-1)),
    ],
)
def test_finite_state_programs_are_proved_for_all_lengths(first, second):
    proof = tprog.prove(first, second, vocabulary="0 1 2")
    assert (proof.result, proof.max_length, proof.methods) == ("proved", None, ["automata"])


@pytest.mark.parametrize("name", ["<input>", "<first>", "<left>"])
def test_no_name_of_a_variable_misleads_the_automata(name):
    late = Map(name, call("if", call(">", Variable("positions"), Constant(12)), Constant(0), Variable("tokens")))
    proof = tprog.prove(tokens, Program((late,), name, None), vocabulary="0 1 2")
    assert (len(proof.input), proof.methods) == (13, ["automata"])


def test_short_inputs_are_tried_before_automata_are_built(monkeypatch):
    monkeypatch.setattr("tprog.verification.proof.verdict.shortest_counterexample", None)
    assert tprog.prove("double-hist", "hist").input == ["0", "0"]
    assert tprog.prove("double-hist", "double-hist", max_length=3).methods == ["enumeration"]


def test_automata_find_a_difference_past_the_default_length():
    assert tprog.prove(prefix_sum(tokens) > 40, prefix_sum(tokens) > 41, vocabulary="0 1").input == ["1"] * 41


@pytest.mark.slow
def test_readouts_are_proved_by_the_solver():
    count = prefix_sum(tokens)
    voted = readout(["low", "high"], [1001, 0], (count, [0, 50]), (tokens, {0: [3, 3], 1: [-7, -7]}))
    for threshold, shortest in ((20, None), (21, 21)):
        other = to_program(where(count > threshold, "high", "low"), vocabulary="0 1", max_length=24)
        proof = tprog.prove(voted, other)
        assert (proof.input and len(proof.input), proof.result == "proved") == (shortest, shortest is None)


@pytest.mark.slow
def test_generators_are_compared_step_by_step():
    assume = (length == 2) & (library.at_index(0) <= library.at_index(1))
    assert tprog.prove(GALLERY / "count", "count", assume=assume, max_length=2, vocabulary=range(4)).result == "proved"
    assert tprog.prove(GALLERY / "count", "count", vocabulary=range(4), max_length=2).result == "different"
    endless = tprog.prove(
        to_program(indices, layout=GENERATING), to_program(indices + 0, layout=GENERATING), vocabulary="a"
    )
    assert endless.result == "unknown" and "no end" in endless.reason


def test_generators_are_compared_as_far_as_both_can_write():
    def counter(most, last=99):
        return to_program(where(indices < last, indices, END), layout=GENERATING, max_length=most)

    proof = tprog.prove(counter(6), counter(9), vocabulary="a", max_length=3)
    assert (proof.result, proof.generated_length) == ("proved", 6)
    assert "as far as both can write (6 tokens with the prompt)" in proof_lines(proof.to_json(), ["B"])[0]
    assert tprog.prove(counter(6), counter(9, last=4), vocabulary="a", max_length=3).result == "different"


@pytest.mark.parametrize("limit", [None, 10])
def test_a_property_reads_the_output_at_its_positions(limit):
    previous = to_program(shift_by(1), vocabulary="a b c d", max_length=limit)
    refuted = tprog.prove(previous, (output == tokens) | (indices == length - 1), max_length=6)
    assert (refuted.input, refuted.outputs) == (["a", "a"], [[None, "a"], ["False", "True"]])
    assert tprog.prove(previous, (output == shift_by(1)) | (indices == 0)).result == "proved"
    assert tprog.prove(previous, (output == None) == (indices == 0)).result == "proved"  # noqa: E711


@pytest.mark.parametrize("limit", [None, 12])
def test_outputs_are_compared_by_their_meaning(limit):
    spelled = to_program(table(tokens, {"a": "true"}, "false"), vocabulary="a b c", max_length=limit)
    assert tprog.prove(spelled, tokens == "a").result == "proved"
    assert tprog.prove(spelled, output == (tokens == "a")).result == "proved"
    assert tprog.prove("reverse", tokens, vocabulary="1 1.0", max_length=limit).input == ["1", "1.0"]


def test_numerals_are_ordered_by_value():
    assert tprog.prove("sort", tokens, vocabulary="10.5 9.5").input == ["10.5", "9.5"]
    assert tprog.prove(prefix_sum(tokens) > "2.5", prefix_sum(tokens) > 0, vocabulary="0 1").input == ["1"]
    assert tprog.prove(ONES > "9.5", ONES < 0, vocabulary="1").input == ["1"] * 10
    nearest = selector_width(select(tokens, tokens, LT) & select(indices, indices - 1, EQ))
    assert tprog.prove(nearest, indices * 0, vocabulary="9 9.0").input == ["9", "9.0"]


def test_nothing_is_proved_of_an_input_that_a_program_has_no_room_for():
    cut = where(ONES > 11, tokens, None).with_layout(Layout(may_overflow=True))
    proof = tprog.prove(cut, where(ONES > 11, tokens, None), vocabulary="0 1 2")
    assert (proof.result, proof.max_length) == ("unknown", 11) and "no room" in proof.reason


@pytest.mark.parametrize(("vocabulary", "status"), [("0,1,2", 1), ("[0,1,2]", 1), ("0-9", 2), ("012", 2)])
def test_a_vocabulary_is_never_taken_for_one_token(cli, vocabulary, status):
    assert cli("prove", "sort", "reverse", "--vocabulary", vocabulary).status == status


@pytest.mark.slow
def test_a_property_reads_the_output():
    assert tprog.prove(GALLERY / "sort", IS_SORTED, vocabulary=range(5), max_length=6).result == "proved"
    proof = tprog.prove("reverse", IS_SORTED, vocabulary="0 1")
    assert (proof.kind, proof.input, proof.outputs) == ("property", ["0", "1"], [["1", "0"], ["True", "False"]])
    late = tprog.prove(where(ONES == 12, 0, tokens), output == tokens, vocabulary="0 1 2")
    assert late.input == ["1"] * 12
    assert tprog.prove("parity", output == ONES % 2).max_length is None


@pytest.mark.parametrize(
    ("program", "claim", "vocabulary", "refuted_by"),
    [
        (tokens == "a", output != False, "a b", ["b"]),  # noqa: E712
        (tokens == "a", output != "False", "a b", ["b"]),
        (tokens == "a", output.map(lambda held: held != "False"), "a b", ["b"]),
        (tokens == "a", output == (tokens == "a"), "a b", None),
        (tokens, output == tokens, "True False 1/2", None),
        (library.frac_prevs(tokens == "a"), output != 0.5, "a b", ["a", "b"]),
        (library.frac_prevs(tokens == "a"), output <= 1, "a b", None),
    ],
)
@pytest.mark.parametrize("longest", [None, 11])
def test_a_property_sees_truth_values_and_fractions(program, claim, vocabulary, refuted_by, longest):
    proof = prove_within(0.1, program, claim, vocabulary, longest)
    assert proof.input == refuted_by and (refuted_by or proof.max_length != 0)


def test_a_property_may_be_causal():
    sees_all = selector_width(select(output, output, EQ)) == selector_width(library.before) + 1
    assert tprog.prove(tokens, sees_all, vocabulary="a", max_length=3).input == ["a", "a"]
    assert tprog.prove(tokens, sees_all.with_layout(Layout(causal=True)), vocabulary="a", max_length=3).input is None


@pytest.mark.slow
def test_what_is_not_proved_does_not_read_as_if_it_were(cli, tmp_path):
    (file := tmp_path / "grows.py").write_text(
        "from tprog.rasp import *\nhuge = scan(lambda s: s * s + tokens, 2)\nlong = length > 2\n"
    )
    grown = cli("prove", f"{file}:huge", f"{file}:huge", "--vocabulary", "1")
    assert grown.status == 3 and grown.out.startswith("Unknown, as an output has too many digits")
    assumed = cli("prove", "sort", "reverse", "--vocabulary", "0 1", "--assume", f"{file}:long")
    assert f"no shorter such input where {file}:long holds, over 0 1." in assumed.out


def test_stopping_while_a_function_is_tabulated_gives_unknown():
    monitor = Monitor()

    def endless(index):
        while True:
            monitor.interrupted.set()

    proof = tprog.prove(indices.map(endless), indices, max_length=3, vocabulary="a", monitor=monitor)
    assert (proof.result, proof.max_length) == ("unknown", 0) and proof.reason.startswith("it was stopped")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["sort", "induction"])
def test_the_budget_holds_for_thousands_of_tokens(task):
    watch = Monitor().stopwatch()
    assert prove_within(0.3, task, task, range(5000)).result == "unknown" and watch.seconds < 0.6


@pytest.mark.slow
def test_an_assumption_limits_the_inputs():
    first_seen = library.most_freq()
    assert tprog.prove(first_seen, tokens, vocabulary=range(8)).input == ["0", "0"]
    assert tprog.prove(first_seen, tokens, vocabulary=range(8), assume=ALL_DIFFER, max_length=6).result == "proved"


def test_the_first_variable_that_differs_is_named():
    def capped(most):
        return to_program((prefix_sum(tokens).named("ones") > most).named("many") & (tokens == 0), vocabulary="0 1")

    proof = tprog.prove(capped(2), capped(3))
    assert (proof.input, proof.position, proof.variable) == (["1", "1", "1", "0"], 4, "many")


def test_inputs_stand_for_their_renamings_only_where_tokens_are_just_compared():
    def symmetric(first, second):
        return is_symmetric(Question(*(to_program(e, vocabulary="1 2") for e in (first, second)), (1, 2)))

    assert symmetric(library.hist(), library.double_hist()) and symmetric(library.reverse(), tokens)
    assert not any(symmetric(tokens, other) for other in (library.hist(), library.sort(), tokens == 1))
    assert not symmetric(library.hist(), selector_width(select(tokens, indices, EQ)))
    assert len(list(up_to_renaming("abc", 6))) == count_up_to_renaming(3, 6) == 122


@pytest.mark.slow
def test_the_solver_is_stopped_by_counted_work_and_by_memory(monkeypatch):
    proof, again = (prove_within(0.4, GALLERY / "double-hist", "double-hist", range(14)) for _ in range(2))
    assert (proof.result, proof.reason) == ("unknown", "time ran out") and 3 < proof.max_length < 32 and proof == again
    monkeypatch.setattr(circuit, "MOST_BYTES", -(1 << 30))
    monkeypatch.setattr(circuit, "_SMALL_GATES", 0)
    assert "memory" in prove_within(1, GALLERY / "sort", "sort", range(400)).reason


@pytest.mark.slow
def test_ctrl_c_leaves_what_was_proved(cli, monkeypatch):
    def interrupted_at_five(stage, length, longest):
        if length == 5:
            signal.raise_signal(signal.SIGINT)
        return Update(stage, length, longest)

    monkeypatch.setattr("tprog.verification.proof.verdict.Update", interrupted_at_five)
    outcome = cli("prove", GALLERY / "double-hist", "double-hist", "--json")
    result = json.loads(outcome.out)
    assert (outcome.status, result["reason"], result["max_length"]) == (130, "it was stopped", 4)


@pytest.mark.parametrize(
    ("first", "second", "options", "message"),
    [
        (to_program(tokens, vocabulary="a b"), to_program(tokens, vocabulary="b c"), {}, '--vocabulary "b"'),
        (to_program(tokens, max_length=4), to_program(tokens, max_length=6), {"vocabulary": "a"}, "--max-length 4"),
        (tokens, tokens.with_layout(Layout("last")), {"vocabulary": "a"}, "a sequence, and the second one label"),
        (tokens, tokens, {}, "Pass --vocabulary"),
        ("sort", sorted, {}, "cannot be proved.*tprog evaluate"),
        ("sort", output + 1, {}, "true or false"),
        ("sort", (output == 0).with_layout(Layout(extra=1)), {}, "slots of the output"),
        (tokens, indices, {"assume": tokens == 99, "vocabulary": "a"}, "holds on no input"),
        (tokens, indices, {"assume": length > 3, "max_length": 3, "vocabulary": "a"}, "no input of up to 3 tokens"),
        (output, tokens, {"vocabulary": "a"}, "can only be in the property"),
    ],
)
def test_what_cannot_be_compared_is_named(first, second, options, message):
    with pytest.raises(TprogError, match=message):
        tprog.prove(first, second, **options)


@pytest.mark.slow
def test_learning_from_rasp_goes_on_until_it_is_proved(tmp_path):
    (tmp_path / "rare.py").write_text(
        "from tprog.rasp import *\nSYMBOLS = '0123456789'\n"
        "rare = where(library.prefix_sum(tokens == 7) > 11, 0, tokens)\n"
    )
    result = tprog.learn(f"{tmp_path / 'rare.py'}:rare", tmp_path / "run", examples=500)
    assert (result.metrics["proof"]["result"], result.metrics["proof"]["max_length"]) == ("proved", None)
    assert result.program.output_slots([["7"] * 12])[0][-2:] == ["7", "0"]
    assert "Proved, by" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
