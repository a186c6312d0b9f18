"""Learning from prompts and completions."""

import json
from itertools import accumulate
from random import Random

import pytest

import tprog
from tprog.errors import TprogError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The program was")]


def _with_scratchpad(tokens):
    parities = [str(total % 2) for total in accumulate(map(int, tokens))]
    return [*parities, "=", "odd" if parities[-1] == "1" else "even"]


def _ranges(keys):
    return [dict(zip(keys, ([a, b], list(range(a, b + 1))))) for a in range(8) for b in range(a, a + 10)]


def _copies(count=120):
    prompts = [Random(seed).choices("abc", k=seed % 6) for seed in range(count)]
    return [{"prompt": prompt, "completion": prompt} for prompt in prompts]


@pytest.mark.parametrize(
    "function",
    [list, lambda t: t[::-1], sorted, lambda t: [x for x in t if x in "13"], _with_scratchpad],
    ids=["copy", "reverse", "sort", "filter", "scratchpad"],
)
def test_a_generator_learned_on_short_prompts_is_right_on_long_ones(function):
    result = tprog.learn(function, generate=True, examples=200, max_length=8, method="search", threads=1)
    prompt = Random(0).choices("012345", k=80)
    assert result.program.layout.generates and result.metrics["exact"]
    assert result(prompt) == function(prompt)


@pytest.mark.parametrize("keys", [("prompt", "completion"), ("input", "output")])
def test_outputs_that_outgrow_their_inputs_are_generated(keys, tmp_path):
    result = tprog.learn(_ranges(keys), tmp_path / "run")
    assert result.metrics["exact"] and result("7 700") == [str(number) for number in range(7, 701)]
    if keys[0] == "input":  # both files give the same program
        tprog.compile(result.folder, max_length=8)
        assert tprog.verify(result.folder, quick=True).agree
        assert tprog.load_weights(result.folder)("2 4") == ["2", "3", "4"]


def test_a_prompt_that_is_a_number_of_its_completion_stays_whole():
    result = tprog.learn([{"prompt": str(n), "completion": " ".join(map(str, range(1, n + 1)))} for n in range(1, 30)])
    assert result("120") == [str(number) for number in range(1, 121)]


def test_generation_can_be_declined():
    result = tprog.learn(_copies(), generate=False)
    assert not result.program.layout.generates and result("c a b") == ["c", "a", "b"]


def test_training_and_the_baseline_take_the_same_rows(tmp_path):
    trained = tprog.learn(_copies(), tmp_path / "run", steps=30, population=1, shape=tprog.Shape(1, 2, 2))
    assert trained.program.layout.generates and "trained model" in trained.metrics["verified"]["forms"]
    standard = tprog.baseline(_copies(300), tmp_path / "standard", steps=300)
    assert standard.metrics["train"]["sequence_accuracy"] > 0.9
    assert tprog.load_weights(tmp_path / "standard")("a c b") == ["a", "c", "b"]


def test_failures_show_what_it_generates():
    program = tprog.rasp.to_program(tprog.rasp.library.count_up())
    scores = tprog.evaluate(program, [{"prompt": [3, 5], "completion": [3, 9, 5]}])
    assert scores["token_accuracy"] == 0.75
    assert scores["failures"] == [{"input": ["3", "5"], "output": ["3", "9", "5"], "predicted": ["3", "4", "5"]}]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": ["b"]}, "line 2 has a prompt without a completion"),
        ({"prompt": ["b"], "completion": None}, "line 2 has a prompt without a completion"),
        ({"prompt": ["b"], "completion": ["b", None]}, "line 2 has null in its completion"),
        ({"input": ["b"], "output": ["b"]}, "line 2 has an input, but other rows have a prompt"),
    ],
)
def test_a_bad_row_is_named(row, message, tmp_path):
    rows = [{"prompt": ["a"], "completion": ["a"]}, row]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with pytest.raises(TprogError, match=message):
        tprog.learn(tmp_path / "rows.jsonl")
