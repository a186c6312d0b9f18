"""Text in and text out, arguments as fields, and a function's own inputs, from the file to `tprog run`."""

import json
import re
from random import Random

import pytest

import tprog
from tprog.data.examples import Dataset, Example, Splits
from tprog.data.readers import read_splits
from tprog.learning.examination import examine
from tprog.learning.outcome import Outcome
from tprog.learning.probes import near_misses, probe_inputs
from tprog.learning.searching import as_words_or_characters
from tprog.program import TOKENS, Layout, Program
from tprog.progress import Monitor
from tprog.rasp import EQ, select, selector_width, to_program, tokens

pytestmark = pytest.mark.filterwarnings("ignore:The program was")

NAMES = ["Ada Quill", "Bram Rowntree", "Cleo Stroud", "Dara Tamm", "Emil Ulvang", "Fenna Voss", "Ivo Zeller"]


@pytest.fixture
def learned(cli, tmp_path, monkeypatch):
    """Learns from a file of this content. Returns what `tprog run` prints, as a function of its arguments."""
    monkeypatch.chdir(tmp_path)

    def learn(content, *flags, name="data.csv", source=None):
        (tmp_path / name).write_text(content)
        assert (outcome := cli("learn", source or name, "--out", "run", *flags)).status == 0, outcome.err
        return lambda *arguments: "".join(vars(cli("run", "run", *arguments))["out"].splitlines())

    return learn


def table(rule, inputs):
    return "input\toutput\n" + "".join(f"{text}\t{rule(text)}\n" for text in inputs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "inputs", "new"),
    [
        (lambda name: "".join(f"{word[0]}." for word in name.split()), NAMES, "Mira Oakes"),
        (lambda code: f"{code[:3]} {code[3:]}", ["953841", "099713", "341037", "013775", "805004"], "123456"),
        (lambda name: "({1}, {0})".format(*name.split()), NAMES[:4], "Mira Oakes"),
    ],
    ids=["initials", "codes", "whole words"],
)
def test_text_is_learned_without_flags_and_printed_as_it_was_written(learned, rule, inputs, new):
    assert learned(table(rule, inputs), name="data.tsv")(new) == rule(new)
    assert tprog.evaluate("run", "data.tsv")["sequence_accuracy"] == 1
    assert isinstance(tprog.run("run", new), list)


@pytest.mark.slow
def test_an_ending_that_all_rows_share_is_no_token_and_is_printed_back(learned):
    words = ["".join(Random(seed).choices("abcd", k=2 + seed % 3)) for seed in range(30)]
    rows = [{"prompt": f"{word}\n\n###\n\n", "completion": f" {word.upper()} END"} for word in words]
    run = learned("".join(json.dumps(row) + "\n" for row in rows), name="data.jsonl")
    assert run("dab") == run("dab ###") == "DAB END"
    assert run("zoé") == "ZOÉ END"
    assert tprog.evaluate("run", "data.jsonl")["sequence_accuracy"] == 1


@pytest.mark.parametrize(
    ("words", "characters", "chosen", "searches"),
    [(10, 5, "spaces", 1), (90, 20, "characters", 2), (60, 90, "spaces", 4), (None, 90, "characters", 4)],
)
def test_the_reading_with_the_shorter_rule_is_kept(words, characters, chosen, searches):
    splits, searched = read_splits([(name, max(name.split(), key=len)) for name in NAMES]), []

    def search(dataset, monitor):
        searched.append(bits := {"spaces": words, "characters": characters}[dataset.tokenizer])
        return Outcome("search", Program((), TOKENS, None), fits=bits is not None, bits=bits or 0)

    assert as_words_or_characters(splits, search, Monitor()).splits.dataset.tokenizer == chosen
    assert len(searched) == searches


@pytest.mark.slow
def test_a_rule_on_characters_replaces_a_table_of_words(learned):
    run = learned(table(lambda name: len(name), NAMES), name="data.tsv")
    assert run("Mira Oakeshott") == "14"


