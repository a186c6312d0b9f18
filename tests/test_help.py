import re

import pytest

from tprog import rasp
from tprog.cli import COMMANDS
from tprog.store.program_json import save_program


@pytest.mark.parametrize("command", [[], *([command.__name__] for command in COMMANDS)], ids=str)
def test_h_is_help(cli, command):
    short = cli(*command, "-h")
    assert short.status == 0 and short.out.startswith("Usage: tprog")


def test_the_common_flags_of_learn_come_first(cli):
    _, _, common, *groups = re.split(r"^\w[\w ]+:\n", cli("learn", "-h").out, flags=re.MULTILINE)
    assert "--out" in common and "--recipe" in common and len(re.findall(r"^  -", common, re.MULTILINE)) <= 12
    assert [any(flag in group for group in groups) for flag in ("--layers", "--examples", "--header")] == [True] * 3


def test_a_token_may_look_like_h(cli, tmp_path):
    save_program(rasp.to_program(rasp.tokens, vocabulary="-h -th", max_length=2), tmp_path / "same.json")
    assert cli("run", tmp_path / "same.json", "-th", "-h").out == "-th -h\n"
