"""A term's program gives what the kernels computed for it, in every form, for every operation on lists."""

from collections import defaultdict
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from tprog.data.examples import Dataset, Example, vocabulary_of
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import TOKENS, Layout, Program
from tprog.search.core.codes import BLANK
from tprog.search.core.corpus import Corpus
from tprog.search.lists import kernels
from tprog.search.lists.program_writer import write_program
from tprog.search.lists.room import Room, room_for
from tprog.search.lists.sample import Sample
from tprog.search.lists.terms import FLAG, NUMBER, SINGLE, SYMBOL, Op, Term, constant, spell_term
from tprog.simplify.room import with_room
from tprog.simplify.simplify import simplify
from tprog.verification.forms import emitted_form, emitted_run

CASES = {"numbers": ("0 0 1 2 3 5 -1", NUMBER), "digits as symbols": ("0 0 1 7", SYMBOL), "letters": ("a b c", SYMBOL)}


def bank_of(symbols, kind, seed, budget=400_000):
    random = Random(seed)
    inputs = [tuple(random.choices(symbols.split(), k=length)) for length in (1, 2, 4, 5, 6, 7)]
    examples = tuple(Example(tokens, tokens * 3) for tokens in inputs)
    corpus = Corpus(Dataset(examples, (), Layout(), vocabulary_of(symbols.split()), 7), np.random.default_rng(0))
    return corpus, inputs, Sample(corpus, examples, kind, ()).bank(budget, (), bool)


def program_of(term, corpus):
    """None if it would order letters against the 0 that a shift moves in, which no program can."""
    blank = Program((), TOKENS, corpus.dataset.vocabulary)
    try:
        return write_program(term, blank, room_for(term, 30, 60), corpus.codebook.value)
    except TprogError as error:
        assert "orders symbols against numbers" in str(error)
        return None


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_operation_agrees_with_its_program(case, seed=0, each=2):
    corpus, inputs, bank = bank_of(*CASES[case], seed)
    rows, random = defaultdict(list), Random(seed)
    for row in range(bank.count):
        rows[bank.made[row, 0]].append(row)
    assert set(rows) - {Op.GIVEN} == set(bank.rules[:, 0])
    for row in (row for made in rows.values() for row in (made[0], *random.choices(made, k=each))):
        if (program := program_of(term := bank.term(row), corpus)) is None:
            continue
        wanted = [[str(corpus.codebook.value(code)) for code in items] for items in bank.value(row).lists]
        assert [program(tokens) for tokens in inputs] == wanted, spell_term(term)
        if row % 4 == 0:
            others = [(), *(tuple(random.choices(CASES[case][0].split(), k=length)) for length in (1, 3, 9))]
            emitted = emitted_form(emit_python(simplify(program)).text, program).run(others)
            assert emitted == [program(tokens) for tokens in others], spell_term(term)


def test_any_two_missing_values_are_equal():
    corpus, *_ = bank_of(*CASES["numbers"], seed=0, budget=100)
    given = Term(Op.INPUT, (), NUMBER, 1)
    first = Term(Op.FIRST, (Term(Op.KEEP_ODD, (given,), NUMBER, 1),), SINGLE, 1)
    quotient = Term(Op.DIVIDE, (Term(Op.LENGTH, (given,), SINGLE, 1), constant(0)), SINGLE, 1)
    program = program_of(Term(Op.EQUAL, (first, quotient), SINGLE + FLAG, 1), corpus)
    assert [program("2 0"), program("2 1")] == [["1"], ["0"]]


@pytest.mark.parametrize("answer", ["each", "last"])
@pytest.mark.parametrize(("outer", "on_three"), [(Op.REVERSE, "3 2 1"), (Op.KEEP_EVEN, "2"), (Op.SUM, "6")])
def test_a_list_that_does_not_fit_is_refused_wherever_it_stands(outer, on_three, answer):
    corpus, *_ = bank_of(*CASES["numbers"], seed=0, budget=100)
    last = Term(Op.LAST, (Term(Op.INPUT, (), NUMBER, 1),), SINGLE, 1)
    term = Term(outer, (Term(Op.RANGE, (constant(1), last), NUMBER, 1),), SINGLE * (outer == Op.SUM), 1)
    blank = Program((), TOKENS, None, layout=Layout(answer))
    program = simplify(write_program(term, blank, room_for(term, 10, 20), corpus.codebook.value))
    for form in (program, emitted_run(emit_python(program).text)):
        assert form("3") == on_three.split()[: 1 if answer == "last" else None] and form("21")
        for tokens in ("22", "23", "500"):
            with pytest.raises((TprogError, ValueError), match="has room for"):
                form(tokens)


def test_a_layout_that_was_fitted_to_examples_gets_room_and_a_refusal():
    given = Term(Op.INPUT, (), NUMBER, 1)
    repeat = write_program(Term(Op.REPEAT, (given, given), NUMBER, 1), Program((), TOKENS, (1, 5)), [Room(3, 0)], int)
    dataset = Dataset((Example(("1", "5"), tuple("155555")),), (), fitted := Layout(stretch=3), (1, 5), 2)
    roomy = replace(with_room(replace(repeat, layout=fitted), dataset), vocabulary=None)
    assert roomy("5 5") == ["5"] * 10
    with pytest.raises(TprogError, match="has room for"):
        roomy("12")


def test_the_kernels_number_the_operations_as_terms_do():
    assert all(getattr(kernels, op.name) == op for op in Op if op < Op.INPUT)


def test_a_bank_holds_each_value_once_at_its_lowest_cost_and_can_recompute_it():
    *_, bank = bank_of(*CASES["numbers"], seed=1, budget=20_000)
    values = [(bank.made[row, 1], bank.value(row).key) for row in range(bank.count)]
    assert len(set(values)) == len(values) > 3000
    assert (np.diff(bank.costs[: bank.count]) >= 0).all()
    for row in range(0, bank.count, 37):
        again = bank.evaluate(bank.term(row), {bank.term(0): bank.inputs})
        assert again.map(lambda items: [item for item in items if item > BLANK]).lists == bank.value(row).lists


def test_a_full_bank_stops_without_harm(monkeypatch):
    from tprog.search.lists import sample

    monkeypatch.setattr(sample, "SETTINGS", replace(sample.SETTINGS, term_bytes=100_000))
    *_, bank = bank_of(*CASES["numbers"], seed=1)
    assert 100 < bank.count < 1000
