"""The kernels compute what the interpreter does on the lowered program, for every production of the grammar."""

import itertools
from random import Random

import numpy as np
import pytest

from tprog.data.examples import Dataset, Example, vocabulary_of
from tprog.program import Layout
from tprog.program.interpreter import execute, make_batch
from tprog.program.lengths import growing_variables
from tprog.search.core import kernels as k
from tprog.search.core import nodes
from tprog.search.core.code_lengths import tabulate
from tprog.search.core.codes import BLANK, LARGEST_NUMBER, PAD
from tprog.search.core.corpus import Corpus
from tprog.search.core.program_writer import lower
from tprog.search.core.workers import Workers
from tprog.search.enumeration.bank import Bank
from tprog.search.enumeration.grammar import AGAIN, productions, starting_variables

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


def assert_agrees(node, corpus):
    pool, program = corpus.pool, lower(node, corpus)
    batch = make_batch(program.layout, [program.read(corpus.examples[index].tokens) for index in pool.examples])
    column = execute(program.operations, batch)[program.output]
    for example, codes in enumerate(pool.values(node).T.tolist()):
        computed = [corpus.codebook.value(code) for code in codes if code != PAD]
        assert computed == column.row(example)[: batch.sizes[example]], program


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_every_production_agrees_with_the_interpreter(case):
    corpus, random = corpus_of(*CASES[case]), Random(1)
    simple = [*starting_variables(corpus), nodes.make(k.SHIFT, corpus.tokens, mode=-1)]
    simple += [nodes.make(k.EQ, corpus.tokens, simple[-1]), nodes.make(k.SHIFT, corpus.numeric or simple[1], mode=-2)]
    made = list(simple)
    for rule in productions(corpus) * 3:
        arguments = []
        for wanted in rule.arguments:
            if isinstance(wanted, nodes.Node) or wanted == AGAIN:
                arguments.append(wanted or arguments[-1])
            else:
                fitting = [node for node in random.choice([simple, made]) if node.traits & wanted]
                arguments.append(random.choice(fitting))
        node = nodes.make(rule.op, *arguments, mode=rule.mode)
        assert_agrees(node, corpus)
        if len(nodes.parts(node)) < 7:
            made.append(node)


@pytest.mark.parametrize("order", [k.LESS, k.GREATER, k.LESS | k.LATER_WINS, k.GREATER | k.LATER_WINS])
def test_ranks_by_two_keys_agree_with_the_interpreter(order):
    corpus = corpus_of(*CASES["letters with blank slots"])
    count = nodes.make(k.COUNT, corpus.tokens, corpus.tokens, mode=k.ALL | k.EQUAL)
    for key, tie in [(count, corpus.tokens), (corpus.tokens, nodes.POSITION), (nodes.POSITION, nodes.POSITION)]:
        assert_agrees(nodes.make(k.RANK, corpus.present, key, tie, mode=order), corpus)


@pytest.mark.parametrize("dense_limit", [0, 1 << 18])
def test_a_fitted_table_reproduces_its_labels_and_agrees_with_the_interpreter(dense_limit, monkeypatch):
    monkeypatch.setattr("tprog.search.core.grid._DENSE_LIMIT", dense_limit)
    corpus = corpus_of(*CASES["numbers"])
    pool, keys = corpus.pool, (corpus.tokens, nodes.make(k.SHIFT, corpus.tokens, mode=1), nodes.POSITION)
    columns = [pool.values(key)[pool.has_token] for key in keys]
    wanted = ((columns[0] + columns[1] % 5 + columns[2]) % 3).astype(np.int16)
    table, errors = tabulate(columns, wanted)
    node = nodes.lookup(keys, table)
    assert errors == 0
    assert (pool.values(node)[pool.has_token] == wanted).all()
    assert_agrees(node, corpus)
    assert lower(node, corpus).max_length == 7


def test_the_bank_makes_each_variable_once_and_knows_how_it_made_it():
    corpus = corpus_of(*CASES["mixed and causal"])
    with Workers(2) as workers:
        bank = Bank(corpus.pool, productions(corpus), np.random.default_rng(0), workers)
        batches = list(bank.batches(starting_variables(corpus), 2000))
    made = [(batch.node(index), column) for batch in batches for index, column in enumerate(batch.columns)]
    assert 1500 < bank.tried <= 2000  # a sample of the last level loses the mirror images in it
    assert len({(node.traits & nodes.TOKEN, column.tobytes()) for node, column in made}) == len(made) > 500
    assert all((corpus.pool.values(node).ravel() == column).all() for node, column in made)


def test_a_node_grows_with_the_length_just_if_its_variable_does():
    """Remainders are left out: the search takes any to be as bounded as its divisor."""
    corpus = corpus_of(*CASES["numbers"])
    flag = nodes.make(k.ODD, nodes.POSITION)
    for rule in (rule for rule in productions(corpus) if rule.op != k.MOD):
        for numbers in itertools.product((corpus.numeric, nodes.POSITION), repeat=len(rule.arguments)):
            arguments = []
            for wanted, number in zip(rule.arguments, numbers):
                if isinstance(wanted, nodes.Node) or wanted == AGAIN:
                    arguments.append(wanted or arguments[-1])
                else:
                    arguments.append(next(node for node in (number, flag, corpus.tokens) if node.traits & wanted))
            node = nodes.make(rule.op, *arguments, mode=rule.mode)
            program = lower(node, corpus)
            assert bool(node.traits & nodes.GROWS) == (program.output in growing_variables(program)), program


def test_a_total_past_the_largest_number_is_a_blank_and_never_a_symbol():
    corpus = corpus_of(["9000", "8000", "1"], Layout())
    total = nodes.make(k.TOTAL, corpus.numeric, mode=k.UP_TO)
    codes = corpus.pool.values(total)[corpus.pool.has_token]
    assert codes.max() <= LARGEST_NUMBER and BLANK in codes
    table, _ = tabulate([codes], (codes % 3).astype(np.int16))
    assert lower(nodes.lookup((total,), table), corpus).operations
