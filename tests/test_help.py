import re
import signal

import pytest

from tprog import rasp
from tprog.cli import COMMANDS, app
from tprog.store.program_json import save_program


@pytest.mark.parametrize("command", [[], *([command.__name__] for command in COMMANDS)], ids=str)
def test_h_is_help(cli, command):
    short = cli(*command, "-h")
    assert short.status == 0 and short.out.startswith("Usage: tprog")


def test_every_argument_and_flag_has_help():
    members = [member for command in app.commands.values() for group in command.groups.values() for member in group]
    assert len(members) > 150 and not [parameter.name for parameter, text in members if not text]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lern"], "No such command"),
        (["run"], "Missing argument"),
        (["explain", "folder"], "Missing argument"),
        (["convert", "folder"], "Missing option '--out'"),
        (["learn", "hist", "--seed", "a"], "not a valid integer"),
        (["learn", "hist", "--sed", "1"], "--seed"),
    ],
)
def test_a_mistyped_command_is_refused(cli, arguments, message):
    done = cli(*arguments)
    assert done.status == 2 and message in done.err


def test_ctrl_c_has_its_own_status(cli, monkeypatch):
    monkeypatch.setattr("tprog.tasks", lambda: signal.raise_signal(signal.SIGINT))
    assert cli("tasks").status == 130


def test_the_common_flags_of_learn_come_first(cli):
    _, _, common, *groups = re.split(r"^\w[\w ]+:\n", cli("learn", "-h").out, flags=re.MULTILINE)
    assert "--out" in common and "--recipe" in common and len(re.findall(r"^  -", common, re.MULTILINE)) <= 12
    assert [any(flag in group for group in groups) for flag in ("--layers", "--examples", "--header")] == [True] * 3


def test_a_token_may_look_like_h(cli, tmp_path):
    save_program(rasp.to_program(rasp.tokens, vocabulary="-h -th", max_length=2), tmp_path / "same.json")
    assert cli("run", tmp_path / "same.json", "-th", "-h").out == "-th -h\n"
