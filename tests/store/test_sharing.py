"""The files that people share hold the tokens that the logic needs and the few examples that are shown, no others."""

import re
from random import Random

import pytest

import tprog

pytestmark = pytest.mark.slow


def people():
    random = Random(0)
    for number in range(60):
        first, last = ("Z" + "".join(random.choices("aioubdklm", k=5)) for _ in range(2))
        yield [first, last, f"242-46-{3000 + number}"], [last, first]


def private_in(text):
    return set(re.findall(r"242-46-\d{4}|\bZ[aioubdklm]{5}\b", text))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return tprog.learn(list(people()), tmp_path_factory.mktemp("runs") / "run")


def test_a_program_that_takes_any_token_lists_none(result):
    files = [result.folder / "program.py", result.folder / "program.json", *result.folder.glob("front/*")]
    texts = [*(file.read_text("utf-8") for file in files), result.python, tprog.export(result), result._repr_html_()]
    assert [private_in(text) for text in texts] == [set()] * len(texts)


def test_the_report_holds_only_a_few_examples(result):
    found = private_in((result.folder / "report.html").read_text("utf-8"))
    shown = [tokens for tokens, _ in people() if found.intersection(tokens)]
    assert 0 < len(shown) <= 6  # the first, three that are traced, and the two that a rival's input is spliced from


def test_of_a_compiled_copy_only_the_weights_list_the_tokens_that_they_take(result, tmp_path):
    tprog.compile(result.folder, tmp_path / "all", max_length=3)
    tprog.compile(result.folder, tmp_path / "some", max_length=3, vocabulary="a b c")
    leaking = [path for path in tmp_path.glob("*/*") if private_in(path.read_text("latin-1"))]
    assert sorted(leaking) == [tmp_path / "all/config.json", tmp_path / "all/pairs.jsonl"]
    assert tprog.verify(tmp_path / "all", quick=True).agree


def test_the_run_itself_still_knows_what_it_was_checked_on(cli, result):
    assert cli("run", result.folder, *next(people())[0]).err == ""
    assert "some of these tokens" in cli("run", result.folder, "a b c").err
