"""Every form of a program takes an input as people hold it."""

import io
import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import tprog
from tprog import rasp
from tprog.data.readers import read_splits
from tprog.emit import emit_python
from tprog.program.checked import Checked
from tprog.store.program_json import save_program

DIGITS, BRACKETS = (0, 1, 2), ("[", ",", "]", "(", ")", 1, 2)


def reverse(vocabulary, tokenizer="spaces"):
    return rasp.to_program(rasp.library.reverse(), vocabulary=vocabulary, max_length=8, tokenizer=tokenizer)


def forms(program):
    namespace = {"__name__": "program"}
    exec(emit_python(program).text, namespace)
    return [program, namespace["run"], lambda tokens: tprog.explain(program, tokens).output]


HELD = [
    torch.tensor([1, 2, 0]),
    torch.tensor([1.0, 2.0, 0.0]),
    list(torch.tensor([1, 2, 0])),
    np.array([1, 2, 0], np.float32),
    np.array(["1", "2", "0"]),
    pd.Series([1.0, 2.0, 0.0], index=[5, 3, 4]),
    (1.0, 2, "0"),
]


@pytest.mark.parametrize("tokens", HELD, ids=repr)
def test_arrays_tensors_and_floats(tokens):
    for form in (*forms(reverse(DIGITS)), *forms(reverse(None))):
        assert form(tokens) == ["0", "2", "1"]
    assert rasp.library.sort()(tokens) == [0, 1, 2]


def test_compiled_weights_take_them_too(tmp_path):
    tprog.compile(reverse(DIGITS), tmp_path / "weights")
    model = tprog.load_weights(tmp_path / "weights")
    assert [model(tokens) for tokens in (*HELD, "[1, 2, 0]")] == [["0", "2", "1"]] * (len(HELD) + 1)


@pytest.mark.parametrize("symbols", [(1.0, 2.0), (0.1, 2.0), (True, False)])
@pytest.mark.parametrize("hold", [list, np.array, torch.tensor])
def test_a_program_takes_what_learn_took(symbols, hold):
    a, b = symbols
    inputs = [hold(row) for row in ([a, b], [b, a], [a, a, b], [b, b, a], [a], [b])]
    splits = read_splits([(row, ["x"] * len(row)) for row in inputs])
    program = reverse(splits.dataset.vocabulary)
    for form in forms(program):
        assert {tuple(form(row))[::-1] for row in inputs} >= {example.tokens for example in splits.dataset.train}


@pytest.mark.parametrize(
    ("vocabulary", "tokenizer", "given", "read"),
    [
        *((DIGITS, "spaces", text, "1 2 0") for text in ("[1, 2, 0]", "[1,2,0]", " [ 1  2  0]", "(1, 2, 0)", "1,2,0")),
        *((DIGITS, "spaces", text, "1 2 0") for text in ('["1", "2", "0"]', "[1.0, 2.0, 0.0]", "[1. 2. 0.]")),
        (DIGITS, "spaces", "[]", ""),
        (DIGITS, "characters", "[1, 2]", "1 2"),
        (DIGITS, "characters", 120, "1 2 0"),
        (("1.0", "2.0"), "spaces", [1, 2], "1.0 2.0"),
        (("1.0", 1), "spaces", [1, 1.0], "1 1.0"),
        (("007", "1.10"), "spaces", "[007, 1.10]", "007 1.10"),
        (("true", "false"), "spaces", "[True, false]", "true false"),
        (("a", "b"), "spaces", "['a' 'b']", "a b"),
        (("a", "b"), "spaces", "[a, b]", "a b"),
        (("🙂", "it's", "a,b"), "spaces", json.dumps(["🙂", "it's", "a,b"]), "🙂 it's a,b"),
        (("\\", "it's"), "spaces", str(["\\", "it's"]), "\\ it's"),
        (BRACKETS, "spaces", "[ 1 , 2 ]", "[ 1 , 2 ]"),
        (BRACKETS, "characters", "[1,2]", "[ 1 , 2 ]"),
        (BRACKETS, "spaces", '["[", "]"]', "[ ]"),
        (("[1,", "2]"), "spaces", "[1, 2]", "[1, 2]"),
        (None, "spaces", "[1, 2]", "1 2"),
        (None, "words", '["New", "York"]', "New York"),
        (None, "words", "[laughter]", "[ laughter ]"),
        (None, "spaces", "[ 1 ]", "[ 1 ]"),
        (None, "spaces", "1,200", "1,200"),
        (None, "characters", "[1]", "[ 1 ]"),
    ],
)
def test_how_an_input_is_read(vocabulary, tokenizer, given, read):
    for form in forms(reverse(vocabulary, tokenizer))[:2]:
        assert form(given) == read.split()[::-1]


@pytest.mark.parametrize(
    ("vocabulary", "given", "message"),
    [
        (DIGITS, "[1, 9]", "token '9'"),
        (DIGITS, "[1, 2", r"token '\[1,'"),
        (DIGITS, "[[1, 2]]", "Unknown token"),
        (DIGITS, r"['\x']", "Unknown token"),
        (DIGITS, [1.5], "'1.5'"),
        (DIGITS, [float("inf")], "'inf'"),
        (DIGITS, torch.ones(2, 2), "flat list"),
        (None, [None], "flat list"),
        *((BRACKETS, text, "Unknown token") for text in ("[1, 2]", "[]", "(()", "1,2")),
    ],
)
def test_what_cannot_be_read_is_refused(vocabulary, given, message):
    program, emitted, _ = forms(reverse(vocabulary))
    with pytest.raises(tprog.TprogError, match=message):
        program(given)
    with pytest.raises(ValueError, match=message):
        emitted(given)


def test_the_command_takes_a_printed_list(cli, tmp_path, monkeypatch):
    save_program(reverse(DIGITS), path := tmp_path / "program.json")
    assert cli("run", path, "[1, 2, 0]").out == cli("run", path, "[1,", "2,", "0]").out == "0 2 1\n"
    assert json.loads(cli("explain", path, "[1, 2]", "--json").out)["output"] == ["2", "1"]
    monkeypatch.setattr(sys, "stdin", io.StringIO('[1, 2]\n[]\n["0", "1"]\n'))
    assert cli("run", path).out == "2 1\n\n1 0\n"


@pytest.mark.filterwarnings("ignore:The program was")
def test_an_open_program_spells_floats_as_its_examples_did():
    program = replace(rasp.to_program(rasp.library.reverse()), checked=Checked(1, 3, frozenset({"9.0", "2.5"})))
    for form in forms(program):
        assert (form([9.0, 10.0, 0.5]), form("9 9.0")) == (["0.5", "10.0", "9.0"], ["9.0", "9"])
