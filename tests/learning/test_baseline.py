import json
from random import Random

import pytest

from tprog.data.readers import ReadOptions
from tprog.learning.baseline import train_baseline
from tprog.progress import Monitor
from tprog.store.runs import Run
from tprog.transformer.load import load_weights

SMALL = {"layers": 1, "width": 32, "steps": 100}
TINY = {"examples": 30, "layers": 1, "width": 8}

pytestmark = pytest.mark.slow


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


def interrupt(update):
    raise KeyboardInterrupt


@pytest.mark.parametrize("stop", ["time limit", "Ctrl-C"])
def test_a_stop_keeps_the_best_so_far_beside_a_finished_baseline(cli, tmp_path, stop):
    train_baseline("hist", tmp_path, steps=1, **TINY)
    before, aside = {path: path.read_bytes() for path in tmp_path.iterdir()}, tmp_path / "unfinished/best"
    if stop == "Ctrl-C":
        assert (
            train_baseline("hist", tmp_path, overwrite=True, monitor=Monitor(interrupt), steps=40, **TINY).folder
            == aside
        )
    else:
        flags = ["--examples", 30, "--width", 8, "--steps", 40, "--overwrite", "--time-limit", 1e-9]
        assert str(aside) in cli("baseline", "hist", "--out", tmp_path, *flags).out
    assert (Run(aside).metrics()["finished"], len(load_weights(aside)("0 1"))) == (False, 2)
    assert before == {path: path.read_bytes() for path in before}
    assert train_baseline("hist", tmp_path, steps=1, overwrite=True, **TINY).folder == tmp_path
    assert not (tmp_path / "unfinished").exists()


def test_a_failure_while_saving_keeps_the_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "save_metrics", lambda *_: json.dumps(object()))
    with pytest.raises(TypeError):
        train_baseline("hist", tmp_path, steps=1, **TINY)
    assert len(load_weights(tmp_path / "unfinished")("0 1")) == 2


def test_few_examples_leave_no_test_split(cli, tmp_path):
    (tmp_path / "few.txt").write_text("a b -> b a\nb c -> c b\nc a -> a c\n")
    assert "none" in cli("baseline", tmp_path / "few.txt", "--out", tmp_path / "out", "--steps", 1).out
    assert Run(tmp_path / "out").metrics()["test"] is None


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
