"""A user's file behaves as in a process of its own, and cannot hang or change tprog's."""

import os
import sys
from pathlib import Path

import pytest

from tprog.data import user_function
from tprog.data.sources import SourceOptions, find_task, load_source
from tprog.data.user_code import files_read, load_attribute
from tprog.errors import TprogError
from tprog.processes import worker_pool

HANGS = "def f(tokens):\n    while 'b' not in tokens:\n        {}\n    return tokens\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)

    return write


def task_of(source):
    return find_task(source, SourceOptions(symbols="a b"))


@pytest.mark.parametrize("module", ["parts", "random"])
def test_each_file_gets_the_modules_beside_it(write, module):
    for folder in ("one", "two"):
        write(f"{folder}/{module}.py", f"def name():\n    return {folder!r}\n")
        write(f"{folder}/mine.py", f"import {module}\ndef f():\n    return {module}.name()\n")
    assert [load_attribute(f"{folder}/mine.py:f")() for folder in ("one", "two")] == ["one", "two"]
    assert "parts" not in sys.modules


def test_a_file_changes_nothing_here_and_its_reads_are_known(write, capfd):
    write("lib/rule.py", "from pathlib import Path\nRULE = Path('rule.txt').read_text()\n")
    write("rule.txt", "x")
    write(
        "mine.py",
        "import os, sys\nsys.path.append('lib')\nfrom rule import RULE\nos.chdir('lib')\nos.write(1, b'hi')\n",
    )
    here, path = Path.cwd(), list(sys.path)
    assert load_attribute("mine.py:RULE") == "x"
    assert (Path.cwd(), sys.path, tuple(capfd.readouterr())) == (here, path, ("", "hi"))
    assert sorted(file.name for file in files_read("mine.py:RULE")) == ["mine.py", "rule.py", "rule.txt"]


def test_a_dataclass_loads_under_postponed_annotations(write):
    header = "from __future__ import annotations\nfrom dataclasses import dataclass\n"
    write("mine.py", header + "@dataclass\nclass Point:\n    x: int\npoint = Point(3)\n")
    assert load_attribute("mine.py:point").x == 3


def test_a_cached_function_is_copied_with_its_code(write):
    write("mine.py", "from functools import cache\n@cache\ndef f(n):\n    return n and n + f(n - 1)\n")
    assert load_attribute("mine.py:f")(4) == 10


def test_a_function_imports_when_it_is_called_and_has_its_files_symbols(write):
    write("late.py", "def f(tokens):\n    return reversed(tokens)\n")
    write("rule.py", "SYMBOLS = 'ab'\ndef f(tokens):\n    import late\n    return late.f(tokens)\n")
    write("mine.py", "from rule import f\nSYMBOLS = ['x', 'y']\n")
    sized = find_task("mine.py:f", SourceOptions())
    assert (sized.symbols, sized.examples([("x", "y")])[0].output) == (("x", "y"), ("y", "x"))


def test_symbols_that_are_a_set_are_sorted_and_a_number_is_refused(write):
    write("mine.py", "SYMBOLS = set('hgfedcba')\nf = lambda tokens: tokens\n")
    assert find_task("mine.py:f", SourceOptions()).symbols == tuple("abcdefgh")
    write("mine.py", "SYMBOLS = 5\nf = lambda tokens: tokens\n")
    with pytest.raises(TprogError, match=r"SYMBOLS of mine\.py:f is 5"):
        find_task("mine.py:f", SourceOptions())


@pytest.mark.slow
@pytest.mark.parametrize("body", ["pass", "9 ** 9 ** 99", "__import__('os')._exit(3)"])
def test_a_question_that_never_returns_is_left_out(write, monkeypatch, body):
    monkeypatch.setattr(user_function, "_PATIENCE_FOR_QUESTIONS", 1)
    write("mine.py", HANGS.format(body))
    assert [example.tokens for example in task_of("mine.py:f").ask([("b",), ("a",), ("b", "a")])] == [
        ("b",),
        ("b", "a"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("in_a_file", [True, False])
def test_an_example_that_never_returns_is_named_at_the_time_limit(write, monkeypatch, in_a_file):
    monkeypatch.setattr(user_function, "_SUSPECT", 0)
    write("mine.py", HANGS.format("pass"))
    source = find_task("mine.py:f", SourceOptions()).task.answer if in_a_file else load_attribute("mine.py:f")
    with pytest.raises(TprogError, match=r"has not returned after .* on \['a'"):
        load_source(source, SourceOptions(symbols="a"), seconds=0.5)


def test_no_process_runs_a_stray_file_in_the_working_folder(write, monkeypatch):
    for name in ("copy", "pickle", "select"):
        write(f"{name}.py", "open('ran', 'w')\nraise SystemExit\n")
    write("mine.py", "x = 1\n")
    monkeypatch.syspath_prepend("")
    with worker_pool(1) as pool:
        assert not {"", os.fspath(Path.cwd())} & set(pool.submit(lambda: __import__("sys").path).result())
    assert load_attribute("mine.py:x") == 1
    assert not Path("ran").exists()
