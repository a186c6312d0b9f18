"""Text on its way in and out of `tprog run` and `python program.py`."""

import os
import runpy
import subprocess
import sys

import pytest

from tprog import rasp
from tprog.emit import emit_python
from tprog.store.program_json import save_program

ESCAPE = "\x1b[2J"
LOCALES = [
    {"PYTHONIOENCODING": "cp1252"},
    {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
]
TPROG_RUN, PROGRAM_PY = ["-m", "tprog", "run", "program.json"], ["program.py"]


@pytest.fixture(autouse=True)
def reverse(tmp_path, monkeypatch):
    program = rasp.to_program(rasp.library.reverse(), vocabulary=["é", "ж", "*", ESCAPE])
    monkeypatch.chdir(tmp_path)
    save_program(program, tmp_path / "program.json")
    (tmp_path / "program.py").write_text(emit_python(program).text, encoding="utf-8")


def python(*arguments, locale, given=b"", out=subprocess.PIPE):
    command = [sys.executable, *arguments]
    return subprocess.run(command, input=given, env=os.environ | locale, stdout=out, stderr=subprocess.PIPE)


@pytest.mark.parametrize("locale", LOCALES)
def test_pipes_are_utf8_both_ways(locale):
    done = python(*TPROG_RUN, locale=locale, given="\ufeffé ж\r\nя\n".encode())
    assert done.stdout.decode().split() == ["ж", "é"]
    assert "Line 2: Unknown token 'я'" in done.stderr.decode()


def test_a_pipe_in_another_encoding_is_refused():
    done = python(*TPROG_RUN, locale=LOCALES[1], given="é\n".encode("cp1252"))
    assert done.returncode == 2 and b"--encoding" in done.stderr


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("command", [TPROG_RUN, PROGRAM_PY])
def test_arguments_come_back_as_utf8_with_escapes_spelled_out(command, locale):
    assert python(*command, "é", ESCAPE, "ж", locale=locale).stdout.decode().split() == ["ж", "\\x1b[2J", "é"]


@pytest.mark.skipif(os.name != "posix", reason="opens a pseudo-terminal")
@pytest.mark.parametrize("command", [TPROG_RUN, PROGRAM_PY])
def test_a_terminal_that_is_not_utf8_gets_escapes(command):
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb") as shown, os.fdopen(terminal, "wb") as out:
        python(*command, ESCAPE, "ж", locale={"PYTHONIOENCODING": "ascii:strict"}, out=out).check_returncode()
        assert shown.readline().strip() == rb"\u0436 \x1b[2J"


def test_the_function_returns_the_escape_itself():
    assert runpy.run_path("program.py")["run"](["é", ESCAPE]) == [ESCAPE, "é"]


def test_windows_leaves_a_star_as_it_is(cli, monkeypatch):
    class Windows:
        name = "nt"

        def __getattr__(self, attribute):
            return getattr(os, attribute)

    monkeypatch.setattr("typer.core.os", Windows())
    assert cli("run", "program.json", "*", "é").out == "é *\n"
