import pytest

from tprog.cli.scores import accuracy_line, print_scores, print_written
from tprog.learning.summary import describe

PADDED = {"examples": 30, "token_accuracy": 0.96, "token_accuracy_without_blanks": 0.07, "sequence_accuracy": 0.0}
LABELLED = {"examples": 500, "token_accuracy": 0.858, "sequence_accuracy": 0.858}


def words_printed(capsys):
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_tokens_are_counted_without_blanks_and_a_missing_split_is_none(capsys):
    metrics = {"train": PADDED, "validation": None, "test": None}
    assert accuracy_line(metrics, gives_label=False) == "Tokens right: train 7.00%; validation none; test none."
    print_scores("", metrics)
    assert words_printed(capsys) == [
        "examples tokens sequences tokens and blanks",
        "train 30 7.00% 0.00% 96.00%",
        "validation none",
        "test none",
    ]


def test_a_classifier_is_scored_on_labels(capsys):
    print_scores("", {"test": LABELLED}, gives_label=True)
    assert words_printed(capsys) == ["examples labels", "test 500 85.80%"]


@pytest.mark.parametrize(
    ("splits", "held_out", "text"),
    [
        ({"test": LABELLED}, 500, "Right on 429 of 500 test examples."),
        ({"test": PADDED}, 30, "Right on 0 of 30 test examples, and on 7.00% of their tokens."),
        ({"train": LABELLED, "test": None}, 0, "Right on 429 of 500 training examples. None was held out."),
    ],
)
def test_the_description_names_its_split_in_words_that_fit_the_task(splits, held_out, text):
    metrics = splits | {"exact": False, "checked": {"held_out": held_out, "seen_in_test": 0}}
    assert describe(metrics) == f"Not exact. {text}"


def test_only_files_that_exist_are_named(tmp_path, capsys):
    print_written(tmp_path)
    (tmp_path / "program.py").touch()
    print_written(tmp_path)
    assert words_printed(capsys) == [f"Wrote program.py in {tmp_path}. No time was left for: tprog report {tmp_path}"]
