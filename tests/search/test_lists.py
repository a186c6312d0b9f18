"""A term's program gives what the kernels computed for it, in every form, for every operation on lists."""

import pickle
from collections import defaultdict
from random import Random

import numpy as np
import pytest

from tprog.data.examples import Dataset, Example, vocabulary_of
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import TOKENS, Layout, Program
from tprog.search.codes import BLANK
from tprog.search.enumeration.grammar import LIST_OPERATORS, Grammar
from tprog.search.enumeration.sample import Sample
from tprog.search.examples.corpus import Corpus
from tprog.search.kernels import lists as list_kernels
from tprog.search.language import OPERATORS
from tprog.search.language.arithmetic import ADD, DIVIDE, EQUAL, EVEN, MULTIPLY
from tprog.search.language.joins import RANGE, REPEAT
from tprog.search.language.leaves import CONSTANT, INPUT, input_list, literal
from tprog.search.language.lowering import Lowering
from tprog.search.language.moves import KEEP_EVEN, KEEP_ODD
from tprog.search.language.room import Limits, Room
from tprog.search.language.slices import FILTER, REVERSE, SORT
from tprog.search.language.spelling import spell_term
from tprog.search.language.summaries import FIRST, LAST, LENGTH, SUM
from tprog.search.language.terms import Term, build
from tprog.search.term_types import FIELDS, FLAG, NUMBER, SINGLE, SYMBOL
from tprog.simplify.simplify import simplify
from tprog.verification.forms import emitted_form, emitted_run

CASES = {
    "numbers": ("0 0 1 2 3 5 -1", NUMBER),
    "digits as symbols": ("0 0 1 7", SYMBOL),
    "letters": ("a b c", SYMBOL),
    "text": ("a A é É , , _ 7", SYMBOL, Grammar.TEXT),
}


def bank_of(symbols, kind, grammar=Grammar.PLAIN, *, seed, budget=400_000):
    random = Random(seed)
    inputs = [tuple(random.choices(symbols.split(), k=length)) for length in (1, 2, 4, 5, 6, 7)]
    examples = tuple(Example(tokens, tokens * 3) for tokens in inputs)
    corpus = Corpus(Dataset(examples, (), Layout(), vocabulary_of(symbols.split()), 7), np.random.default_rng(0))
    return corpus, inputs, Sample(corpus, examples, [input_list(kind)]).bank(budget, grammar, bool)


def lowering(corpus, layout=Layout(), vocabulary=None, limits=(30, 60)):  # noqa: B008
    blank = Program((), TOKENS, vocabulary, layout=layout)
    return Lowering(blank, Limits(*limits, Room(1, 0)), corpus.codebook.value)


def program_of(term, corpus):
    """None if it would order letters against the 0 that a shift moves in, which no program can."""
    try:
        return lowering(corpus, vocabulary=corpus.dataset.vocabulary)(term)
    except TprogError as error:
        assert "orders symbols against numbers" in str(error)
        return None


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_operation_agrees_with_its_program(case, seed=0, each=2):
    corpus, inputs, bank = bank_of(*CASES[case], seed=seed)
    rows, random = defaultdict(list), Random(seed)
    for row in range(bank.count):
        rows[bank.term(row).op if bank.made[row, 0] == list_kernels.LEAF else LIST_OPERATORS[bank.made[row, 0]]].append(
            row
        )
    assert set(rows) - {INPUT, CONSTANT} == {LIST_OPERATORS[number] for number in bank.rules[:, 0]}
    for row in (row for made in rows.values() for row in (made[0], *random.choices(made, k=each))):
        if (term := bank.term(row)).type == FIELDS or (program := program_of(term, corpus)) is None:
            continue
        wanted = [[str(corpus.codebook.value(code)) for code in items] for items in bank.value(row).lists]
        assert [program(tokens) for tokens in inputs] == wanted, spell_term(term, corpus.codebook.value)
        if row % 4 == 0:
            others = [(), *(tuple(random.choices(CASES[case][0].split(), k=length)) for length in (1, 3, 9))]
            emitted = emitted_form(emit_python(simplify(program)).text, program).run(others)
            assert emitted == [program(tokens) for tokens in others], spell_term(term, corpus.codebook.value)


