"""Every stage gives up at its deadline, and leaves a run that is honest and can be resumed."""

import json
import time
from random import Random

import pytest

import tprog
from tprog import budget
from tprog.budget import Budget
from tprog.data.readers import packing
from tprog.progress import Monitor
from tprog.rasp import library, to_program
from tprog.search import driver as searching
from tprog.search.compilation import compile_kernels
from tprog.verification.verify import verify_before_saving

pytestmark = pytest.mark.slow


def sums(count):
    random = Random(0)
    pairs = {(random.randrange(10 ** random.randint(1, 3)), random.randrange(1000)) for _ in range(count)}
    return [([*f"{a}+{b}"], [*f"{a + b}".zfill(1 + len(str(max(a, b))))]) for a, b in sorted(pairs)]


def stop_after(rounds, monkeypatch):
    """Lets every search's time run out when it has reported this many rounds. Returns the updates."""
    compile_kernels(Monitor())
    updates, run_rounds = [], searching._run_rounds

    def counted(context, solvers, rounds_done):
        monitor = context.monitor

        def report(update, given=monitor.report):
            updates.append(update)
            given(update)
            if len(updates) % rounds == 0:
                monitor.deadline = 0

        monitor.report = report
        return run_rounds(context, solvers, rounds_done)

    monkeypatch.setattr(searching, "_run_rounds", counted)
    return updates


def test_a_cut_search_shows_what_it_delivers_and_resumes_with_new_rounds(tmp_path, monkeypatch):
    updates = stop_after(3, monkeypatch)
    monkeypatch.setattr(searching, "_LARGEST_BUDGET", 8_000)
    first = tprog.learn(sums(200), tmp_path, threads=1, method="search", scan=False).metrics
    assert not first["finished"]
    assert updates[-1].accuracy == pytest.approx(first["validation"]["token_accuracy"])
    pick = next(point for point in first["front"] if point["picked"])
    assert all(point["accuracy"] <= pick["accuracy"] for point in first["front"] if point["size"] <= pick["size"])
    second = tprog.learn(sums(200), tmp_path, threads=1, method="search", scan=False, resume=True).metrics
    assert [update.step for update in updates] == [1, 2, 3, 1, 2, 4]
    assert second["validation"]["token_accuracy"] >= first["validation"]["token_accuracy"]


def test_a_limit_that_compiling_uses_up_is_named_and_can_be_resumed(cli, tmp_path, monkeypatch):
    arguments = ["learn", "hist", "--out", tmp_path, "--examples", 200, "--json"]
    with monkeypatch.context() as patch:
        patch.setattr(searching, "compile_kernels", lambda monitor, threads: False)
        outcome = cli(*arguments, "--time-limit", 5)
    assert "compiling the search took the whole time limit" in outcome.err
    assert not json.loads(outcome.out)["finished"]
    assert json.loads(cli(*arguments, "--resume").out)["exact"]


@pytest.mark.parametrize("language", [False, True])
@pytest.mark.parametrize("grace", [13, -1])
def test_a_stopped_model_is_never_worse_than_the_commonest_answer(tmp_path, monkeypatch, language, grace):
    monkeypatch.setattr(budget, "_GRACE", grace)
    random = Random(0)
    rows = [random.choices(["the", "cat", "Ada", "sat", "on", "mats"], k=5) for _ in range(60)]
    examples = [(row, ["B-PER" if word == "Ada" else "O" for word in row]) for row in rows]
    reading = tprog.ReadOptions(language=language)
    for seed in range(2):
        result = tprog.learn(
            examples, tmp_path / str(seed), method="gradient", time_limit=1e-6, reading=reading, seed=seed
        )
        assert not result.metrics["finished"]
        commonest = sum(tags.count("O") for _, tags in examples) / 300
        assert tprog.evaluate(result, examples)["token_accuracy"] >= commonest - 0.02
        assert tprog.verify(result.folder, quick=True).agree


def test_a_program_that_was_not_scored_on_every_example_is_not_exact(cli, tmp_path, monkeypatch):
    compile_kernels(Monitor())
    arguments = ["learn", "reverse", "--out", tmp_path, "--examples", 300, "--method", "search"]
    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "until", lambda monitor, stage: monitor.within(0))
        outcome = cli(*arguments, "--time-limit", 100)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["exact"], metrics["finished"], metrics["train"]["examples"]) == (False, False, 8)
    assert "Time ran out before it was scored on 276 examples" in outcome.out
    assert "tprog report" in outcome.out and not (tmp_path / "report.html").exists()
    assert tprog.run(tmp_path, "1 2 3") == ["3", "2", "1"]
    assert json.loads(cli(*arguments, "--resume", "--json").out)["exact"]


def test_a_check_that_is_cut_short_is_not_called_exhaustive():
    from tprog.emit import emit_python

    program = to_program(library.hist(), vocabulary="a b", max_length=6)
    whole, cut = (
        verify_before_saving(program, emit_python(program).text, None, None, [], 6, end)
        for end in (Budget(), Budget().within(0))
    )
    assert (whole.exhaustive_length, whole.forms["interpreter"]) == (6, 127)
    assert (cut.exhaustive_length, cut.forms["interpreter"]) == (0, 16)


def test_a_slow_function_is_drawn_from_less_and_resumes_on_the_same_examples(tmp_path):
    def slow(tokens):
        time.sleep(0.02)
        return tokens[::-1]

    cut = tprog.learn(slow, tmp_path, time_limit=1e-6).metrics
    assert cut["drawn"] == cut["checked"]["inputs"] < 100
    assert "Raise it to draw them all" in cut["notes"][-1]
    resumed = tprog.learn(slow, tmp_path, resume=True).metrics
    assert (resumed["exact"], resumed["settings"]) == (True, cut["settings"])


def test_a_resumed_run_refuses_a_limit_too_short_to_draw_its_examples_again(tmp_path, monkeypatch):
    tprog.learn("hist", tmp_path, examples=300, time_limit=1e-6)
    monkeypatch.setattr(budget, "_UNCHARGED", 0)
    with pytest.raises(tprog.TprogError, match="--time-limit does not allow"):
        tprog.learn("hist", tmp_path, examples=300, time_limit=1e-6, resume=True)
    assert tprog.learn("hist", tmp_path, examples=300, resume=True).metrics["exact"]


def test_work_that_cannot_fit_is_refused_at_once(cli, tmp_path, monkeypatch):
    shape = ["--layers", 12, "--heads", 64, "--mlps", 64, "--examples", 50, "--out", tmp_path / "run"]
    assert "fewer --layers" in cli("learn", "sort", "--vocab-size", 500, *shape).err
    assert "under --time-limit" in cli("learn", "sort", "--vocab-size", 150, "--time-limit", 5, *shape).err
    monkeypatch.setattr(packing, "_BYTES_PER_SECOND", 1)
    (tmp_path / "data.csv").write_text("input,output\n" + "a b,b a\n" * 20)
    assert "--time-limit does not allow" in cli("learn", tmp_path / "data.csv", "--time-limit", 5, *shape[-2:]).err
    assert not (tmp_path / "run").exists()


def test_inputs_and_outputs_as_two_arguments_are_explained():
    with pytest.raises(tprog.TprogError, match=r"list\(zip\(X, y\)\)"):
        tprog.learn([[1, 2]], [[2, 1]])
