import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_programs import random_inputs, random_program

from tprog.program.trace import trace
from tprog.program.variables import variable_domains
from tprog.store.program_json import from_json, to_json

seeded = settings(max_examples=150, derandomize=True, deadline=None)
seeds = st.integers(0, 10**6)


@seeded
@given(seeds)
@pytest.mark.slow
def test_json_round_trip(seed):
    program = random_program(seed)
    assert from_json(to_json(program)) == program


@seeded
@given(seeds)
@pytest.mark.slow
def test_padding_and_batch_mates_change_nothing(seed):
    program = random_program(seed)
    inputs = random_inputs(program, seed, 8)
    assert program.output_slots(inputs) == [trace(program, tokens).slots for tokens in inputs]


@seeded
@given(seeds)
@pytest.mark.slow
def test_domains_hold_every_value_that_occurs(seed):
    program = random_program(seed)
    domains = variable_domains(program)
    for tokens in filter(None, random_inputs(program, seed, 8)):
        for name, values in trace(program, tokens).variables.items():
            assert set(values) <= set(domains[name])
