"""Files that were made for language models, and traces with replies."""

import json

import pytest

from tprog.errors import TprogError

PAIRS = [("b d c", "c d b"), ("e d", "d e"), ("d a e", "e a d"), ("c e", "e c")]


def json_lines(row):
    return "".join(json.dumps(row(*pair)) + "\n" for pair in PAIRS)


def turns(asked, answered, speaker="role", text="content", names=("system", "user", "assistant")):
    return [{speaker: name, text: said} for name, said in zip(names, ("Turn it round.", asked, answered))]


@pytest.mark.parametrize(
    "content",
    [
        json_lines(lambda *pair: {"messages": turns(*pair)}),
        json_lines(lambda *pair: {"id": 1, "conversations": turns(*pair, "from", "value", ("system", "human", "gpt"))}),
        json_lines(turns),
        json_lines(lambda *pair: {"prompt": turns(*pair)[:2], "completion": turns(*pair)[2:]}),
        json_lines(lambda a, b: {"contents": [{"role": "user", "parts": [{"text": a}]}, {"parts": [{"text": b}]}]}),
        json.dumps({"messages": turns(*PAIRS[0])}),
        "messages,source\n" + "".join(f'"{turns(*pair)}",web\n' for pair in PAIRS),
    ],
    ids=["messages", "ShareGPT", "bare", "prompt and completion", "parts", "one", "printed"],
)
def test_a_conversation_is_refused_with_the_row_to_give(read, content):
    with pytest.raises(TprogError, match=r'is a conversation.*\{"input": "b d c", "output": "c d b"\}'):
        read(content, "data.csv" if content.startswith("messages") else "data")


def test_a_conversation_beside_the_examples_is_not_in_the_way(read):
    assert read(json_lines(lambda a, b: {"input": a, "output": b, "messages": turns(a, b)}))[0] == PAIRS


def test_scored_choices_are_refused_with_the_top_one(read):
    with pytest.raises(TprogError, match=r'scores several choices.*"label": "no"'):
        read(json_lines(lambda a, b: {"input": a, "target_scores": {"yes": 0, "no": int("a" not in a)}}))


@pytest.mark.parametrize(
    ("row", "flag"),
    [
        (lambda a, b: {"instruction": a, "input": "", "output": b}, "instruction"),
        (lambda a, b: {"instruction": a, "input": "x" * ("a" in a), "output": b}, "instruction,input"),
        (lambda a, b: {"query": a, "input": None, "output": b}, "query"),
        (lambda a, b: {"question": "which one", "choices": [a, b], "answer": len(a) % 3}, "choices,question"),
    ],
)
def test_a_column_that_is_part_of_the_prompt_is_not_passed_over(read, row, flag):
    with pytest.raises(TprogError, match=f"--input-column {flag}[,. ]"):
        read(json_lines(row))


def test_an_instruction_is_read_once_it_is_named_and_ignored_if_all_rows_share_it(read):
    content = json_lines(lambda a, b: {"instruction": a, "input": None, "output": b})
    assert read(content, input_column="instruction")[0] == read(content, input_column="instruction,input")[0] == PAIRS
    assert read(json_lines(lambda a, b: {"instruction": "Flip", "input": a, "output": b}))[0] == PAIRS


@pytest.mark.parametrize("mark", "/:|")
def test_replies_in_an_abbadingo_file_are_refused_with_the_row_to_give(read, mark):
    content = "2 2\n1 1 push/stop\n1 2 key/click push/enter\n".replace("/", mark)
    with pytest.raises(TprogError) as fault:
        read(content)
    assert repr(mark) in str(fault.value)
    assert '{"input": ["key", "push"], "output": ["click", "enter"]}' in str(fault.value)
    assert read(content.replace("1 1", "0 1"))[0][0] == (f"push{mark}stop", "0")
