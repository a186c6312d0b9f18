"""The kernels compute what the interpreter does on the lowered program, for every production of the grammar."""

import itertools
from random import Random

import numpy as np
import pytest

from tprog.data.examples import Dataset, Example, vocabulary_of
from tprog.program import Layout
from tprog.program.interpreter import execute, make_batch
from tprog.program.lengths import growing_variables
from tprog.search.codes import BLANK, LARGEST_NUMBER, PAD
from tprog.search.estimates import tabulate
from tprog.search.examples.corpus import Corpus
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import EQUAL, MODULO, PARITY
from tprog.search.language.columns import POSITION_COLUMN, lookup, make
from tprog.search.language.heads import MATCHES, OFFSET, RANK, TOTAL
from tprog.search.language.terms import Term, parts
from tprog.search.solvers.enumeration.column_bank import ColumnBank
from tprog.search.solvers.enumeration.column_grammar import AGAIN, productions, starting_variables
from tprog.search.term_types import GROWS, TOKEN
from tprog.search.workers import Workers

CASES = {
    "numbers": (["-2", "0", "1", "3"], Layout()),
    "letters with blank slots": (["a", "b", "c"], Layout(stretch=2, extra=1)),
    "numbers with blank slots": (["0", "1", "2"], Layout(extra=2)),
    "mixed and causal": (["a", "b", "1", "2"], Layout(causal=True)),
}


def corpus_of(symbols, layout):
    random = Random(0)
    inputs = [tuple(random.choices(symbols, k=1 + index % 7)) for index in range(28)]
    examples = tuple(Example(tokens, tokens) for tokens in inputs)
    return Corpus(Dataset(examples, (), layout, vocabulary_of(symbols), 7), np.random.default_rng(0))


def assert_agrees(term, corpus):
    pool, program = corpus.pool, corpus.program(term)
    batch = make_batch(program.layout, [program.read(corpus.examples[index].tokens) for index in pool.examples])
    column = execute(program.operations, batch)[program.output]
    for example, codes in enumerate(pool.values(term).T.tolist()):
        computed = [corpus.codebook.value(code) for code in codes if code != PAD]
        assert computed == column.row(example)[: batch.sizes[example]], program


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_production_agrees_with_the_interpreter(case):
    corpus, random = corpus_of(*CASES[case]), Random(1)
    simple = [*starting_variables(corpus), make(OFFSET, corpus.tokens, mode=-1)]
    simple += [make(EQUAL, corpus.tokens, simple[-1]), make(OFFSET, corpus.numeric or simple[1], mode=-2)]
    made = list(simple)
    for rule in productions(corpus) * 3:
        arguments = []
        for wanted in rule.arguments:
            if isinstance(wanted, Term) or wanted == AGAIN:
                arguments.append(wanted or arguments[-1])
            else:
                fitting = [term for term in random.choice([simple, made]) if term.type & wanted]
                arguments.append(random.choice(fitting))
        term = make(rule.op, *arguments, mode=rule.mode)
        assert_agrees(term, corpus)
        if len(parts(term)) < 7:
            made.append(term)


@pytest.mark.parametrize("order", [k.LESS, k.MORE, k.LESS | k.LATER_WINS, k.MORE | k.LATER_WINS])
def test_ranks_by_two_keys_agree_with_the_interpreter(order):
    corpus = corpus_of(*CASES["letters with blank slots"])
    count = make(MATCHES, corpus.tokens, corpus.tokens, mode=k.ALL | k.SAME)
    for key, tie in [(count, corpus.tokens), (corpus.tokens, POSITION_COLUMN), (POSITION_COLUMN, POSITION_COLUMN)]:
        assert_agrees(make(RANK, corpus.present, key, tie, mode=order), corpus)


@pytest.mark.parametrize("dense_limit", [0, 1 << 18])
def test_a_fitted_table_reproduces_its_labels_and_agrees_with_the_interpreter(dense_limit, monkeypatch):
    monkeypatch.setattr("tprog.search.examples.grid._DENSE_LIMIT", dense_limit)
    corpus = corpus_of(*CASES["numbers"])
    pool, keys = corpus.pool, (corpus.tokens, make(OFFSET, corpus.tokens, mode=1), POSITION_COLUMN)
    columns = [pool.values(key)[pool.has_token] for key in keys]
    wanted = ((columns[0] + columns[1] % 5 + columns[2]) % 3).astype(np.int16)
    table, errors = tabulate(columns, wanted)
    term = lookup(keys, table)
    assert errors == 0
    assert (pool.values(term)[pool.has_token] == wanted).all()
    assert_agrees(term, corpus)
    assert corpus.program(term).max_length == 7


def test_the_bank_makes_each_variable_once_and_knows_how_it_made_it():
    corpus = corpus_of(*CASES["mixed and causal"])
    with Workers(2) as workers:
        bank = ColumnBank(corpus.pool, productions(corpus), np.random.default_rng(0), workers)
        batches = list(bank.batches(starting_variables(corpus), 2000))
    made = [(batch.term(index), column) for batch in batches for index, column in enumerate(batch.columns)]
    assert 1500 < bank.tried <= 2000  # a sample of the last level loses the mirror images in it
    assert len({(term.type & TOKEN, column.tobytes()) for term, column in made}) == len(made) > 500
    assert all((corpus.pool.values(term).ravel() == column).all() for term, column in made)


def test_a_term_grows_with_the_length_just_if_its_variable_does():
    """Remainders are left out: the search takes any to be as bounded as its divisor."""
    corpus = corpus_of(*CASES["numbers"])
    flag = make(PARITY, POSITION_COLUMN)
    for rule in (rule for rule in productions(corpus) if rule.op != MODULO):
        for numbers in itertools.product((corpus.numeric, POSITION_COLUMN), repeat=len(rule.arguments)):
            arguments = []
            for wanted, number in zip(rule.arguments, numbers):
                if isinstance(wanted, Term) or wanted == AGAIN:
                    arguments.append(wanted or arguments[-1])
                else:
                    arguments.append(next(term for term in (number, flag, corpus.tokens) if term.type & wanted))
            term = make(rule.op, *arguments, mode=rule.mode)
            program = corpus.program(term)
            assert bool(term.type & GROWS) == (program.output in growing_variables(program)), program


def test_a_total_past_the_largest_number_is_a_blank_and_never_a_symbol():
    corpus = corpus_of(["9000", "8000", "1"], Layout())
    total = make(TOTAL, corpus.numeric, mode=k.UP_TO)
    codes = corpus.pool.values(total)[corpus.pool.has_token]
    assert codes.max() <= LARGEST_NUMBER and BLANK in codes
    table, _ = tabulate([codes], (codes % 3).astype(np.int16))
    assert corpus.program(lookup((total,), table)).operations
