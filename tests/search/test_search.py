"""The search as its caller sees it. Time limits here are counted in rounds, so that no test depends on speed."""

import subprocess
import sys
from dataclasses import replace
from itertools import accumulate
from random import Random

import pytest

from tprog.data.examples import Dataset, Example, fit_layout, vocabulary_of
from tprog.data.metrics import score_program
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS, Task, letters
from tprog.program import Layout
from tprog.progress import Monitor
from tprog.search.driver import StopReason, search


def run(dataset, rounds=16, seed=0, threads=1):
    monitor = Monitor()
    monitor.report = lambda update: update.step >= rounds and monitor.interrupted.set()
    return search(dataset, monitor, seed=seed, threads=threads)


def dataset_of(task, examples=600, vocab_size=10, max_length=10):
    return draw_splits(size_task(task, vocab_size, max_length), examples).dataset


def from_pairs(pairs, labelled=False):
    examples = tuple(Example(tuple(tokens), tuple(output)) for tokens, output in pairs)
    cut = len(examples) - max(1, len(examples) // 10)
    layout = fit_layout(examples, labelled=labelled, causal=False, end_marker=False)
    vocabulary = vocabulary_of(token for example in examples for token in example.tokens)
    return Dataset(examples[:cut], examples[cut:], layout, vocabulary, max(len(e.tokens) for e in examples))


def task(answer, symbols=letters):
    return Task("", "", "", answer, symbols)


def assert_learns(task, rounds=16, **sizes):
    found = run(dataset_of(task, **sizes), rounds)
    assert found.exact and not found.noisy
    assert found.best.max_length is None
    assert score_program(found.best, size_task(task, 10, 40).fresh_examples(160, 1)).exact
    assert found.best in found.front
    return found.best


@pytest.mark.parametrize("name", [name for name in TASKS if name not in ("addition", "count")])  # tested whole
@pytest.mark.slow
def test_built_in_tasks_are_right_on_longer_inputs(name):
    sizes = {"examples": 4000, "max_length": 16} if name == "dyck2" else {}
    assert len(assert_learns(TASKS[name], rounds=4 if name in ("dyck2", "rle") else 2, **sizes).operations) <= 14


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(lambda x: sorted(x, key="fcahdbge".index), id="a hidden order"),
        pytest.param(lambda x: [token for token in x if token in "bcg"], id="a hidden class"),
        pytest.param(lambda x: str(sum({"a": 2, "d": -1, "e": 3}.get(token, 0) for token in x)), id="hidden weights"),
        pytest.param(lambda x: [t for t in x for _ in range(1 + (t == "a"))], id="outputs that grow now and then"),
        pytest.param(lambda x: max(x, key=x.count), id="one label, picked from the input"),
        pytest.param(lambda x: [str(n % 5) for n in accumulate(token in "ab" for token in x)], id="a cycle"),
        pytest.param(lambda x: ["odd" if i % 2 else "even" for i in range(len(x))], id="position only"),
        pytest.param(lambda x: [f"{x.count(token)}:{token}" for token in x], id="glued labels"),
    ],
)
@pytest.mark.slow
def test_other_kinds_of_rule(answer):
    assert_learns(task(answer), rounds=2)


def test_awkward_spellings_are_ordinary_tokens():
    symbols = ["<s>", '"', "\\", "</script>", "=1+1", "007", "1", "11", "99999999"]
    program = assert_learns(task(lambda x: x[::-1], lambda count: symbols), rounds=1)
    assert program(["1", "11", "<s>"]) == ["<s>", "11", "1"]
    assert program([]) == []


@pytest.mark.slow
def test_a_seed_repeats_its_program_on_any_number_of_threads():
    dataset = dataset_of(TASKS["dyck2"], 300)
    assert run(dataset, 2, seed=3, threads=1) == run(dataset, 2, seed=3, threads=3)


def test_it_returns_by_itself_and_shows_its_progress():
    updates, shown = [], []
    found = search(dataset_of(TASKS["hist"]), Monitor(updates.append, show=shown.append), seed=0, threads=1)
    assert (updates[-1].accuracy, updates[-1].operations, shown[-1]) == (1.0, 1, found.best)
    assert found.stop_reason is StopReason.FITS


