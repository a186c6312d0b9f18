import json
from random import Random

import pytest

from tprog.data.readers import ReadOptions
from tprog.learning.baseline import train_baseline
from tprog.progress import Monitor
from tprog.transformer.load import load_weights

SMALL = {"layers": 1, "width": 32, "steps": 100}


def write_examples(path, field, answer):
    random = Random(0)
    rows = [random.choices(["the", "cat", "dog", "sat", "ran"], k=random.randint(2, 6)) for _ in range(300)]
    path.write_text("".join(json.dumps({"input": row, field: answer(row)}) + "\n" for row in rows))
    return path


def test_it_learns_and_its_folder_loads(cli, tmp_path):
    outcome = cli("baseline", "swap-case", "--out", tmp_path, "--examples", 300, "--steps", 60, "--width", 32, "--json")
    metrics = json.loads(outcome.out)
    assert metrics["test"]["sequence_accuracy"] == 1
    assert json.loads((tmp_path / "metrics.json").read_text())["test"] == metrics["test"]
    model = load_weights(tmp_path)
    assert model("a B c") == ["A", "b", "C"]
    assert metrics["parameters"] == sum(tensor.numel() for tensor in model.transformer.parameters())


@pytest.mark.parametrize("language", [False, True])
def test_one_label_per_sequence(tmp_path, language):
    source = write_examples(tmp_path / "pets.jsonl", "label", lambda row: "yes" if "cat" in row else "no")
    result = train_baseline(source, reading=ReadOptions(language=language), **SMALL)
    assert result.metrics["test"]["token_accuracy"] == 1
    assert result.model(["the", "cat", "purred" if language else "sat"]) == ["yes"]


def test_entities_are_scored(tmp_path):
    source = write_examples(
        tmp_path / "tags.jsonl", "output", lambda row: ["B-PET" if w == "dog" else "O" for w in row]
    )
    assert train_baseline(source, reading=ReadOptions(language=True), **SMALL).metrics["test"]["entities"]["f1"] == 1


@pytest.mark.parametrize("task", ["rle", "induction"])
def test_a_seed_repeats_its_result(task):
    def losses(seed):
        return [point["loss"] for point in train_baseline(task, examples=60, steps=3, seed=seed).metrics["curve"]]

    assert losses(1) == losses(1) != losses(2)


def test_the_time_limit_and_ctrl_c_keep_the_best_so_far(tmp_path):
    def interrupt(update):
        raise KeyboardInterrupt

    assert not train_baseline("hist", tmp_path / "a", examples=60, time_limit=1e-6).metrics["finished"]
    metrics = train_baseline("hist", tmp_path / "b", examples=60, steps=40, monitor=Monitor(interrupt)).metrics
    assert not metrics["finished"]
    assert len(load_weights(tmp_path / "b")("0 1")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out new --width 30", "multiple of --heads"),
        ("--out new --layers 0", "--layers is 0"),
        ("--out new --time-limit -1", "--time-limit"),
        ("--out new --examples 30 --layers 64 --width 4096", "limit is 200,000,000"),
        ("--out old", "--overwrite"),
        ("--out run --overwrite", "did not write"),
    ],
)
def test_mistakes_are_explained(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    train_baseline("hist", "old", examples=30, steps=1)
    (tmp_path / "run").mkdir()
    (tmp_path / "run/program.json").write_text("{}")
    outcome = cli("baseline", "hist", *arguments.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert not (tmp_path / "new").exists()
