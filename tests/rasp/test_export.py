from dataclasses import replace

import pytest
from random_programs import random_inputs, random_program

from tprog.exporters.rasp import export_rasp
from tprog.program import And, Constant, Layout, Lookup, Map, Not, Or, Program, Sum, Variable, call
from tprog.program.variables import rename_variables
from tprog.rasp import library, to_program
from tprog.store.program_json import save_program
from tprog.targets import load_target


def loaded_back(program):
    names = {}
    exec(export_rasp(program), names)
    return names["program"]


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 300, 100))
def test_random_programs_come_back_the_same(first):
    for seed in range(first, first + 100):
        program = random_program(seed)
        again, inputs = loaded_back(program), random_inputs(program, seed, 10)
        assert again.output_slots(inputs) == program.output_slots(inputs), seed
        assert (again.vocabulary, again.max_length, again.layout) == (
            program.vocabulary,
            program.max_length,
            program.layout,
        )


@pytest.mark.parametrize("name", library.TASKS)
@pytest.mark.slow
def test_names_and_operations_survive(name):
    program = to_program(library.TASKS[name](), vocabulary="0 1 2", tokenizer="characters")
    again = loaded_back(program)
    assert set(again.operations) == set(program.operations)
    assert replace(again, operations=program.operations) == program


@pytest.mark.parametrize("name", ["aggregate", "class", "2 words", "program", "x\nimport os", "__debug__", "é"])
def test_any_variable_name_is_safe(name):
    program = rename_variables(to_program(library.reverse()), {"mirror": name})
    assert loaded_back(program)("a b c") == ["c", "b", "a"]


def test_rare_shapes():
    operations = (
        Sum("none", Or(())),
        Sum("all", Not(Not(And((And(()),)))), sees_start=True),
        Map("fixed", Lookup((), (((), 5),), 0)),
        Map("sum", call("-", Variable("all"), call("-", Variable("none"), call("*", Constant(-2), Variable("fixed"))))),
    )
    program = Program(operations, "sum", None, layout=Layout("last"))
    assert loaded_back(program)("a b") == program("a b") == ["-7"]


@pytest.mark.slow
def test_an_edited_export_is_evaluated(cli, tmp_path):
    save_program(to_program(library.sort(), vocabulary=range(5), max_length=4), tmp_path / "program.json")
    path = tmp_path / "edited.py"
    assert cli("export", tmp_path, "--out", path).status == 0
    assert cli("export", tmp_path).out == path.read_text()
    assert "100%" in cli("evaluate", f"{path}:program", "sort", "--max-length", 6, "--examples", 200).out
    path.write_text(path.read_text().replace("tokens, tokens, LT", "tokens, tokens, lambda key, query: key > query"))
    assert load_target(f"{path}:program")("1 3 2") == ["3", "2", "1"]
    assert cli("verify", f"{path}:program").status == 0
    refused = cli("export", tmp_path, "--out", path)
    assert (refused.status, "--overwrite" in refused.err, "lambda" in path.read_text()) == (2, True, True)
