import string

import pytest

from tprog.emit import emit_python
from tprog.program import Map, OutputFormat, Program, Variable, call
from tprog.store.program_json import from_json, to_json


def outputs(function, tokens):
    program = Program((Map("result", call(function, Variable("tokens"))),), "result", None)
    namespace = {"__name__": "program"}
    exec(emit_python(program).text, namespace)
    assert namespace["run"](tokens) == program(tokens)
    return program(tokens)


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("digit", ["7", "-12", "٣", "9.5"]),
        ("upper", ["A", "É", "Ж", "ǅ", "Ada"]),
        ("lower", ["a", "ß", "ω"]),
        ("letter", ["中", "א", "\u0301"]),
        ("space", [" ", "\t", "\u00a0"]),
        ("punctuation", [*string.punctuation, "¿", "€"]),
        ("other", ["🙂", "\x1b", ""]),
    ],
)
def test_a_class_holds_beyond_ascii(name, tokens):
    assert outputs("char_class", tokens) == [name] * len(tokens)


def test_a_change_of_case_keeps_one_token_and_leaves_numbers_alone():
    assert outputs("upper", ["é", "ß", "7", "中"]) == ["É", "SS", "7", "中"]
    assert outputs("lower", ["É", "Ada", "-1"]) == ["é", "ada", "-1"]


def test_an_output_format_is_stored_and_printed(monkeypatch, capsys):
    program = Program((), "tokens", None, output_format=OutputFormat(", ", "[", "]", "integer"))
    assert from_json(to_json(program)) == program and "output_format" not in to_json(Program((), "tokens", None))
    monkeypatch.setattr("sys.argv", ["program.py", "1", "2"])
    exec(emit_python(program).text, {"__name__": "__main__"})
    assert capsys.readouterr().out == "[1, 2]\n" == program.output_format.text(program("1 2")) + "\n"