@pytest.mark.slow
def test_columns_are_arguments_for_every_command(learned, cli, tmp_path):
    rows = [("a b", "c"), ("d", "e f g"), ("h i j", "k l"), ("m", "n")]
    run = learned("left,right,output\n" + "".join(f"{a},{b},{a} {b}\n" for a, b in rows))
    assert run("x y | z") == run("x", "y|z") == "x y z"
    assert tprog.evaluate("run", "data.csv")["sequence_accuracy"] == 1
    (tmp_path / "new.csv").write_text("left,right\np q,r\n")
    assert run("--file", "new.csv") == "p q r"
    for wrong in ("x y z", "x | y | z"):
        assert "takes 2 arguments" in cli("run", "run", wrong).err


@pytest.mark.slow
def test_a_functions_parameters_are_arguments(learned):
    code = "def join(first: int, rest: list[int]):\n    return [first, *rest]\n"
    assert learned(code, "--examples", 100, name="mine.py", source="mine.py:join")("3 | 5 1 4") == "3 5 1 4"
    assert tprog.evaluate("run", "mine.py:join", examples=50)["sequence_accuracy"] == 1


OWN_INPUTS = """
def inputs(rng):
    half = rng.choices("abc", k=rng.randint(1, 8))
    return half + half

def turned(tokens):
    assert tokens[: len(tokens) // 2] * 2 == tokens or open("misused", "w")
    return tokens[::-1]
"""


@pytest.mark.slow
def test_a_function_is_asked_only_its_own_inputs_and_longer_ones_too(learned, tmp_path):
    run = learned(OWN_INPUTS, "--examples", 100, "--max-length", 9, name="mine.py", source="mine.py:turned")
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert (metrics["exact"], metrics["max_length"], metrics["asked"]["longest"]) == (True, 8, 16)
    assert run("a b a b") == "b a b a" and not (tmp_path / "misused").exists()


@pytest.mark.parametrize(
    ("inputs", "form", "joint"),
    [
        ([(name, name[:2].upper()) for name in NAMES], "[A-Z][a-z]+( [A-Z][a-z]+)*", ""),
        ([(text, "1 2") for text in ("3 | 5 1 4", "1 | 2 2", "2 | 7 0 9 8")], r"\d \|( \d)+", " "),
        ([(text, "1 2") for text in ("3 # 5 1 4", "1 6 # 2 2", "2 # 7 0 9 8")], r"(\d )+#( \d)+", " "),
    ],
)
def test_an_input_that_tells_rivals_apart_looks_like_the_examples(inputs, form, joint):
    probes = probe_inputs(read_splits(inputs).dataset, 0, new_numbers=True)
    assert len(probes) > 10 and all(re.fullmatch(form, joint.join(probe)) for probe in probes)


def test_a_near_miss_keeps_the_mark_between_arguments():
    rows = [Example((*left, "#", *right), (str(left == right),)) for left in ("a", "ab") for right in ("a", "ab")]
    edits = near_misses(Dataset(tuple(rows), (), Layout("last"), tuple("ab#"), 1000), 0)
    assert {edit.tokens.count("#") for edit in edits} == {1}


@pytest.mark.parametrize(
    ("lone", "shortest", "doubt"),
    [
        ("aa", 10, "another program"),
        ("abb", 10, "rests on just"),
        ("ab" * 4, 20, "about one length"),
        ("ab" * 4, 10, ""),
    ],
)
def test_a_label_is_exact_only_if_examples_settle_its_near_misses(lone, shortest, doubt):
    rows = [Random(seed).choices("abc" if seed % 2 else "c", k=shortest + seed % 15) for seed in range(60)]
    rows += [[*"c" * (12 + number), symbol, *"c" * 10] for number, symbol in enumerate(lone)]
    examples = tuple(Example(tuple(row), (str(int("a" in row)),)) for row in rows)
    dataset = Dataset(examples[6:], examples[:6], Layout("last"), tuple("abc"), 38)
    program, rival = (
        to_program((selector_width(select(test, True, EQ)) > 0) + 0, vocabulary="a b c", layout=Layout("last"))
        for test in (tokens == "a", tokens != "c")
    )
    found = Outcome("search", program, fits=True, runners_up=(rival,))
    examine(found, Splits(dataset, ()), 0, Monitor())
    assert doubt in found.doubt if doubt else found.doubt is None
    assert all("b" in rival.input and "a" not in rival.input for rival in found.rivals if lone == "aa")
