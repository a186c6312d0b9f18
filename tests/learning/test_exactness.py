"""What a run claims is what was checked."""

import json
import shutil
from random import Random

import pytest

import tprog
from tprog.budget import Budget
from tprog.data.examples import Dataset, Example, Splits
from tprog.learning.outcome import Outcome, with_best_program
from tprog.learning.scoring import Scorer
from tprog.program import Layout
from tprog.progress import Monitor
from tprog.rasp import EQ, aggregate, constant, indices, library, select, table, to_program, tokens

pytestmark = pytest.mark.slow


def reversals(count):
    words = (f"{number:b}" for number in range(64, 64 + count))
    return [(list(word), list(word[::-1])) for word in words]


@pytest.mark.parametrize("count", [8, 40])
def test_a_memorised_table_is_not_exact_even_if_its_test_labels_are_guessed(count):
    random = Random(0)
    labels = {f"w{number}": random.choice("pq") for number in range(count)}
    examples = tuple(Example((word,), (label,)) for word, label in labels.items())
    dataset = Dataset(examples[4:], examples[2:4], Layout(), tuple(labels), 1)
    metrics = (
        Scorer(Splits(dataset, examples[:2]))
        .score(to_program(table(tokens, labels), vocabulary=labels), Budget())
        .metrics
    )
    assert [metrics[name]["sequence_accuracy"] for name in ("train", "validation", "test")] == [1, 1, 1]
    assert not metrics["exact"]
    assert "add more" in metrics["why_not_exact"].lower()


def test_training_on_a_few_random_labels_is_not_exact():
    random = Random(0)
    examples = [(list(f"{number:03b}"), [random.choice("pq")]) for number in range(8)]
    options = {"steps": 200, "refine": False, "shape": tprog.Shape(2, 4, 2)}
    result = tprog.learn(examples, validation=examples, test=examples, **options)
    assert not result.metrics["exact"]
    assert "held-out" not in result.program.description
    assert "None was held out" in result.program.description


def test_an_input_seen_in_training_is_not_held_out():
    examples = reversals(60)
    result = tprog.learn(examples[:50], validation=examples[:5], test=examples[40:])
    assert result.program.description == "Right on all 60 examples of 7 tokens, 10 of them held out."
    assert "none of them held out" in tprog.learn(examples, test=examples).program.description


def test_a_few_examples_that_fit_get_the_reason_why_they_are_not_exact():
    result = tprog.learn([(list(word), list(word)) for word in ("ab", "ba", "aab", "bba", "abab")], method="search")
    assert result.program.description.startswith("Not exact. Right on 5 of 5 training examples. None was held out.")
    assert "at least 10" in result.program.description


@pytest.mark.parametrize("first_release", [False, True])
def test_the_report_of_an_edited_program_measures_it_anew(tmp_path, first_release):
    run = tprog.learn(reversals(60), tmp_path / "run").folder
    if first_release:
        metrics = json.loads((run / "metrics.json").read_text())
        (run / "metrics.json").write_text(json.dumps({key: metrics[key] for key in metrics if key != "checked"}))
    assert "✓ Exact" in tprog.report(run).read_text(encoding="utf-8")
    shutil.copy(run / "front" / "0.json", run / "program.json")
    page = tprog.report(run).read_text(encoding="utf-8")
    assert "was edited" in page
    assert 'class="lead">The program was edited' in page
    assert "✓ Exact" not in page and "Right on all" not in page and "<b>100%</b> of sequences" not in page
    if not first_release:
        with pytest.raises(tprog.TprogError, match="was edited"):
            tprog.learn(reversals(60), run, resume=True)


def test_few_fresh_examples_reach_the_longest_length():
    lengths = [int(n) for n in tprog.evaluate(library.reverse(), "reverse", max_length=302, examples=10)["by_length"]]
    assert (len(lengths), lengths[0], lengths[-1]) == (10, 1, 300)


def test_evaluate_draws_from_the_symbols_given(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tprog.compile(tokens, "same", vocabulary="a b c", max_length=3)
    (tmp_path / "mine.py").write_text("def no_c(tokens):\n    return [t.replace('c', 'a') for t in tokens]\n")
    for symbols, right in (("a b", True), ("a c", False)):
        scores = json.loads(
            cli("evaluate", "same", "mine.py:no_c", "--symbols", symbols, "--examples", 50, "--json").out
        )
        assert (scores["sequence_accuracy"] == 1) == right


def test_no_smaller_program_on_the_front_beats_the_pick():
    examples = tuple(Example(tuple(row), tuple(row)) for row, _ in reversals(30))
    dataset = Dataset(examples[5:], examples[:5], Layout(), (0, 1), 7)
    shifted, same, one = (
        to_program(output, vocabulary="0 1")
        for output in (aggregate(select(indices, indices + 1, EQ), tokens, default=0), tokens, constant(1))
    )
    assert with_best_program(Outcome("search", shifted, (one, same)), dataset, Monitor()).program is same
    trained = Outcome("gradient", shifted, (one, same), model=object())
    assert with_best_program(trained, dataset, Monitor()).unrefined is shifted


def test_an_output_is_not_cut_where_the_examples_happen_to_be_short():
    random = Random(0)
    rows = (random.choices("0123", [8, 8, 2, 1], k=random.randint(2, 6)) for _ in range(400))
    examples = [(row, ["x"] * total) for row in rows if 0 < (total := sum(map(int, row))) <= len(row) + 2]
    assert tprog.learn(examples, method="search")("3 3 3 3 3") == ["x"] * 15
