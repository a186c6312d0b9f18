"""Files of inputs, as `tprog run --file` reads them."""

import io
import re

import pytest

from tprog import rasp
from tprog.store.program_json import save_program


@pytest.fixture
def run(cli, saved, tmp_path):
    def run_reverse(content, name, *flags):
        vocabulary = [*range(5), "cat", "hen", "owl", "Yak", "emu"]
        save_program(rasp.to_program(rasp.library.reverse(), vocabulary=vocabulary), tmp_path / "program.json")
        return cli("run", tmp_path / "program.json", *(["--file", saved(content, name)] if name else []), *flags)

    return run_reverse


@pytest.mark.parametrize("name", ["in.csv", "in.tsv", "in.txt"])
@pytest.mark.parametrize(
    ("content", "outputs"),
    [
        ("Yak\ncat\nhen\nowl\nemu\n", "Yak\ncat\nhen\nowl\nemu\n"),
        ("3,1\n4,0\n2,1\n", "1 3\n0 4\n1 2\n"),
        ("cat\then\nowl\temu\n", "hen cat\nemu owl\n"),
        ("1 2\n3,1,2\n\n4\n", "2 1\n2 1 3\n\n4\n"),
        ("[3, 1, 2]\n", "2 1 3\n"),
        ('["cat", "hen"]', "hen cat\n"),
        ("[3, 1]\n[2, 0]\n", "1 3\n0 2\n"),
        ("\n", "\n"),
    ],
)
@pytest.mark.slow
def test_a_file_gives_what_standard_input_gives(run, monkeypatch, name, content, outputs):
    monkeypatch.setattr("sys.stdin", io.StringIO(content))
    assert run(content, name).out == run(content, None).out == outputs


@pytest.mark.parametrize(
    ("content", "name", "flags", "outputs", "note"),
    [
        ("3,1\n4,0\n", "in.csv", [], "1 3\n0 4\n", "each whole line as one input"),
        ("3,1\n4,0\n", "in.txt", ["--input-column", 2], "1\n0\n", "the input is column 2"),
        ("3 1,yes\n4 0,no\n", "in.csv", [], "1 3\n0 4\n", "the input is column 1; not used: column 2"),
        ("text\n3 1\n", "in.csv", [], "1 3\n", "line 1 as a header (text)"),
        ('["3 1", "4 0"]', "in.json", [], "1 3\n0 4\n", "(JSON, UTF-8): 2 inputs"),
        ("3 1 -> 1 3\n", "in.txt", [], "1 3\n", "lines split at ->"),
        ("3 1\n".encode("utf-16"), "in.txt", [], "1 3\n", "UTF-16"),
    ],
)
def test_each_decision_is_printed(run, content, name, flags, outputs, note):
    done = run(content, name, *flags)
    assert done.out == outputs
    assert note in done.err


def test_a_flag_for_files_is_refused_without_one(run):
    assert "there is no --file" in run("", None, "--tokenizer", "characters", "12").err


def test_a_language_models_program_splits_a_column_of_prompts_itself(inputs_of):
    model = {"tokenizer": "model", "split_text": lambda text: re.findall(r" ?\S+", text)}
    assert inputs_of('{"prompt": "Lev met Ada"}\n', "a.jsonl", **model) == [("Lev", " met", " Ada")]
