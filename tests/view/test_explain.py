import json

import pytest
from rich.cells import cell_len
from view.samples import AWKWARD, AWKWARD_PROGRAM, AWKWARD_SHOWN, IDENTITY, REVERSE, TAGGER, make_run

from tprog.errors import TprogError
from tprog.program import Constant, Map, Pairs, Program, Sum, Variable, call
from tprog.view.explanation import explain


def test_every_variable_is_printed_at_every_position(tmp_path, cli):
    lines = cli("explain", make_run(tmp_path, REVERSE), "a", "b", "c").out.splitlines()
    assert lines[:6] == [
        "Input              positions  0      1  2  3",
        "                   tokens     START  a  b  c",
        "Layer 0 attention  length     3      3  3  3",
        "Layer 0 MLP        mirror     4      3  2  1",
        "Layer 1 attention  flipped    START  c  b  a",
        "Output                               c  b  a",
    ]
    assert ["flipped", "0", "3", "2", "1"] in [line.split() for line in lines]


def test_a_position_marks_and_words_its_causes(tmp_path, cli):
    out = cli("explain", make_run(tmp_path, REVERSE), "a b c", "--position", 1).out
    assert out.splitlines()[1].split() == ["tokens", "START", "a", "b", "[c]"]
    assert "copies tokens[3], at the only key where positions[key] == mirror[query]" in out
    assert "counts 3 keys (at 1–3)" in out


def test_json_holds_the_trace_and_the_causes(tmp_path, cli):
    result = json.loads(cli("explain", make_run(tmp_path, TAGGER), "Ada", "Alan", "--position", 2, "--json").out)
    assert (result["input"], result["output"]) == (["Ada", "Alan"], ["B-PER", "I-PER"])
    assert result["variables"]["kind"] == [{"type": "Mark", "name": "START"}, 1, 1]
    assert result["attention"]["before"] == {"matches": [[], [], [1]], "reads": [[0], [0], [1]]}
    assert result["readout"]["scores"][2] == [2, 5, 6, 0]
    assert result["causes"]["carried"]["kind"] == [1, 2] and result["causes"]["scores"]["totals"] == [6, 5, 2, 0]


def test_tokens_may_look_like_options(tmp_path, cli):
    lowered = Program((Map("less", call("-", Variable("tokens"), Constant(1))),), "less", (-12, -1, 0))
    result = cli("explain", make_run(tmp_path / "a", lowered), "-1", "0", "-12", "--json")
    assert json.loads(result.out)["output"] == ["-2", "-1", "-13"]
    result = cli("explain", make_run(tmp_path / "b", IDENTITY), "--json", "--", "--position", "-x")
    assert json.loads(result.out)["output"] == ["--position", "-x"]


def test_awkward_tokens_show_as_themselves_in_straight_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    text = str(explain(AWKWARD_PROGRAM, AWKWARD))
    assert "\x1b" not in text + str(explain(AWKWARD_PROGRAM, AWKWARD, 6)) and "\u202e" not in text
    positions, tokens = text.replace("\u200e", "").splitlines()[:2]
    assert tokens.split()[2:] == list(AWKWARD_SHOWN)
    assert cell_len(tokens.removesuffix(AWKWARD[-1])) == cell_len(positions.removesuffix(str(len(AWKWARD))))


def test_a_wide_table_continues_below(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    tokens = [f"word{index}" for index in range(40)]
    lines = str(explain(IDENTITY, tokens)).splitlines()
    assert max(map(len, lines)) <= 60
    assert [word for line in lines if "tokens" in line for word in line.split()[1:]] == ["START", *tokens]


def test_an_empty_input_has_an_empty_output():
    assert explain(REVERSE, []).to_json()["output"] == []
    with pytest.raises(TprogError, match="empty input"):
        explain(REVERSE, [], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "z"], "Unknown token 'z'"),
        (["a", "b", "--position", "3"], "from 1 to 2"),
        (["a", "b", "--position", "0"], "from 1 to 2"),
        (["a"] * 2000, "limit is 2,000"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, cli, arguments, message):
    result = cli("explain", make_run(tmp_path, REVERSE), *arguments)
    assert (result.status, result.out) == (2, "") and message in result.err


def test_a_filter_by_a_flag_is_spelled_out(tmp_path, cli):
    flag = Map("is_a", call("==", Variable("tokens"), Constant("a")))
    program = Program((flag, Sum("total", Pairs("is_a", "is_a", ((1, 0), (1, 1))))), "total", ("a", "b"))
    assert "is_a[key] == 1" in cli("explain", make_run(tmp_path, program), "a", "b", "--position", "1").out
