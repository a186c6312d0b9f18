"""The emitted file against the interpreter, on random programs."""

from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest
from random_programs import random_inputs, random_program

from tprog.emit import emit_python
from tprog.emit.editing import parse_python
from tprog.errors import TprogError
from tprog.program import START, Copy, Map, Program, Readout, Relation, Variable, Votes, WordClass
from tprog.program.expressions import table_of
from tprog.program.interpreter import execute, make_batch
from tprog.rasp import EQ, aggregate, indices, select, selector_width, to_program, tokens


def assert_agrees(program, inputs):
    """Python gives the program's outputs, and parsing gives the program back, variable for variable."""
    namespace, text = {"__name__": "program"}, emit_python(program).text
    exec(text, namespace)
    parsed, outputs = parse_python(text), program.output_slots(inputs)
    for row, slots in zip(inputs, outputs):
        assert namespace["run"](row) == [token for token in slots if token is not None], (program, row)
    assert replace(parsed, operations=program.operations, output=program.output) == program
    assert list(map(type, parsed.operations)) == list(map(type, program.operations))
    assert parsed.output_slots(inputs) == outputs, program
    batch = make_batch(program.layout, [max(map(program.read, inputs), key=len)])
    for ours, theirs in zip(*(execute(each.operations, batch).values() for each in (program, parsed))):
        assert [ours.values[code] for code in ours.codes[0]] == [theirs.values[code] for code in theirs.codes[0]]
    return parsed


@pytest.mark.parametrize("first", range(0, 300, 100))
@pytest.mark.slow
def test_random_programs(first):
    for seed in range(first, first + 100):
        program = random_program(seed)
        parsed = assert_agrees(program, [[], *random_inputs(program, seed, 12)])
        if not any(map(has_table, program.operations)) and isinstance(program.output, str):
            assert emit_python(parsed).text == emit_python(program).text


def has_table(operation):
    return any(word in repr(operation) for word in ("Lookup", "Pairs"))


@pytest.mark.slow
def test_random_generators_are_parsed_back():
    for seed in range(30):
        program = random_program(seed, generates=True)
        prompts = random_inputs(program, seed, 5)
        assert parse_python(emit_python(program).text).output_slots(prompts) == program.output_slots(prompts)


def test_a_tagger_has_its_votes_by_class_and_its_long_table_as_exceptions():
    words = [f"w{letter}" for letter in "abcdefghijklmnopqrst"]
    cells = {(a, b): 99 if a == b else a for a in range(20) for b in (START, *range(20))}
    operations = (
        WordClass("usual", "word", tuple((word,) for word in words), 0),
        Copy("before", Relation("positions", "positions", "==", -1), "usual"),
        Map("pair", table_of([Variable("usual"), Variable("before")], cells)),
    )
    votes = Votes("before", tuple((kind, (0, kind - 9)) for kind in range(20))), Votes("pair", ((99, (50, 0)),))
    program = Program(operations, Readout(("O", "B-X"), (0, 0), votes), None)
    source = emit_python(program)
    assert source.logic_lines < 60 and '"B-X": {  # 19: "wt"' in source.text and "(3, 3): 99" in source.text
    assert_agrees(program, [[first, second, "new"] for first in words for second in words])


def test_nested_logic_gives_a_truth_value_whatever_its_operands():
    was_a = aggregate(select(indices, indices - 1, EQ), tokens == "a")
    for inner in (was_a, selector_width(select(tokens, tokens, EQ))):
        either = ((tokens == "c") & (indices == 2)) | (inner & (tokens == "b")) | ((tokens == "c") & inner)
        assert_agrees(to_program(either, vocabulary="a b c"), ["a b b", "b a c c", "c c"])


@pytest.mark.slow
def test_every_variable_of_random_programs():
    for seed in range(1000, 1025):
        program = random_program(seed)
        for operation in program.operations:
            shown = replace(program, output=operation.name, layout=replace(program.layout, answer="each"))
            assert_agrees(shown, random_inputs(program, seed, 10))


@pytest.mark.slow
def test_open_vocabularies():
    tried = 0
    for seed in range(3000, 3100):
        program = random_program(seed)
        with suppress(TprogError):
            opened = replace(program, vocabulary=None, max_length=None)
            assert_agrees(opened, [*random_inputs(program, seed, 10), ["never", "Seen", "12"]])
            tried += 1
    assert tried > 25


@pytest.mark.slow
def test_length_64_without_a_limit():
    for seed in range(2000, 2040):
        program = replace(random_program(seed), max_length=None)
        symbols = [str(token) for token in program.vocabulary]
        assert_agrees(program, [Random(seed).choices(symbols, k=length) for length in (64, 33, 1)])
