"""`prune` and `simplify` never change an output, and `generalize` changes none on its examples."""

import itertools
from dataclasses import replace
from random import Random

import pytest
from random_programs import random_inputs, random_program

from tprog.data.examples import Example
from tprog.program import Lookup, Map, Pairs
from tprog.program.expressions import Variable, evaluate, variables_in
from tprog.program.operations import Head
from tprog.program.selectors import rewrite_predicates
from tprog.program.variables import program_size, variable_domains
from tprog.simplify import facts
from tprog.simplify.generalize import generalize
from tprog.simplify.prune import prune
from tprog.simplify.simplify import simplify


def tabulated(program):
    """The same program with every formula and relation spelled out as a table."""
    domains = variable_domains(program)

    def pairs(part):
        cases = itertools.product(domains[part.keys], domains[part.queries])
        return Pairs(part.keys, part.queries, tuple(case for case in cases if part.holds(*case)))

    def table(operation):
        if isinstance(operation, Head):
            return replace(operation, selector=rewrite_predicates(operation.selector, pairs))
        if not isinstance(operation, Map):
            return operation
        names = variables_in(operation.expression)
        cells = itertools.product(*(domains[name] for name in names))
        rows = tuple((cell, evaluate(operation.expression, dict(zip(names, cell)))) for cell in cells)
        return Map(operation.name, Lookup(tuple(map(Variable, names)), rows, rows[0][1]))

    return replace(program, operations=tuple(map(table, program.operations)))


@pytest.mark.slow
def test_outputs_stay_the_same():
    for seed in range(150):
        program = random_program(seed, 6, 20)
        inputs = random_inputs(program, seed)
        expected = program.output_slots(inputs)
        for form, rewrite in itertools.product((program, tabulated(program)), (prune, simplify)):
            assert rewrite(form).output_slots(inputs) == expected, seed


@pytest.mark.slow
def test_outputs_stay_the_same_without_a_limit():
    for seed in range(1000, 1100):
        program = replace(random_program(seed), max_length=None)
        inputs = [Random(seed).choices(program.vocabulary, k=length) for length in (1, 4, 30)]
        assert (
            prune(program).output_slots(inputs)
            == simplify(program).output_slots(inputs)
            == program.output_slots(inputs)
        ), seed


def test_the_domains_of_formulas_that_go_a_call_at_a_time_lose_no_value(monkeypatch):
    monkeypatch.setattr(facts, "MAX_CELLS", 12)
    for program in map(random_program, range(60)):
        domains = facts.Facts.of(program).domains
        for name, values in variable_domains(program).items():
            assert None in (domains[name], values) or set(values) <= set(domains[name])


def test_pruning_adds_no_operation_but_a_table_for_a_readout():
    for seed in range(100):
        program = random_program(seed)
        pruned = prune(program)
        assert len(pruned.operations) <= len(program.operations) + (type(pruned.output) is not type(program.output))
        assert program_size(prune(pruned)) <= program_size(pruned)


@pytest.mark.slow
def test_generalizing_keeps_the_answers_on_its_examples():
    lifted = 0
    for seed in range(2000, 2150):
        program = tabulated(random_program(seed, 5, 20))
        inputs = list(filter(None, random_inputs(program, seed)))
        general = generalize(program, [Example(tuple(tokens), tuple(program(tokens))) for tokens in inputs])
        assert general.output_slots(inputs) == program.output_slots(inputs), seed
        lifted += general.max_length is None
    assert 50 < lifted < 150
