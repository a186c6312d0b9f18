"""What a notebook does with a result, and the summary that the command prints of it."""

import itertools
import pickle
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tprog
from tprog import rasp
from tprog.program.formats import InputFormat
from tprog.program.predictions import listed_inputs, typed_array

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def result():
    return tprog.learn("reverse", examples=100)


def test_it_is_saved_whole_and_replaces_nothing_unasked(result, tmp_path):
    saved = pickle.loads(pickle.dumps(result)).save(tmp_path)
    assert (saved.program, saved.metrics, saved.folder) == (result.program, result.metrics, tmp_path)
    assert (tmp_path / "report.html").exists() and tprog.evaluate(tmp_path)["sequence_accuracy"] == 1
    with pytest.raises(tprog.TprogError, match="already holds a run"):
        result.save(tmp_path)
    assert tprog.pick(result, 0, tmp_path / "small").program != result.program
    shutil.rmtree(tmp_path)
    assert saved.as_run().program() == result.program


def test_it_stands_for_its_folder_though_it_has_none(result):
    assert tprog.evaluate(result)["examples"] == 10 and tprog.verify(result, quick=True).agree
    assert tprog.run(result, "0 1") == tprog.load(result)("0 1") == ["1", "0"]
    assert "reverse" in tprog.report(result).read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", [int, bool, str])
def test_predictions_compare_with_the_examples_own_outputs(kind, tmp_path):
    inputs = np.array(list(itertools.product(range(3), repeat=3)))
    outputs = (inputs[:, 0] == 0).astype(int).astype(kind)
    learned = tprog.learn((inputs, outputs), method="search")
    assert (learned.predict(inputs) == outputs).mean() == 1 and learned.predict(inputs).dtype.kind == outputs.dtype.kind
    assert tprog.load(learned.save(tmp_path).folder).predict(inputs).tolist() == outputs.tolist()


def test_inputs_of_numbers_give_numbers_where_nothing_else_says(result):
    inputs = np.array([[0, 1, 2], [3, 3, 1]])
    assert (result.predict(inputs) == inputs[:, ::-1]).mean() == 1
    assert result.predict(["0 1", ["2", "3"]]).tolist() == [["1", "0"], ["3", "2"]]
    assert (result.predict([[0, 1], [2]]) == [[1, 0], [3]]).tolist() == [True, False]
    with pytest.warns(UserWarning, match="checked only on"):
        result.predict([[0] * 30])
    with pytest.raises(tprog.TprogError, match="many inputs"):
        result.predict("0 1")


@pytest.mark.parametrize(
    ("value_type", "outputs", "labels"),
    [
        ("integer", [["3"], ["-1"]], [3, -1]),
        ("integer", [["3"], ["unk"], []], [3, "unk", None]),
        ("boolean", [["true"], ["False"], ["1"]], [True, False, True]),
        ("float", [["1/2"], ["2.0"]], [0.5, 2.0]),
        ("text", [["3"], ["true"]], ["3", "true"]),
    ],
)
def test_labels_take_their_type(value_type, outputs, labels):
    assert repr(typed_array(outputs, True, value_type, [[0]]).tolist()) == repr(labels)


@pytest.mark.parametrize(
    ("outputs", "wanted", "right"),
    [
        ([["1"], ["2"]], [[1], [3]], [True, False]),
        ([["1", "2"], ["2", "3"]], [[1, 2], [2]], [True, False]),
        ([["1", "2"], ["2", "3"]], [[1, 2], [2, 4]], [[True, True], [True, False]]),
        ([["1", "2"], ["2", "3"]], [[None, 2], [None, 4]], [True, False]),
        ([["1", "2"], ["2"]], [np.array([1, 2]), (3,)], [True, False]),
        ([["a", "b"], ["b", "c"], ["c"]], ["a b", "bc", "a"], [True, True, False]),
    ],
)
def test_outputs_are_compared_in_any_form_that_examples_have(outputs, wanted, right):
    predicted = typed_array(outputs, len(outputs[0]) == 1, "integer", [])
    assert (predicted == wanted).tolist() == (~(predicted != wanted)).tolist() == right


def test_a_baseline_predicts_too(tmp_path):
    inputs = np.array(list(itertools.product(range(3), repeat=3)))
    baseline = tprog.baseline((inputs, inputs[:, 0] == 0), tmp_path, steps=1, width=8)
    model = tprog.load_weights(baseline)
    assert baseline.predict(inputs).tolist() == [model(row) == ["true"] for row in inputs]


def test_a_row_may_have_an_item_for_each_argument():
    same = rasp.to_program(rasp.tokens, vocabulary=[1, 2, "|"], max_length=4)
    same = replace(same, input_format=InputFormat(fields=2))
    rows = [(2, np.array([1, 2])), "2|1 2", [2, "|", 1, 2]]
    assert same.predict(rows).tolist() == [["2", "|", "1", "2"]] * 3
    with pytest.raises(tprog.TprogError, match="takes 2 arguments"):
        same.predict([(1, 2, 1)])
    with pytest.raises(tprog.TprogError, match="list of its tokens or arguments"):
        same.predict([{1: 2, 2: 1}])


def test_a_frame_gives_its_rows():
    assert listed_inputs(pd.DataFrame({"a": [1, 2], "b": [3, 4]})) == [[1, 3], [2, 4]]


def test_the_summary_is_short_and_its_next_command_runs(cli, tmp_path):
    lines = cli("learn", "reverse", "--examples", 100, "--out", tmp_path / "my run").out.splitlines()
    assert len(list(filter(None, lines))) <= 12 and lines[-1].startswith("Next: tprog explain")
    assert cli(*shlex.split(lines[-1])[2:]).status == 0
    smallest = cli(*shlex.split(cli("pick", tmp_path / "my run").out.splitlines()[-1])[2:]).out
    assert "Not exact" in smallest and "Tokens right: test" in smallest


def test_the_summary_of_a_stopped_run_shows_a_mistake_and_how_to_go_on(cli, tmp_path):
    arguments = ["learn", "most-freq", "--examples", "100", "--out", str(tmp_path), "--time-limit", "1e-9"]
    out = cli(*arguments, "--overwrite").out
    assert '" it gives "' in out and "It was stopped early." in out
    assert out.endswith(f"Next: tprog {shlex.join(arguments)} --resume\n")
