"""What runs learn from, and how they are scored. The jobs are done in this process."""

import csv
import json
import random
from pathlib import Path

import pytest

import tprog
from tprog.errors import TprogError
from tprog.experiments.data_cache import DataCache
from tprog.experiments.inputs import find_input, unchanged
from tprog.experiments.plan import plan_sweep
from tprog.experiments.sweep_file import parse_sweep

LAZY = "def rule(tokens):\n    from helper import apply\n    return apply(tokens)\n"
SEARCH = 'method = "search"\nexamples = 100\n'


@pytest.fixture(autouse=True)
def in_process(tmp_path, monkeypatch, in_process_sweeps):
    monkeypatch.chdir(tmp_path)


def sweep(text, **options):
    Path("s.toml").write_text(text)
    return tprog.sweep("s.toml", "out", workers=1, **options)


def write_rule(folder, result):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "mine.py").write_text(LAZY)
    Path(folder, "helper.py").write_text(f"def apply(tokens):\n    return {result}\n")


def write_rows(path, output, count=60):
    rows = [list(f"{n:07b}") for n in range(count)]
    Path(path).write_text("\n".join(json.dumps({"input": row, "output": output(row)}) for row in rows))


def answers(rows, tokens):
    return [" ".join(tprog.run(Path("out/runs", row["folder"]), tokens)) for row in rows]


@pytest.mark.slow
def test_a_rule_that_a_function_imports_names_its_run():
    write_rule("a", "tokens")
    one = SEARCH + 'symbols = ["x", "y", "z"]\nsource = "a/mine.py:rule"'
    [first] = sweep(one)
    assert first["vocab_size"] == 5
    write_rule("a", "tokens[::-1]")
    write_rule("b", "tokens")
    rows = sweep(one.replace('"a/mine.py:rule"', '["a/mine.py:rule", "b/mine.py:rule"]'))
    assert answers(rows, "x y") == ["y x", "x y"] and rows[1]["folder"] == first["folder"]

    path = Path("out/runs", first["folder"], "run.json")  # as the first release wrote it
    record = json.loads(path.read_text())
    del record["fingerprint"], record["figures"]["baseline"], record["figures"]["training_token_accuracy"]
    path.write_text(json.dumps(record))
    assert sweep(one, dry_run=True) == rows[:1]
    assert sweep(one.replace("a/", "b/"), dry_run=True)[0]["training_token_accuracy"] == 1


@pytest.mark.slow
def test_functions_of_one_name_stay_apart_and_one_that_changes_runs_again():
    def sort(tokens):  # as a task is called
        return tokens[::step]

    def run(*functions):
        return tprog.sweep({"source": functions, "method": "search", "examples": 100, "symbols": "x y z"}, "out")

    step = 1
    rows = run(sort, lambda tokens: tokens[:1], lambda tokens: tokens[-1:])
    assert [row["name"] for row in rows] == ["sort", "<lambda>", "<lambda>-2"]
    assert answers(rows, "y x") == ["y x", "y", "x"] and run(sort) == rows[:1]
    step = -1
    assert answers(run(sort), "x y") == ["y x"]


@pytest.mark.parametrize("source", ["sort", "d.jsonl"])
def test_train_size_varies_the_training_examples_alone(source):
    write_rows("d.jsonl", list, 100)
    text = f'{SEARCH}source = "{source}"\ntrain_size = [10, 40]'
    few, many = (spec.load_examples({}) for spec in plan_sweep(parse_sweep(text, "s.toml", Path())).specs)
    assert (few.test, few.dataset.validation) == (many.test, many.dataset.validation)
    assert few.dataset.train == many.dataset.train[:10] and len(set(many.dataset.train) - set(many.test)) == 40


@pytest.mark.slow
def test_a_function_takes_the_sizes_that_a_task_takes():
    write_rule("a", "tokens[1:] + tokens[:1]")
    text = 'source = ["shift", "a/mine.py:rule"]\nmethod = "gradient"\nmax_length = 8\ncardinality = 8\nexamples = 100'
    assert [row["status"] for row in sweep(text, dry_run=True)] == ["pending"] * 2
    specs = plan_sweep(parse_sweep(text, "s.toml", Path())).specs
    assert {(len(data.vocabulary), data.max_length) for data in (s.load_examples({}).dataset for s in specs)} == {
        (6, 7)
    }


