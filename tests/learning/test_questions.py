"""What a task or a function is asked beyond its examples, and what a run then says."""

import itertools
import runpy
from string import ascii_lowercase

import pytest

import tprog
from tprog.data import user_function
from tprog.learning import learners

pytestmark = pytest.mark.slow


def has_five_in_a_row(tokens):
    return any(len(list(run)) >= 5 for _, run in itertools.groupby(tokens))


@pytest.fixture(autouse=True)
def brief_searches(monkeypatch):
    monkeypatch.setattr(learners, "_MOST_SEARCH_SECONDS", 0.5)


@pytest.mark.parametrize("usual", [lambda tokens: "no", lambda tokens: tokens[0]])
def test_a_case_that_random_inputs_miss_is_not_called_exact(usual):
    def rule(tokens):
        return "yes" if has_five_in_a_row(tokens) else usual(tokens)

    result = tprog.learn(rule, symbols=ascii_lowercase, examples=200, method="search")
    assert result("a a a a a") == ["yes"] or not result.metrics["exact"]


def test_examples_with_one_answer_show_no_rule():
    rows = [(list(f"{number:b}"), "no") for number in range(200)]
    assert "all have the same answer" in tprog.learn(rows, method="search").metrics["why_not_exact"]


def test_a_function_is_asked_the_empty_input(tmp_path):
    result = tprog.learn(lambda tokens: "yes" if "a" not in tokens else "no", tmp_path, symbols="ab", examples=100)
    assert result([]) == runpy.run_path(str(tmp_path / "program.py"))["run"]([]) == ["yes"]


def test_a_function_that_hangs_on_longer_inputs_is_learned(tmp_path, monkeypatch):
    monkeypatch.setattr(user_function, "_PATIENCE_FOR_QUESTIONS", 0.3)

    def reverse(tokens):
        while len(tokens) > 8:
            pass
        return tokens[::-1]

    tprog.learn(reverse, tmp_path, examples=200)
    assert tprog.run(tmp_path, "1 2 3") == ["3", "2", "1"]


def test_a_split_that_does_not_exist_has_no_figures():
    metrics = tprog.learn([(list(word), list(word[::-1])) for word in ("abc", "cabb", "ba")]).metrics
    assert (metrics["train"]["examples"], metrics["validation"], metrics["test"]) == (3, None, None)


def test_a_trained_programs_mistakes_are_counted_by_split_and_shown():
    result = tprog.learn("sort", examples=100, steps=1, refine=False, shape=tprog.Shape(1, 2, 1))
    reason, mistakes = result.metrics["why_not_exact"], result.metrics["mistakes"]
    assert "training examples" in reason and "test examples" in reason and "mistakes" not in reason
    assert {row["split"] for row in mistakes} == {"train", "validation", "test"}
    assert all(result(row["input"]) == row["program"] != row["wanted"] == sorted(row["input"]) for row in mistakes)


@pytest.mark.parametrize(
    ("options", "method"),
    [({"method": "refined"}, "refined"), ({}, "refined"), ({"method": "gradient", "refine": False}, "gradient")],
)
def test_a_refined_program_says_so(options, method):
    result = tprog.learn("swap-case", examples=60, steps=2, shape=tprog.Shape(1, 1, 1), **options)
    assert result.metrics["method"] == method


def test_a_function_fits_the_model_that_a_task_of_its_size_fits():
    shape = tprog.Shape(1, 2, 1, cardinality=8)
    result = tprog.learn(lambda t: t[1:] + t[:1], max_length=8, examples=60, steps=2, refine=False, shape=shape)
    assert result.program.max_length == 7
