"""`FILE.py:NAME` on the command line, where NAME is a bare expression."""

import json
from pathlib import Path

import pytest

from tprog.errors import TprogError

PROGRAMS = """
from tprog.rasp import *
from tprog.rasp import library, tokens as letters

LIMIT = 3
repeats = selector_width(select(tokens, tokens, EQ))
ordered = library.sort()
average = aggregate(select_all, tokens)
long = tokens.map(lambda token: len(str(token)) > 1)
program = to_program(repeats)

def same(items):
    return items
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("programs.py").write_text(PROGRAMS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "given", "output"),
    [
        ("ordered", "3 10 2", "2 3 10"),
        ("ordered", "[3, 1]", "1 3"),
        ("average", "1 2", "3/2 3/2"),
        ("long", "a bb", "False True"),
    ],
)
def test_an_expression_takes_its_vocabulary_from_the_input(cli, name, given, output):
    assert cli("run", f"programs.py:{name}", *given.split()).out == output + "\n"
    assert json.loads(cli("explain", f"programs.py:{name}", given, "--json").out)["output"] == output.split()


def test_each_input_of_a_file_stands_alone(cli):
    Path("inputs.txt").write_text("10 9\n\nb a\n")
    assert cli("run", "programs.py:ordered", "--file", "inputs.txt").out == "9 10\n\na b\n"


def test_a_mean_of_different_symbols_is_refused(cli):
    outcome = cli("run", "programs.py:average", "a", "b")
    assert outcome.status == 2 and "cannot average" in outcome.err


def test_a_wrong_name_lists_what_the_file_itself_defines(cli):
    assert "It defines repeats, ordered, average, long, program. " in cli("run", "programs.py:answer", 1).err
    assert "It defines same. " in cli("learn", "programs.py:answer").err


@pytest.mark.slow
def test_a_function_that_fails_is_named_by_its_file_and_line(cli):
    Path("fails.py").write_text("from tprog.rasp import *\nhalf = tokens.map(lambda token: {}[token])\n")
    assert "fails.py, line 2, failed on (0)" in cli("run", "fails.py:half", "0").err


@pytest.mark.slow
def test_a_long_chain_of_steps_runs_from_a_file_and_a_longer_one_is_refused(cli):
    chain = "from tprog.rasp import tokens\nx = tokens\nfor _ in range({}):\n    x = abs(x - 1)\n"
    Path("chain.py").write_text(chain.format(120))
    assert cli("run", "chain.py:x", "1 2").out == "1 0\n"
    exec(chain.format(600), names := {})
    with pytest.raises(TprogError, match="nested too deeply"):
        names["x"]([1])