@pytest.mark.slow
def test_wrong_labels_give_the_clean_rule_and_are_listed():
    clean, random = dataset_of(TASKS["hist"], 1500), Random(0)
    spoiled = set(random.sample(clean.train, 100))

    def spoil(example):
        output, place = list(example.output), random.randrange(len(example.output))
        output[place] = random.choice([label for label in "1234" if label != output[place]])
        return replace(example, output=tuple(output))

    train = tuple(spoil(example) if example in spoiled else example for example in clean.train)
    found = run(replace(clean, train=train), 8)
    assert found.noisy and not found.exact and found.stop_reason is StopReason.NOISE
    assert {example.tokens for example in found.disagreeing} == {example.tokens for example in spoiled}
    assert score_program(found.best, clean.train).exact


def test_a_rare_exception_is_learned_and_not_called_noise():
    assert_learns(task(lambda x: ["!" if i and x[i - 1] + x[i] == "cf" else x[i] for i in range(len(x))]), rounds=2)


def test_a_failure_outside_the_pool_is_fed_back():
    def answer(x):
        return [str(min(x.count(token), 4)) for token in x]

    inputs = [x for x, _ in random_pairs(300, "abcdefgh", 6, "x") if max(map(x.count, x)) <= 4] + ["aaaaab", "cccccc"]
    found = run(from_pairs((x, answer(x)) for x in inputs), 6)
    assert found.exact
    assert found.best(list("dddddd")) == ["4"] * 6


def test_a_table_of_positions_states_its_length_limit():
    labels = Random(0).choices("pqrstu", k=9)
    found = run(dataset_of(task(lambda x: labels[: len(x)])), 4)
    assert found.exact
    assert found.best.max_length == 9


def test_a_remainder_of_a_count_is_not_listed_case_by_case():
    random = Random(0)
    inputs = [random.choices("abcdefghi", k=random.randint(1, 8)) for _ in range(400)]
    found = run(from_pairs(((x, ["xyz"[sum(map(x.count, "aei")) % 3]]) for x in inputs), labelled=True), 3)
    assert [found.best(["a"] * count) for count in (12, 13, 14)] == [["x"], ["y"], ["z"]]


def random_pairs(count, symbols, length, labels):
    random = Random(0)
    return [(random.choices(symbols, k=length), random.choices(labels, k=length)) for _ in range(count)]


@pytest.mark.parametrize(
    "pairs",
    [
        pytest.param(random_pairs(200, "abcd", 6, "xyz"), id="random labels"),
        pytest.param(random_pairs(60, letters(20_000), 6, letters(20_000)), id="a huge vocabulary"),
        pytest.param(random_pairs(12, "ab", 300, "01"), id="long inputs"),
        pytest.param([(x, x[::-1]) for x, _ in random_pairs(5, "abc", 4, "x")], id="five examples"),
        pytest.param([([f"w{i}"], [f"v{i * i % 41}"]) for i in range(100)] * 2, id="a table that only memorises"),
        pytest.param([("ab", "x"), ("ab", "y")] * 10, id="contradictions"),
        pytest.param([("ab", ""), ("b", "")], id="empty outputs"),
        pytest.param([("ab", [None, None])] * 20, id="nothing scored"),
    ],
)
@pytest.mark.slow
def test_no_rule_is_claimed_without_evidence(pairs):
    found = run(from_pairs(pairs), 1)
    assert not found.exact and not found.noisy and not found.disagreeing
    found.best(list(pairs[0][0]))


def test_a_limit_that_has_passed_still_gives_a_program():
    found = search(dataset_of(TASKS["sort"]), Monitor().within(0), seed=0, threads=1)
    assert not found.exact and found.candidates == 0
    assert found.stop_reason is StopReason.OUT_OF_TIME
    assert len(found.best(["2", "1"])) == 2


def test_a_causal_layout_never_looks_ahead():
    dataset = replace(dataset_of(task(lambda x: [*x[1:], "end"])), layout=Layout(causal=True))
    found = run(dataset, 1)
    assert not found.exact and found.best.layout.causal
    assert found.stop_reason is StopReason.INTERRUPTED


def test_kernels_can_be_compiled_before_the_search_is_imported():
    code = (
        "from tprog.progress import Monitor; from tprog.search.compilation import compile_kernels;"
        "compile_kernels(Monitor()); from tprog.search.kernels import lists, scores;"
        "assert lists.run_recipes.signatures and scores.table_bits.signatures"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
