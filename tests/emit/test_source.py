"""What the emitted file looks like, and how it treats awkward programs and inputs."""

import ast
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from random_programs import random_program

from tprog.emit import OUTPUT, emit_python
from tprog.emit.assembly import prelude_names
from tprog.program import (
    BLANK,
    EVERYTHING,
    START,
    And,
    Constant,
    Copy,
    Lookup,
    Map,
    Pairs,
    Program,
    Relation,
    Sum,
    Variable,
    WordClass,
    call,
)
from tprog.program.variables import rename_variables

TOKEN, POSITION = Variable("tokens"), Variable("positions")
LETTERS, DIGITS = ("a", "b", "c"), (0, 1, 2, 3)
HOSTILE = ("<s>", '"', "'", "\\", "</script>", "=1+1", '"""', "a\nb", "\x1b[0m", "\u2028", "\0", "🙂", "{x}", "START")
REVERSE = Program(
    (
        Sum("length", EVERYTHING),
        Map("mirror", call("-", call("+", Variable("length"), Constant(1)), POSITION)),
        Copy("output", Relation("positions", "mirror"), "tokens"),
    ),
    "output",
    LETTERS,
    6,
    description="Reverses.",
)


def load(program):
    namespace = {"__name__": "program"}
    exec(emit_python(program).text, namespace)
    return namespace["run"]


def logic(program):
    source = emit_python(program)
    return "\n".join(source.text.split("\n")[: source.logic_lines])


def single(operation, vocabulary, max_length=8):
    return Program((operation,), operation.name, vocabulary, max_length)


def test_reverse_reads_like_the_algorithm():
    assert logic(REVERSE).split("\n") == [
        "def run(tokens):",
        '    """Reverses."""',
        "    tokens, positions = start(tokens)",
        "    length = count(select_all(tokens))",
        "    mirror = [n + 1 - i for n, i in zip(length, positions)]",
        "    return finish(aggregate(select_closest(positions, mirror, equal), tokens))",
    ]
    source = emit_python(REVERSE)
    assert source.lines == {"tokens": [3], "positions": [3], "length": [4], "mirror": [5], "output": [6], OUTPUT: [6]}
    assert "aggregate_mean" not in source.text and "Fraction" not in source.text


@pytest.mark.parametrize(
    ("operation", "vocabulary", "tokens", "expected"),
    [
        (Copy("x", Relation("tokens", "tokens"), "positions"), LETTERS, "a b c a", "4 2 3 1"),
        (Copy("x", Relation("positions", "positions", "==", 9), "positions"), LETTERS, "a b", "0 0"),
        (Sum("x", EVERYTHING), LETTERS, "a a a", "3 3 3"),
        (Sum("x", Relation("positions", "positions", "<="), "tokens"), DIGITS, [3, 2, 1, np.int64(1)], "3 5 6 7"),
        (Map("x", call("-", TOKEN, Constant(1))), DIGITS, "0 1 2", "-1 0 1"),
        (Map("x", call("==", TOKEN, Constant("aa"))), ("aa", "a", "b"), "aa a b", "1 0 0"),
        (Map("x", call("%", POSITION, Constant(2))), LETTERS, "a a a", "1 0 1"),
        (Map("x", call("/", TOKEN, Constant(2))), DIGITS, "1 2", "1/2 1"),
        (Map("x", Constant("k")), LETTERS, [], ""),
    ],
)
def test_known_answers(operation, vocabulary, tokens, expected):
    assert load(single(operation, vocabulary))(tokens) == expected.split()


@pytest.mark.parametrize(
    ("tokens", "message"), [(["a", "z"], "'z'"), (["a"] * 7, "limit is 6"), ([1.5], "1.5"), ([True], "true")]
)
def test_bad_input_is_named(tokens, message):
    with pytest.raises(ValueError, match=message):
        load(REVERSE)(tokens)