@pytest.mark.slow
def test_a_file_that_is_replaced_during_a_sweep_fails_its_run(monkeypatch, in_process_sweeps):
    write_rows("d.jsonl", list)
    write_rows("first.jsonl", list, 59)
    submit, text = in_process_sweeps.submit, SEARCH + 'source = ["first.jsonl", "d.jsonl"]'
    with monkeypatch.context() as patch:
        patch.setattr(in_process_sweeps, "submit", lambda *job: (write_rows("d.jsonl", sorted), submit(*job)))
        assert sweep(text)[1]["error"].startswith("d.jsonl changed")
    write_rows("d.jsonl", list)
    assert answers(sweep(text)[1:], "1 0 1 1 0 1 0") == ["1 0 1 1 0 1 0"]


@pytest.mark.parametrize("changed", ["d.jsonl", "v.jsonl", "t.jsonl", "vectors.txt"])
def test_every_file_must_be_the_one_that_was_planned_for(changed):
    for name in ("d.jsonl", "v.jsonl", "t.jsonl"):
        write_rows(name, list)
    Path("vectors.txt").write_text("0 1 0\n1 0 1\n")
    text = 'source = "d.jsonl"\nvalidation = "v.jsonl"\ntest = "t.jsonl"\nvectors = "vectors.txt"\nmethod = "gradient"'
    [spec] = plan_sweep(parse_sweep(text, "s.toml", Path())).specs
    Path(changed).write_text(Path(changed).read_text() + "\n")
    with pytest.raises(TprogError, match=f"{changed} changed"):
        DataCache({}).vectors(spec)


def test_a_file_that_is_put_back_after_it_was_read_has_changed():
    Path("d.csv").write_text("first")
    with pytest.raises(TprogError, match="changed"), unchanged([find_input("source", "d.csv", Path())]):
        Path("d.csv").rename("kept.csv")
        Path("d.csv").write_text("first")


@pytest.mark.slow
def test_a_failed_run_is_recorded_the_rest_go_on_and_it_is_tried_again(cli):
    Path("flaky.py").write_text(
        "import pathlib\ncalls = []\n\ndef same(tokens):\n    calls.append(1)\n"
        "    assert len(calls) < 80 or pathlib.Path('mended').exists(), '<b>worn out'\n    return tokens\n"
    )
    Path("s.toml").write_text(SEARCH + 'source = ["flaky.py:same", "swap-case"]')
    outcome = cli("sweep", "s.toml", "--out", "out", "--json")
    assert outcome.status == 1 and "worn out" in outcome.err
    assert [row["status"] for row in json.loads(outcome.out)] == ["failed", "finished"]
    assert "&lt;b&gt;worn out" in Path("out/results.html").read_text(encoding="utf-8")
    Path("mended").touch()
    assert [row["status"] for row in tprog.sweep("s.toml", "out")] == ["finished"] * 2


@pytest.mark.slow
def test_too_little_data_and_too_little_time_are_told(capsys):
    [row] = sweep('source = "most-freq"\nmethod = "search"\nmax_length = 4\ntime_limit = 0.001')
    assert "most-freq: Asked for 20,000 examples, but no more exist." in capsys.readouterr().err
    assert (row["training_examples"], row["stopped_early"]) == (208, True)


@pytest.mark.slow
def test_blanks_are_no_score_and_a_split_that_does_not_exist_has_none(cli):
    draw = random.Random(0)
    write_rows("noise.jsonl", lambda row: draw.choices("abcdefgh", k=3 if "1" in row else 80), 100)
    write_rows("few.jsonl", list, 5)
    Path("s.toml").write_text('source = ["noise.jsonl", "few.jsonl"]\nmethod = "search"\ntime_limit = 0.001')
    lines = cli("sweep", "s.toml", "--out", "out").out.splitlines()
    shown = {line.split()[0]: line.split()[1:] for line in lines if ".jsonl " in line}
    assert float(shown["noise.jsonl"][0]) < 40 and shown["few.jsonl"] == ["none"]
    with Path("out/results.csv").open(newline="") as file:
        noise, few = csv.DictReader(file)
    assert float(noise["test_token_accuracy_without_blanks"]) < 0.4
    assert noise["baseline"] == "most_common_token" and float(noise["baseline_token_accuracy_without_blanks"]) > 0.05
    assert (noise["test_sequence_accuracy"], few["test_token_accuracy"], few["baseline"]) == ("0.0", "", "")
    assert Path("out/results.html").read_text(encoding="utf-8").count(">Baseline</th>") == 2
