from dataclasses import replace
from random import Random

import pytest
import torch

import tprog
from tprog.data.sources import SourceOptions, load_source
from tprog.gradient.plan import Plan
from tprog.gradient.short.learner import train_short
from tprog.progress import Monitor

pytestmark = pytest.mark.slow

SMALL = tprog.Recipe.named("short", slots=3, population=32, steps=200)
DAYS = ["mon", "tue", "wed", "thu"]


@pytest.fixture(scope="module")
def sort(tmp_path_factory):
    return tprog.learn("sort", tmp_path_factory.mktemp("short") / "sort", recipe=SMALL, examples=200)


def test_it_trains_a_short_program_that_holds_for_longer_inputs_and_other_tokens(sort):
    assert (sort.metrics["method"], sort.metrics["exact"]) == ("gradient", True)
    assert sort.metrics["operations"] <= 3 and {point["stage"] for point in sort.metrics["curve"]} == {"training"}
    assert tprog.evaluate(sort, "sort", max_length=40, vocab_size=20, examples=50)["sequence_accuracy"] == 1
    assert tprog.verify(sort.folder, quick=True).forms["trained model"] > 100


def test_the_report_shows_the_choices_sharpen_and_the_algorithms(sort):
    training, page = sort.metrics["training"], (sort.folder / "report.html").read_text(encoding="utf-8")
    first, last = (
        sum(row[at] for row in training["sharpness"].values()) / len(training["sharpness"]) for at in (0, -1)
    )
    assert first < 0.85 and last > 0.95
    assert {name.split(":")[0] for name in training["sharpness"]} <= {step.name for step in sort.program.operations}
    assert (
        0 < sum(algorithm["models"] for algorithm in training["algorithms"]) <= training["exact"] < training["models"]
    )
    assert "How the choices sharpen" in page and f"{training['exact']} of {training['models']} models" in page


@pytest.mark.parametrize(
    ("function", "tokens", "output"),
    [
        (lambda tokens: sorted(tokens, key=DAYS.index), "thu mon wed tue mon", "mon mon tue wed thu"),
        (lambda tokens: [day for day in tokens if day[0] == "t"], "thu mon wed tue", "thu tue"),
        (lambda tokens: "again" if tokens[-1] in tokens[:-1] else "new", "mon tue wed mon", "again"),
    ],
    ids=["a learned order", "a learned class and a shorter output", "a label"],
)
def test_it_takes_words(function, tokens, output):
    assert (
        tprog.learn(function, symbols=DAYS, recipe=replace(SMALL, slots=2), examples=150, max_length=6)(tokens)
        == output.split()
    )


def test_a_model_is_exact_on_tokens_that_only_validation_has():
    rows = [[f"s{n}", f"s{n + 1}", f"s{n + 2}"][: 1 + n % 3] for n in range(60)]
    held_out = [(["x", "y"], ["x", "y"])]
    result = tprog.learn([(row, row) for row in rows], validation=held_out, recipe=replace(SMALL, steps=40), restarts=2)
    assert result.metrics["exact"] and result.metrics["training"]["exact"] > 0


def test_only_training_needs_short_examples():
    pairs, long = tprog.draw_examples("hist", 60), [(["0"] * 101, ["101"] * 101)]
    assert tprog.learn(pairs, validation=long, recipe=replace(SMALL, steps=40), restarts=2).metrics["exact"]
    with pytest.raises(tprog.TprogError, match="these are all longer"):
        tprog.learn(long, recipe=SMALL)


@pytest.mark.parametrize("completion", [lambda row: [str(len(row))], lambda row: row[-1:]], ids=["counts", "copies"])
def test_a_generator_reads_back_just_what_its_model_can(completion):
    rows = [row for row, _ in tprog.draw_examples(lambda row: row, 100, symbols=DAYS, max_length=5)]
    result = tprog.learn([(row, completion(row)) for row in rows], generate=True, recipe=SMALL, restarts=2)
    (written,) = result.program.output_slots([["mon"] * 9], limit=3)
    assert written[0] == completion(["mon"] * 9)[0] and [written] == result.model.output_slots([["mon"] * 9], limit=3)
    assert (result.program.vocabulary is None) == (written[0] == "mon")


def test_one_restart_is_one():
    result = tprog.learn("parity", examples=60, recipe=replace(SMALL, steps=5, population=2), restarts=1)
    assert result.metrics["training"]["models"] == 2


def test_wrong_labels_do_not_move_the_rule():
    random, pairs = Random(0), tprog.draw_examples("hist", 400)
    noisy = [
        (tokens, [str(random.randint(1, 7)) if random.random() < 0.1 else n for n in counts])
        for tokens, counts in pairs
    ]
    result = tprog.learn(noisy, recipe=SMALL, restarts=2)
    assert not result.metrics["exact"] and tprog.evaluate(result, pairs)["sequence_accuracy"] == 1


def test_threads_and_a_stop_change_nothing(tmp_path):
    dataset = load_source("double-hist", SourceOptions(examples=200)).dataset
    plan = Plan(replace(SMALL, steps=40), restarts=3)
    whole = train_short(dataset, plan, Monitor())
    plan = replace(plan, threads=2, checkpoint=tmp_path / "training.safetensors")
    monitor = Monitor(report=lambda update: update.step > 32 * 50 and monitor.interrupted.set())
    assert not train_short(dataset, plan, monitor).finished
    resumed = train_short(dataset, plan, Monitor())
    assert resumed.finished and resumed.findings == whole.findings
    assert all(map(torch.equal, resumed.model.parameters(), whole.model.parameters()))


def test_a_longer_time_limit_allows_more_restarts(monkeypatch):
    monkeypatch.setattr("tprog.gradient.short.trainer.ShortTrainer.shows_total", True)
    dataset, totals = load_source("parity", SourceOptions(examples=60)).dataset, []
    for limit in (None, 4000):
        monitor = Monitor(report=lambda update: (totals.append(update.steps), monitor.interrupted.set()))  # noqa: B023
        monitor.start(limit)
        train_short(dataset, Plan(replace(SMALL, steps=5), restarts=0), monitor)
    assert totals[1] == pytest.approx(100 * totals[0], rel=0.05)
