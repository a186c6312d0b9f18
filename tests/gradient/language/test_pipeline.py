import json

import pytest

MOODS = {"good": "pos", "fine": "pos", "bad": "neg", "awful": "neg"}


@pytest.fixture
def reviews(tmp_path):
    rows = (f'"The {thing} was {word}, I think.",{label}\n' for thing in range(20) for word, label in MOODS.items())
    (tmp_path / "reviews.csv").write_text("text,label\n" + "".join(rows))
    (tmp_path / "vectors.txt").write_text("good 1 0\nfine 1 0\nbad 0 1\nawful 0 1\nlovely 1 0\n")
    return tmp_path / "reviews.csv"


@pytest.mark.slow
def test_a_file_of_text_becomes_a_run_that_takes_raw_text(cli, reviews, tmp_path):
    out = tmp_path / "run"
    learned = cli("learn", reviews, "--vectors", tmp_path / "vectors.txt", "--steps", 50, "--out", out)
    assert learned.status == 0, learned.err
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["method"] == "gradient"
    assert metrics["test"]["confusion"]["labels"] == ["neg", "pos"]
    assert set(metrics["baselines"]) == {"most_common", "bag_of_words"}
    assert len(metrics["verified"]["forms"]) == 3

    (tmp_path / "new.txt").write_text("The 3 was lovely, I think.\nThe 4 was awful, I think.\n")
    assert cli("run", out, "--file", tmp_path / "new.txt").out == "pos\nneg\n"
    assert json.loads(cli("evaluate", out, reviews, "--json").out)["token_accuracy"] == 1


def test_missing_vectors_are_reported_and_leave_no_run(cli, reviews, tmp_path):
    outcome = cli("learn", reviews, "--vectors", tmp_path / "glove.txt", "--out", tmp_path / "run")
    assert outcome.status == 2
    assert "There is no vectors file" in outcome.err
    assert not (tmp_path / "run").exists()