def test_every_operator_reaches_another_process_as_itself():
    assert pickle.loads(pickle.dumps(OPERATORS)) == OPERATORS


def test_any_two_missing_values_are_equal():
    corpus, *_ = bank_of(*CASES["numbers"], seed=0, budget=100)
    given = input_list(NUMBER)
    first = Term(FIRST, (Term(KEEP_ODD, (given,), NUMBER, 1),), SINGLE, 1)
    quotient = Term(DIVIDE, (Term(LENGTH, (given,), SINGLE, 1), literal(0)), SINGLE, 1)
    program = program_of(Term(EQUAL, (first, quotient), SINGLE + FLAG, 1), corpus)
    assert [program("2 0"), program("2 1")] == [["1"], ["0"]]


@pytest.mark.parametrize("answer", ["each", "last"])
@pytest.mark.parametrize(("outer", "on_three"), [(REVERSE, "3 2 1"), (KEEP_EVEN, "2"), (SUM, "6")])
def test_a_list_that_does_not_fit_is_refused_wherever_it_stands(outer, on_three, answer):
    corpus, *_ = bank_of(*CASES["numbers"], seed=0, budget=100)
    last = Term(LAST, (input_list(NUMBER),), SINGLE, 1)
    term = Term(outer, (Term(RANGE, (literal(1), last), NUMBER, 1),), SINGLE * (outer == SUM), 1)
    program = simplify(lowering(corpus, Layout(answer), limits=(10, 20))(term))
    for form in (program, emitted_run(emit_python(program).text)):
        assert form("3") == on_three.split()[: 1 if answer == "last" else None] and form("21")
        for tokens in ("22", "23", "500"):
            with pytest.raises((TprogError, ValueError), match="has room for"):
                form(tokens)


def test_a_term_that_lengthens_its_input_gets_room_and_a_refusal():
    given = input_list(NUMBER)
    repeat = Lowering(Program((), TOKENS, None), Limits(5, 0, Room(1, 0)), int)(build(REPEAT, NUMBER, 1, given, given))
    assert repeat("5 5") == ["5"] * 10
    with pytest.raises(TprogError, match="has room for"):
        repeat("12")


def test_a_rule_is_one_line_that_names_a_long_part_once():
    x = input_list(NUMBER)
    evens = build(FILTER, NUMBER, 2, x, build(EVEN, FLAG, 4, x))
    assert spell_term(build(REVERSE, NUMBER, 3, evens), int) == "reverse(filter(x, even(x)))"
    total = build(ADD, NUMBER, 3, evens, build(MULTIPLY, NUMBER, 4, build(SORT, NUMBER, 3, evens), literal(2)))
    assert spell_term(total, int) == "a + (sort(a) * 2) where a = filter(x, even(x))"


def test_a_bank_holds_each_value_once_at_its_lowest_cost_and_can_recompute_it():
    *_, bank = bank_of(*CASES["numbers"], seed=1, budget=20_000)
    values = [(bank.made[row, 1], bank.value(row).key) for row in range(bank.count)]
    assert len(set(values)) == len(values) > 3000
    assert (np.diff(bank.costs[: bank.count]) >= 0).all()
    for row in range(0, bank.count, 37):
        again = bank.evaluate(bank.term(row), {bank.term(0): bank.inputs})
        assert again.map(lambda items: [item for item in items if item > BLANK]).lists == bank.value(row).lists


def test_a_full_bank_stops_without_harm(monkeypatch):
    monkeypatch.setattr("tprog.search.enumeration.sample._TERM_BYTES", 100_000)
    *_, bank = bank_of(*CASES["numbers"], seed=1)
    assert 100 < bank.count < 1000
