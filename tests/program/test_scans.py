"""Random programs hold the other forms of a scan to the interpreter. These tests hold that to known values."""

from random import Random

import pytest

import tprog
from tprog.compiler.weights import compile_weights
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import Layout, Program, Scan, Variable, call
from tprog.program.states import STATE
from tprog.rasp import aggregate_sum, scan, select_all, table, to_program, tokens
from tprog.simplify.simplify import simplify
from tprog.store.program_json import save_program
from tprog.transformer.model import CompiledModel

REMAINDER = scan(lambda state: (2 * state + tokens) % 7, 0)


def test_a_state_is_carried_from_either_end():
    assert REMAINDER([1, 0, 1, 1, 0]) == [1, 2, 5, 4, 1]
    assert scan(lambda state: state * 10 + tokens, 0, backward=True)([1, 2, 3]) == [321, 32, 3]
    assert scan(lambda a, b: (a + b, a), (0, 1))("xxxxxx") == [1, 1, 2, 3, 5, 8]
    assert scan(lambda inside: inside != (tokens == '"'), False)('a"b"') == [False, True, True, False]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(("length", "layers"), [(16, 4), (17, 5), (64, 6)])
@pytest.mark.slow
def test_a_machine_compiles_to_log_n_layers(length, layers, backward):
    random = Random(length)
    moves = {(state, token): random.randrange(5) for state in range(5) for token in "abc"}
    machine = scan(lambda state: table((state, tokens), moves, 0), 0, backward=backward)
    program = to_program(machine, vocabulary="a b c", max_length=length)
    model = CompiledModel.from_tensors(*compile_weights(program))
    inputs = [random.choices("abc", k=size) for size in range(1, length + 1)]
    assert model.output_slots(inputs) == program.output_slots(inputs)
    assert model.config.architecture.n_layers == layers


@pytest.mark.parametrize("backward", [False, True])
def test_a_compiled_machine_forgets_no_token(backward):
    """A random machine soon forgets its start, and would hide a window that is too short."""
    program = to_program(scan(lambda s: (s + tokens) % 3, 1, backward=backward), vocabulary=[0, 1], max_length=19)
    inputs = [[int(place == one) for place in range(size)] for size in range(1, 20) for one in range(size)]
    assert CompiledModel.from_tensors(*compile_weights(program)).output_slots(inputs) == program.output_slots(inputs)


def test_a_machine_too_large_to_compile_is_named():
    number = scan(lambda state: 10 * state + tokens, 0).named("number")
    with pytest.raises(TprogError, match="too large to compile: 'number' has a machine"):
        compile_weights(to_program(number, vocabulary=range(10), max_length=9))


def test_a_state_that_squares_itself_is_not_explored_for_ever():
    assert "state * state" in emit_python(to_program(scan(lambda state: state * state, 2))).text


def test_a_table_of_moves_becomes_a_formula():
    moves = {(state, digit): (10 * state + digit) % 7 for state in range(7) for digit in range(10)}
    program = to_program(scan(lambda state: table((state, tokens), moves, 0), 0), vocabulary=range(10))
    assert "scan(lambda state, t: (3 * state + t) % 7, 0, tokens)" in emit_python(simplify(program)).text


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: scan(lambda a, b: a + b, 0), "as many parts"),
        (lambda: scan(lambda a, b: a + b, (0, 1)), "as many parts"),
        (lambda: scan(lambda state: aggregate_sum(select_all, state), 0)("a"), "only inside its step"),
        (lambda: scan(lambda outer: scan(lambda inner: inner + outer, 0), 0)("a"), "only inside its step"),
        (lambda: to_program(scan(lambda s: s + 1, 0, backward=True), layout=Layout(causal=True)), "scans backward"),
        (lambda: Program((Scan("s", (call("+", STATE, Variable("tokens")),), (0,)),), "s", ("a",)), "to symbols"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(TprogError, match=message):
        build()


def test_explain_follows_the_state_back_to_the_start():
    why = tprog.explain(to_program(REMAINDER, vocabulary=[0, 1]), "1 0 1 1", position=3)
    assert why.to_json()["causes"]["carried"]["tokens"] == [1, 2, 3]
    assert "from state[2] = 2, with tokens[3] = 1" in repr(why)


@pytest.mark.slow
def test_the_report_draws_each_state_and_move(tmp_path, visit):
    save_program(to_program(REMAINDER, vocabulary=[0, 1]), tmp_path / "program.json")
    page = visit(tprog.report(tmp_path))
    assert page.locator(".machine .state").all_text_contents() == list("0123456")
    assert page.locator(".machine path").count() == 14
