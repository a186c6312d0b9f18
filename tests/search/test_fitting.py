"""What a wide sample computes for a term is what the interpreter does on its program."""

from collections import defaultdict
from random import Random

import numpy as np
import pytest

from tprog.data.examples import Dataset, Example, vocabulary_of
from tprog.emit import emit_python
from tprog.program import Layout
from tprog.search.codes import BLANK, LARGEST_NUMBER
from tprog.search.enumeration.grammar import LIST_OPERATORS
from tprog.search.enumeration.wide_sample import WideSample
from tprog.search.estimates import tabulate
from tprog.search.examples.corpus import Corpus
from tprog.search.kernels.lists import LEAF
from tprog.search.language.arithmetic import EQUAL, MODULO, ODD, SUBTRACT, where
from tprog.search.language.counts import COUNT, INDEX, SUM_SO_FAR
from tprog.search.language.growth import grows
from tprog.search.language.heads import EARLIER, LATER, MATCH, RECALL
from tprog.search.language.leaves import CONSTANT, GIVEN, INPUT, X, input_list, literal, lookup, without_given
from tprog.search.language.spelling import spell_term
from tprog.search.language.terms import applied
from tprog.search.solvers.fitting.leaves import starting_terms
from tprog.search.term_types import FLAG, NUMBER, SYMBOL
from tprog.simplify.simplify import simplify
from tprog.verification.forms import emitted_form

CASES = {
    "numbers": ("-2 0 1 3", Layout()),
    "letters": ("a b c", Layout()),
    "mixed and causal": ("a b 1 2", Layout(causal=True)),
}
NUMBERS = input_list(NUMBER)


def sample_of(symbols, layout=Layout()):  # noqa: B008
    random = Random(0)
    inputs = [tuple(random.choices(symbols.split(), k=1 + index % 7)) for index in range(21)]
    examples = tuple(Example(tokens, tokens) for tokens in inputs)
    corpus = Corpus(Dataset(examples, (), layout, vocabulary_of(symbols.split()), 7), np.random.default_rng(0))
    return WideSample(corpus, corpus.train, starting_terms(corpus))


def assert_agrees(term, sample):
    interpreted = sample.corpus.values(term, sample.inputs)
    assert sample.values(term).lists == interpreted.lists, spell_term(term, sample.corpus.codebook.value)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_operator_agrees_with_the_interpreter_and_the_emitted_program(case):
    sample, rows, random = sample_of(*CASES[case]), defaultdict(list), Random(1)
    bank = sample.narrow_bank(1000, 60_000, bool)
    marked = {row for row in range(bank.count) if bank.value(row).items.min(initial=0) <= BLANK}
    for row in range(bank.count):
        # Kernels only estimate what is made of a head's miss. The judge, which interprets, has the last word there.
        if bank.made[row, 0] != LEAF and marked.intersection(bank.made[row, 2:]):
            marked.add(row)
        else:
            rows[bank.term(row).op].append(row)
    assert {MATCH, RECALL if sample.is_causal else LATER} <= set(rows) - {INPUT, CONSTANT, GIVEN}
    assert set(rows) - {INPUT, CONSTANT, GIVEN} <= {LIST_OPERATORS[number] for number in bank.rules[:, 0]}
    inputs = [example.tokens for example in sample.corpus.examples]
    for made in rows.values():
        for row in (made[0], random.choice(made)):
            term = without_given(bank.term(row))
            assert sample.values(term).lists == bank.value(row).lists
            assert_agrees(term, sample)
        program = sample.corpus.program(term)
        assert emitted_form(emit_python(simplify(program)).text, program).run(inputs) == list(map(program, inputs))


def test_a_fitted_table_reproduces_its_labels_and_agrees_with_the_interpreter():
    sample = sample_of("-2 0 1 3")
    keys = X, applied(LATER, SYMBOL, X, literal(1)), applied(INDEX, NUMBER, X)
    columns = [sample.column(key, sample.goal) for key in keys]
    wanted = ((columns[0] + columns[1] % 5 + columns[2]) % 3).astype(np.int16)
    table, errors = tabulate(columns, wanted)
    term = lookup(table, *keys)
    assert errors == 0 and (sample.values(term).items == wanted).all()
    assert_agrees(term, sample)
    assert sample.corpus.program(term).max_length == 7


def test_a_table_gives_each_key_its_commonest_label_and_counts_the_rest():
    keys, labels = np.array([[5, 5, 5, -7, -7, 9], [1, 1, 2, 3, 3, 3]], dtype=np.int16)
    table, errors = tabulate([keys], labels)
    assert (table.rows, table.default, errors) == ((((5,), 1),), 3, 1)


def test_a_choice_agrees_with_the_interpreter():
    sample, before = sample_of("a b c"), applied(EARLIER, SYMBOL, X, literal(1))
    assert_agrees(where(applied(EQUAL, FLAG, X, before), literal(7), before), sample)


def test_counts_and_places_grow_with_the_length_and_their_remainders_do_not():
    index = applied(INDEX, NUMBER, X)
    assert all(map(grows, [index, applied(COUNT, NUMBER, X), applied(SUBTRACT, NUMBER, NUMBERS, index)]))
    assert not any(map(grows, [NUMBERS, applied(ODD, FLAG, index), applied(MODULO, NUMBER, index, literal(3))]))


def test_a_total_past_the_largest_number_is_a_blank_and_never_a_symbol():
    sample, total = sample_of("9000 8000 1"), applied(SUM_SO_FAR, NUMBER, NUMBERS)
    codes = sample.column(total, sample.goal)
    assert codes.max() <= LARGEST_NUMBER and BLANK in codes
    table, _ = tabulate([codes], (codes % 3).astype(np.int16))
    assert sample.corpus.program(lookup(table, total)).operations
