"""A program that takes arguments refuses an input that does not hold them, however it is given."""

import json
from dataclasses import replace

import pytest

from tprog.data.readers import read_splits
from tprog.data.sources import SourceOptions, load_source
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import TOKENS, InputFormat, Program
from tprog.store.program_json import save_program
from tprog.verification.forms import emitted_form, emitted_run

COPY = Program((), TOKENS, None, input_format=InputFormat(2, numeric=(1,)))


def test_an_argument_is_numeric_if_it_is_always_one_number():
    rows = [{"n": n, "items": items, "output": items[:n]} for n, items in [(1, [5]), (12, [7, 3])]]
    assert read_splits(rows).dataset.input_format == InputFormat(2, numeric=(1,))
    rows = [{"word": word, "n": n, "output": word[:n]} for word, n in [("abc", 12), ("defg", 2), ("hij", 1)]]
    assert read_splits(rows).dataset.input_format == InputFormat(2, numeric=(2,))

    def take(items: list[int], n: int, mark: str):
        return items[:n]

    assert load_source(take, SourceOptions(examples=30)).dataset.input_format == InputFormat(3, numeric=(2,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 a b", "takes 2 arguments"),
        ("2 | a | b", "takes 2 arguments"),
        ("2 items | a b", "Argument 1 is '2 items'"),
        ("two | a b", "Argument 1 is 'two'"),
        ("2 3 | a b", "Argument 1 is '2 3'"),
        ("| a b", "Argument 1 is ''"),
    ],
)
def test_other_arguments_are_refused_as_text_and_as_tokens(cli, saved, tmp_path, text, message):
    for run in (COPY, emitted_run(emit_python(COPY).text)):
        assert run("-2|a b") == run([-2, "|", "a", "b"]) == ["-2", "|", "a", "b"]
        for given in (text, text.split()):
            with pytest.raises(ValueError, match=message):
                run(given)
    save_program(COPY, tmp_path / "program.json")
    file = saved(json.dumps({"input": text.split()}))
    assert message in cli("run", tmp_path / "program.json", "--file", file).err


def test_a_number_may_be_several_characters():
    spelled = replace(COPY, tokenizer="characters")
    assert spelled("12 | ab") == spelled(list("12|ab")) == list("12|ab")
    with pytest.raises(TprogError, match="Argument 1 is '1 2'"):
        spelled("1 2 | ab")


def test_forms_are_still_compared_on_any_tokens():
    assert emitted_form(emit_python(COPY).text, COPY).run([("a", "b")]) == [["a", "b"]]