def test_hostile_text_stays_text():
    description = 'Ends with a quote", holds """, \\N{x} and\n\nraise SystemExit \x1b \\'
    rows = tuple(((token,), other) for token, other in zip(HOSTILE, reversed(HOSTILE)))
    operations = (WordClass("# \n", "word", (HOSTILE,), 1), Map("import os\n", Lookup((TOKEN,), rows, BLANK)))
    program = Program(operations, "import os\n", HOSTILE, description=description)
    assert load(program)(list(HOSTILE)) == list(reversed(HOSTILE))
    assert all(line.isprintable() for line in emit_python(program).text.split("\n"))
    assert 'holds """, \\N{x}' in load(program).__doc__


@pytest.mark.slow
def test_variables_may_be_named_like_anything_in_the_file():
    names = sorted(prelude_names() | {"", "class", "1", "n", "i", "é", "None", "_", "v0_of", "v1_scores"})
    for seed, name in enumerate(names):
        program = random_program(seed)
        renamed = rename_variables(program, {program.operations[-1].name: name})
        tokens = [str(program.vocabulary[0])] * 2
        assert load(renamed)(tokens) == program(tokens)


def test_branches_are_merged_and_runs_become_ranges():
    rows = tuple(((i,), "low" if 2 <= i <= 5 else "high" if i >= 14 else "usual") for i in range(30))
    text = logic(single(Map("x", Lookup((POSITION,), rows, "unreachable")), LETTERS, 16))
    assert text.split("\n")[-6:] == [
        "def x_of(position):",
        "    if 2 <= position <= 5:",
        '        return "low"',
        "    if position >= 14:",
        '        return "high"',
        '    return "usual"',
    ]


def test_large_tables_agree():
    vocabulary = tuple(f"w{number}" for number in range(300))
    rows = (((START,), "s"), (("w0",), BLANK), *(((token,), token.upper()) for token in vocabulary[1:]))
    pairs = tuple((key, query) for key in vocabulary[::2] for query in vocabulary[::3])
    operations = (Copy("x", Pairs("tokens", "tokens", pairs), "tokens"), Map("y", Lookup((Variable("x"),), rows, 0)))
    program = Program(operations, "y", vocabulary)
    assert load(program)(vocabulary) == program(vocabulary)
    assert max(map(len, emit_python(program).text.split("\n"))) <= 120


def test_a_tagger_reads_raw_text_and_lists_its_words_last():
    operations = (
        WordClass("shape", "shape", (("Xxx",), ("00", "0")), 2),
        Copy("before", And((Relation("positions", "positions", "==", -1),)), "shape"),
        Map("tag", call("join", Variable("shape"), Variable("before"))),
    )
    program = Program(operations, "tag", None, tokenizer="words")
    text = "In 1066, William won. " * 40
    assert load(program)(text) == program(text)
    source = emit_python(program)
    assert source.text.index("def finish") < source.text.index('# Class 1, 2 in all: "00", "0"')
    assert max(source.lines["shape"]) > source.logic_lines


def test_the_file_runs_alone(tmp_path):
    (tmp_path / "program.py").write_text(emit_python(REVERSE).text, encoding="utf-8")

    def python(*arguments):
        return subprocess.run([sys.executable, "-S", *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert python("program.py", "a", "b", "c").stdout == "c b a\n"
    assert python("-c", "import program").stdout == ""
    refused = python("program.py", "z")
    assert refused.returncode == 2 and "'z'" in refused.stderr and "Traceback" not in refused.stderr


def test_run_comes_first_and_only_the_standard_library_is_imported():
    for seed in range(30):
        module = ast.parse(emit_python(random_program(seed)).text)
        assert module.body[0].name == "run"
        imported = {node.module for node in module.body if isinstance(node, ast.ImportFrom)}
        imported |= {name.name for node in module.body if isinstance(node, ast.Import) for name in node.names}
        assert imported <= sys.stdlib_module_names


def test_ruff_would_change_nothing_in_the_logic(tmp_path):
    ruff = shutil.which("ruff", path=Path(sys.executable).parent) or pytest.skip("Ruff is not installed")
    for seed in range(60):
        program = replace(random_program(seed), description="Checked on many inputs. " * (seed % 9))
        (tmp_path / f"p{seed}.py").write_text(logic(program) + "\n", encoding="utf-8")
    command = [ruff, "format", "--isolated", "--no-cache", "--line-length", "120", "--diff", tmp_path]
    assert subprocess.run(command, capture_output=True, text=True).stdout == ""
