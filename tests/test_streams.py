"""Text on its way in and out of `tprog run` and `python program.py`."""

import io
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tprog import rasp
from tprog.emit import emit_python
from tprog.store.program_json import save_program

FULL_DISK = Path("/dev/full")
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


@pytest.mark.slow
def test_pipes_are_utf8_both_ways():
    done = python(*TPROG_RUN, locale=LOCALES[0], given="\ufeffé ж\r\nя\n".encode())
    assert done.stdout.decode().split() == ["ж", "é"]
    assert "Line 2: Unknown token 'я'" in done.stderr.decode()


def test_a_pipe_in_another_encoding_is_refused(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("é\n".encode("cp1252")), "latin-1"))
    done = cli("run", "program.json")
    assert done.status == 2 and "--encoding" in done.err


@pytest.mark.skipif(not FULL_DISK.exists(), reason="writes to a device that is always full")
@pytest.mark.parametrize("command", [["run", "program.json", "é"], ["tasks"], ["--help"]])
def test_a_full_disk_gives_one_message_and_nothing_is_left_to_fail_at_exit(cli, monkeypatch, command):
    with FULL_DISK.open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        done = cli(*command)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "the disk is full" in done.err


@pytest.mark.parametrize(("command", "locale"), [(TPROG_RUN, LOCALES[1]), *((PROGRAM_PY, each) for each in LOCALES)])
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

    monkeypatch.setattr("click.core.os", Windows())
    assert cli("run", "program.json", "*", "é").out == "é *\n"


@pytest.mark.parametrize("arguments", [["Mia", "Oak"], ["Mia", "O"], ["M", "O"], ["Mia Oak"]])
def test_the_arguments_of_a_program_over_characters_are_one_text(cli, capsys, monkeypatch, tmp_path, arguments):
    program = replace(rasp.to_program(rasp.library.reverse(), vocabulary=list("MiaOk ")), tokenizer="characters")
    save_program(program, tmp_path / "program.json")
    (tmp_path / "program.py").write_text(emit_python(program).text, encoding="utf-8")
    text = " ".join(arguments)
    assert cli("run", "program.json", *arguments).out == " ".join(text[::-1]) + "\n"
    assert cli("explain", "program.json", *arguments) == cli("explain", "program.json", text)
    monkeypatch.setattr(sys, "argv", ["program.py", *arguments])
    runpy.run_path("program.py", run_name="__main__")
    assert capsys.readouterr().out == " ".join(text[::-1]) + "\n"
